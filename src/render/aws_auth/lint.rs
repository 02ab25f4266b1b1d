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
        add_difference(&mut lines, difference);
    }
    lines.add(format!(
        "{} in effect, {}, {} advice",
        count(lint.mappings_in_effect, "mapping"),
        count(lint.violations(), "violation"),
        lint.findings.len() - lint.violations()
    ));
    lines.into_text()
}

fn add_difference(lines: &mut Lines, difference: &Difference) {
    for mapping in &difference.gained {
        lines.add(format!(
            "+ {} gains access as {}",
            names::principal(mapping),
            describe_grant(mapping)
        ));
    }
    for mapping in &difference.lost {
        lines.add(format!(
            "- {} loses access as {}",
            names::principal(mapping),
            describe_grant(mapping)
        ));
    }
    for Altered { before, after } in &difference.altered {
        let principal = names::principal(before);
        lines.add(format!(
            "~ {principal} changes from {} to {}",
            describe_grant(before),
            describe_grant(after)
        ));
    }
    if difference.is_empty() {
        lines.add("Nobody gains or loses access.");
    }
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
