//! Terraform code, laid out as `tofu fmt` would.

use serde_json::Value;

use super::quote::hcl_string;
use crate::text::printable::is_unprintable;

const HEREDOC_END: &str = "EOT";

/// A name, and the code of its value.
pub type Attribute = (String, String);

/// The lines of `text`, one level further in.
pub fn indented(text: &str) -> String {
    let indent = |line: &str| match line {
        "" => "\n".to_owned(),
        _ => format!("  {line}\n"),
    };
    text.lines().map(indent).collect()
}

/// One on each line. The equals signs line up, but not across a value in brackets of several lines.
pub fn attributes(all: &[Attribute]) -> String {
    let lines_up = |(_, code): &Attribute| !code.contains('\n') || code.starts_with("<<");
    let mut text = String::new();
    for group in all.chunk_by(|upper, lower| lines_up(upper) && lines_up(lower)) {
        let widths = group.iter().map(|(name, _)| name.chars().count());
        let width = widths.max().unwrap_or_default();
        for (name, code) in group {
            text += &format!("{name:width$} = {code}\n");
        }
    }
    text
}

pub fn object(fields: &[Attribute]) -> String {
    format!("{{\n{}}}", indented(&attributes(fields)))
}

pub fn list(items: impl IntoIterator<Item = String>) -> String {
    let lines = items.into_iter().map(|item| item + ",\n");
    format!("[\n{}]", indented(&lines.collect::<String>()))
}

/// An expression, with one item or field on each line.
pub fn value(json: &Value) -> String {
    match json {
        Value::String(text) if text.trim_end().contains('\n') => {
            format!("join(\"\\n\", {})", list(text.split('\n').map(hcl_string)))
        }
        Value::String(text) => hcl_string(text),
        Value::Array(items) if !items.is_empty() => list(items.iter().map(value)),
        Value::Object(fields) if !fields.is_empty() => {
            let attribute = |(name, field): (&String, &Value)| {
                let code = field.as_str().and_then(heredoc);
                (hcl_string(name), code.unwrap_or_else(|| value(field)))
            };
            object(&fields.iter().map(attribute).collect::<Vec<_>>())
        }
        other => other.to_string(),
    }
}

/// None for a text of one line, or one that a heredoc would not give back byte for byte.
fn heredoc(text: &str) -> Option<String> {
    let lines: Vec<_> = text.split_terminator('\n').collect();
    let is_kept = |line: &&str| {
        let is_only_spaces = !line.is_empty() && line.trim().is_empty();
        let is_plain = !line.replace('\t', "").contains(is_unprintable);
        let opens_template = line.contains("${") || line.contains("%{");
        is_plain && !is_only_spaces && !opens_template && line.trim() != HEREDOC_END
    };
    // The indentation that all lines have in common is taken off.
    let starts_flush = text.starts_with(|first: char| !first.is_whitespace());
    if lines.len() < 2 || !starts_flush || !lines.iter().all(is_kept) {
        return None;
    }
    let code = format!("<<-{HEREDOC_END}\n{}{HEREDOC_END}", indented(text));
    Some(if text.ends_with('\n') {
        code
    } else {
        format!("chomp({code}\n)")
    })
}
