//! An add-on as EKS describes it.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use super::conflicts::{Conflict, ConflictMessage};
use crate::addons::{AddonFacts, Catalogue, Schema};
use crate::k8s::object::StoredObject;
use crate::policy::EKS;

/// What `describe-addon` answers, and with `--aws` all that it only points to.
#[derive(Debug, Clone, Default)]
pub struct InstalledAddon {
    pub name: String,
    pub cluster: Option<String>,
    pub region: Option<String>,
    pub version: Option<String>,
    pub namespace: Option<String>,
    /// Always a map.
    pub values: Value,
    pub role: Option<String>,
    pub pod_identities: Vec<PodIdentity>,
    pub tags: BTreeMap<String, String>,
    /// Such as `UPDATE_FAILED`.
    pub status: Option<String>,
    pub issues: Vec<HealthIssue>,
    /// The configuration schema of the installed version.
    pub schema: Option<Arc<Schema>>,
}

/// A Pod Identity association that an add-on owns.
#[derive(Debug, Clone, PartialEq)]
pub enum PodIdentity {
    Known {
        service_account: String,
        role: String,
    },
    /// `describe-addon` gives nothing but the association's id.
    Unknown { id: String },
}

/// Something that EKS says is wrong with an add-on.
#[derive(Debug, Clone)]
pub struct HealthIssue {
    /// Such as `ConfigurationConflict`.
    pub code: String,
    pub message: String,
    /// What the message names.
    pub conflicts: ConflictMessage,
}

impl InstalledAddon {
    /// The conflicts on which its last create or update failed.
    pub fn conflicts(&self) -> ConflictMessage {
        let mut all = ConflictMessage {
            is_of_create: self.has_failed_create(),
            ..ConflictMessage::default()
        };
        for HealthIssue { conflicts, .. } in &self.issues {
            all.conflicts.extend(conflicts.conflicts.clone());
            all.failed_applies.extend(conflicts.failed_applies.clone());
        }
        all
    }

    /// The same, as far as their objects can be told.
    pub fn failed_on(&self, objects: &[StoredObject], catalogue: &Catalogue) -> Vec<Conflict> {
        self.conflicts().placed(objects, catalogue).0
    }

    pub fn is_active(&self) -> bool {
        self.status.as_deref() == Some("ACTIVE")
    }

    /// Whether EKS has applied its objects. An add-on is degraded while its pods cannot run.
    pub fn is_applied(&self) -> bool {
        self.is_active() || self.status.as_deref() == Some("DEGRADED")
    }

    pub fn has_failed_create(&self) -> bool {
        self.status.as_deref() == Some("CREATE_FAILED")
    }

    pub fn as_installed(&self) -> AddonFacts<'_> {
        let conflicts = self
            .issues
            .iter()
            .flat_map(|issue| &issue.conflicts.conflicts);
        AddonFacts {
            name: &self.name,
            namespace: self.namespace.as_deref(),
            schema: self.schema.clone(),
            named_by_eks: conflicts.map(|conflict| &conflict.object).collect(),
        }
    }
}

/// The built-in catalogue, with what EKS says of one cluster's add-ons.
pub fn build_catalogue(installed_addons: &[InstalledAddon], objects: &[StoredObject]) -> Catalogue {
    let mut catalogue = Catalogue::built_in();
    let of_eks: Vec<_> = objects
        .iter()
        .filter(|stored| is_held_by_eks(stored))
        .collect();
    for installed in installed_addons {
        catalogue.learn(installed.as_installed(), &of_eks);
    }
    catalogue
}

pub fn is_held_by_eks(stored: &StoredObject) -> bool {
    let has_claim = stored.with_object(|object| Ok(EKS.has_entry_in(object)));
    has_claim.unwrap_or(false)
}
