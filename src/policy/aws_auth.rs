//! The policy's `awsAuth` section.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumString, IntoStaticStr, VariantNames};

use super::{or_empty, present};
use crate::k8s::fieldpath::Path;
use crate::text::glob::glob;

/// kubectl's subcommands, eksctl, k9s, and any dashboard in a browser.
const DEFAULT_EDITORS: [&str; 8] = [
    "kubectl",
    "kubectl-edit",
    "kubectl-patch",
    "kubectl-replace",
    "kubectl-create",
    "eksctl",
    "k9s",
    "Mozilla",
];

// What the guard cannot see of aws-auth for itself.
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
    /// ARNs whose mappings nobody may drop or weaken, unless they have access entries.
    #[serde(deserialize_with = "or_empty")]
    pub protect: Vec<String>,
    /// The owner of each key, if managedFields should not decide.
    #[serde(deserialize_with = "or_empty")]
    pub keys: BTreeMap<AuthKey, Pin>,
}

impl Default for AwsAuthPolicy {
    fn default() -> Self {
        Self {
            authentication_mode: AuthenticationMode::ApiAndConfigMap,
            editors: DEFAULT_EDITORS.map(str::to_owned).into(),
            access_entries: Vec::new(),
            protect: Vec::new(),
            keys: BTreeMap::new(),
        }
    }
}

impl AwsAuthPolicy {
    pub fn has_access_entry(&self, arn: &str) -> bool {
        // Less its path, `role/migrated/node*` would take in roles that have no access entry.
        let matches = |pattern: &String| match pattern.rsplit_once('/') {
            Some((_, name)) if name.contains('*') => {
                glob(&pattern.to_lowercase(), &arn.to_lowercase())
            }
            _ => matches_arn(pattern, arn),
        };
        self.access_entries.iter().any(matches)
    }

    /// A pin with an empty list has no effect. Nobody could match it, so it would refuse every write.
    pub fn pin(&self, key: AuthKey) -> Option<&Pin> {
        self.keys.get(&key).filter(|pin| !pin.has_empty_list())
    }

    pub fn protects(&self, arn: &str) -> bool {
        self.protect.iter().any(|pattern| matches_arn(pattern, arn))
    }
}

/// ARNs match in any case. IAM shows a role with its path, which aws-auth must leave out, so a
/// pattern may have one.
pub fn matches_arn(pattern: &str, arn: &str) -> bool {
    let pattern = pattern.to_lowercase();
    let arn = arn.to_lowercase();
    glob(&pattern, &arn) || without_role_path(&pattern).is_some_and(|short| glob(&short, &arn))
}

/// None if there is no path, or if the path is all that picks the roles, as in `role/team/*`.
fn without_role_path(pattern: &str) -> Option<String> {
    let (start, path_and_name) = pattern.split_once(":role/")?;
    let (_, name) = path_and_name.rsplit_once('/')?;
    (!name.starts_with('*')).then(|| format!("{start}:role/{name}"))
}

// Where the cluster looks up an IAM principal: in aws-auth, in access entries, or in both.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema, Display, EnumString,
)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum AuthenticationMode {
    ConfigMap,
    ApiAndConfigMap,
    Api,
}

/// One of the three keys of aws-auth.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    Display,
    EnumIter,
    EnumString,
    IntoStaticStr,
    VariantNames,
)]
pub enum AuthKey {
    #[serde(rename = "mapRoles")]
    #[strum(serialize = "mapRoles")]
    Roles,
    #[serde(rename = "mapUsers")]
    #[strum(serialize = "mapUsers")]
    Users,
    #[serde(rename = "mapAccounts")]
    #[strum(serialize = "mapAccounts")]
    Accounts,
}

impl AuthKey {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn path(self) -> Path {
        Path::from_fields(&["data", self.name()])
    }
}

/// When both are given, both must match.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Pin {
    #[serde(deserialize_with = "present")]
    pub(super) managers: Option<Vec<String>>,
    #[serde(deserialize_with = "present")]
    pub(super) users: Option<Vec<String>>,
}

impl Pin {
    /// Empty if any manager will do.
    pub fn managers(&self) -> &[String] {
        self.managers.as_deref().unwrap_or_default()
    }

    /// Empty if any user will do.
    pub fn users(&self) -> &[String] {
        self.users.as_deref().unwrap_or_default()
    }

    fn has_empty_list(&self) -> bool {
        self.managers.iter().chain(&self.users).any(Vec::is_empty)
    }
}
