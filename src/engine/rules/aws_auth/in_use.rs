//! Which node groups and Fargate profiles the loss of a mapping would break.

use crate::aws_auth::{AccessSetup, Effect, LostMapping, NodeNaming, RoleUser, RoleUserKind};
use crate::engine::finding::LossReason;

/// None unless AWS shows nodes that depend on what is lost.
pub(super) fn reason_for(lost: &LostMapping, setup: AccessSetup) -> Option<LossReason> {
    let users = setup.role_users(&lost.before).iter();
    let harmed: Vec<_> = users.filter(|user| harms(lost, user)).cloned().collect();
    (!harmed.is_empty()).then_some(LossReason::RoleInUse { users: harmed })
}

fn harms(lost: &LostMapping, user: &RoleUser) -> bool {
    let Some(after) = &lost.after else {
        return true;
    };
    let usual_naming = match user.kind {
        RoleUserKind::NodeGroup | RoleUserKind::WindowsNodeGroup => NodeNaming::PrivateDnsName,
        RoleUserKind::FargateProfile => NodeNaming::SessionName,
    };
    match lost.effect() {
        // If they could not join before, the write takes nothing from them.
        Effect::NodesCutOff => lost.before.lets_nodes_join(),
        // A change to the name that such nodes go by is a repair.
        Effect::NodesRenamed => after.node_naming() != Some(usual_naming),
        Effect::WindowsNetworking => user.kind == RoleUserKind::WindowsNodeGroup,
        Effect::NoSignIn | Effect::FewerRights => false,
    }
}
