//! The ways forward that only the rest of a plan shows.

use super::Circumstances;
use super::outcome::{Detour, Outcome};
use super::planned::{Intent, PlannedWrite, Proposal};
use crate::aws_auth::principal_id;

/// Whether `write` is the other half of a replacement, or of a change of address.
pub(super) fn takes_the_place_of(write: &PlannedWrite, destroy: &PlannedWrite) -> bool {
    let starts_to_manage = matches!(
        write.intent,
        Intent::Create | Intent::CreateOrUpdate | Intent::Join
    );
    let is_same_resource = write.place == destroy.place;
    let is_same_object = write.target == destroy.target && write.place.file == destroy.place.file;
    let shares_a_key = write
        .auth_keys
        .iter()
        .any(|key| destroy.auth_keys.contains(key));
    let is_renamed = write.target.is_aws_auth() && shares_a_key;
    starts_to_manage && is_same_object && (is_same_resource || is_renamed)
}

pub(super) fn for_write(
    write: &PlannedWrite,
    outcome: &Outcome,
    proposal: &Proposal,
    circumstances: &Circumstances,
) -> Vec<Detour> {
    if outcome.findings.is_empty() || !write.target.is_aws_auth() {
        return Vec::new();
    }
    if let Some(successor) = successor_of(write, proposal) {
        if successor.place == write.place {
            return vec![Detour::Replaced];
        }
        return vec![Detour::Renamed {
            to: successor.place.clone(),
            needs_import: successor.intent == Intent::Create,
        }];
    }
    let lost = outcome
        .findings
        .iter()
        .flat_map(|weighed| weighed.finding.fact.lost_mappings());
    let lost = Vec::from_iter(lost.map(|mapping| principal_id(&mapping.arn)));
    let entries = proposal.access_entries.iter();
    entries
        .filter(|entry| lost.contains(&principal_id(&entry.principal_arn)))
        .map(|entry| Detour::EntryComesTooLate {
            entry: entry.place.clone(),
            principal: principal_id(&entry.principal_arn),
            guard_reads_aws: circumstances.guard_reads_aws,
        })
        .collect()
}

/// The resource itself, if it is replaced.
fn successor_of<'p>(destroy: &PlannedWrite, proposal: &'p Proposal) -> Option<&'p PlannedWrite> {
    if destroy.intent != Intent::Destroy {
        return None;
    }
    let successors = proposal
        .writes
        .iter()
        .filter(|write| takes_the_place_of(write, destroy));
    successors.min_by_key(|write| write.place != destroy.place)
}
