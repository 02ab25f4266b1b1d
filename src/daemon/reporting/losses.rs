//! What a watch shows to be lost, though no rule stopped it: hand edits, and node mappings.

use tracing::warn;

use super::event_queue::Event;
use crate::aws_auth::Mapping;
use crate::daemon::replica::Replica;
use crate::engine::overwritten::OverwrittenEdit;
use crate::model::object::{Object, ObjectRef};
use crate::policy::AuthKey;
use crate::render::events::{self, EventText};

/// `aws_auth` is None if it was deleted.
pub fn report_node_mappings(replica: &Replica, lost: &[Mapping], aws_auth: Option<&Object>) {
    for mapping in lost {
        let holders = aws_auth
            .into_iter()
            .flat_map(|object| object.claims_on_key(AuthKey::Roles.name()));
        let writer = holders.max_by_key(|claim| claim.time);
        let text =
            events::of_removed_node_mapping(mapping, writer.map(|claim| claim.manager.as_ref()));
        replica.gauges.node_mappings_removed.inc();
        announce(replica, &ObjectRef::aws_auth(), aws_auth, text);
    }
}

pub fn report_edits(
    replica: &Replica,
    lost: &[OverwrittenEdit],
    target: &ObjectRef,
    object: &Object,
) {
    for edit in lost {
        replica.gauges.edits_overwritten.inc();
        announce(
            replica,
            target,
            Some(object),
            events::of_overwritten_edit(edit),
        );
    }
}

/// Every replica sees the same change and logs it, and the leader alone sends the Event.
fn announce(replica: &Replica, target: &ObjectRef, object: Option<&Object>, text: EventText) {
    warn!(object = %target, reason = text.reason, what = text.message, "seen on the watch");
    if replica.is_leader() {
        replica.events.push(Event {
            text,
            target: target.clone(),
            version: "v1".to_owned(),
            uid: object.map(|object| object.uid().into_owned()),
        });
    }
}
