//! SARIF 2.1.0, with all that GitHub code scanning requires.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::rules::{self, RuleDescription};
use crate::policy::rule::Rule;
use crate::text::yaml::Position;

/// What one look at a cluster or at some files found.
pub struct Run {
    /// Tells its results from those of other runs.
    pub id: String,
    pub is_complete: bool,
    /// Those of its results.
    pub rules: BTreeSet<Rule>,
    pub notifications: Vec<Value>,
    pub results: Vec<Value>,
}

pub fn build_log(runs: impl IntoIterator<Item = Run>) -> Value {
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": runs.into_iter().map(Run::into_json).collect::<Value>(),
    })
}

impl Run {
    fn into_json(self) -> Value {
        json!({
            "tool": {"driver": {
                "name": "fieldguard",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": self.rules.into_iter().map(descriptor).collect::<Value>(),
            }},
            "automationDetails": {"id": format!("fieldguard/{}/", self.id)},
            "invocations": [{
                "executionSuccessful": self.is_complete,
                "toolExecutionNotifications": self.notifications,
            }],
            "results": self.results,
        })
    }
}

fn descriptor(rule: Rule) -> Value {
    let RuleDescription {
        title,
        reason,
        help,
    } = rules::describe(rule);
    json!({
        "id": rule,
        "shortDescription": to_text(title),
        "fullDescription": to_text(&format!("{title}. {reason}")),
        "help": to_text(help),
    })
}

pub fn notification(level: &str, text: String) -> Value {
    json!({"level": level, "message": to_text(&text)})
}

/// In SARIF a single brace starts a placeholder.
pub fn to_text(text: &str) -> Value {
    json!({"text": text.replace('{', "{{").replace('}', "}}")})
}

pub fn location_in(file: &str, place: Option<Position>) -> Value {
    let Position { line, column } = place.unwrap_or(Position { line: 1, column: 1 });
    json!({
        "artifactLocation": {"uri": percent_encode(file)},
        "region": {"startLine": line, "startColumn": column, "endLine": line, "endColumn": column + 1},
    })
}

fn percent_encode(path: &str) -> String {
    let encode = |byte: u8| {
        if byte.is_ascii_alphanumeric() || b"/-._".contains(&byte) {
            char::from(byte).to_string()
        } else {
            format!("%{byte:02X}")
        }
    };
    path.bytes().map(encode).collect()
}
