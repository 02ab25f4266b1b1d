//! The deletes that this replica has reviewed, until its watch shows whether they happened.
//!
//! Only a review tells who deletes an object, and only the watch tells that it is gone.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use jiff::SignedDuration;
use parking_lot::Mutex;

use super::memory::Memory;
use crate::engine::{Context, deletions};
use crate::k8s::object::{Object, ObjectRef};
use crate::ledger::{Deletion, DeletionChange};

/// A delete that the watch has not shown by then has failed, and the next may be the owner's.
const LONGEST_WAIT: SignedDuration = SignedDuration::from_mins(2);
const MOST_ATTEMPTS: usize = 1000;
const MOST_SIBLINGS: usize = 8;
/// Bounds the search for those among the objects of other add-ons.
const MOST_CANDIDATES: usize = 500;

/// The deletes that were allowed lately.
#[derive(Default)]
pub struct Attempts(Mutex<HashMap<ObjectRef, Deletion>>);

impl Attempts {
    /// Takes the place of any earlier attempt on the same object.
    pub fn note(&self, target: &ObjectRef, attempt: Option<Deletion>) {
        let mut attempts = self.0.lock();
        let Some(attempt) = attempt else {
            attempts.remove(target);
            return;
        };
        attempts.retain(|_, earlier| attempt.time.duration_since(earlier.time) < LONGEST_WAIT);
        if attempts.len() < MOST_ATTEMPTS {
            attempts.insert(target.clone(), attempt);
        }
    }
}

/// Takes in a version of an object, which may replace a deleted one, or be waiting for its finalizers.
pub(super) fn note_present(memory: &Memory, target: &ObjectRef, object: &Object, context: Context) {
    let is_replaced = |deletion: &Deletion| {
        deletion.uid != object.uid() && deletion.created <= object.created_at()
    };
    if let Some(deletion) = memory
        .deletion(target)
        .filter(|deletion| is_replaced(deletion))
    {
        memory.change_deletions(DeletionChange::Remove(deletion));
    }
    let mut attempts = memory.delete_attempts.0.lock();
    if attempts.get(target).is_some_and(is_replaced) {
        attempts.remove(target);
    }
    drop(attempts);
    if object.is_being_deleted() {
        note_gone(memory, &HashSet::from([object.uid().into_owned()]), context);
    }
}

/// Records each attempt that one of these UIDs shows to have succeeded.
pub(super) fn note_gone(memory: &Memory, gone: &HashSet<String>, context: Context) {
    let succeeded: Vec<(ObjectRef, Deletion)> = memory
        .delete_attempts
        .0
        .lock()
        .extract_if(|_, attempt| gone.contains(&attempt.uid))
        .collect();
    for (_, mut deletion) in succeeded {
        if context.now.duration_since(deletion.time) < LONGEST_WAIT {
            deletion.siblings = find_siblings(memory, &deletion, context);
            memory.change_deletions(DeletionChange::Add(Arc::new(deletion)));
        }
    }
}

fn find_siblings(memory: &Memory, deletion: &Deletion, context: Context) -> Vec<ObjectRef> {
    let candidates = memory.uids_where(|target, _| deletions::could_be_sibling(deletion, target));
    candidates
        .iter()
        .take(MOST_CANDIDATES)
        .filter_map(|uid| Some(memory.watched(uid)?.stored))
        .filter(|stored| deletions::is_sibling(deletion, stored, context))
        .take(MOST_SIBLINGS)
        .map(|stored| stored.target)
        .collect()
}
