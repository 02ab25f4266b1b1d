//! The parts of a Kubernetes object that the rules read: its identity, annotations and `managedFields`.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::fmt::{self, Display, Formatter};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::fieldpath::{NotationError, Path, Set, SetCursor};
use crate::model::json::{Json, SyntaxError};
use crate::render::quote::shell_word;

/// Stands for every earlier writer once an object's `managedFields` were stripped and someone applied.
pub const BEFORE_FIRST_APPLY: &str = "before-first-apply";
/// Holds the fields of the oldest Update managers, past ten.
pub const ANCIENT_CHANGES: &str = "ancient-changes";

#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error(transparent)]
    Fields(#[from] NotationError),
    #[error(transparent)]
    Json(#[from] SyntaxError),
    #[error("{0}")]
    Shape(&'static str),
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ObjectRef {
    pub group: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
}

impl ObjectRef {
    pub fn aws_auth() -> Self {
        Self {
            group: String::new(),
            kind: "ConfigMap".into(),
            namespace: "kube-system".into(),
            name: "aws-auth".into(),
        }
    }

    pub fn is_config_map(&self) -> bool {
        self.group.is_empty() && self.kind == "ConfigMap"
    }

    pub fn is_aws_auth(&self) -> bool {
        self.is_config_map() && self.namespace == "kube-system" && self.name == "aws-auth"
    }

    /// `DaemonSet.apps aws-node`, as EKS names an object in a conflict.
    pub fn as_eks_prints(&self) -> String {
        let dot = if self.group.is_empty() { "" } else { "." };
        format!("{}{dot}{} {}", self.kind, self.group, self.name)
    }

    /// `daemonset/aws-node -n kube-system`, for kubectl and for fieldguard's own commands.
    pub fn as_arguments(&self) -> String {
        let target = format!("{}/{}", self.kind.to_lowercase(), self.name);
        match self.namespace.as_str() {
            "" => shell_word(&target).into_owned(),
            namespace => format!("{} -n {}", shell_word(&target), shell_word(namespace)),
        }
    }
}

impl Display for ObjectRef {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        write!(out, "{} {}{slash}{}", self.kind, self.namespace, self.name)
    }
}

/// One entry of `managedFields`.
#[derive(Debug, Clone)]
pub struct Claim<'a> {
    pub manager: Cow<'a, str>,
    pub is_apply: bool,
    pub subresource: Cow<'a, str>,
    pub api_version: Cow<'a, str>,
    pub time: Option<Timestamp>,
    pub fields: Set<'a>,
    /// The entry as written, and its place in the list.
    pub json: Json<'a>,
    pub position: usize,
}

impl<'a> Claim<'a> {
    fn read(position: usize, json: Json<'a>) -> Result<Self, Unreadable> {
        if !json.is_object() {
            return Err(Unreadable::Shape("a managedFields entry is not an object"));
        }
        let [
            manager,
            operation,
            subresource,
            api_version,
            time,
            notation,
            fields,
        ] = json.pick([
            "manager",
            "operation",
            "subresource",
            "apiVersion",
            "time",
            "fieldsType",
            "fieldsV1",
        ]);
        let text = |value: Option<Json<'a>>| match value {
            Some(value) => value.as_str().ok_or(Unreadable::Shape(
                "a managedFields entry has a field that is not text",
            )),
            None => Ok(Cow::Borrowed("")),
        };
        if !matches!(text(notation)?.as_ref(), "" | "FieldsV1") {
            return Err(Unreadable::Shape(
                "a managedFields entry has an unknown fieldsType",
            ));
        }
        Ok(Self {
            manager: text(manager)?,
            is_apply: text(operation)? == "Apply",
            subresource: text(subresource)?,
            api_version: text(api_version)?,
            time: text(time)?.parse().ok(),
            fields: fields.map_or(Ok(Set::EMPTY), Set::new)?,
            json,
            position,
        })
    }

    /// What the API server tells entries apart by.
    fn identity(&self) -> (&str, bool, &str, &str) {
        (
            &self.manager,
            self.is_apply,
            &self.subresource,
            if self.is_apply { "" } else { &self.api_version },
        )
    }
}

#[derive(Debug, Clone)]
pub struct Object<'a> {
    pub json: Json<'a>,
    pub metadata: Json<'a>,
    annotations: Json<'a>,
    labels: Json<'a>,
    /// Entries for `status` are left out: no write that the guard judges can touch them.
    pub claims: Vec<Claim<'a>>,
    /// Positions in `claims`, sorted by identity on first use.
    by_identity: OnceCell<Vec<usize>>,
}

impl<'a> Object<'a> {
    pub fn read(json: Json<'a>) -> Result<Self, Unreadable> {
        let metadata = json.get("metadata").unwrap_or(Json::EMPTY_OBJECT);
        if !json.is_object() || !metadata.is_object() {
            return Err(Unreadable::Shape(
                "the object or its metadata is not a JSON object",
            ));
        }
        let [annotations, labels, managed] =
            metadata.pick(["annotations", "labels", "managedFields"]);
        if managed.is_some_and(|managed| !managed.is_array()) {
            return Err(Unreadable::Shape("managedFields is not a list"));
        }
        let mut claims = Vec::new();
        for (position, entry) in managed.into_iter().flat_map(Json::items).enumerate() {
            let claim = Claim::read(position, entry)?;
            if claim.subresource != "status" && !claim.fields.is_leaf() {
                claims.push(claim);
            }
        }
        let map = |value: Option<Json<'a>>| value.unwrap_or(Json::EMPTY_OBJECT);
        Ok(Self {
            json,
            metadata,
            annotations: map(annotations),
            labels: map(labels),
            claims,
            by_identity: OnceCell::new(),
        })
    }

    pub fn meta(&self, field: &str) -> Cow<'a, str> {
        self.metadata.text_at(field).unwrap_or_default()
    }

    pub fn annotation(&self, key: &str) -> Option<Cow<'a, str>> {
        self.annotations.text_at(key)
    }

    pub fn label(&self, key: &str) -> Option<Cow<'a, str>> {
        self.labels.text_at(key)
    }

    pub fn label_keys(&self) -> impl Iterator<Item = Cow<'a, str>> {
        self.labels.entries().filter_map(|(key, _)| key.as_str())
    }

    pub fn is_being_deleted(&self) -> bool {
        self.metadata.get("deletionTimestamp").is_some()
    }

    /// Whether `managedFields` were wiped at some time, so that an owner may be missing from them.
    pub fn was_stripped(&self) -> bool {
        self.claims.is_empty()
            || self
                .claims
                .iter()
                .any(|claim| claim.manager == BEFORE_FIRST_APPLY)
    }

    /// This object's version of an entry from another version of it.
    pub fn counterpart(&self, claim: &Claim) -> Option<&Claim<'a>> {
        let identity = |position: &usize| self.claims[*position].identity();
        let sorted = self.by_identity.get_or_init(|| {
            let mut positions: Vec<usize> = (0..self.claims.len()).collect();
            positions.sort_by_key(identity);
            positions
        });
        sorted
            .binary_search_by(|position| identity(position).cmp(&claim.identity()))
            .ok()
            .map(|found| &self.claims[sorted[found]])
    }

    /// The claims on one key of a ConfigMap.
    pub fn claims_on_key(&self, key: &str) -> impl Iterator<Item = &Claim<'a>> {
        let notation = format!("f:{key}");
        self.claims.iter().filter(move |claim| {
            claim
                .fields
                .json()
                .get("f:data")
                .and_then(|data| data.get(&notation))
                .is_some()
        })
    }
}

/// Answers who holds what, for many paths.
pub struct Holders<'o, 'a>(Vec<(&'o Claim<'a>, SetCursor<'a>)>);

impl<'o, 'a> Holders<'o, 'a> {
    pub fn new(claims: impl IntoIterator<Item = &'o Claim<'a>>) -> Self {
        Self(
            claims
                .into_iter()
                .map(|claim| (claim, SetCursor::new(claim.fields)))
                .collect(),
        )
    }

    pub fn first(&mut self, path: &Path) -> Option<&'o Claim<'a>> {
        self.0
            .iter_mut()
            .find_map(|(claim, cursor)| cursor.holds(path).then_some(*claim))
    }

    /// Whether anyone holds something below `path`, which proves that it is not atomic.
    pub fn reach_below(&mut self, path: &Path) -> bool {
        self.0
            .iter_mut()
            .any(|(_, cursor)| cursor.at(&path.0).is_some_and(|node| !node.is_leaf()))
    }
}
