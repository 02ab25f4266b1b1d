//! aws-auth as it stands: its mappings, who added each, and who owns each key.

use std::collections::BTreeMap;

use super::Context;
use super::finding::Finding;
use super::inspect::{AuthInspection, inspect};
use crate::aws_auth::{Author, Habit, Mapping};
use crate::ledger::AuthMemory;
use crate::model::object::{Object, ObjectRef, Unreadable};
use crate::model::overrides::Releases;
use crate::policy::{AuthKey, Pin};

/// What `aws-auth show` and the report tell of aws-auth.
#[derive(Debug)]
pub struct AuthOverview {
    /// Those in effect, in the order written.
    pub mappings: Vec<AttributedMapping>,
    /// For each key that is present.
    pub key_owners: BTreeMap<AuthKey, Option<Party>>,
    pub problems: Vec<Finding>,
}

/// A mapping, and who added it if that is known.
#[derive(Debug)]
pub struct AttributedMapping {
    pub mapping: Mapping,
    pub added_by: Option<Party>,
}

/// Someone who added a mapping or owns a key.
#[derive(Debug)]
pub enum Party {
    /// With the name of EKS's manager.
    Eks(String),
    Manager(String),
    Pinned(Pin),
}

impl AuthOverview {
    pub fn of(object: &Object, context: Context) -> Result<Self, Unreadable> {
        let policy = &context.policy.aws_auth;
        let inspection = inspect(&ObjectRef::aws_auth(), object, context)?;
        let AuthInspection { reading, findings } = inspection.aws_auth.unwrap_or_default();
        let memory = AuthMemory::after(context.auth_memory(), object, &reading, policy);
        let releases = Releases::in_force([object], context.now);

        let party_of = |author: &Author| match author.habit(policy) {
            Habit::Eks => Party::Eks(author.manager.clone()),
            Habit::Editor | Habit::Owner => Party::Manager(author.manager.clone()),
        };
        let attribute = |mapping: &Mapping| AttributedMapping {
            mapping: mapping.clone(),
            added_by: memory.author_of(mapping).map(party_of),
        };
        let owner_of = |key: &AuthKey| {
            if let Some(pin) = policy.keys.get(key) {
                return Some(Party::Pinned(pin.clone()));
            }
            let owner = memory.key_owners.get(key)?;
            (!releases.cover(&owner.manager, owner.time)).then(|| party_of(owner))
        };
        Ok(Self {
            mappings: reading.effective().into_iter().map(attribute).collect(),
            key_owners: reading
                .present_keys
                .iter()
                .map(|key| (*key, owner_of(key)))
                .collect(),
            problems: findings,
        })
    }
}
