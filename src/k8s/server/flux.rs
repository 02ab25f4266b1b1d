//! The labels and annotations by which one object opts out of what Flux usually does.

use serde_json::Value;

use crate::k8s::object::Object;

/// What Flux does with an object that is there.
#[derive(PartialEq)]
pub enum FluxMode {
    TakeOver,
    Merge,
    LeaveAlone,
}

impl FluxMode {
    /// `manifest` is null if it is not known.
    pub fn new(manifest: &Value, live: &Object) -> Self {
        let full_key = |key: &str| format!("kustomize.toolkit.fluxcd.io/{key}");
        let on_object = |key: &str, wanted: &str| {
            let values = [live.annotation(&full_key(key)), live.label(&full_key(key))];
            values
                .iter()
                .flatten()
                .any(|value| value.eq_ignore_ascii_case(wanted))
        };
        let states = |key: &str, wanted: &str| {
            ["annotations", "labels"].iter().any(|map| {
                let value = manifest["metadata"][map][full_key(key)].as_str();
                value.is_some_and(|value| value.eq_ignore_ascii_case(wanted))
            })
        };
        let has = |key: &str, wanted: &str| states(key, wanted) || on_object(key, wanted);
        // Flux looks for `IfNotPresent` in the manifest alone, of which the object is the best guess.
        let is_only_created = states("ssa", "ifnotpresent")
            || (manifest.is_null() && on_object("ssa", "ifnotpresent"));
        if has("reconcile", "disabled") || has("ssa", "ignore") || is_only_created {
            Self::LeaveAlone
        } else if has("ssa", "merge") {
            Self::Merge
        } else {
            Self::TakeOver
        }
    }
}
