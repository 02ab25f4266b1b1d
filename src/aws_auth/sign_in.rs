//! Who can sign in to a cluster, and with what. A change is judged by asking before and after it.
//!
//! | in mode | a principal signs in by |
//! | --- | --- |
//! | `CONFIG_MAP` | its mapping, or else its account's |
//! | `API_AND_CONFIG_MAP` | its access entry, or else as above |
//! | `API` | its access entry |

use std::collections::HashMap;

use super::access_entry::{ADMIN_POLICY, AccessEntry, Grants, PolicyScope};
use super::arn::{Arn, principal_id};
use super::facts::AccessFacts;
use super::loss::AccessLoss;
use super::mapping::{AUTHENTICATED, MASTERS, Mapping};
use super::reading::Reading;
use crate::policy::AuthenticationMode;

/// What lets a principal in.
#[derive(Debug, Clone)]
pub enum SignIn {
    Entry(AccessEntry),
    Mapping(Mapping),
}

/// A cluster's mode, access entries and aws-auth, at one moment.
#[derive(Clone)]
pub struct ClusterAccess<'a> {
    pub facts: &'a AccessFacts,
    /// The mappings that the authenticator matches, in the order written.
    pub mappings: Vec<&'a Mapping>,
    by_principal: HashMap<String, &'a Mapping>,
}

impl<'a> ClusterAccess<'a> {
    pub fn new(facts: &'a AccessFacts, aws_auth: &'a Reading) -> Self {
        let mappings = aws_auth.effective();
        let with_id = |mapping: &&'a Mapping| (principal_id(&mapping.arn), *mapping);
        Self {
            facts,
            by_principal: mappings.iter().map(with_id).collect(),
            mappings,
        }
    }

    /// The same aws-auth, with another mode or other entries.
    pub fn with_facts(&self, facts: &'a AccessFacts) -> Self {
        Self {
            facts,
            ..self.clone()
        }
    }

    /// The principal's own mapping, whether or not that has an effect.
    pub fn mapping_for(&self, arn: &str) -> Option<&'a Mapping> {
        self.by_principal.get(&principal_id(arn)).copied()
    }

    /// None if the principal cannot sign in.
    pub fn sign_in(&self, arn: &str) -> Option<SignIn> {
        if let Some(entry) = self.facts.entry_for(arn) {
            return Some(SignIn::Entry(entry.clone()));
        }
        let by_account = || self.mapping_for(Arn::parse(arn)?.account);
        let mapping = self.mapping_for(arn).or_else(by_account)?;
        (self.facts.mode != AuthenticationMode::Api).then(|| SignIn::Mapping(mapping.clone()))
    }

    /// The mappings that let someone in, since no entry overrides them.
    pub fn list_mappings_in_use(&self) -> impl Iterator<Item = &'a Mapping> {
        let is_in_use = |mapping: &&Mapping| {
            self.facts.mode != AuthenticationMode::Api && !self.facts.has_entry(&mapping.arn)
        };
        self.mappings.iter().copied().filter(is_in_use)
    }

    /// Whether anyone is known to be an administrator. In mode CONFIG_MAP the cluster's creator is one,
    /// with no mapping.
    pub fn has_administrator(&self) -> bool {
        self.facts.mode == AuthenticationMode::ConfigMap
            || self.facts.entries().any(AccessEntry::is_cluster_admin)
            || self.list_mappings_in_use().any(Mapping::is_master)
    }

    /// What the principal has now, and lacks in `after`.
    pub fn find_loss(&self, after: &ClusterAccess, arn: &str) -> Option<AccessLoss> {
        AccessLoss::between(
            self.sign_in(arn)?,
            after.sign_in(arn),
            after.facts.role_users(arn),
        )
    }
}

impl SignIn {
    pub fn arn(&self) -> &str {
        match self {
            Self::Entry(entry) => &entry.principal_arn,
            Self::Mapping(mapping) => &mapping.arn,
        }
    }

    pub fn mapping(&self) -> Option<&Mapping> {
        match self {
            Self::Entry(_) => None,
            Self::Mapping(mapping) => Some(mapping),
        }
    }

    pub fn is_for_nodes(&self) -> bool {
        match self {
            Self::Entry(entry) => entry.is_for_nodes(),
            Self::Mapping(mapping) => mapping.is_node(),
        }
    }

    pub fn is_administrator(&self) -> bool {
        self.grants()
            .is_some_and(|grants| grants.is_cluster_admin())
    }

    /// What it gives, in an entry's terms. None for an entry of which only the type was read.
    pub(super) fn grants(&self) -> Option<Grants> {
        let mapping = match self {
            Self::Entry(entry) => return entry.grants.clone(),
            Self::Mapping(mapping) => mapping,
        };
        let mut groups = mapping.groups.clone();
        groups.retain(|group| ![MASTERS, AUTHENTICATED, ""].contains(&group.as_str()));
        let admin_policy = mapping
            .is_master()
            .then(|| (ADMIN_POLICY.to_owned(), PolicyScope::Cluster));
        Some(Grants {
            username: Some(mapping.username.clone()).filter(|name| !name.is_empty()),
            groups,
            policies: admin_policy.into_iter().collect(),
        })
    }
}
