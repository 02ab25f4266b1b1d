//! Whether planned changes would go through, and what they would break, before any is made.

mod addon;
mod outcome;
mod planned;
mod sensitive;
mod simulation;
mod suggestion;
mod unknowns;

use jiff::Timestamp;

pub use self::addon::catalogue_for;
pub use self::outcome::{Detour, Doubt, NewValues, Outcome, Prospect, Remark, ServerRefusal, Verb};
pub use self::planned::{
    AddonChange, AddonSpec, ClusterId, Force, Intent, Place, PlannedAddon, PlannedEntry,
    PlannedWrite, Proposal, Sending, Tool,
};
pub use self::sensitive::Secrets;
use self::simulation::Rehearsal;
use super::inventory::{Failure, Inventory, Note};
use crate::addons::Catalogue;
use crate::aws_auth::{AccessFacts, ExistingEntry};
use crate::engine::Context;
use crate::engine::judge::Verdict;
use crate::k8s::write::{Operation, User, Write};

/// What a forecast goes by, besides the cluster's objects.
#[derive(Debug, Default)]
pub struct Circumstances {
    pub user: User<'static>,
    /// The one that was read.
    pub cluster: ClusterId,
    /// None if the guard's Deployment could not be seen.
    pub guard_reads_aws: Option<bool>,
    /// Set with `--aws`, if aws-auth is written.
    pub aws_access: Option<AccessFacts>,
}

/// All that is expected of some changes.
#[derive(Debug, Default)]
pub struct Forecast {
    /// The context or the dump that they were held against. Empty if none was needed.
    pub source: String,
    /// Only for what is guarded.
    pub outcomes: Vec<Outcome>,
    pub remarks: Vec<Remark>,
    pub notes: Vec<Note>,
    pub failures: Vec<Failure>,
}

impl Forecast {
    /// `catalogue` is from [`catalogue_for`].
    pub fn of(
        proposal: &Proposal,
        inventory: &Inventory,
        circumstances: &Circumstances,
        catalogue: &Catalogue,
        now: Timestamp,
    ) -> Self {
        let mut forecast = Self {
            source: inventory.source.clone(),
            outcomes: Vec::new(),
            remarks: proposal.remarks.clone(),
            notes: inventory.notes.clone(),
            failures: inventory.failures.clone(),
        };
        let aws_access = what_the_guard_knows(proposal, inventory, circumstances);
        let context = Context {
            aws_access: aws_access.as_ref(),
            ..inventory.context(catalogue, now)
        };
        forecast.add_writes(proposal, inventory, circumstances, context);
        if !proposal.addons.is_empty() {
            addon::judge_all(
                proposal,
                inventory,
                &circumstances.cluster,
                catalogue,
                now,
                &mut forecast,
            );
        }

        for outcome in &mut forecast.outcomes {
            if matches!(outcome.prospect(), Prospect::Refused | Prospect::Fails) {
                let condition = outcome.place.only_if.clone();
                outcome.doubt = condition.map(|name| Doubt::Unresolved(vec![name]));
            }
        }

        let has_to_guess =
            circumstances.guard_reads_aws == Some(true) && circumstances.aws_access.is_none();
        if has_to_guess {
            forecast.remarks.push(Remark::GuardKnowsMore);
        }
        if inventory.ledger.is_none() && !forecast.outcomes.is_empty() {
            forecast.remarks.push(Remark::NoLedger);
        }
        forecast
    }

    fn add_writes(
        &mut self,
        proposal: &Proposal,
        inventory: &Inventory,
        circumstances: &Circumstances,
        context: Context,
    ) {
        let mut rehearsal = Rehearsal::new(&inventory.objects, &circumstances.user, context);
        let mut stopped_destroys = Vec::new();
        for write in &proposal.writes {
            // What would follow a destroy that is refused is never sent, or means nothing.
            let is_successor =
                |destroy: &&PlannedWrite| suggestion::takes_the_place_of(write, destroy);
            if stopped_destroys.iter().any(is_successor) {
                continue;
            }
            let Some(mut outcome) = rehearsal.try_write(write) else {
                continue;
            };
            if write.intent == Intent::Destroy && outcome.is_blocked() {
                stopped_destroys.push(write);
            }
            outcome.detours = suggestion::for_write(write, &outcome, proposal, circumstances);
            self.outcomes.push(outcome);
        }
        self.remarks.append(&mut rehearsal.remarks);
        self.remarks
            .extend(addon::writes_to_new_addons(proposal, context.catalogue));
    }

    /// An AdmissionReview that came along with other files.
    pub fn add_review(&mut self, place: &Place, write: &Write, verdict: &Verdict) {
        let verb = match write.operation {
            Operation::Create { .. } => Verb::Create,
            Operation::Delete { .. } => Verb::Delete,
            _ => Verb::Change,
        };
        let mut outcome = Outcome::new(place, verb, &write.target);
        outcome.findings = verdict.findings().to_vec();
        if let Verdict::Unjudged(cause) = verdict {
            outcome.doubt = Some(Doubt::Unreadable(cause.to_string()));
        }
        self.outcomes.push(outcome);
    }

    pub fn goes_through(&self) -> bool {
        self.outcomes
            .iter()
            .all(|outcome| outcome.prospect() == Prospect::Passes)
    }

    pub fn is_complete(&self) -> bool {
        self.failures.is_empty() && self.outcomes.iter().all(|outcome| outcome.doubt.is_none())
    }
}

/// A guard that reads AWS knows the entries that are there before the change starts, and no others.
/// Without `--aws`, the plan's own state is all that tells of those.
fn what_the_guard_knows(
    proposal: &Proposal,
    inventory: &Inventory,
    circumstances: &Circumstances,
) -> Option<AccessFacts> {
    match (circumstances.guard_reads_aws, &circumstances.aws_access) {
        (Some(false), _) | (None, None) => None,
        (_, Some(facts)) => Some(facts.clone()),
        (Some(true), None) => {
            let mut facts = AccessFacts::new(inventory.policy.aws_auth.authentication_mode);
            for entry in proposal.access_entries.iter().filter(|entry| !entry.is_new) {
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
