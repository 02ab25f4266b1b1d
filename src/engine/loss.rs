//! What a write that went through has cost. No rule stopped it, but people need to know.

use super::overwritten::OverwrittenEdit;
use crate::aws_auth::{AccessSetup, Effect, LostMapping};
use crate::k8s::object::Object;

/// One thing that was there before a write, and is gone after it.
#[derive(Debug)]
pub enum Loss {
    Edit(OverwrittenEdit),
    Mapping(MappingLoss),
}

/// A node or protected mapping that was dropped or weakened.
#[derive(Debug)]
pub struct MappingLoss {
    pub lost: LostMapping,
    pub kind: MappingLossKind,
    /// The manager that wrote its key last, if the key still exists.
    pub manager: Option<String>,
}

/// What befell it. Each name is the reason of an Event.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
pub enum MappingLossKind {
    /// Or changed so that its nodes cannot join.
    NodeMappingRemoved,
    NodeMappingWeakened,
    ProtectedMappingRemoved,
    ProtectedMappingWeakened,
}

impl Loss {
    /// The losses that people need to know of. `aws_auth` is None if it was deleted.
    pub fn from_mappings(
        losses: Vec<LostMapping>,
        aws_auth: Option<&Object>,
        setup: AccessSetup,
    ) -> Vec<Self> {
        let loss_of = |lost: LostMapping| {
            let kind = MappingLossKind::new(&lost, setup)?;
            let key = lost.before.key.name();
            let holders = aws_auth
                .into_iter()
                .flat_map(|object| object.entries_on_key(key));
            let writer = holders.max_by_key(|entry| entry.time);
            Some(Self::Mapping(MappingLoss {
                lost,
                kind,
                manager: writer.map(|entry| entry.manager.to_string()),
            }))
        };
        losses.into_iter().filter_map(loss_of).collect()
    }
}

impl MappingLossKind {
    fn new(lost: &LostMapping, setup: AccessSetup) -> Option<Self> {
        if !setup.reads_aws_auth() {
            None
        } else if lost.effect() == Effect::NodesCutOff {
            Some(Self::NodeMappingRemoved)
        } else if lost.before.is_node() {
            Some(Self::NodeMappingWeakened)
        } else if !setup.policy.protects(&lost.before.arn) {
            None
        } else if lost.is_dropped() {
            Some(Self::ProtectedMappingRemoved)
        } else {
            Some(Self::ProtectedMappingWeakened)
        }
    }
}
