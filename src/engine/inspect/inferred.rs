//! The drift that `managedFields` alone show.
//!
//! A field that was taken from the owner looks just like one that was added beside its own. So this
//! goes by what an edit leaves behind, and by which fields the add-on is known to have.

use std::collections::HashSet;

use super::drift::DriftedField;
use crate::engine::fields::{can_conflict, is_replicas, is_server_kept};
use crate::engine::finding::{Certainty, DriftKind};
use crate::engine::stake::{Ownership, Stake};
use crate::model::fieldpath::{Cursor, Element, Member, Path, Set};
use crate::model::object::{Claim, Holders, Unreadable};

/// What shows that a field, which another manager holds, has drifted.
#[derive(Clone, Copy, PartialEq)]
enum Sign {
    /// Its list has the item twice, and one of them may be the owner's.
    RepeatedItem,
    /// The owner holds it too.
    HeldByBoth,
    /// The owner holds its item, but lacks what no owner would apply that item without.
    MissingFromOwnersItem,
    /// It has a configuration key, and the ledger never saw the owner hold it.
    SettingNeverOwned,
    /// It is inside one of the owner's list items.
    InsideOwnersItem,
    /// It has a configuration key, and its whole item is the other manager's. Taking a variable's
    /// value would have left its name with the owner.
    SettingInAddedItem,
    /// It has a configuration key, so the owner probably sets it.
    Setting,
}

impl Sign {
    fn kind(self) -> DriftKind {
        match self {
            Self::HeldByBoth => DriftKind::Shared,
            Self::SettingNeverOwned | Self::SettingInAddedItem => DriftKind::Unmanaged,
            Self::RepeatedItem
            | Self::MissingFromOwnersItem
            | Self::InsideOwnersItem
            | Self::Setting => DriftKind::Conflict,
        }
    }

    fn certainty(self) -> Certainty {
        match self {
            Self::HeldByBoth | Self::MissingFromOwnersItem | Self::SettingNeverOwned => {
                Certainty::Certain
            }
            Self::RepeatedItem
            | Self::InsideOwnersItem
            | Self::SettingInAddedItem
            | Self::Setting => Certainty::Likely,
        }
    }
}

/// List items, each as its path.
type Items<'m> = HashSet<&'m [Element]>;

/// `others` are the entries of every manager but the owner's. What the ledger remembers is left
/// out.
pub(super) fn find<'a>(
    stake: &Stake<'a>,
    others: &[&'a Claim<'a>],
    ownership: &Ownership,
) -> Result<Vec<DriftedField<'a>>, Unreadable> {
    let mut evidence = Evidence {
        stake,
        owner: stake.holders(),
        values: Cursor::new(stake.object.json),
        ledger_saw_everything: ownership.is_fully_known_for(stake.owner),
    };
    let remembered: HashSet<&Path> = stake.taken.iter().map(|field| &field.path).collect();
    let is_open_question = |member: &&Member| {
        member.is_leaf && !remembered.contains(&member.path) && !is_server_kept(&member.path)
    };
    let mut listed: HashSet<Path> = HashSet::new();
    let mut found = Vec::new();
    for claim in others {
        let members = claim.fields.members()?;
        let holders_items = items_among(&members);
        for member in members.iter().filter(is_open_question) {
            let Some(sign) = evidence.sign_on(member, &holders_items)? else {
                continue;
            };
            // A field is listed once, but each manager that shares it has a claim to drop.
            if sign == Sign::HeldByBoth || listed.insert(member.path.clone()) {
                found.push(DriftedField {
                    path: member.path.clone(),
                    kind: sign.kind(),
                    certainty: sign.certainty(),
                    holder: Some(claim),
                    owners_value: None,
                });
            }
        }
    }
    Ok(found)
}

fn items_among(members: &[Member]) -> Items<'_> {
    let paths = members.iter().map(|member| &member.path);
    paths
        .filter(|path| path.is_item())
        .map(|path| path.0.as_slice())
        .collect()
}

/// What there is to go by for one owner in one object.
struct Evidence<'e, 'a> {
    stake: &'e Stake<'a>,
    owner: Holders<'a>,
    values: Cursor<'a>,
    /// If so, a field that it does not remember as taken was not taken.
    ledger_saw_everything: bool,
}

impl Evidence<'_, '_> {
    /// The strongest sign on a leaf of a manager that holds `holders_items`.
    fn sign_on(
        &mut self,
        member: &Member,
        holders_items: &Items,
    ) -> Result<Option<Sign>, Unreadable> {
        let path = &member.path;
        let value = self.values.at(path);
        if value.is_repeated() && !self.ledger_saw_everything {
            return Ok(Some(Sign::RepeatedItem));
        }
        if !can_conflict(member, &value) {
            return Ok(None);
        }
        if self.owner.hold(path) {
            return Ok(Some(Sign::HeldByBoth));
        }

        let item = enclosing_item(path);
        let owners_share = item.and_then(|item| self.owner.share_of_item(item));
        if let (Some(item), Some(share)) = (item, owners_share)
            && (is_image_of(item, path) || is_only_its_key(item, share)?)
        {
            return Ok(Some(Sign::MissingFromOwnersItem));
        }

        let has_key = self.has_configuration_key(path);
        let sign = if self.ledger_saw_everything {
            // Replicas that EKS leaves open are there for an autoscaler.
            (has_key && !is_replicas(path)).then_some(Sign::SettingNeverOwned)
        } else if owners_share.is_some() {
            Some(Sign::InsideOwnersItem)
        } else if item.is_some_and(|item| holders_items.contains(item)) {
            has_key.then_some(Sign::SettingInAddedItem)
        } else {
            has_key.then_some(Sign::Setting)
        };
        Ok(sign)
    }

    fn has_configuration_key(&self, path: &Path) -> bool {
        let Some(settings) = self.stake.settings() else {
            return false;
        };
        settings
            .covering(path)
            .iter()
            .any(|setting| setting.has_own_key())
    }
}

/// The innermost keyed list item above `path`.
fn enclosing_item(path: &Path) -> Option<&[Element]> {
    let mut above = path.lineage().rev().skip(1);
    above.find(|steps| matches!(steps.last(), Some(Element::Key(_))))
}

/// Every container has an image.
fn is_image_of(item: &[Element], path: &Path) -> bool {
    matches!(&path.0[item.len()..], [Element::Field(name)] if name == "image")
}

/// Whether the owner holds nothing of an item but the fields that name it.
fn is_only_its_key(item: &[Element], owners_share: Set) -> Result<bool, Unreadable> {
    let is_key_field = |member: &Member| Path([item, &member.path.0].concat()).is_key_field();
    Ok(owners_share.members()?.iter().all(is_key_field))
}
