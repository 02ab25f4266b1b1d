//! The ledger in memory, and the last version of each guarded object.
//!
//! One thread writes. It works outside the lock and swaps results in, so a review never waits on
//! it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use parking_lot::RwLock;

use super::attempts::Attempts;
use super::packed::PackedObject;
use crate::addons::Catalogue;
use crate::engine::inspect::is_of_interest;
use crate::k8s::object::{Object, ObjectRef, StoredObject, Unreadable};
use crate::k8s::write::{Operation, Write};
use crate::ledger::{AuthLedger, Deletion, DeletionChange, Deletions, Ledger, Record};
use crate::policy::Policy;

const MOST_UNSTORED_DELETIONS: usize = 2000;

/// What the watches have seen, shared with the reviews and the other jobs.
#[derive(Default)]
pub struct Memory {
    state: RwLock<MemoryState>,
    pub attempts: Attempts,
}

/// What is behind the lock.
#[derive(Default)]
struct MemoryState {
    ledger: Ledger,
    /// The watched objects, by UID.
    objects: HashMap<String, PackedObject>,
    /// Rises with each change of `ledger`.
    ledger_version: u64,
    /// The UIDs whose object or record has changed since the gauges last asked.
    uncounted: HashSet<String>,
    /// How often records came from the store that only a new list can confirm.
    relists: u64,
    /// This replica's changes to the deletions, which `ledger` has and the store has not.
    unstored_deletions: Vec<DeletionChange>,
}

/// One version of an object, with what the ledger had on it then.
pub struct Watched {
    pub stored: StoredObject,
    /// A ledger that knows only this object.
    pub ledger: Ledger,
}

impl Watched {
    fn new(uid: &str, object: &PackedObject, record: Option<Arc<Record>>) -> Self {
        Self {
            stored: object.unpack(),
            ledger: Ledger::with_only(uid, record),
        }
    }
}

impl Memory {
    pub fn excerpt_for(&self, write: &Write) -> Ledger {
        self.state.read().ledger.excerpt_for(write)
    }

    /// Gives a write to `/scale` the object that it scales, if that is watched.
    pub fn supply_scaled_object(&self, write: &mut Write) {
        if let Operation::Scale(scale) = &mut write.operation
            && let Some(parent) = scale.uid.as_deref().and_then(|uid| self.object(uid))
        {
            // The review names only the plural of a custom kind.
            write.target = parent.target().clone();
            scale.parent = Some(parent.unpack());
        }
    }

    pub fn ledger(&self) -> Ledger {
        self.state.read().ledger.clone()
    }

    pub fn record(&self, uid: &str) -> Option<Arc<Record>> {
        self.state.read().ledger.records.get(uid).cloned()
    }

    pub fn count_of_records(&self) -> usize {
        self.state.read().ledger.records.len()
    }

    pub fn aws_auth(&self) -> AuthLedger {
        self.state.read().ledger.aws_auth.clone()
    }

    pub fn deletions(&self) -> Deletions {
        self.state.read().ledger.deletions.clone()
    }

    pub fn deletion(&self, target: &ObjectRef) -> Option<Arc<Deletion>> {
        self.state.read().ledger.deletions.get(target).cloned()
    }

    pub fn change_deletions(&self, change: DeletionChange) {
        let mut state = self.state.write();
        state.ledger.deletions.apply(&change);
        state.note_changed_deletions();
        // Without the right to store them, they would pile up.
        if state.unstored_deletions.len() == MOST_UNSTORED_DELETIONS {
            state.unstored_deletions.remove(0);
        }
        state.unstored_deletions.push(change);
    }

    pub fn unstored_deletions(&self) -> usize {
        self.state.read().unstored_deletions.len()
    }

    /// Goes on from the stored deletions, which have the first `confirmed` of this replica's changes.
    pub fn continue_deletions_from(&self, stored: &Deletions, confirmed: usize) {
        let mut state = self.state.write();
        state.unstored_deletions.drain(..confirmed);
        let mut deletions = stored.clone();
        for change in &state.unstored_deletions {
            deletions.apply(change);
        }
        if deletions != state.ledger.deletions {
            state.ledger.deletions = deletions;
            state.note_changed_deletions();
        }
    }

    fn object(&self, uid: &str) -> Option<PackedObject> {
        self.state.read().objects.get(uid).cloned()
    }

    pub fn holds(&self, uid: &str) -> bool {
        self.state.read().objects.contains_key(uid)
    }

    pub fn watched(&self, uid: &str) -> Option<Watched> {
        Some(Watched::new(uid, &self.object(uid)?, self.record(uid)))
    }

    /// Rises with each change of the ledger.
    pub fn version(&self) -> u64 {
        self.state.read().ledger_version
    }

    pub fn relists(&self) -> u64 {
        self.state.read().relists
    }

    /// The UIDs of all that has come, changed or gone since the last call.
    pub fn take_uncounted(&self) -> HashSet<String> {
        std::mem::take(&mut self.state.write().uncounted)
    }

    /// The UIDs of the wanted objects, among the watched objects, the records and aws-auth.
    pub fn uids_where(&self, is_wanted: impl Fn(&ObjectRef, &str) -> bool) -> HashSet<String> {
        let state = self.state.read();
        let aws_auth = ObjectRef::aws_auth();
        let objects = state
            .objects
            .iter()
            .map(|(uid, object)| (object.target(), uid));
        let records = state
            .ledger
            .records
            .iter()
            .map(|(uid, record)| (&record.object, uid));
        let of_aws_auth = state
            .ledger
            .aws_auth
            .memory
            .iter()
            .map(|memory| (&aws_auth, &memory.uid));
        let all = objects.chain(records).chain(of_aws_auth);
        all.filter(|(target, uid)| is_wanted(target, uid))
            .map(|(_, uid)| uid.clone())
            .collect()
    }

    /// Starts from the stored ledger. Watches that are running must then list again.
    pub fn restore(&self, ledger: Ledger) {
        let mut state = self.state.write();
        state.ledger = ledger;
        state.ledger_version += 1;
        state.relists += 1;
    }

    /// Takes in a record that another replica has added to, or that it alone had.
    pub fn replace_record(&self, uid: &str, record: Arc<Record>) {
        self.state.write().replace_record(uid, Some(record));
    }

    /// Has the watches list again, which drops each record whose object is gone.
    pub fn ask_for_relist(&self) {
        self.state.write().relists += 1;
    }

    pub fn replace_aws_auth(&self, aws_auth: AuthLedger) {
        if aws_auth != self.state.read().ledger.aws_auth {
            let mut state = self.state.write();
            state.ledger.aws_auth = aws_auth;
            state.ledger_version += 1;
        }
    }

    /// Forgets what is no longer watched, since it would only grow stale. The history of aws-auth
    /// stays.
    pub fn unwatch(&self, is_unwatched: impl Fn(&ObjectRef) -> bool) {
        self.forget(&self.uids_where(|target, _| is_unwatched(target)));
        if is_unwatched(&ObjectRef::aws_auth()) {
            self.replace_aws_auth(AuthLedger {
                memory: None,
                ..self.aws_auth()
            });
        }
    }

    pub fn forget(&self, uids: &HashSet<String>) {
        for uid in uids {
            let mut state = self.state.write();
            state.replace_object(uid, None);
            if state.ledger.records.contains_key(uid) {
                state.replace_record(uid, None);
            }
        }
    }

    /// Takes in a new version of an object. If that changes an existing record, it returns the
    /// version before, since only then can an edit have been overwritten.
    pub fn observe(
        &self,
        stored: &StoredObject,
        object: &Object,
        policy: &Policy,
        catalogue: &Catalogue,
    ) -> Result<Option<Watched>, Unreadable> {
        let target = &stored.target;
        let uid = object.uid();
        let old_record = self.record(&uid);
        let new_record = Record::after(old_record.as_deref(), target, object, policy)?;
        let is_record_unchanged = new_record.as_ref() == old_record.as_deref();
        let is_kept = new_record.is_some() || is_of_interest(target, object, policy, catalogue);
        let packed = is_kept.then(|| PackedObject::new(stored));

        let mut state = self.state.write();
        let replaced = state.replace_object(&uid, packed);
        if is_record_unchanged {
            return Ok(None);
        }
        state.replace_record(&uid, new_record.map(Arc::new));
        drop(state);
        let earlier = replaced.filter(|_| old_record.is_some());
        Ok(earlier.map(|earlier| Watched::new(&uid, &earlier, old_record)))
    }
}

impl MemoryState {
    fn note_changed_deletions(&mut self) {
        self.ledger_version += 1;
        // No object has this UID. The gauges count the deletions again whenever anything has changed.
        self.uncounted.insert(String::new());
    }

    fn replace_object(&mut self, uid: &str, object: Option<PackedObject>) -> Option<PackedObject> {
        // Most objects in a namespace are nobody's business, before or after.
        if object.is_some() || self.objects.contains_key(uid) {
            self.uncounted.insert(uid.to_owned());
        }
        match object {
            Some(object) => self.objects.insert(uid.to_owned(), object),
            None => self.objects.remove(uid),
        }
    }

    fn replace_record(&mut self, uid: &str, record: Option<Arc<Record>>) {
        match record {
            Some(record) => self.ledger.records.insert(uid.to_owned(), record),
            None => self.ledger.records.remove(uid),
        };
        self.ledger_version += 1;
        self.uncounted.insert(uid.to_owned());
    }
}
