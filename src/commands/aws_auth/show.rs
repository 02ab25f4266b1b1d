//! aws-auth as it stands: its mappings, who added each, and who owns each key.

use std::collections::BTreeMap;

use crate::aws_auth::access_entries::Plan;
use crate::aws_auth::{AccessSetup, Author, ManagerKind, Mapping};
use crate::engine::Context;
use crate::engine::finding::Finding;
use crate::engine::inspect::{AuthInspection, inspect};
use crate::k8s::object::{Object, ObjectRef, Unreadable};
use crate::ledger::AuthMemory;
use crate::policy::overrides::Releases;
use crate::policy::{AuthKey, Pin, matches_arn};

/// What `aws-auth show` and the report tell of aws-auth.
#[derive(Debug)]
pub struct AuthOverview {
    /// The mappings in effect, in the order written.
    pub mappings: Vec<AttributedMapping>,
    /// The owner of each key that is present.
    pub key_owners: BTreeMap<AuthKey, Option<MappingWriter>>,
    pub problems: Vec<Finding>,
    /// The patterns of `awsAuth.protect` that match no mapping in effect.
    pub idle_protections: Vec<String>,
    /// How far the move to access entries has come. None without facts from AWS.
    pub migration: Option<Plan>,
}

/// A mapping, and who added it if that is known.
#[derive(Debug)]
pub struct AttributedMapping {
    pub mapping: Mapping,
    pub added_by: Option<MappingWriter>,
    /// Whether `added_by` only goes by who wrote the key last, since nobody saw the mapping added.
    pub is_author_guessed: bool,
    pub listing: Option<Listing>,
}

/// What the policy, or AWS, says of a mapping.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Listing {
    Protected,
    /// The mapping may go, even if it is listed as protected too.
    HasAccessEntry,
}

impl Listing {
    fn new(mapping: &Mapping, setup: AccessSetup) -> Option<Self> {
        if setup.is_migrated(mapping) {
            return Some(Self::HasAccessEntry);
        }
        setup
            .policy
            .protects(&mapping.arn)
            .then_some(Self::Protected)
    }
}

/// Someone who added a mapping or owns a key.
#[derive(Debug)]
pub enum MappingWriter {
    /// EKS, with its manager name.
    Eks(String),
    Manager(String),
    Pinned(Pin),
}

impl AuthOverview {
    pub fn new(object: &Object, context: Context) -> Result<Self, Unreadable> {
        let policy = &context.policy.aws_auth;
        let inspection = inspect(&ObjectRef::aws_auth(), object, context)?;
        let AuthInspection {
            reading, findings, ..
        } = inspection.aws_auth.unwrap_or_default();
        let memory = AuthMemory::after(context.auth_memory(), object, &reading, policy);
        let releases = Releases::in_force([object], context.now);

        let party_of = |author: &Author| match author.kind(policy) {
            ManagerKind::Eks => MappingWriter::Eks(author.manager.clone()),
            ManagerKind::Editor | ManagerKind::Owner => {
                MappingWriter::Manager(author.manager.clone())
            }
        };
        let attribute = |mapping: &Mapping| {
            let author = memory.find_author(mapping);
            AttributedMapping {
                mapping: mapping.clone(),
                added_by: author.map(party_of),
                is_author_guessed: author.is_some_and(|author| author.is_guess),
                listing: Listing::new(mapping, context.access_setup()),
            }
        };
        let owner_of = |key: &AuthKey| {
            if let Some(pin) = policy.pin(*key) {
                return Some(MappingWriter::Pinned(pin.clone()));
            }
            let owner = memory.key_owners.get(key)?;
            (!releases.cover(&owner.manager, owner.time)).then(|| party_of(owner))
        };
        let mappings = reading.effective();
        let mut idle_protections = policy.protect.clone();
        idle_protections.retain(|pattern| {
            !mappings
                .iter()
                .any(|mapping| matches_arn(pattern, &mapping.arn))
        });
        Ok(Self {
            idle_protections,
            migration: context
                .aws_access
                .map(|facts| Plan::new(&reading, Some(facts))),
            mappings: mappings.into_iter().map(attribute).collect(),
            key_owners: reading
                .present_keys
                .iter()
                .map(|key| (*key, owner_of(key)))
                .collect(),
            problems: findings,
        })
    }
}
