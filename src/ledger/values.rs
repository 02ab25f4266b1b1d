//! The values of all that an owner holds in one object.

use serde::{Deserialize, Serialize};

use super::Remembered;
use crate::text::deflated::Deflated;

/// A list of [`Remembered`], kept as compressed JSON. It would be most of the ledger's memory, and is
/// read only when the owner's entry has changed, or its page is stored.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<Remembered>", into = "Vec<Remembered>")]
pub(super) struct PackedValues(Deflated);

impl PackedValues {
    pub fn new(values: &[Remembered]) -> Self {
        // Only texts are serialised, which cannot fail.
        Self(Deflated::new(
            &serde_json::to_string(values).unwrap_or_default(),
        ))
    }

    pub fn to_vec(&self) -> Vec<Remembered> {
        serde_json::from_str(&self.0.text()).unwrap_or_default()
    }
}

impl From<Vec<Remembered>> for PackedValues {
    fn from(values: Vec<Remembered>) -> Self {
        Self::new(&values)
    }
}

impl From<PackedValues> for Vec<Remembered> {
    fn from(values: PackedValues) -> Self {
        values.to_vec()
    }
}
