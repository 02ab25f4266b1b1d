//! What plans, templates and manifests mean to do, whatever their form.
//!
//! Any text here may hold a [marker](crate::text::unknown) for a value that is not known yet.

use std::sync::Arc;

use serde_json::Value;

use super::outcome::CheckNote;
use super::sensitive::Secrets;
use crate::aws_auth::EntryType;
use crate::eks::desired::ResolveConflicts;
use crate::k8s::kinds::Kind;
use crate::k8s::object::ObjectRef;
use crate::k8s::server::Method;
use crate::policy::AuthKey;
use crate::text::glob::any_glob;
use crate::text::unknown;

/// All the changes of some files.
#[derive(Debug, Default)]
pub struct PlannedChanges {
    /// The writes, in the order in which they would be sent.
    pub writes: Vec<PlannedWrite>,
    pub addons: Vec<PlannedAddon>,
    pub access_entries: Vec<PlannedEntry>,
    /// The names of the EKS clusters that do not exist yet.
    pub new_clusters: Vec<String>,
    pub own_notes: Vec<CheckNote>,
}

/// Where a change is declared.
#[derive(Debug, Clone, PartialEq)]
pub struct Declaration {
    pub file: Arc<str>,
    /// Terraform's address, or CloudFormation's logical id.
    pub address: Option<String>,
    pub line: Option<usize>,
    pub tool: DeployTool,
    /// The resource's condition, if it is not known whether that holds.
    pub only_if: Option<String>,
}

/// What carries a change out.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum DeployTool {
    /// Terraform, with the resource's type.
    Terraform(&'static str),
    CloudFormation,
    Kubectl,
    /// The file is an AdmissionReview, which does not say.
    Unknown,
}

/// One request to the API server.
#[derive(Debug)]
pub struct PlannedWrite {
    pub declaration: Declaration,
    pub target: ObjectRef,
    /// The API version, without its group.
    pub version: String,
    pub intent: Intent,
    /// None to delete the object.
    pub request: Option<PlannedRequest>,
    pub secrets: Secrets,
    /// For aws-auth in a plan, the keys that the resource declares, or did until its destroy.
    pub auth_keys: Vec<AuthKey>,
}

/// What the tool takes itself to be doing.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Intent {
    /// The tool creates the object, and fails if it is there.
    Create,
    CreateOrUpdate,
    /// The same, unless the manifest is the one that it last applied.
    CreateOrUpdateIfChanged,
    /// The tool starts to manage a part of an object that must be there by then.
    Join,
    Update,
    /// The tool deletes the object, or takes its own part out.
    Destroy,
}

/// A manifest, and how it is sent.
#[derive(Debug)]
pub struct PlannedRequest {
    pub method: Method,
    /// JSON text, which is smaller than any tree of it.
    pub manifest: Box<str>,
    pub manager: String,
    /// False if only the User-Agent tells the manager, which a webhook does not see.
    pub names_manager: bool,
    pub force: Force,
}

/// Whether an apply takes the fields that it conflicts on.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Force {
    No,
    Yes,
    /// A manifest does not say, and the tools that apply them mostly do.
    Assumed,
}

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

/// An access entry that a plan or template has.
#[derive(Debug)]
pub struct PlannedEntry {
    pub declaration: Declaration,
    pub principal_arn: String,
    pub entry_type: EntryType,
    /// False if it is known to be in AWS already.
    pub is_new: bool,
}

impl PlannedChanges {
    pub fn is_empty(&self) -> bool {
        self.writes.is_empty() && self.addons.is_empty()
    }

    pub fn writes_aws_auth(&self) -> bool {
        self.writes.iter().any(|write| write.target.is_aws_auth())
    }

    /// Leaves out the resources whose addresses match, and as `-target` does all that is inside those.
    pub fn skip(&mut self, patterns: &[String]) {
        let with_insides =
            |pattern: &String| ["", ".*", "[*"].map(|ending| format!("{pattern}{ending}"));
        let patterns = &patterns.iter().flat_map(with_insides).collect::<Vec<_>>();
        let mut skipped = Vec::new();
        let mut stays = |declaration: &Declaration| {
            let address = declaration
                .address
                .iter()
                .find(|address| any_glob(patterns, address));
            skipped.extend(address.cloned());
            address.is_none()
        };
        self.writes.retain(|write| stays(&write.declaration));
        self.addons.retain(|addon| stays(&addon.declaration));
        skipped.dedup();
        if !skipped.is_empty() {
            self.own_notes.push(CheckNote::Skipped(skipped));
        }
    }

    /// Drops the writes to any other kind, and gives each object the namespace that it would get.
    pub fn confine_to(&mut self, kinds: &[Kind], default_namespace: &str) {
        let mut placed = 0;
        self.writes.retain_mut(|write| {
            let target = &mut write.target;
            let Some(kind) = kinds
                .iter()
                .find(|kind| kind.is(&target.group, &target.kind))
            else {
                return unknown::is_in(&format!("{}{}", target.group, target.kind));
            };
            if !kind.is_namespaced {
                target.namespace.clear();
            } else if target.namespace.is_empty() && write.declaration.tool == DeployTool::Kubectl {
                target.namespace = default_namespace.to_owned();
                placed += 1;
            } else if target.namespace.is_empty() {
                target.namespace = "default".to_owned();
            }
            true
        });
        if placed > 0 {
            self.own_notes.push(CheckNote::NoNamespace {
                objects: placed,
                namespace: default_namespace.to_owned(),
            });
        }
    }
}

impl PlannedWrite {
    /// Whether this may be a write to that object, given what is not known of its own.
    pub fn could_reach(&self, object: &ObjectRef) -> bool {
        let fits = unknown::could_be;
        let target = &self.target;
        fits(&target.group, &object.group)
            && fits(&target.kind, &object.kind)
            && (object.namespace.is_empty() || fits(&target.namespace, &object.namespace))
            && fits(&target.name, &object.name)
    }

    /// The references that keep its object from being known.
    pub fn unknowns_in_target(&self) -> Vec<String> {
        let ObjectRef {
            group,
            kind,
            namespace,
            name,
        } = &self.target;
        unknown::names_in(&format!("{group}{kind}{namespace}{name}"))
    }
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
    /// None unless it is a destroy.
    pub(super) fn preserves_objects(&self) -> Option<bool> {
        match self {
            Self::Destroy { preserves_objects } => Some(*preserves_objects),
            _ => None,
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
