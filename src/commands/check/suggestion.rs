//! The ways forward that only the rest of a plan shows.

use super::CheckContext;
use super::outcome::{CheckedChange, Suggestion};
use super::planned::{Intent, PlannedChanges, PlannedWrite};
use crate::aws_auth::principal_id;

/// Whether `write` is the other half of a replacement, or of a change of address.
pub(super) fn replaces(write: &PlannedWrite, destroy: &PlannedWrite) -> bool {
    let starts_to_manage = matches!(
        write.intent,
        Intent::Create | Intent::CreateOrUpdate | Intent::Join
    );
    let is_same_resource = write.declaration == destroy.declaration;
    let is_same_object =
        write.target == destroy.target && write.declaration.file == destroy.declaration.file;
    let shares_a_key = write
        .auth_keys
        .iter()
        .any(|key| destroy.auth_keys.contains(key));
    let is_renamed = write.target.is_aws_auth() && shares_a_key;
    starts_to_manage && is_same_object && (is_same_resource || is_renamed)
}

pub(super) fn for_write(
    write: &PlannedWrite,
    outcome: &CheckedChange,
    changes: &PlannedChanges,
    check_context: &CheckContext,
) -> Vec<Suggestion> {
    if outcome.findings.is_empty() || !write.target.is_aws_auth() {
        return Vec::new();
    }
    if let Some(successor) = find_successor(write, changes) {
        if successor.declaration == write.declaration {
            return vec![Suggestion::Replaced];
        }
        return vec![Suggestion::Renamed {
            to: successor.declaration.clone(),
            needs_import: successor.intent == Intent::Create,
        }];
    }
    let lost = outcome
        .findings
        .iter()
        .flat_map(|decision| decision.finding.kind.lost_mappings());
    let lost: Vec<_> = lost.map(|mapping| principal_id(&mapping.arn)).collect();
    let entries = changes.access.iter().filter(|resource| resource.is_entry());
    let principals =
        entries.filter_map(|entry| Some((entry, principal_id(entry.after.as_ref()?.principal()?))));
    principals
        .filter(|(_, principal)| lost.contains(principal))
        .map(|(entry, principal)| Suggestion::EntryComesTooLate {
            entry: entry.declaration.clone(),
            principal,
            guard_reads_aws: check_context.guard_reads_aws,
        })
        .collect()
}

/// The resource itself, if it is replaced.
fn find_successor<'p>(
    destroy: &PlannedWrite,
    changes: &'p PlannedChanges,
) -> Option<&'p PlannedWrite> {
    if destroy.intent != Intent::Destroy {
        return None;
    }
    let successors = changes
        .writes
        .iter()
        .filter(|write| replaces(write, destroy));
    successors.min_by_key(|write| write.declaration != destroy.declaration)
}
