//! The flags that several commands share.
//!
//! The types have plain comments, since clap would take a doc comment for the command's own.

use std::path::PathBuf;

use jiff::Timestamp;
use kube::Client;

use super::terminal;
use crate::addons::Catalogue;
use crate::commands::audit::{self, Collector};
use crate::commands::connection_flags::ConnectionFlags;
use crate::commands::inventory::{Inventory, Note};
use crate::policy::{Mode, Policy};
use crate::render::notes;
use crate::sources::audit_log;
use crate::sources::aws::{Eks, Location};
use crate::sources::cluster::client::{self, ContextClient, Impersonation};
use crate::sources::cluster::installation::Installation;
use crate::sources::cluster::inventory;
use crate::sources::policy_file::PolicyFile;

// Which cluster to use.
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

    /// The EKS cluster that the context leads to.
    pub fn location(&self) -> Location {
        Location::from_context(self.kubeconfig.as_deref(), self.context.as_deref())
    }

    /// The flags for the context of this name, which is None inside a Pod.
    pub fn flags(&self, context: Option<&str>) -> ConnectionFlags {
        let location = self.location();
        ConnectionFlags {
            kubeconfig: self
                .kubeconfig
                .as_ref()
                .map(|file| file.display().to_string()),
            context: context.map(str::to_owned),
            is_cluster_of_context: location.cluster.is_some(),
            cluster: location.cluster,
            region: location.region,
            profile: location.profile,
            reads_aws: false,
            dump: None,
        }
    }

    /// This may run a credential plugin, so a command calls it once.
    pub async fn open(&self) -> anyhow::Result<ContextClient> {
        self.open_as(None).await
    }

    pub async fn open_as(
        &self,
        impersonation: Option<Impersonation>,
    ) -> anyhow::Result<ContextClient> {
        let cluster = client::for_command(
            self.kubeconfig.as_deref(),
            self.context.as_deref(),
            impersonation,
        )
        .await?;
        inventory::check_reachable(&cluster.client).await?;
        Ok(cluster)
    }
}

// Whether to read AWS, and for which EKS cluster.
#[derive(Debug, Clone, clap::Args)]
pub struct AwsFlags {
    /// Also read the EKS API, with the usual AWS credentials. Nothing is written
    #[arg(long)]
    pub aws: bool,
    /// The EKS cluster's name [default: from the kubeconfig context]
    #[arg(long, value_name = "NAME")]
    pub cluster: Option<String>,
}

impl AwsFlags {
    /// None without `--aws`.
    pub async fn connect(&self, connection: &Connection) -> anyhow::Result<Option<Eks>> {
        if !self.aws {
            return Ok(None);
        }
        let context = connection.location();
        let eks = Eks::connect(self.cluster.as_deref(), context.clone()).await?;
        let is_other = |named: &Option<String>, used: &String| {
            named.as_ref().is_some_and(|named| named != used)
        };
        if is_other(&context.cluster, &eks.cluster) || is_other(&context.region, &eks.region) {
            terminal::tell(&format!(
                "warning: reading {} in {} from AWS, but the kubeconfig context names another \
                 cluster or region",
                eks.cluster, eks.region
            ));
        }
        Ok(Some(eks))
    }

    /// Puts the EKS cluster that was read, or named, in the place of the context's own.
    pub fn complete(&self, flags: &mut ConnectionFlags, eks: Option<&Eks>) {
        if self.cluster.is_some() {
            flags.cluster = self.cluster.clone();
            flags.region = None;
            flags.profile = None;
            flags.is_cluster_of_context = false;
        }
        if let Some(eks) = eks {
            flags.cluster = Some(eks.cluster.clone());
            flags.region = Some(eks.region.clone());
            flags.profile = eks.profile.clone();
            flags.is_cluster_of_context = self.cluster.is_none();
            flags.reads_aws = true;
        }
    }
}

// Where a command finds the guard's ledger and policy.
#[derive(Debug, Clone, Default, clap::Args)]
pub struct InstallationFlags {
    /// The namespace that fieldguard runs in, for its ledger [default: found in the cluster]
    #[arg(short, long, global = true)]
    pub namespace: Option<String>,
    /// The policy file, or a Helm values file [default: the installed policy, if there is one]
    #[arg(long, value_name = "FILE", global = true)]
    pub policy: Option<PathBuf>,
}

impl InstallationFlags {
    pub async fn find_in(&self, cluster: &ContextClient) -> Installation {
        Installation::find(&cluster.client, self.namespace.as_deref()).await
    }

    /// The policy from `--policy`.
    pub fn given_policy(&self, catalogue: &Catalogue) -> anyhow::Result<Option<Policy>> {
        let file = self.policy.as_deref().map(PolicyFile::at);
        file.map(|file| file.load(catalogue)).transpose()
    }

    /// The policy from `--policy`, else the installed one, else the default.
    pub async fn policy_in(
        &self,
        installation: &Installation,
        catalogue: &Catalogue,
    ) -> anyhow::Result<Policy> {
        if let Some(policy) = self.given_policy(catalogue)? {
            return Ok(policy);
        }
        match installation.policy(catalogue).await {
            Ok(installed) => Ok(installed
                .map(|installed| installed.policy)
                .unwrap_or_default()),
            Err(error) if error.is_forbidden() => {
                let namespace = installation.namespace.clone();
                terminal::tell(&notes::describe(&Note::PolicyForbidden { namespace }));
                Ok(Policy::default())
            }
            Err(error) => Err(error.into()),
        }
    }
}

// The policy by which `serve` and `check` judge.
#[derive(Debug, Clone, clap::Args)]
pub struct PolicyFlags {
    /// The policy file in YAML or JSON, or a Helm values file that holds it
    #[arg(long, value_name = "FILE", env = "FIELDGUARD_POLICY")]
    policy: Option<PathBuf>,
    /// Replace the policy's global mode
    #[arg(long, env = "FIELDGUARD_MODE")]
    mode: Option<Mode>,
    /// The strictest mode to use, whatever the policy says
    #[arg(long, value_name = "MODE", env = "FIELDGUARD_MAX_MODE")]
    max_mode: Option<Mode>,
}

impl From<PolicyFlags> for PolicyFile {
    fn from(flags: PolicyFlags) -> Self {
        Self {
            path: flags.policy,
            mode: flags.mode,
            max_mode: flags.max_mode,
        }
    }
}

// The audit log to replay.
#[derive(Debug, Clone, clap::Args)]
pub struct AuditFlags {
    /// The cluster's audit log, as CloudWatch exports it: files, folders, or - for standard input. Put it after any other argument
    #[arg(long, value_name = "FILE", num_args = 1..)]
    pub audit_log: Vec<PathBuf>,
}

impl AuditFlags {
    /// Does nothing without `--audit-log`. With a `client`, it first reads the objects that only the log shows
    /// to matter.
    pub async fn replay_into(
        &self,
        inventory: &mut Inventory,
        client: Option<&Client>,
        catalogue: &Catalogue,
    ) -> anyhow::Result<()> {
        if self.audit_log.is_empty() {
            return Ok(());
        }
        let log = audit_log::read(&self.audit_log, Collector::for_inventory(inventory))?;
        if let Some(client) = client {
            let unread = log.list_unread(inventory);
            inventory::add_by_name(inventory, client, &unread).await;
        }
        audit::replay_into(inventory, &log, catalogue, Timestamp::now());
        Ok(())
    }
}
