//! What a write that went through has cost. No rule stopped it, but people need to know.

use super::overwritten::OverwrittenEdit;
use crate::aws_auth::Mapping;
use crate::model::object::Object;
use crate::policy::AuthKey;

/// One thing that was there before a write, and is gone after it.
#[derive(Debug)]
pub enum Loss {
    Edit(OverwrittenEdit),
    NodeMapping {
        mapping: Mapping,
        /// The manager that wrote `mapRoles` last, if aws-auth still exists.
        manager: Option<String>,
    },
}

impl Loss {
    /// `aws_auth` is None if it was deleted.
    pub fn of_node_mapping(mapping: Mapping, aws_auth: Option<&Object>) -> Self {
        let holders = aws_auth
            .into_iter()
            .flat_map(|object| object.claims_on_key(AuthKey::Roles.name()));
        let writer = holders.max_by_key(|claim| claim.time);
        Self::NodeMapping {
            mapping,
            manager: writer.map(|claim| claim.manager.to_string()),
        }
    }
}
