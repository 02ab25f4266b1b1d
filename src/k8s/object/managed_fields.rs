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
pub struct ManagedFieldsEntry<'a> {
    pub manager: Cow<'a, str>,
    /// Whether its operation is Apply, not Update.
    pub is_apply: bool,
    pub subresource: Cow<'a, str>,
    pub(super) api_version: Cow<'a, str>,
    /// When the manager last changed something, in whole seconds.
    pub time: Option<Timestamp>,
    pub fields: Set<'a>,
    json: Json<'a>,
    /// The entry's position in the list as stored.
    pub position: usize,
}

/// What the API server tells entries apart by.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct EntryKey<'c> {
    manager: &'c str,
    is_apply: bool,
    subresource: &'c str,
    /// An updater has an entry for each API version, and an applier one for all.
    api_version: Option<&'c str>,
}

impl<'a> ManagedFieldsEntry<'a> {
    /// The entries that hold anything outside `status`.
    pub(super) fn read_all(managed_fields: Json<'a>) -> Result<Vec<Self>, Unreadable> {
        if !managed_fields.is_array() {
            return Err(Unreadable::Shape("managedFields is not a list"));
        }
        let mut entries = Vec::new();
        for (position, entry) in managed_fields.items().enumerate() {
            let entry = Self::read(position, entry)?;
            if entry.subresource != "status" && !entry.fields.is_leaf() {
                entries.push(entry);
            }
        }
        Ok(entries)
    }

    fn read(position: usize, json: Json<'a>) -> Result<Self, Unreadable> {
        if !json.is_object() {
            return Err(Unreadable::Shape("a managedFields entry is not an object"));
        }
        let mut entry = Self {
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
                "manager" => entry.manager = to_text(value)?,
                "operation" => entry.is_apply = to_text(value)? == "Apply",
                "subresource" => entry.subresource = to_text(value)?,
                "apiVersion" => entry.api_version = to_text(value)?,
                "time" => entry.time = to_text(value)?.parse().ok(),
                "fieldsType" => check_fields_type(&to_text(value)?)?,
                "fieldsV1" => entry.fields = Set::new(value)?,
                _ => {}
            }
        }
        Ok(entry)
    }

    pub(super) fn identity(&self) -> EntryKey<'_> {
        EntryKey {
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
    pub fn is_identical_to(&self, other: &ManagedFieldsEntry) -> bool {
        self.json.raw() == other.json.raw()
    }
}

fn to_text(value: Json<'_>) -> Result<Cow<'_, str>, Unreadable> {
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
    cursors: Vec<(&'a ManagedFieldsEntry<'a>, SetCursor<'a>)>,
}

impl<'a> Holders<'a> {
    pub fn new(managed_fields: impl IntoIterator<Item = &'a ManagedFieldsEntry<'a>>) -> Self {
        let with_cursor = |entry: &'a ManagedFieldsEntry<'a>| (entry, SetCursor::new(entry.fields));
        Self {
            cursors: managed_fields.into_iter().map(with_cursor).collect(),
        }
    }

    /// The first claim that holds `path`.
    pub fn find_holder(&mut self, path: &Path) -> Option<&'a ManagedFieldsEntry<'a>> {
        self.cursors
            .iter_mut()
            .find_map(|(entry, cursor)| cursor.holds(path).then_some(*entry))
    }

    pub fn hold(&mut self, path: &Path) -> bool {
        self.find_holder(path).is_some()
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
