//! Finding the policy inside a Helm values file.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_saphyr::Error as YamlError;

use super::checks::{EntryError, PlacedError};
use super::{Mode, Policy};
use crate::text::spelling::nearest_within;
use crate::text::yaml::{Node, first_document};

/// The chart's values other than `policy`, and those that Helm adds for a subchart.
pub const CHART_KEYS: [&str; 26] = [
    "affinity",
    "aws",
    "commonLabels",
    "extraEnv",
    "fullnameOverride",
    "global",
    "hostNetwork",
    "image",
    "imagePullSecrets",
    "listenAddress",
    "maxMode",
    "monitoring",
    "networkPolicy",
    "nodeSelector",
    "podAnnotations",
    "podLabels",
    "policy",
    "ports",
    "priorityClassName",
    "protectAwsAuth",
    "replicaCount",
    "resources",
    "serviceAccount",
    "tls",
    "tolerations",
    "webhook",
];

/// What a file that holds a policy is.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Wrapping {
    Bare,
    Values,
    /// The values of a chart that has fieldguard's as a dependency.
    ParentsValues,
}

/// The chart's values, as far as they bear on the policy.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ChartValues {
    policy: Option<Policy>,
    max_mode: Option<Cap>,
}

/// `maxMode`, which is empty for no cap.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Cap {
    #[serde(rename = "")]
    None,
    Disabled,
    Audit,
    Warn,
    Enforce,
}

/// See [`Wrapping::ParentsValues`].
#[derive(Deserialize)]
struct ParentsValues {
    fieldguard: Option<ChartValues>,
}

fn list_keys(map: &Node) -> Vec<&str> {
    map.entries()
        .iter()
        .filter_map(|(key, _)| key.text())
        .collect()
}

fn policy_keys() -> Vec<String> {
    let schema = Policy::schema();
    let properties = schema["properties"].as_object().into_iter().flatten();
    properties.map(|(key, _)| key.clone()).collect()
}

/// A values file with a slip in its syntax cannot be told from a bare policy. So that slip is named
/// before any key that a policy does not have.
fn read_bare(source: &str) -> Result<Policy, YamlError> {
    match serde_saphyr::from_str::<Option<Policy>>(source) {
        Ok(policy) => Ok(policy.unwrap_or_default()),
        Err(error) => {
            serde_saphyr::from_str::<IgnoredAny>(source)?;
            Err(error)
        }
    }
}

impl Wrapping {
    pub fn new(source: &str) -> Self {
        let Some(root) = first_document(source) else {
            return Self::Bare;
        };
        let keys = list_keys(&root);
        // The two that are left out could be slips in a policy.
        let is_of_chart =
            |key: &&str| CHART_KEYS.contains(key) && !["aws", "resources"].contains(key);
        if keys.contains(&"fieldguard") {
            Self::ParentsValues
        } else if keys.iter().any(is_of_chart) {
            Self::Values
        } else {
            Self::Bare
        }
    }

    /// The keys that lead to the policy.
    pub fn way_in(self) -> &'static [&'static str] {
        match self {
            Self::Bare => &[],
            Self::Values => &["policy"],
            Self::ParentsValues => &["fieldguard", "policy"],
        }
    }

    pub fn read(self, source: &str) -> Result<Policy, YamlError> {
        let values = match self {
            Self::Bare => return read_bare(source),
            Self::Values => serde_saphyr::from_str(source)?,
            Self::ParentsValues => serde_saphyr::from_str::<ParentsValues>(source)?
                .fieldguard
                .unwrap_or_default(),
        };
        let ChartValues { policy, max_mode } = values;
        let max_mode = match max_mode {
            None | Some(Cap::None | Cap::Enforce) => None,
            Some(Cap::Disabled) => Some(Mode::Disabled),
            Some(Cap::Audit) => Some(Mode::Audit),
            Some(Cap::Warn) => Some(Mode::Warn),
        };
        Ok(Policy {
            max_mode,
            ..policy.unwrap_or_default()
        })
    }

    /// The keys among the values that are meant as `policy`, or for under it. Helm's schema judges the
    /// rest.
    pub fn stray_keys(self, source: &str) -> Vec<PlacedError> {
        let Some((_, above)) = self.way_in().split_last() else {
            return Vec::new();
        };
        let root = first_document(source);
        let values = root
            .as_deref()
            .and_then(|root| above.iter().try_fold(root, |map, key| map.get(key)));
        let policy_keys = policy_keys();
        let mut errors = Vec::new();
        for key in values.map(list_keys).unwrap_or_default() {
            let error = if CHART_KEYS.contains(&key) {
                continue;
            } else if nearest_within(2, key, ["policy"]).is_some() {
                EntryError::MisspeltPolicy
            } else if nearest_within(1, key, policy_keys.iter().map(String::as_str)).is_some() {
                EntryError::OutsidePolicy
            } else {
                continue;
            };
            errors.push(error.at(&[above, &[key]].concat()));
        }
        errors
    }
}
