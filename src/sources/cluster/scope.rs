//! Which lists and watches cover the watched kinds and namespaces.

use kube::api::{ApiResource, ObjectMeta};
use kube::core::GroupVersionKind;
use kube::{Api, Client, Resource};

use super::unparsed::UnparsedObject;
use crate::k8s::kinds::Kind;
use crate::k8s::object::{ObjectRef, StoredObject};
use crate::text::glob::any_glob;

// A page is held whole while it is read, so kinds that can be large come in small pages.
const CRD_PAGE_SIZE: u32 = 5;
const CONFIG_MAP_PAGE_SIZE: u32 = 20;
const USUAL_PAGE_SIZE: u32 = 100;

/// The kind as kube names it in a URL.
pub fn api_resource(kind: &Kind) -> ApiResource {
    let gvk = GroupVersionKind::gvk(&kind.group, &kind.version, &kind.name);
    ApiResource::from_gvk_with_plural(&gvk, &kind.plural)
}

/// Whether the object is cluster-scoped, or in a namespace that one of the patterns matches.
pub fn is_watched(patterns: &[String], target: &ObjectRef) -> bool {
    target.namespace.is_empty() || any_glob(patterns, &target.namespace)
}

/// One list or watch: a kind, in one namespace or in all.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Scope {
    pub kind: Kind,
    /// None for the whole cluster.
    pub namespace: Option<String>,
}

impl Scope {
    pub fn everywhere(kind: &Kind) -> Self {
        Self {
            kind: kind.clone(),
            namespace: None,
        }
    }

    /// The scopes that hold these kinds in the namespaces that match `patterns`. A pattern with a
    /// wildcard needs the whole cluster, which the caller then filters with [`is_watched`].
    pub fn covering(kinds: &[Kind], patterns: &[String]) -> Vec<Self> {
        let needs_whole_cluster = patterns.iter().any(|pattern| pattern.contains('*'));
        let mut scopes = Vec::new();
        for kind in kinds {
            if kind.is_namespaced && !needs_whole_cluster {
                scopes.extend(patterns.iter().map(|namespace| Self {
                    kind: kind.clone(),
                    namespace: Some(namespace.clone()),
                }));
            } else {
                scopes.push(Self::everywhere(kind));
            }
        }
        scopes
    }

    pub fn page_size(&self) -> u32 {
        match self.kind.plural.as_str() {
            "customresourcedefinitions" => CRD_PAGE_SIZE,
            "configmaps" => CONFIG_MAP_PAGE_SIZE,
            _ => USUAL_PAGE_SIZE,
        }
    }

    pub fn api(&self, client: &Client) -> Api<UnparsedObject> {
        let resource = api_resource(&self.kind);
        match &self.namespace {
            Some(namespace) => Api::namespaced_with(client.clone(), namespace, &resource),
            None => Api::all_with(client.clone(), &resource),
        }
    }

    pub fn contains(&self, target: &ObjectRef) -> bool {
        let is_of_kind = target.group == self.kind.group && target.kind == self.kind.name;
        let is_in_namespace = self
            .namespace
            .as_ref()
            .is_none_or(|namespace| *namespace == target.namespace);
        is_of_kind && is_in_namespace
    }

    pub fn is_of_built_in_kind(&self) -> bool {
        Kind::is_built_in(&self.kind.group, &self.kind.name)
    }

    /// The scope's name in logs and errors, such as `daemonsets in kube-system`.
    pub fn name(&self) -> String {
        let group = Kind::group_suffix(&self.kind.group, &self.kind.name);
        let name = format!("{}{group}", self.kind.plural);
        match &self.namespace {
            Some(namespace) => format!("{name} in {namespace}"),
            None => name,
        }
    }

    /// An object of this scope with its full identity. The items of a list may not name their kind.
    pub fn stored(&self, object: &UnparsedObject) -> StoredObject {
        StoredObject {
            target: self.build_target(object.meta()),
            json: object.json.clone(),
        }
    }

    pub fn build_target(&self, metadata: &ObjectMeta) -> ObjectRef {
        ObjectRef {
            group: self.kind.group.clone(),
            kind: self.kind.name.clone(),
            namespace: metadata.namespace.clone().unwrap_or_default(),
            name: metadata.name.clone().unwrap_or_default(),
        }
    }
}
