//! What plans, templates and manifests mean to do, whatever their form.
//!
//! Any text here may hold a [marker](crate::text::unknown) for a value that is not known yet.

use std::sync::Arc;

use super::access::{AccessResource, ResourceAction};
use super::addon::{PlannedAddon, PlannedKubernetes};
use super::outcome::CheckNote;
use super::sensitive::Secrets;
use crate::k8s::kinds::Kind;
use crate::k8s::object::{HelmRelease, ObjectRef};
use crate::k8s::server::Method;
use crate::policy::AuthKey;
use crate::text::glob::any_glob;
use crate::text::unknown;

/// All the changes of some files. A resource that is in none of these lists cannot reach anything
/// guarded.
#[derive(Debug, Default)]
pub struct PlannedChanges {
    /// The writes, in the order in which they would be sent.
    pub writes: Vec<PlannedWrite>,
    pub prunes: Vec<PlannedPrune>,
    pub addons: Vec<PlannedAddon>,
    pub kubernetes: Vec<PlannedKubernetes>,
    pub opaque: Vec<OpaqueResource>,
    pub stacks: Vec<PlannedStack>,
    pub access: Vec<AccessResource>,
    /// Whether a role or a user that does not exist yet becomes an administrator.
    pub adds_administrator: bool,
    /// The ids of the IAM roles that are destroyed along with some instances. Self-managed nodes do not
    /// name their role, so it is taken to be one of these.
    pub roles_of_destroyed_instances: Vec<String>,
    /// The ServiceAccounts that have a Pod Identity association as a resource of its own.
    pub pod_identities: Vec<String>,
    /// The names of the EKS clusters that do not exist yet.
    pub new_clusters: Vec<String>,
    /// Whether a node group or Fargate profile is created, for which EKS makes aws-auth.
    pub creates_nodes: bool,
    pub own_notes: Vec<CheckNote>,
}

/// Where a change is declared.
#[derive(Debug, Clone, PartialEq)]
pub struct Declaration {
    pub file: Arc<str>,
    /// Terraform's address, or CloudFormation's logical id.
    pub address: Option<String>,
    /// The resource's type, such as `aws_eks_addon`. Empty for a manifest.
    pub resource_type: Arc<str>,
    pub line: Option<usize>,
    pub tool: DeployTool,
    /// The resource's condition, if it is not known whether that holds.
    pub only_if: Option<String>,
}

/// What carries a change out.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum DeployTool {
    Terraform,
    CloudFormation {
        is_json: bool,
    },
    Eksctl,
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
    pub precondition: Precondition,
    pub secrets: Secrets,
    /// For aws-auth in a plan, the keys that the resource declares, or did until its destroy.
    pub auth_keys: Vec<AuthKey>,
}

/// What the tool demands of an object that is there already.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum Precondition {
    #[default]
    None,
    /// Helm writes only the objects of its release. None if the release's name is not known.
    InRelease(Option<HelmRelease>),
    /// CDK creates a new manifest's objects, and marks them with this label, if it has one.
    CreatedByResource(Option<String>),
}

/// The deletion of the objects that a tool finds by their marks, and no longer wants.
#[derive(Debug)]
pub struct PlannedPrune {
    pub declaration: Declaration,
    pub mark: PruneMark,
    pub kept: Vec<ObjectRef>,
}

/// How a tool knows its own objects.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum PruneMark {
    Release(HelmRelease),
    Label(String),
}

/// A resource that can write to a cluster, and whose writes the input does not show.
#[derive(Debug)]
pub struct OpaqueResource {
    pub declaration: Declaration,
    pub targets: PossibleTargets,
    pub cause: OpaqueCause,
}

/// The objects that an opaque resource could write.
#[derive(Debug)]
pub enum PossibleTargets {
    Anything,
    Objects(Vec<ObjectRef>),
    /// An object of this name, of a kind that is not built in.
    CustomObject {
        name: String,
    },
    Namespace(String),
    Release(HelmRelease),
}

/// Why a resource's writes cannot be read.
#[derive(Debug, Clone, strum::IntoStaticStr)]
pub enum OpaqueCause {
    UnknownType,
    /// The input has the chart's name and values, and not its manifests.
    Chart {
        release: HelmRelease,
        takes_ownership: bool,
    },
    Provisioner,
    /// A nested stack, with the path or URL of its template.
    NestedStack(String),
    NamespaceDeleted,
}

/// One CloudFormation template.
#[derive(Debug)]
pub struct PlannedStack {
    pub declaration: Declaration,
    /// The stack's name as `--stack` gives it, or else as the file's name suggests.
    pub name: String,
    /// The names of the add-ons that the template has, even those that `--skip` leaves out.
    pub addons: Vec<String>,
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
    /// The tool adds the manifest's mappings to those in aws-auth.
    AddMappings,
    /// The tool deletes the object, or takes its own part out.
    Destroy,
}

/// A manifest, and how it is sent.
#[derive(Debug)]
pub struct PlannedRequest {
    pub method: Method,
    /// JSON text, which is smaller than any tree of it.
    pub manifest: Box<str>,
    /// For Helm, the manifest in the last revision, if that is known.
    pub last_manifest: Option<Box<str>>,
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

impl PlannedChanges {
    /// Whether nothing can be guarded, whatever the cluster holds.
    pub fn is_empty(&self) -> bool {
        self.writes.is_empty() && !self.needs_all_objects()
    }

    /// Whether every guarded object must be read, and not only those that the writes name.
    pub fn needs_all_objects(&self) -> bool {
        let depends_on_cluster =
            |resource: &OpaqueResource| !matches!(resource.targets, PossibleTargets::Anything);
        !self.addons.is_empty()
            || !self.prunes.is_empty()
            || self.writes.iter().any(PlannedWrite::is_of_corefile)
            || self.changes_access()
            || self.opaque.iter().any(depends_on_cluster)
    }

    /// Whether the authentication mode, an access entry or a policy changes.
    pub fn changes_access(&self) -> bool {
        self.access.iter().any(AccessResource::needs_verdict)
    }

    pub fn writes_aws_auth(&self) -> bool {
        self.writes.iter().any(|write| write.target.is_aws_auth())
    }

    pub fn add_write(&mut self, write: PlannedWrite) {
        let target = &write.target;
        if write.request.is_none() && target.is_namespace() {
            self.opaque.push(OpaqueResource::deleting_namespace(
                write.declaration.clone(),
                &target.name,
            ));
        }
        self.writes.push(write);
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
        self.prunes.retain(|prune| stays(&prune.declaration));
        self.opaque.retain(|resource| stays(&resource.declaration));
        // Such a resource still tells what the cluster has.
        for resource in self
            .access
            .iter_mut()
            .filter(|resource| resource.needs_verdict())
        {
            if !stays(&resource.declaration) {
                resource.action = ResourceAction::Keep;
            }
        }
        skipped.sort();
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

/// Whether `target` may be `object`, given what is not known of it.
pub(super) fn could_be(target: &ObjectRef, object: &ObjectRef) -> bool {
    let fits = unknown::could_be;
    fits(&target.group, &object.group)
        && fits(&target.kind, &object.kind)
        && (object.namespace.is_empty() || fits(&target.namespace, &object.namespace))
        && fits(&target.name, &object.name)
}

impl OpaqueResource {
    /// The deletion of all that is in a Namespace. The namespace controller does that, so no guard judges it.
    pub fn deleting_namespace(declaration: Declaration, name: &str) -> Self {
        Self {
            declaration,
            targets: PossibleTargets::Namespace(name.to_owned()),
            cause: OpaqueCause::NamespaceDeleted,
        }
    }
}

impl Declaration {
    /// A declaration with no address, line or condition.
    pub fn in_file(file: &Arc<str>, tool: DeployTool) -> Self {
        Self {
            file: file.clone(),
            address: None,
            resource_type: "".into(),
            line: None,
            tool,
            only_if: None,
        }
    }
}

impl PlannedWrite {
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
