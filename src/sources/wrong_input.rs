//! Naming what a user has passed in place of objects, and what to pass instead.

use serde_json::Value;
use strum::VariantNames;

use super::{conflict_message, documents};
use crate::policy::AuthKey;

const GET_AWS_AUTH: &str = "kubectl -n kube-system get configmap aws-auth -o yaml";

/// A file that is easily taken for the right one.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum WrongInput {
    #[error(
        "this is the output of `kubectl describe`; pass that of `kubectl get -o yaml \
         --show-managed-fields`"
    )]
    Description,
    #[error("this is a table from `kubectl get`; add `-o yaml --show-managed-fields`")]
    Table,
    #[error("this is the message of a failed update; pass it to `fieldguard scan --explain`")]
    ConflictMessage,
    #[error(
        "this is only a list of mappings; pass the ConfigMap that holds it, as `kubectl create \
         configmap aws-auth --from-file={key}=FILE --dry-run=client -o yaml` prints it"
    )]
    BareList { key: AuthKey },
    #[error(
        "this is only the keys of aws-auth; pass the ConfigMap that holds them under `data`, as \
         `{GET_AWS_AUTH}` prints it"
    )]
    BareData,
    #[error(
        "this is a patch; pass its result, as `kubectl -n kube-system patch configmap aws-auth \
         --type {patch_type} --patch-file FILE --dry-run=client -o yaml` prints it"
    )]
    Patch { patch_type: &'static str },
    #[error(
        "this is an eksctl config, which adds its mappings to those that are there; pass the \
         ConfigMap, as `{GET_AWS_AUTH}` prints it"
    )]
    EksctlConfig,
}

impl WrongInput {
    /// Names the mistake in a text that has not given what was wanted.
    pub fn recognise(text: &str) -> Option<Self> {
        let starts_a_line = |start: &str| text.lines().any(|line| line.starts_with(start));
        if starts_a_line("Name:  ") && starts_a_line("Annotations:") {
            return Some(Self::Description);
        }
        if text.trim_start().starts_with("NAME") && text.contains(" AGE") {
            return Some(Self::Table);
        }
        if !text.contains("apiVersion") && !conflict_message::read(text).is_empty() {
            return Some(Self::ConflictMessage);
        }
        documents::read_values(text)
            .ok()?
            .iter()
            .find_map(Self::from_document)
    }

    fn from_document(document: &Value) -> Option<Self> {
        let has_auth_key = |map: &Value| AuthKey::VARIANTS.iter().any(|key| map.get(key).is_some());
        let any_item_has = |field: &str| {
            let mut items = document.as_array().into_iter().flatten();
            items.any(|item| item.get(field).is_some())
        };
        let is_named = document["metadata"]["name"].is_string() && document["kind"].is_string();
        let api_version = document["apiVersion"].as_str().unwrap_or_default();
        if api_version.starts_with("eksctl.io/") || document.get("iamIdentityMappings").is_some() {
            Some(Self::EksctlConfig)
        } else if any_item_has("rolearn") {
            Some(Self::BareList {
                key: AuthKey::Roles,
            })
        } else if any_item_has("userarn") {
            Some(Self::BareList {
                key: AuthKey::Users,
            })
        } else if any_item_has("op") {
            Some(Self::Patch { patch_type: "json" })
        } else if !is_named && has_auth_key(&document["data"]) {
            Some(Self::Patch {
                patch_type: "merge",
            })
        } else {
            (!is_named && has_auth_key(document)).then_some(Self::BareData)
        }
    }
}

pub fn mentions_mappings(text: &str) -> bool {
    let fields = ["rolearn", "userarn", "iamIdentityMappings"];
    let mut names = AuthKey::VARIANTS.iter().chain(&fields);
    names.any(|name| text.contains(name))
}

/// `error`, unless the text is one of the usual mistakes.
pub fn explain(text: &str, error: anyhow::Error) -> anyhow::Error {
    WrongInput::recognise(text).map_or(error, anyhow::Error::from)
}
