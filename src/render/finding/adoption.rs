//! All that an adopted object's first installer still holds, as one entry.

use serde::Serialize;

use super::drift::holder;
use super::field::command_that_prints_patch;
use super::{is_owner_eks, printed_path};
use crate::eks::self_managed::SelectorConflict;
use crate::engine::finding::{DriftKind, DriftOrigin, Finding};
use crate::render::names;
use crate::render::prose::{count, list_first};
use crate::render::quote::compact_json;

const OWN_FIELDS_SHOWN: usize = 3;

/// The words for one object. None of them ends in a full stop.
#[derive(Debug, Serialize)]
pub struct Adoption {
    pub object: String,
    pub what: String,
    pub fix: String,
}

impl Adoption {
    /// An adoption for each object and installer among `findings`.
    pub fn all_in(findings: &[Finding]) -> Vec<Self> {
        let mut held: Vec<&Finding> = findings
            .iter()
            .filter(|finding| finding.is_of_first_installer())
            .collect();
        held.sort_by_cached_key(|finding| (finding.object.to_string(), installer_name(finding)));
        held.chunk_by(|left, right| {
            left.object == right.object && installer_name(left) == installer_name(right)
        })
        .map(Self::new)
        .collect()
    }

    fn new(held: &[&Finding]) -> Self {
        let first = held[0];
        let is_own_choice = |finding: &&&Finding| {
            let drift = finding.drift();
            drift.is_some_and(|drift| drift.origin == DriftOrigin::InstallersChoice)
        };
        let is_shared = |finding: &&&Finding| finding.drift_kind() == Some(DriftKind::Shared);
        let own_paths: Vec<_> = held
            .iter()
            .filter(is_own_choice)
            .map(|own| printed_path(own))
            .collect();
        let shared = held.iter().filter(is_shared).count();
        let unchosen = held.len() - shared - own_paths.len();

        let mut parts = Vec::new();
        if shared > 0 {
            parts.push(count(shared, "shared field"));
        }
        if unchosen > 0 {
            parts.push(format!(
                "{unchosen} that kubectl or the API server filled in"
            ));
        }
        if !own_paths.is_empty() {
            let paths = list_first(&own_paths, OWN_FIELDS_SHOWN);
            parts.push(format!(
                "{} that only it set ({paths})",
                count(own_paths.len(), "field")
            ));
        }
        Self {
            object: names::as_eks_prints(&first.object) + &names::unusual_namespace(&first.object),
            what: format!(
                "its first installer, {}, still manages {}",
                installer_name(first),
                parts.join(", and ")
            ),
            fix: fix(first, own_paths.len() < held.len()),
        }
    }
}

fn installer_name(finding: &Finding) -> String {
    finding.drift().and_then(holder).unwrap_or_default()
}

fn fix(finding: &Finding, has_stale_claims: bool) -> String {
    if !is_owner_eks(finding) {
        return "nothing to do unless the owner's next sync changes one of these".to_owned();
    }
    if !has_stale_claims {
        return "nothing to do unless an update starts to set one of these".to_owned();
    }
    format!(
        "an update fails if EKS changes one of these, so remove the stale managedFields entries \
         with the patch that `{}` prints",
        command_that_prints_patch(finding)
    )
}

/// Why EKS cannot adopt a workload, and the way out. It has no full stop.
pub fn describe_selector_conflict(conflict: &SelectorConflict) -> String {
    format!(
        "{} has the selector {}, and EKS's has {}. A selector is immutable, so the create fails, even \
         with OVERWRITE. Save the workload, and delete it just before the create: its pods then stop \
         until EKS's are ready",
        conflict.workload,
        compact_json(&conflict.own),
        compact_json(&conflict.of_eks)
    )
}
