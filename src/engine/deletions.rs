//! An object that someone other than its owner deleted is a violation until it is back or released.

use std::collections::HashMap;

use super::Context;
use super::decision::apply_policy;
use super::finding::{
    Certainty, Drift, DriftKind, DriftOrigin, Finding, FindingKind, Holder, OwnedBy, Remedy,
};
use super::judge::Verdict;
use crate::k8s::object::{Object, ObjectRef, StoredObject};
use crate::k8s::write::{Operation, Write};
use crate::ledger::{Deletion, Deletions, Writer};
use crate::policy::rule::Severity;
use crate::policy::{EKS, Owner, Policy};

const MOST_SIBLINGS: usize = 8;
/// Bounds the search for those among the objects of other add-ons.
const MOST_CANDIDATES: usize = 500;

/// The deletion that a write will be, if the API server goes through with it. None unless it is a
/// delete with a violation.
pub fn attempted_by(write: &Write, verdict: &Verdict, context: Context) -> Option<Deletion> {
    let Operation::Delete { old } = write.operation else {
        return None;
    };
    let mut findings = verdict.findings().iter().map(|decision| &decision.finding);
    let violation = findings.find(|finding| finding.is_violation())?;
    let object = Object::read(old).ok()?;
    Some(Deletion {
        object: write.target.clone(),
        uid: object.uid().into_owned(),
        created: object.created_at(),
        rule: violation.rule,
        addon: violation.addon.clone(),
        owner: violation.policy_owner().map(str::to_owned),
        writer: Writer::new(&write.user, context.now),
        siblings: Vec::new(),
    })
}

/// The owner of the deleted object. None if the policy no longer has it.
pub fn owner_in<'p>(policy: &'p Policy, deletion: &Deletion) -> Option<&'p Owner> {
    let name = deletion.owner.as_ref().unwrap_or(&EKS.name);
    policy
        .owners_in(&deletion.object.namespace)
        .find(|owner| owner.name == *name)
}

/// Whether an object is near enough to the deleted one to be its sibling. One name may stand for many
/// applications, so only a cluster-scoped object has siblings in other namespaces.
pub fn could_be_sibling(deletion: &Deletion, other: &ObjectRef) -> bool {
    let deleted = &deletion.object;
    other != deleted
        && !deleted.is_aws_auth()
        && (other.namespace == deleted.namespace || deleted.namespace.is_empty())
}

/// A few of these objects that are of the same add-on as the deleted one.
pub fn find_siblings(
    deletion: &Deletion,
    near: impl Iterator<Item = StoredObject>,
    context: Context,
) -> Vec<ObjectRef> {
    let siblings = near
        .take(MOST_CANDIDATES)
        .filter(|stored| is_sibling(deletion, stored, context));
    siblings
        .take(MOST_SIBLINGS)
        .map(|stored| stored.target)
        .collect()
}

/// Whether such an object is of the same add-on or owner.
fn is_sibling(deletion: &Deletion, other: &StoredObject, context: Context) -> bool {
    let Some(owner) = owner_in(context.policy, deletion) else {
        return false;
    };
    let is_of_addon = |object: &Object| {
        !owner.is_eks() || context.catalogue.addon_name(&other.target, object) == deletion.addon
    };
    let is_sibling =
        other.with_object(|object| Ok(owner.has_entry_in(object) && is_of_addon(object)));
    is_sibling.unwrap_or(false)
}

/// The deletions that still stand in a cluster with these objects. The guard forgets the others too,
/// but it may not be running.
pub fn outstanding<'d>(deletions: &'d Deletions, objects: &[StoredObject]) -> Vec<&'d Deletion> {
    let by_target: HashMap<&ObjectRef, &StoredObject> = objects
        .iter()
        .map(|stored| (&stored.target, stored))
        .collect();
    let is_back = |deletion: &Deletion| {
        let is_still_going =
            |object: &Object| Ok(object.uid() == deletion.uid && object.is_being_deleted());
        let present = by_target.get(&deletion.object);
        present.is_some_and(|stored| !stored.with_object(is_still_going).unwrap_or(false))
    };
    deletions
        .iter()
        .map(AsRef::as_ref)
        .filter(|deletion| !is_back(deletion))
        .filter(|deletion| {
            !deletions.is_addon_removed(deletion, |sibling| by_target.contains_key(sibling))
        })
        .collect()
}

/// None if the policy ignores the object, or has disabled the rule or lost the owner.
pub fn finding_on(deletion: &Deletion, context: Context) -> Option<Finding> {
    let owned_by = OwnedBy::new(
        owner_in(context.policy, deletion)?,
        &deletion.addon,
        context.catalogue,
    );
    let kind = FindingKind::Drifted(Drift {
        writers_manager: None,
        kind: DriftKind::Deleted,
        certainty: Certainty::Certain,
        origin: DriftOrigin::Edit,
        holder: Some(Holder {
            manager: deletion.writer.user.clone(),
            time: Some(deletion.writer.time),
        }),
        writer: Some(deletion.writer.clone()),
        owners_value: None,
        value: None,
        remedy: Remedy::Recreate,
    });
    let finding = Finding::new(
        deletion.rule,
        Severity::Violation,
        &deletion.object,
        &deletion.addon,
        kind,
    );
    apply_policy([finding.owned_by(owned_by)], context).pop()
}
