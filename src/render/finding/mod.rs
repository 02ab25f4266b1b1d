//! The words of a finding. Every answer, log line, Event and output format takes them from here.

mod access;
mod addon;
pub(super) mod adoption;
mod aws_auth;
pub(super) mod caveat;
mod concealed;
pub(super) mod drift;
mod field;
mod ownership;
mod problem;
mod sign_in;

use serde::Serialize;

use super::diff::DiffLine;
use super::names;
use super::prose::list_first;
pub use super::values::ValueDiff;
use crate::engine::finding::{Finding, FindingKind, KeyOwner, OwnedBy, Tool};
use crate::policy::Pin;
use crate::text::printable::brief;

const PINNED_NAMES_SHOWN: usize = 3;

/// All that is said about one finding. None of the sentences ends in a full stop.
#[derive(Debug, Clone, Serialize)]
pub struct Message {
    /// What the write does, or what is so.
    #[serde(rename = "message")]
    pub what: String,
    /// The owner of the field, object or mapping. It is empty if there is none.
    pub owner: String,
    /// What would go wrong later.
    pub impact: String,
    /// What to do now.
    pub fix: String,
    /// The value before and after, for a finding that has such.
    #[serde(skip)]
    pub values: Option<ValueDiff>,
}

impl Message {
    pub fn new(finding: &Finding) -> Self {
        let concealed = finding.is_sensitive.then(|| concealed::describe(finding));
        let message = concealed
            .flatten()
            .unwrap_or_else(|| Self::from_kind(finding));
        let owner = finding.owned_by.as_ref().map(title_for).unwrap_or_default();
        if !finding.is_moot || matches!(finding.kind, FindingKind::MappingUnread { .. }) {
            return Self { owner, ..message };
        }
        Self {
            owner,
            impact: "aws-auth has no effect, since authenticationMode is API".to_owned(),
            fix: "grant access with access entries; aws-auth has no effect while \
                authenticationMode is API"
                .to_owned(),
            ..message
        }
    }

    fn from_kind(finding: &Finding) -> Self {
        match &finding.kind {
            FindingKind::FieldEdited {
                change,
                owners_value,
                remedy,
            } => field::edited(finding, change, owners_value, remedy),
            FindingKind::SetByHand { change, remedy } => {
                field::set_by_hand(finding, change, remedy)
            }
            FindingKind::WorkloadOverridden { change, kind } => {
                field::workload_overridden(finding, change, *kind)
            }
            FindingKind::ScaledToZero(change) => field::scaled_to_zero(finding, change),
            FindingKind::ObjectDeleted => ownership::object_deleted(finding),
            FindingKind::FieldsShared { manager, count } => {
                ownership::fields_shared(finding, manager, *count)
            }
            FindingKind::Tampered { manager, how } => ownership::tampered(finding, manager, *how),
            FindingKind::Restored {
                manager,
                user,
                rules,
            } => ownership::restored(manager, user, rules),
            FindingKind::BadOverride {
                annotation,
                value,
                error,
            } => ownership::bad_override(finding, annotation, value, *error),
            FindingKind::Drifted(facts) => drift::describe(finding, facts),
            FindingKind::AuthProblem(facts) => problem::describe(facts),
            FindingKind::LookAlike => aws_auth::look_alike(&finding.object),
            FindingKind::AccessLost(loss) => access::lost(loss),
            FindingKind::AuthDeleted { lost } => access::deleted(lost),
            FindingKind::AuthEmptied { lost, is_by_a_slip } => access::emptied(lost, *is_by_a_slip),
            FindingKind::KeyChanged(change) => aws_auth::key_changed(change),
            FindingKind::MappingUnread { mapping, needed } => {
                sign_in::unread_mapping(mapping, needed.as_deref())
            }
            FindingKind::AddonAtRisk(risk) => addon::describe(finding, risk),
            FindingKind::AccessAtRisk(risk) => sign_in::describe(finding, risk),
        }
    }

    pub fn from_parts(
        what: impl Into<String>,
        impact: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        Self {
            what: what.into(),
            owner: String::new(),
            impact: impact.into(),
            fix: fix.into(),
            values: None,
        }
    }

    /// Empty unless a text of several lines changes.
    pub fn changed_lines(&self) -> &[DiffLine] {
        self.values.as_ref().map_or(&[], |values| &values.lines)
    }

    fn with_values(mut self, values: ValueDiff) -> Self {
        self.values = Some(values);
        self
    }
}

/// The path as the API server prints it. It is empty for a finding on a whole object.
pub fn printed_path(finding: &Finding) -> String {
    finding
        .path
        .as_ref()
        .map(ToString::to_string)
        .unwrap_or_default()
}

pub(super) fn title_for(owned_by: &OwnedBy) -> String {
    match owned_by {
        OwnedBy::Addon(name) => format!("EKS add-on {name}"),
        OwnedBy::LabelledAddon(label) => format!("an EKS add-on (object labelled {label})"),
        OwnedBy::UnnamedAddon => "an EKS add-on".to_owned(),
        OwnedBy::Eks => "EKS".to_owned(),
        OwnedBy::PolicyOwner(name) => brief(name, 64),
        OwnedBy::HelmRelease(_, release) => format!("Helm release {}", brief(&release.name, 64)),
        OwnedBy::EksAsAuthor { is_guess: false } => "EKS, which added this mapping".to_owned(),
        OwnedBy::EksAsAuthor { is_guess: true } => {
            "EKS, which probably added this mapping".to_owned()
        }
        OwnedBy::Pin(pin) => title_of_pin(pin),
        OwnedBy::KeyOwner(KeyOwner { manager, tool }) => {
            let manager = format!("field manager \"{}\"", names::manager(manager));
            match tool {
                Tool::Terraform => format!("Terraform ({manager})"),
                Tool::Cdk => "AWS CDK".to_owned(),
                Tool::KubectlApply => format!("kubectl apply ({manager})"),
                Tool::Unknown => manager,
            }
        }
    }
}

/// `manager people as user ci (pinned)`.
fn title_of_pin(pin: &Pin) -> String {
    let mut parts = Vec::new();
    for (noun, names) in [("manager", pin.managers()), ("user", pin.users())] {
        if !names.is_empty() {
            parts.push(format!("{noun} {}", list_first(names, PINNED_NAMES_SHOWN)));
        }
    }
    format!("{} (pinned)", parts.join(" as "))
}

/// Whether the owner is EKS. Only EKS has add-ons, updates and configuration values. Any other owner
/// has a source and syncs.
fn is_owner_eks(finding: &Finding) -> bool {
    finding.policy_owner().is_none()
}
