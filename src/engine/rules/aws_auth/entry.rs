//! `aws-auth-entry`: dropping or weakening someone else's mapping, or any that nodes may need.

use std::cell::LazyCell;
use std::collections::HashSet;

use super::AuthCase;
use crate::aws_auth::{Author, Habit, LostMapping, Mapping};
use crate::engine::finding::{Fact, Finding, LossReason, OwnedBy};

/// Whoever added a mapping did not put it in the source that the key's owner applies.
pub(super) fn by_author(auth: &AuthCase) -> Vec<Finding> {
    // A delete is a lockout, whoever added what.
    if auth.case.new.is_none() {
        return Vec::new();
    }
    let in_writers_revisions = LazyCell::new(|| match auth.case.context.auth_history() {
        Some(history) => history.ids_written_by(|manager| auth.is_writer(manager)),
        None => HashSet::new(),
    });
    let was_ever_written = |mapping: &Mapping, author: &Author| {
        let mut adopters = auth.memory.adopters_of(mapping);
        (author.habit(auth.policy) == Habit::Owner && auth.is_writer(&author.manager))
            || adopters.any(|manager| auth.is_writer(manager))
            || in_writers_revisions.contains(&mapping.id())
    };

    let finding_of = |lost: &LostMapping| {
        let mapping = &lost.before;
        let author = auth.memory.author_of(mapping)?;
        if auth.is_released(author) {
            return None;
        }
        let habit = author.habit(auth.policy);
        if habit == Habit::Eks {
            let finding = Finding::of_lost_access(lost, LossReason::AddedByEks);
            return (!auth.puts_back(mapping)).then(|| finding.owned_by(OwnedBy::EksAsAuthor));
        }
        if !auth.is_by_an_owner() {
            return None;
        }
        let manager = author.manager.clone();
        let reason = if mapping.is_node() {
            let is_unaware = lost.is_dropped() && !was_ever_written(mapping, author);
            is_unaware.then_some(LossReason::UnknownToOwner { manager })
        } else {
            (habit == Habit::Editor).then_some(LossReason::AddedByEditor { manager })
        };
        Some(Finding::of_lost_access(lost, reason?))
    };
    auth.losses.iter().filter_map(finding_of).collect()
}

/// Advice on each lost node mapping that none of `found` names, so that none goes in silence.
pub(super) fn node_mappings_not_in(found: &[Finding], losses: &[LostMapping]) -> Vec<Finding> {
    let mut named = HashSet::new();
    for finding in found {
        match &finding.fact {
            Fact::AccessLost(access) => named.extend([access.lost.before.id()]),
            Fact::AuthDeleted { lost } | Fact::AuthEmptied { lost } => {
                named.extend(lost.iter().map(Mapping::id));
            }
            _ => {}
        }
    }
    losses
        .iter()
        .filter(|lost| lost.before.is_node() && !named.contains(&lost.before.id()))
        .map(|lost| Finding::of_lost_access(lost, LossReason::NodeMapping))
        .collect()
}
