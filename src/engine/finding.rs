//! The rules' names, and what a rule reports.

use std::fmt::{self, Display, Formatter};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::fieldpath::Path;
use crate::model::json::Document;
use crate::render::values;

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    OwnedField,
    OwnedObject,
    OwnershipTamper,
    SharedField,
    UnmanagedSetting,
    Replicas,
    AwsAuthInvalid,
    AwsAuthLockout,
    AwsAuthEntry,
    AwsAuthKey,
    AwsAuthReserved,
    AwsAuthSuspect,
    UnlockInvalid,
}

impl Rule {
    pub const ALL: [Rule; 13] = [
        Self::OwnedField,
        Self::OwnedObject,
        Self::OwnershipTamper,
        Self::SharedField,
        Self::UnmanagedSetting,
        Self::Replicas,
        Self::AwsAuthInvalid,
        Self::AwsAuthLockout,
        Self::AwsAuthEntry,
        Self::AwsAuthKey,
        Self::AwsAuthReserved,
        Self::AwsAuthSuspect,
        Self::UnlockInvalid,
    ];

    pub fn id(self) -> &'static str {
        match self {
            Self::OwnedField => "owned-field",
            Self::OwnedObject => "owned-object",
            Self::OwnershipTamper => "ownership-tamper",
            Self::SharedField => "shared-field",
            Self::UnmanagedSetting => "unmanaged-setting",
            Self::Replicas => "replicas",
            Self::AwsAuthInvalid => "aws-auth-invalid",
            Self::AwsAuthLockout => "aws-auth-lockout",
            Self::AwsAuthEntry => "aws-auth-entry",
            Self::AwsAuthKey => "aws-auth-key",
            Self::AwsAuthReserved => "aws-auth-reserved",
            Self::AwsAuthSuspect => "aws-auth-suspect",
            Self::UnlockInvalid => "unlock-invalid",
        }
    }

    pub fn is_about_aws_auth(self) -> bool {
        self.id().starts_with("aws-auth-")
    }

    pub fn only_advises(self) -> bool {
        matches!(
            self,
            Self::SharedField | Self::UnmanagedSetting | Self::AwsAuthSuspect
        )
    }
}

impl Display for Rule {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        out.write_str(self.id())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Violation,
    Advice,
}

impl Severity {
    pub fn violation_if(condition: bool) -> Self {
        if condition {
            Self::Violation
        } else {
            Self::Advice
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Violation => "violation",
            Self::Advice => "advice",
        }
    }
}

/// A key of an add-on's `configurationValues`, and the value that would keep an edit.
#[derive(Debug, Clone, PartialEq)]
pub struct Offer {
    pub key: Vec<String>,
    pub value: Value,
}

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
        let hides = |offer: &Offer| {
            Document::parse(&offer.value.to_string())
                .is_ok_and(|it| values::redact(it.root()).contains(values::HIDDEN))
        };
        self.offers.iter().filter(move |offer| {
            !self.path.as_ref().is_some_and(values::is_secret) && !hides(offer)
        })
    }

    pub fn is_violation(&self) -> bool {
        self.severity == Severity::Violation
    }

    pub fn printed_path(&self) -> String {
        self.path.as_ref().map(Path::to_string).unwrap_or_default()
    }
}
