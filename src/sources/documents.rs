//! JSON or YAML text as values.

use anyhow::{anyhow, ensure};
use serde_json::Value;
use serde_saphyr::budget::BudgetBreach;

use crate::text::yaml::stray_character_near;

const DEEPEST_NESTING: usize = 256;
/// For the keys and values of a YAML file together. JSON has no limit.
const MOST_YAML_MIB: usize = 64;

/// Every document of the text.
pub fn read(text: &str) -> anyhow::Result<Vec<Value>> {
    let as_json: Result<Vec<Value>, _> = serde_json::Deserializer::from_str(text)
        .into_iter()
        .collect();
    let json_error = match as_json {
        Ok(documents) => return Ok(documents),
        Err(error) => error,
    };
    let documents =
        serde_saphyr::from_multiple_with_options(text, yaml_options()).map_err(|yaml_error| {
            let was_meant_as_json = text.trim_start().starts_with("{\"") || text.starts_with("{\n");
            if was_meant_as_json {
                json_error.into()
            } else {
                describe(&yaml_error, text)
            }
        })?;
    check_is_whole(text)?;
    Ok(documents)
}

/// kubectl prints a list's `kind` after its items, and YAML that is cut between two lines still
/// parses.
pub fn check_is_whole(text: &str) -> anyhow::Result<()> {
    let lines: Vec<&str> = text.split(['\n', '\r']).collect();
    for document in lines.split(|line| line.starts_with("---")) {
        let has_key = |key: &str| document.iter().any(|line| line.starts_with(key));
        ensure!(
            !has_key("apiVersion:") || !has_key("items:") || has_key("kind:"),
            "the list ends before its `kind`, so the dump was cut short; make it again"
        );
    }
    Ok(())
}

/// The default budget is sized for a configuration file, not for a cluster's objects.
fn yaml_options() -> serde_saphyr::Options {
    let mut options = serde_saphyr::Options::default();
    if let Some(budget) = &mut options.budget {
        budget.max_nodes = usize::MAX;
        budget.max_events = usize::MAX;
        budget.max_documents = usize::MAX;
        budget.max_total_scalar_bytes = MOST_YAML_MIB << 20;
        budget.max_depth = DEEPEST_NESTING;
    }
    options
}

fn describe(error: &serde_saphyr::Error, text: &str) -> anyhow::Error {
    if let serde_saphyr::Error::Budget {
        breach: BudgetBreach::ScalarBytes { .. },
        ..
    } = error.without_snippet()
    {
        return anyhow!(
            "it is over the limit of {MOST_YAML_MIB} MiB of text for YAML; use JSON, which has none \
             (kubectl get -o json)"
        );
    }
    if let serde_saphyr::Error::DuplicateMappingKey {
        key: Some(key),
        location,
    } = error.without_snippet()
    {
        let line = location.line();
        return anyhow!(
            "line {line}: the key {key:?} is there twice; if another document starts here, put a line of `---` before it"
        );
    }
    let line = error.location().map(|location| location.line() as usize);
    match line.and_then(|line| stray_character_near(text, line)) {
        Some((line, hint)) => anyhow!("line {line}: {hint}"),
        None => anyhow!("{}", error.without_snippet()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_documents_that_run_together_are_named() {
        let error = read(&"apiVersion: v1\nkind: List\n".repeat(2)).unwrap_err();
        let message = error.to_string();
        assert!(
            message.starts_with(r#"line 3: the key "apiVersion" is there twice"#),
            "{message}"
        );
    }

    #[test]
    fn a_cut_list_is_refused_with_any_line_ending() {
        let cut = "kind: ConfigMap\n---\napiVersion: v1\nitems:\n- kind: ConfigMap\n";
        for ending in ["\n", "\r\n", "\r"] {
            let error = read(&cut.replace('\n', ending)).unwrap_err();
            assert!(error.to_string().contains("cut short"), "{error}");

            let whole = format!("{cut}kind: List\n").replace('\n', ending);
            assert_eq!(read(&whole).unwrap().len(), 2);
        }
    }
}
