//! Reading who gets into a cluster: its authentication mode, the list of its access entries, and the
//! roles of its node groups and Fargate profiles.

use futures::StreamExt;

use super::calls::{call, concurrently, list, unless_gone};
use super::{AwsError, Eks, EntryDetail, Location};
use crate::aws_auth::{AccessFacts, AccessPart, RoleUser, RoleUserKind};
use crate::policy::AuthenticationMode;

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
        // Such a cluster has no entries, and EKS refuses the call.
        if reading.facts.mode != AuthenticationMode::ConfigMap {
            let principals = self.list_entries(None).await;
            reading.principals = reading
                .unless_refused(AccessPart::Entries, principals)?
                .unwrap_or_default();
        }
        Ok(reading)
    }

    /// Reads the access facts for a command, and describes the entries of these principals alone. It
    /// fails if anything cannot be read.
    pub async fn access_facts_on(
        &self,
        principals: impl IntoIterator<Item = impl AsRef<str>>,
        detail: EntryDetail,
    ) -> Result<AccessFacts, AwsError> {
        let reading = self.read_access().await?;
        if let Some(refusal) = reading.refusals.into_iter().next() {
            return Err(refusal);
        }
        let mut facts = reading.facts;
        for arn in &reading.principals {
            facts.add_undescribed_entry(arn);
        }
        self.add_entries(&mut facts, principals, detail).await?;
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
        let kind = RoleUserKind::for_image(group.ami_type().map_or("", |image| image.as_str()));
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
