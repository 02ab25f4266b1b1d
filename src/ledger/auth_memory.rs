//! Who owns each key of aws-auth, and who added each mapping.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::aws_auth::managers::{Author, Sort};
use crate::aws_auth::{AuthKey, Reading};
use crate::object::Object;
use crate::policy::AwsAuthPolicy;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AuthMemory {
    pub uid: String,
    /// The last owner to hold each key.
    pub key_owners: BTreeMap<AuthKey, Author>,
    /// By mapping id. None for a mapping that was there before the guard.
    pub added_by: BTreeMap<String, Option<Author>>,
}

impl AuthMemory {
    /// The memory once `object` has been seen. With no previous one, it is what `managedFields` alone can tell.
    pub fn after(previous: Option<&AuthMemory>, object: &Object, reading: &Reading, policy: &AwsAuthPolicy) -> Self {
        let uid = object.meta("uid").into_owned();
        let previous = previous.filter(|previous| previous.uid == uid);
        let created = object.meta("creationTimestamp").parse().ok();
        let mut memory = Self { uid, ..Self::default() };
        for &key in &reading.keys {
            let mut holders: Vec<Author> = object.claims_on_key(key.name()).map(Author::from).collect();
            holders.sort_by_key(|holder| holder.time);
            let owner = holders.iter().find(|holder| holder.sort(policy) == Sort::Owner);
            let owner = owner.or_else(|| previous?.key_owners.get(&key));
            memory.key_owners.extend(owner.map(|owner| (key, owner.clone())));

            // A later holder only applied the same text, so the earliest one wrote it.
            let writer = holders.first();
            for (id, mapping) in reading.access_in(key) {
                let author = match previous.map(|previous| previous.added_by.get(&id)) {
                    Some(Some(known)) => known.clone(),
                    Some(None) => writer.cloned(),
                    None => writer.cloned().filter(|writer| match writer.sort(policy) {
                        Sort::Owner => true,
                        Sort::Eks => mapping.is_node(),
                        Sort::Editor => object.claims.len() == 1 && writer.time.is_some() && writer.time == created,
                    }),
                };
                memory.added_by.entry(id).or_insert(author);
            }
        }
        // A typo hides a key's mappings for a moment; whoever mends it has not added them.
        if let Some(previous) = previous.filter(|_| !reading.unreadable.is_empty()) {
            for (id, author) in &previous.added_by {
                memory.added_by.entry(id.clone()).or_insert_with(|| author.clone());
            }
        }
        memory
    }

    /// Adds what another replica knows of the same object.
    pub fn absorb(&mut self, other: &AuthMemory) {
        if self.uid != other.uid {
            return;
        }
        for (id, author) in self.added_by.iter_mut().filter(|(_, author)| author.is_none()) {
            *author = other.added_by.get(id).cloned().flatten();
        }
    }
}
