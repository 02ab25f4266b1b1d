//! The request half of an AdmissionReview v1.

use std::borrow::Cow;

use crate::model::json::{Json, SyntaxError};
use crate::model::object::ObjectRef;
use crate::model::write::User;

#[derive(Debug, thiserror::Error)]
pub enum NotAReview {
    #[error("the body is not UTF-8")]
    Encoding,
    #[error(transparent)]
    Syntax(#[from] SyntaxError),
    #[error("not an AdmissionReview: {0}")]
    Shape(&'static str),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Create,
    Update,
    Delete,
    Connect,
    Unknown,
}

#[derive(Debug)]
pub struct Request<'a> {
    pub uid: Cow<'a, str>,
    /// For `/scale`, the parent.
    pub target: ObjectRef,
    pub version: Cow<'a, str>,
    pub subresource: Cow<'a, str>,
    pub operation: Operation,
    pub user: User<'a>,
    /// Absent when the client leaves the name to its User-Agent.
    pub field_manager: Option<Cow<'a, str>>,
    pub dry_run: bool,
    pub old: Option<Json<'a>>,
    pub new: Option<Json<'a>>,
}

impl<'a> Request<'a> {
    pub fn read(review: Json<'a>) -> Result<Self, NotAReview> {
        let text = |value: Option<Json<'a>>| value.and_then(Json::as_str).unwrap_or_default();
        let object = |value: Option<Json<'a>>| value.unwrap_or(Json::EMPTY_OBJECT);
        let [api_version, kind, request] = review.pick(["apiVersion", "kind", "request"]);
        if text(kind) != "AdmissionReview" {
            return Err(NotAReview::Shape("kind must be AdmissionReview"));
        }
        if text(api_version) != "admission.k8s.io/v1" {
            return Err(NotAReview::Shape("apiVersion must be admission.k8s.io/v1"));
        }
        let request = request
            .filter(|request| request.is_object())
            .ok_or(NotAReview::Shape("request is missing"))?;
        let [
            uid,
            kind,
            resource,
            subresource,
            name,
            namespace,
            operation,
            user,
            new,
            old,
            dry_run,
            options,
        ] = request.pick([
            "uid",
            "kind",
            "resource",
            "subResource",
            "name",
            "namespace",
            "operation",
            "userInfo",
            "object",
            "oldObject",
            "dryRun",
            "options",
        ]);
        let uid = Some(text(uid))
            .filter(|uid| !uid.is_empty())
            .ok_or(NotAReview::Shape("request.uid is missing"))?;

        let subresource = text(subresource);
        let [group, version, kind] = object(kind).pick(["group", "version", "kind"]).map(text);
        let (group, kind) = match object(resource).pick(["group", "resource"]).map(text) {
            [group, plural] if subresource == "scale" => {
                (group, Cow::Owned(scalable_kind(&plural).to_owned()))
            }
            _ => (group, kind),
        };
        // A delete of a collection names no object in the request.
        let from_object = |field: &str| old.or(new)?.get("metadata")?.get(field);
        let named = |given, field| {
            Some(text(given))
                .filter(|it| !it.is_empty())
                .unwrap_or_else(|| text(from_object(field)))
        };
        let target = ObjectRef {
            group: group.into(),
            kind: kind.into(),
            namespace: named(namespace, "namespace").into(),
            name: named(name, "name").into(),
        };

        let [username, groups, extra] = object(user).pick(["username", "groups", "extra"]);
        let user = User {
            name: text(username),
            groups: object(groups).items().filter_map(Json::as_str).collect(),
            arn: object(extra).entries().find_map(|(key, values)| {
                key.as_str()
                    .filter(|key| key.eq_ignore_ascii_case("canonicalArn"))?;
                values.items().next()?.as_str()
            }),
        };
        let operation = match text(operation).as_ref() {
            "CREATE" => Operation::Create,
            "UPDATE" => Operation::Update,
            "DELETE" => Operation::Delete,
            "CONNECT" => Operation::Connect,
            _ => Operation::Unknown,
        };
        let field_manager = object(options)
            .text_at("fieldManager")
            .filter(|name| !name.is_empty());
        let dry_run = dry_run.is_some_and(|flag| flag.raw() == "true");
        Ok(Self {
            uid,
            target,
            version,
            subresource,
            operation,
            user,
            field_manager,
            dry_run,
            old,
            new,
        })
    }

    /// The UID of the stored object. One that is being created has none yet.
    pub fn object_uid(&self) -> Option<Cow<'a, str>> {
        self.old?.get("metadata")?.text_at("uid")
    }
}

fn scalable_kind(plural: &str) -> &str {
    match plural {
        "deployments" => "Deployment",
        "statefulsets" => "StatefulSet",
        other => other,
    }
}
