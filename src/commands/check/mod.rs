//! Whether planned changes would go through, and what they would break, before any is made.

mod addon;
mod outcome;
mod planned;
mod sensitive;
mod simulation;
mod suggestion;
mod unknowns;

use std::collections::HashMap;

use jiff::Timestamp;

pub use self::addon::catalogue_for;
pub use self::outcome::{
    ApplyError, CheckNote, CheckStatus, CheckedChange, NewValues, Suggestion, UnknownReason, Verb,
};
pub use self::planned::{
    AddonChange, AddonSpec, ClusterId, Declaration, DeployTool, Force, Intent, PlannedAddon,
    PlannedChanges, PlannedEntry, PlannedRequest, PlannedWrite,
};
pub use self::sensitive::Secrets;
use self::simulation::Simulation;
use super::inventory::{Failure, Inventory, Note};
use crate::addons::Catalogue;
use crate::aws_auth::{AccessFacts, ExistingEntry};
use crate::engine::Context;
use crate::engine::judge::Verdict;
use crate::k8s::object::ObjectRef;
use crate::k8s::write::{Operation, User, Write};

/// What a check goes by, besides the cluster's objects.
#[derive(Debug, Default)]
pub struct CheckContext {
    pub user: User<'static>,
    /// The one that was read.
    pub cluster: ClusterId,
    /// None if the guard's Deployment could not be seen.
    pub guard_reads_aws: Option<bool>,
    /// The access facts. They are read with `--aws`, if aws-auth is written.
    pub aws_access: Option<AccessFacts>,
}

/// All that is expected of some changes.
#[derive(Debug, Default)]
pub struct CheckResult {
    /// The context or the dump that they were held against. Empty if none was needed.
    pub source: String,
    /// The changes to guarded objects and add-ons.
    pub changes: Vec<CheckedChange>,
    pub own_notes: Vec<CheckNote>,
    pub notes: Vec<Note>,
    pub failures: Vec<Failure>,
}

impl CheckResult {
    /// `catalogue` is from [`catalogue_for`].
    pub fn new(
        changes: &PlannedChanges,
        inventory: &Inventory,
        check_context: &CheckContext,
        catalogue: &Catalogue,
        now: Timestamp,
    ) -> Self {
        let mut result = Self {
            source: inventory.source.clone(),
            changes: Vec::new(),
            own_notes: changes.own_notes.clone(),
            notes: inventory.notes.clone(),
            failures: inventory.failures.clone(),
        };
        let aws_access = what_the_guard_knows(changes, inventory, check_context);
        let context = Context {
            aws_access: aws_access.as_ref(),
            ..inventory.context(catalogue, now)
        };
        result.add_writes(changes, inventory, check_context, context);
        if !changes.addons.is_empty() {
            addon::judge_all(
                changes,
                inventory,
                &check_context.cluster,
                catalogue,
                now,
                &mut result,
            );
        }

        for outcome in &mut result.changes {
            if matches!(outcome.status(), CheckStatus::Refused | CheckStatus::Fails) {
                let condition = outcome.declaration.only_if.clone();
                outcome.unknown = condition.map(|name| UnknownReason::Unresolved(vec![name]));
            }
        }

        let has_to_guess =
            check_context.guard_reads_aws == Some(true) && check_context.aws_access.is_none();
        if has_to_guess {
            result.own_notes.push(CheckNote::GuardKnowsMore);
        }
        if inventory.ledger.is_none() && !result.changes.is_empty() {
            result.own_notes.push(CheckNote::NoLedger);
        }
        result
    }

    fn add_writes(
        &mut self,
        changes: &PlannedChanges,
        inventory: &Inventory,
        check_context: &CheckContext,
        context: Context,
    ) {
        let mut simulation = Simulation::new(&inventory.objects, &check_context.user, context);
        let mut stopped_destroys: HashMap<&ObjectRef, Vec<&PlannedWrite>> = HashMap::new();
        for write in &changes.writes {
            // What would follow a destroy that is refused is never sent, or means nothing.
            let is_successor = |destroy: &&PlannedWrite| suggestion::replaces(write, destroy);
            let of_same_object = stopped_destroys.get(&write.target);
            if of_same_object.is_some_and(|destroys| destroys.iter().any(is_successor)) {
                continue;
            }
            let Some(mut outcome) = simulation.try_write(write) else {
                continue;
            };
            if write.intent == Intent::Destroy && outcome.is_blocked() {
                stopped_destroys
                    .entry(&write.target)
                    .or_default()
                    .push(write);
            }
            outcome.suggestions = suggestion::for_write(write, &outcome, changes, check_context);
            self.changes.push(outcome);
        }
        self.own_notes.append(&mut simulation.own_notes);
        self.own_notes
            .extend(addon::writes_to_new_addons(changes, context.catalogue));
    }

    /// An AdmissionReview that came along with other files.
    pub fn add_review(&mut self, declaration: &Declaration, write: &Write, verdict: &Verdict) {
        let verb = match write.operation {
            Operation::Create { .. } => Verb::Create,
            Operation::Delete { .. } => Verb::Delete,
            _ => Verb::Change,
        };
        let mut outcome = CheckedChange::new(declaration, verb, &write.target);
        outcome.findings = verdict.findings().to_vec();
        if let Verdict::Unjudged(cause) = verdict {
            outcome.unknown = Some(UnknownReason::Unreadable(cause.to_string()));
        }
        self.changes.push(outcome);
    }

    /// The worst of any change, or unknown if anything could not be read.
    pub fn status(&self) -> CheckStatus {
        let unread = self.failures.first().map(|_| CheckStatus::Unknown);
        let statuses = self.changes.iter().map(CheckedChange::status).chain(unread);
        statuses.min().unwrap_or(CheckStatus::Passes)
    }
}

/// A guard that reads AWS knows the entries that are there before the change starts, and no others.
/// Without `--aws`, the plan's own state is all that tells of those.
fn what_the_guard_knows(
    changes: &PlannedChanges,
    inventory: &Inventory,
    check_context: &CheckContext,
) -> Option<AccessFacts> {
    match (check_context.guard_reads_aws, &check_context.aws_access) {
        (Some(false), _) | (None, None) => None,
        (_, Some(facts)) => Some(facts.clone()),
        (Some(true), None) => {
            let mut facts = AccessFacts::new(inventory.policy.aws_auth.authentication_mode);
            for entry in changes.access_entries.iter().filter(|entry| !entry.is_new) {
                facts.add_entry(ExistingEntry {
                    principal_arn: entry.principal_arn.clone(),
                    entry_type: entry.entry_type.clone(),
                    grants: None,
                });
            }
            Some(facts)
        }
    }
}
