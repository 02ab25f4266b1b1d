//! The policy file. Its doc comments are the descriptions in `fieldguard schema`.

mod checks;
mod identities;
mod load;
mod words;

use std::collections::BTreeMap;

pub use identities::{EKS, EXEMPT_PREFIX, EXEMPT_USERS, is_exempt_by_default};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
pub use words::{Duration, Expiry, Mode, PathPattern};

use crate::engine::finding::Rule;
use crate::model::fieldpath::Path;
use crate::model::glob::any_glob;
use crate::model::glob::glob;
use crate::model::object::ObjectRef;
use crate::sources::review::User;

/// fieldguard's policy. Every key is optional, and `*` is the only wildcard.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Policy {
    /// The mode of all that `rules` and `addons` do not name.
    pub mode: Mode,
    /// The namespaces that are watched and scanned, with those of `owners`. Reviews are judged in all.
    pub namespaces: Vec<String>,
    /// A mode for each rule.
    #[serde(deserialize_with = "or_empty")]
    pub rules: BTreeMap<Rule, Mode>,
    /// A mode for each add-on, owner, or `aws-auth`.
    #[serde(deserialize_with = "or_empty")]
    pub addons: BTreeMap<String, AddonPolicy>,
    /// Objects and fields that anyone may change.
    #[serde(deserialize_with = "or_empty")]
    pub ignore: Vec<Ignore>,
    /// Users and groups to whom rules do not apply.
    #[serde(deserialize_with = "or_empty")]
    pub exemptions: Vec<Exemption>,
    /// Owners besides EKS whose fields are guarded.
    #[serde(deserialize_with = "or_empty")]
    pub owners: Vec<Owner>,
    #[serde(deserialize_with = "or_empty")]
    pub aws_auth: AwsAuthPolicy,
    #[serde(deserialize_with = "or_empty")]
    pub unlock: UnlockPolicy,
    /// From `--max-mode`.
    #[serde(skip)]
    pub max_mode: Option<Mode>,
}

/// A section whose entries are all commented out reads as null.
fn or_empty<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            mode: Mode::Warn,
            namespaces: vec!["kube-system".to_owned()],
            rules: BTreeMap::new(),
            addons: BTreeMap::new(),
            ignore: Vec::new(),
            exemptions: Vec::new(),
            owners: Vec::new(),
            aws_auth: AwsAuthPolicy::default(),
            unlock: UnlockPolicy::default(),
            max_mode: None,
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AddonPolicy {
    pub mode: Option<Mode>,
}

/// With none of `paths`, `keys` and `keyPrefixes`, the whole object is ignored.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Ignore {
    pub kind: Option<String>,
    pub namespace: Option<String>,
    pub name: Option<String>,
    /// Paths as findings print them. A path covers everything under it.
    pub paths: Vec<PathPattern>,
    /// Keys of labels and annotations.
    pub keys: Vec<String>,
    /// Prefixes of the keys of labels and annotations.
    pub key_prefixes: Vec<String>,
    pub reason: Option<String>,
    pub expires: Option<Expiry>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Exemption {
    pub users: Vec<String>,
    pub groups: Vec<String>,
    /// All rules if empty.
    pub rules: Vec<Rule>,
    pub reason: Option<String>,
    pub expires: Option<Expiry>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Owner {
    pub name: String,
    /// Its field manager names in `managedFields`.
    pub managers: Vec<String>,
    /// The users who may write for it.
    pub users: Vec<String>,
    /// Where its objects are guarded and watched. If empty, they are guarded everywhere.
    #[serde(default)]
    pub namespaces: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct AwsAuthPolicy {
    /// The cluster's authentication mode. With `API`, every finding on aws-auth is advice.
    pub authentication_mode: AuthenticationMode,
    /// Managers that read, change and write back, and so own no key.
    pub editors: Vec<String>,
    /// ARNs that have access entries, whose mappings may be removed.
    #[serde(deserialize_with = "or_empty")]
    pub access_entries: Vec<String>,
    /// The pinned owner of each key.
    #[serde(deserialize_with = "or_empty")]
    pub keys: BTreeMap<AuthKey, Pin>,
}

impl Default for AwsAuthPolicy {
    fn default() -> Self {
        let editors = [
            "kubectl",
            "kubectl-edit",
            "kubectl-patch",
            "kubectl-replace",
            "kubectl-create",
            "eksctl",
            "k9s",
            "Mozilla",
        ];
        Self {
            authentication_mode: AuthenticationMode::ApiAndConfigMap,
            editors: editors.map(str::to_owned).into(),
            access_entries: Vec::new(),
            keys: BTreeMap::new(),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum AuthenticationMode {
    ConfigMap,
    ApiAndConfigMap,
    Api,
}

/// One of the three keys of aws-auth.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
pub enum AuthKey {
    #[serde(rename = "mapRoles")]
    Roles,
    #[serde(rename = "mapUsers")]
    Users,
    #[serde(rename = "mapAccounts")]
    Accounts,
}

impl AuthKey {
    pub const ALL: [AuthKey; 3] = [Self::Roles, Self::Users, Self::Accounts];

    pub fn name(self) -> &'static str {
        match self {
            Self::Roles => "mapRoles",
            Self::Users => "mapUsers",
            Self::Accounts => "mapAccounts",
        }
    }

    pub fn path(self) -> Path {
        Path::of_fields(&["data", self.name()])
    }
}

/// When both are given, both must match.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Pin {
    pub managers: Vec<String>,
    pub users: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct UnlockPolicy {
    /// How far ahead an unlock may end, such as `24h`.
    pub max_duration: Duration,
}

impl Default for UnlockPolicy {
    fn default() -> Self {
        Self {
            max_duration: Duration(jiff::SignedDuration::from_hours(24)),
        }
    }
}

impl Policy {
    pub fn global_mode(&self) -> Mode {
        self.max_mode.map_or(self.mode, |cap| cap.min(self.mode))
    }

    /// `disabled` at any level wins; otherwise the most specific mode does.
    pub fn mode_for(&self, rule: Rule, addon: &str) -> Mode {
        let levels = [
            self.rules.get(&rule).copied(),
            self.addons.get(addon).and_then(|addon| addon.mode),
            Some(self.mode),
        ];
        if levels.contains(&Some(Mode::Disabled)) {
            return Mode::Disabled;
        }
        let mode = levels.into_iter().flatten().next().unwrap_or(self.mode);
        self.max_mode.map_or(mode, |cap| cap.min(mode))
    }

    pub fn ignores(&self, object: &ObjectRef, path: Option<&Path>, now: Timestamp) -> bool {
        self.ignore
            .iter()
            .any(|ignore| Expiry::holds(ignore.expires, now) && ignore.covers(object, path))
    }

    pub fn exempts(&self, user: &User, rule: Rule, now: Timestamp) -> bool {
        self.exemptions.iter().any(|exemption| {
            Expiry::holds(exemption.expires, now)
                && (exemption.rules.is_empty() || exemption.rules.contains(&rule))
                && (any_glob(&exemption.users, &user.name)
                    || user.groups.iter().any(|it| any_glob(&exemption.groups, it)))
        })
    }

    /// EKS, then the policy's owners that reach this namespace.
    pub fn owners_in(&self, namespace: &str) -> impl Iterator<Item = &Owner> {
        let reaches = move |owner: &&Owner| {
            owner.namespaces.is_empty() || any_glob(&owner.namespaces, namespace)
        };
        std::iter::once(&*EKS).chain(self.owners.iter().filter(reaches))
    }

    /// The owners whose fields are guarded on this object. In aws-auth, EKS owns mappings and never fields.
    pub fn owners_of(&self, target: &ObjectRef) -> impl Iterator<Item = &Owner> {
        self.owners_in(&target.namespace)
            .skip(usize::from(target.is_aws_auth()))
    }

    /// Patterns, sorted and without repeats.
    pub fn watched_namespaces(&self) -> Vec<String> {
        let mut patterns: Vec<String> = self
            .namespaces
            .iter()
            .chain(self.owners.iter().flat_map(|owner| &owner.namespaces))
            .cloned()
            .collect();
        patterns.sort();
        patterns.dedup();
        patterns
    }
}

impl Ignore {
    fn names_fields(&self) -> bool {
        !(self.paths.is_empty() && self.keys.is_empty() && self.key_prefixes.is_empty())
    }

    fn covers(&self, object: &ObjectRef, path: Option<&Path>) -> bool {
        let matches = |pattern: &Option<String>, text: &str| {
            pattern.as_ref().is_none_or(|pattern| glob(pattern, text))
        };
        let covers_key = |key: &str| {
            any_glob(&self.keys, key)
                || self
                    .key_prefixes
                    .iter()
                    .any(|it| glob(&format!("{it}*"), key))
        };
        let covers_path = |path: &Path| {
            self.paths
                .iter()
                .any(|pattern| path.is_covered_by(&pattern.0))
                || path.metadata_key().is_some_and(covers_key)
        };
        self.kind
            .as_ref()
            .is_none_or(|kind| glob(&kind.to_lowercase(), &object.kind.to_lowercase()))
            && matches(&self.namespace, &object.namespace)
            && matches(&self.name, &object.name)
            && (!self.names_fields() || path.is_some_and(covers_path))
    }
}

impl Owner {
    pub fn is_eks(&self) -> bool {
        self.name == EKS.name
    }

    pub fn has_manager(&self, manager: &str) -> bool {
        any_glob(&self.managers, manager)
    }
}

impl AwsAuthPolicy {
    pub fn has_access_entry(&self, arn: &str) -> bool {
        self.access_entries
            .iter()
            .any(|pattern| glob(&pattern.to_lowercase(), &arn.to_lowercase()))
    }
}
