//! The field managers that write aws-auth, and how each goes about it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::k8s::object::{ANCIENT_CHANGES, BEFORE_FIRST_APPLY, ManagedFieldsEntry};
use crate::policy::AwsAuthPolicy;
use crate::text::glob::{any_glob, glob};

/// The manager of a plain `kubectl apply`, and so of CDK.
pub const CLIENT_SIDE_APPLY: &str = "kubectl-client-side-apply";

/// Tools that have one manager name when they update, and another once they apply. The second is a
/// pattern.
const UPDATE_AND_APPLY_NAMES: [(&str, &str); 4] = [
    ("HashiCorp", "Terraform"),
    (CLIENT_SIDE_APPLY, "kubectl"),
    ("pulumi-kubernetes", "pulumi-kubernetes-*"),
    ("pulumi-resource-kubernetes", "pulumi-kubernetes-*"),
];

/// How a manager treats what others have written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ManagerKind {
    /// Adds and removes its own mappings, and owns those. It never owns a key.
    Eks,
    /// Reads, changes and writes back, and so owns nothing.
    Editor,
    /// Overwrites a key from its own source, and so owns that key.
    Owner,
}

/// Who wrote something, as `managedFields` had it then.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Author {
    pub manager: String,
    pub is_apply: bool,
    pub time: Option<Timestamp>,
    /// Whether a mapping's author is only the writer of its key, when aws-auth was first seen.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_guess: bool,
}

impl From<&ManagedFieldsEntry<'_>> for Author {
    fn from(entry: &ManagedFieldsEntry) -> Self {
        Self {
            manager: entry.manager.to_string(),
            is_apply: entry.is_apply,
            time: entry.time,
            is_guess: false,
        }
    }
}

impl Author {
    pub fn kind(&self, policy: &AwsAuthPolicy) -> ManagerKind {
        match self.manager.as_str() {
            "vpcLambda" | "eks" => ManagerKind::Eks,
            BEFORE_FIRST_APPLY | ANCIENT_CHANGES => ManagerKind::Editor,
            // A restore happens once, so nothing will overwrite what follows it.
            manager if manager.starts_with("velero") => ManagerKind::Editor,
            _ if !self.is_apply && self.is_among(&policy.editors) => ManagerKind::Editor,
            _ => ManagerKind::Owner,
        }
    }

    /// Whether this is `owner` itself, or the same tool moving from updates to applies.
    pub fn speaks_for(&self, owner: &Author, policy: &AwsAuthPolicy) -> bool {
        let has_same_name = self.manager == owner.manager || self.tool() == owner.tool();
        let is_same = has_same_name && self.kind(policy) == ManagerKind::Owner;
        let is_renamed = UPDATE_AND_APPLY_NAMES.iter().any(|(updater, applier)| {
            program_name(updater) == owner.tool() && glob(applier, &self.manager)
        });
        is_same || (is_renamed && self.is_apply && !owner.is_apply)
    }

    /// As [`Author::speaks_for`], where only the earlier manager's name is known.
    pub fn once_went_by(&self, manager: &str, policy: &AwsAuthPolicy) -> bool {
        let as_updater = Author {
            manager: manager.to_owned(),
            is_apply: false,
            time: None,
            is_guess: false,
        };
        self.speaks_for(&as_updater, policy)
    }

    /// Whether any of the policy's patterns names this manager, as written or as a program.
    pub fn is_among(&self, patterns: &[String]) -> bool {
        let names_program = |pattern: &String| glob(&program_name(pattern), &self.tool());
        any_glob(patterns, &self.manager) || (!self.is_apply && patterns.iter().any(names_program))
    }

    /// The name of the tool, which is equal for all its manager names. An applier always states its
    /// name, so that name is exact.
    fn tool(&self) -> String {
        if self.is_apply {
            self.manager.clone()
        } else {
            program_name(&self.manager)
        }
    }
}

/// An updater that gives no name goes by its program's, as it was typed. Windows takes that in any
/// case, with or without `.exe`.
fn program_name(manager: &str) -> String {
    let name = manager.to_lowercase();
    name.strip_suffix(".exe").unwrap_or(&name).to_owned()
}
