//! What the guard does with each object that a watch brings, and with each that is gone.

use std::collections::HashSet;

use jiff::Timestamp;
use tracing::warn;

use super::deletes;
use super::memory::Memory;
use crate::aws_auth::AccessFacts;
use crate::daemon::replica::Replica;
use crate::daemon::reporting::losses;
use crate::engine::Context;
use crate::engine::loss::Loss;
use crate::engine::overwritten::overwritten_edits;
use crate::k8s::object::{Object, ObjectRef, StoredObject, Unreadable};
use crate::policy::Policy;

/// Remembers the object if it matters, and tells of what its last write lost.
pub(super) fn observe(replica: &Replica, stored: &StoredObject) {
    let policy = replica.policy.load();
    let aws_access = replica.aws_access();
    let context = context_for(replica, &policy, aws_access.as_deref());
    let outcome = stored.with_object(|object| {
        if let Some(aws) = replica.aws.as_ref().filter(|_| stored.target.is_aws_auth()) {
            aws.note_mappings(object);
        }
        for loss in take_in(&replica.memory, stored, object, context)? {
            losses::report(replica, &loss, &stored.target, Some(object));
        }
        Ok(())
    });
    if let Err(error) = outcome {
        warn!(object = %stored.target, %error, "cannot remember this object");
    }
}

/// Forgets the objects with these UIDs.
pub(super) fn forget(replica: &Replica, gone: &HashSet<String>) {
    let policy = replica.policy.load();
    let aws_access = replica.aws_access();
    let context = context_for(replica, &policy, aws_access.as_deref());
    for loss in take_out(&replica.memory, gone, context) {
        losses::report(replica, &loss, &ObjectRef::aws_auth(), None);
    }
}

fn context_for<'c>(
    replica: &'c Replica,
    policy: &'c Policy,
    aws_access: Option<&'c AccessFacts>,
) -> Context<'c> {
    Context {
        policy,
        catalogue: &replica.catalogue,
        ledger: None,
        aws_access,
        now: Timestamp::now(),
    }
}

/// Brings the memory up to this version of an object. The context needs no ledger.
pub fn take_in(
    memory: &Memory,
    stored: &StoredObject,
    object: &Object,
    context: Context,
) -> Result<Vec<Loss>, Unreadable> {
    let target = &stored.target;
    let earlier = memory.observe(stored, object, context.policy, context.catalogue)?;
    deletes::note_present(memory, target, object, context);
    let mut losses = Vec::new();
    if target.is_aws_auth() {
        losses = note_aws_auth(memory, Some(object), context);
    }
    if let Some(earlier) = earlier {
        let context_then = Context {
            ledger: Some(&earlier.ledger),
            ..context
        };
        let edits = earlier
            .stored
            .with_object(|before| overwritten_edits(target, before, object, context_then))?;
        losses.extend(edits.into_iter().map(Loss::Edit));
    }
    Ok(losses)
}

/// Drops what is gone from the memory. Only aws-auth has anything to lose that way.
pub fn take_out(memory: &Memory, gone: &HashSet<String>, context: Context) -> Vec<Loss> {
    deletes::note_gone(memory, gone, context);
    memory.forget(gone);
    let aws_auth = memory.aws_auth().memory;
    if !aws_auth.is_some_and(|aws_auth| gone.contains(&aws_auth.uid)) {
        return Vec::new();
    }
    note_aws_auth(memory, None, context)
}

/// Takes in aws-auth as it is now, or that it is gone. Returns who lost access.
fn note_aws_auth(memory: &Memory, object: Option<&Object>, context: Context) -> Vec<Loss> {
    let setup = context.access_setup();
    let mut aws_auth = memory.aws_auth();
    let lost = aws_auth.note(object, setup, context.policy.hide_values, context.now);
    memory.replace_aws_auth(aws_auth);
    Loss::from_mappings(lost, object, setup)
}
