//! What the rules leave alone: ignored objects and fields, and exempt users.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;

use super::present;
use super::rule::Rule;
use super::values::{Expiry, PathPattern};
use crate::k8s::fieldpath::Path;
use crate::k8s::object::ObjectRef;
use crate::k8s::write::User;
use crate::text::glob::{any_glob, glob};

/// Every username that AWS is known to use starts with this.
pub const EXEMPT_PREFIX: &str = "eks:";

/// The control plane's own writers. The chart's `matchConditions` list the same users.
pub const EXEMPT_USERS: [&str; 7] = [
    "system:apiserver",
    "system:kube-controller-manager",
    "system:serviceaccount:kube-system:generic-garbage-collector",
    "system:serviceaccount:kube-system:namespace-controller",
    "system:serviceaccount:kube-system:deployment-controller",
    "system:serviceaccount:kube-system:daemon-set-controller",
    "system:serviceaccount:kube-system:clusterrole-aggregation-controller",
];

/// The service-linked role of EKS. Auto Mode signs in with it, under an `eks:` name or as a session.
pub const EXEMPT_ROLE: &str = "AWSServiceRoleForAmazonEKS";

/// Groups never count: customers give `eks:kube-proxy-windows` to their own nodes.
pub fn is_exempt_by_default(username: &str) -> bool {
    username.starts_with(EXEMPT_PREFIX)
        || EXEMPT_USERS.contains(&username)
        || is_session_of_eks(username)
}

fn is_session_of_eks(username: &str) -> bool {
    let parts: Vec<&str> = username.splitn(6, ':').collect();
    let &["arn", _, "sts", "", _, resource] = parts.as_slice() else {
        return false;
    };
    let role_and_session = resource.strip_prefix("assumed-role/");
    let role = role_and_session.and_then(|rest| rest.split_once('/'));
    role.is_some_and(|(role, _)| role == EXEMPT_ROLE)
}

/// Without `paths`, `keys` and `keyPrefixes`, the whole object is ignored. An empty value matches nothing.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Ignore {
    #[serde(deserialize_with = "present")]
    pub kind: Option<String>,
    #[serde(deserialize_with = "present")]
    pub namespace: Option<String>,
    #[serde(deserialize_with = "present")]
    pub name: Option<String>,
    /// Paths as findings print them. A path covers everything under it.
    #[serde(deserialize_with = "present")]
    pub paths: Option<Vec<PathPattern>>,
    /// Keys of labels and annotations.
    #[serde(deserialize_with = "present")]
    pub keys: Option<Vec<String>>,
    /// Prefixes of the keys of labels and annotations.
    #[serde(deserialize_with = "present")]
    pub key_prefixes: Option<Vec<String>>,
    pub reason: Option<String>,
    #[serde(deserialize_with = "present")]
    pub expires: Option<Expiry>,
}

impl Ignore {
    pub(super) fn covers(&self, object: &ObjectRef, path: Option<&Path>, now: Timestamp) -> bool {
        if has_expired(self.expires, now) || !self.covers_object(object) {
            return false;
        }
        !self.names_fields() || path.is_some_and(|path| self.covers_path(path))
    }

    pub(super) fn names_objects(&self) -> bool {
        self.kind.is_some() || self.namespace.is_some() || self.name.is_some()
    }

    pub(super) fn names_fields(&self) -> bool {
        self.paths.is_some() || self.keys.is_some() || self.key_prefixes.is_some()
    }

    fn covers_object(&self, object: &ObjectRef) -> bool {
        let matches_if_given = |pattern: Option<&str>, text: &str| {
            pattern.is_none_or(|pattern| !pattern.is_empty() && glob(pattern, text))
        };
        let kind = self.kind.as_deref().map(str::to_lowercase);
        matches_if_given(kind.as_deref(), &object.kind.to_lowercase())
            && matches_if_given(self.namespace.as_deref(), &object.namespace)
            && matches_if_given(self.name.as_deref(), &object.name)
    }

    fn covers_path(&self, path: &Path) -> bool {
        let mut patterns = self.paths.iter().flatten();
        patterns.any(|pattern| path.is_covered_by(&pattern.0))
            || path.metadata_key().is_some_and(|key| self.covers_key(key))
    }

    fn covers_key(&self, key: &str) -> bool {
        let is_prefix = |prefix: &String| !prefix.is_empty() && glob(&format!("{prefix}*"), key);
        self.keys.as_ref().is_some_and(|keys| any_glob(keys, key))
            || self.key_prefixes.iter().flatten().any(is_prefix)
    }
}

// Lets some users past some rules.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Exemption {
    pub users: Vec<String>,
    pub groups: Vec<String>,
    /// Leave this out for all rules. An empty list matches none.
    #[serde(deserialize_with = "present")]
    pub rules: Option<Vec<Rule>>,
    pub reason: Option<String>,
    #[serde(deserialize_with = "present")]
    pub expires: Option<Expiry>,
}

impl Exemption {
    pub(super) fn covers(&self, user: &User, rule: Rule, now: Timestamp) -> bool {
        let covers_rule = self
            .rules
            .as_ref()
            .is_none_or(|rules| rules.contains(&rule));
        let covers_user = any_glob(&self.users, &user.name)
            || user
                .groups
                .iter()
                .any(|group| any_glob(&self.groups, group));
        covers_rule && covers_user && !has_expired(self.expires, now)
    }
}

fn has_expired(expiry: Option<Expiry>, now: Timestamp) -> bool {
    expiry.is_some_and(|expiry| expiry.has_passed(now))
}
