//! `helm_release`. The provider runs Helm 3, and has the rendered chart in `manifest` only if its
//! experiment of that name is on.

use std::collections::BTreeMap;

use anyhow::Context;
use serde_json::Value;

use super::change::{PlanAction, PlanChange, is_flagged};
use super::kubernetes::or_default;
use crate::commands::check::{
    Declaration, HELM_PROVIDER, HelmRelease, Intent, PlannedChanges, PlannedPrune, PlannedRequest,
    PlannedWrite, Precondition, PruneMark, SET_SENSITIVE, Secrets,
};
use crate::k8s::server::Method;
use crate::sources::changes::attributes::{at, text_at, text_if_known};
use crate::sources::changes::helm::{add_marks, build_unrendered};
use crate::sources::changes::request::{build_write, identify, request};
use crate::sources::documents;
use crate::text::unknown;

pub const RELEASE: &str = "helm_release";
/// What the provider puts in the place of a sensitive value, before a hash and a parenthesis.
const REDACTED: &str = "(sensitive value ";

/// Returns the writes of a rendered chart, and adds all else to `changes`.
pub fn read(
    action: PlanAction,
    change: &PlanChange,
    declaration: &Declaration,
    changes: &mut PlannedChanges,
) -> anyhow::Result<Vec<PlannedWrite>> {
    let attributes = change.attributes(action);
    let release = HelmRelease {
        namespace: or_default(text_at(attributes, "/namespace"), "default").to_owned(),
        name: text_at(attributes, "/name").to_owned(),
    };
    let mut prune = PlannedPrune {
        declaration: declaration.clone(),
        mark: PruneMark::Release(release.clone()),
        kept: Vec::new(),
    };
    if action == PlanAction::Delete {
        changes.prunes.push(prune);
        return Ok(Vec::new());
    }
    let takes_ownership =
        ![Value::Null, Value::Bool(false)].contains(at(attributes, "/take_ownership"));
    let Some(manifests) = read_manifests(attributes, &release)? else {
        changes.opaque.push(build_unrendered(
            declaration.clone(),
            release,
            takes_ownership,
        ));
        return Ok(Vec::new());
    };
    let earlier =
        read_manifests(&change.before, &release)?.filter(|_| action == PlanAction::Update);
    let secrets = collect_secrets(change);
    let mut writes = Vec::new();
    for (key, mut manifest) in manifests {
        prune.kept.push(identify(&manifest).0);
        add_marks(&mut manifest, Some(&release));
        let last_manifest = earlier.as_ref().and_then(|earlier| earlier.get(&key));
        let request = PlannedRequest {
            last_manifest: last_manifest.map(|manifest| manifest.to_string().into()),
            ..request(Method::HelmPatch, &manifest, HELM_PROVIDER)
        };
        if let Some(mut write) = build_write(
            &manifest,
            declaration.clone(),
            Intent::CreateOrUpdate,
            Some(request),
        ) {
            // Helm looks for its marks only on the objects that are new to the release.
            if !takes_ownership && last_manifest.is_none() {
                write.precondition = Precondition::InRelease(Some(release.clone()));
            }
            write.secrets = secrets.clone();
            writes.push(write);
        }
    }
    changes.prunes.push(prune);
    Ok(writes)
}

/// Each item of `values` is a YAML text. If that is sensitive, so is each value in it.
fn collect_secrets(change: &PlanChange) -> Secrets {
    let mut secrets = change.secrets();
    for (attributes, flags) in [
        (&change.before, &change.before_sensitive),
        (&change.after, &change.after_sensitive),
    ] {
        let texts = attributes["values"].as_array().into_iter().flatten();
        for (position, text) in texts.enumerate() {
            if is_flagged(flags, "values") || flags["values"][position] == true {
                let values = documents::read_values(text.as_str().unwrap_or_default());
                secrets.add(&values.unwrap_or_default().into());
            }
        }
    }
    secrets
}

/// The release's objects, by the provider's keys. None if the plan does not have them.
fn read_manifests(
    attributes: &Value,
    release: &HelmRelease,
) -> anyhow::Result<Option<BTreeMap<String, Value>>> {
    let Some(text) = text_if_known(attributes, "/manifest") else {
        return Ok(None);
    };
    let mut parts = text.split(REDACTED);
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        text += &(unknown::marker(SET_SENSITIVE) + part.split_once(')').unwrap_or_default().1);
    }
    // The parser's message could quote a secret.
    let manifests: Option<BTreeMap<String, Value>> = serde_json::from_str(&text).ok();
    let mut manifests = manifests.context("its manifest is not a JSON map of objects")?;
    manifests.retain(|_, manifest| manifest["metadata"].is_object());
    for manifest in manifests
        .values_mut()
        .filter(|manifest| text_at(manifest, "/metadata/namespace").is_empty())
    {
        manifest["metadata"]["namespace"] = release.namespace.clone().into();
    }
    Ok(Some(manifests))
}
