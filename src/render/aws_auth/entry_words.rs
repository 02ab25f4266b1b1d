//! Access entries, and the users of a role, as they read in a sentence.

use crate::aws_auth::{EntryType, RoleUser, RoleUserKind};
use crate::render::prose::list_first;
use crate::text::printable::brief;

const USERS_SHOWN: usize = 3;
const LONGEST_NAME: usize = 100;

/// `node group web, Fargate profile jobs`.
pub fn role_users(users: &[RoleUser]) -> String {
    let title_for = |user: &RoleUser| {
        let kind = match user.kind {
            RoleUserKind::NodeGroup | RoleUserKind::WindowsNodeGroup => "node group",
            RoleUserKind::FargateProfile => "Fargate profile",
        };
        format!("{kind} {}", brief(&user.name, LONGEST_NAME))
    };
    list_first(
        &users.iter().map(title_for).collect::<Vec<_>>(),
        USERS_SHOWN,
    )
}

/// `type HYBRID_LINUX or EC2`.
pub fn describe_types(types: &[EntryType]) -> String {
    if types.is_empty() {
        return "a type for nodes".to_owned();
    }
    let names: Vec<_> = types.iter().map(EntryType::to_string).collect();
    format!("type {}", names.join(" or "))
}
