//! How field values appear in messages: short, escaped, and never if they look secret.

use crate::model::fieldpath::{Element, Path, Slot};
use crate::model::json::{Json, quote};
use crate::model::printable::brief;
use crate::model::secret::looks_secret;

pub const UNSET: &str = "(unset)";
pub const HIDDEN: &str = "(hidden)";
const SHOWN_BYTES: usize = 60;
const CONTEXT_BYTES: usize = 16;

/// Whether the path names a variable, annotation or data key whose value must not be shown.
pub fn is_secret(path: &Path) -> bool {
    match path.0.as_slice() {
        [.., Element::Field(key)] if key == "kubectl.kubernetes.io/last-applied-configuration" => {
            true
        }
        [.., Element::Field(key)] if looks_secret(key) && key != "automountServiceAccountToken" => {
            true
        }
        steps => steps.windows(2).any(|pair| {
            pair[0].field() == Some("env")
                && pair[1].item_name().is_some_and(|name| looks_secret(&name))
        }),
    }
}

/// The whole value as JSON, less anything secret in it.
pub fn spell(path: &Path, slot: &Slot) -> String {
    match slot {
        Slot::Absent => UNSET.to_owned(),
        Slot::Repeated(items) => format!("({} items with this key)", items.len()),
        Slot::One(_) if is_secret(path) => HIDDEN.to_owned(),
        Slot::One(value) => redact(*value),
    }
}

pub fn redact(value: Json) -> String {
    if value.is_array() {
        return format!(
            "[{}]",
            value.items().map(redact).collect::<Vec<_>>().join(",")
        );
    }
    if !value.is_object() {
        return value.canonical();
    }
    let secret_variable = value
        .text_at("name")
        .is_some_and(|name| looks_secret(&name));
    let field = |(key, field): (Json, Json)| {
        let key = key.as_str().unwrap_or_default();
        let hidden =
            field.as_str().is_some() && (looks_secret(&key) || (secret_variable && key == "value"));
        format!(
            "{}:{}",
            quote(&key),
            if hidden { quote(HIDDEN) } else { redact(field) }
        )
    };
    let mut fields: Vec<String> = value.entries().map(field).collect();
    fields.sort();
    format!("{{{}}}", fields.join(","))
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
    use crate::model::json::Document;

    #[test]
    fn secrets_are_hidden_inside_larger_values_too() {
        let document = Document::parse(
            r#"{"env":[{"name":"DB_PASSWORD","value":"hunter2"}],"token":"t0k","n":1}"#,
        )
        .unwrap();
        assert_eq!(
            redact(document.root()),
            r#"{"env":[{"name":"DB_PASSWORD","value":"(hidden)"}],"n":1,"token":"(hidden)"}"#
        );
    }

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
