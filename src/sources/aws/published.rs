//! Reading what EKS publishes of an add-on: its versions, and the schema of each. Those are the same for
//! every cluster, so a process asks for each once.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Context;
use aws_sdk_eks::types::AddonVersionInfo;
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use super::calls::{call, list};
use super::{AwsError, Eks};
use crate::addons::Schema;
use crate::eks::versions::{AddonVersion, Published, Versions};
use crate::sources::addon_schema;

/// By the add-on's name and version.
static SCHEMAS: Answers<Option<Arc<Schema>>> = Answers::new();
/// By the add-on's name and the region, since a version reaches some regions before others.
static VERSIONS: Answers<Arc<Versions>> = Answers::new();

type Question = [String; 2];

/// The answers so far. Whoever asks while a call is under way waits for its answer.
struct Answers<T>(Mutex<BTreeMap<Question, Arc<OnceCell<T>>>>);

impl<T: Clone> Answers<T> {
    const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    /// A failure is not kept, since the next cluster may have other credentials.
    async fn get(
        &self,
        question: [&str; 2],
        ask: impl Future<Output = Result<T, AwsError>>,
    ) -> Result<T, AwsError> {
        let cell = self
            .0
            .lock()
            .entry(question.map(str::to_owned))
            .or_default()
            .clone();
        cell.get_or_try_init(|| ask).await.cloned()
    }
}

impl Eks {
    /// None if EKS has none that can be used, as for some add-ons from the Marketplace.
    pub async fn schema(
        &self,
        addon: &str,
        version: &str,
    ) -> Result<Option<Arc<Schema>>, AwsError> {
        let ask = async {
            let request = self.client.describe_addon_configuration();
            let request = request.addon_name(addon).addon_version(version);
            let answer = call("eks:DescribeAddonConfiguration", || request.clone().send()).await?;
            let schema = answer
                .configuration_schema()
                .and_then(|text| addon_schema::from_text(text).ok());
            Ok(schema.map(Arc::new))
        };
        SCHEMAS.get([addon, version], ask).await
    }

    /// The add-on's versions for every version of Kubernetes.
    pub async fn versions(&self, addon: &str) -> Result<Arc<Versions>, AwsError> {
        let ask = async {
            let request = self.client.describe_addon_versions().addon_name(addon);
            let send = |token| request.clone().set_next_token(token).send();
            let found = list("eks:DescribeAddonVersions", send, |page| {
                (page.addons, page.next_token)
            })
            .await?;
            let versions = found.iter().flat_map(|addon| addon.addon_versions());
            Ok(Arc::new(Versions::new(
                versions.filter_map(read_version).collect(),
            )))
        };
        VERSIONS.get([addon, &self.region], ask).await
    }

    /// Adds the add-on's versions, and the schemas of those that `choose` picks.
    pub async fn add_published(
        &self,
        published: &mut Published,
        addon: &str,
        choose: impl FnOnce(&Versions) -> Vec<String>,
    ) -> Result<(), AwsError> {
        let versions = self.versions(addon).await?;
        for version in choose(&versions) {
            if let Some(schema) = self.schema(addon, &version).await? {
                published
                    .schemas
                    .insert((addon.to_owned(), version), schema);
            }
        }
        published.versions.insert(addon.to_owned(), versions);
        Ok(())
    }

    pub async fn kubernetes_version(&self) -> anyhow::Result<String> {
        let request = self.client.describe_cluster().name(&self.cluster);
        let answer = call("eks:DescribeCluster", || request.clone().send()).await?;
        let cluster = answer
            .cluster
            .context("eks:DescribeCluster answered with no cluster")?;
        self.check_account(cluster.arn().unwrap_or_default())?;
        cluster
            .version
            .context("eks:DescribeCluster answered with no version")
    }
}

fn read_version(version: &AddonVersionInfo) -> Option<AddonVersion> {
    let list_kubernetes = |only_default: bool| {
        let fits = version
            .compatibilities()
            .iter()
            .filter(|fit| fit.default_version || !only_default);
        fits.filter_map(|fit| fit.cluster_version.clone()).collect()
    };
    Some(AddonVersion {
        name: version.addon_version.clone()?,
        fits: list_kubernetes(false),
        is_default_for: list_kubernetes(true),
    })
}
