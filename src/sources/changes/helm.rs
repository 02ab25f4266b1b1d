//! What Helm does with a release, whichever tool calls it.

use serde_json::{Value, json};

use crate::commands::check::{
    Declaration, HelmRelease, OpaqueCause, OpaqueResource, PossibleTargets,
};

/// Adds the label and the annotations that Helm puts on every object that it sends.
pub fn add_marks(manifest: &mut Value, release: Option<&HelmRelease>) {
    let mut marks = vec![("labels", "app.kubernetes.io/managed-by", "Helm")];
    if let Some(HelmRelease { namespace, name }) = release {
        marks.push(("annotations", "meta.helm.sh/release-name", name));
        marks.push(("annotations", "meta.helm.sh/release-namespace", namespace));
    }
    let Some(metadata) = manifest.get_mut("metadata").and_then(Value::as_object_mut) else {
        return;
    };
    for (map, key, value) in marks {
        let map = metadata.entry(map).or_insert(Value::Null);
        if map.is_null() || map.is_object() {
            map[key] = json!(value);
        }
    }
}

/// A release whose manifests the input lacks. Helm refuses any object of another release, or of none,
/// unless it is told to take ownership.
pub fn build_unrendered(
    declaration: Declaration,
    release: HelmRelease,
    takes_ownership: bool,
) -> OpaqueResource {
    OpaqueResource {
        declaration,
        targets: if takes_ownership {
            PossibleTargets::Anything
        } else {
            PossibleTargets::Release(release.clone())
        },
        cause: OpaqueCause::Chart {
            release,
            takes_ownership,
        },
    }
}
