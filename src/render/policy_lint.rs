//! What `policy lint` prints.

use serde_json::{Value, json};

use super::lines::Lines;
use super::prose::count;
use super::{Output, TextOrJson};
use crate::policy::LintMessage;

/// `results` has each file's name, and its flaws.
pub fn render(
    results: &[(String, Vec<LintMessage>)],
    format: TextOrJson,
) -> anyhow::Result<Output> {
    let all = results
        .iter()
        .flat_map(|(file, flaws)| flaws.iter().map(move |flaw| (file, flaw)));
    let severity_of = |flaw: &LintMessage| {
        if flaw.is_mistake {
            "mistake"
        } else {
            "warning"
        }
    };
    let mistakes = all.clone().filter(|(_, flaw)| flaw.is_mistake).count();
    if format == TextOrJson::Json {
        let entry_for = |(file, flaw): (&String, &LintMessage)| json!({"file": file, "line": flaw.line, "severity": severity_of(flaw), "message": flaw.message});
        return Output::json(
            &json!({"mistakes": mistakes, "findings": all.map(entry_for).collect::<Value>()}),
        );
    }
    let mut lines = Lines::default();
    for (file, flaw) in all {
        let line = flaw.line.map(|line| format!(":{line}")).unwrap_or_default();
        lines.add(format!(
            "{file}{line}: {}: {}",
            severity_of(flaw),
            flaw.message
        ));
    }
    lines.add(format!(
        "{} in {}.",
        count(mistakes, "mistake"),
        count(results.len(), "file")
    ));
    Ok(Output::Styled(lines.into_text()))
}
