//! Objects that kube can list and watch without building a tree of each.

use std::borrow::Cow;
use std::sync::Arc;

use kube::Resource;
use kube::api::{ApiResource, ObjectMeta};
use kube::core::DynamicResourceScope;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::text::json::Document;

/// An object of any kind, kept as the text it came in.
#[derive(Debug, Clone)]
pub struct UnparsedObject {
    /// Only what a watch needs: the name, namespace, UID and resource version.
    meta: ObjectMeta,
    pub json: Arc<str>,
}

impl<'de> Deserialize<'de> for UnparsedObject {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = Box::<RawValue>::deserialize(deserializer)?;
        Ok(Self {
            // An object too deep to read must not stop the watch; it only goes unremembered.
            meta: read_meta(json.get()).unwrap_or_default(),
            json: json.get().into(),
        })
    }
}

fn read_meta(json: &str) -> Option<ObjectMeta> {
    let document = Document::parse(json).ok()?;
    let metadata = document.root().get("metadata")?;
    let field = |name: &str| metadata.text_at(name).map(Cow::into_owned);
    Some(ObjectMeta {
        name: field("name"),
        namespace: field("namespace"),
        uid: field("uid"),
        resource_version: field("resourceVersion"),
        ..Default::default()
    })
}

impl Resource for UnparsedObject {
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
