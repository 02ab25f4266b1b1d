//! The rules' names, and how serious a finding is.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, IntoEnumIterator, IntoStaticStr};

// A rule, as the policy, the metrics and every message name it. docs/reference/rules.md describes each.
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
    AccessLockout,
}

/// All that is constant about one rule.
pub struct RuleFacts {
    subject: RuleSubject,
    /// The worst that its findings can be.
    severity: Severity,
    /// The title. It and the next two are for tools that show a rule apart from its findings.
    pub title: &'static str,
    pub reason: &'static str,
    pub help: &'static str,
}

/// What a rule judges.
#[derive(PartialEq)]
enum RuleSubject {
    Objects,
    AwsAuth,
    /// Calls to EKS, which no webhook sees.
    EksCalls,
}

impl Rule {
    pub fn facts(self) -> RuleFacts {
        use RuleSubject::{AwsAuth, EksCalls, Objects};
        use Severity::{Advice, Violation};
        let (subject, severity, title, reason, help) = match self {
            Self::OwnedField => (
                Objects,
                Violation,
                "A field that has an owner was edited",
                "The owner's next update conflicts with the edit, or silently undoes it.",
                "Make the change in the owner's source or configuration, as the finding's fix says.",
            ),
            Self::OwnedObject => (
                Objects,
                Violation,
                "An object that has an owner is deleted",
                "What it provides stops until the owner applies it again.",
                "Remove it through its owner. To restart pods, use `kubectl rollout restart`.",
            ),
            Self::OwnershipTamper => (
                Objects,
                Violation,
                "The record of who owns an object's fields was changed",
                "Once managedFields are stripped, the owner's next update conflicts on every \
                 field that it changes.",
                "Save any manual edits in the owner's source, then let the owner apply once with force.",
            ),
            Self::SharedField => (
                Objects,
                Advice,
                "A second field manager set a field to the owner's value",
                "Nothing fails now, but the owner's next change to the field does.",
                "Remove the field from the second manager's managedFields entry, as the finding's \
                 fix says.",
            ),
            Self::UnmanagedSetting => (
                Objects,
                Advice,
                "A field was set manually, although the add-on has a configuration key for it",
                "EKS does not know of the setting, and an update that sets the field conflicts \
             with it.",
                "Move the setting into the configuration values, which `fieldguard fix ADDON` prints.",
            ),
            Self::WorkloadOverride => (
                Objects,
                Advice,
                "An add-on's pods get a node selector, affinity or command manually",
                "The pods may stop on some nodes or on all, and no update removes the field.",
                "Remove the field if it is a mistake. If it is intended, add its path to `ignore` \
                 in the policy.",
            ),
            Self::Replicas => (
                Objects,
                Violation,
                "The replica count of an owned workload was changed",
                "The owner's next update may conflict with it, and a count of zero stops every pod.",
                "Set the count in the owner's source, or leave it to an autoscaler.",
            ),
            Self::AwsAuthInvalid => (
                AwsAuth,
                Violation,
                "The authenticator misreads aws-auth",
                "Mappings are lost or changed with no error, so nodes or people cannot sign in.",
                "Fix the line that the finding names, and check the file with `fieldguard \
                 aws-auth lint`.",
            ),
            Self::AwsAuthLockout => (
                AwsAuth,
                Violation,
                "A write to aws-auth locks out the nodes, the writer or every administrator",
                "Nodes become NotReady, or nobody is left who can undo the write.",
                "Keep the mapping, or first give the role an access entry.",
            ),
            Self::AwsAuthProtected => (
                AwsAuth,
                Violation,
                "A protected mapping is dropped or weakened",
                "The policy lists the role as one that must keep its access.",
                "Keep the mapping, or first take the role out of `awsAuth.protect`.",
            ),
            Self::AwsAuthEntry => (
                AwsAuth,
                Violation,
                "A mapping that someone else added is dropped or weakened",
                "The writer's source does not have the mapping, so nodes or people lose access, \
                 and nobody notices.",
                "Add the mapping to the source that writes aws-auth.",
            ),
            Self::AwsAuthKey => (
                AwsAuth,
                Violation,
                "A key of aws-auth is written by someone other than its owner",
                "The owner's next run overwrites the change.",
                "Make the change in the owner's source.",
            ),
            Self::AwsAuthReserved => (
                AwsAuth,
                Violation,
                "A mapping has the username of EKS or of a built-in controller",
                "Writes under such a name are never checked.",
                "Give the mapping a username with a prefix of your own.",
            ),
            Self::AwsAuthSuspect => (
                AwsAuth,
                Advice,
                "A mapping is valid, but probably not what was intended",
                "It gives nobody access, or other access than its author expects.",
                "Check the entry that the finding names, with `fieldguard aws-auth lint`.",
            ),
            Self::UnlockInvalid => (
                Objects,
                Violation,
                "An unlock or a release has no effect",
                "It is malformed, or ends further ahead than the policy allows.",
                "Set it with `fieldguard unlock` or `fieldguard release`.",
            ),
            Self::AddonUpdate => (
                EksCalls,
                Violation,
                "A planned change to an add-on would fail, or lose something",
                "EKS fails with ConfigurationConflict on a field that was edited manually, or \
                 overwrites the edit.",
                "Put the values that `fieldguard check` prints into the add-on's resource.",
            ),
            Self::AccessLockout => (
                EksCalls,
                Violation,
                "The authentication mode or an access entry takes someone's access away",
                "Nodes become NotReady, or people cannot sign in. A change of mode cannot be undone.",
                "Give each principal the access entry that the finding names. `fieldguard aws-auth ready --aws` prints the commands.",
            ),
        };
        RuleFacts {
            subject,
            severity,
            title,
            reason,
            help,
        }
    }

    pub fn id(self) -> &'static str {
        self.into()
    }

    pub fn webhook_rules() -> impl Iterator<Item = Self> {
        Self::iter().filter(|rule| rule.is_of_webhook())
    }

    pub fn is_of_webhook(self) -> bool {
        self.facts().subject != RuleSubject::EksCalls
    }

    /// Whether the rule's findings are about the keys of aws-auth.
    pub fn is_about_aws_auth(self) -> bool {
        self.facts().subject == RuleSubject::AwsAuth
    }

    /// Every finding of such a rule is advice, whatever severity it is made with.
    pub fn only_advises(self) -> bool {
        self.facts().severity == Severity::Advice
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
