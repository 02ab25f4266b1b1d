//! Tells of what a watch shows to be lost.

use tracing::warn;

use crate::daemon::metrics::ClusterMetrics;
use crate::daemon::reporting::event_queue::{Event, EventQueue};
use crate::engine::loss::{Loss, MappingLossKind};
use crate::k8s::object::{Object, ObjectRef};
use crate::render::events;

/// Every replica sees the same change, and counts and logs it. Only the leader passes a `queue`, so
/// that one Event is sent.
/// `object` is None if it was deleted.
pub fn report(
    metrics: &ClusterMetrics,
    queue: Option<&EventQueue>,
    loss: &Loss,
    target: &ObjectRef,
    object: Option<&Object>,
) {
    match loss {
        Loss::Edit(_) => metrics.edits_overwritten.inc(),
        Loss::Mapping(mapping) if mapping.kind == MappingLossKind::NodeMappingRemoved => {
            metrics.node_mappings_removed.inc();
        }
        Loss::Mapping(_) => {}
    }
    let text = events::from_loss(loss);
    warn!(object = %target, reason = text.reason, what = text.message, "seen on the watch");
    if let Some(queue) = queue {
        queue.push(Event {
            text,
            target: target.clone(),
            version: object
                .and_then(read_version)
                .unwrap_or_else(|| "v1".to_owned()),
            uid: object.map(|object| object.uid().into_owned()),
        });
    }
}

/// Without the group. A list leaves it out of the items of a built-in kind.
fn read_version(object: &Object) -> Option<String> {
    let api_version = object.json.text_at("apiVersion")?;
    api_version.rsplit('/').next().map(str::to_owned)
}
