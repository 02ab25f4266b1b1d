//! `aws-auth-entry`: dropping or weakening someone else's mapping, or any that nodes may need.

use std::collections::HashSet;

use super::{AuthCase, in_use};
use crate::aws_auth::{AccessSetup, Author, Effect, LostMapping, ManagerKind, Mapping};
use crate::engine::finding::{Finding, LossReason, OwnedBy};

pub(super) fn findings_on_write(auth: &AuthCase) -> Vec<Finding> {
    // A delete is a lockout, whoever added what.
    if auth.case.new.is_none() {
        return Vec::new();
    }
    auth.losses
        .iter()
        .filter_map(|lost| finding_on(lost, auth))
        .collect()
}

/// The findings that do not depend on who writes.
pub(super) fn findings_on_versions(losses: &[LostMapping], setup: AccessSetup) -> Vec<Finding> {
    let finding_of = |lost| {
        Some(Finding::from_lost_access(
            lost,
            in_use::reason_for(lost, setup)?,
        ))
    };
    losses.iter().filter_map(finding_of).collect()
}

fn finding_on(lost: &LostMapping, auth: &AuthCase) -> Option<Finding> {
    let mapping = &lost.before;
    if !lost.is_dropped() && auth.is_put_back(&mapping.id()) {
        let reason = LossReason::PutBack {
            is_protected: false,
        };
        let is_unreported = mapping.is_node() && !auth.policy.protects(&mapping.arn);
        return is_unreported.then(|| Finding::from_lost_access(lost, reason));
    }
    if let Some(reason) = in_use::reason_for(lost, auth.setup) {
        return Some(Finding::from_lost_access(lost, reason));
    }
    let author = auth
        .memory
        .find_author(mapping)
        .filter(|author| !auth.is_released(author))?;
    if author.kind(auth.policy) == ManagerKind::Eks {
        let finding = Finding::from_lost_access(lost, LossReason::AddedByEks);
        let is_guess = author.is_guess;
        return Some(finding.owned_by(OwnedBy::EksAsAuthor { is_guess }));
    }
    let reason = unknown_to_owner(lost, author, auth)?;
    Some(Finding::from_lost_access(lost, reason))
}

/// Whoever added a mapping did not put it in the source that the key's owner applies.
fn unknown_to_owner(lost: &LostMapping, author: &Author, auth: &AuthCase) -> Option<LossReason> {
    if !auth.is_by_an_owner() {
        return None;
    }
    let manager = author.manager.clone();
    if lost.before.is_node() {
        let is_unaware =
            lost.effect() == Effect::NodesCutOff && !has_written(&lost.before, author, auth);
        return is_unaware.then_some(LossReason::UnknownToOwner { manager });
    }
    let is_hand_edit = author.kind(auth.policy) == ManagerKind::Editor;
    is_hand_edit.then_some(LossReason::AddedByEditor { manager })
}

/// Whether the writer added this node mapping, or has had it in its own list.
fn has_written(mapping: &Mapping, author: &Author, auth: &AuthCase) -> bool {
    let is_author =
        author.kind(auth.policy) == ManagerKind::Owner && auth.is_writer(&author.manager);
    let mut adopters = auth.memory.list_adopters(mapping);
    is_author
        || adopters.any(|manager| auth.is_writer(manager))
        || auth.is_in_writers_revisions(mapping)
}

/// Advice on each lost node mapping that none of `found` names, so that none goes in silence.
pub(super) fn node_mappings_not_in(found: &[Finding], losses: &[LostMapping]) -> Vec<Finding> {
    let named = found
        .iter()
        .flat_map(|finding| finding.kind.lost_mappings());
    let named: HashSet<String> = named.map(Mapping::id).collect();
    losses
        .iter()
        .filter(|lost| lost.before.is_node() && !named.contains(&lost.before.id()))
        .map(|lost| Finding::from_lost_access(lost, LossReason::NodeMapping))
        .collect()
}
