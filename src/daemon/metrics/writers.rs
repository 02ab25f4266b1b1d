//! The kind of tool behind a write, from a closed list, so that a metric can say whose pipeline it
//! is.

use std::borrow::Cow;

use crate::k8s::object::{ManagedFieldsEntry, Object};
use crate::k8s::write::{Operation, Write};

/// A prefix of the field manager's name in lower case, and its label. The first that fits counts.
const TOOLS: [(&str, &str); 9] = [
    ("terraform", "terraform"),
    ("hashicorp", "terraform"),
    ("argocd", "argocd"),
    ("kustomize-controller", "flux"),
    ("helm-controller", "flux"),
    ("helm", "helm"),
    ("pulumi", "pulumi"),
    ("eksctl", "eksctl"),
    ("kubectl", "kubectl"),
];
const OTHER: &str = "other";

pub fn labels() -> impl Iterator<Item = &'static str> {
    TOOLS.into_iter().map(|(_, label)| label).chain([OTHER])
}

pub fn find_label(write: &Write) -> &'static str {
    let manager = write
        .field_manager
        .clone()
        .or_else(|| unnamed_manager(write))
        .unwrap_or_default()
        .to_lowercase();
    let tool = TOOLS
        .into_iter()
        .find(|(prefix, _)| manager.starts_with(prefix));
    tool.map_or(OTHER, |(_, label)| label)
}

/// A manager that is named by its User-Agent shows only as the entry that is new, or newly dated.
fn unnamed_manager<'a>(write: &Write<'a>) -> Option<Cow<'a, str>> {
    let (old, new) = match write.operation {
        Operation::Create { new } => (None, new),
        Operation::Update { old, new } => (Object::read(old).ok(), new),
        _ => return None,
    };
    let is_fresh = |entry: &ManagedFieldsEntry| {
        let earlier = old.as_ref().and_then(|old| old.counterpart(entry));
        earlier.is_none_or(|earlier| earlier.time != entry.time)
    };
    let entry = Object::read(new)
        .ok()?
        .managed_fields
        .into_iter()
        .rfind(is_fresh)?;
    Some(entry.manager)
}
