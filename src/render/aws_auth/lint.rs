//! What `aws-auth lint` prints: findings as a compiler prints them, and who gains or loses access.

use serde_json::{Value, json};

use crate::aws_auth::{Altered, Difference, Mapping};
use crate::commands::aws_auth::lint::{Lint, Located};
use crate::render::diagnostic::{Diagnostic, FileLocation};
use crate::render::format::text::list_others;
use crate::render::lines::Lines;
use crate::render::prose::count;
use crate::render::{Output, TextOrJson, names};

pub fn render(lint: &Lint, format: TextOrJson) -> anyhow::Result<Output> {
    let diagnostics: Vec<_> = lint.findings.iter().map(diagnose).collect();
    match format {
        TextOrJson::Text => Ok(Output::Verbatim(text(lint, &diagnostics))),
        TextOrJson::Json => Output::json(&json!({
            "findings": diagnostics,
            "access": lint.difference.as_ref().map(difference_as_json),
        })),
    }
}

fn diagnose(Located { file, at, finding }: &Located) -> Diagnostic {
    let location = Some(FileLocation {
        file: file.clone(),
        line: Some(at.line),
        column: Some(at.column),
    });
    Diagnostic {
        location,
        ..finding.into()
    }
}

fn text(lint: &Lint, diagnostics: &[Diagnostic]) -> String {
    let mut lines = Lines::default();
    lines.extend(list_others(diagnostics));
    if let Some(difference) = &lint.difference {
        lines.extend(describe_difference(difference));
    }
    lines.add(format!(
        "{} in effect, {}, {} advice",
        count(lint.mappings_in_effect, "mapping"),
        count(lint.violations(), "violation"),
        lint.findings.len() - lint.violations()
    ));
    lines.into_text()
}

/// A line for each principal that gains, loses or changes access.
pub fn describe_difference(difference: &Difference) -> Vec<String> {
    if difference.is_empty() {
        return vec!["Nobody gains or loses access.".to_owned()];
    }
    let describe = |sign: char, verb: &str, mapping: &Mapping| {
        let (principal, grant) = (names::principal(mapping), describe_grant(mapping));
        format!("{sign} {principal} {verb} access as {grant}")
    };
    let gained = difference
        .gained
        .iter()
        .map(|mapping| describe('+', "gains", mapping));
    let lost = difference
        .lost
        .iter()
        .map(|mapping| describe('-', "loses", mapping));
    let altered = difference.altered.iter().map(|Altered { before, after }| {
        format!(
            "~ {} changes from {} to {}",
            names::principal(before),
            describe_grant(before),
            describe_grant(after)
        )
    });
    gained.chain(lost).chain(altered).collect()
}

/// `username [group,group]`.
fn describe_grant(mapping: &Mapping) -> String {
    let groups: Vec<&str> = mapping.groups.iter().map(String::as_str).collect();
    format!("{} [{}]", mapping.username, groups.join(","))
}

fn difference_as_json(difference: &Difference) -> Value {
    let arn_of = |mapping: &Mapping| mapping.arn.clone();
    json!({
        "gained": difference.gained.iter().map(arn_of).collect::<Value>(),
        "lost": difference.lost.iter().map(arn_of).collect::<Value>(),
        "changed": difference.altered_from().map(arn_of).collect::<Value>(),
    })
}
