//! Findings whose usual words would quote what a plan marks as sensitive.

use super::{Message, printed_path};
use crate::aws_auth::Mapping;
use crate::engine::finding::{Finding, FindingKind};

const KEEP: &str =
    "keep every entry that is still needed; `fieldguard aws-auth show` lists those that are there";

/// None for a finding on a field, whose values are hidden one by one.
pub fn describe(finding: &Finding) -> Option<Message> {
    let who_loses = if finding.kind.lost_mappings().iter().any(Mapping::is_node) {
        "nodes that use it could no longer join, and would become NotReady"
    } else {
        "whoever is mapped there would lose access"
    };
    let (what, impact, fix) = match &finding.kind {
        FindingKind::AccessLost(access) if access.lost.is_dropped() => {
            ("drops a mapping", who_loses, KEEP)
        }
        FindingKind::AccessLost(_) => (
            "weakens a mapping",
            "it would give less than it does now",
            KEEP,
        ),
        FindingKind::AuthDeleted { .. } => ("deletes aws-auth", who_loses, KEEP),
        FindingKind::AuthEmptied { .. } => ("leaves no mapping in aws-auth", who_loses, KEEP),
        FindingKind::KeyChanged(_) => (
            "changes a key that has another owner",
            "the owner's next run overwrites the change",
            "make the change in the owner's source",
        ),
        FindingKind::MappingUnread { .. } => (
            "adds a mapping that has no effect",
            "in authentication mode API, only access entries let anyone in",
            "create an access entry instead",
        ),
        FindingKind::AuthProblem(_) => (
            "has an entry or a line that the authenticator will misread",
            "some mapping is lost, or gives other access",
            "put the text into a manifest, and run `fieldguard aws-auth lint` on that",
        ),
        FindingKind::BadOverride { .. } => (
            "sets an unlock or a release that has no effect",
            "it allows nothing",
            "set it with `fieldguard unlock` or `fieldguard release`",
        ),
        FindingKind::FieldEdited { .. }
        | FindingKind::SetByHand { .. }
        | FindingKind::WorkloadOverridden { .. }
        | FindingKind::ScaledToZero(_)
        | FindingKind::ObjectDeleted
        | FindingKind::FieldsShared { .. }
        | FindingKind::Tampered { .. }
        | FindingKind::Restored { .. }
        | FindingKind::Drifted(_)
        | FindingKind::LookAlike
        | FindingKind::AddonAtRisk(_)
        | FindingKind::AccessAtRisk(_) => return None,
    };
    let path = printed_path(finding);
    let lead = if path.is_empty() { path } else { path + ": " };
    let what = format!("{lead}{what}, of which the plan marks the rest as sensitive");
    Some(Message::from_parts(what, impact, fix))
}
