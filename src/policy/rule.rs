//! The rules' names, and how serious a finding is.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, IntoEnumIterator, IntoStaticStr};

// A rule, as the policy, the metrics and every message name it. docs/rules.md describes each.
// Findings are listed in this order. A doc comment here would become part of `fieldguard schema`.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    Display,
    EnumIter,
    IntoStaticStr,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Rule {
    OwnedField,
    OwnedObject,
    OwnershipTamper,
    SharedField,
    UnmanagedSetting,
    WorkloadOverride,
    Replicas,
    AwsAuthInvalid,
    AwsAuthLockout,
    AwsAuthProtected,
    AwsAuthEntry,
    AwsAuthKey,
    AwsAuthReserved,
    AwsAuthSuspect,
    UnlockInvalid,
    AddonUpdate,
}

impl Rule {
    pub fn id(self) -> &'static str {
        self.into()
    }

    /// All but the one on calls to EKS, which no webhook sees.
    pub fn webhook_rules() -> impl Iterator<Item = Self> {
        Self::iter().filter(|rule| *rule != Self::AddonUpdate)
    }

    /// Only these rules speak of the keys of aws-auth.
    pub fn is_about_aws_auth(self) -> bool {
        self.id().starts_with("aws-auth-")
    }

    /// Every finding of such a rule is advice, whatever severity it is made with.
    pub fn only_advises(self) -> bool {
        matches!(
            self,
            Self::SharedField
                | Self::UnmanagedSetting
                | Self::WorkloadOverride
                | Self::AwsAuthSuspect
        )
    }
}

/// Whether something will break, or only might.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Display, EnumIter, IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    /// Refused under enforce.
    Violation,
    /// Never refused.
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
        self.into()
    }
}
