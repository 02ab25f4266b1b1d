//! The output of a command that was run on each of several clusters.

use serde_json::{Value, json};

use super::lines::Lines;
use super::style::{bold, red};
use super::{Output, TextOrJson};
use crate::commands::inventory::Failure;

/// One context's name, and what the command found there.
pub type ClusterResult<T> = (String, Result<T, Failure>);

/// Each cluster has what the command prints for one, under its name.
pub fn render<T>(
    clusters: &[ClusterResult<T>],
    format: TextOrJson,
    as_text: impl Fn(&T) -> String,
    as_json: impl Fn(&T) -> Value,
) -> anyhow::Result<Output> {
    match format {
        TextOrJson::Text => {
            let section = |(name, result): &ClusterResult<T>| {
                let mut lines = Lines::default();
                lines.add_styled([bold(&format!("== {name} =="))]);
                if let Err(failure) = result {
                    lines.add_styled([red(&format!("NOT READ: {failure}"))]);
                }
                lines.into_text() + &result.as_ref().map(&as_text).unwrap_or_default()
            };
            Ok(Output::Styled(
                clusters.iter().map(section).collect::<Vec<_>>().join("\n"),
            ))
        }
        TextOrJson::Json => {
            let entry = |(name, result): &ClusterResult<T>| {
                let mut entry = result
                    .as_ref()
                    .map_or_else(|failure| json!({"failure": failure.to_string()}), &as_json);
                entry["name"] = json!(name);
                entry
            };
            Output::json(&json!({"clusters": clusters.iter().map(entry).collect::<Vec<_>>()}))
        }
    }
}
