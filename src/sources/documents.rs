//! JSON or YAML text as values.

use anyhow::anyhow;
use serde_json::Value;

use crate::model::yaml::stray_character_near;

const DEEPEST_NESTING: usize = 256;

/// Every document of the text.
pub fn read(text: &str) -> anyhow::Result<Vec<Value>> {
    let as_json: Result<Vec<Value>, _> = serde_json::Deserializer::from_str(text)
        .into_iter()
        .collect();
    let json_error = match as_json {
        Ok(documents) => return Ok(documents),
        Err(error) => error,
    };
    serde_saphyr::from_multiple_with_options(text, yaml_options()).map_err(|yaml_error| {
        let was_meant_as_json = text.trim_start().starts_with("{\"") || text.starts_with("{\n");
        if was_meant_as_json {
            json_error.into()
        } else {
            describe(&yaml_error, text)
        }
    })
}

/// The default budget is sized for a configuration file, not for a cluster's objects.
fn yaml_options() -> serde_saphyr::Options {
    let mut options = serde_saphyr::Options::default();
    if let Some(budget) = &mut options.budget {
        budget.max_nodes = usize::MAX;
        budget.max_events = usize::MAX;
        budget.max_documents = usize::MAX;
        budget.max_depth = DEEPEST_NESTING;
    }
    options
}

fn describe(error: &serde_saphyr::Error, text: &str) -> anyhow::Error {
    let line = error.location().map(|location| location.line() as usize);
    match line.and_then(|line| stray_character_near(text, line)) {
        Some((line, hint)) => anyhow!("line {line}: {hint}"),
        None => anyhow!("{}", error.without_snippet()),
    }
}
