//! The request half of an AdmissionReview v1.
//!
//! See <https://kubernetes.io/docs/reference/access-authn-authz/extensible-admission-controllers/#request>.

use std::borrow::Cow;

use crate::k8s::object::ObjectRef;
use crate::k8s::write::{Operation, Scale, User, Write};
use crate::text::json::{Json, SyntaxError};

/// Why a body cannot be answered at all. One that can be answered but not judged is allowed.
#[derive(Debug, thiserror::Error)]
pub enum NotAReview {
    #[error("the body is not UTF-8")]
    Encoding,
    #[error(transparent)]
    Syntax(#[from] SyntaxError),
    #[error("not an AdmissionReview: {0}")]
    Shape(&'static str),
}

/// A write that the API server asks about.
#[derive(Debug)]
pub struct Review<'a> {
    /// The answer must repeat it.
    pub uid: Cow<'a, str>,
    /// The API version of the objects in it, without their group.
    pub version: Cow<'a, str>,
    pub write: Write<'a>,
}

/// The fields of an AdmissionRequest, each as it was sent. Null counts as absent.
#[derive(Default)]
struct AdmissionRequest<'a> {
    uid: Option<Json<'a>>,
    /// The group, version and kind of the objects, which for `/scale` is `Scale`.
    kind: Option<Json<'a>>,
    /// The group, version and plural of what the URL names.
    resource: Option<Json<'a>>,
    subresource: Option<Json<'a>>,
    /// Absent in a delete of a collection, and in a create with `generateName`.
    name: Option<Json<'a>>,
    namespace: Option<Json<'a>>,
    operation: Option<Json<'a>>,
    user_info: Option<Json<'a>>,
    /// The new object as it would be stored, with `managedFields` already updated.
    object: Option<Json<'a>>,
    old_object: Option<Json<'a>>,
    dry_run: Option<Json<'a>>,
    /// CreateOptions, UpdateOptions or DeleteOptions. A patch too comes with UpdateOptions.
    options: Option<Json<'a>>,
}

impl<'a> Review<'a> {
    pub fn read(body: Json<'a>) -> Result<Self, NotAReview> {
        if text_at(Some(body), "kind") != "AdmissionReview" {
            return Err(NotAReview::Shape("kind must be AdmissionReview"));
        }
        if text_at(Some(body), "apiVersion") != "admission.k8s.io/v1" {
            return Err(NotAReview::Shape("apiVersion must be admission.k8s.io/v1"));
        }
        let Some(request) = body.get("request").filter(|request| request.is_object()) else {
            return Err(NotAReview::Shape("request is missing"));
        };
        let request = AdmissionRequest::read(request);
        let uid = text(request.uid);
        if uid.is_empty() {
            return Err(NotAReview::Shape("request.uid is missing"));
        }
        let write = Write {
            target: request.target(),
            operation: request.operation(),
            user: User::read(request.user_info.unwrap_or(Json::EMPTY_OBJECT)),
            field_manager: non_empty(text_at(request.options, "fieldManager")),
            is_dry_run: request.dry_run.is_some_and(|flag| flag.raw() == "true"),
        };
        Ok(Self {
            uid,
            version: text_at(request.kind, "version"),
            write,
        })
    }
}

impl<'a> AdmissionRequest<'a> {
    fn read(json: Json<'a>) -> Self {
        let mut request = Self::default();
        for (name, value) in json.entries().filter(|(_, value)| !value.is_null()) {
            let field = match name.as_str().unwrap_or_default().as_ref() {
                "uid" => &mut request.uid,
                "kind" => &mut request.kind,
                "resource" => &mut request.resource,
                "subResource" => &mut request.subresource,
                "name" => &mut request.name,
                "namespace" => &mut request.namespace,
                "operation" => &mut request.operation,
                "userInfo" => &mut request.user_info,
                "object" => &mut request.object,
                "oldObject" => &mut request.old_object,
                "dryRun" => &mut request.dry_run,
                "options" => &mut request.options,
                _ => continue,
            };
            *field = Some(value);
        }
        request
    }

    fn is_scale(&self) -> bool {
        text(self.subresource) == "scale"
    }

    fn target(&self) -> ObjectRef {
        let (group, kind) = if self.is_scale() {
            (
                text_at(self.resource, "group"),
                scaled_kind(text_at(self.resource, "resource")),
            )
        } else {
            (text_at(self.kind, "group"), text_at(self.kind, "kind"))
        };
        let given_or_in_object = |given: Option<Json<'a>>, field: &str| {
            non_empty(text(given))
                .unwrap_or_else(|| text_at(read_metadata(self.old_object.or(self.object)), field))
        };
        // The request for a Namespace gives that as its namespace, though it is in none.
        let is_namespace = group.is_empty() && kind == "Namespace";
        let namespace = self.namespace.filter(|_| !is_namespace);
        ObjectRef {
            group: group.into_owned(),
            kind: kind.into_owned(),
            namespace: given_or_in_object(namespace, "namespace").into_owned(),
            name: given_or_in_object(self.name, "name").into_owned(),
        }
    }

    fn operation(&self) -> Operation<'a> {
        let verb = text(self.operation);
        if verb == "CONNECT" {
            return Operation::Other;
        }
        if self.is_scale() {
            return Operation::Scale(Scale {
                uid: non_empty(text_at(read_metadata(self.old_object), "uid")),
                resource_version: text_at(read_metadata(self.old_object), "resourceVersion"),
                from: replicas_in(self.old_object),
                to: replicas_in(self.object),
                parent: None,
            });
        }
        if !text(self.subresource).is_empty() {
            return Operation::Other;
        }
        match (verb.as_ref(), self.old_object, self.object) {
            ("CREATE", _, Some(new)) => Operation::Create { new },
            ("UPDATE", Some(old), Some(new)) => Operation::Update { old, new },
            ("DELETE", Some(old), _) => Operation::Delete { old },
            ("CREATE" | "UPDATE" | "DELETE", ..) => {
                Operation::Incomplete("the review lacks object or oldObject")
            }
            _ => Operation::Incomplete("the operation is unknown"),
        }
    }
}

/// A `Scale` leaves a zero out.
fn replicas_in(scale: Option<Json>) -> i64 {
    let replicas = scale.and_then(|scale| scale.get("spec")?.get("replicas"));
    replicas.and_then(Json::as_i64).unwrap_or(0)
}

fn scaled_kind(plural: Cow<'_, str>) -> Cow<'_, str> {
    match plural.as_ref() {
        "deployments" => "Deployment".into(),
        "statefulsets" => "StatefulSet".into(),
        _ => plural,
    }
}

fn read_metadata(object: Option<Json<'_>>) -> Option<Json<'_>> {
    object?.get("metadata")
}

/// Empty for what is absent, or no text.
fn text(value: Option<Json<'_>>) -> Cow<'_, str> {
    value.and_then(Json::as_str).unwrap_or_default()
}

fn text_at<'a>(object: Option<Json<'a>>, field: &str) -> Cow<'a, str> {
    text(object.and_then(|object| object.get(field)))
}

fn non_empty(text: Cow<'_, str>) -> Option<Cow<'_, str>> {
    (!text.is_empty()).then_some(text)
}
