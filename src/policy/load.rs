//! From a file's bytes to a policy, or to an error that names the line.

use schemars::generate::SchemaSettings;
use serde_saphyr::{Error as YamlError, MessageFormatter, UserMessageFormatter};

use super::Policy;
use super::checks::{Fault, check};
use crate::addons::Catalogue;
use crate::model::encoding::decode;
use crate::model::printable::brief;
use crate::model::spelling::nearest;
use crate::model::yaml;

const LONGEST_MESSAGE: usize = 600;

/// Why a file is no policy, on one printable line.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct PolicyError(String);

impl Policy {
    /// The catalogue serves to catch a misspelt add-on.
    pub fn parse(bytes: &[u8], catalogue: &Catalogue) -> Result<Self, PolicyError> {
        let source = decode(bytes).map_err(|error| PolicyError(error.to_string()))?;
        let policy = serde_saphyr::from_str::<Option<Policy>>(&source)
            .map_err(|error| PolicyError::of_yaml(&error, &source))?
            .unwrap_or_default();
        check(&policy, catalogue).map_err(|fault| PolicyError::of_fault(&fault, &source))?;
        Ok(policy)
    }

    /// In draft 7, which Helm reads.
    pub fn schema() -> serde_json::Value {
        let generator = SchemaSettings::draft07().into_generator();
        generator.into_root_schema_for::<Policy>().to_value()
    }
}

impl PolicyError {
    fn at_line(line: Option<usize>, problem: &str) -> Self {
        let message = match line {
            Some(line) => format!("line {line}: {problem}"),
            None => problem.to_owned(),
        };
        Self(brief(&message, LONGEST_MESSAGE))
    }

    fn of_fault(Fault { place, mistake }: &Fault, source: &str) -> Self {
        let problem = format!("{}: {mistake}", place.join("."));
        Self::at_line(yaml::line_of(source, place), &problem)
    }

    fn of_yaml(error: &YamlError, source: &str) -> Self {
        let error = error.without_snippet();
        let mut problem = match error {
            YamlError::SerdeUnknownField {
                field, expected, ..
            } => unknown("key", field, expected),
            YamlError::SerdeUnknownVariant {
                variant, expected, ..
            } => unknown("word", variant, expected),
            other => UserMessageFormatter.format_message(other).into_owned(),
        };
        let line = error.location().map(|location| location.line() as usize);
        if let Some(hint) = line.and_then(|line| yaml::stray_character(source, line)) {
            problem += &format!(" ({hint})");
        }
        Self::at_line(line, &problem)
    }
}

fn unknown(noun: &str, word: &str, valid: &[&str]) -> String {
    let meant = nearest(word, valid.iter().copied()).unwrap_or_default();
    let valid = valid.join(", ");
    format!("unknown {noun} `{word}`; did you mean `{meant}`? Valid here: {valid}")
}
