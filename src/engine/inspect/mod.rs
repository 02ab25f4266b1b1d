//! What is already wrong with one object.

mod drift;
pub mod entries;
mod inferred;
mod missed;
pub mod protected;
mod reasons;
mod remembered;

use jiff::Timestamp;

pub(super) use self::missed::{MissedField, missed_fields};
use super::Context;
use super::decision::{apply_policy, is_in_scope};
use super::finding::{Certainty, DriftKind, Finding, FindingKind, OwnedBy};
use super::own_release::is_of_own_release;
use super::owned_fields::Ownership;
use crate::addons::Catalogue;
use crate::aws_auth::{Problem, Reading, is_look_alike};
use crate::k8s::object::{Object, ObjectRef, Unreadable};
use crate::ledger::Override;
use crate::policy::overrides::{Release, Releases, Unlock};
use crate::policy::{EKS, Policy};

/// What one object is like as it stands, with the policy applied.
#[derive(Debug, Default)]
pub struct Inspection {
    /// The add-ons and policy owners that have an entry in it.
    pub addons: Vec<String>,
    /// Whether EKS has an entry in it, or had one.
    pub is_of_eks: bool,
    /// The label that names the add-on, if the object is EKS's and nothing else names it.
    pub label: Option<String>,
    /// The worst kind first, then by path. What is only possible comes last.
    pub drift: Vec<Finding>,
    /// The drift that the policy ignores or has disabled. The owner's next apply still meets it.
    pub ignored_drift: Vec<Finding>,
    /// The mappings and problems of aws-auth, or of a look-alike that holds mappings.
    pub aws_auth: Option<AuthInspection>,
    /// Whether the catalogue has settings for this object, and yet no owner holds anything in it.
    pub is_unowned_addon_object: bool,
    /// The finding on an add-on's object that someone else created. It is drift only if EKS has the
    /// rest of the add-on, which one object cannot show.
    pub replacement: Option<Finding>,
    pub is_unlocked: bool,
    /// The unlock and the releases that are in force.
    pub overrides: Vec<Override>,
    /// The next moment at which the clock alone could change any of this.
    pub holds_until: Option<Timestamp>,
}

/// What the authenticator makes of aws-auth, or would make of a look-alike.
#[derive(Debug, Default)]
pub struct AuthInspection {
    pub reading: Reading,
    pub findings: Vec<Finding>,
    /// How many more the policy ignores or has disabled.
    pub hidden: usize,
}

/// Whether an inspection could find anything, going by the object alone.
pub fn is_of_interest(
    target: &ObjectRef,
    object: &Object,
    policy: &Policy,
    catalogue: &Catalogue,
) -> bool {
    target.is_aws_auth()
        || is_look_alike(target)
        || catalogue.addon_known_by_name(target).is_some()
        || bears_on_adoption(target, catalogue)
        || policy
            .owners_for(target)
            .any(|owner| owner.has_entry_in(object))
}

/// Whether the object has the settings or the role that adopting a self-managed add-on must keep.
fn bears_on_adoption(target: &ObjectRef, catalogue: &Catalogue) -> bool {
    catalogue.addon_in_usual_place(target).is_some()
        && (target.kind == "ServiceAccount" || catalogue.find_settings(target).is_some())
}

pub fn inspect(
    target: &ObjectRef,
    object: &Object,
    context: Context,
) -> Result<Inspection, Unreadable> {
    if is_of_own_release(target, object) {
        return Ok(Inspection::default());
    }
    let releases = Releases::in_force([object], context.now);
    let ownership = Ownership::new(target, object, &releases, context)?;
    let mut addons = Vec::new();
    let mut label = None;
    let mut is_of_eks = false;
    let mut all_drift = Vec::new();
    for owner in context.policy.owners_for(target) {
        let owned = ownership.owned_by(owner)?;
        if owner.has_entry_in(object) {
            addons.push(owned.addon().to_owned());
        }
        is_of_eks |= owner.is_eks() && !owned.is_empty();
        if !owned.is_empty()
            && let OwnedBy::LabelledAddon(name) = owned.owned_by()
        {
            label = Some(name);
        }
        all_drift.extend(drift::find(&owned, &ownership)?);
    }
    if let Some(record) = context.find_record(object) {
        for finding in &mut all_drift {
            if let (FindingKind::Drifted(drift), Some(path)) = (&mut finding.kind, &finding.path) {
                let sharer = drift
                    .holder
                    .as_ref()
                    .filter(|_| drift.kind == DriftKind::Shared);
                let edit = record.find_edit(path, sharer.map(|holder| &*holder.manager), object);
                let is_another = |manager: &String| {
                    drift
                        .holder
                        .as_ref()
                        .is_some_and(|holder| holder.manager != *manager)
                };
                drift.writers_manager = edit
                    .and_then(|edit| edit.manager.clone())
                    .filter(is_another);
                drift.writer = edit.map(|edit| edit.writer.clone());
            }
        }
    }
    all_drift.sort_by_cached_key(|finding| {
        let is_possible = finding.certainty() == Certainty::Possible;
        (is_possible, finding.drift_kind(), finding.path.clone())
    });
    let (drift, ignored_drift): (Vec<Finding>, Vec<Finding>) = all_drift
        .into_iter()
        .partition(|finding| is_in_scope(finding, context));

    let has_or_had_owner =
        !addons.is_empty() || context.find_record(object).is_some() || object.was_stripped();
    let is_unowned_addon_object = !has_or_had_owner
        && context.catalogue.addon_known_by_name(target).is_some()
        && context.catalogue.find_settings(target).is_some();
    let replacement = if is_unowned_addon_object {
        drift::find_replacement(&ownership.owned_by(&EKS)?, &ownership)
    } else {
        None
    };
    Ok(Inspection {
        addons,
        is_of_eks,
        label,
        drift: apply_policy(drift, context),
        ignored_drift,
        aws_auth: inspect_mappings(target, object, context),
        is_unowned_addon_object,
        replacement: apply_policy(replacement, context).pop(),
        is_unlocked: context.unlock_on(object).is_some(),
        overrides: Override::list_open(target, object, context.policy, context.now),
        holds_until: next_change_by_clock(object, context),
    })
}

fn inspect_mappings(
    target: &ObjectRef,
    object: &Object,
    context: Context,
) -> Option<AuthInspection> {
    if !target.is_aws_auth() && !is_look_alike(target) {
        return None;
    }
    let reading = Reading::from_object(object);
    // Nothing reads a look-alike, so its faults do no harm. That it has mappings is all there is.
    let findings = if target.is_aws_auth() {
        collect_findings(&reading.problems)
    } else if reading.entries.is_empty() {
        return None;
    } else {
        vec![Finding::from_look_alike(target)]
    };
    let found = findings.len();
    let findings = apply_policy(findings, context);
    Some(AuthInspection {
        reading,
        hidden: found - findings.len(),
        findings,
    })
}

/// One finding for each problem that says something new.
pub fn collect_findings(problems: &[Problem]) -> Vec<Finding> {
    let runs = problems.chunk_by(Problem::repeats);
    runs.map(|run| Finding::from_problem(&run[0])).collect()
}

/// Ignores expire, and unlocks and releases start and end, with no write to tell of it.
fn next_change_by_clock(object: &Object, context: Context) -> Option<Timestamp> {
    let policy = context.policy;
    let expiries = policy.ignore.iter().filter_map(|ignore| ignore.expires);
    let mut moments: Vec<Timestamp> = expiries.map(|expiry| expiry.0).collect();
    moments.extend(Releases::on(object).0.iter().map(Release::starts));
    if let Some(unlock) = Unlock::on(object) {
        moments.extend([unlock.starts(policy.longest_unlock()), unlock.until]);
    }
    moments
        .into_iter()
        .filter(|moment| *moment > context.now)
        .min()
}
