//! All that a tool must say of an add-on, so that nothing that it has is dropped.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Map, Value};

use super::installed::{InstalledAddon, PodIdentity};
use crate::addons::{Addon, Catalogue, SchemaError};
use crate::k8s::object::StoredObject;

/// What EKS does with a field that someone else holds.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
pub enum ResolveConflicts {
    /// Fail, and so lose nothing.
    None,
    /// Keep the edit.
    Preserve,
    /// Give the field EKS's value.
    Overwrite,
}

/// The call that puts a definition into effect.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum AddonCall {
    Update,
    Create,
    /// A create that failed has left an add-on, which is in the way of any tool's next create.
    CreateAgain,
}

/// What is known of an add-on as EKS has it now.
#[derive(Debug, Clone)]
pub enum CurrentAddon {
    Unknown,
    /// Only the add-on's configuration values, which are always a map.
    Values(Value),
    Described(Box<InstalledAddon>),
}

/// Where an add-on is.
#[derive(Debug, Clone, PartialEq)]
pub enum Namespace {
    Unknown,
    /// The default namespace. It need not be named, and naming it anew would make CloudFormation
    /// replace the add-on.
    Default(String),
    Chosen(String),
}

/// An add-on as it is to be.
#[derive(Debug)]
pub struct DesiredAddon {
    pub addon: String,
    pub operation: AddonCall,
    pub resolve_conflicts: ResolveConflicts,
    /// Secrets are among them.
    pub values: Value,
    pub role: Option<String>,
    pub version: Option<String>,
    /// Whether the version is other than the one that an update would leave in place.
    pub sets_version: bool,
    pub namespace: Namespace,
    pub pod_identities: Vec<PodIdentity>,
    pub tags: BTreeMap<String, String>,
}

impl CurrentAddon {
    pub fn installed(&self) -> Option<&InstalledAddon> {
        match self {
            Self::Described(installed) => Some(installed),
            Self::Unknown | Self::Values(_) => None,
        }
    }

    pub fn differs_from(&self, described: &InstalledAddon) -> bool {
        self.values()
            .is_some_and(|values| *values != described.values)
    }

    /// Puts these values in the place of those that EKS has, which may be what a failed update left.
    pub fn laid_over(self, described: Option<InstalledAddon>) -> Self {
        let values = self.values().cloned();
        let Some(mut installed) = described else {
            return values.map_or(Self::Unknown, Self::Values);
        };
        installed.values = values.unwrap_or(installed.values);
        Self::Described(Box::new(installed))
    }

    pub fn values(&self) -> Option<&Value> {
        match self {
            Self::Unknown => None,
            Self::Values(values) => Some(values),
            Self::Described(installed) => Some(&installed.values),
        }
    }
}

impl DesiredAddon {
    /// An update that changes nothing, as far as the add-on is known. `objects` are its own.
    pub fn as_it_is(addon: &Addon, current: &CurrentAddon, objects: &[&StoredObject]) -> Self {
        let installed = current.installed().cloned().unwrap_or_default();
        let namespace = installed.namespace.or_else(|| find_namespace(objects));
        let mut tags = installed.tags;
        // AWS sets these itself, and refuses them from anyone else.
        tags.retain(|key, _| !key.starts_with("aws:"));
        Self {
            addon: addon.name.clone(),
            operation: AddonCall::Update,
            resolve_conflicts: ResolveConflicts::None,
            values: current.values().cloned().unwrap_or(Map::new().into()),
            role: installed.role,
            version: installed.version,
            sets_version: false,
            namespace: match namespace {
                None => Namespace::Unknown,
                Some(name) if name == addon.namespace => Namespace::Default(name),
                Some(name) => Namespace::Chosen(name),
            },
            pod_identities: installed.pod_identities,
            tags,
        }
    }

    pub fn move_to(&mut self, version: String) {
        self.version = Some(version);
        self.sets_version = true;
    }

    /// What EKS would refuse in the values. Nothing if the add-on's schema was not read.
    pub fn errors(&self, addon: &Addon) -> Vec<SchemaError> {
        let schema = addon.schema.as_ref();
        schema.map_or(Vec::new(), |schema| schema.find_errors(&self.values))
    }
}

/// Some charts put a Role into kube-system wherever they are, so workloads come first.
fn find_namespace(objects: &[&StoredObject]) -> Option<String> {
    let namespaced = objects.iter().map(|stored| &stored.target);
    let telling = namespaced
        .filter(|target| !target.namespace.is_empty() && !target.kind.starts_with("Role"))
        .max_by_key(|target| target.group == "apps");
    telling.map(|target| target.namespace.clone())
}

/// The objects that belong to this add-on, going by their names and labels.
pub fn select_objects<'o>(
    addon: &str,
    objects: &'o [StoredObject],
    catalogue: &Catalogue,
) -> Vec<&'o StoredObject> {
    let is_of_addon = |stored: &&StoredObject| {
        let name = stored.with_object(|object| Ok(catalogue.addon_name(&stored.target, object)));
        name.is_ok_and(|name| name == addon)
    };
    objects.iter().filter(is_of_addon).collect()
}
