//! `owned-object`: deleting an object that has owned fields.

use crate::engine::decision::Findings;
use crate::engine::finding::Fact;
use crate::engine::owned_fields::Stake;
use crate::policy::rule::{Rule, Severity};

pub(super) fn judge_delete(stake: &Stake, findings: &mut Findings) {
    if !stake.is_empty() && !stake.object.is_being_deleted() {
        findings.report(stake.finding(Rule::OwnedObject, Severity::Violation, Fact::ObjectDeleted));
    }
}
