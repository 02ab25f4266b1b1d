//! The labels and annotations of aws-auth, by which tools know it for theirs.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::k8s::object::Object;
use crate::k8s::secret::is_any_in_text;
use crate::policy::overrides::{UNLOCK_REASON, UNLOCK_UNTIL};

/// The annotations that hold only for one moment. kubectl would take an old copy of the first for
/// what it last applied, and an old unlock would replace the one that is taken out for a restore.
const PASSING_ANNOTATIONS: [&str; 3] = [
    "kubectl.kubernetes.io/last-applied-configuration",
    UNLOCK_UNTIL,
    UNLOCK_REASON,
];

/// What a restore has to keep besides the data.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct AuthMetadata {
    /// Tells a ConfigMap from one that was made in its place.
    pub uid: String,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub annotations: BTreeMap<String, String>,
}

impl AuthMetadata {
    pub fn new(object: &Object) -> Self {
        let mut annotations = texts_in(object, "annotations");
        annotations.retain(|key, _| !PASSING_ANNOTATIONS.contains(&key.as_str()));
        Self {
            uid: object.uid().into_owned(),
            labels: texts_in(object, "labels"),
            annotations,
        }
    }

    /// The part that the ledger may hold. A restore would write a redacted value back, so none is
    /// kept.
    pub fn without_secrets(mut self, hide_values: bool) -> Self {
        for texts in [&mut self.labels, &mut self.annotations] {
            texts.retain(|key, text| !hide_values && !is_any_in_text(key, text));
        }
        self
    }

    /// Takes the values of `newer` where both have a key.
    pub(super) fn overlaid_with(mut self, newer: Self) -> Self {
        self.labels.extend(newer.labels);
        self.annotations.extend(newer.annotations);
        self
    }
}

fn texts_in(object: &Object, field: &str) -> BTreeMap<String, String> {
    let map = object
        .json
        .get("metadata")
        .and_then(|metadata| metadata.get(field));
    let entries = map.into_iter().flat_map(|map| map.entries());
    entries
        .filter_map(|(key, value)| Some((key.as_str()?.into_owned(), value.as_str()?.into_owned())))
        .collect()
}
