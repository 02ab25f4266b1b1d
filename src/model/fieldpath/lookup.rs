//! Finding the value at a path, in time linear in the number of paths.

use std::borrow::Cow;

use super::{Element, Path};
use crate::model::json::{Json, plain_text, quote};

/// What an object holds at a path.
#[derive(Debug, Clone, Default)]
pub enum Slot<'a> {
    #[default]
    Absent,
    One(Json<'a>),
    /// Several items with one key, which updates may store in a list such as `env`.
    Repeated(Vec<Json<'a>>),
}

impl<'a> Slot<'a> {
    pub fn all(&self) -> &[Json<'a>] {
        match self {
            Self::Absent => &[],
            Self::One(value) => std::slice::from_ref(value),
            Self::Repeated(values) => values,
        }
    }

    /// The value in effect: the last of repeated items.
    pub fn value(&self) -> Option<Json<'a>> {
        self.all().last().copied()
    }

    pub fn is_absent(&self) -> bool {
        matches!(self, Self::Absent)
    }

    pub fn is_repeated(&self) -> bool {
        matches!(self, Self::Repeated(_))
    }

    pub fn same_bytes(&self, other: &Slot) -> bool {
        match (self, other) {
            (Self::One(a), Slot::One(b)) => a.raw() == b.raw(),
            _ => self
                .all()
                .iter()
                .map(|value| value.raw())
                .eq(other.all().iter().map(|value| value.raw())),
        }
    }

    pub fn equals(&self, other: &Slot) -> bool {
        self.all().len() == other.all().len()
            && self
                .all()
                .iter()
                .zip(other.all())
                .all(|(a, b)| a.equals(*b))
    }

    pub(super) fn push(&mut self, value: Json<'a>) {
        match self {
            Self::Absent => *self = Self::One(value),
            Self::One(first) => *self = Self::Repeated(vec![*first, value]),
            Self::Repeated(values) => values.push(value),
        }
    }
}

impl<'a> From<Option<Json<'a>>> for Slot<'a> {
    fn from(value: Option<Json<'a>>) -> Self {
        value
            .filter(|value| !value.is_null())
            .map_or(Self::Absent, Self::One)
    }
}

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

/// The way down to the last path asked for. Paths come in tree order, so most of it serves the next one too.
pub(super) struct Trail<Level> {
    root: Level,
    steps: Vec<(Element, Level)>,
}

impl<Level> Trail<Level> {
    pub fn new(root: Level) -> Self {
        Self {
            root,
            steps: Vec::new(),
        }
    }

    pub fn descend(
        &mut self,
        path: &[Element],
        child: impl Fn(&mut Level, &Element) -> Level,
    ) -> &mut Level {
        let shared = self
            .steps
            .iter()
            .zip(path)
            .take_while(|((taken, _), wanted)| taken == *wanted)
            .count();
        if shared < path.len() {
            self.steps.truncate(shared);
        }
        for element in &path[shared..] {
            let level = child(
                self.steps
                    .last_mut()
                    .map_or(&mut self.root, |(_, level)| level),
                element,
            );
            self.steps.push((element.clone(), level));
        }
        path.len()
            .checked_sub(1)
            .map_or(&mut self.root, |last| &mut self.steps[last].1)
    }
}

/// Looks up many paths in one object.
pub struct Cursor<'a>(Trail<Children<'a>>);

impl<'a> Cursor<'a> {
    pub fn new(object: Json<'a>) -> Self {
        Self(Trail::new(Children::of(&Slot::One(object))))
    }

    pub fn at(&mut self, path: &Path) -> Slot<'a> {
        let Some((last, above)) = path.0.split_last() else {
            return Slot::Absent;
        };
        self.0
            .descend(above, |level, element| Children::of(&level.get(element)))
            .get(last)
    }
}
