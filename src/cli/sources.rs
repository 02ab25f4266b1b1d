//! Where commands get their objects: a cluster, several, or a dump.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use futures::StreamExt;
use kube::Client;

use super::io;
use crate::daemon::PolicySource;
use crate::engine::scan::{Inventory, StoredObject, is_of_interest};
use crate::policy::Policy;
use crate::sources::cluster::client;
use crate::sources::cluster::inventory;
use crate::sources::dump;

const CLUSTERS_AT_ONCE: usize = 16;

#[derive(Debug, clap::Args)]
pub struct Connection {
    /// The kubeconfig file [default: as kubectl finds it]
    #[arg(long, value_name = "FILE", global = true)]
    pub kubeconfig: Option<PathBuf>,
    /// The context [default: the current one]
    #[arg(long, global = true)]
    pub context: Option<String>,
}

impl Connection {
    pub fn is_given(&self) -> bool {
        self.kubeconfig.is_some() || self.context.is_some()
    }

    pub async fn open(&self) -> anyhow::Result<(Client, String)> {
        let client::ContextClient {
            client,
            context: name,
        } = client::for_command(self.kubeconfig.as_deref(), self.context.as_deref()).await?;
        inventory::check_reachable(&client).await?;
        Ok((client, name))
    }
}

#[derive(Debug, clap::Args)]
pub struct Installation {
    /// The namespace that fieldguard runs in, for its ledger [default: found in the cluster]
    #[arg(short, long, global = true)]
    pub namespace: Option<String>,
    /// The policy file [default: the installed policy, if there is one]
    #[arg(long, value_name = "FILE", global = true)]
    pub policy: Option<PathBuf>,
}

impl Installation {
    pub fn policy(&self) -> anyhow::Result<Option<Policy>> {
        self.policy
            .as_ref()
            .map(|file| {
                PolicySource {
                    file: Some(file.clone()),
                    ..Default::default()
                }
                .load()
            })
            .transpose()
    }
}

/// An open cluster, with its objects read.
pub struct Visit {
    pub client: Client,
    pub namespace: String,
    pub inventory: Inventory,
}

pub async fn visit(
    connection: &Connection,
    namespace: Option<&str>,
    policy: Option<Policy>,
) -> anyhow::Result<Visit> {
    let (client, name) = connection.open().await?;
    let namespace = inventory::guard_namespace(&client, namespace).await;
    let inventory = inventory::read(&client, name, &namespace, policy).await;
    Ok(Visit {
        client,
        namespace,
        inventory,
    })
}

#[derive(Debug, clap::Args)]
pub struct Fleet {
    /// The kubeconfig file [default: as kubectl finds it]
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// A context; repeat it for several [default: the current one]
    #[arg(long)]
    pub context: Vec<String>,
    /// Every context in the kubeconfig
    #[arg(long, conflicts_with = "context")]
    pub all_contexts: bool,
    #[command(flatten)]
    pub installation: Installation,
}

impl Fleet {
    pub fn is_given(&self) -> bool {
        self.kubeconfig.is_some() || !self.context.is_empty() || self.all_contexts
    }

    /// Visits each cluster side by side, and gives each one's name and outcome in the order asked for.
    pub async fn each<T, Work>(
        &self,
        work: impl Fn(Visit) -> Work,
    ) -> anyhow::Result<Vec<(String, anyhow::Result<T>)>>
    where
        Work: Future<Output = T>,
    {
        let policy = self.installation.policy()?;
        let contexts = match self.all_contexts {
            true => client::read_kubeconfig(self.kubeconfig.as_deref())?
                .contexts
                .into_iter()
                .map(|it| it.name)
                .collect(),
            false => self.context.clone(),
        };
        let visit_one = |context: Option<String>| {
            let connection = Connection {
                kubeconfig: self.kubeconfig.clone(),
                context,
            };
            let (namespace, policy) = (self.installation.namespace.clone(), policy.clone());
            // A task each, since a credential plugin blocks while it runs.
            let task =
                tokio::spawn(async move { visit(&connection, namespace.as_deref(), policy).await });
            async { task.await? }
        };
        if contexts.len() <= 1 {
            let visit = visit_one(contexts.first().cloned()).await?;
            return Ok(vec![(
                visit.inventory.source.clone(),
                Ok(work(visit).await),
            )]);
        }
        let (work, visit_one) = (&work, &visit_one);
        let visits = futures::stream::iter(contexts.iter().enumerate()).map(
            |(position, context)| async move {
                let outcome = match visit_one(Some(context.clone())).await {
                    Ok(visit) => Ok(work(visit).await),
                    Err(error) => Err(error),
                };
                (position, context.clone(), outcome)
            },
        );
        let mut finishing = visits.buffer_unordered(CLUSTERS_AT_ONCE);
        let mut done = Vec::new();
        while let Some((position, context, outcome)) = finishing.next().await {
            io::tell(&format!(
                "[{}/{}] {context}: {}",
                done.len() + 1,
                contexts.len(),
                if outcome.is_ok() { "read" } else { "failed" }
            ));
            done.push((position, context, outcome));
        }
        done.sort_by_key(|(position, ..)| *position);
        Ok(done
            .into_iter()
            .map(|(_, context, outcome)| (context, outcome))
            .collect())
    }
}

pub fn objects_in(file: &Path) -> anyhow::Result<Vec<StoredObject>> {
    dump::objects(&io::read(file)?).with_context(|| format!("cannot read {}", io::name_of(file)))
}

pub fn read_dump(file: &Path, policy: Option<Policy>) -> anyhow::Result<Inventory> {
    let (source, policy, mut objects) = (
        io::name_of(file),
        policy.unwrap_or_default(),
        objects_in(file)?,
    );
    let has_claims = |stored: &StoredObject| {
        stored
            .with_object(|object| Ok(object.has_managed_fields()))
            .unwrap_or(true)
    };
    ensure!(
        objects.iter().any(has_claims),
        "{source} has no managedFields; make the dump with `kubectl get --show-managed-fields`"
    );
    objects.retain(|stored| {
        stored
            .with_object(|object| Ok(is_of_interest(&stored.target, object, &policy)))
            .unwrap_or(true)
    });
    let notes = vec!["Only the objects in the dump were scanned.".to_owned()];
    Ok(Inventory {
        source,
        objects,
        policy,
        notes,
        ..Inventory::default()
    })
}
