//! The entry to create for a mapping that has none.

use super::{EntryNames, Subject, UnsupportedCause};
use crate::aws_auth::{EntryType, RoleUser};

/// IAM Identity Center names its roles so, and always gives them a path.
const SSO_PREFIX: &str = "awsreservedsso_";

/// An access entry that EKS accepts.
#[derive(Debug, Clone, PartialEq)]
pub struct NewEntry {
    pub principal: Principal,
    pub entry_type: EntryType,
    pub type_basis: TypeBasis,
    pub names: EntryNames,
}

/// The principal of an access entry.
#[derive(Debug, Clone, PartialEq)]
pub enum Principal {
    /// The ARN, as IAM spells it.
    Arn(String),
    /// A role with a path that aws-auth hides, so that IAM has to be asked for its ARN.
    RoleNamed(String),
}

/// How an entry's type was chosen.
#[derive(Debug, Clone, PartialEq)]
pub enum TypeBasis {
    /// The mapping allows no other.
    Mapping,
    UsedBy(Vec<RoleUser>),
    /// AWS shows that the nodes can be neither Fargate's nor hybrid.
    Elimination,
    /// The type is a guess: these other types would fit the mapping too.
    Guess(Vec<EntryType>),
}

impl NewEntry {
    /// Builds the entry for a mapping. Also returns the parts of the mapping that the entry cannot
    /// have.
    pub(super) fn new(
        subject: &Subject,
    ) -> Result<(Self, Vec<UnsupportedCause>), UnsupportedCause> {
        let users = subject
            .facts
            .map_or(&[][..], |facts| facts.role_users(&subject.mapping.arn));
        let (entry_type, type_basis) = choose_type(subject, users)?;
        if entry_type != EntryType::Standard && subject.is_of_another_account() {
            return Err(UnsupportedCause::NodeOfAnotherAccount);
        }
        let (names, causes) = EntryNames::new(subject, &entry_type);
        let entry = Self {
            principal: Principal::new(subject, users)?,
            entry_type,
            type_basis,
            names,
        };
        Ok((entry, causes))
    }
}

fn choose_type(
    subject: &Subject,
    users: &[RoleUser],
) -> Result<(EntryType, TypeBasis), UnsupportedCause> {
    let mut candidates = EntryType::candidates_for(subject.mapping, users);
    let was_ambiguous = candidates.len() > 1;
    if let Some(facts) = subject.facts.filter(|_| users.is_empty()) {
        candidates.retain(|candidate| match candidate {
            EntryType::FargateLinux => false,
            EntryType::HybridLinux => facts.takes_hybrid_nodes,
            _ => true,
        });
    }
    let (likeliest, others) = candidates
        .split_first()
        .ok_or(UnsupportedCause::UsernameOfNode)?;
    let basis = if !others.is_empty() {
        TypeBasis::Guess(others.to_vec())
    } else if !users.is_empty() {
        TypeBasis::UsedBy(users.to_vec())
    } else if was_ambiguous {
        TypeBasis::Elimination
    } else {
        TypeBasis::Mapping
    };
    Ok((likeliest.clone(), basis))
}

impl Principal {
    fn new(subject: &Subject, users: &[RoleUser]) -> Result<Self, UnsupportedCause> {
        let in_entry = subject
            .facts
            .and_then(|facts| facts.find_entry_arn(&subject.mapping.arn));
        if let Some(arn) = users.first().map(|user| &user.role_arn).or(in_entry) {
            return Ok(Self::Arn(arn.clone()));
        }
        if let Some(twin) = &subject.twin {
            return Ok(Self::Arn(twin.as_iam_spells_it()));
        }
        let is_sso = |name: &&str| name.to_lowercase().starts_with(SSO_PREFIX);
        match subject.arn.role_name().filter(is_sso) {
            Some(_) if subject.is_of_another_account() => Err(UnsupportedCause::UnknownPath),
            Some(name) => Ok(Self::RoleNamed(name.to_owned())),
            None => Ok(Self::Arn(subject.arn.as_iam_spells_it())),
        }
    }
}
