//! Who owns each key of aws-auth, and who added each mapping.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::aws_auth::{Access, Author, ManagerKind, Mapping, Reading};
use crate::k8s::object::Object;
use crate::policy::{AuthKey, AwsAuthPolicy};
use crate::text::digest::{quote, sha256};

const DROPPED_KEPT: usize = 100;
const ADOPTERS_KEPT: usize = 10;

/// What `managedFields` cannot hold of aws-auth, where each key is one string.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AuthMemory {
    /// A ConfigMap that is deleted and made again starts afresh.
    pub uid: String,
    /// The last owner to hold each key.
    pub key_owners: BTreeMap<AuthKey, Author>,
    /// A digest of each key's mappings as its owner last wrote them.
    owners_mappings: BTreeMap<AuthKey, String>,
    /// Who added each mapping, by its id. One that was there before the guard has a guess, or None.
    pub added_by: BTreeMap<String, Option<Author>>,
    /// The owners that have written a node mapping that someone else added, by its id.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    adopted_by: BTreeMap<String, BTreeSet<String>>,
    /// Mappings that EKS added and someone else dropped, so that putting one back is known for a
    /// repair.
    pub dropped: BTreeMap<String, Author>,
}

/// One version of aws-auth, and the memory of the version before it.
struct ObservedVersion<'s> {
    object: &'s Object<'s>,
    previous: Option<&'s AuthMemory>,
    policy: &'s AwsAuthPolicy,
}

impl AuthMemory {
    /// The memory once `object` has been seen. With no previous one, it is what `managedFields`
    /// alone can tell.
    pub fn after(
        previous: Option<&AuthMemory>,
        object: &Object,
        reading: &Reading,
        policy: &AwsAuthPolicy,
    ) -> Self {
        let uid = object.uid().into_owned();
        let previous = previous.filter(|previous| previous.uid == uid);
        let sighting = ObservedVersion {
            object,
            previous,
            policy,
        };
        let mut memory = Self {
            uid,
            ..Self::default()
        };

        for &key in &reading.present_keys {
            let holders = sighting.holders_oldest_first(key);
            let access = reading.access_in(key);
            memory.note_owner(key, &holders, &access, &sighting);
            // A later holder only applied the same text, so the earliest one wrote it.
            let writer = holders.first();
            for (id, mapping) in access {
                let author = sighting.find_author(&id, mapping, writer);
                if mapping.is_node() {
                    let adopters = sighting.adopters_among(&holders, author.as_ref());
                    memory.add_adopters(&id, adopters);
                }
                memory.added_by.entry(id).or_insert(author);
            }
        }

        if let Some(previous) = previous {
            // A typo hides a key's mappings for a moment. Whoever mends it has not added them.
            if !reading.unreadable_keys.is_empty() {
                memory.keep_authors(previous);
            }
            memory.keep_adopters(previous);
            memory.note_dropped(previous, &sighting);
        }
        memory
    }

    /// The memory for a write that creates aws-auth again before the watch has seen it go.
    pub fn key_owners_alone(&self) -> Self {
        Self {
            key_owners: self.key_owners.clone(),
            ..Self::default()
        }
    }

    /// A key that no owner holds now stays with the one that held it last.
    fn note_owner(
        &mut self,
        key: AuthKey,
        holders: &[Author],
        access: &Access,
        sighting: &ObservedVersion,
    ) {
        let is_owner = |holder: &&Author| holder.kind(sighting.policy) == ManagerKind::Owner;
        if let Some(owner) = holders.iter().find(is_owner) {
            self.key_owners.insert(key, owner.clone());
            self.owners_mappings.insert(key, compute_digest(access));
            return;
        }
        let Some(previous) = sighting.previous else {
            return;
        };
        // A manager that was taken for an owner may count as an editor by now.
        let Some(owner) = previous.key_owners.get(&key).filter(is_owner) else {
            return;
        };
        self.key_owners.insert(key, owner.clone());
        if let Some(digest) = previous.owners_mappings.get(&key) {
            self.owners_mappings.insert(key, digest.clone());
        }
    }

    fn keep_authors(&mut self, previous: &AuthMemory) {
        for (id, author) in &previous.added_by {
            self.added_by
                .entry(id.clone())
                .or_insert_with(|| author.clone());
        }
    }

    fn add_adopters<'m>(&mut self, id: &str, managers: impl IntoIterator<Item = &'m String>) {
        for manager in managers {
            let adopters = self.adopted_by.entry(id.to_owned()).or_default();
            if adopters.len() < ADOPTERS_KEPT {
                adopters.insert(manager.clone());
            }
        }
    }

    fn keep_adopters(&mut self, other: &AuthMemory) {
        for (id, managers) in &other.adopted_by {
            if self.added_by.contains_key(id) {
                self.add_adopters(id, managers);
            }
        }
    }

    fn note_dropped(&mut self, previous: &AuthMemory, sighting: &ObservedVersion) {
        let is_eks = |author: &Author| author.kind(sighting.policy) == ManagerKind::Eks;
        let mut candidates: Vec<(&String, &Author)> = Vec::new();
        // What EKS drops itself is meant to go.
        if !sighting
            .holders_oldest_first(AuthKey::Roles)
            .iter()
            .any(is_eks)
        {
            for (id, author) in &previous.added_by {
                if let Some(author) = author.as_ref().filter(|author| is_eks(author)) {
                    candidates.push((id, author));
                }
            }
        }
        candidates.extend(&previous.dropped);
        self.dropped = candidates
            .into_iter()
            .filter(|(id, _)| !self.added_by.contains_key(*id))
            .take(DROPPED_KEPT)
            .map(|(id, author)| (id.clone(), author.clone()))
            .collect();
    }

    /// Who added this mapping, if that is known.
    pub fn find_author(&self, mapping: &Mapping) -> Option<&Author> {
        self.added_by.get(&mapping.id())?.as_ref()
    }

    /// The owners, besides its author, that have written this node mapping since it was added.
    pub fn list_adopters(&self, mapping: &Mapping) -> impl Iterator<Item = &String> {
        self.adopted_by.get(&mapping.id()).into_iter().flatten()
    }

    /// Whether these are the mappings that the key's owner last wrote.
    pub fn is_owners_version(&self, key: AuthKey, access: &Access) -> bool {
        self.owners_mappings
            .get(&key)
            .is_some_and(|digest| *digest == compute_digest(access))
    }

    /// Adds the authors and the later owners that another replica knows of the same version.
    pub fn joined_with(&self, other: &AuthMemory) -> Self {
        let mut joined = self.clone();
        for (id, author) in &mut joined.added_by {
            let Some(Some(others)) = other.added_by.get(id) else {
                continue;
            };
            if author
                .as_ref()
                .is_none_or(|own| own.is_guess && !others.is_guess)
            {
                *author = Some(others.clone());
            }
        }
        for (key, owner) in &other.key_owners {
            if self
                .key_owners
                .get(key)
                .is_none_or(|own| own.time < owner.time)
            {
                joined.key_owners.insert(*key, owner.clone());
                let digest = other.owners_mappings.get(key).cloned();
                joined
                    .owners_mappings
                    .extend(digest.map(|digest| (*key, digest)));
            }
        }
        joined.keep_adopters(other);
        joined
    }
}

impl ObservedVersion<'_> {
    /// An owner that holds a key has written every mapping in it.
    fn adopters_among<'h>(
        &self,
        holders: &'h [Author],
        author: Option<&Author>,
    ) -> Vec<&'h String> {
        let is_author =
            |holder: &Author| author.is_some_and(|author| author.manager == holder.manager);
        let adopters = holders
            .iter()
            .filter(|holder| holder.kind(self.policy) == ManagerKind::Owner && !is_author(holder));
        adopters.map(|holder| &holder.manager).collect()
    }

    fn holders_oldest_first(&self, key: AuthKey) -> Vec<Author> {
        let mut holders: Vec<Author> = self
            .object
            .entries_on_key(key.name())
            .map(Author::from)
            .collect();
        holders.sort_by_key(|holder| holder.time);
        holders
    }

    /// Who added a mapping that is in a key that `writer` wrote last.
    fn find_author(&self, id: &str, mapping: &Mapping, writer: Option<&Author>) -> Option<Author> {
        let Some(previous) = self.previous else {
            return self.find_author_at_first_sight(mapping, writer?);
        };
        if let Some(known) = previous.added_by.get(id) {
            return known.clone();
        }
        let writer = writer?;
        match previous.dropped.get(id) {
            // An editor that puts back what EKS had added makes it EKS's again.
            Some(eks) if writer.kind(self.policy) == ManagerKind::Editor => Some(eks.clone()),
            _ => Some(writer.clone()),
        }
    }

    /// Who added a mapping, with no earlier version to go by. The key's writer is certain only if it made the
    /// object, and nobody has written since.
    fn find_author_at_first_sight(&self, mapping: &Mapping, writer: &Author) -> Option<Author> {
        let wrote_at_creation = writer.time.is_some() && writer.time == self.object.created_at();
        let is_only_writer = wrote_at_creation && self.object.managed_fields.len() == 1;
        let is_likely = match writer.kind(self.policy) {
            ManagerKind::Owner => true,
            ManagerKind::Eks => mapping.is_node(),
            ManagerKind::Editor => is_only_writer,
        };
        is_likely.then(|| Author {
            is_guess: !is_only_writer,
            ..writer.clone()
        })
    }
}

/// A digest that is equal for equal access, whatever the text. It is stored, so its input must not
/// change.
fn compute_digest(access: &Access) -> String {
    let mut lines: Vec<String> = access
        .iter()
        .map(|(id, mapping)| format!("{} {}", quote(id), mapping.quote_grants()))
        .collect();
    lines.sort();
    sha256(lines.concat().as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_digest_of_some_access_is_the_one_that_ledgers_hold() {
        let roles = "- {rolearn: 'arn:aws:iam::111122223333:role/a', username: b, groups: [d, c]}";
        let reading = Reading::from_data([("mapRoles", roles)]);
        let input = r#""arn:aws:iam::111122223333:role/a" "b" {"c", "d"}"#;
        assert_eq!(
            compute_digest(&reading.access_in(AuthKey::Roles)),
            sha256(input.as_bytes())
        );
    }
}
