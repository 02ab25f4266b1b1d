//! Making a client from a kubeconfig or from a Pod's service account.

use std::collections::btree_map::{BTreeMap, Entry};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};
use parking_lot::Mutex;

use super::{ServingClient, plugin, self_signed, throttling};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Stands for the name of a context where there is no kubeconfig.
const IN_CLUSTER: &str = "in-cluster";

/// A client, and the name of the kubeconfig context that it was made from.
pub struct ContextClient {
    pub client: Client,
    pub context: String,
}

impl ContextClient {
    /// What to give kubectl as `--context`. None inside a Pod.
    pub fn kube_context(&self) -> Option<&str> {
        Some(self.context.as_str()).filter(|name| *name != IN_CLUSTER)
    }
}

/// The user and groups to act as, in place of the kubeconfig's user.
pub struct Impersonation {
    pub user: String,
    pub groups: Vec<String>,
}

/// The server never picks up a kubeconfig that happens to be there.
pub async fn for_serving(kubeconfig: Option<&Path>) -> anyhow::Result<ServingClient> {
    let mut config = match kubeconfig {
        Some(file) => load_config(read_kubeconfig(Some(file))?, None).await?.1,
        None => Config::incluster().context("cannot use the Pod's service account")?,
    };
    config.connect_timeout = Some(CONNECT_TIMEOUT);
    let client = build(config.clone())?;
    Ok(ServingClient { client, config })
}

/// A client found as kubectl finds one.
pub async fn for_command(
    kubeconfig: Option<&Path>,
    context: Option<&str>,
    impersonation: Option<Impersonation>,
) -> anyhow::Result<ContextClient> {
    let names_no_cluster = kubeconfig.is_none() && context.is_none();
    let (context, mut config) = match read_kubeconfig(kubeconfig) {
        Ok(kubeconfig) => load_config(kubeconfig, context).await?,
        Err(_) if names_no_cluster && is_in_pod() => (IN_CLUSTER.to_owned(), Config::incluster()?),
        Err(error) => return Err(error),
    };
    if let Some(Impersonation { user, groups }) = impersonation {
        config.auth_info.impersonate = Some(user);
        config.auth_info.impersonate_groups = Some(groups);
    }
    plugin::resolve(&mut config.auth_info).await?;
    Ok(ContextClient {
        client: throttling::with_retries(build(config)?)?,
        context,
    })
}

pub fn is_in_pod() -> bool {
    std::env::var_os("KUBERNETES_SERVICE_HOST").is_some()
}

/// The given file, or else the one that kubectl would read. Each is parsed once, however many contexts it has.
pub fn read_kubeconfig(file: Option<&Path>) -> anyhow::Result<Kubeconfig> {
    static PARSED: Mutex<BTreeMap<Option<PathBuf>, Kubeconfig>> = Mutex::new(BTreeMap::new());
    let mut parsed = PARSED.lock();
    let entry = match parsed.entry(file.map(Path::to_owned)) {
        Entry::Occupied(known) => return Ok(known.get().clone()),
        Entry::Vacant(entry) => entry,
    };
    let kubeconfig = match file {
        Some(file) => Kubeconfig::read_from(file)
            .with_context(|| format!("cannot read --kubeconfig {}", file.display())),
        None => Kubeconfig::read()
            .context("cannot read a kubeconfig; set KUBECONFIG or pass --kubeconfig"),
    };
    Ok(entry.insert(kubeconfig?).clone())
}

/// Loads the kubeconfig. Also returns the name of the context.
async fn load_config(
    kubeconfig: Kubeconfig,
    context: Option<&str>,
) -> anyhow::Result<(String, Config)> {
    let name = context
        .or(kubeconfig.current_context.as_deref())
        .context("the kubeconfig has no current context; pass --context")?
        .to_owned();
    let exists = kubeconfig.contexts.iter().any(|known| known.name == name);
    ensure!(exists, "the kubeconfig has no context named {name}");
    let options = KubeConfigOptions {
        context: Some(name.clone()),
        ..Default::default()
    };
    let config = Config::from_custom_kubeconfig(kubeconfig, &options).await?;
    Ok((name, config))
}

fn build(mut config: Config) -> anyhow::Result<Client> {
    // Each job of the guard retries in its own way, and a command's retries must fit its deadline.
    config.default_retry = false;
    config.connect_timeout = Some(CONNECT_TIMEOUT);
    match self_signed::client(&config)? {
        Some(client) => Ok(client),
        None => Ok(Client::try_from(config)?),
    }
}
