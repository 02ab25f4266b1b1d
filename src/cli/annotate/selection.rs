//! The objects that `unlock`, `lock` or `release` is for: one by its name, or all of an add-on.

use anyhow::{Context, bail};
use kube::Client;

use crate::addons::Catalogue;
use crate::cli::flags::Connection;
use crate::cli::terminal;
use crate::commands::addon_objects;
use crate::commands::inventory::Note;
use crate::k8s::object::ObjectRef;
use crate::k8s::resource_name::ResourceName;
use crate::ledger::Deletion;
use crate::policy::{EKS, Owner};
use crate::render::{annotate as words, notes};
use crate::sources::cluster::annotate::{NotFound, ObjectHandle};
use crate::sources::cluster::client::{ContextClient, Impersonation};
use crate::sources::cluster::installation::Installation;
use crate::sources::cluster::{discovery, inventory};

const USUAL_NAMESPACE: &str = "kube-system";

/// What to annotate, and as whom. These are all the arguments of `lock`.
#[derive(clap::Args)]
pub struct Selection {
    /// Such as ds/aws-node, or configmap aws-auth
    #[arg(value_name = "KIND/NAME", num_args = 1..=2, required_unless_present = "addon")]
    object: Vec<String>,
    /// All the objects of this EKS add-on, such as vpc-cni
    #[arg(long, value_name = "NAME", conflicts_with = "object")]
    addon: Option<String>,
    /// The object's namespace [default: kube-system, and any for --addon]
    #[arg(short, long)]
    namespace: Option<String>,
    /// The user to impersonate, as with kubectl
    #[arg(long = "as", value_name = "USER")]
    user: Option<String>,
    /// A group to impersonate; repeat it for several
    #[arg(long = "as-group", value_name = "GROUP", requires = "user")]
    groups: Vec<String>,
    #[command(flatten)]
    connection: Connection,
}

/// What a selection comes to in a cluster.
pub struct Selected {
    client: Client,
    /// There is at least one.
    pub objects: Vec<ObjectHandle>,
    /// False if the add-on may have others, among those that could not be listed.
    pub is_complete: bool,
}

impl Selected {
    /// Finds an owner in the installed policy or, if there is none to read, among the presets.
    pub async fn owner_named(&self, name: &str) -> Option<Owner> {
        let installation = Installation::find(&self.client, None).await;
        let owners = match installation.policy(&Catalogue::built_in()).await {
            Ok(Some(installed)) => installed.policy.owners,
            Ok(None) | Err(_) => Owner::presets(),
        };
        owners.into_iter().find(|owner| owner.name == name)
    }
}

impl Selection {
    pub async fn resolve(&self) -> anyhow::Result<Selected> {
        self.resolve_in(&self.connect().await?).await
    }

    /// Has the ledger forget that the selected objects were deleted, and returns those objects.
    pub async fn release_deleted(
        &self,
        cluster: &ContextClient,
        released_owner: &str,
    ) -> anyhow::Result<Vec<ObjectRef>> {
        let mut named = None;
        if self.addon.is_none() {
            let (kind, name) = self.kind_and_name()?;
            named = Some((discovery::resolve(&cluster.client, &kind).await?, name));
        }
        let namespace = self.namespace.as_deref();
        let is_selected = |Deletion {
                               object,
                               addon,
                               owner,
                               ..
                           }: &Deletion| {
            if owner.as_ref().unwrap_or(&EKS.name) != released_owner {
                return false;
            }
            let is_in =
                |namespace: &str| object.namespace.is_empty() || object.namespace == namespace;
            match &named {
                Some((kind, name)) => {
                    kind.is(&object.group, &object.kind)
                        && object.name == *name
                        && is_in(namespace.unwrap_or(USUAL_NAMESPACE))
                }
                None => self.addon.as_ref() == Some(addon) && namespace.is_none_or(is_in),
            }
        };
        let installation = Installation::find(&cluster.client, None).await;
        let released = installation.release_deletions(is_selected).await;
        released.context("cannot release a deleted object, which is recorded in the ledger")
    }

    pub async fn resolve_in(&self, cluster: &ContextClient) -> anyhow::Result<Selected> {
        if let Some(addon) = &self.addon {
            return self.select_objects(addon, cluster).await;
        }
        let (kind, name) = self.kind_and_name()?;
        let client = cluster.client.clone();
        let kind = discovery::resolve(&client, &kind).await?;
        let namespace = self.namespace.as_deref().unwrap_or(USUAL_NAMESPACE);
        Ok(Selected {
            objects: vec![ObjectHandle::new(client.clone(), &kind, namespace, name)],
            client,
            is_complete: true,
        })
    }

    /// Fails on a malformed name before it calls the cluster.
    pub async fn connect(&self) -> anyhow::Result<ContextClient> {
        if self.addon.is_none() {
            self.kind_and_name()?;
        }
        let impersonation = self.user.clone().map(|user| Impersonation {
            user,
            groups: self.groups.clone(),
        });
        self.connection.open_as(impersonation).await
    }

    fn kind_and_name(&self) -> anyhow::Result<(ResourceName, &str)> {
        let words = match self.object.as_slice() {
            [both] => both.split_once('/'),
            [kind, name] => Some((kind.as_str(), name.as_str())),
            _ => None,
        };
        let is_one_object = |(kind, name): &(&str, &str)| {
            [kind, name]
                .iter()
                .all(|word| !word.is_empty() && !word.contains('/'))
        };
        let (kind, name) = words.filter(is_one_object).context(
            "name one object as KIND/NAME or KIND NAME, such as ds/aws-node, or give --addon NAME",
        )?;
        Ok((kind.parse().map_err(anyhow::Error::msg)?, name))
    }

    async fn select_objects(
        &self,
        addon: &str,
        cluster: &ContextClient,
    ) -> anyhow::Result<Selected> {
        let client = &cluster.client;
        let catalogue = Catalogue::built_in();
        let installation = Installation::find(client, None).await;
        let mut inventory = inventory::read_guard(cluster, &installation, None, &catalogue).await;
        // Their objects are of no use here, and may be most of the cluster.
        inventory.policy.owners.clear();
        let kinds = inventory::guarded_kinds(&mut inventory, client).await;
        inventory::add_objects(&mut inventory, client, &kinds, &catalogue).await;
        for failure in &inventory.failures {
            terminal::tell(&failure.to_string());
        }
        let is_about_reach = |note: &&Note| matches!(note, Note::OnlyPolicysNamespaces { .. });
        for note in inventory.notes.iter().filter(is_about_reach) {
            terminal::tell(&notes::describe(note));
        }

        let mut by_addon = addon_objects::by_addon(&inventory, &catalogue);
        let Some(mut targets) = by_addon.remove(addon) else {
            let others: Vec<String> = by_addon.into_keys().collect();
            bail!(NotFound(words::no_such_addon(addon, &others)));
        };
        if let Some(namespace) = &self.namespace {
            targets.retain(|target| target.namespace.is_empty() || target.namespace == *namespace);
            if targets.iter().all(|target| target.namespace.is_empty()) {
                bail!("{addon} has no object in namespace {namespace}; leave out -n");
            }
        }
        let handle_of = |target: &ObjectRef| {
            let kind = kinds
                .iter()
                .find(|kind| kind.is(&target.group, &target.kind))?;
            Some(ObjectHandle::new(
                client.clone(),
                kind,
                &target.namespace,
                &target.name,
            ))
        };
        Ok(Selected {
            client: client.clone(),
            objects: targets.iter().filter_map(handle_of).collect(),
            is_complete: inventory.failures.is_empty(),
        })
    }
}
