//! The objects that someone other than their owner has deleted.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Writer;
use super::migration::Migrate;
use crate::k8s::object::ObjectRef;
use crate::policy::rule::Rule;

/// Past this many, the oldest gives way.
const MOST_DELETIONS: usize = 1000;

/// One delete that the guard reviewed, and that its watch then saw happen.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Deletion {
    pub object: ObjectRef,
    pub uid: String,
    /// When the deleted object was created. Only a newer one can be its replacement.
    pub created: Option<Timestamp>,
    /// The rule that the delete was against.
    pub rule: Rule,
    /// The add-on, the policy's owner or `aws-auth`.
    pub addon: String,
    /// The owner in the policy whose object it was. None for EKS, and for aws-auth's own rules.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    #[serde(flatten)]
    pub writer: Writer,
    /// A few other objects that the add-on had then, by which its own removal is recognised.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub siblings: Vec<ObjectRef>,
}

/// The last deletion of each object. They are stored as a list.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Vec<Deletion>", into = "Vec<Deletion>")]
pub struct Deletions(BTreeMap<ObjectRef, Arc<Deletion>>);

/// One change to the deletions. Any replica may make one, and so may `release`, so each stores only
/// its own changes.
#[derive(Debug, Clone)]
pub enum DeletionChange {
    Add(Arc<Deletion>),
    /// The object is back, or no longer matters.
    Remove(Arc<Deletion>),
}

impl Deletions {
    pub fn iter(&self) -> impl Iterator<Item = &Arc<Deletion>> {
        self.0.values()
    }

    pub fn get(&self, object: &ObjectRef) -> Option<&Arc<Deletion>> {
        self.0.get(object)
    }

    pub fn retain(&mut self, is_kept: impl Fn(&Deletion) -> bool) {
        self.0.retain(|_, deletion| is_kept(deletion));
    }

    pub fn apply(&mut self, change: &DeletionChange) {
        match change {
            DeletionChange::Add(deletion) => {
                self.0.insert(deletion.object.clone(), deletion.clone());
                if self.0.len() > MOST_DELETIONS {
                    let oldest = self.iter().min_by_key(|kept| kept.writer.time).cloned();
                    self.0.retain(|_, kept| Some(&*kept) != oldest.as_ref());
                }
            }
            DeletionChange::Remove(deletion) => {
                if self
                    .get(&deletion.object)
                    .is_some_and(|kept| kept.uid == deletion.uid)
                {
                    self.0.remove(&deletion.object);
                }
            }
        }
    }

    /// Forgets that this object was deleted. It no longer counts as a sibling either, or it would look
    /// as if its owner had removed it.
    pub fn release(&mut self, object: &ObjectRef) {
        self.0.remove(object);
        for deletion in self.0.values_mut() {
            Arc::make_mut(deletion)
                .siblings
                .retain(|sibling| sibling != object);
        }
    }

    /// Whether the owner has since removed the whole add-on. Its own deletes never reach the guard, so
    /// they show as siblings that are gone with no deletion on record.
    pub fn is_addon_removed(
        &self,
        deletion: &Deletion,
        exists: impl Fn(&ObjectRef) -> bool,
    ) -> bool {
        let siblings = &deletion.siblings;
        !siblings.iter().any(exists) && siblings.iter().any(|sibling| self.get(sibling).is_none())
    }
}

impl From<Vec<Deletion>> for Deletions {
    fn from(deletions: Vec<Deletion>) -> Self {
        let by_object = deletions
            .into_iter()
            .map(|deletion| (deletion.object.clone(), Arc::new(deletion)));
        Self(by_object.collect())
    }
}

impl From<Deletions> for Vec<Deletion> {
    fn from(deletions: Deletions) -> Self {
        deletions
            .0
            .into_values()
            .map(Arc::unwrap_or_clone)
            .collect()
    }
}

/// Formats 1 and 2 have no deletions.
impl Migrate for Deletions {
    type Old = Self;

    fn migrate(deletions: Self) -> Self {
        deletions
    }
}
