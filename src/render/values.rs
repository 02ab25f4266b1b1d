//! How field values appear in messages: short, escaped, and never if they look secret.

use crate::model::fieldpath::{Path, Slot};
use crate::model::printable::brief;
pub use crate::model::secret::HIDDEN;
use crate::model::secret::{is_secret_path, redact};

pub const UNSET: &str = "(unset)";
const SHOWN_BYTES: usize = 60;
const CONTEXT_BYTES: usize = 16;

/// The whole value as JSON, less anything secret in it.
pub fn spell(path: &Path, slot: &Slot) -> String {
    match slot {
        Slot::Absent => UNSET.to_owned(),
        Slot::Repeated(items) => format!("({} items with this key)", items.len()),
        Slot::One(_) if is_secret_path(path) => HIDDEN.to_owned(),
        Slot::One(value) => redact(*value),
    }
}

/// Two spelled values, cut down to the place where they first differ.
pub fn contrast(old: &str, new: &str) -> (String, String) {
    let common = old
        .bytes()
        .zip(new.bytes())
        .take_while(|(a, b)| a == b)
        .count();
    let skip = if old.len().max(new.len()) > SHOWN_BYTES && common > 2 * CONTEXT_BYTES {
        common - CONTEXT_BYTES
    } else {
        0
    };
    let window = |value: &str| {
        let rest = brief(&value[value.floor_char_boundary(skip)..], SHOWN_BYTES);
        if skip == 0 {
            rest
        } else {
            format!("...{rest}")
        }
    };
    (window(old), window(new))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_values_show_where_they_differ() {
        let (old, new) = contrast(
            &format!("{} cache 30", "x".repeat(200)),
            &format!("{} cache 45", "x".repeat(200)),
        );
        assert_eq!(
            (old.as_str(), new.as_str()),
            ("...xxxxxxxxx cache 30", "...xxxxxxxxx cache 45")
        );
    }
}
