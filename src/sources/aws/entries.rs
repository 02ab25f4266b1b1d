//! Describing access entries. A cluster may have thousands, so each caller asks for few.

use std::collections::BTreeSet;
use std::time::Instant;

use aws_sdk_eks::types::AssociatedAccessPolicy;
use futures::{FutureExt, StreamExt, TryStreamExt};

use super::calls::{call, concurrently, list, unless_gone};
use super::known_types::KnownTypes;
use super::{AwsError, Eks};
use crate::aws_auth::{
    ADMIN_POLICY, AccessEntry, AccessFacts, EntryType, Grants, Policies, PolicyScope,
    StackResource, policy_name, principal_id,
};

/// The most that EKS allows.
const PAGE_SIZE: i32 = 100;
/// Up to this many entries are described for their tags alone.
const MOST_SEARCHED: usize = 100;

/// How much a command reads of each access entry.
#[derive(Clone, Copy, PartialEq)]
pub enum EntryDetail {
    /// Only each entry's type is read, as the guard does with its own permissions.
    Type,
    Grants,
}

impl Eks {
    /// Adds the type of each entry to `known` as it comes, so that a run that is cut short still helps
    /// the next. A call that fails goes into `failures` if its [`principal_id`] is `wanted`.
    pub async fn describe_types(
        &self,
        principals: &[String],
        wanted: &BTreeSet<String>,
        known: &mut KnownTypes,
        failures: &mut Vec<AwsError>,
    ) {
        let mut answers = concurrently(principals, |arn| {
            self.describe_entry(arn, EntryDetail::Type)
                .map(move |answer| (arn, answer))
        });
        while let Some((arn, answer)) = answers.next().await {
            match answer {
                Ok(Some(entry)) => known.add(arn, Some(entry.entry_type), Instant::now()),
                Ok(None) => known.remove(arn),
                Err(error) => {
                    known.add(arn, None, Instant::now());
                    failures.extend(wanted.contains(&principal_id(arn)).then_some(error));
                }
            }
        }
    }

    /// Describes the entries of these principals, unless `facts` has as much of them already.
    pub async fn add_entries(
        &self,
        facts: &mut AccessFacts,
        principals: impl IntoIterator<Item = impl AsRef<str>>,
        detail: EntryDetail,
    ) -> Result<(), AwsError> {
        let is_read = |arn: &String| {
            facts
                .entry_for(arn)
                .is_some_and(|entry| detail == EntryDetail::Type || entry.grants.is_some())
        };
        let listed = principals
            .into_iter()
            .filter_map(|arn| facts.find_entry_arn(arn.as_ref()));
        let arns: BTreeSet<String> = listed.filter(|arn| !is_read(arn)).cloned().collect();
        let entries: Vec<_> = concurrently(&arns, |arn| self.describe_entry(arn, detail))
            .try_collect()
            .await?;
        for (arn, entry) in arns.iter().zip(entries) {
            match entry {
                Some(entry) => facts.add_entry(entry),
                None => drop(facts.remove_entry(arn)),
            }
        }
        Ok(())
    }

    /// Describes further entries until one is an administrator's. Returns false if none is.
    pub async fn add_other_administrator(&self, facts: &mut AccessFacts) -> Result<bool, AwsError> {
        for arn in self.list_admin_policy_holders(facts).await? {
            if facts
                .entry_for(&arn)
                .is_none_or(|entry| entry.grants.is_none())
            {
                self.add_entries(facts, [&arn], EntryDetail::Grants).await?;
                if facts
                    .entry_for(&arn)
                    .is_some_and(AccessEntry::is_cluster_admin)
                {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Describes the entries that a CloudFormation stack has made, which only their tags tell. Where
    /// there are many entries, it looks only at those of node groups, of administrators, and of the
    /// principals that `matters` picks.
    pub async fn add_entries_of_stacks(
        &self,
        facts: &mut AccessFacts,
        matters: impl Fn(&str) -> bool,
    ) -> Result<(), AwsError> {
        let mut arns: Vec<String> = facts.entry_arns().cloned().collect();
        if arns.len() > MOST_SEARCHED {
            arns.retain(|arn| matters(arn));
            arns.extend(facts.roles_in_use().cloned());
            arns.extend(
                self.list_admin_policy_holders(facts)
                    .await?
                    .into_iter()
                    .take(MOST_SEARCHED),
            );
        }
        self.add_entries(facts, arns, EntryDetail::Type).await?;
        let of_stacks = facts
            .entries()
            .filter(|entry| entry.stack_resource.is_some());
        let arns: Vec<_> = of_stacks.map(|entry| entry.principal_arn.clone()).collect();
        self.add_entries(facts, arns, EntryDetail::Grants).await
    }

    /// The principals that have the admin policy, in any scope.
    async fn list_admin_policy_holders(
        &self,
        facts: &AccessFacts,
    ) -> Result<Vec<String>, AwsError> {
        let Some(partition) = facts.entry_arns().find_map(|arn| arn.split(':').nth(1)) else {
            return Ok(Vec::new());
        };
        self.list_entries(Some(format!(
            "arn:{partition}:eks::aws:cluster-access-policy/{ADMIN_POLICY}"
        )))
        .await
    }

    /// The ARN of each entry, or of each that has this policy.
    pub(super) async fn list_entries(
        &self,
        policy_arn: Option<String>,
    ) -> Result<Vec<String>, AwsError> {
        let request = self
            .client
            .list_access_entries()
            .cluster_name(&self.cluster)
            .set_associated_policy_arn(policy_arn)
            .max_results(PAGE_SIZE);
        let send = |token| request.clone().set_next_token(token).send();
        list("eks:ListAccessEntries", send, |page| {
            (page.access_entries, page.next_token)
        })
        .await
    }

    /// None if the entry was deleted since the list.
    async fn describe_entry(
        &self,
        arn: &str,
        detail: EntryDetail,
    ) -> Result<Option<AccessEntry>, AwsError> {
        let request = self
            .client
            .describe_access_entry()
            .cluster_name(&self.cluster)
            .principal_arn(arn);
        let answer = unless_gone(call("eks:DescribeAccessEntry", || request.clone().send()).await)?;
        let Some(described) = answer.and_then(|answer| answer.access_entry) else {
            return Ok(None);
        };
        let entry_type = described.r#type().and_then(|name| name.parse().ok());
        let mut entry = AccessEntry::new(arn, entry_type.unwrap_or(EntryType::Standard));
        entry.stack_resource = StackResource::from_tags(|key| described.tags()?.get(key));
        if detail == EntryDetail::Grants {
            entry.grants = Some(Grants {
                policies: if entry.is_for_nodes() {
                    Policies::new()
                } else {
                    self.list_policies(arn).await?
                },
                username: described.username,
                groups: described.kubernetes_groups.into_iter().flatten().collect(),
            });
        }
        Ok(Some(entry))
    }

    async fn list_policies(&self, arn: &str) -> Result<Policies, AwsError> {
        let request = self
            .client
            .list_associated_access_policies()
            .cluster_name(&self.cluster)
            .principal_arn(arn);
        let send = |token| request.clone().set_next_token(token).send();
        let listed = list("eks:ListAssociatedAccessPolicies", send, |page| {
            (page.associated_access_policies, page.next_token)
        });
        let policies = unless_gone(listed.await)?.unwrap_or_default();
        Ok(policies.iter().filter_map(read_policy).collect())
    }
}

fn read_policy(policy: &AssociatedAccessPolicy) -> Option<(String, PolicyScope)> {
    let scope = policy.access_scope()?;
    let scope = PolicyScope::new(scope.r#type()?.as_str(), scope.namespaces().to_vec());
    Some((policy_name(policy.policy_arn()?).to_owned(), scope))
}
