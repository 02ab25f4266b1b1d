//! Reading add-ons from the EKS API.

use anyhow::Context;
use aws_sdk_eks::types::AddonIssue;
use serde_json::Value;

use super::calls::{call, list};
use super::{AwsError, Eks};
use crate::eks::installed::{HealthIssue, InstalledAddon, PodIdentity};
use crate::sources::addon_values::{as_map, association_id, health_issue};

impl Eks {
    /// Lists the add-ons, each with its schema. An add-on that is deleted meanwhile is left out.
    pub async fn addons(&self) -> anyhow::Result<Vec<InstalledAddon>> {
        let request = self.client.list_addons().cluster_name(&self.cluster);
        let send = |token| request.clone().set_next_token(token).send();
        let names = list("eks:ListAddons", send, |page| {
            (page.addons, page.next_token)
        })
        .await?;
        let mut installed_addons = Vec::new();
        for name in names {
            let Some(mut installed) = self.addon(&name).await? else {
                continue;
            };
            if let Some(version) = &installed.version {
                installed.schema = self.schema(&name, version).await?;
            }
            installed_addons.push(installed);
        }
        Ok(installed_addons)
    }

    /// Describes one add-on, without its schema. None if the cluster does not have it.
    pub async fn addon(&self, name: &str) -> anyhow::Result<Option<InstalledAddon>> {
        let request = self
            .client
            .describe_addon()
            .cluster_name(&self.cluster)
            .addon_name(name);
        let answer = match call("eks:DescribeAddon", || request.clone().send()).await {
            // A cluster that does not exist gets the same code.
            Err(error) if error.is_not_found() && !error.to_string().contains("No cluster") => {
                return Ok(None);
            }
            outcome => outcome?,
        };
        let addon = answer
            .addon
            .context("eks:DescribeAddon answered with no add-on")?;
        self.check_account(addon.addon_arn().unwrap_or_default())?;
        let mut pod_identities = Vec::new();
        for arn in addon.pod_identity_associations() {
            pod_identities.push(self.pod_identity(arn).await?);
        }
        let values = as_map(Value::from(addon.configuration_values))
            .with_context(|| format!("cannot read the values that EKS has for {name}"))?;
        let issues = addon.health.iter().flat_map(|health| health.issues());
        Ok(Some(InstalledAddon {
            name: name.to_owned(),
            cluster: Some(self.cluster.clone()),
            region: Some(self.region.clone()),
            version: addon.addon_version,
            namespace: addon.namespace_config.and_then(|config| config.namespace),
            values,
            role: addon
                .service_account_role_arn
                .filter(|role| !role.is_empty()),
            pod_identities,
            tags: addon.tags.into_iter().flatten().collect(),
            status: addon.status.map(|status| status.to_string()),
            issues: issues.map(read_issue).collect(),
            schema: None,
        }))
    }

    async fn pod_identity(&self, arn: &str) -> Result<PodIdentity, AwsError> {
        let id = association_id(arn);
        let request = self.client.describe_pod_identity_association();
        let request = request.cluster_name(&self.cluster).association_id(id);
        let answer = call("eks:DescribePodIdentityAssociation", || {
            request.clone().send()
        })
        .await?;
        let grant = answer
            .association
            .and_then(|found| found.service_account.zip(found.role_arn));
        Ok(match grant {
            Some((service_account, role)) => PodIdentity::Known {
                service_account,
                role,
            },
            None => PodIdentity::Unknown { id: id.to_owned() },
        })
    }
}

fn read_issue(issue: &AddonIssue) -> HealthIssue {
    let code = issue.code().map(ToString::to_string).unwrap_or_default();
    health_issue(code, issue.message().unwrap_or_default().to_owned())
}
