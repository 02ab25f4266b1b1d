//! `shared-field`: applying the owner's own value makes a second owner, who blocks the first one's next change.

use super::stake::Stake;
use super::{Sink, Write};
use crate::model::fieldpath::{Cursor, Member, Set, Slot};
use crate::model::object::{Object, Unreadable};
use crate::model::printable::brief;
use crate::model::rule::Rule;
use crate::model::rule::Severity;
use crate::render::prose::count;

/// Whether an upgrade could ever change this member. Keys, the items they name and empty structs never change.
pub fn can_conflict(member: &Member, value: &Slot) -> bool {
    member.is_leaf
        && !member.path.is_key_field()
        && !member.path.is_item()
        && value.value().is_some_and(|it| it.raw() != "{}")
}

pub fn judge(
    write: &Write,
    old: &Object,
    new: &Object,
    stake: &Stake,
    sink: &mut dyn Sink,
) -> Result<(), Unreadable> {
    let is_writer = |manager: &str| {
        write
            .request
            .field_manager
            .as_deref()
            .is_none_or(|named| named == manager)
    };
    for claim in new
        .claims
        .iter()
        .filter(|it| it.is_apply && is_writer(&it.manager) && !stake.owner.has_manager(&it.manager))
    {
        let before = old
            .counterpart(claim)
            .map_or(Set::EMPTY, |earlier| earlier.fields);
        if before.json().raw() == claim.fields.json().raw() {
            continue;
        }
        let (mut owner, mut olds, mut news) = (
            stake.holders(),
            Cursor::new(old.json),
            Cursor::new(new.json),
        );
        let mut shared = claim.fields.without(before)?;
        shared.retain(|member| {
            let value = news.at(&member.path);
            owner.holder_of(&member.path).is_some()
                && can_conflict(member, &value)
                && value.equals(&olds.at(&member.path))
                && !sink.ignores(&member.path)
        });
        let Some(first) = shared.first() else {
            continue;
        };
        let more = if shared.len() > 1 {
            format!(" and {}", count(shared.len() - 1, "more field"))
        } else {
            String::new()
        };
        let what = format!(
            "\"{}\" now co-owns {}{more}",
            brief(&claim.manager, 64),
            first.path
        );
        let effect = stake.say(
            "an add-on upgrade that changes a shared field fails with ConfigurationConflict",
            "the owner's next change to a shared field conflicts",
        );
        let finding = stake
            .finding(Rule::SharedField, Severity::Advice, what)
            .at(first.path.clone());
        sink.report(finding.explained(
            effect,
            "apply only the fields that are yours; leaving one out of your next apply gives it back",
        ));
    }
    Ok(())
}
