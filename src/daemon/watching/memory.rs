//! The ledger in memory, and the last version of each guarded object.
//!
//! One thread writes. It works outside the lock and swaps results in, so a review never waits on it.

use std::collections::HashMap;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use jiff::Timestamp;

use crate::aws_auth::{Mapping, Reading};
use crate::engine::scan::{StoredObject, is_of_interest};
use crate::ledger::{AuthLedger, AuthMemory, Known, Ledger, Record};
use crate::model::object::{Object, ObjectRef, Unreadable};
use crate::policy::Policy;
use crate::sources::review::Request;

#[derive(Clone)]
pub struct Cached {
    pub uid: String,
    pub stored: StoredObject,
}

#[derive(Default)]
struct State {
    ledger: Ledger,
    objects: HashMap<ObjectRef, Cached>,
    /// Rises with each change of the ledger.
    version: u64,
    restores: u64,
}

#[derive(Default)]
pub struct Memory(RwLock<State>);

/// What one watch event replaced.
#[derive(Default)]
pub struct Replaced {
    pub earlier: Option<(StoredObject, Arc<Record>)>,
    pub record: Option<Arc<Record>>,
    pub lost_nodes: Vec<Mapping>,
}

impl Memory {
    fn read(&self) -> RwLockReadGuard<'_, State> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn write(&self) -> RwLockWriteGuard<'_, State> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn known(&self, request: &Request) -> Known {
        let uid = request.object_uid().unwrap_or_default();
        let state = self.read();
        let parent = || {
            state
                .objects
                .get(&request.target)
                .filter(|cached| cached.uid == uid)
                .map(|it| it.stored.json.clone())
        };
        Known {
            record: state.ledger.records.get(uid.as_ref()).cloned(),
            aws_auth: state
                .ledger
                .aws_auth
                .memory
                .clone()
                .filter(|_| request.target.is_aws_auth()),
            parent: (request.subresource == "scale").then(parent).flatten(),
        }
    }

    pub fn version(&self) -> u64 {
        self.read().version
    }

    pub fn ledger(&self) -> Ledger {
        self.read().ledger.clone()
    }

    pub fn objects(&self) -> Vec<(Cached, Option<Arc<Record>>)> {
        let state = self.read();
        state
            .objects
            .values()
            .map(|cached| {
                (
                    cached.clone(),
                    state.ledger.records.get(&cached.uid).cloned(),
                )
            })
            .collect()
    }

    /// Starts from the stored ledger. Watches that are running must then list again.
    pub fn restore(&self, ledger: Ledger) {
        self.replace(ledger);
        self.write().restores += 1;
    }

    pub fn restores(&self) -> u64 {
        self.read().restores
    }

    fn replace(&self, ledger: Ledger) {
        let mut state = self.write();
        (state.ledger, state.version) = (ledger, state.version + 1);
    }

    /// Forgets what is no longer watched, since it would only grow stale. The history of aws-auth stays.
    pub fn unwatch(&self, is_unwatched: impl Fn(&ObjectRef) -> bool) {
        let mut ledger = self.ledger();
        ledger
            .records
            .retain(|_, record| !is_unwatched(&record.object));
        ledger
            .aws_auth
            .memory
            .take_if(|_| is_unwatched(&ObjectRef::aws_auth()));
        self.replace(ledger);
        self.write()
            .objects
            .retain(|target, _| !is_unwatched(target));
    }

    /// Adds what the last leader stored and this replica did not see. A replica that is behind cannot tell a deleted
    /// object from one that it missed, so it keeps them all.
    pub fn absorb(&self, stored: &Ledger, is_behind: bool) {
        let mut ledger = self.ledger();
        for (uid, record) in stored.records.iter().filter(|_| is_behind) {
            ledger
                .records
                .entry(uid.clone())
                .or_insert_with(|| record.clone());
        }
        for (uid, theirs) in &stored.records {
            if let Some(mine) = ledger.records.get_mut(uid).filter(|mine| *mine != theirs) {
                Arc::make_mut(mine).absorb(theirs);
            }
        }
        if let Some((mine, theirs)) = ledger
            .aws_auth
            .memory
            .as_mut()
            .zip(stored.aws_auth.memory.as_ref())
        {
            Arc::make_mut(mine).absorb(theirs);
        }
        ledger
            .aws_auth
            .history
            .continue_from(&stored.aws_auth.history);
        self.replace(ledger);
    }

    pub fn observe(
        &self,
        stored: &StoredObject,
        object: &Object,
        policy: &Policy,
        now: Timestamp,
    ) -> Result<Replaced, Unreadable> {
        let (target, uid) = (&stored.target, object.uid().into_owned());
        let previous = self.read().ledger.records.get(&uid).cloned();
        let record = Record::after(previous.as_deref(), target, object, policy)?.map(Arc::new);
        let lost_nodes = if target.is_aws_auth() {
            self.observe_aws_auth(Some(object), policy, now)
        } else {
            Vec::new()
        };
        let is_kept = record.is_some() || is_of_interest(target, object, policy);
        let changed = record != previous;

        let mut state = self.write();
        let earlier = match is_kept {
            true => state.objects.insert(
                target.clone(),
                Cached {
                    uid: uid.clone(),
                    stored: stored.clone(),
                },
            ),
            false => state.objects.remove(target),
        };
        if changed {
            state.version += 1;
            match record.clone() {
                Some(record) => state.ledger.records.insert(uid.clone(), record),
                None => state.ledger.records.remove(&uid),
            };
        }
        Ok(Replaced {
            earlier: earlier
                .filter(|it| it.uid == uid)
                .map(|it| it.stored)
                .zip(previous),
            record,
            lost_nodes,
        })
    }

    fn observe_aws_auth(
        &self,
        object: Option<&Object>,
        policy: &Policy,
        now: Timestamp,
    ) -> Vec<Mapping> {
        let before = self.read().ledger.aws_auth.clone();
        let remember = |object: &Object| {
            AuthMemory::after(
                before.memory.as_deref(),
                object,
                &Reading::of_object(object.json),
                &policy.aws_auth,
            )
        };
        let mut after = AuthLedger {
            memory: object.map(remember).map(Arc::new),
            history: before.history.clone(),
        };
        let lost_nodes = after.history.note(object, now);
        if after != before {
            let mut state = self.write();
            (state.ledger.aws_auth, state.version) = (after, state.version + 1);
        }
        lost_nodes
    }

    /// Forgets the objects for which `is_gone` holds, given each one's identity and UID.
    pub fn forget(
        &self,
        is_gone: impl Fn(&ObjectRef, &str) -> bool,
        policy: &Policy,
        now: Timestamp,
    ) -> Vec<Mapping> {
        let auth_is_gone = self
            .read()
            .ledger
            .aws_auth
            .memory
            .as_ref()
            .is_some_and(|it| is_gone(&ObjectRef::aws_auth(), &it.uid));
        let mut state = self.write();
        let before = state.ledger.records.len();
        state
            .objects
            .retain(|target, cached| !is_gone(target, &cached.uid));
        state
            .ledger
            .records
            .retain(|uid, record| !is_gone(&record.object, uid));
        state.version += u64::from(state.ledger.records.len() != before);
        drop(state);
        if auth_is_gone {
            self.observe_aws_auth(None, policy, now)
        } else {
            Vec::new()
        }
    }

    pub fn holds(&self, target: &ObjectRef) -> bool {
        self.read().objects.contains_key(target)
    }
}
