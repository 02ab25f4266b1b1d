//! What a plan, a template or an eksctl config means to do to an add-on.

use serde_json::Value;

use crate::commands::check::Declaration;
use crate::eks::desired::ResolveConflicts;

/// One change to an EKS add-on.
#[derive(Debug)]
pub struct PlannedAddon {
    pub declaration: Declaration,
    pub name: String,
    pub cluster: ClusterId,
    pub is_cluster_sensitive: bool,
    pub change: AddonChange,
}

/// Which EKS cluster is meant, as far as that is known.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ClusterId {
    pub name: Option<String>,
    pub region: Option<String>,
    pub account: Option<String>,
}

/// What is done to an add-on.
#[derive(Debug)]
pub enum AddonChange {
    Create(AddonSpec),
    Update {
        before: AddonSpec,
        after: AddonSpec,
    },
    /// A template does not say whether its stack has the add-on yet.
    CreateOrUpdate(AddonSpec),
    Destroy {
        preserves_objects: bool,
        /// Whether the resource is replaced with `create_before_destroy`.
        comes_after_create: bool,
    },
}

/// An add-on as a resource declares it.
#[derive(Debug, Clone)]
pub struct AddonSpec {
    /// A map, or a marker. None if the text is neither.
    pub values: Option<Value>,
    pub are_values_sensitive: bool,
    pub role: Option<String>,
    pub version: Option<String>,
    pub namespace: Option<String>,
    pub has_pod_identities: bool,
    /// None if it is not set, or not known.
    pub resolve_conflicts: Option<ResolveConflicts>,
    /// The references that it depends on.
    pub unknowns_in_mode: Vec<String>,
}

impl PlannedAddon {
    pub fn names_a_namespace(&self) -> bool {
        self.change
            .wanted()
            .is_some_and(|wanted| wanted.namespace.is_some())
    }

    /// Two files may have two states, between which nothing can be moved.
    pub(super) fn is_same_addon_as(&self, other: &Self) -> bool {
        let names = self.cluster.name.as_ref().zip(other.cluster.name.as_ref());
        self.name == other.name
            && self.declaration.file == other.declaration.file
            && names.is_none_or(|(own, others)| own == others)
    }
}

impl AddonChange {
    /// None unless it is a destroy. If it comes after the create, that fails, and so meets no objects.
    pub(super) fn preserves_objects(&self) -> Option<bool> {
        match self {
            Self::Destroy {
                comes_after_create: true,
                ..
            } => Some(false),
            Self::Destroy {
                preserves_objects, ..
            } => Some(*preserves_objects),
            Self::Create(_) | Self::Update { .. } | Self::CreateOrUpdate(_) => None,
        }
    }

    pub(super) fn wanted(&self) -> Option<&AddonSpec> {
        match self {
            Self::Create(after) | Self::Update { after, .. } | Self::CreateOrUpdate(after) => {
                Some(after)
            }
            Self::Destroy { .. } => None,
        }
    }
}
