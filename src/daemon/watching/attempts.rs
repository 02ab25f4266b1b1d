//! The writes that this replica has let through, until its watch shows whether they happened.
//!
//! Only a review tells who writes, and only the watch tells that the write was stored. Another webhook
//! may refuse it, or it may lose a race.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;

use crate::engine::judge::Verdict;
use crate::engine::{Context, deletions};
use crate::k8s::object::{Object, ObjectRef};
use crate::k8s::write::{Operation, Write};
use crate::ledger::{Deletion, Writer};
use crate::text::json::Json;

/// A write that the watch has not shown by then has failed.
const LONGEST_WAIT: SignedDuration = SignedDuration::from_mins(2);
const MOST_OBJECTS: usize = 1000;
const MOST_FOR_ONE_OBJECT: usize = 32;

/// The writes that were allowed lately, by their object.
#[derive(Default)]
pub struct Attempts(Mutex<HashMap<ObjectRef, Vec<Attempt>>>);

/// One allowed write.
#[derive(Clone)]
pub(super) struct Attempt {
    pub writer: Writer,
    /// Empty for a create.
    uid: String,
    effect: Effect,
}

/// What the watch will show if a write is stored.
#[derive(Clone)]
enum Effect {
    /// The resource version that it follows, empty for a create, and a hash of the new content.
    Content {
        follows: String,
        hash: u64,
    },
    Replicas {
        follows: String,
        from: i64,
        to: i64,
    },
    /// With the deletion to record, if the delete is a violation.
    Gone(Option<Box<Deletion>>),
}

impl Attempts {
    pub fn note(&self, write: &Write, verdict: &Verdict, context: Context) {
        if write.is_dry_run || verdict.is_denied() {
            return;
        }
        let effect = match &write.operation {
            Operation::Create { new } if write.target.is_aws_auth() => Effect::Content {
                follows: String::new(),
                hash: hash_content(*new),
            },
            Operation::Update { old, new } => {
                let version = old
                    .get("metadata")
                    .and_then(|metadata| metadata.text_at("resourceVersion"));
                Effect::Content {
                    follows: version.unwrap_or_default().into_owned(),
                    hash: hash_content(*new),
                }
            }
            Operation::Scale(scale) => Effect::Replicas {
                follows: scale.resource_version.to_string(),
                from: scale.from,
                to: scale.to,
            },
            Operation::Delete { .. } => {
                Effect::Gone(deletions::attempted_by(write, verdict, context).map(Box::new))
            }
            Operation::Create { .. } | Operation::Other | Operation::Incomplete(_) => return,
        };
        let attempt = Attempt {
            writer: Writer::new(&write.user, context.now),
            uid: write.object_uid().unwrap_or_default().into_owned(),
            effect,
        };
        let mut all = self.0.lock();
        if all.len() >= MOST_OBJECTS && !all.contains_key(&write.target) {
            all.retain(|_, of_object| {
                of_object
                    .iter()
                    .any(|attempt| attempt.is_recent(context.now))
            });
            if all.len() >= MOST_OBJECTS {
                return;
            }
        }
        let of_object = all.entry(write.target.clone()).or_default();
        // An earlier delete has failed, or there would be nothing to review.
        of_object.retain(|earlier| !(earlier.is_delete() && attempt.is_delete()));
        if of_object.len() == MOST_FOR_ONE_OBJECT {
            of_object.remove(0);
        }
        of_object.push(attempt);
    }

    pub(super) fn has_any(&self, target: &ObjectRef) -> bool {
        self.0.lock().contains_key(target)
    }

    /// Takes the attempt that turned `before` into `after`. None if no attempt did, or those of two people
    /// may have.
    pub(super) fn take_writer(
        &self,
        target: &ObjectRef,
        before: Option<&Object>,
        after: &Object,
        now: Timestamp,
    ) -> Option<Writer> {
        let uid = before.map(Object::uid).unwrap_or_default();
        let version = before.map(Object::resource_version).unwrap_or_default();
        let new_hash = hash_content(after.json);
        let is_match = |attempt: &Attempt| {
            attempt.uid == uid
                && match &attempt.effect {
                    Effect::Content { follows, hash } => *follows == version && *hash == new_hash,
                    Effect::Replicas { follows, from, to } => {
                        *follows == version
                            && from != to
                            && before.map(count_replicas) == Some(*from)
                            && count_replicas(after) == *to
                    }
                    Effect::Gone(_) => false,
                }
        };
        let mut all = self.0.lock();
        let of_object = all.get_mut(target)?;
        of_object.retain(|attempt| attempt.is_recent(now));
        let matches: Vec<_> = of_object
            .extract_if(.., |attempt| is_match(attempt))
            .collect();
        if of_object.is_empty() {
            all.remove(target);
        }
        let last = matches.last()?;
        matches
            .iter()
            .all(|attempt| attempt.writer.is_same_person_as(&last.writer))
            .then(|| last.writer.clone())
    }

    /// Takes the deletes of the objects with these UIDs.
    pub(super) fn take_deletes(&self, gone: &HashSet<String>, now: Timestamp) -> Vec<Attempt> {
        let mut deletes = Vec::new();
        self.0.lock().retain(|_, of_object| {
            let of_gone = of_object.extract_if(.., |attempt| gone.contains(&attempt.uid));
            deletes.extend(of_gone.filter(|attempt| attempt.is_delete() && attempt.is_recent(now)));
            !of_object.is_empty()
        });
        deletes
    }
}

impl Attempt {
    fn is_delete(&self) -> bool {
        matches!(self.effect, Effect::Gone(_))
    }

    fn is_recent(&self, now: Timestamp) -> bool {
        now.duration_since(self.writer.time) < LONGEST_WAIT
    }

    pub fn is_of(&self, uid: &str) -> bool {
        self.uid == uid
    }

    pub fn deletion(&self) -> Option<&Deletion> {
        match &self.effect {
            Effect::Gone(deletion) => deletion.as_deref(),
            Effect::Content { .. } | Effect::Replicas { .. } => None,
        }
    }
}

fn count_replicas(object: &Object) -> i64 {
    object
        .json
        .get("spec")
        .and_then(|spec| spec.get("replicas")?.as_i64())
        .unwrap_or_default()
}

/// The API server writes a review and a watch event with one encoder, so equal content has equal bytes. With
/// `managedFields` comes the second of the write, which tells two attempts at the same edit apart.
fn hash_content(object: Json) -> u64 {
    let mut hasher = DefaultHasher::new();
    for (name, value) in object.entries() {
        match name.as_str().unwrap_or_default().as_ref() {
            "apiVersion" | "kind" | "status" => {}
            "metadata" => value
                .pick(["labels", "annotations", "managedFields"])
                .map(|part| part.map(Json::raw))
                .hash(&mut hasher),
            _ => value.raw().hash(&mut hasher),
        }
    }
    hasher.finish()
}
