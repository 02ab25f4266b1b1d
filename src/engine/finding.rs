//! What a rule reports.

use crate::addons::Offer;
use crate::model::fieldpath::Path;
use crate::model::rule::{Rule, Severity};
use crate::model::secret::is_secret_path;

#[derive(Debug, Clone)]
pub struct Finding {
    pub rule: Rule,
    pub severity: Severity,
    /// The add-on, the policy owner or `aws-auth`: what `addons` in the policy sets a mode for.
    pub addon: String,
    pub path: Option<Path>,
    /// Shortened, escaped, and hidden if secret.
    pub values: Option<(String, String)>,
    /// What the write does.
    pub what: String,
    /// Whose it is; empty if nobody's.
    pub owner: String,
    /// What would go wrong later.
    pub effect: String,
    /// What to do now.
    pub fix: String,
    pub offers: Vec<Offer>,
    /// Whether the offers are known to keep all of the edit.
    pub is_kept_by_offers: bool,
}

impl Finding {
    pub fn new(rule: Rule, severity: Severity, addon: &str, what: String) -> Self {
        let (owner, effect, fix) = Default::default();
        Self {
            rule,
            severity,
            addon: addon.to_owned(),
            path: None,
            values: None,
            what,
            owner,
            effect,
            fix,
            offers: Vec::new(),
            is_kept_by_offers: false,
        }
    }

    pub fn at(self, path: Path) -> Self {
        Self {
            path: Some(path),
            ..self
        }
    }

    pub fn owned_by(self, owner: impl Into<String>) -> Self {
        Self {
            owner: owner.into(),
            ..self
        }
    }

    pub fn explained(self, effect: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            effect: effect.into(),
            fix: fix.into(),
            ..self
        }
    }

    pub fn withdraw_offers(&mut self) {
        (self.offers, self.is_kept_by_offers) = (Vec::new(), false);
    }

    /// The offers that may be shown: those with nothing secret-looking in them.
    pub fn public_offers(&self) -> impl Iterator<Item = &Offer> {
        let is_secret = self.path.as_ref().is_some_and(is_secret_path);
        self.offers
            .iter()
            .filter(move |offer| !is_secret && !offer.holds_secret())
    }

    pub fn is_violation(&self) -> bool {
        self.severity == Severity::Violation
    }

    pub fn printed_path(&self) -> String {
        self.path.as_ref().map(Path::to_string).unwrap_or_default()
    }
}
