//! Who owns each key of aws-auth, and who added each mapping.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::aws_auth::managers::{Author, Sort};
use crate::aws_auth::{Access, AuthKey, Reading};
use crate::model::digest::sha256;
use crate::model::object::Object;
use crate::policy::AwsAuthPolicy;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AuthMemory {
    pub uid: String,
    /// The last owner to hold each key.
    pub key_owners: BTreeMap<AuthKey, Author>,
    /// A digest of each key's mappings as its owner last wrote them.
    pub owners_mappings: BTreeMap<AuthKey, String>,
    /// By mapping id. None for a mapping that was there before the guard.
    pub added_by: BTreeMap<String, Option<Author>>,
    /// Mappings that EKS added and someone else dropped, so that putting one back is known for a repair.
    pub dropped: BTreeMap<String, Author>,
}

const DROPPED_KEPT: usize = 100;

pub fn digest_of(access: &Access) -> String {
    let mut lines: Vec<String> = access
        .iter()
        .map(|(id, it)| format!("{id:?} {:?} {:?}", it.username, it.groups))
        .collect();
    lines.sort();
    sha256(lines.concat().as_bytes())
}

impl AuthMemory {
    /// The memory once `object` has been seen. With no previous one, it is what `managedFields` alone can tell.
    pub fn after(
        previous: Option<&AuthMemory>,
        object: &Object,
        reading: &Reading,
        policy: &AwsAuthPolicy,
    ) -> Self {
        let uid = object.uid().into_owned();
        let previous = previous.filter(|previous| previous.uid == uid);
        let created = object.created_at();
        let mut memory = Self {
            uid,
            ..Self::default()
        };
        for &key in &reading.keys {
            let mut holders: Vec<Author> =
                object.claims_on_key(key.name()).map(Author::from).collect();
            holders.sort_by_key(|holder| holder.time);
            let owner = holders
                .iter()
                .find(|holder| holder.sort(policy) == Sort::Owner);
            let access = reading.access_in(key);
            let owners_mappings = owner
                .map(|_| digest_of(&access))
                .or_else(|| previous?.owners_mappings.get(&key).cloned());
            memory
                .owners_mappings
                .extend(owners_mappings.map(|digest| (key, digest)));
            let owner = owner.or_else(|| previous?.key_owners.get(&key));
            memory
                .key_owners
                .extend(owner.map(|owner| (key, owner.clone())));

            // A later holder only applied the same text, so the earliest one wrote it.
            let writer = holders.first();
            for (id, mapping) in access {
                let author = match previous.map(|previous| previous.added_by.get(&id)) {
                    Some(Some(known)) => known.clone(),
                    Some(None) => {
                        let by_editor =
                            writer.is_some_and(|writer| writer.sort(policy) == Sort::Editor);
                        previous
                            .and_then(|it| it.dropped.get(&id))
                            .filter(|_| by_editor)
                            .or(writer)
                            .cloned()
                    }
                    None => writer.cloned().filter(|writer| match writer.sort(policy) {
                        Sort::Owner => true,
                        Sort::Eks => mapping.is_node(),
                        Sort::Editor => {
                            object.claims.len() == 1
                                && writer.time.is_some()
                                && writer.time == created
                        }
                    }),
                };
                memory.added_by.entry(id).or_insert(author);
            }
        }
        // A typo hides a key's mappings for a moment; whoever mends it has not added them.
        if let Some(previous) = previous.filter(|_| !reading.unreadable.is_empty()) {
            for (id, author) in &previous.added_by {
                memory
                    .added_by
                    .entry(id.clone())
                    .or_insert_with(|| author.clone());
            }
        }
        if let Some(previous) = previous {
            let is_eks = |author: &Author| author.sort(policy) == Sort::Eks;
            let eks_wrote = object
                .claims_on_key(AuthKey::Roles.name())
                .any(|claim| is_eks(&claim.into()));
            let from_eks = previous.added_by.iter().filter_map(|(id, author)| {
                Some((id, author.as_ref().filter(|it| !eks_wrote && is_eks(it))?))
            });
            let gone = from_eks
                .chain(&previous.dropped)
                .filter(|(id, _)| !memory.added_by.contains_key(*id));
            memory.dropped = gone
                .take(DROPPED_KEPT)
                .map(|(id, author)| (id.clone(), author.clone()))
                .collect();
        }
        memory
    }

    /// Adds what another replica knows of the same object.
    pub fn absorb(&mut self, other: &AuthMemory) {
        if self.uid != other.uid {
            return;
        }
        for (id, author) in self
            .added_by
            .iter_mut()
            .filter(|(_, author)| author.is_none())
        {
            *author = other.added_by.get(id).cloned().flatten();
        }
    }
}
