//! The entries of `managedFields`, and who holds a field according to them.

use std::borrow::Cow;

use jiff::Timestamp;

use super::Unreadable;
use crate::k8s::fieldpath::{Element, Path, Set, SetCursor};
use crate::text::json::Json;

/// Stands for every earlier writer once an object's `managedFields` were stripped and someone
/// applied.
pub const BEFORE_FIRST_APPLY: &str = "before-first-apply";
/// Holds the fields of the oldest Update managers, past ten.
pub const ANCIENT_CHANGES: &str = "ancient-changes";

/// One entry of `managedFields`: a manager's claim to a set of fields.
#[derive(Debug, Clone)]
pub struct Claim<'a> {
    pub manager: Cow<'a, str>,
    /// Whether its operation is Apply, not Update.
    pub is_apply: bool,
    pub subresource: Cow<'a, str>,
    api_version: Cow<'a, str>,
    /// When the manager last changed something, in whole seconds.
    pub time: Option<Timestamp>,
    pub fields: Set<'a>,
    json: Json<'a>,
    /// Its place in the list as stored.
    pub position: usize,
}

/// What the API server tells entries apart by.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Identity<'c> {
    manager: &'c str,
    is_apply: bool,
    subresource: &'c str,
    /// An updater has an entry for each API version, and an applier one for all.
    api_version: Option<&'c str>,
}

impl<'a> Claim<'a> {
    /// The entries that hold anything outside `status`.
    pub(super) fn read_all(managed_fields: Json<'a>) -> Result<Vec<Self>, Unreadable> {
        if !managed_fields.is_array() {
            return Err(Unreadable::Shape("managedFields is not a list"));
        }
        let mut claims = Vec::new();
        for (position, entry) in managed_fields.items().enumerate() {
            let claim = Self::read(position, entry)?;
            if claim.subresource != "status" && !claim.fields.is_leaf() {
                claims.push(claim);
            }
        }
        Ok(claims)
    }

    fn read(position: usize, json: Json<'a>) -> Result<Self, Unreadable> {
        if !json.is_object() {
            return Err(Unreadable::Shape("a managedFields entry is not an object"));
        }
        let mut claim = Self {
            manager: Cow::default(),
            is_apply: false,
            subresource: Cow::default(),
            api_version: Cow::default(),
            time: None,
            fields: Set::EMPTY,
            json,
            position,
        };
        for (name, value) in json.entries().filter(|(_, value)| !value.is_null()) {
            match name.as_str().unwrap_or_default().as_ref() {
                "manager" => claim.manager = text_of(value)?,
                "operation" => claim.is_apply = text_of(value)? == "Apply",
                "subresource" => claim.subresource = text_of(value)?,
                "apiVersion" => claim.api_version = text_of(value)?,
                "time" => claim.time = text_of(value)?.parse().ok(),
                "fieldsType" => check_fields_type(&text_of(value)?)?,
                "fieldsV1" => claim.fields = Set::new(value)?,
                _ => {}
            }
        }
        Ok(claim)
    }

    pub(super) fn identity(&self) -> Identity<'_> {
        Identity {
            manager: &self.manager,
            is_apply: self.is_apply,
            subresource: &self.subresource,
            api_version: (!self.is_apply).then_some(&self.api_version),
        }
    }

    /// The whole entry, as JSON.
    pub fn text(&self) -> &'a str {
        self.json.raw()
    }

    /// Whether the two entries are the same byte for byte, their times included.
    pub fn is_identical_to(&self, other: &Claim) -> bool {
        self.json.raw() == other.json.raw()
    }
}

fn text_of(value: Json<'_>) -> Result<Cow<'_, str>, Unreadable> {
    let not_text = Unreadable::Shape("a managedFields entry has a field that is not text");
    value.as_str().ok_or(not_text)
}

fn check_fields_type(fields_type: &str) -> Result<(), Unreadable> {
    match fields_type {
        "" | "FieldsV1" => Ok(()),
        _ => Err(Unreadable::Shape(
            "a managedFields entry has an unknown fieldsType",
        )),
    }
}

/// Answers who of some claims holds what. It is quickest when paths come in the order of a tree.
pub struct Holders<'a> {
    cursors: Vec<(&'a Claim<'a>, SetCursor<'a>)>,
}

impl<'a> Holders<'a> {
    pub fn new(claims: impl IntoIterator<Item = &'a Claim<'a>>) -> Self {
        let with_cursor = |claim: &'a Claim<'a>| (claim, SetCursor::new(claim.fields));
        Self {
            cursors: claims.into_iter().map(with_cursor).collect(),
        }
    }

    /// The first claim that holds `path`.
    pub fn holder_of(&mut self, path: &Path) -> Option<&'a Claim<'a>> {
        self.cursors
            .iter_mut()
            .find_map(|(claim, cursor)| cursor.holds(path).then_some(*claim))
    }

    pub fn hold(&mut self, path: &Path) -> bool {
        self.holder_of(path).is_some()
    }

    /// Whether anyone holds something below `path`, which proves that it is not atomic.
    pub fn hold_inside(&mut self, path: &Path) -> bool {
        self.cursors.iter_mut().any(|(_, cursor)| {
            let node = cursor.at(&path.0);
            node.is_some_and(|node| !node.is_leaf())
        })
    }

    /// What is held inside a list item, by the first claim that has the item in its set.
    pub fn share_of_item(&mut self, item: &[Element]) -> Option<Set<'a>> {
        self.cursors
            .iter_mut()
            .find_map(|(_, cursor)| cursor.at(item).filter(|node| node.is_member()))
    }
}
