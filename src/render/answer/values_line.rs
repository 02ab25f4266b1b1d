//! The `configurationValues` that an answer offers. They are never cut short, since someone will
//! paste them.

use super::DecisionMessage;
use crate::addons::{Offer, configuration_values};
use crate::engine::finding::Finding;
use crate::render::quote::compact_json;

/// The values that keep a write's edits, or where to get them.
pub enum ValuesLine<'a> {
    Whole {
        json: String,
    },
    WithoutSecrets {
        json: String,
    },
    /// The values are not shown: they are too long, all secret, or belong to more findings than were
    /// kept.
    Withheld {
        addon: &'a str,
    },
}

/// The first finding that offers any values.
pub fn first_with_offers<'a>(findings: &[DecisionMessage<'a>]) -> Option<&'a Finding> {
    let mut all = findings.iter().map(|item| &item.decision.finding);
    all.find(|finding| finding.offer_count() > 0)
}

impl<'a> ValuesLine<'a> {
    /// None if nothing is offered. `room` is for the JSON alone.
    pub fn new(findings: &[DecisionMessage<'a>], room: usize) -> Option<Self> {
        let addon = &first_with_offers(findings)?.addon;
        let all = || findings.iter().map(|item| &item.decision.finding);
        let public: Vec<&Offer> = all().flat_map(Finding::public_offers).collect();
        let json = compact_json(&configuration_values(public.iter().copied()));
        let some_were_only_counted = findings.iter().any(|item| item.decision.count > 1);
        Some(
            if public.is_empty() || json.len() > room || some_were_only_counted {
                Self::Withheld { addon }
            } else if public.len() < all().map(Finding::offer_count).sum() {
                Self::WithoutSecrets { json }
            } else {
                Self::Whole { json }
            },
        )
    }

    pub fn lines(&self) -> Vec<String> {
        match self {
            Self::Whole { json } => vec![format!("configurationValues: {json}")],
            Self::WithoutSecrets { json } => vec![
                format!("configurationValues: {json}"),
                "(Values that look like secrets are left out; add them yourself.)".to_owned(),
            ],
            Self::Withheld { addon } => vec![format!(
                "(The values are too long to show, or contain a secret. `fieldguard fix {addon}` \
                 prints them once the edit is made.)"
            )],
        }
    }
}
