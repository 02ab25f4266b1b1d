//! Finding the value at a path, in time linear in the number of paths.

use std::borrow::Cow;

use super::{Element, Slot};
use crate::model::json::{Json, plain_text, quote};

/// Up to this many fields, a scan is quicker than a search.
const FEW: usize = 16;

/// Values by name, in the order written if they are few, and sorted otherwise.
struct Table<'a>(Vec<(Cow<'a, str>, Json<'a>)>);

impl<'a> Table<'a> {
    fn new(rows: impl Iterator<Item = (Cow<'a, str>, Json<'a>)>) -> Self {
        let mut table = Vec::with_capacity(FEW);
        table.extend(rows);
        if table.len() > FEW {
            table.sort_by(|a, b| a.0.cmp(&b.0));
        }
        Self(table)
    }

    fn get(&self, name: &str) -> Slot<'a> {
        let mut rows = self.0.as_slice();
        if rows.len() > FEW {
            rows = &rows[rows.partition_point(|(key, _)| key.as_ref() < name)..];
            rows = &rows[..rows.iter().take_while(|(key, _)| key == name).count()];
        }
        let mut slot = Slot::Absent;
        rows.iter()
            .filter(|(key, value)| key == name && !value.is_null())
            .for_each(|(_, value)| slot.push(*value));
        slot
    }
}

/// One value's children, indexed on first use.
pub(super) struct Children<'a> {
    parent: Json<'a>,
    fields: Option<Table<'a>>,
    /// Items by one text field, which is how nearly every list is keyed.
    named: Option<(String, Table<'a>)>,
    items: Option<Vec<Json<'a>>>,
    /// Items by any other key fields; with none, by the whole item.
    keyed: Vec<(Vec<String>, Table<'a>)>,
}

impl<'a> Children<'a> {
    pub fn of(parent: &Slot<'a>) -> Self {
        let parent = parent.value().unwrap_or(Json::EMPTY_OBJECT);
        Self {
            parent,
            fields: None,
            named: None,
            items: None,
            keyed: Vec::new(),
        }
    }

    fn field(&mut self, name: &str) -> Slot<'a> {
        let rows = || {
            self.parent
                .entries()
                .map(|(key, value)| (key.as_str().unwrap_or_default(), value))
        };
        self.fields
            .get_or_insert_with(|| Table::new(rows()))
            .get(name)
    }

    fn named(&mut self, field: &str, name: &str) -> Slot<'a> {
        let row = |item: Json<'a>| Some((name_of(item, field)?, item));
        match self.named.get_or_insert_with(|| {
            (
                field.to_owned(),
                Table::new(self.parent.items().filter_map(row)),
            )
        }) {
            (indexed, table) if indexed == field => table.get(name),
            _ => self.item(vec![field.to_owned()], &(quote(name) + ",")),
        }
    }

    pub fn get(&mut self, element: &Element) -> Slot<'a> {
        match element {
            Element::Field(name) => self.field(name),
            Element::Index(position) => self
                .items
                .get_or_insert_with(|| self.parent.items().collect())
                .get(*position)
                .copied()
                .into(),
            Element::Value(value) => self.item(Vec::new(), value),
            Element::Key(fields) => {
                if let [(field, value)] = fields.as_slice()
                    && let Some(name) = plain_text(value)
                {
                    return self.named(field, name);
                }
                let identity: String = fields.iter().flat_map(|(_, value)| [value, ","]).collect();
                self.item(
                    fields.iter().map(|(name, _)| name.clone()).collect(),
                    &identity,
                )
            }
        }
    }

    fn item(&mut self, key_names: Vec<String>, identity: &str) -> Slot<'a> {
        if let Some((_, table)) = self.keyed.iter().find(|(names, _)| *names == key_names) {
            return table.get(identity);
        }
        // A real list has one or two shapes of key. The cap keeps invented ones from costing a pass each.
        if self.keyed.len() >= FEW {
            return Slot::Absent;
        }
        let table = Table::new(
            self.parent
                .items()
                .map(|item| (identity_of(item, &key_names).into(), item)),
        );
        let found = table.get(identity);
        self.keyed.push((key_names, table));
        found
    }
}

/// Go leaves an empty string out of the object, but not out of the key.
pub(super) fn name_of<'a>(item: Json<'a>, field: &str) -> Option<Cow<'a, str>> {
    item.get(field)
        .map_or(Some(Cow::Borrowed("")), Json::as_str)
}

fn identity_of(item: Json, key_names: &[String]) -> String {
    if key_names.is_empty() {
        return item.canonical();
    }
    key_names
        .iter()
        .map(|name| {
            item.get(name)
                .map_or_else(|| "\"\"".to_owned(), Json::canonical)
                + ","
        })
        .collect()
}
