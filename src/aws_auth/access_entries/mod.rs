//! The move from mappings to EKS access entries: which entry each mapping needs, and how far the
//! cluster has come.

mod gap;
mod names;
mod new_entry;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

pub use self::gap::{UnsupportedCause, UnsupportedGrant};
pub use self::names::{EntryNames, is_accepted_username};
pub use self::new_entry::{NewEntry, Principal, TypeBasis};
use super::access_entry::AccessEntry;
use super::arn::{self, Arn, ArnError};
use super::entry_type::EntryType;
use super::facts::AccessFacts;
use super::loss::{AccessLoss, Lost};
use super::mapping::Mapping;
use super::reading::Reading;
use crate::policy::AuthenticationMode;

/// What is left to do for each mapping, and what no entry can carry over.
#[derive(Debug, Default)]
pub struct Plan {
    /// None without facts from AWS.
    pub mode: Option<AuthenticationMode>,
    /// A step for each mapping in effect, in the order written.
    pub steps: Vec<MigrationStep>,
    pub gaps: Vec<UnsupportedGrant>,
}

/// One mapping's part of the move.
#[derive(Debug)]
pub struct MigrationStep {
    pub mapping: Mapping,
    pub progress: MigrationProgress,
    /// Whether a part of the mapping, or all of it, is among the gaps.
    pub has_gap: bool,
}

/// How far one mapping has come.
#[derive(Debug)]
pub enum MigrationProgress {
    ToCreate(NewEntry),
    Migrated(AccessEntry),
    /// The access entry has the right type, and lacks what is in `missing`.
    Incomplete {
        entry: AccessEntry,
        missing: EntryNames,
    },
    /// An entry's type cannot be changed, so it has to be deleted first.
    WrongType {
        entry: AccessEntry,
        wanted: Vec<EntryType>,
        /// None if no entry can stand for the mapping.
        replacement: Option<NewEntry>,
    },
    NoEquivalent,
}

/// The access entry that one mapping needs.
#[derive(Debug, Clone)]
pub struct NeededEntry {
    /// None if no entry can stand for the mapping.
    pub entry: Option<NewEntry>,
    /// The parts of the mapping that no entry can have.
    pub gaps: Vec<UnsupportedCause>,
}

/// A mapping that an access entry could name.
struct Subject<'s> {
    mapping: &'s Mapping,
    arn: Arn<'s>,
    /// The role's ARN with its path, if aws-auth has that too.
    twin: Option<Arn<'s>>,
    facts: Option<&'s AccessFacts>,
}

impl Plan {
    pub fn new(reading: &Reading, facts: Option<&AccessFacts>) -> Self {
        let mut plan = Self {
            mode: facts.map(|facts| facts.mode),
            ..Self::default()
        };
        let access = reading.access();
        // An entry needs a role's real ARN, which a twin that is written with its path has.
        let mut twins: HashMap<String, &str> = HashMap::new();
        for mapping in &reading.entries {
            match arn::find_error(mapping) {
                Some(ArnError::RoleWithPath { without_path })
                    if access.contains_key(&without_path.to_lowercase()) =>
                {
                    twins.insert(without_path.to_lowercase(), &mapping.arn);
                }
                Some(_) => plan.add_gap(mapping, UnsupportedCause::NeverMatches),
                None => {}
            }
        }
        for mapping in reading.effective() {
            let twin = twins.get(&mapping.id()).copied();
            let subject = Subject::new(mapping, twin, facts);
            let outcome = subject.and_then(|subject| subject.progress());
            let (progress, causes) =
                outcome.unwrap_or_else(|cause| (MigrationProgress::NoEquivalent, vec![cause]));
            plan.steps.push(MigrationStep {
                mapping: mapping.clone(),
                progress,
                has_gap: !causes.is_empty(),
            });
            for cause in causes {
                plan.add_gap(mapping, cause);
            }
        }
        plan
    }

    /// How many mappings still let someone in that no equal entry does.
    pub fn count_left(&self) -> usize {
        let is_left =
            |step: &&MigrationStep| !matches!(step.progress, MigrationProgress::Migrated(_));
        self.steps
            .iter()
            .filter(is_left)
            .filter(|_| self.mode != Some(AuthenticationMode::Api))
            .count()
    }

    fn add_gap(&mut self, mapping: &Mapping, cause: UnsupportedCause) {
        self.gaps.push(UnsupportedGrant {
            mapping: mapping.clone(),
            cause,
        });
    }
}

impl NeededEntry {
    pub fn new(mapping: &Mapping, facts: Option<&AccessFacts>) -> Self {
        match Subject::new(mapping, None, facts).and_then(|subject| NewEntry::new(&subject)) {
            Ok((entry, gaps)) => Self {
                entry: Some(entry),
                gaps,
            },
            Err(cause) => Self {
                entry: None,
                gaps: vec![cause],
            },
        }
    }
}

impl MigrationStep {
    /// Whether the mapping may go, once the plan's entries have been created.
    pub fn frees_mapping(&self) -> bool {
        !self.has_gap
            && matches!(
                self.progress,
                MigrationProgress::ToCreate(_) | MigrationProgress::Migrated(_)
            )
    }
}

impl<'s> Subject<'s> {
    fn new(
        mapping: &'s Mapping,
        twin: Option<&'s str>,
        facts: Option<&'s AccessFacts>,
    ) -> Result<Self, UnsupportedCause> {
        // Of the mappings in effect, only an account is no ARN.
        let arn = Arn::parse(&mapping.arn).ok_or(UnsupportedCause::WholeAccount)?;
        let resource = arn.resource.to_lowercase();
        if resource.starts_with("role/awsservicerolefor") {
            return Err(UnsupportedCause::ServiceLinkedRole);
        }
        if resource.starts_with("federated-user/") {
            return Err(UnsupportedCause::StsPrincipal);
        }
        if mapping.is_node() && arn.role_name().is_none() {
            return Err(UnsupportedCause::NodeWithoutRole);
        }
        Ok(Self {
            mapping,
            arn,
            twin: twin.and_then(Arn::parse),
            facts,
        })
    }

    /// How far the mapping has been migrated, and the parts of it that its entry cannot have.
    fn progress(&self) -> Result<(MigrationProgress, Vec<UnsupportedCause>), UnsupportedCause> {
        let facts = self.facts;
        let Some(entry) = facts
            .and_then(|facts| facts.entry_for(&self.mapping.arn))
            .cloned()
        else {
            let (entry, causes) = NewEntry::new(self)?;
            return Ok((MigrationProgress::ToCreate(entry), causes));
        };
        let (names, causes) = EntryNames::new(self, &entry.entry_type);
        let loss = facts.and_then(|facts| facts.find_loss_without(self.mapping));
        let missing = match loss.filter(|loss| !loss.is_only_of_username()) {
            Some(AccessLoss {
                lost: Lost::Type(wanted),
                ..
            }) => {
                let replacement = NewEntry::new(self).ok().map(|(entry, _)| entry);
                return Ok((
                    MigrationProgress::WrongType {
                        entry,
                        wanted,
                        replacement,
                    },
                    Vec::new(),
                ));
            }
            Some(AccessLoss {
                lost: Lost::Grants(mut lost),
                ..
            }) => {
                // The username matters only where it is all that the mapping gives.
                lost.username.take_if(|_| !self.mapping.groups.is_empty());
                names.select(&lost)
            }
            Some(_) | None => None,
        };
        let progress = match missing {
            Some(missing) => MigrationProgress::Incomplete { entry, missing },
            None => MigrationProgress::Migrated(entry),
        };
        Ok((progress, causes))
    }

    /// False if the cluster's account is unknown.
    fn is_of_another_account(&self) -> bool {
        let own_account = self.facts.and_then(|facts| facts.account.as_deref());
        own_account.is_some_and(|account| account != self.arn.account)
    }
}
