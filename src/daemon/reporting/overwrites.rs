//! What an owner did that people need to know of, though no rule stops it.

use tracing::warn;

use crate::aws_auth::{AuthKey, Mapping};
use crate::daemon::replica::Replica;
use crate::daemon::reporting::events::Note;
use crate::daemon::watching::memory::Replaced;
use crate::engine::rules::is_server_kept;
use crate::engine::rules::stake::Stake;
use crate::ledger::Remembered;
use crate::model::fieldpath::Cursor;
use crate::model::object::{Object, ObjectRef, Unreadable};
use crate::model::printable::brief;
use crate::policy::Policy;
use crate::render::values;

/// Every replica sees the same change and counts it, and the leader alone sends the Event.
fn announce(
    replica: &Replica,
    target: &ObjectRef,
    object: Option<&Object>,
    reason: &'static str,
    message: String,
) {
    warn!(object = %target, reason, what = message, "seen on the watch");
    if replica.is_leader() {
        let uid = object.map(|object| object.uid().into_owned());
        replica.events.push(
            replica,
            Note {
                target: target.clone(),
                version: "v1".to_owned(),
                uid,
                reason,
                message,
            },
        );
    }
}

pub fn report_nodes(replica: &Replica, lost: &[Mapping], object: Option<&Object>) {
    let writer = object.and_then(|object| {
        object
            .claims_on_key(AuthKey::Roles.name())
            .max_by_key(|claim| claim.time)
    });
    let by = writer
        .map(|claim| format!(" by field manager \"{}\"", brief(&claim.manager, 64)))
        .unwrap_or_default();
    for mapping in lost {
        replica.gauges.node_mappings_removed.inc();
        let message = format!(
            "The node mapping for {} was removed{by}: nodes using {} can no longer join. See `fieldguard aws-auth history`.",
            mapping.full_name(),
            mapping.short_name()
        );
        announce(
            replica,
            &ObjectRef::aws_auth(),
            object,
            "NodeMappingRemoved",
            message,
        );
    }
}

pub fn report_edits(
    replica: &Replica,
    replaced: &Replaced,
    object: &Object,
    policy: &Policy,
) -> Result<(), Unreadable> {
    let Some((earlier, record)) = replaced
        .earlier
        .as_ref()
        .filter(|(_, record)| replaced.record.as_ref() != Some(record))
    else {
        return Ok(());
    };
    earlier.with_object(|before| {
        let (mut olds, mut news) = (Cursor::new(before.json), Cursor::new(object.json));
        for owner in policy.owners_of(&record.object) {
            let mut stake = Stake::new(owner, &record.object, object);
            stake.gather(object, None, &Default::default())?;
            let mut held = stake.holders();
            for field in record
                .baselines_of(owner)
                .flat_map(|baseline| &baseline.taken)
            {
                let (path, edit) = (&field.path, olds.at(&field.path));
                let was_edit = field.value != Remembered::Parent
                    && !field.value.matches(&edit)
                    && !path.is_key_field();
                if !was_edit
                    || is_server_kept(path)
                    || held.holder_of(path).is_none()
                    || edit.equals(&news.at(path))
                {
                    continue;
                }
                replica.gauges.edits_overwritten.inc();
                let lost = values::spell(path, &edit);
                let message = format!(
                    "An update by {} overwrote a hand edit of {path}. The lost value: {lost}",
                    stake.title()
                );
                announce(
                    replica,
                    &record.object,
                    Some(object),
                    "EditOverwritten",
                    brief(&message, 8192),
                );
            }
        }
        Ok(())
    })
}
