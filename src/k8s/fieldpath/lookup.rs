//! Finding the child that an element names, without a pass over the parent for each child.

use std::borrow::Cow;

use super::{Element, Slot};
use crate::text::json::{Json, plain_text, quote};

/// Up to this many rows, a scan is quicker than a sort and a search.
const MAX_UNSORTED_ROWS: usize = 16;

/// A real list has one or two shapes of key. The cap keeps invented ones from costing a pass each.
const MAX_KEY_SHAPES: usize = 16;

/// Follows the value of each key field in an item's identity: see [`identify`].
const AFTER_KEY_VALUE: &str = ",";

/// One value's children. Each index is built by the first element that needs it, and then kept.
pub(super) struct Children<'a> {
    parent: Json<'a>,
    fields: Option<Table<'a>>,
    items_by_position: Option<Vec<Json<'a>>>,
    items_by_name: Option<ItemsByName<'a>>,
    /// An index for each shape of key that `items_by_name` cannot serve.
    items_by_identity: Vec<ItemsByIdentity<'a>>,
}

/// Items by one text field, which is how nearly every list is keyed. The names are borrowed from
/// the object, so this is cheaper to build than [`ItemsByIdentity`].
struct ItemsByName<'a> {
    key_field: String,
    table: Table<'a>,
}

/// Items by their [`identify`] under these key fields.
struct ItemsByIdentity<'a> {
    key_fields: Vec<String>,
    table: Table<'a>,
}

impl<'a> Children<'a> {
    pub fn new(parent: &Slot<'a>) -> Self {
        Self {
            parent: parent.as_parent(),
            fields: None,
            items_by_position: None,
            items_by_name: None,
            items_by_identity: Vec::new(),
        }
    }

    pub fn get(&mut self, element: &Element) -> Slot<'a> {
        match element {
            Element::Field(name) => self.field(name),
            Element::Index(position) => self.item_at(*position),
            Element::Value(value) => self.item_with_identity(Vec::new(), value),
            Element::Key(key) => self.item_with_key(key),
        }
    }

    fn field(&mut self, name: &str) -> Slot<'a> {
        let fields = self.fields.get_or_insert_with(|| {
            let entries = self.parent.entries();
            Table::new(entries.map(|(key, value)| Named::field(key, value)))
        });
        fields.get(name)
    }

    fn item_at(&mut self, position: usize) -> Slot<'a> {
        let items = self
            .items_by_position
            .get_or_insert_with(|| self.parent.items().collect());
        Slot::from(items.get(position).copied())
    }

    /// `key` is what an [`Element::Key`] holds.
    fn item_with_key(&mut self, key: &[(String, String)]) -> Slot<'a> {
        if let [(key_field, value)] = key
            && let Some(name) = plain_text(value)
        {
            return self.item_named(key_field, name);
        }
        let key_fields = key.iter().map(|(field, _)| field.clone()).collect();
        let identity: String = key
            .iter()
            .flat_map(|(_, value)| [value, AFTER_KEY_VALUE])
            .collect();
        self.item_with_identity(key_fields, &identity)
    }

    fn item_named(&mut self, key_field: &str, name: &str) -> Slot<'a> {
        let index = self.items_by_name.get_or_insert_with(|| {
            let items = self.parent.items();
            ItemsByName {
                key_field: key_field.to_owned(),
                table: Table::new(items.filter_map(|item| Named::item(item, key_field))),
            }
        });
        if index.key_field == key_field {
            return index.table.get(name);
        }
        let identity = quote(name) + AFTER_KEY_VALUE;
        self.item_with_identity(vec![key_field.to_owned()], &identity)
    }

    fn item_with_identity(&mut self, key_fields: Vec<String>, identity: &str) -> Slot<'a> {
        let indexes = &mut self.items_by_identity;
        if let Some(index) = indexes.iter().find(|index| index.key_fields == key_fields) {
            return index.table.get(identity);
        }
        if indexes.len() >= MAX_KEY_SHAPES {
            return Slot::Absent;
        }
        let table = Table::new(self.parent.items().map(|item| Named {
            name: Cow::Owned(identify(item, &key_fields)),
            value: item,
        }));
        let found = table.get(identity);
        indexes.push(ItemsByIdentity { key_fields, table });
        found
    }
}

/// What tells an item from the others in its list, as text: the canonical JSON of each key field,
/// such as `53,"TCP",`. With no key fields, as in a set of values, it is that of the whole item.
fn identify(item: Json, key_fields: &[String]) -> String {
    if key_fields.is_empty() {
        return item.canonical();
    }
    let part_for = |field: &String| {
        let value = match item.get(field) {
            Some(value) => value.canonical(),
            // Go leaves an empty string out of the object, but not out of the key.
            None => r#""""#.to_owned(),
        };
        value + AFTER_KEY_VALUE
    };
    key_fields.iter().map(part_for).collect()
}

/// A field of an object or an item of a list, with the text that it is looked up by.
#[derive(Clone)]
pub(super) struct Named<'a> {
    pub name: Cow<'a, str>,
    pub value: Json<'a>,
}

impl<'a> Named<'a> {
    #[inline]
    pub fn field(key: Json<'a>, value: Json<'a>) -> Self {
        let name = key.as_str().unwrap_or_default();
        Self { name, value }
    }

    /// None if the item's `key_field` holds something other than text.
    fn item(item: Json<'a>, key_field: &str) -> Option<Self> {
        let name = match item.get(key_field) {
            Some(name) => name.as_str()?,
            // Go leaves an empty string out of the object, but not out of the key.
            None => Cow::Borrowed(""),
        };
        Some(Self { name, value: item })
    }

    /// The items that have a name under `key_field`.
    pub fn items(items: &[Json<'a>], key_field: &str) -> impl Iterator<Item = Self> {
        items.iter().filter_map(|item| Self::item(*item, key_field))
    }
}

/// Values by name. The rows are sorted if there are more than [`MAX_UNSORTED_ROWS`]. Either way,
/// rows of one name are in the order written.
struct Table<'a> {
    rows: Vec<Named<'a>>,
}

impl<'a> Table<'a> {
    fn new(children: impl Iterator<Item = Named<'a>>) -> Self {
        let mut rows = Vec::with_capacity(MAX_UNSORTED_ROWS);
        rows.extend(children);
        if rows.len() > MAX_UNSORTED_ROWS {
            rows.sort_by(|a, b| a.name.cmp(&b.name));
        }
        Self { rows }
    }

    fn get(&self, name: &str) -> Slot<'a> {
        let mut slot = Slot::Absent;
        for row in self.rows_to_scan(name) {
            if row.name == name {
                slot.add(row.value);
            }
        }
        slot
    }

    /// A short run of rows that includes all those of this name.
    fn rows_to_scan(&self, name: &str) -> &[Named<'a>] {
        if self.rows.len() <= MAX_UNSORTED_ROWS {
            return &self.rows;
        }
        let first = self.rows.partition_point(|row| row.name.as_ref() < name);
        let from_first = &self.rows[first..];
        let count = from_first.iter().take_while(|row| row.name == name).count();
        &from_first[..count]
    }
}
