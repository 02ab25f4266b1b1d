//! What the guard does with each object that a watch brings, and with each that is gone.

use jiff::Timestamp;
use tracing::warn;

use crate::daemon::replica::Replica;
use crate::daemon::reporting::losses;
use crate::engine::Context;
use crate::engine::overwritten::overwritten_edits;
use crate::model::object::{Object, ObjectRef, StoredObject, Unreadable};

/// Remembers the object if it matters, and tells of what its last write lost.
pub fn observe(replica: &Replica, stored: &StoredObject) {
    if let Err(error) = stored.with_object(|object| observe_readable(replica, stored, object)) {
        warn!(object = %stored.target, %error, "cannot remember this object");
    }
}

fn observe_readable(
    replica: &Replica,
    stored: &StoredObject,
    object: &Object,
) -> Result<(), Unreadable> {
    let target = &stored.target;
    let policy = replica.policy.load();
    let now = Timestamp::now();
    let earlier = replica
        .memory
        .observe(stored, object, &policy, &replica.catalogue)?;
    if target.is_aws_auth() {
        let lost = replica.memory.observe_aws_auth(Some(object), &policy, now);
        losses::report_node_mappings(replica, &lost, Some(object));
    }
    if let Some(earlier) = earlier {
        let ledger = earlier.ledger();
        let context = Context {
            policy: &policy,
            catalogue: &replica.catalogue,
            ledger: Some(&ledger),
            now,
        };
        let lost = earlier
            .stored
            .with_object(|before| overwritten_edits(target, before, object, context))?;
        losses::report_edits(replica, &lost, target, object);
    }
    Ok(())
}

/// Forgets the objects for which `is_gone` holds, given each one's identity and UID.
pub fn forget(replica: &Replica, is_gone: impl Fn(&ObjectRef, &str) -> bool) {
    let memory = &replica.memory;
    memory.forget(&is_gone);
    if memory
        .aws_auth_uid()
        .is_some_and(|uid| is_gone(&ObjectRef::aws_auth(), &uid))
    {
        let lost = memory.observe_aws_auth(None, &replica.policy.load(), Timestamp::now());
        losses::report_node_mappings(replica, &lost, None);
    }
}
