//! Which lists and watches cover the watched kinds and namespaces, and the objects that they bring.

use std::borrow::Cow;
use std::sync::Arc;

use kube::api::{ApiResource, ObjectMeta};
use kube::core::DynamicResourceScope;
use kube::{Api, Client, Resource};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::engine::scan::Stored;
use crate::model::glob::any_glob;
use crate::model::json::Document;
use crate::model::kinds::Kind;
use crate::model::object::ObjectRef;

pub fn resource_of(kind: &Kind) -> ApiResource {
    let version = kube::core::GroupVersionKind::gvk(&kind.group, "v1", &kind.name);
    ApiResource::from_gvk_with_plural(&version, &kind.plural)
}

/// One list or watch: a kind, in one namespace or in all.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Scope {
    pub kind: Kind,
    pub namespace: Option<String>,
}

impl Scope {
    /// A pattern with a wildcard needs the whole cluster, which is then filtered with [`is_watched`].
    pub fn covering(kinds: &[Kind], patterns: &[String]) -> Vec<Self> {
        let needs_whole_cluster = patterns.iter().any(|pattern| pattern.contains('*'));
        let mut scopes = Vec::new();
        for kind in kinds {
            let in_namespace = |namespace: Option<&String>| Self {
                kind: kind.clone(),
                namespace: namespace.cloned(),
            };
            if kind.is_namespaced && !needs_whole_cluster {
                scopes.extend(patterns.iter().map(Some).map(in_namespace));
            } else {
                scopes.push(in_namespace(None));
            }
        }
        scopes
    }

    /// A page is held whole while it is read, so kinds that can be large come in small pages.
    pub fn page_size(&self) -> u32 {
        match self.kind.plural.as_str() {
            "customresourcedefinitions" => 5,
            "configmaps" => 20,
            _ => 100,
        }
    }

    pub fn api(&self, client: &Client) -> Api<Raw> {
        match &self.namespace {
            Some(namespace) => {
                Api::namespaced_with(client.clone(), namespace, &resource_of(&self.kind))
            }
            None => Api::all_with(client.clone(), &resource_of(&self.kind)),
        }
    }

    pub fn contains(&self, target: &ObjectRef) -> bool {
        target.group == self.kind.group
            && target.kind == self.kind.name
            && self
                .namespace
                .as_ref()
                .is_none_or(|it| *it == target.namespace)
    }

    pub fn name(&self) -> String {
        self.namespace
            .as_ref()
            .map_or(self.kind.plural.to_owned(), |namespace| {
                format!("{} in {namespace}", self.kind.plural)
            })
    }

    pub fn stored(&self, raw: &Raw) -> Stored {
        let [namespace, name] =
            [&raw.meta.namespace, &raw.meta.name].map(|it| it.clone().unwrap_or_default());
        Stored {
            target: ObjectRef {
                group: self.kind.group.clone(),
                kind: self.kind.name.clone(),
                namespace,
                name,
            },
            json: raw.json.clone(),
        }
    }
}

pub fn is_watched(patterns: &[String], target: &ObjectRef) -> bool {
    target.namespace.is_empty() || any_glob(patterns, &target.namespace)
}

/// An object kept as the text it came in, with only the metadata that a watch needs.
#[derive(Debug, Clone)]
pub struct Raw {
    meta: ObjectMeta,
    json: Arc<str>,
}

impl<'de> Deserialize<'de> for Raw {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let raw = Box::<RawValue>::deserialize(deserializer)?;
        // An object too deep to read must not stop the watch; it only goes unremembered.
        let document = Document::parse(raw.get()).ok();
        let field = |name: &str| {
            Some(
                document
                    .as_ref()?
                    .root()
                    .get("metadata")?
                    .text_at(name)?
                    .into_owned(),
            )
        };
        let (name, namespace, uid, resource_version) = (
            field("name"),
            field("namespace"),
            field("uid"),
            field("resourceVersion"),
        );
        Ok(Self {
            meta: ObjectMeta {
                name,
                namespace,
                uid,
                resource_version,
                ..Default::default()
            },
            json: raw.get().into(),
        })
    }
}

impl Resource for Raw {
    type DynamicType = ApiResource;
    type Scope = DynamicResourceScope;

    fn kind(resource: &ApiResource) -> Cow<'_, str> {
        resource.kind.as_str().into()
    }

    fn group(resource: &ApiResource) -> Cow<'_, str> {
        resource.group.as_str().into()
    }

    fn version(resource: &ApiResource) -> Cow<'_, str> {
        resource.version.as_str().into()
    }

    fn plural(resource: &ApiResource) -> Cow<'_, str> {
        resource.plural.as_str().into()
    }

    fn meta(&self) -> &ObjectMeta {
        &self.meta
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.meta
    }
}
