//! `shared-field`: applying the owner's own value makes a second owner, who blocks the first one's
//! next change.

use super::Update;
use crate::engine::decision::Findings;
use crate::engine::fields::can_conflict;
use crate::engine::finding::Fact;
use crate::engine::owned_fields::Stake;
use crate::k8s::fieldpath::{Cursor, Member, Set};
use crate::k8s::object::{Claim, Unreadable};
use crate::policy::rule::{Rule, Severity};

pub(super) fn judge(
    update: &Update,
    stake: &Stake,
    findings: &mut Findings,
) -> Result<(), Unreadable> {
    if !stake.can_meet_conflicts() {
        return Ok(());
    }
    // An update takes only what it changes, so only an apply can come to share a field.
    let is_writers_apply = |claim: &&Claim| {
        claim.is_apply
            && update.write.could_be_by(&claim.manager)
            && !stake.owner.has_manager(&claim.manager)
    };
    for claim in update.new.claims.iter().filter(is_writers_apply) {
        let mut shared = newly_shared(claim, update, stake)?;
        shared.retain(|member| !findings.is_ignored(&member.path));
        let Some(first) = shared.first() else {
            continue;
        };
        let fact = Fact::FieldsShared {
            manager: claim.manager.to_string(),
            count: shared.len(),
        };
        let finding = stake.finding(Rule::SharedField, Severity::Advice, fact);
        findings.report(finding.at(first.path.clone()));
    }
    Ok(())
}

/// The owner's fields that `claim` gains with their values unchanged.
fn newly_shared(claim: &Claim, update: &Update, stake: &Stake) -> Result<Vec<Member>, Unreadable> {
    let held_before = update
        .old
        .counterpart(claim)
        .map_or(Set::EMPTY, |earlier| earlier.fields);
    if held_before.json().raw() == claim.fields.json().raw() {
        return Ok(Vec::new());
    }
    let mut owner = stake.holders();
    let mut old_values = Cursor::new(update.old.json);
    let mut new_values = Cursor::new(update.new.json);
    let mut gained = claim.fields.without(held_before)?;
    gained.retain(|member| {
        let value = new_values.at(&member.path);
        // A `false` or an empty text is not stored, so the owner's very next apply conflicts on it.
        let is_unstored = member.is_leaf && value.is_absent();
        owner.hold(&member.path)
            && (is_unstored || can_conflict(member, &value))
            && value.equals(&old_values.at(&member.path))
    });
    Ok(gained)
}
