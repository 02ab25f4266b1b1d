//! The drift that `managedFields` show, for fields that the ledger did not see taken.

use std::collections::HashSet;

use super::drift::DriftedField;
use super::reasons::{OtherManager, Reason, Reasons};
use crate::engine::fields::{
    can_conflict, is_bookkeeping, is_last_applied, is_replicas, is_unstored,
};
use crate::engine::finding::{Certainty, DriftKind, DriftOrigin};
use crate::engine::first_installer::{find_first_installer, predates_owner};
use crate::engine::owned_fields::OwnedFields;
use crate::k8s::defaults::is_default;
use crate::k8s::fieldpath::{Cursor, Member, Path};
use crate::k8s::object::{Holders, ManagedFieldsEntry, Unreadable};
use crate::k8s::refilled::is_server_kept;
use crate::ledger::FieldHistory;

/// What is made of one field that another manager holds.
struct Conclusion {
    kind: DriftKind,
    certainty: Certainty,
    origin: DriftOrigin,
}

impl Conclusion {
    fn new(kind: DriftKind, certainty: Certainty, origin: DriftOrigin) -> Self {
        Self {
            kind,
            certainty,
            origin,
        }
    }
}

/// `others` are the entries of every manager but the owner's. What the ledger saw taken is left out.
pub(super) fn find<'a>(
    owned: &OwnedFields<'a>,
    others: &[&'a ManagedFieldsEntry<'a>],
) -> Result<Vec<DriftedField<'a>>, Unreadable> {
    let installer = find_first_installer(owned)?;
    let others = others.iter().map(|entry| {
        Ok(OtherManager {
            entry,
            members: entry.fields.members()?,
            is_first_installer: installer.iter().any(|own| own.position == entry.position),
        })
    });
    let others = others.collect::<Result<Vec<OtherManager>, Unreadable>>()?;
    let mut evidence = Evidence {
        owned,
        owner: owned.holders(),
        values: Cursor::new(owned.object.json),
        reasons: Reasons::new(owned, &others),
    };
    let remembered: HashSet<&Path> = owned.taken.iter().map(|field| &field.path).collect();
    let is_open_question = |member: &&Member| {
        member.is_leaf && !remembered.contains(&member.path) && !is_server_kept(&member.path)
    };
    let mut listed: HashSet<&Path> = HashSet::new();
    let mut found = Vec::new();
    for other in &others {
        for member in other.members.iter().filter(is_open_question) {
            let Some(Conclusion {
                kind,
                certainty,
                origin,
            }) = evidence.conclude(member, other)?
            else {
                continue;
            };
            // A field is listed once, but each manager that shares it has a claim to drop.
            if kind == DriftKind::Shared || listed.insert(&member.path) {
                found.push(DriftedField {
                    path: member.path.clone(),
                    kind,
                    certainty,
                    origin,
                    holder: Some(other.entry),
                    owners_value: None,
                });
            }
        }
    }
    Ok(found)
}

/// What there is to go by for one owner in one object.
struct Evidence<'e, 'a> {
    owned: &'e OwnedFields<'a>,
    owner: Holders<'a>,
    values: Cursor<'a>,
    reasons: Reasons<'e, 'a>,
}

impl Evidence<'_, '_> {
    /// None if the field cannot stand in the owner's way.
    fn conclude(
        &mut self,
        member: &Member,
        holder: &OtherManager,
    ) -> Result<Option<Conclusion>, Unreadable> {
        let path = &member.path;
        let value = self.values.at(path);
        if self.owner.hold(path) {
            let origin = if holder.is_first_installer {
                DriftOrigin::Installation
            } else {
                DriftOrigin::Edit
            };
            let shared = Conclusion::new(DriftKind::Shared, Certainty::Certain, origin);
            return Ok(can_conflict(member, &value).then_some(shared));
        }
        let is_applied_unstored = holder.entry.is_apply && is_unstored(member, &value);
        if !value.is_repeated() && !can_conflict(member, &value) && !is_applied_unstored {
            return Ok(None);
        }
        let was_never_chosen = is_last_applied(path) || is_default(path, &value);
        if holder.is_first_installer && was_never_chosen {
            let origin = DriftOrigin::Installation;
            return Ok(Some(Conclusion::new(
                DriftKind::Conflict,
                Certainty::Possible,
                origin,
            )));
        }
        if is_bookkeeping(path) || self.is_aggregated_rules(path) {
            return Ok(None);
        }
        let reason = self.reasons.strongest(path, holder)?;
        Ok(self.classify(path, holder, reason))
    }

    /// A controller writes the rules of a ClusterRole that gathers them from others.
    fn is_aggregated_rules(&self, path: &Path) -> bool {
        path.is(&["rules"]) && self.owned.object.json.get("aggregationRule").is_some()
    }

    /// Classifies a field that another manager holds and the owner does not. The rules go from the
    /// strongest evidence to none, and the first that fits decides.
    fn classify(
        &mut self,
        path: &Path,
        holder: &OtherManager,
        reason: Option<Reason>,
    ) -> Option<Conclusion> {
        use {Certainty::*, DriftKind::*, DriftOrigin::*};
        let field_history = self.owned.history(path);
        let is_left_out =
            field_history == FieldHistory::LeftOut || predates_owner(holder.entry, self.owned);
        let is_known_addition = field_history == FieldHistory::NeverHeld;
        let has_key = self.has_configuration_key(path);
        let certainty = reason.map_or(Possible, Reason::certainty);

        // The owner's part is incomplete without the field, so its last apply preserved an edit.
        if is_left_out && certainty == Certain {
            return Some(Conclusion::new(Conflict, Likely, Preserved));
        }
        // The ledger saw it added, so it matters only if it belongs in the configuration values.
        if is_known_addition && reason != Some(Reason::Required) {
            // Replicas that EKS leaves open are there for an autoscaler.
            let is_setting = has_key && !is_replicas(path);
            return is_setting.then_some(Conclusion::new(Unmanaged, Certain, Edit));
        }
        // The owner set it until a write that the ledger missed, and the edit came after that write.
        let is_later = self
            .owned
            .managed_fields
            .iter()
            .all(|entry| entry.time < holder.entry.time);
        if let Some(last_seen) = self.owned.last_seen(path)
            && !is_left_out
            && (is_later || reason.is_some())
        {
            let is_undone = last_seen.matches(&self.values.at(path));
            let kind = if is_undone { Shared } else { Conflict };
            let certainty = if reason.is_some() { Certain } else { Likely };
            return Some(Conclusion::new(kind, certainty, Edit));
        }
        // There is a reason to believe that the owner sets it, and no later apply says otherwise.
        if !is_left_out && certainty != Possible {
            return Some(Conclusion::new(Conflict, certainty, Edit));
        }
        // It was there before the adoption, which did not touch it.
        if is_left_out && holder.is_first_installer {
            return Some(Conclusion::new(Conflict, Possible, InstallersChoice));
        }
        let is_added_setting = has_key && self.reasons.is_in_added_map(path);
        let kind = if is_added_setting {
            Unmanaged
        } else {
            Conflict
        };
        Some(Conclusion::new(kind, Possible, Edit))
    }

    fn has_configuration_key(&self, path: &Path) -> bool {
        let settings = self.owned.settings();
        settings.is_some_and(|settings| settings.has_own_key_for(path))
    }
}
