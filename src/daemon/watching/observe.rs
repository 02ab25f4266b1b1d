//! What the guard does with each object that a watch brings, and with each that is gone.

use jiff::Timestamp;
use tracing::warn;

use crate::daemon::replica::Replica;
use crate::daemon::reporting::overwrites;
use crate::engine::scan::StoredObject;
use crate::model::object::ObjectRef;

/// Remembers the object if it matters, and tells of what its last write overwrote.
pub fn observe(replica: &Replica, stored: &StoredObject) {
    let policy = replica.policy.load();
    let outcome = stored.with_object(|object| {
        let replaced = replica
            .memory
            .observe(stored, object, &policy, Timestamp::now())?;
        overwrites::report_nodes(replica, &replaced.lost_nodes, Some(object));
        overwrites::report_edits(replica, &replaced, object, &policy)
    });
    if let Err(error) = outcome {
        warn!(object = %stored.target, %error, "cannot remember this object");
    }
}

/// Forgets the objects for which `is_gone` holds, given each one's identity and UID.
pub fn forget(replica: &Replica, is_gone: impl Fn(&ObjectRef, &str) -> bool) {
    let lost_nodes = replica
        .memory
        .forget(is_gone, &replica.policy.load(), Timestamp::now());
    overwrites::report_nodes(replica, &lost_nodes, None);
}
