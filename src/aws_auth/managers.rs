//! The three sorts of manager that write aws-auth.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::glob::any_glob;
use crate::model::object::{ANCIENT_CHANGES, BEFORE_FIRST_APPLY, Claim};
use crate::model::printable::brief;
use crate::policy::AwsAuthPolicy;

pub const CLIENT_SIDE_APPLY: &str = "kubectl-client-side-apply";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sort {
    /// Owns the mappings it added, never a key.
    Eks,
    /// Reads, changes and writes back.
    Editor,
    /// Overwrites a key from its own source.
    Owner,
}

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
    pub fn sort(&self, policy: &AwsAuthPolicy) -> Sort {
        match self.manager.as_str() {
            "vpcLambda" | "eks" => Sort::Eks,
            BEFORE_FIRST_APPLY | ANCIENT_CHANGES => Sort::Editor,
            manager if !self.is_apply && any_glob(&policy.editors, manager) => Sort::Editor,
            _ => Sort::Owner,
        }
    }

    /// Whether this is `owner` itself, or the same tool moving from its Update name to its Apply name.
    pub fn speaks_for(&self, owner: &Author, policy: &AwsAuthPolicy) -> bool {
        let names = (owner.manager.as_str(), self.manager.as_str());
        let moving = matches!(
            names,
            ("HashiCorp", "Terraform") | (CLIENT_SIDE_APPLY, "kubectl")
        );
        (self.manager == owner.manager && self.sort(policy) == Sort::Owner)
            || (moving && self.is_apply && !owner.is_apply)
    }

    pub fn name(&self) -> String {
        brief(&self.manager, 64)
    }
}
