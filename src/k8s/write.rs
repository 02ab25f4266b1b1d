//! One attempt to change an object, whatever it was read from.

use std::borrow::Cow;

use super::object::{ObjectRef, StoredObject};
use crate::text::json::Json;

/// A write, as the API server would store it: the new object has its new `managedFields`.
#[derive(Debug)]
pub struct Write<'a> {
    /// The object that is written. For `/scale`, that is the object that is scaled.
    pub target: ObjectRef,
    pub operation: Operation<'a>,
    pub user: User<'a>,
    /// Absent when the client leaves the name to its User-Agent.
    pub field_manager: Option<Cow<'a, str>>,
    pub is_dry_run: bool,
}

/// What a write does, with the versions of the object that it involves.
#[derive(Debug)]
pub enum Operation<'a> {
    Create {
        new: Json<'a>,
    },
    /// Patches and applies too.
    Update {
        old: Json<'a>,
        new: Json<'a>,
    },
    Delete {
        old: Json<'a>,
    },
    Scale(Scale<'a>),
    /// An operation that changes no field of the object, such as a write to `/status`, or a CONNECT.
    Other,
    /// An operation that its source does not describe fully, and what is missing.
    Incomplete(&'static str),
}

/// A write to `/scale`, which carries nothing of the object but its count of replicas.
#[derive(Debug)]
pub struct Scale<'a> {
    /// The UID of the object that is scaled.
    pub uid: Option<Cow<'a, str>>,
    /// The version of that object which the write replaces.
    pub resource_version: Cow<'a, str>,
    pub from: i64,
    pub to: i64,
    /// The scaled object, if the source has it. Without it, the owner of the replica count is
    /// unknown.
    pub parent: Option<StoredObject>,
}

/// Who writes, as the API server authenticated them. It is all that can be trusted.
#[derive(Debug, Clone, Default)]
pub struct User<'a> {
    pub name: Cow<'a, str>,
    pub groups: Vec<Cow<'a, str>>,
    /// The IAM principal, as the authenticator matched it.
    pub arn: Option<Cow<'a, str>>,
    /// The name of the session, for an assumed role.
    pub session: Option<Cow<'a, str>>,
}

impl<'a> Write<'a> {
    /// The UID of the stored object. One that is being created has none yet.
    pub fn object_uid(&self) -> Option<Cow<'a, str>> {
        match &self.operation {
            Operation::Update { old, .. } | Operation::Delete { old } => {
                old.get("metadata")?.text_at("uid")
            }
            Operation::Scale(scale) => scale.uid.clone(),
            Operation::Create { .. } | Operation::Other | Operation::Incomplete(_) => None,
        }
    }

    /// Whether `manager` may be the writer. Any may, if the write names none.
    pub fn could_be_by(&self, manager: &str) -> bool {
        self.field_manager
            .as_deref()
            .is_none_or(|named| named == manager)
    }
}

impl<'a> User<'a> {
    pub fn named(name: &'a str) -> Self {
        Self {
            name: Cow::Borrowed(name),
            ..Self::default()
        }
    }

    /// Reads the `userInfo` of a review, or the `user` of an audit event.
    pub fn read(info: Json<'a>) -> Self {
        let groups = info.get("groups").into_iter().flat_map(Json::items);
        // A key's case is lost when it comes through an impersonation header.
        let read_extra = |name: &str| {
            let is_named = |key: Json| {
                key.as_str()
                    .is_some_and(|key| key.eq_ignore_ascii_case(name))
            };
            let (_, values) = info
                .get("extra")?
                .entries()
                .find(|(key, _)| is_named(*key))?;
            values.items().next()?.as_str()
        };
        Self {
            name: info.text_at("username").unwrap_or_default(),
            groups: groups.filter_map(Json::as_str).collect(),
            arn: read_extra("canonicalArn"),
            session: read_extra("sessionName"),
        }
    }

    pub fn is_service_account(&self) -> bool {
        self.name.starts_with("system:serviceaccount:")
    }
}
