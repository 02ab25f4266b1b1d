//! The write that sends a manifest, whichever tool has it.

use anyhow::ensure;
use serde_json::Value;
use strum::IntoEnumIterator;

use super::attributes::{at, text_at};
use crate::commands::check::{
    Declaration, Force, Intent, PlannedRequest, PlannedWrite, PossibleTargets, Precondition,
    Secrets,
};
use crate::engine::judge::is_never_judged;
use crate::k8s::object::ObjectRef;
use crate::k8s::server::Method;
use crate::policy::AuthKey;
use crate::sources::documents;
use crate::text::unknown;

/// The manager of `kubectl apply --server-side`.
pub const SERVER_SIDE_APPLY: &str = "kubectl";

/// A request by a client that names its manager, and does not force.
pub fn request(method: Method, manifest: &Value, manager: &str) -> PlannedRequest {
    PlannedRequest {
        method,
        manifest: manifest.to_string().into(),
        last_manifest: None,
        manager: manager.to_owned(),
        names_manager: true,
        force: Force::No,
    }
}

/// Builds the write to the object that `identity` names. None if the guard never sees such a one, or
/// its name is left to the server.
pub fn build_write(
    identity: &Value,
    declaration: Declaration,
    intent: Intent,
    request: Option<PlannedRequest>,
) -> Option<PlannedWrite> {
    let (target, version) = identify(identity);
    (!target.name.is_empty() && !is_never_judged(&target)).then(|| PlannedWrite {
        declaration,
        target,
        version,
        intent,
        request,
        precondition: Precondition::None,
        secrets: Secrets::default(),
        auth_keys: auth_keys_in(at(identity, "/data")),
    })
}

/// The object that a manifest names, and its API version without the group.
pub fn identify(manifest: &Value) -> (ObjectRef, String) {
    let api_version = text_at(manifest, "/apiVersion");
    let (group, version) = match api_version.split_once('/') {
        Some(parts) => parts,
        None if unknown::is_in(api_version) => (api_version, api_version),
        None => ("", api_version),
    };
    let target = ObjectRef {
        group: group.to_owned(),
        kind: text_at(manifest, "/kind").to_owned(),
        namespace: text_at(manifest, "/metadata/namespace").to_owned(),
        name: text_at(manifest, "/metadata/name").to_owned(),
    };
    (target, version.to_owned())
}

/// The objects of some manifests that a tool sends in a way of its own. One with no namespace may go
/// into any.
pub fn list_possible_targets(manifests: &str) -> PossibleTargets {
    let mut targets = Vec::new();
    let reading = documents::for_each_object(manifests, |document| {
        let (mut target, _) = identify(&document.value()?);
        ensure!(
            !target.kind.is_empty() && !target.name.is_empty(),
            "it is not a manifest"
        );
        if target.namespace.is_empty() {
            target.namespace = unknown::marker("namespace");
        }
        targets.push(target);
        Ok(())
    });
    match reading {
        Ok(1..) => PossibleTargets::Objects(targets),
        Ok(0) | Err(_) => PossibleTargets::Anything,
    }
}

/// The keys of aws-auth that `data` has. A marker may stand for any.
pub fn auth_keys_in(data: &Value) -> Vec<AuthKey> {
    let is_declared = |key: &AuthKey| data.is_string() || data.get(key.name()).is_some();
    AuthKey::iter().filter(is_declared).collect()
}
