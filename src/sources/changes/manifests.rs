//! Kubernetes manifests, as kubectl applies them.

use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use serde_json::Value;

use super::request::{SERVER_SIDE_APPLY, build_write, request};
use super::{Options, helm};
use crate::aws_auth::CLIENT_SIDE_APPLY;
use crate::commands::check::{
    Declaration, DeployTool, Force, Intent, PlannedRequest, PlannedWrite, Precondition,
};
use crate::k8s::kinds::Kind;
use crate::k8s::server::{FLUX, HELM, Method};
use crate::sources::documents::FileDocument;

/// Fails, with the document's line, unless `value` is a manifest that kubectl would send.
pub fn validate(value: &Value, document: &FileDocument) -> anyhow::Result<()> {
    check_is_manifest(value).with_context(|| format!("line {}", document.at.line))
}

fn check_is_manifest(value: &Value) -> anyhow::Result<()> {
    let text_at = |pointer: &str| {
        value
            .pointer(pointer)
            .and_then(Value::as_str)
            .filter(|text| !text.is_empty())
    };
    let (Some(api_version), Some(kind)) = (text_at("/apiVersion"), text_at("/kind")) else {
        bail!(
            "this is not a plan, a template or an AdmissionReview, and as a manifest it lacks \
             `apiVersion` or `kind`"
        );
    };
    ensure!(
        !api_version.starts_with("kustomize.config.k8s.io/"),
        "this is a kustomization; pass the output of `kustomize build`"
    );
    ensure!(
        kind != "AdmissionReview",
        "an AdmissionReview must be JSON, and alone in its file"
    );
    let mut kinds = Kind::built_in().into_iter();
    if let Some(meant) =
        kinds.find(|known| known.name != kind && known.name.eq_ignore_ascii_case(kind))
    {
        bail!("no kind is called {kind}; did you mean {}?", meant.name);
    }
    let name = text_at("/metadata/name").or(text_at("/metadata/generateName"));
    ensure!(
        name.is_some(),
        "the {kind} has no `metadata.name` that is text"
    );
    let namespace = &value["metadata"]["namespace"];
    ensure!(
        namespace.is_string() || namespace.is_null(),
        "the {kind}'s namespace is not text; put it in quotes"
    );

    let mut data = value["data"].as_object().into_iter().flatten();
    let not_text = data.find(|(_, value)| !value.is_string() && !value.is_null());
    if let Some((key, _)) = not_text.filter(|_| kind == "ConfigMap" && name == Some("aws-auth")) {
        bail!("`{key}` under `data` is not text; put `|` after it");
    }
    Ok(())
}

/// The write of the tool that the options name. None for a manifest that the guard never sees.
pub fn build_apply(
    manifest: &Value,
    line: usize,
    file: &Arc<str>,
    options: &Options,
) -> Option<PlannedWrite> {
    let declaration = Declaration {
        line: Some(line),
        ..Declaration::in_file(file, DeployTool::Kubectl)
    };
    let (method, manager, force) = match (options.field_manager.as_deref(), options.is_server_side)
    {
        (Some(HELM), false) => (Method::HelmPatch, HELM, Force::No),
        (Some(HELM), true) => (Method::KubectlApply, HELM, Force::No),
        (Some(FLUX), _) => (Method::Apply, FLUX, Force::Yes),
        (manager, true) => (
            Method::KubectlApply,
            manager.unwrap_or(SERVER_SIDE_APPLY),
            Force::Assumed,
        ),
        (manager, false) => (
            Method::ClientSideApply,
            manager.unwrap_or(CLIENT_SIDE_APPLY),
            Force::Assumed,
        ),
    };
    let annotation = |name: &str| manifest["metadata"]["annotations"][name].as_str();
    if let Some(events) = annotation("helm.sh/hook").filter(|_| manager == HELM) {
        // Helm deletes what has a hook's name, and then creates the hook. Told not to, it only creates.
        let is_deleted_first = annotation("helm.sh/hook-delete-policy")
            .is_none_or(|policy| policy.contains("before-hook-creation"));
        let runs = events.contains("install") || events.contains("upgrade");
        let (intent, request) = if is_deleted_first {
            (Intent::Destroy, None)
        } else {
            (
                Intent::Create,
                Some(request(Method::Create, manifest, manager)),
            )
        };
        return build_write(manifest, declaration, intent, request).filter(|_| runs);
    }
    let mut manifest = manifest.clone();
    if manager == HELM {
        helm::add_marks(&mut manifest, None);
    }
    let request = PlannedRequest {
        force: if options.forces_conflicts {
            Force::Yes
        } else {
            force
        },
        ..request(method, &manifest, manager)
    };
    let mut write = build_write(
        &manifest,
        declaration,
        Intent::CreateOrUpdate,
        Some(request),
    )?;
    if manager == HELM && !options.takes_ownership {
        write.precondition = Precondition::InRelease(None);
    }
    Some(write)
}
