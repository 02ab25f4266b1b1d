//! Reading all that `fix` goes by: files, the cluster and AWS.

use std::sync::Arc;

use anyhow::{Context, bail};
use kube::Client;

use super::Args;
use crate::addons::{Addon, AddonFacts, Catalogue, Schema};
use crate::cli::fleet::OpenCluster;
use crate::cli::terminal;
use crate::commands::fix::{NoAdoption, list_main_images, objects_to_adopt};
use crate::commands::inventory::{Inventory, Note};
use crate::eks::desired::CurrentAddon;
use crate::eks::installed::{InstalledAddon, build_catalogue, is_held_by_eks};
use crate::k8s::object::{ObjectRef, StoredObject};
use crate::render::fix;
use crate::sources::aws::Eks;
use crate::sources::cluster::inventory;
use crate::sources::file::{TextFile, name_for};
use crate::sources::{addon_schema, addon_values, dump};

/// The cluster or dump, and AWS.
pub struct FixInput {
    pub catalogue: Catalogue,
    pub inventory: Inventory,
    pub eks: Option<Eks>,
    /// What `--current` has.
    given: CurrentAddon,
    /// The schema from `--schema`.
    given_schema: Option<Arc<Schema>>,
}

impl FixInput {
    pub async fn read(args: &Args) -> anyhow::Result<Self> {
        let catalogue = Catalogue::built_in();
        let (given, given_schema) = match &args.addon {
            Some(addon) => read_given(args, addon, &catalogue)?,
            None => (CurrentAddon::Unknown, None),
        };
        let eks = args.aws.connect(&args.connection).await?;
        let (mut inventory, client) = read_inventory(args, &catalogue).await?;
        args.aws.complete(&mut inventory.flags, eks.as_ref());
        args.audit
            .replay_into(&mut inventory, client.as_ref(), &catalogue)
            .await?;
        if let Some(installed) = given.installed() {
            inventory.flags.follow(installed)?;
        }
        Ok(Self {
            catalogue,
            inventory,
            eks,
            given,
            given_schema,
        })
    }

    /// The add-on as `--current` and AWS show it.
    pub async fn read_current(&self, addon: &str) -> anyhow::Result<CurrentAddon> {
        let Some(eks) = &self.eks else {
            return Ok(self.given.clone());
        };
        let described = eks.addon(addon).await?;
        if described
            .as_ref()
            .is_some_and(|described| self.given.differs_from(described))
        {
            terminal::alarm(fix::OTHER_VALUES);
        }
        Ok(self.given.clone().laid_over(described))
    }

    /// Every add-on that EKS has or, without `--aws`, that the catalogue knows.
    pub async fn read_all(&mut self) -> anyhow::Result<Vec<(String, CurrentAddon)>> {
        let Some(eks) = &self.eks else {
            return Ok(self
                .catalogue
                .addon_names()
                .map(|name| (name.to_owned(), CurrentAddon::Unknown))
                .collect());
        };
        let installed_addons = eks.addons().await?;
        self.catalogue = build_catalogue(&installed_addons, &self.inventory.objects);
        let with_name = |installed: InstalledAddon| {
            (
                installed.name.clone(),
                CurrentAddon::Described(Box::new(installed)),
            )
        };
        Ok(installed_addons.into_iter().map(with_name).collect())
    }

    /// Gives the catalogue the schema of this version and, if it lacks the add-on, its objects.
    pub async fn learn(
        &mut self,
        args: &Args,
        addon: &str,
        current: &CurrentAddon,
        version: Option<&str>,
    ) -> anyhow::Result<()> {
        let mut schema = self.given_schema.clone();
        if let (None, Some(eks), Some(version)) = (&schema, &self.eks, version) {
            schema = eks.schema(addon, version).await?;
            if schema.is_none() {
                terminal::tell("EKS has no schema that can be used, so the values are not checked");
            }
        }
        if let Some((values, schema)) = self
            .given
            .values()
            .filter(|_| self.given.installed().is_none())
            .zip(schema.as_deref())
        {
            addon_values::check_against(values, schema)?;
        }
        let installed = current.installed().cloned().unwrap_or_default();
        let installed = AddonFacts {
            name: addon,
            schema,
            ..installed.as_installed()
        };
        let objects = self.inventory.objects.iter();
        let candidates: Vec<_> = objects
            .filter(|stored| args.adopt || is_held_by_eks(stored))
            .collect();
        self.catalogue.learn(installed, &candidates);
        Ok(())
    }

    pub fn addon(&self, name: &str) -> anyhow::Result<&Addon> {
        let addon = self.catalogue.addon(name);
        addon.with_context(|| format!("cannot read the objects of {name}"))
    }

    pub fn objects_to_adopt(
        &self,
        addon: &str,
        current: &CurrentAddon,
    ) -> Result<Vec<StoredObject>, NoAdoption> {
        let usual_namespace = self
            .catalogue
            .addon(addon)
            .map(|addon| addon.namespace.as_str());
        let objects = self.inventory.objects.iter();
        let found = objects.filter(|stored| self.catalogue.could_have(addon, &stored.target));
        let adopted = objects_to_adopt(usual_namespace, current, found.collect())?;
        Ok(adopted.into_iter().cloned().collect())
    }

    pub async fn version_to_adopt(
        &self,
        args: &Args,
        addon: &str,
        current: &CurrentAddon,
    ) -> anyhow::Result<Option<String>> {
        let described = current
            .installed()
            .and_then(|installed| installed.version.clone());
        match (args.addon_version.clone().or(described), &self.eks) {
            (None, Some(eks)) => {
                let kubernetes = eks.kubernetes_version().await?;
                let versions = eks.versions(addon).await?;
                let version = versions
                    .find_for_adopting(&list_main_images(&self.inventory.objects), &kubernetes)
                    .cloned();
                let none_fits = || format!("EKS has no version of {addon} for this cluster");
                version.with_context(none_fits).map(Some)
            }
            (chosen, _) => Ok(chosen),
        }
    }
}

/// Reads `--current` and `--schema`.
fn read_given(
    args: &Args,
    addon: &str,
    catalogue: &Catalogue,
) -> anyhow::Result<(CurrentAddon, Option<Arc<Schema>>)> {
    let cannot_be_learnt = !catalogue.knows(addon) && !args.aws.aws && args.schema.is_none();
    if cannot_be_learnt || catalogue.addon_that_goes_by(addon).is_some() {
        bail!(fix::unknown_addon(addon, catalogue));
    }
    let schema = args
        .schema
        .as_deref()
        .map(|path| addon_schema::read(path, addon));
    let schema = schema.transpose()?.map(Arc::new);
    let known = catalogue
        .addon(addon)
        .filter(|_| schema.is_none() && !args.aws.aws);
    let given = args
        .current
        .as_deref()
        .map(|path| addon_values::read(path, addon, known));
    Ok((given.transpose()?.unwrap_or(CurrentAddon::Unknown), schema))
}

/// Also returns the client, if a cluster was read.
async fn read_inventory(
    args: &Args,
    catalogue: &Catalogue,
) -> anyhow::Result<(Inventory, Option<Client>)> {
    let policy = args.installation.given_policy(catalogue)?;
    let Some(path) = &args.file else {
        let namespace = args.installation.namespace.as_deref();
        let mut visit = OpenCluster::to(&args.connection, namespace, policy, catalogue).await?;
        if let Some(addon) = args.addon.as_deref().filter(|_| args.adopt) {
            let is_wanted = |target: &ObjectRef| catalogue.could_have(addon, target);
            inventory::add_named(&mut visit.inventory, &visit.client, is_wanted).await?;
        }
        return Ok((visit.inventory, Some(visit.client)));
    };
    // An adoption goes by values alone, so any manifest will do.
    let inventory = if args.adopt {
        Inventory {
            source: name_for(path),
            objects: dump::read_objects(path)?,
            notes: vec![Note::OnlyDump],
            ..Inventory::default()
        }
    } else {
        dump::read_inventory(
            &TextFile::read(path)?,
            policy.unwrap_or_default(),
            catalogue,
        )?
    };
    Ok((inventory, None))
}
