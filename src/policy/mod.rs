//! The policy file, and the questions that the engine asks of it.
//!
//! In this module, doc comments on what the file holds are the descriptions in `fieldguard schema`
//! and in the chart's `values.schema.json`. Comments for maintainers use `//` there.

mod aws_auth;
mod checks;
mod dead_entries;
mod empty_values;
mod exceptions;
mod load;
pub mod overrides;
mod owners;
mod patterns;
mod presets;
pub mod rule;
#[cfg(test)]
mod tests;
mod values;
mod values_file;

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

pub use self::aws_auth::{AuthKey, AuthenticationMode, AwsAuthPolicy, Pin, matches_arn};
#[cfg(test)]
pub use self::exceptions::EXEMPT_ROLE;
pub use self::exceptions::{EXEMPT_PREFIX, EXEMPT_USERS, Exemption, Ignore, is_exempt_by_default};
pub use self::load::LintMessage;
pub use self::owners::{EKS, Owner};
use self::rule::Rule;
pub use self::values::{Duration, Expiry, Mode};
#[cfg(test)]
pub use self::values_file::CHART_KEYS;
use crate::addons::Catalogue;
use crate::k8s::fieldpath::Path;
use crate::k8s::kinds::Kind;
use crate::k8s::object::ObjectRef;
use crate::k8s::resource_name::ResourceName;
use crate::k8s::write::User;
use crate::text::glob::any_glob;

/// fieldguard's policy. Every key is optional, and `*` is the only wildcard.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Policy {
    /// The mode of everything that `rules` and `addons` do not name.
    pub mode: Mode,
    /// The namespaces that are watched and scanned, with those of `owners`. Writes are checked in all namespaces.
    pub namespaces: Vec<String>,
    /// More kinds to guard, each by its plural and group, such as `nodepools.karpenter.sh`.
    #[serde(deserialize_with = "or_empty")]
    #[schemars(
        with = "Vec<String>",
        inner(pattern(r"^[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)*$"))
    )]
    pub resources: Vec<ResourceName>,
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
    #[schemars(with = "Vec<presets::OwnerEntry>")]
    pub owners: Vec<Owner>,
    #[serde(deserialize_with = "or_empty")]
    pub aws_auth: AwsAuthPolicy,
    #[serde(deserialize_with = "or_empty")]
    pub unlock: UnlockPolicy,
    /// Show and store no field's value, whether or not it looks secret.
    pub hide_values: bool,
    /// The cap on every mode, from `--max-mode`, or from `maxMode` in a values file.
    #[serde(skip)]
    pub max_mode: Option<Mode>,
}

// What the policy says of one add-on or owner.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AddonPolicy {
    pub mode: Option<Mode>,
}

// The limits on unlocks.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct UnlockPolicy {
    /// How far ahead an unlock may end, such as `24h`.
    pub max_duration: Duration,
}

/// A section whose entries are all commented out reads as null.
fn or_empty<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

/// Reads a key that narrows an entry. Null becomes the empty value, which matches nothing. Only a key
/// that is left out matches everything, so that an unset template variable cannot widen an entry.
fn present<'de, D, T>(deserializer: D) -> Result<Option<T>, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    or_empty(deserializer).map(Some)
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            mode: Mode::Warn,
            namespaces: vec!["kube-system".to_owned()],
            resources: Vec::new(),
            rules: BTreeMap::new(),
            addons: BTreeMap::new(),
            ignore: Vec::new(),
            exemptions: Vec::new(),
            owners: Vec::new(),
            aws_auth: AwsAuthPolicy::default(),
            unlock: UnlockPolicy::default(),
            hide_values: false,
            max_mode: None,
        }
    }
}

impl Default for UnlockPolicy {
    fn default() -> Self {
        Self {
            max_duration: Duration(SignedDuration::from_hours(24)),
        }
    }
}

impl Policy {
    pub fn global_mode(&self) -> Mode {
        self.capped(self.mode)
    }

    /// `disabled` at any level wins; otherwise the most specific mode does.
    pub fn mode_for(&self, rule: Rule, addon: &str) -> Mode {
        let for_rule = self.rules.get(&rule).copied();
        let for_addon = self.addons.get(addon).and_then(|addon| addon.mode);
        if [for_rule, for_addon, Some(self.mode)].contains(&Some(Mode::Disabled)) {
            return Mode::Disabled;
        }
        self.capped(for_rule.or(for_addon).unwrap_or(self.mode))
    }

    /// The cap on every mode, unless it is `enforce`, which caps nothing.
    pub fn cap(&self) -> Option<Mode> {
        self.max_mode.filter(|cap| *cap < Mode::Enforce)
    }

    fn capped(&self, mode: Mode) -> Mode {
        self.max_mode.map_or(mode, |cap| cap.min(mode))
    }

    pub fn longest_unlock(&self) -> SignedDuration {
        self.unlock.max_duration.0
    }

    /// Whether the policy ignores this field or, with no path, the whole object.
    pub fn ignores(&self, object: &ObjectRef, path: Option<&Path>, now: Timestamp) -> bool {
        self.ignore
            .iter()
            .any(|ignore| ignore.covers(object, path, now))
    }

    pub fn exempts(&self, user: &User, rule: Rule, now: Timestamp) -> bool {
        self.exemptions
            .iter()
            .any(|exemption| exemption.covers(user, rule, now))
    }

    /// EKS, then the policy's owners that reach this namespace.
    pub fn owners_in(&self, namespace: &str) -> impl Iterator<Item = &Owner> {
        let all = std::iter::once(&*EKS).chain(&self.owners);
        all.filter(move |owner| owner.reaches(namespace))
    }

    /// The owners whose fields are guarded on this object.
    pub fn owners_for(&self, target: &ObjectRef) -> impl Iterator<Item = &Owner> {
        self.owners_in(&target.namespace)
            .filter(|owner| owner.can_own(target))
    }

    /// Whether one of `owners` is guarded in every namespace.
    pub fn has_owner_everywhere(&self) -> bool {
        self.owners.iter().any(|owner| owner.namespaces.is_none())
    }

    /// Every name that findings are grouped under and that is known before any object is seen.
    pub fn group_names<'a>(&'a self, catalogue: &'a Catalogue) -> impl Iterator<Item = &'a str> {
        let owners = self.owners.iter().map(|owner| &owner.name);
        let own_names = owners.chain(self.addons.keys()).map(String::as_str);
        catalogue.group_names().chain(own_names)
    }

    /// False if no watch brings this object. Only a cluster can say which kinds of a group the names
    /// under `resources` stand for. A policy with no namespace at all is a slip, which must not make
    /// the ledger forget every object.
    pub fn may_watch(&self, target: &ObjectRef) -> bool {
        let is_of_kind = Kind::is_built_in(&target.group, &target.kind)
            || self.resources.iter().any(|name| name.group == target.group);
        let of_owners = self.owners.iter().flat_map(|owner| &owner.namespaces);
        let mut namespaces = of_owners.chain([&self.namespaces]);
        is_of_kind
            && (target.namespace.is_empty()
                || namespaces.any(|patterns| any_glob(patterns, &target.namespace))
                || self.watched_namespaces().is_empty())
    }

    /// Patterns, sorted and without repeats.
    pub fn watched_namespaces(&self) -> Vec<String> {
        let mut patterns = self.namespaces.clone();
        for owner in &self.owners {
            patterns.extend(owner.namespaces.iter().flatten().cloned());
        }
        patterns.retain(|pattern| !pattern.is_empty());
        patterns.sort();
        patterns.dedup();
        patterns
    }
}
