//! `aws-auth ready`: the check of a switch to authentication mode API, with no plan.

use jiff::Timestamp;

use crate::addons::Catalogue;
use crate::aws_auth::access_entries::Plan;
use crate::aws_auth::{AccessFacts, Reading};
use crate::commands::check::{
    AccessResource, AccessSpec, CheckContext, CheckNote, CheckResult, CheckedChange, ClusterId,
    Declaration, DeployTool, PlannedChanges,
};
use crate::commands::connection_flags::ConnectionFlags;
use crate::commands::inventory::{Failure, Inventory};
use crate::policy::AuthenticationMode;

/// Whether one cluster can switch.
pub struct Readiness {
    /// The name of the context or the file.
    pub source: String,
    pub answer: Result<SwitchAnswer, Failure>,
}

/// What the switch would cost a cluster that could be read.
pub struct SwitchAnswer {
    pub flags: ConnectionFlags,
    pub mode: AuthenticationMode,
    /// The switch, with a finding for each principal that would lose something.
    pub switch: CheckedChange,
    /// How far each mapping has come, for the commands that cure a loss.
    pub plan: Plan,
    pub notes: Vec<CheckNote>,
}

/// The cluster's answer in one word.
#[derive(Debug, Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum ReadyStatus {
    Ready,
    Switched,
    NotReady,
    Unknown,
}

/// Judges the switch by the rule `access-lockout`.
pub fn check_switch(
    inventory: &Inventory,
    check_context: &CheckContext,
    now: Timestamp,
) -> CheckResult {
    let declaration = Declaration::in_file(&inventory.source.as_str().into(), DeployTool::Unknown);
    let mode = AccessSpec::Mode(AuthenticationMode::Api.to_string());
    let changes = PlannedChanges {
        access: vec![AccessResource::declared(
            declaration,
            ClusterId::default(),
            mode,
        )],
        ..PlannedChanges::default()
    };
    CheckResult::new(
        &changes,
        inventory,
        check_context,
        &Catalogue::built_in(),
        now,
    )
}

impl SwitchAnswer {
    /// `result` is from [`check_switch`]. None if that has no verdict.
    pub fn new(
        mut result: CheckResult,
        aws_auth: &Reading,
        facts: &AccessFacts,
        flags: ConnectionFlags,
    ) -> Option<Self> {
        Some(Self {
            flags,
            mode: facts.mode,
            switch: result
                .changes
                .pop()
                .filter(|switch| switch.unknown.is_none())?,
            plan: Plan::new(aws_auth, Some(facts)),
            notes: result.own_notes,
        })
    }
}

impl Readiness {
    pub fn status(&self) -> ReadyStatus {
        match &self.answer {
            Err(_) => ReadyStatus::Unknown,
            Ok(answer) if answer.mode == AuthenticationMode::Api => ReadyStatus::Switched,
            Ok(answer) if answer.switch.failure.is_some() || answer.switch.is_blocked() => {
                ReadyStatus::NotReady
            }
            Ok(_) => ReadyStatus::Ready,
        }
    }
}
