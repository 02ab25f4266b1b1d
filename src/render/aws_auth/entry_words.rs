//! Access entries, and the users of a role, as they read in a sentence.

use crate::aws_auth::{EntryType, RoleUser, RoleUserKind};
use crate::render::prose::some_of;
use crate::text::printable::brief;

const USERS_SHOWN: usize = 3;
const LONGEST_NAME: usize = 100;

/// `node group web, Fargate profile jobs`.
pub fn role_users(users: &[RoleUser]) -> String {
    let title_of = |user: &RoleUser| {
        let kind = match user.kind {
            RoleUserKind::NodeGroup | RoleUserKind::WindowsNodeGroup => "node group",
            RoleUserKind::FargateProfile => "Fargate profile",
        };
        format!("{kind} {}", brief(&user.name, LONGEST_NAME))
    };
    some_of(&Vec::from_iter(users.iter().map(title_of)), USERS_SHOWN)
}

/// `type HYBRID_LINUX or EC2`.
pub fn any_type_of(types: &[EntryType]) -> String {
    if types.is_empty() {
        return "a type for nodes".to_owned();
    }
    let names = Vec::from_iter(types.iter().map(EntryType::to_string));
    format!("type {}", names.join(" or "))
}
