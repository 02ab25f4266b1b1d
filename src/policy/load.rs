//! From a file's bytes to a policy, or to an error that names the line.

use std::fmt::Display;

use jiff::Timestamp;
use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_saphyr::{Error as YamlError, MessageFormatter, UserMessageFormatter};

use super::Policy;
use super::checks::{PlacedError, find_errors};
use super::dead_entries::{self, NoMatchReason};
use super::values_file::Wrapping;
use crate::addons::Catalogue;
use crate::text::encoding::decode;
use crate::text::printable::brief;
use crate::text::spelling::nearest;
use crate::text::yaml;

const LONGEST_MESSAGE: usize = 600;

/// Something that is wrong in a policy file, on one printable line.
#[derive(Debug)]
pub struct LintMessage {
    pub line: Option<usize>,
    pub message: String,
    /// False for an entry that was right until it expired.
    pub is_mistake: bool,
}

/// Why a file is no policy.
#[derive(Debug, thiserror::Error)]
#[error("{}{}", .0.line.map(|line| format!("line {line}: ")).unwrap_or_default(), .0.message)]
pub struct PolicyError(LintMessage);

impl Policy {
    /// Takes a Helm values file too. The catalogue serves to catch a misspelt add-on.
    pub fn parse(bytes: &[u8], catalogue: &Catalogue) -> Result<Self, PolicyError> {
        let source = decode(bytes)
            .map_err(|error| PolicyError(LintMessage::new(None, &error.to_string())))?;
        let (policy, errors) = Self::read(&source, catalogue).map_err(PolicyError)?;
        errors
            .into_iter()
            .next()
            .map_or(Ok(policy), |first| Err(PolicyError(first)))
    }

    /// All that keeps the policy from loading, and the entries that load and can never match.
    pub fn lint(source: &str, catalogue: &Catalogue, now: Timestamp) -> Vec<LintMessage> {
        let (policy, mut errors) = match Self::read(source, catalogue) {
            Ok(read) => read,
            Err(error) => return vec![error],
        };
        let way_in = Wrapping::new(source).way_in();
        for (place, reason) in dead_entries::find(&policy, catalogue, now) {
            errors.push(LintMessage {
                is_mistake: !matches!(reason, NoMatchReason::Expired(_)),
                ..LintMessage::at(way_in, &place, &reason, source)
            });
        }
        errors.sort_by_key(|error| error.line);
        errors
    }

    /// Parses a policy. Also returns the errors of a policy that parses.
    fn read(source: &str, catalogue: &Catalogue) -> Result<(Self, Vec<LintMessage>), LintMessage> {
        let wrapping = Wrapping::new(source);
        let policy = wrapping
            .read(source)
            .map_err(|error| LintMessage::from_yaml(&error, source))?;
        let mut errors = Vec::new();
        for PlacedError { place, error } in wrapping.stray_keys(source) {
            errors.push(LintMessage::at(&[], &place, &error, source));
        }
        for PlacedError { place, error } in find_errors(&policy, catalogue) {
            errors.push(LintMessage::at(wrapping.way_in(), &place, &error, source));
        }
        Ok((policy, errors))
    }

    /// The policy's JSON Schema, in draft 7, which Helm reads.
    pub fn schema() -> serde_json::Value {
        // Null does not mean the same as a key that is left out.
        let drop_null_default = RecursiveTransform(|schema: &mut Schema| {
            if schema.get("default") == Some(&serde_json::Value::Null) {
                schema.remove("default");
            }
        });
        let generator = SchemaSettings::draft07()
            .with_transform(drop_null_default)
            .into_generator();
        generator.into_root_schema_for::<Policy>().to_value()
    }
}

impl LintMessage {
    fn new(line: Option<usize>, message: &str) -> Self {
        Self {
            line,
            message: brief(message, LONGEST_MESSAGE),
            is_mistake: true,
        }
    }

    /// `place` goes on from where `way_in` ends.
    fn at(way_in: &[&str], place: &[String], problem: &dyn Display, source: &str) -> Self {
        let way_in = way_in.iter().map(|key| (*key).to_owned());
        let place: Vec<_> = way_in.chain(place.iter().cloned()).collect();
        Self::new(
            yaml::find_line(source, &place),
            &format!("{}: {problem}", place.join(".")),
        )
    }

    fn from_yaml(error: &YamlError, source: &str) -> Self {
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
        Self::new(line, &problem)
    }
}

fn unknown(noun: &str, word: &str, valid: &[&str]) -> String {
    let meant = nearest(word, valid.iter().copied()).unwrap_or_default();
    let valid = valid.join(", ");
    format!("unknown {noun} `{word}`; did you mean `{meant}`? Valid here: {valid}")
}
