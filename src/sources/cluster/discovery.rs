//! Finding the kind that a word on the command line stands for.

use anyhow::Context;
use kube::Client;
use kube::api::ApiResource;
use kube::discovery::{Discovery, Scope};

use crate::model::kinds::Kind;
use crate::sources::cluster::client::call;
use crate::sources::cluster::scope::resource_of;

/// A kind, with all that is needed to build the URL of one of its objects.
pub struct ResolvedKind {
    pub resource: ApiResource,
    pub is_namespaced: bool,
}

/// Takes a kind as kubectl does, in any case: `ds`, `daemonset`, `daemonsets.apps`. The cluster is
/// asked only about a kind that is not built in.
pub async fn resolve(client: &Client, word: &str) -> anyhow::Result<ResolvedKind> {
    let word = word.to_lowercase();
    if let Some(kind) = among_built_in(&word) {
        return Ok(kind);
    }
    let discovery = call(Discovery::new(client.clone()).run_aggregated()).await?;
    let (resource, capabilities) = discovery
        .groups()
        .flat_map(|group| group.recommended_resources())
        .find(|(resource, _)| is_named(resource, &word))
        .with_context(|| format!("this cluster has no kind {word}"))?;
    Ok(ResolvedKind {
        resource,
        is_namespaced: capabilities.scope == Scope::Namespaced,
    })
}

fn among_built_in(word: &str) -> Option<ResolvedKind> {
    let kind = Kind::built_in()
        .into_iter()
        .find(|kind| kind.short_name == word || is_named(&resource_of(kind), word))?;
    Some(ResolvedKind {
        resource: resource_of(&kind),
        is_namespaced: kind.is_namespaced,
    })
}

/// Whether `word` is the resource's kind or plural, alone or followed by `.GROUP`.
fn is_named(resource: &ApiResource, word: &str) -> bool {
    let has_name = |name: &str| resource.kind.eq_ignore_ascii_case(name) || resource.plural == name;
    match word.split_once('.') {
        Some((name, group)) => has_name(name) && resource.group == group,
        None => has_name(word),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_built_in_kind_is_known_by_each_of_its_names() {
        for word in ["ds", "daemonset", "daemonsets", "daemonsets.apps"] {
            assert_eq!(among_built_in(word).unwrap().resource.kind, "DaemonSet");
        }
        assert!(among_built_in("daemonsets.example.test").is_none());
    }
}
