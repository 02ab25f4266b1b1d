//! Adding to the catalogue what is known of one cluster's add-ons.

use std::sync::Arc;

use super::catalogue::Catalogue;
use super::inferred;
use super::schema::Schema;
use crate::k8s::object::{ObjectRef, StoredObject};

/// An add-on of one cluster, as AWS or the user tells of it.
pub struct AddonFacts<'a> {
    pub name: &'a str,
    pub namespace: Option<&'a str>,
    pub schema: Option<Arc<Schema>>,
    /// The objects that EKS has named in a failure of this add-on.
    pub named_by_eks: Vec<&'a ObjectRef>,
}

impl Catalogue {
    /// A known add-on gets its version's schema. Any other gets those of `candidates` that seem to
    /// be its own, and the keys that its schema suggests.
    pub fn learn(&mut self, installed: AddonFacts, candidates: &[&StoredObject]) {
        if !self.knows(installed.name) {
            let objects = self.select_objects(&installed, candidates);
            let schema = installed.schema.as_deref();
            self.addons
                .extend(inferred::addon(installed.name, schema, &objects));
        }
        let mut addons = self.addons.iter_mut();
        if let Some(addon) = addons.find(|addon| addon.name == installed.name) {
            addon.schema = installed.schema;
        }
    }

    /// Whether an object has a name that this add-on uses or, if it is not known, may well use.
    pub fn could_have(&self, addon: &str, target: &ObjectRef) -> bool {
        match self.addon_by_object_name(target) {
            Some(owner) => owner.name == addon,
            None => !self.knows(addon) && resembles(&target.name, addon),
        }
    }

    /// No object says which add-on it is of. So this goes by names and labels or, where those find
    /// no workload, by a namespace that the add-on may well have to itself.
    fn select_objects<'o>(
        &self,
        installed: &AddonFacts,
        candidates: &[&'o StoredObject],
    ) -> Vec<&'o StoredObject> {
        let is_in_reach = |stored: &&StoredObject| {
            let namespace = stored.target.namespace.as_str();
            namespace.is_empty() || installed.namespace.is_none_or(|own| own == namespace)
        };
        let mut unclaimed: Vec<_> = candidates.iter().copied().filter(is_in_reach).collect();
        unclaimed.retain(|stored| !self.knows(&self.find_label(stored)));

        let is_named = |stored: &StoredObject| {
            let target = &stored.target;
            let mut named_by_eks = installed.named_by_eks.iter();
            resembles(&target.name, installed.name)
                || resembles(&self.find_label(stored), installed.name)
                || named_by_eks.any(|named| named.kind == target.kind && named.name == target.name)
        };
        let names_a_workload = unclaimed
            .iter()
            .any(|stored| inferred::is_workload(stored) && is_named(stored));
        let own_namespace = installed
            .namespace
            .filter(|namespace| *namespace != "kube-system" && !names_a_workload);
        unclaimed.retain(|stored| {
            is_named(stored) || own_namespace == Some(stored.target.namespace.as_str())
        });
        unclaimed
    }

    fn find_label(&self, stored: &StoredObject) -> String {
        let label = stored.with_object(|object| Ok(self.addon_name(&stored.target, object)));
        label.unwrap_or_default()
    }
}

/// Whether `name` starts with the add-on's name, which it may have without its vendor or `aws-`.
fn resembles(name: &str, addon: &str) -> bool {
    let product = addon.rsplit('_').next().unwrap_or(addon);
    let mut prefixes = ["", "aws-", "amazon-", "eks-"].into_iter();
    prefixes.any(|prefix| {
        let rest = product
            .strip_prefix(prefix)
            .and_then(|short| name.strip_prefix(short));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
    })
}
