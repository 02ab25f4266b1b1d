//! The kind of tool behind a write, from a closed list, so that a metric can say whose pipeline it is.

use crate::model::object::{Claim, Object};
use crate::sources::review::Request;

/// A prefix of the field manager's name, and its label.
const TOOLS: [(&str, &str); 9] = [
    ("Terraform", "terraform"),
    ("HashiCorp", "terraform"),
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

pub fn label(request: &Request) -> &'static str {
    // A manager named by its User-Agent shows only as the entry that is new, or newly dated.
    let from_entries = || {
        let (old, new) = (
            request.old.and_then(|old| Object::read(old).ok()),
            Object::read(request.new?).ok()?,
        );
        let is_fresh = |claim: &&Claim| {
            old.as_ref()
                .and_then(|old| old.counterpart(claim))
                .is_none_or(|it| it.time != claim.time)
        };
        new.claims
            .iter()
            .rfind(is_fresh)
            .map(|claim| claim.manager.clone())
    };
    let manager = request
        .field_manager
        .clone()
        .or_else(from_entries)
        .unwrap_or_default();
    TOOLS
        .into_iter()
        .find(|(prefix, _)| manager.starts_with(prefix))
        .map_or(OTHER, |(_, label)| label)
}
