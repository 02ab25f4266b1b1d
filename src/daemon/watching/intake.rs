//! Bringing the memory up to each version that a watch shows.

use std::collections::HashSet;
use std::sync::Arc;

use super::memory::Memory;
use crate::engine::loss::Loss;
use crate::engine::overwritten::overwritten_edits;
use crate::engine::writers::add_writers;
use crate::engine::{Context, deletions};
use crate::k8s::object::{Object, ObjectRef, StoredObject, Unreadable};
use crate::ledger::{Deletion, DeletionChange, Override, Record, Writer};

/// What one version of an object has brought.
#[derive(Default)]
pub struct Intake {
    pub losses: Vec<Loss>,
    /// The unlocks and releases that a write which this replica reviewed has set.
    pub overrides: Vec<Override>,
}

/// Takes in a version of an object. The context needs no ledger.
pub fn take_in(
    memory: &Memory,
    stored: &StoredObject,
    object: &Object,
    context: Context,
) -> Result<Intake, Unreadable> {
    let target = &stored.target;
    let is_awaited = memory.attempts.has_any(target);
    let previous = is_awaited.then(|| memory.watched(&object.uid())).flatten();
    let earlier = memory.observe(stored, object, context.policy, context.catalogue)?;
    let mut intake = Intake::default();
    let writer = match previous {
        Some(previous) => previous.stored.with_object(|before| {
            note_writer(memory, target, [before, object], context, &mut intake)
        })?,
        None if is_awaited => memory
            .attempts
            .take_writer(target, None, object, context.now),
        None => None,
    };
    note_present(memory, target, object, context);
    if target.is_aws_auth() {
        intake.losses = note_aws_auth(memory, Some(object), writer, context);
    }
    if let Some(earlier) = earlier {
        let context_then = Context {
            ledger: Some(&earlier.ledger),
            ..context
        };
        let edits = earlier
            .stored
            .with_object(|before| overwritten_edits(target, before, object, context_then))?;
        intake.losses.extend(edits.into_iter().map(Loss::Edit));
    }
    Ok(intake)
}

/// Drops what is gone from the memory. Only aws-auth has anything to lose that way.
pub fn take_out(memory: &Memory, gone: &HashSet<String>, context: Context) -> Vec<Loss> {
    let deleted_by = note_gone(memory, gone, context);
    memory.forget(gone);
    let aws_auth = memory.aws_auth().memory;
    if !aws_auth.is_some_and(|aws_auth| gone.contains(&aws_auth.uid)) {
        return Vec::new();
    }
    note_aws_auth(memory, None, deleted_by, context)
}

/// If this replica reviewed the write between the two versions, records its edits, and returns its writer.
fn note_writer(
    memory: &Memory,
    target: &ObjectRef,
    [before, after]: [&Object; 2],
    context: Context,
    intake: &mut Intake,
) -> Result<Option<Writer>, Unreadable> {
    let Some(writer) = memory
        .attempts
        .take_writer(target, Some(before), after, context.now)
    else {
        return Ok(None);
    };
    intake.overrides = Override::list_new(target, before, after, &writer);
    if let Some(record) = memory.record(&after.uid()) {
        let with_writers = add_writers(Record::clone(&record), [before, after], context, |_| {
            Some(&writer)
        })?;
        if with_writers != *record {
            memory.replace_record(&after.uid(), Arc::new(with_writers));
        }
    }
    Ok(Some(writer))
}

/// The version may replace a deleted object, or be waiting for its finalizers.
fn note_present(memory: &Memory, target: &ObjectRef, object: &Object, context: Context) {
    let is_replaced = |deletion: &Arc<Deletion>| {
        deletion.uid != object.uid() && deletion.created <= object.created_at()
    };
    if let Some(deletion) = memory.deletion(target).filter(is_replaced) {
        memory.change_deletions(DeletionChange::Remove(deletion));
    }
    if object.is_being_deleted() {
        note_gone(memory, &HashSet::from([object.uid().into_owned()]), context);
    }
}

/// Records each delete that one of these UIDs shows to have succeeded. Returns who deleted aws-auth.
fn note_gone(memory: &Memory, gone: &HashSet<String>, context: Context) -> Option<Writer> {
    let deletes = memory.attempts.take_deletes(gone, context.now);
    for deletion in deletes.iter().filter_map(|attempt| attempt.deletion()) {
        let near = memory.uids_where(|target, _| deletions::could_be_sibling(deletion, target));
        // A new list shows the replacement before it shows that the old object is gone.
        let is_replaced = !memory
            .uids_where(|target, uid| *target == deletion.object && uid != deletion.uid)
            .is_empty();
        if !is_replaced {
            let near = near
                .iter()
                .filter_map(|uid| Some(memory.watched(uid)?.stored));
            let siblings = deletions::find_siblings(deletion, near, context);
            memory.change_deletions(DeletionChange::Add(Arc::new(Deletion {
                siblings,
                ..deletion.clone()
            })));
        }
    }
    let aws_auth = memory.aws_auth().memory?;
    deletes
        .into_iter()
        .find(|attempt| attempt.is_of(&aws_auth.uid))
        .map(|attempt| attempt.writer)
}

/// Takes in aws-auth as it is now, or that it is gone. Returns who lost access.
fn note_aws_auth(
    memory: &Memory,
    object: Option<&Object>,
    writer: Option<Writer>,
    context: Context,
) -> Vec<Loss> {
    let setup = context.access_setup();
    let mut aws_auth = memory.aws_auth();
    let lost = aws_auth.note(
        object,
        writer,
        setup,
        context.policy.hide_values,
        context.now,
    );
    memory.replace_aws_auth(aws_auth);
    Loss::from_mappings(lost, object, setup)
}
