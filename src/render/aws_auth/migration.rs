//! How far the move to access entries has come, for `aws-auth show` and `aws-auth access-entries`.

use serde::Serialize;

use super::entry_words::{describe_gap, describe_types, list_names, role_users};
use crate::aws_auth::access_entries::{
    MigrationProgress, MigrationStep, NewEntry, Plan, TypeBasis, UnsupportedGrant,
};
use crate::aws_auth::{AccessEntry, EntryType, Mapping};
use crate::policy::AuthenticationMode;
use crate::render::lines::Lines;
use crate::render::names;

/// The move as `show` tells it. The types are its JSON form.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct MigrationReport {
    authentication_mode: String,
    /// A step for each mapping in effect.
    migration: Vec<StepReport>,
    #[serde(skip)]
    mode_notice: Option<&'static str>,
}

/// One mapping's part of it.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct StepReport {
    arn: String,
    state: ProgressLabel,
    /// The type of the entry that exists.
    entry_type: Option<String>,
    /// Empty if there is nothing more to say.
    detail: String,
}

/// [`MigrationProgress`] in one word.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
enum ProgressLabel {
    Migrated,
    Incomplete,
    WrongType,
    NoEntry,
    NoEquivalent,
}

impl MigrationReport {
    /// None for a plan that was made without AWS.
    pub fn new(plan: &Plan) -> Option<Self> {
        let mode = plan.mode?;
        let report_on = |step| StepReport::new(step, &plan.gaps);
        Some(Self {
            authentication_mode: mode.to_string(),
            migration: plan.steps.iter().map(report_on).collect(),
            mode_notice: describe_notice(mode),
        })
    }

    pub(super) fn heading(&self) -> Lines {
        let mut lines = Lines::default();
        lines.add(format!("Authentication mode: {}", self.authentication_mode));
        if let Some(notice) = self.mode_notice {
            lines.add(notice);
        }
        lines
    }

    pub(super) fn table(&self) -> Lines {
        let rows = self.migration.iter().map(|step| {
            [
                step.arn.clone(),
                step.entry_type.clone().unwrap_or_default(),
                step.state.to_string(),
                step.detail.clone(),
            ]
        });
        let mut lines = Lines::table(["ARN", "ACCESS ENTRY", "STATE", "DETAIL"], rows);
        let is_migrated = |step: &&StepReport| step.state == ProgressLabel::Migrated;
        let migrated = self.migration.iter().filter(is_migrated).count();
        let left = self.migration.len() - migrated;
        let way_on = match left {
            0 => "",
            _ => " `fieldguard aws-auth access-entries --aws` prints what to do.",
        };
        lines.add_blank();
        lines.add(format!("{migrated} migrated, {left} left.{way_on}"));
        lines
    }
}

impl StepReport {
    fn new(step: &MigrationStep, gaps: &[UnsupportedGrant]) -> Self {
        let (state, entry) = match &step.progress {
            MigrationProgress::Migrated(entry) => (ProgressLabel::Migrated, Some(entry)),
            MigrationProgress::Incomplete { entry, .. } => (ProgressLabel::Incomplete, Some(entry)),
            MigrationProgress::WrongType { entry, .. } => (ProgressLabel::WrongType, Some(entry)),
            MigrationProgress::ToCreate(_) => (ProgressLabel::NoEntry, None),
            MigrationProgress::NoEquivalent => (ProgressLabel::NoEquivalent, None),
        };
        let own_gaps = gaps
            .iter()
            .filter(|gap| gap.mapping.arn == step.mapping.arn);
        let details = describe_detail(step)
            .into_iter()
            .chain(own_gaps.map(|gap| describe_gap(&gap.mapping, &gap.cause)));
        Self {
            arn: step.mapping.arn.clone(),
            state,
            entry_type: entry.map(|entry| entry.entry_type.to_string()),
            detail: details.collect::<Vec<_>>().join("; "),
        }
    }
}

/// What has to be known before anything else, if the mode is not the one for a move.
pub(super) fn describe_notice(mode: AuthenticationMode) -> Option<&'static str> {
    match mode {
        AuthenticationMode::ConfigMap => Some(
            "The mode must change from CONFIG_MAP to API_AND_CONFIG_MAP before any access entry can \
             be made. That cannot be undone.",
        ),
        AuthenticationMode::ApiAndConfigMap => None,
        AuthenticationMode::Api => Some(
            "In mode API, aws-auth has no effect: a mapping with no access entry lets nobody in, \
             and creating its entry grants access again.",
        ),
    }
}

/// What is worth saying of a mapping's entry, its gaps aside.
pub(super) fn describe_detail(step: &MigrationStep) -> Option<String> {
    match &step.progress {
        MigrationProgress::Migrated(entry) => other_username(&step.mapping, entry),
        MigrationProgress::Incomplete { missing, .. } => Some(format!(
            "its entry lacks {}",
            list_names(missing).join(" and ")
        )),
        MigrationProgress::WrongType { entry, wanted, .. } => Some(format!(
            "its entry has type {} and needs {}",
            entry.entry_type,
            describe_types(wanted)
        )),
        MigrationProgress::ToCreate(entry) => Some(needed_type(entry)),
        MigrationProgress::NoEquivalent => None,
    }
}

fn needed_type(entry: &NewEntry) -> String {
    let needs = format!("needs type {}", entry.entry_type);
    match &entry.type_basis {
        TypeBasis::Mapping => needs,
        TypeBasis::UsedBy(users) => format!("{needs}, as the role of {}", role_users(users)),
        TypeBasis::Elimination => format!(
            "{needs} if nodes still use it, since no Fargate profile does and the cluster takes no \
             hybrid nodes"
        ),
        TypeBasis::Guess(others) => format!(
            "its type is ambiguous: {} is a guess, and its username fits {} too",
            entry.entry_type,
            describe_types(others)
        ),
    }
}

/// A binding to the mapping's username no longer applies, which an administrator will not miss.
fn other_username(mapping: &Mapping, entry: &AccessEntry) -> Option<String> {
    let grants = entry.grants.as_ref()?;
    let username = grants.username.as_ref()?;
    let may_matter = entry.entry_type == EntryType::Standard
        && !grants.is_cluster_admin()
        && !mapping.username.is_empty();
    (may_matter && *username != mapping.username)
        .then(|| format!("it signs in as {username}, not as {}", mapping.username))
}

pub(super) fn words_of_gap(gap: &UnsupportedGrant) -> String {
    format!(
        "{}: {}",
        names::principal(&gap.mapping),
        describe_gap(&gap.mapping, &gap.cause)
    )
}
