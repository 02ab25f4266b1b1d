//! What an object holds at a path.

use std::iter::zip;

use crate::text::json::Json;

/// What an object holds at a path. Null counts as absent, as it does in Kubernetes.
#[derive(Debug, Clone, Default)]
pub enum Slot<'a> {
    #[default]
    Absent,
    One(Json<'a>),
    /// Two or more items with one key, in the order of their list. An update may store them in a
    /// list such as `env`.
    Repeated(Vec<Json<'a>>),
}

impl<'a> Slot<'a> {
    /// Every value at the path: none, one, or each repeated item.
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

    /// Whether both are spelled alike. That is quick to test, and implies [`Slot::equals`].
    pub fn same_bytes(&self, other: &Slot) -> bool {
        if let (Self::One(value), Slot::One(counterpart)) = (self, other) {
            return value.raw() == counterpart.raw();
        }
        let spellings = self.all().iter().map(|value| value.raw());
        let other_spellings = other.all().iter().map(|value| value.raw());
        spellings.eq(other_spellings)
    }

    /// Whether both hold the same data, whatever their spacing, escapes and key order.
    pub fn equals(&self, other: &Slot) -> bool {
        self.all().len() == other.all().len()
            && zip(self.all(), other.all()).all(|(value, counterpart)| value.equals(*counterpart))
    }

    /// The value to look for children in. An absent one is an empty object, which has none.
    pub(super) fn as_parent(&self) -> Json<'a> {
        self.value().unwrap_or(Json::EMPTY_OBJECT)
    }

    /// Adds one more value found at this path, unless it is null.
    pub(super) fn add(&mut self, value: Json<'a>) {
        if value.is_null() {
            return;
        }
        match self {
            Self::Absent => *self = Self::One(value),
            Self::One(first) => *self = Self::Repeated(vec![*first, value]),
            Self::Repeated(values) => values.push(value),
        }
    }
}

impl<'a> From<Option<Json<'a>>> for Slot<'a> {
    fn from(value: Option<Json<'a>>) -> Self {
        match value {
            Some(value) if !value.is_null() => Self::One(value),
            _ => Self::Absent,
        }
    }
}
