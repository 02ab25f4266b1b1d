//! How a cluster lets people in besides aws-auth: as the policy declares it, and as AWS reports it.

use super::entry_type::EntryType;
use super::facts::{AccessFacts, AccessPart, EntryStatus, RoleUser};
use super::mapping::Mapping;
use crate::policy::{AuthenticationMode, AwsAuthPolicy};

/// The one place where the policy's word and AWS's facts are put together.
#[derive(Debug, Clone, Copy)]
pub struct AccessSetup<'a> {
    pub policy: &'a AwsAuthPolicy,
    /// None without `--aws`.
    pub facts: Option<&'a AccessFacts>,
}

impl<'a> AccessSetup<'a> {
    /// False if the cluster uses access entries alone.
    pub fn reads_aws_auth(&self) -> bool {
        let declared = self.policy.authentication_mode;
        let facts = self
            .facts
            .filter(|facts| !facts.unread.contains(&AccessPart::Mode));
        facts.map_or(declared, |facts| facts.mode) != AuthenticationMode::Api
    }

    /// Whether an access entry stands in for the mapping, so that it may go.
    pub fn is_migrated(&self, mapping: &Mapping) -> bool {
        if self.entry_status(mapping) == EntryStatus::Fitting
            || self.has_undescribed_entry(&mapping.arn)
        {
            return true;
        }
        // The list is taken on trust, except where AWS shows that nodes would pay for its mistake.
        self.policy.has_access_entry(&mapping.arn) && self.role_users(mapping).is_empty()
    }

    /// Whether this ARN has a standard access entry. The caller is a person who has no mapping.
    pub fn has_standard_entry(&self, arn: &str) -> bool {
        let entry = self.facts.and_then(|facts| facts.entry_for(arn));
        let is_standard = entry.is_some_and(|entry| entry.entry_type == EntryType::Standard);
        is_standard || self.has_undescribed_entry(arn) || self.policy.has_access_entry(arn)
    }

    /// An entry of unknown type counts as fitting. It overrides its mapping already, so a wrong guess
    /// only leaves a broken entry unreported.
    fn has_undescribed_entry(&self, arn: &str) -> bool {
        self.facts
            .is_some_and(|facts| facts.has_undescribed_entry(arn))
    }

    pub fn entry_status(&self, mapping: &Mapping) -> EntryStatus {
        // No entry can stand for a whole account.
        let facts = self.facts.filter(|_| !mapping.is_for_account());
        let status = facts.map(|facts| facts.entry_status(mapping));
        status.unwrap_or_default()
    }

    /// The node groups and Fargate profiles that are known to use the mapping's role.
    pub fn role_users(&self, mapping: &Mapping) -> &'a [RoleUser] {
        self.facts
            .map_or(&[], |facts| facts.role_users(&mapping.arn))
    }
}
