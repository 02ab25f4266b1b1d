//! Telling whether a value that is not known yet bears on a write's verdict.
//!
//! The write is judged with markers for values. What is found at a marker may not be so, and if it
//! would stop the write, the verdict is open.

use serde_json::Value;
use strum::IntoEnumIterator;

use super::outcome::{CheckedChange, UnknownReason};
use super::planned::{Force, PlannedRequest};
use crate::engine::decision::Decision;
use crate::k8s::fieldpath::Path;
use crate::k8s::server::{self, FieldConflict};
use crate::policy::AuthKey;
use crate::text::unknown;

/// The places in one manifest that have a marker, each with the names in it.
pub(super) struct Unknowns(Vec<(Path, Vec<String>)>);

impl Unknowns {
    /// A list in which an item's key is not known could change any item, so it becomes a marker whole.
    pub fn spread_in(manifest: &mut Value) -> Self {
        let mut places = Vec::new();
        for path in server::paths_of_texts(manifest, unknown::is_in) {
            let Some(value) = server::value_at_mut(manifest, &path) else {
                continue;
            };
            let names = unknown::names_in(&value.to_string());
            if value.is_array() {
                *value = Value::String(unknown::markers(&names));
            }
            places.push((path, names));
        }
        Self(places)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn names_at(&self, path: &Path) -> Vec<String> {
        let overlapping = self
            .0
            .iter()
            .filter(|(declaration, _)| declaration.overlaps(path));
        overlapping.flat_map(|(_, names)| names.clone()).collect()
    }

    fn cover(&self, path: &Path) -> bool {
        self.0
            .iter()
            .any(|(declaration, _)| declaration.overlaps(path))
    }

    /// Takes what was found at a marker out of the outcome and the conflicts.
    pub fn set_aside(
        &self,
        outcome: &mut CheckedChange,
        conflicts: &mut Vec<FieldConflict>,
        request: &PlannedRequest,
    ) {
        let is_on_unknown = |decision: &mut Decision| {
            decision
                .finding
                .path
                .as_ref()
                .is_some_and(|path| self.cover(path))
        };
        let doubtful = outcome.findings.extract_if(.., is_on_unknown);
        let mut open: Vec<_> = doubtful
            .filter(Decision::blocks)
            .filter_map(|decision| decision.finding.path)
            .collect();

        let doubtful: Vec<_> = conflicts
            .extract_if(.., |conflict| self.cover(&conflict.path))
            .collect();
        if request.force == Force::No {
            open.extend(doubtful.into_iter().map(|conflict| conflict.path));
        }

        let unknown_keys: Vec<_> = AuthKey::iter()
            .map(AuthKey::path)
            .filter(|key| self.cover(key))
            .collect();
        if outcome.subject.is_aws_auth() && !unknown_keys.is_empty() {
            // The rules on mappings judge the keys together.
            outcome
                .findings
                .retain(|decision| !decision.finding.rule.is_about_aws_auth());
            open.extend(unknown_keys);
        }

        let mut names: Vec<_> = open.iter().flat_map(|path| self.names_at(path)).collect();
        names.sort();
        names.dedup();
        if !open.is_empty() {
            outcome.unknown = Some(UnknownReason::Unresolved(names));
        }
    }
}
