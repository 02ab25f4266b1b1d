//! A finding as every command shows it. Its fields are also its JSON form.

use jiff::Timestamp;
use serde::{Serialize, Serializer};

use super::diff::DiffLine;
use super::finding::drift::{Outcomes, build_diff, history, holder, outcomes, summarize_change};
use super::finding::{Message, printed_path};
use crate::engine::finding::{Certainty, DriftKind, Finding, Remedy};
use crate::k8s::fieldpath::Path;
use crate::k8s::object::ObjectRef;
use crate::ledger::Writer;
use crate::policy::rule::{Rule, Severity};
use crate::text::digest::sha256;

/// What every command says of one finding.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Diagnostic {
    pub rule: Rule,
    pub severity: Severity,
    pub addon: String,
    pub object: ObjectRef,
    #[serde(serialize_with = "as_printed")]
    pub path: Option<Path>,
    #[serde(flatten)]
    pub message: Message,
    pub certainty: Certainty,
    pub first_installer: bool,
    #[serde(flatten)]
    pub drift: Option<DriftDetails>,
    #[serde(flatten)]
    pub location: Option<FileLocation>,
    #[serde(flatten)]
    pub verdict: Option<WriteVerdict>,
    /// GitHub tells one alert from another by this, so it must not change between releases.
    #[serde(skip)]
    pub alert_hash: String,
    /// False if other lines sum it up, so that only the formats for programs list it.
    #[serde(skip)]
    pub is_listed: bool,
}

/// What is said only of drift.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DriftDetails {
    #[serde(rename = "drift")]
    pub kind: DriftKind,
    manager: Option<String>,
    deleted_by: Option<String>,
    writer: Option<Writer>,
    time: Option<Timestamp>,
    pub history: String,
    diff: Vec<DiffLine>,
    pub on_update: Option<Outcomes>,
    /// The part of the change that matters, on one line. None if it has changed lines, or no value.
    #[serde(skip)]
    pub summary: Option<String>,
    /// Whether nothing need be done, unless the owner turns out to set the field.
    #[serde(skip)]
    pub is_only_possible: bool,
    /// Whether the add-on's configuration values are the whole fix.
    #[serde(skip)]
    pub is_fixed_by_values: bool,
}

/// Where a finding is in a file.
#[derive(Debug, Serialize)]
pub struct FileLocation {
    pub file: String,
    pub line: Option<usize>,
    pub column: Option<usize>,
}

/// What is said only of a planned write.
#[derive(Debug, Serialize)]
pub struct WriteVerdict {
    pub action: &'static str,
    pub unlocked: bool,
    /// What `--accept` names it by.
    pub fingerprint: String,
    /// The reason for which it is accepted.
    pub accepted: Option<String>,
    /// For an add-on's field, the value that it has now, cut short if it is long.
    pub value: Option<String>,
    /// Terraform's address, CloudFormation's logical id, or else the object.
    #[serde(skip)]
    pub resource: String,
    /// What follows the finding in a listing, such as ` (line 7, advice)`.
    #[serde(skip)]
    pub aside: String,
}

fn as_printed<S: Serializer>(path: &Option<Path>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(path.as_ref().unwrap_or(&Path::default()))
}

impl Diagnostic {
    /// A violation that has no finding behind it.
    pub fn new(
        rule: Rule,
        addon: &str,
        object: &ObjectRef,
        path: Option<Path>,
        message: Message,
    ) -> Self {
        let printed_path = path.clone().unwrap_or_default();
        Self {
            alert_hash: sha256(format!("{object} {printed_path}").as_bytes()),
            rule,
            severity: Severity::Violation,
            addon: addon.to_owned(),
            object: object.clone(),
            path,
            message,
            certainty: Certainty::Certain,
            first_installer: false,
            drift: None,
            location: None,
            verdict: None,
            is_listed: true,
        }
    }

    pub fn printed_path(&self) -> String {
        self.path.as_ref().map(Path::to_string).unwrap_or_default()
    }

    /// Whether it fails the command.
    pub fn is_error(&self) -> bool {
        let is_allowed = self
            .verdict
            .as_ref()
            .is_some_and(|verdict| verdict.unlocked || verdict.accepted.is_some());
        self.severity == Severity::Violation && !is_allowed
    }
}

impl From<&Finding> for Diagnostic {
    fn from(finding: &Finding) -> Self {
        let drift = finding.drift().map(|drift| {
            let is_deleted = drift.kind == DriftKind::Deleted;
            DriftDetails {
                kind: drift.kind,
                manager: holder(drift).filter(|_| !is_deleted),
                deleted_by: holder(drift).filter(|_| is_deleted),
                writer: drift.writer.clone(),
                time: drift.holder.as_ref().and_then(|holder| holder.time),
                history: history(drift),
                diff: build_diff(drift),
                on_update: outcomes(finding),
                summary: summarize_change(finding, drift),
                is_only_possible: matches!(drift.remedy, Remedy::WaitAndSee),
                is_fixed_by_values: finding.is_kept_exactly_by_offers(),
            }
        });
        // One key of aws-auth may have several problems, and one field several holders.
        let shared = drift
            .as_ref()
            .filter(|drift| drift.kind == DriftKind::Shared);
        let mut identity = shared.and_then(|drift| drift.manager.clone());
        if let Some(problem) = finding.problem() {
            identity = Some(problem.identity().to_string());
        }
        let Finding { rule, object, .. } = finding;
        let field_hash = sha256(format!("{rule} {object} {}", printed_path(finding)).as_bytes());
        Self {
            severity: finding.severity,
            certainty: finding.certainty(),
            first_installer: finding.is_of_first_installer(),
            is_listed: !finding.is_of_first_installer(),
            alert_hash: sha256(format!("{field_hash} {}", identity.unwrap_or_default()).as_bytes()),
            drift,
            ..Self::new(
                finding.rule,
                &finding.addon,
                &finding.object,
                finding.path.clone(),
                Message::new(finding),
            )
        }
    }
}
