//! The kinds that are watched and scanned. The chart registers the same ones.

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
use crate::model::object::ObjectRef;

#[derive(Debug, PartialEq, Eq)]
pub struct Kind {
    pub group: &'static str,
    pub kind: &'static str,
    pub plural: &'static str,
    pub short: &'static str,
    pub is_namespaced: bool,
}

const fn kind(
    group: &'static str,
    kind: &'static str,
    plural: &'static str,
    short: &'static str,
    is_namespaced: bool,
) -> Kind {
    Kind {
        group,
        kind,
        plural,
        short,
        is_namespaced,
    }
}

const RBAC: &str = "rbac.authorization.k8s.io";

pub static KINDS: [Kind; 14] = [
    kind("", "ConfigMap", "configmaps", "cm", true),
    kind("", "Service", "services", "svc", true),
    kind("", "ServiceAccount", "serviceaccounts", "sa", true),
    kind("apps", "DaemonSet", "daemonsets", "ds", true),
    kind("apps", "Deployment", "deployments", "deploy", true),
    kind("apps", "StatefulSet", "statefulsets", "sts", true),
    kind(
        "policy",
        "PodDisruptionBudget",
        "poddisruptionbudgets",
        "pdb",
        true,
    ),
    kind(RBAC, "Role", "roles", "role", true),
    kind(RBAC, "RoleBinding", "rolebindings", "rolebinding", true),
    kind(RBAC, "ClusterRole", "clusterroles", "clusterrole", false),
    kind(
        RBAC,
        "ClusterRoleBinding",
        "clusterrolebindings",
        "clusterrolebinding",
        false,
    ),
    kind(
        "apiextensions.k8s.io",
        "CustomResourceDefinition",
        "customresourcedefinitions",
        "crd",
        false,
    ),
    kind(
        "storage.k8s.io",
        "CSIDriver",
        "csidrivers",
        "csidriver",
        false,
    ),
    kind(
        "storage.k8s.io",
        "StorageClass",
        "storageclasses",
        "sc",
        false,
    ),
];

impl Kind {
    pub fn resource(&self) -> ApiResource {
        ApiResource::from_gvk_with_plural(
            &kube::core::GroupVersionKind::gvk(self.group, "v1", self.kind),
            self.plural,
        )
    }

    /// A page is held whole while it is read, so kinds that can be large come in small pages.
    pub fn page_size(&self) -> u32 {
        match self.plural {
            "customresourcedefinitions" => 5,
            "configmaps" => 20,
            _ => 100,
        }
    }
}

/// One list or watch: a kind, in one namespace or in all.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Scope {
    pub kind: &'static Kind,
    pub namespace: Option<String>,
}

impl Scope {
    /// A pattern with a wildcard needs the whole cluster, which is then filtered with [`is_watched`].
    pub fn covering(patterns: &[String]) -> Vec<Self> {
        let everywhere = patterns.iter().any(|pattern| pattern.contains('*'));
        let scopes_of = |kind: &'static Kind| match kind.is_namespaced && !everywhere {
            true => patterns
                .iter()
                .map(|namespace| Self {
                    kind,
                    namespace: Some(namespace.clone()),
                })
                .collect(),
            false => vec![Self {
                kind,
                namespace: None,
            }],
        };
        KINDS.iter().flat_map(scopes_of).collect()
    }

    pub fn api(&self, client: &Client) -> Api<Raw> {
        match &self.namespace {
            Some(namespace) => {
                Api::namespaced_with(client.clone(), namespace, &self.kind.resource())
            }
            None => Api::all_with(client.clone(), &self.kind.resource()),
        }
    }

    pub fn contains(&self, target: &ObjectRef) -> bool {
        target.group == self.kind.group
            && target.kind == self.kind.kind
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
                group: self.kind.group.into(),
                kind: self.kind.kind.into(),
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
