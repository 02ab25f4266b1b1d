//! Whether planned changes would go through, and what they would break, before any is made.
//!
//! Every resource of the input is judged, or cannot reach anything guarded, or is a change whose
//! status is [`CheckStatus::Unknown`]. No note stands in for a verdict.

mod acceptance;
mod access;
mod addon;
mod cluster;
mod corefile;
mod existing;
pub mod fingerprint;
mod guarded;
mod mappings;
mod outcome;
mod planned;
mod sensitive;
mod simulation;
mod suggestion;
mod unknowns;

use std::collections::HashMap;

use jiff::Timestamp;

pub use self::acceptance::{Acceptance, Acceptances};
use self::access::AwsAuthChange;
pub use self::access::{
    AccessError, AccessResource, AccessSpec, AwsQuestion, EntrySpec, ResourceAction,
    list_principals_at_stake,
};
pub use self::addon::{
    AddonChange, AddonSpec, ClusterId, PlannedAddon, PlannedKubernetes, catalogue_for,
};
use self::guarded::GuardedObjects;
pub use self::outcome::{
    ApplyError, CheckNote, CheckStatus, CheckedChange, NewValues, Suggestion, UnknownReason, Verb,
};
pub use self::planned::{
    Declaration, DeployTool, Force, Intent, OpaqueCause, OpaqueResource, PlannedChanges,
    PlannedPrune, PlannedRequest, PlannedStack, PlannedWrite, PossibleTargets, Precondition,
    PruneMark,
};
pub use self::sensitive::Secrets;
use self::simulation::Simulation;
use super::inventory::{Failure, Inventory, Note};
use crate::addons::Catalogue;
use crate::aws_auth::AccessFacts;
use crate::engine::Context;
use crate::engine::judge::Verdict;
pub use crate::k8s::object::HelmRelease;
use crate::k8s::object::ObjectRef;
use crate::k8s::write::{Operation, User, Write};

/// The manager name of Terraform's Helm provider, without the version that its file's name adds.
pub const HELM_PROVIDER: &str = "terraform-provider-helm";
/// The name of the marker for a value that the Helm provider leaves out of its manifest.
pub const SET_SENSITIVE: &str = "set_sensitive";

/// The least that makes a check fail.
#[derive(Debug, Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum FailOn {
    Advice,
    #[default]
    Unjudged,
    Violation,
}

/// What a check goes by, besides the cluster's objects.
#[derive(Debug, Default)]
pub struct CheckContext {
    pub user: User<'static>,
    /// The one that was read.
    pub cluster: ClusterId,
    /// None if the guard's Deployment could not be seen.
    pub guard_reads_aws: Option<bool>,
    /// Whether the inventory has all the add-ons that EKS has.
    pub has_listed_addons: bool,
    pub acceptances: Acceptances,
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
        let guarded = GuardedObjects::new(&inventory.objects, context);
        result.add_writes_and_access(changes, inventory, &guarded, check_context, context);
        result.changes.extend(
            changes
                .opaque
                .iter()
                .filter_map(|resource| guarded.judge_opaque(resource)),
        );
        if !changes.addons.is_empty() {
            addon::judge_all(
                changes,
                inventory,
                check_context,
                catalogue,
                now,
                &mut result,
            );
        }
        result
            .changes
            .extend(addon::judge_left_out(changes, inventory));

        for outcome in &mut result.changes {
            check_context.acceptances.apply_to(outcome);
            if let Some(condition) = outcome.declaration.only_if.clone()
                && matches!(outcome.status(), CheckStatus::Refused | CheckStatus::Fails)
            {
                outcome.unknown = Some(UnknownReason::Unresolved(vec![condition]));
                check_context.acceptances.apply_to(outcome);
            }
        }
        result
            .own_notes
            .extend(check_context.acceptances.list_notes(&result.changes));
        // What the cluster's reader could not see bears on no verdict then.
        let depends_on_objects =
            |change: &CheckedChange| change.subject.is_addon() || !change.subject.is_in_eks();
        if !result.changes.iter().any(depends_on_objects) {
            result.notes.clear();
        }

        let has_to_guess =
            check_context.guard_reads_aws == Some(true) && inventory.aws_access.is_none();
        if has_to_guess {
            result.own_notes.push(CheckNote::GuardKnowsMore);
        }
        if inventory.ledger.is_none() && result.changes.iter().any(depends_on_objects) {
            result.own_notes.push(CheckNote::NoLedger);
        }
        result
    }

    fn add_writes_and_access(
        &mut self,
        changes: &PlannedChanges,
        inventory: &Inventory,
        guarded: &GuardedObjects,
        check_context: &CheckContext,
        context: Context,
    ) {
        let mut simulation = Simulation::new(changes, inventory, guarded, check_context, context);
        let deletes: Vec<_> = changes
            .prunes
            .iter()
            .flat_map(|prune| guarded.list_deletes(prune))
            .collect();
        let mut stopped_destroys: HashMap<&ObjectRef, Vec<&PlannedWrite>> = HashMap::new();
        for write in deletes.iter().chain(&changes.writes) {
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
        self.changes.extend(corefile::judge_writes(
            changes,
            &simulation,
            inventory,
            context.catalogue,
        ));
        let is_aws_auth = |write: &&PlannedWrite| write.target.is_aws_auth();
        let last_write = deletes.iter().chain(&changes.writes).rfind(is_aws_auth);
        match (inventory.read_aws_auth(), simulation.read_aws_auth()) {
            (Ok(before), Ok(after)) => {
                let declaration = last_write.map(|write| &write.declaration);
                let aws_auth = AwsAuthChange {
                    before,
                    after,
                    declaration,
                };
                self.changes.extend(access::judge_all(
                    changes,
                    &aws_auth,
                    inventory,
                    check_context,
                ));
            }
            (Err(error), _) | (_, Err(error)) if changes.changes_access() => {
                self.failures.push(Failure::Object {
                    object: ObjectRef::aws_auth(),
                    reason: error.to_string(),
                })
            }
            _ => {}
        }
    }

    /// Whether the only administrator that is known loses that, so that it matters whether there is another.
    pub fn loses_last_administrator(&self) -> bool {
        let mut findings = self.changes.iter().flat_map(|change| &change.findings);
        findings.any(|decision| decision.finding.is_on_last_administrator())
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

    /// The result of input that could not be read.
    pub fn from_error(message: String) -> Self {
        Self {
            failures: vec![Failure::Source(message)],
            ..Self::default()
        }
    }

    /// The status that decides the exit status. What could not be read is never a pass.
    pub fn status_under(&self, fail_on: FailOn) -> CheckStatus {
        let has_advice =
            |change: &CheckedChange| change.open_findings().any(|decision| !decision.is_unlocked);
        match (fail_on, self.status()) {
            (FailOn::Advice, CheckStatus::Passes) if self.changes.iter().any(has_advice) => {
                CheckStatus::Refused
            }
            (FailOn::Violation, CheckStatus::Unknown) if self.failures.is_empty() => {
                let known = self
                    .changes
                    .iter()
                    .map(CheckedChange::status_of_what_is_known);
                known.min().unwrap_or(CheckStatus::Passes)
            }
            (_, status) => status,
        }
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
    match (check_context.guard_reads_aws, &inventory.aws_access) {
        (Some(false), _) | (None, None) => None,
        (_, Some(facts)) => Some(facts.clone()),
        (Some(true), None) => Some(access::read_state(
            &changes.access,
            inventory.policy.aws_auth.authentication_mode,
        )),
    }
}
