//! Reading all that `fix` goes by: files, the cluster and AWS.

use std::sync::Arc;

use anyhow::{Context, bail};
use serde_json::Value;

use super::Args;
use crate::addons::{Addon, AddonFacts, Catalogue, Schema};
use crate::cli::fleet::OpenCluster;
use crate::cli::terminal;
use crate::commands::fix::{NoAdoption, objects_to_adopt};
use crate::commands::inventory::{Inventory, Note};
use crate::eks::desired::CurrentAddon;
use crate::eks::installed::is_held_by_eks;
use crate::k8s::object::{ObjectRef, StoredObject};
use crate::render::fix;
use crate::sources::aws::Eks;
use crate::sources::cluster::inventory;
use crate::sources::file::{TextFile, name_for};
use crate::sources::{addon_schema, addon_values, dump};

/// One add-on, and the cluster or dump that it is in.
pub struct FixInput {
    pub catalogue: Catalogue,
    pub inventory: Inventory,
    pub current: CurrentAddon,
    pub eks: Option<Eks>,
    /// The schema from `--schema`.
    given_schema: Option<Arc<Schema>>,
    /// The values from `--current`, unless that file describes the whole add-on.
    given_values: Option<Value>,
}

impl FixInput {
    pub async fn read(args: &Args) -> anyhow::Result<Self> {
        let catalogue = Catalogue::built_in();
        let addon = args.addon.as_str();
        let cannot_be_learnt = !catalogue.knows(addon) && !args.aws.aws && args.schema.is_none();
        if cannot_be_learnt || catalogue.addon_that_goes_by(addon).is_some() {
            bail!(fix::unknown_addon(addon, &catalogue));
        }
        let schema = args
            .schema
            .as_deref()
            .map(|path| addon_schema::read(path, addon));
        let given_schema = schema.transpose()?.map(Arc::new);
        let has_no_schema = given_schema.is_none() && !args.aws.aws;
        let known = catalogue.addon(addon).filter(|_| has_no_schema);
        let given = args
            .current
            .as_deref()
            .map(|path| addon_values::read(path, addon, known));
        let given = given.transpose()?.unwrap_or(CurrentAddon::Unknown);
        let given_values = given
            .values()
            .filter(|_| given.installed().is_none())
            .cloned();

        let eks = args.aws.connect(&args.connection).await?;
        let mut inventory = read_inventory(args, &catalogue).await?;
        args.aws.complete(&mut inventory.flags, eks.as_ref());
        if let Some(installed) = given.installed() {
            inventory.flags.follow(installed)?;
        }
        let current = match &eks {
            Some(eks) => {
                let described = eks.addon(addon).await?;
                if described
                    .as_ref()
                    .is_some_and(|described| given.differs_from(described))
                {
                    terminal::alarm(fix::OTHER_VALUES);
                }
                given.laid_over(described)
            }
            None => given,
        };
        Ok(Self {
            catalogue,
            inventory,
            current,
            eks,
            given_schema,
            given_values,
        })
    }

    /// Gives the catalogue the schema of this version and, if it lacks the add-on, its objects.
    pub async fn learn(&mut self, args: &Args, version: Option<&str>) -> anyhow::Result<()> {
        let mut schema = self.given_schema.clone();
        if let (None, Some(eks), Some(version)) = (&schema, &self.eks, version) {
            schema = eks.schema(&args.addon, version).await?;
            if schema.is_none() {
                terminal::tell("EKS has no schema that can be used, so the values are not checked");
            }
        }
        if let Some((values, schema)) = self.given_values.as_ref().zip(schema.as_deref()) {
            addon_values::check_against(values, schema)?;
        }
        let installed = self.current.installed().cloned().unwrap_or_default();
        let installed = AddonFacts {
            name: &args.addon,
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

    pub fn addon(&self, args: &Args) -> anyhow::Result<&Addon> {
        let addon = self.catalogue.addon(&args.addon);
        addon.with_context(|| format!("cannot read the objects of {}", args.addon))
    }

    pub fn objects_to_adopt(&self, args: &Args) -> Result<Vec<StoredObject>, NoAdoption> {
        let usual_namespace = self
            .catalogue
            .addon(&args.addon)
            .map(|addon| addon.namespace.as_str());
        let objects = self.inventory.objects.iter();
        let found = objects.filter(|stored| self.catalogue.could_have(&args.addon, &stored.target));
        let adopted = objects_to_adopt(usual_namespace, &self.current, found.collect())?;
        Ok(adopted.into_iter().cloned().collect())
    }

    pub async fn version_to_adopt(&self, args: &Args) -> anyhow::Result<Option<String>> {
        let described = self
            .current
            .installed()
            .and_then(|installed| installed.version.clone());
        match (args.addon_version.clone().or(described), &self.eks) {
            (None, Some(eks)) => {
                let versions = eks.versions(&args.addon).await?;
                let version = versions.for_adopting(&self.inventory.objects);
                let none_fits = || format!("EKS has no version of {} for this cluster", args.addon);
                version.with_context(none_fits).map(Some)
            }
            (chosen, _) => Ok(chosen),
        }
    }
}

async fn read_inventory(args: &Args, catalogue: &Catalogue) -> anyhow::Result<Inventory> {
    let policy = args.installation.given_policy(catalogue)?;
    match &args.file {
        // An adoption goes by values alone, so any manifest will do.
        Some(path) if args.adopt => Ok(Inventory {
            source: name_for(path),
            objects: dump::read_objects(path)?,
            notes: vec![Note::OnlyDump],
            ..Inventory::default()
        }),
        Some(path) => dump::read_inventory(
            &TextFile::read(path)?,
            policy.unwrap_or_default(),
            catalogue,
        ),
        None => {
            let namespace = args.installation.namespace.as_deref();
            let mut visit = OpenCluster::to(&args.connection, namespace, policy, catalogue).await?;
            if args.adopt {
                let is_wanted = |target: &ObjectRef| catalogue.could_have(&args.addon, target);
                inventory::add_named(&mut visit.inventory, &visit.client, is_wanted).await?;
            }
            Ok(visit.inventory)
        }
    }
}
