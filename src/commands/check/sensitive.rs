//! Keeping the values that a plan marks as sensitive out of findings.
//!
//! It goes by the values, not by their places, since the cluster often has the same ones.

use std::sync::Arc;

use serde_json::Value;

use crate::engine::finding::{Finding, FindingKind, OwnersValue, ValueChange};
use crate::k8s::secret::redact_text;
use crate::k8s::server::canonical_quantity;
use crate::k8s::value::FieldValue;

/// Anything shorter is in too many other values to be looked for inside them.
const SHORTEST_PART: usize = 4;
/// The length from which one line of a longer secret is looked for inside other values.
const SHORTEST_LINE: usize = 8;
const SEPARATOR: char = '\0';

/// The sensitive values of one resource, before and after its change. They are one text, since a plan
/// may have millions, and all the objects of a chart share it.
#[derive(Debug, Clone, Default)]
pub struct Secrets(Arc<String>);

/// Each text, number and boolean in a value.
fn list_scalars(value: &Value) -> Vec<String> {
    match value {
        Value::Null => Vec::new(),
        Value::String(text) => vec![text.clone()],
        Value::Array(items) => items.iter().flat_map(list_scalars).collect(),
        Value::Object(fields) => fields.values().flat_map(list_scalars).collect(),
        other => vec![other.to_string()],
    }
}

impl Secrets {
    /// All that is in `value`.
    pub fn add(&mut self, value: &Value) {
        let all = Arc::make_mut(&mut self.0);
        for text in list_scalars(value) {
            let as_stored = canonical_quantity(&text).filter(|stored| *stored != text);
            // A finding has the value with any password inside it hidden already.
            let as_shown = Some(redact_text(&text).into_owned()).filter(|shown| *shown != text);
            for secret in as_stored.into_iter().chain(as_shown).chain([text]) {
                all.push_str(&secret);
                all.push(SEPARATOR);
            }
        }
        all.shrink_to_fit();
    }

    fn each(&self) -> impl Iterator<Item = &str> {
        self.0.split(SEPARATOR).filter(|secret| !secret.is_empty())
    }

    pub fn are_in(&self, value: &Value) -> bool {
        let is_one = |text: &String| {
            self.each().any(|secret| {
                secret == text || (secret.len() >= SHORTEST_PART && text.contains(secret))
            })
        };
        list_scalars(value).iter().any(is_one) || self.are_inside(value)
    }

    /// Whether it has a long one, or a long line of one. A short one, such as `true`, may be chance.
    pub(super) fn are_inside(&self, value: &Value) -> bool {
        let lines = self.each().flat_map(str::lines).map(str::trim);
        let mut telling = lines.filter(|line| line.len() >= SHORTEST_LINE);
        let texts = list_scalars(value);
        telling.any(|line| texts.iter().any(|text| text.contains(line)))
    }

    fn are_in_field(&self, value: &FieldValue) -> bool {
        let parsed = value.json().map(serde_json::from_str);
        parsed.is_some_and(|parsed| parsed.map_or(true, |value| self.are_in(&value)))
    }

    fn any_contains(&self, part: &str) -> bool {
        self.0.to_lowercase().contains(&part.to_lowercase())
    }

    /// `is_data_secret` tells whether either version of the object has one under `data`.
    pub(super) fn conceal(&self, finding: &mut Finding, is_data_secret: bool) {
        if self.0.is_empty() {
            return;
        }
        let is_offered = finding
            .offers()
            .iter()
            .any(|offer| self.are_in(&offer.value));
        let is_about_aws_auth = finding.rule.is_about_aws_auth();
        finding.is_sensitive |= is_offered
            | match &mut finding.kind {
                FindingKind::FieldEdited {
                    change,
                    owners_value,
                    ..
                } => {
                    if matches!(owners_value, OwnersValue::Remembered(value) if self.are_in_field(value))
                    {
                        *owners_value = OwnersValue::Unstated;
                    }
                    self.hide_in(change)
                }
                FindingKind::SetByHand { change, .. }
                | FindingKind::WorkloadOverridden { change, .. }
                | FindingKind::ScaledToZero(change) => self.hide_in(change),
                FindingKind::BadOverride { value, .. } => self.are_in(&value.as_str().into()),
                // A mapping that only the cluster has is not the plan's to hide.
                FindingKind::AccessLost(access) => {
                    let is_only_dropped = access.lost.after.is_none();
                    is_data_secret
                        && (!is_only_dropped || self.any_contains(&access.lost.before.arn))
                }
                FindingKind::ObjectDeleted
                | FindingKind::FieldsShared { .. }
                | FindingKind::Tampered { .. }
                | FindingKind::Restored { .. }
                | FindingKind::Drifted(_)
                | FindingKind::AuthProblem(_)
                | FindingKind::LookAlike
                | FindingKind::AuthDeleted { .. }
                | FindingKind::AuthEmptied { .. }
                | FindingKind::KeyChanged(_)
                | FindingKind::MappingUnread { .. }
                | FindingKind::AccessAtRisk(_)
                | FindingKind::AddonAtRisk(_) => is_about_aws_auth && is_data_secret,
            };
    }

    /// Hides the sensitive values of a change. Returns true if the new value was sensitive.
    pub fn hide_in(&self, change: &mut ValueChange) -> bool {
        let hide = |value: &mut FieldValue| {
            let is_secret = self.are_in_field(value);
            if is_secret {
                *value = FieldValue::Hidden;
            }
            is_secret
        };
        hide(&mut change.old);
        hide(&mut change.new)
    }
}
