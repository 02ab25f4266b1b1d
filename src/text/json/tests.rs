//! The reader's interface, by example. `fuzzing` holds it equal to `serde_json` on random text.

use std::borrow::Cow;

use super::index::{MAX_CONTAINERS, MAX_DEPTH};
use super::{Document, Json, SyntaxError, quote};

fn parsed(text: &str) -> Document<'_> {
    Document::parse(text).unwrap()
}

#[test]
fn values_are_slices_of_the_text_whatever_lies_before_them() {
    let document = parsed(r#" [ {"a": [1, {"b": "]"}]}, {}, [ ], -1.5e+3, "x", [true] ] "#);
    let items: Vec<&str> = document.root().items().map(Json::raw).collect();
    let first = r#"{"a": [1, {"b": "]"}]}"#;
    assert_eq!(items, [first, "{}", "[ ]", "-1.5e+3", r#""x""#, "[true]"]);
}

#[test]
fn a_field_is_found_by_its_decoded_name_and_null_is_absent() {
    let document = parsed(r#"{"a": null, "\u0062": 2, "c": "three"}"#).into_owned();
    let object = document.root();
    let picked = object.pick(["c", "a", "b", "d"]);
    assert_eq!(
        picked.map(|value| value.map(Json::raw)),
        [Some(r#""three""#), None, Some("2"), None]
    );
    assert_eq!(object.get("b").and_then(Json::as_i64), Some(2));
    assert_eq!(object.text_at("c").as_deref(), Some("three"));
    assert_eq!(object.text_at("b"), None);
}

#[test]
fn a_value_of_another_kind_has_no_fields_and_no_items() {
    assert_eq!(parsed(r#"["a", 1]"#).root().entries().count(), 0);
    assert_eq!(parsed(r#"{"a": 1}"#).root().items().count(), 0);
    assert_eq!(parsed(r#""[1]""#).root().items().count(), 0);
}

#[test]
fn a_string_is_copied_only_if_it_has_escapes() {
    // The lengths put the character at each place in a word of eight bytes, and after the last.
    for length in 0..20 {
        let plain = "x".repeat(length) + "é";
        let literal = quote(&plain);
        let document = parsed(&literal);
        assert!(matches!(document.root().as_str(), Some(Cow::Borrowed(text)) if text == plain));

        for special in ['"', '\\', '\n', '\u{1f}'] {
            let escaped = format!("{plain}{special}");
            let literal = quote(&escaped);
            let document = parsed(&literal);
            assert!(matches!(document.root().as_str(), Some(Cow::Owned(text)) if text == escaped));
        }
    }
}

#[test]
fn a_lone_surrogate_keeps_its_escape() {
    let document = parsed(r#""\ud800""#);
    assert_eq!(document.root().as_str().as_deref(), Some(r"\ud800"));
}

#[test]
fn equality_ignores_spacing_escapes_and_key_order() {
    let document = parsed(r#"{ "b": ["\u003c", 1], "a": {} }"#);
    let value = document.root();
    assert_eq!(value.canonical(), r#"{"a":{},"b":["<",1]}"#);
    assert!(value.equals(parsed(r#"{"a":{ },"b":["<",1]}"#).root()));
    assert!(!value.equals(parsed(r#"{"a":{},"b":[1,"<"]}"#).root()));
}

#[test]
fn an_error_names_the_byte_where_the_bad_token_starts() {
    for (text, byte) in [
        ("", 0),
        ("[1,]", 3),
        ("[1 2]", 3),
        ("[1.]", 1),
        ("01", 1),
        ("{} x", 3),
        (r#"{"a" 1}"#, 1),
        (r#"["\x"]"#, 1),
        (r#"["\u12"]"#, 1),
        ("[\"a\nb\"]", 1),
    ] {
        let error = Document::parse(text).unwrap_err();
        let expected = format!("invalid JSON at byte {byte}");
        assert_eq!(error.to_string(), expected, "{text}");
    }
}

#[test]
fn depth_is_limited() {
    let nested = |depth: usize| "[".repeat(depth) + "1" + &"]".repeat(depth);
    assert!(Document::parse(&nested(MAX_DEPTH)).is_ok());
    let error = Document::parse(&nested(MAX_DEPTH + 1)).unwrap_err();
    assert!(matches!(error, SyntaxError::TooDeep));
}

#[test]
fn the_number_of_containers_is_limited() {
    let containers = |count: usize| format!("[{}1]", "[1],".repeat(count - 1));
    assert!(Document::parse(&containers(MAX_CONTAINERS)).is_ok());
    let error = Document::parse(&containers(MAX_CONTAINERS + 1)).unwrap_err();
    assert!(matches!(error, SyntaxError::TooMany));
}

#[test]
fn a_string_ends_at_its_first_quote_that_is_not_escaped() {
    for length in 0..20 {
        for ending in ["", "\\", "\\\\", "\"", "\\\"", "\"\\"] {
            let text = "x".repeat(length) + ending;
            let list = serde_json::json!([text, "next"]).to_string();
            let document = Document::parse(&list).unwrap();
            let items = document.root().items().filter_map(|item| item.as_str());
            assert_eq!(items.collect::<Vec<_>>(), [text.as_str(), "next"]);
        }
    }
}
