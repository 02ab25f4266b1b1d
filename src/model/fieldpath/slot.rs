//! What an object holds at a path.

use crate::model::json::Json;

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
