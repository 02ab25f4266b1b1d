//! The custom resources by which CDK writes to a cluster. Its handler runs kubectl or Helm for each,
//! whenever the resource is new or has changed.

use anyhow::{Context, bail};
use serde_json::{Value, json};

use crate::aws_auth::CLIENT_SIDE_APPLY;
use crate::commands::check::{
    Declaration, HelmRelease, Intent, OpaqueCause, OpaqueResource, PlannedChanges, PlannedPrune,
    PossibleTargets, Precondition, PruneMark,
};
use crate::k8s::kinds::Kind;
use crate::k8s::object::format_api_version;
use crate::k8s::resource_name::ResourceName;
use crate::k8s::server::{Method, OPERATIONS};
use crate::sources::changes::attributes::{at, text_at, text_if_known, text_if_set};
use crate::sources::changes::request::{build_write, identify, request};
use crate::sources::changes::{helm, manifests};
use crate::sources::documents;
use crate::text::json::to_text;
use crate::text::unknown;

/// `KubernetesManifest`, of which `AwsAuth` is one.
pub const MANIFEST: &str = "Custom::AWSCDK-EKS-KubernetesResource";
pub const PATCH: &str = "Custom::AWSCDK-EKS-KubernetesPatch";
pub const CLUSTER: &str = "Custom::AWSCDK-EKS-Cluster";
pub const CHART: &str = "Custom::AWSCDK-EKS-HelmChart";

/// CloudFormation hands every property to the handler as text.
fn is_on(properties: &Value, pointer: &str) -> bool {
    to_text(at(properties, pointer)).eq_ignore_ascii_case("true")
}

/// A new resource is sent with `kubectl create`, unless it has `Overwrite`. A changed one is sent with
/// `kubectl apply --prune`.
pub fn add_manifests(
    properties: &Value,
    declaration: &Declaration,
    changes: &mut PlannedChanges,
) -> anyhow::Result<()> {
    let label = text_if_known(properties, "/PruneLabel");
    let precondition = if is_on(properties, "/Overwrite") {
        Precondition::None
    } else {
        Precondition::CreatedByResource(label.clone())
    };
    let mut kept = Vec::new();
    let count = documents::for_each_object(text_at(properties, "/Manifest"), |document| {
        let manifest = document.value()?;
        if !manifest.as_str().is_some_and(unknown::is_in) {
            manifests::validate(&manifest, &document)?;
        }
        let (mut target, _) = identify(&manifest);
        if target.namespace.is_empty() {
            target.namespace = "default".to_owned();
        }
        kept.push(target);
        let request = request(Method::ClientSideApply, &manifest, CLIENT_SIDE_APPLY);
        let intent = Intent::CreateOrUpdateIfChanged;
        if let Some(mut write) = build_write(&manifest, declaration.clone(), intent, Some(request))
        {
            write.precondition = precondition.clone();
            changes.writes.push(write);
        }
        Ok(())
    })?;
    anyhow::ensure!(count > 0, "it is missing, or is not text");
    changes.prunes.extend(label.map(|label| PlannedPrune {
        declaration: declaration.clone(),
        mark: PruneMark::Label(label),
        kept,
    }));
    Ok(())
}

/// `kubectl patch KIND/NAME`.
pub fn add_patch(
    properties: &Value,
    declaration: Declaration,
    changes: &mut PlannedChanges,
) -> anyhow::Result<()> {
    let resource = text_at(properties, "/ResourceName");
    let (kind, name) = resource.split_once('/').unwrap_or((resource, resource));
    let spelled = kind.parse::<ResourceName>().ok();
    let known = Kind::built_in()
        .into_iter()
        .find(|kind| spelled.as_ref().is_some_and(|name| name.stands_for(kind)));
    let (api_version, kind) = match known {
        Some(kind) => (format_api_version(&kind.group, &kind.version), kind.name),
        None if unknown::is_in(kind) => (kind.to_owned(), kind.to_owned()),
        None => {
            changes.opaque.push(OpaqueResource {
                declaration,
                targets: PossibleTargets::CustomObject {
                    name: name.to_owned(),
                },
                cause: OpaqueCause::UnknownType,
            });
            return Ok(());
        }
    };
    let namespace = text_at(properties, "/ResourceNamespace");
    let identity = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": namespace}});
    let text = text_at(properties, "/ApplyPatchJson");
    let patch = serde_json::from_str(text).ok();
    let (method, manifest) = match (text_at(properties, "/PatchType"), patch) {
        ("json", Some(operations)) if !unknown::is_in(text) => (
            Method::JsonPatch,
            with_identity(json!({OPERATIONS: operations}), &identity)?,
        ),
        ("merge", Some(patch)) => (Method::MergePatch, with_identity(patch, &identity)?),
        ("strategic" | "", Some(patch)) => {
            (Method::StrategicPatch, with_identity(patch, &identity)?)
        }
        (patch_type, _) => {
            let names = unknown::names_in(&format!("{text}{patch_type}"));
            if names.is_empty() {
                bail!(
                    "its ApplyPatchJson is not JSON, or its PatchType is not strategic, merge or json"
                );
            }
            (Method::MergePatch, unknown::markers(&names).into())
        }
    };
    let request = request(method, &manifest, "kubectl-patch");
    changes.writes.extend(build_write(
        &identity,
        declaration,
        Intent::Update,
        Some(request),
    ));
    Ok(())
}

fn with_identity(mut patch: Value, identity: &Value) -> anyhow::Result<Value> {
    let fields = patch
        .as_object_mut()
        .context("its ApplyPatchJson is not a map")?;
    for name in ["apiVersion", "kind", "metadata"] {
        fields.entry(name).or_insert(identity[name].clone());
    }
    Ok(patch)
}

/// `helm upgrade --install`.
pub fn read_chart(properties: &Value, declaration: Declaration) -> OpaqueResource {
    let release = HelmRelease {
        namespace: text_if_set(properties, "/Namespace").unwrap_or("default".to_owned()),
        name: text_at(properties, "/Release").to_owned(),
    };
    helm::build_unrendered(declaration, release, is_on(properties, "/TakeOwnership"))
}
