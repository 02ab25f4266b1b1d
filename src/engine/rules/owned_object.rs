//! `owned-object`: deleting an object that has owned fields.

use crate::engine::decision::Findings;
use crate::engine::finding::FindingKind;
use crate::engine::owned_fields::OwnedFields;
use crate::policy::rule::{Rule, Severity};

pub(super) fn judge_delete(owned: &OwnedFields, findings: &mut Findings) {
    if !owned.is_empty() && !owned.object.is_being_deleted() {
        findings.report(owned.finding(
            Rule::OwnedObject,
            Severity::Violation,
            FindingKind::ObjectDeleted,
        ));
    }
}
