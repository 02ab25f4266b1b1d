//! Reading the attributes of a resource, any of which may be a marker.

use serde_json::Value;

use crate::text::unknown;

/// What lies at this JSON pointer or, if a marker stands for something on the way, that marker.
pub fn at<'v>(value: &'v Value, pointer: &str) -> &'v Value {
    let mut here = value;
    for step in pointer.split('/').skip(1) {
        if here.as_str().is_some_and(unknown::is_in) {
            break;
        }
        here = step
            .parse()
            .map_or(&here[step], |position: usize| &here[position]);
    }
    here
}

/// Empty if there is none.
pub fn text_at<'v>(value: &'v Value, pointer: &str) -> &'v str {
    at(value, pointer).as_str().unwrap_or_default()
}

pub fn text_if_set(value: &Value, pointer: &str) -> Option<String> {
    Some(text_at(value, pointer).to_owned()).filter(|text| !text.is_empty())
}

pub fn text_if_known(value: &Value, pointer: &str) -> Option<String> {
    text_if_set(value, pointer).filter(|text| !unknown::is_in(text))
}

/// A version of Kubernetes, which YAML reads as a number unless it is quoted. That makes 1.3 of 1.30.
pub fn version_at(value: &Value, pointer: &str) -> String {
    match at(value, pointer).as_f64() {
        Some(number) => format!("{number:.2}"),
        None => text_at(value, pointer).to_owned(),
    }
}
