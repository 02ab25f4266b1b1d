//! Reading one cluster, or several side by side.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::ensure;
use futures::{StreamExt, stream};
use kube::Client;

use super::flags::{Connection, InstallationFlags};
use super::terminal;
use crate::addons::Catalogue;
use crate::commands::connection_flags::ConnectionFlags;
use crate::commands::inventory::{Failure, Inventory};
use crate::policy::Policy;
use crate::render::fleet::ClusterResult;
use crate::sources::cluster::installation::Installation;
use crate::sources::cluster::{client, gaps, inventory};
use crate::text::glob::{any_glob, glob};

const CLUSTERS_AT_ONCE: usize = 16;

// Which clusters to read.
#[derive(Debug, clap::Args)]
pub struct Fleet {
    /// The kubeconfig file [default: as kubectl finds it]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// A context, or a pattern in which * is a wildcard; repeat it for several [default: the current one]
    #[arg(long)]
    context: Vec<String>,
    /// Every context in the kubeconfig
    #[arg(long, conflicts_with = "context")]
    all_contexts: bool,
    #[command(flatten)]
    pub installation: InstallationFlags,
}

/// A cluster whose objects have been read, and that is still open.
pub struct OpenCluster {
    pub client: Client,
    pub installation: Installation,
    pub inventory: Inventory,
}

impl OpenCluster {
    /// Opens a cluster. With no `policy`, it uses the installed one.
    pub async fn to(
        connection: &Connection,
        namespace: Option<&str>,
        policy: Option<Policy>,
        catalogue: &Catalogue,
    ) -> anyhow::Result<Self> {
        let cluster = connection.open().await?;
        let installation = Installation::find(&cluster.client, namespace).await;
        let mut inventory = inventory::read_guard(&cluster, &installation, policy, catalogue).await;
        let kinds = inventory::guarded_kinds(&mut inventory, &cluster.client).await;
        inventory::add_objects(&mut inventory, &cluster.client, &kinds, catalogue).await;
        inventory::add_overrides(&mut inventory, &installation).await;
        gaps::add_note(&mut inventory, &cluster.client, &installation, catalogue).await;
        inventory.flags = connection.flags(cluster.kube_context());
        Ok(Self {
            client: cluster.client,
            installation,
            inventory,
        })
    }
}

impl Fleet {
    /// The connection's own cluster, or all those of its kubeconfig.
    pub fn new(
        connection: &Connection,
        all_contexts: bool,
        installation: &InstallationFlags,
    ) -> Self {
        Self {
            kubeconfig: connection.kubeconfig.clone(),
            context: connection.context.iter().cloned().collect(),
            all_contexts,
            installation: installation.clone(),
        }
    }

    pub fn is_given(&self) -> bool {
        self.kubeconfig.is_some() || !self.context.is_empty() || self.all_contexts
    }

    pub fn is_several(&self) -> bool {
        self.all_contexts || self.context.len() > 1 || self.has_pattern()
    }

    fn has_pattern(&self) -> bool {
        self.context.iter().any(|name| name.contains('*'))
    }

    /// The connection to the context of this name, or else the current one.
    pub fn connection(&self, context: Option<String>) -> Connection {
        Connection {
            kubeconfig: self.kubeconfig.clone(),
            context,
        }
    }

    /// The flags for the first context that was named, or the current one, which need not be reachable.
    pub fn first_flags(&self) -> ConnectionFlags {
        let context = self.context.first();
        self.connection(context.cloned())
            .flags(context.map(String::as_str))
    }

    /// The first context that was named, or the current one.
    pub async fn visit_first(&self, catalogue: &Arc<Catalogue>) -> anyhow::Result<OpenCluster> {
        let policy = self.installation.given_policy(catalogue)?;
        self.visit(self.contexts()?.into_iter().next(), policy, catalogue)
            .await
    }

    /// As [`Self::run_on_each`], with each cluster's objects read.
    pub async fn visit_each<T>(
        &self,
        catalogue: &Arc<Catalogue>,
        work: impl AsyncFn(OpenCluster) -> anyhow::Result<T>,
        failed: impl Fn(String, Failure) -> T,
    ) -> anyhow::Result<Vec<T>> {
        let policy = self.installation.given_policy(catalogue)?;
        let visit =
            async |context| work(self.visit(context, policy.clone(), catalogue).await?).await;
        self.run_on_each(visit, failed).await
    }

    /// Returns what `work` makes of each context, in the order asked for. If one of several cannot be
    /// read, `failed` makes its result from its name. If the only one cannot, the command fails.
    pub async fn run_on_each<T>(
        &self,
        work: impl AsyncFn(Option<String>) -> anyhow::Result<T>,
        failed: impl Fn(String, Failure) -> T,
    ) -> anyhow::Result<Vec<T>> {
        let contexts = self.contexts()?;
        if contexts.len() <= 1 {
            return Ok(vec![work(contexts.first().cloned()).await?]);
        }

        let work_on = async |position: usize| {
            let outcome = work(Some(contexts[position].clone())).await;
            (
                position,
                outcome.map_err(|error| Failure::Source(format!("{error:#}"))),
            )
        };
        let mut outcomes = stream::iter(0..contexts.len())
            .map(&work_on)
            .buffer_unordered(CLUSTERS_AT_ONCE);
        let mut results = Vec::new();
        while let Some((position, outcome)) = outcomes.next().await {
            let context = &contexts[position];
            terminal::show_progress(&format!(
                "{} of {} clusters read",
                results.len() + 1,
                contexts.len()
            ));
            results.push((
                position,
                outcome.unwrap_or_else(|failure| failed(context.clone(), failure)),
            ));
        }
        terminal::show_progress("");
        results.sort_by_key(|(position, _)| *position);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    }

    /// What `work` makes of each context, under the context's name. A cluster that cannot be read does not end the command.
    pub async fn run_named<T>(
        &self,
        work: impl AsyncFn(&Connection) -> anyhow::Result<T>,
    ) -> anyhow::Result<Vec<ClusterResult<T>>> {
        ensure!(
            !self.all_contexts || self.context.is_empty(),
            "pass --context or --all-contexts, not both"
        );
        ensure!(
            !self.contexts()?.is_empty(),
            "the kubeconfig has no context"
        );
        let work_on = async |context: Option<String>| {
            let result = work(&self.connection(context.clone())).await;
            Ok((
                context.unwrap_or_default(),
                result.map_err(|error| Failure::Source(format!("{error:#}"))),
            ))
        };
        self.run_on_each(work_on, |name, failure| (name, Err(failure)))
            .await
    }

    /// Empty for the current one.
    fn contexts(&self) -> anyhow::Result<Vec<String>> {
        if !self.all_contexts && !self.has_pattern() {
            return Ok(self.context.clone());
        }
        let kubeconfig = client::read_kubeconfig(self.kubeconfig.as_deref())?;
        let names = kubeconfig.contexts.into_iter().map(|context| context.name);
        let names: Vec<_> = names
            .filter(|name| self.all_contexts || any_glob(&self.context, name))
            .collect();
        for pattern in &self.context {
            ensure!(
                names.iter().any(|name| glob(pattern, name)),
                "no context matches {pattern}; `kubectl config get-contexts` lists them"
            );
        }
        Ok(names)
    }

    /// Opens and reads one cluster, in a task of its own, so that several clusters are read on
    /// several threads.
    async fn visit(
        &self,
        context: Option<String>,
        policy: Option<Policy>,
        catalogue: &Arc<Catalogue>,
    ) -> anyhow::Result<OpenCluster> {
        let connection = self.connection(context);
        let namespace = self.installation.namespace.clone();
        let catalogue = catalogue.clone();
        let visit = async move {
            OpenCluster::to(&connection, namespace.as_deref(), policy, &catalogue).await
        };
        tokio::spawn(visit).await?
    }
}
