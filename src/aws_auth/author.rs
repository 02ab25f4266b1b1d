//! The field managers that write aws-auth, and how each goes about it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::glob::any_glob;
use crate::model::object::{ANCIENT_CHANGES, BEFORE_FIRST_APPLY, Claim};
use crate::policy::AwsAuthPolicy;

/// The manager of a plain `kubectl apply`, and so of CDK.
pub const CLIENT_SIDE_APPLY: &str = "kubectl-client-side-apply";

/// Tools that have one manager name when they update, and another once they apply.
const UPDATE_AND_APPLY_NAMES: [(&str, &str); 2] =
    [("HashiCorp", "Terraform"), (CLIENT_SIDE_APPLY, "kubectl")];

/// How a manager treats what others have written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Habit {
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
}

impl From<&Claim<'_>> for Author {
    fn from(claim: &Claim) -> Self {
        Self {
            manager: claim.manager.to_string(),
            is_apply: claim.is_apply,
            time: claim.time,
        }
    }
}

impl Author {
    pub fn habit(&self, policy: &AwsAuthPolicy) -> Habit {
        match self.manager.as_str() {
            "vpcLambda" | "eks" => Habit::Eks,
            BEFORE_FIRST_APPLY | ANCIENT_CHANGES => Habit::Editor,
            manager if !self.is_apply && any_glob(&policy.editors, manager) => Habit::Editor,
            _ => Habit::Owner,
        }
    }

    /// Whether this is `owner` itself, or the same tool moving from updates to applies.
    pub fn speaks_for(&self, owner: &Author, policy: &AwsAuthPolicy) -> bool {
        let is_same = self.manager == owner.manager && self.habit(policy) == Habit::Owner;
        let is_renamed = UPDATE_AND_APPLY_NAMES.contains(&(&owner.manager, &self.manager));
        is_same || (is_renamed && self.is_apply && !owner.is_apply)
    }
}
