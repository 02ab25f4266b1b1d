//! Reading who gets into a cluster: its authentication mode, its access entries, and the roles of
//! its node groups and Fargate profiles.

use std::collections::{BTreeSet, HashSet};
use std::time::Instant;

use aws_sdk_eks::types::{AccessEntry as DescribedEntry, AccessScopeType, AssociatedAccessPolicy};
use futures::{FutureExt, Stream, StreamExt, TryStreamExt, stream};

use super::calls::{call, list};
use super::known_types::KnownTypes;
use super::{AwsError, Eks, Location};
use crate::aws_auth::access_entries::ADMIN_POLICY;
use crate::aws_auth::{
    AccessEntry, AccessFacts, AccessPart, EntryType, Grants, RoleUser, RoleUserKind, principal_id,
};
use crate::policy::AuthenticationMode;

/// Few, since the account's other clients share its rate limit.
const CALLS_AT_ONCE: usize = 4;
/// The most that EKS allows.
const PAGE_SIZE: i32 = 100;

/// What could be read of a cluster, before any access entry is described.
pub struct PartialReading {
    pub facts: AccessFacts,
    /// The ARN of each access entry.
    pub principals: Vec<String>,
    /// The calls that AWS refused. `facts` says what is unknown for want of them.
    pub refusals: Vec<AwsError>,
}

impl PartialReading {
    /// Goes on without this part if AWS refused it. Any other failure would only repeat itself.
    fn unless_refused<T>(
        &mut self,
        part: AccessPart,
        answer: Result<T, AwsError>,
    ) -> Result<Option<T>, AwsError> {
        match answer {
            Err(error) if error.is_refusal() => {
                self.facts.unread.insert(part);
                self.refusals.push(error);
                Ok(None)
            }
            answer => answer.map(Some),
        }
    }

    /// A node group or a profile that cannot be described leaves the others known.
    fn add_role_users(
        &mut self,
        answers: Result<Vec<RoleUserAnswer>, AwsError>,
    ) -> Result<(), AwsError> {
        for answer in self
            .unless_refused(AccessPart::RoleUsers, answers)?
            .into_iter()
            .flatten()
        {
            if let Some(Some(user)) = self.unless_refused(AccessPart::RoleUsers, answer)? {
                self.facts.add_role_user(user);
            }
        }
        Ok(())
    }
}

/// How much a command reads of each access entry.
#[derive(Clone, Copy, PartialEq)]
pub enum EntryDetail {
    /// Only each entry's type is read, as the guard does with its own permissions.
    Type,
    Grants,
}

/// None for a node group or a profile that was deleted since the list.
type RoleUserAnswer = Result<Option<RoleUser>, AwsError>;

impl Eks {
    /// Reads the access facts for the guard, which uses whatever part can be read.
    pub async fn read_access(&self) -> Result<PartialReading, AwsError> {
        let mut reading = PartialReading {
            facts: AccessFacts::new(AuthenticationMode::ApiAndConfigMap),
            principals: Vec::new(),
            refusals: Vec::new(),
        };
        if let Some(facts) =
            reading.unless_refused(AccessPart::Mode, self.describe_access().await)?
        {
            reading.facts = facts;
        }
        reading.add_role_users(self.node_groups().await)?;
        reading.add_role_users(self.fargate_profiles().await)?;
        let principals = self.principals_with_entries(reading.facts.mode).await;
        reading.principals = reading
            .unless_refused(AccessPart::Entries, principals)?
            .unwrap_or_default();
        Ok(reading)
    }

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
            self.describe_entry(arn).map(move |answer| (arn, answer))
        });
        while let Some((arn, answer)) = answers.next().await {
            match answer {
                Ok(Some(entry)) => known.add(arn, Some(read_type(&entry)), Instant::now()),
                Ok(None) => known.remove(arn),
                Err(error) => {
                    known.add(arn, None, Instant::now());
                    failures.extend(wanted.contains(&principal_id(arn)).then_some(error));
                }
            }
        }
    }

    /// Reads the access facts for a command, with the entries of these principals alone. It fails if
    /// anything cannot be read.
    pub async fn access_facts_on<'a>(
        &self,
        arns: impl IntoIterator<Item = &'a str>,
        detail: EntryDetail,
    ) -> Result<AccessFacts, AwsError> {
        let PartialReading {
            mut facts,
            mut principals,
            refusals,
        } = self.read_access().await?;
        if let Some(refusal) = refusals.into_iter().next() {
            return Err(refusal);
        }
        let wanted: HashSet<String> = arns.into_iter().map(principal_id).collect();
        principals.retain(|arn| wanted.contains(&principal_id(arn)));
        let entries = concurrently(&principals, |arn| self.entry(arn, detail));
        for entry in entries.try_collect::<Vec<_>>().await?.into_iter().flatten() {
            facts.add_entry(entry);
        }
        Ok(facts)
    }

    async fn describe_access(&self) -> Result<AccessFacts, AwsError> {
        const ACTION: &str = "eks:DescribeCluster";
        let unusable = |cause: String| AwsError::Failed {
            action: ACTION,
            cause,
        };
        let request = self.client.describe_cluster().name(&self.cluster);
        let answer = call(ACTION, || request.clone().send()).await?;
        let cluster = answer.cluster();
        let cluster = cluster.ok_or_else(|| unusable("the answer has no cluster".to_owned()))?;
        let arn = cluster.arn().unwrap_or_default();
        self.check_account(arn)?;

        let access = cluster.access_config();
        let mode = match access.and_then(|access| access.authentication_mode()) {
            Some(mode) => {
                let unknown = |_| unusable(format!("unknown authentication mode {mode}"));
                mode.as_str().parse().map_err(unknown)?
            }
            // The cluster is older than access entries.
            None => AuthenticationMode::ConfigMap,
        };
        let mut facts = AccessFacts::new(mode);
        facts.account = Location::from_arn(arn).account;
        facts.takes_hybrid_nodes = cluster
            .remote_network_config()
            .is_some_and(|networks| !networks.remote_node_networks().is_empty());
        Ok(facts)
    }

    async fn principals_with_entries(
        &self,
        mode: AuthenticationMode,
    ) -> Result<Vec<String>, AwsError> {
        // Such a cluster has none, and EKS refuses the call.
        if mode == AuthenticationMode::ConfigMap {
            return Ok(Vec::new());
        }
        let request = self
            .client
            .list_access_entries()
            .cluster_name(&self.cluster)
            .max_results(PAGE_SIZE);
        let send = |token| request.clone().set_next_token(token).send();
        list("eks:ListAccessEntries", send, |page| {
            (page.access_entries, page.next_token)
        })
        .await
    }

    async fn describe_entry(&self, arn: &str) -> Result<Option<DescribedEntry>, AwsError> {
        let request = self
            .client
            .describe_access_entry()
            .cluster_name(&self.cluster)
            .principal_arn(arn);
        let answer = unless_gone(call("eks:DescribeAccessEntry", || request.clone().send()).await)?;
        Ok(answer.and_then(|answer| answer.access_entry))
    }

    async fn entry(&self, arn: &str, detail: EntryDetail) -> Result<Option<AccessEntry>, AwsError> {
        let Some(entry) = self.describe_entry(arn).await? else {
            return Ok(None);
        };
        let entry_type = read_type(&entry);
        let mut grants = None;
        if detail == EntryDetail::Grants {
            grants = Some(Grants {
                is_cluster_admin: entry_type == EntryType::Standard && self.is_admin(arn).await?,
                username: entry.username,
                groups: entry.kubernetes_groups.into_iter().flatten().collect(),
            });
        }
        Ok(Some(AccessEntry {
            principal_arn: arn.to_owned(),
            entry_type,
            grants,
        }))
    }

    async fn is_admin(&self, arn: &str) -> Result<bool, AwsError> {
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
        Ok(policies.iter().any(makes_cluster_admin))
    }

    async fn node_groups(&self) -> Result<Vec<RoleUserAnswer>, AwsError> {
        let request = self.client.list_nodegroups().cluster_name(&self.cluster);
        let send = |token| request.clone().set_next_token(token).send();
        let names = list("eks:ListNodegroups", send, |page| {
            (page.nodegroups, page.next_token)
        })
        .await?;
        Ok(concurrently(&names, |name| self.node_group(name))
            .collect()
            .await)
    }

    async fn node_group(&self, name: &str) -> RoleUserAnswer {
        let request = self
            .client
            .describe_nodegroup()
            .cluster_name(&self.cluster)
            .nodegroup_name(name);
        let answer = unless_gone(call("eks:DescribeNodegroup", || request.clone().send()).await)?;
        let Some(group) = answer.and_then(|answer| answer.nodegroup) else {
            return Ok(None);
        };
        let kind = match group.ami_type() {
            Some(image) if image.as_str().starts_with("WINDOWS") => RoleUserKind::WindowsNodeGroup,
            _ => RoleUserKind::NodeGroup,
        };
        Ok(group.node_role.map(|role_arn| RoleUser {
            kind,
            name: name.to_owned(),
            role_arn,
        }))
    }

    async fn fargate_profiles(&self) -> Result<Vec<RoleUserAnswer>, AwsError> {
        let request = self
            .client
            .list_fargate_profiles()
            .cluster_name(&self.cluster);
        let send = |token| request.clone().set_next_token(token).send();
        let names = match list("eks:ListFargateProfiles", send, |page| {
            (page.fargate_profile_names, page.next_token)
        })
        .await
        {
            Err(error) if error.is_unavailable_in_region() => Vec::new(),
            listed => listed?,
        };
        Ok(concurrently(&names, |name| self.fargate_profile(name))
            .collect()
            .await)
    }

    async fn fargate_profile(&self, name: &str) -> RoleUserAnswer {
        let request = self
            .client
            .describe_fargate_profile()
            .cluster_name(&self.cluster)
            .fargate_profile_name(name);
        let answer =
            unless_gone(call("eks:DescribeFargateProfile", || request.clone().send()).await)?;
        let role = answer.and_then(|answer| answer.fargate_profile?.pod_execution_role_arn);
        Ok(role.map(|role_arn| RoleUser {
            kind: RoleUserKind::FargateProfile,
            name: name.to_owned(),
            role_arn,
        }))
    }
}

/// The answers come in the order of the names.
fn concurrently<'n, Call: Future>(
    names: impl IntoIterator<Item = &'n String>,
    call: impl FnMut(&'n String) -> Call,
) -> impl Stream<Item = Call::Output> {
    stream::iter(names).map(call).buffered(CALLS_AT_ONCE)
}

/// None for what was deleted between the list and this call.
fn unless_gone<T>(answer: Result<T, AwsError>) -> Result<Option<T>, AwsError> {
    match answer {
        Err(error) if error.is_not_found() => Ok(None),
        answer => answer.map(Some),
    }
}

fn read_type(entry: &DescribedEntry) -> EntryType {
    let parsed = entry.r#type().and_then(|name| name.parse().ok());
    parsed.unwrap_or(EntryType::Standard)
}

fn makes_cluster_admin(policy: &AssociatedAccessPolicy) -> bool {
    let name = policy.policy_arn().and_then(|arn| arn.rsplit('/').next());
    let scope = policy.access_scope().and_then(|scope| scope.r#type());
    name == Some(ADMIN_POLICY) && scope == Some(&AccessScopeType::Cluster)
}
