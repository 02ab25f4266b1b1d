//! The fingerprints by which `--accept` names a finding, a resource that cannot be judged, or a write that enforce blocks.
//!
//! Users keep them in files, so their input must not change. It has the resource's address, the field
//! and the value at stake, so that accepting one loss accepts no other. It has no file name, line or
//! wording, and no secret.

use super::{Declaration, UnknownReason};
use crate::aws_auth::{Lost, Mapping};
use crate::engine::decision::Decision;
use crate::engine::finding::{AccessRisk, AddonRisk, FindingKind, LossCause};
use crate::k8s::object::ObjectRef;
use crate::k8s::value::FieldValue;
use crate::ledger::tally::RowKey;
use crate::text::digest::{quote, sha256};

const LENGTH: usize = 16;

pub(super) fn for_finding(declaration: &Declaration, decision: &Decision) -> String {
    let finding = &decision.finding;
    let path = finding.path.clone().unwrap_or_default();
    let mut parts = vec![
        finding.rule.to_string(),
        path.to_string(),
        decision.count.to_string(),
    ];
    if !finding.is_sensitive {
        parts.extend(list_particulars(&finding.kind));
    }
    // An ARN is no secret, and two lost mappings must never share a fingerprint.
    parts.extend(finding.kind.lost_mappings().iter().map(Mapping::id));
    // One entry serves `check` and `aws-auth ready`, which knows no address.
    let is_of_switch = finding
        .access_loss()
        .is_some_and(|(_, cause, _)| cause == LossCause::SwitchToApi);
    compute(
        declaration.address.as_ref().filter(|_| !is_of_switch),
        &finding.object,
        &parts,
    )
}

pub(super) fn for_unknown(
    declaration: &Declaration,
    subject: &ObjectRef,
    reason: &UnknownReason,
) -> String {
    let mut parts = vec![<&str>::from(reason).to_owned()];
    if let UnknownReason::Opaque(cause, _) = reason {
        parts.push(<&str>::from(cause).to_owned());
    }
    if let UnknownReason::NodesMayBeAnothers { arn, .. } = reason {
        parts.push(arn.to_lowercase());
    }
    compute(declaration.address.as_ref(), subject, &parts)
}

/// The cluster and the value are left out, so that one entry serves a fleet, and holds for the next such write.
pub fn for_blocked_writes(key: &RowKey) -> String {
    compute(
        Some(&key.user),
        &key.object,
        &[key.rule.to_string(), key.path.clone()],
    )
}

fn compute(address: Option<&String>, object: &ObjectRef, parts: &[String]) -> String {
    let ObjectRef {
        group,
        kind,
        namespace,
        name,
    } = object;
    let address = address.cloned().unwrap_or_default();
    let all = [&address, group, kind, namespace, name]
        .into_iter()
        .chain(parts);
    let mut digest = sha256(all.map(|part| quote(part)).collect::<String>().as_bytes());
    digest.truncate(LENGTH);
    digest
}

/// What tells this finding from others of its rule at its path.
fn list_particulars(kind: &FindingKind) -> Vec<String> {
    let spell = |value: &FieldValue| value.json().unwrap_or_default().to_owned();
    let spell_mapping = |mapping: &Mapping| format!("{} {}", mapping.id(), mapping.quote_grants());
    match kind {
        FindingKind::FieldEdited { change, .. }
        | FindingKind::SetByHand { change, .. }
        | FindingKind::WorkloadOverridden { change, .. }
        | FindingKind::ScaledToZero(change)
        | FindingKind::AddonAtRisk(AddonRisk::Field { change, .. }) => vec![spell(&change.new)],
        FindingKind::AddonAtRisk(AddonRisk::DropsValues { keys, .. }) => keys.clone(),
        FindingKind::AddonAtRisk(risk) => vec![<&str>::from(risk).to_owned()],
        FindingKind::FieldsShared { manager, .. }
        | FindingKind::Tampered { manager, .. }
        | FindingKind::Restored { manager, .. } => vec![manager.clone()],
        FindingKind::AuthProblem(problem) => vec![problem.identity().to_string()],
        FindingKind::AccessLost(access) => access.lost.after.iter().map(spell_mapping).collect(),
        FindingKind::KeyChanged(change) => {
            let difference = &change.difference;
            let altered = difference.altered.iter().map(|altered| &altered.after);
            let mappings = difference.gained.iter().chain(altered).map(spell_mapping);
            let mut all: Vec<_> = mappings
                .chain(difference.lost.iter().map(Mapping::id))
                .collect();
            all.sort();
            all
        }
        FindingKind::MappingUnread { mapping, .. } => vec![spell_mapping(mapping)],
        FindingKind::AccessAtRisk(risk) => list_access_at_stake(risk),
        FindingKind::ObjectDeleted
        | FindingKind::BadOverride { .. }
        | FindingKind::Drifted(_)
        | FindingKind::LookAlike
        | FindingKind::AuthDeleted { .. }
        | FindingKind::AuthEmptied { .. } => Vec::new(),
    }
}

fn list_access_at_stake(risk: &AccessRisk) -> Vec<String> {
    let mut parts = vec![<&str>::from(risk).to_owned()];
    if let AccessRisk::Loss { loss, cause, .. } = risk {
        parts.push(<&str>::from(cause).to_owned());
        parts.push(<&str>::from(&loss.lost).to_owned());
        parts.extend(loss.before.mapping().map(Mapping::quote_grants));
        if let Lost::Grants(lost) = &loss.lost {
            parts.extend(lost.groups.iter().chain(lost.policies.keys()).cloned());
        }
    }
    parts
}
