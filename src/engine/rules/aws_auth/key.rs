//! `aws-auth-key`: a write to a key that another tool will overwrite.

use strum::IntoEnumIterator;

use super::AuthCase;
use super::repair::is_repair;
use crate::aws_auth::{Author, CLIENT_SIDE_APPLY, Difference, ManagerKind, Mapping};
use crate::engine::decision::Findings;
use crate::engine::finding::{
    Finding, FindingKind, KeyChange, KeyObjection, KeyOwner, OwnedBy, Tool,
};
use crate::k8s::object::Object;
use crate::policy::rule::{Rule, Severity};
use crate::policy::{AuthKey, Pin};
use crate::text::glob::any_glob;

/// CDK puts a label that starts with this on all that it applies.
const CDK_LABEL_PREFIX: &str = "aws.cdk.eks/prune-";

/// Who objects to a write of a key, and how firmly.
struct Objection {
    cause: KeyObjection,
    owned_by: OwnedBy,
    /// False if the writer may be the owner after all, or the owner is used to being written over.
    is_firm: bool,
}

pub(super) fn judge(auth: &AuthCase, findings: &mut Findings) {
    if auth.case.new.is_none() {
        return;
    }
    for finding in AuthKey::iter().filter_map(|key| judge_key(auth, key)) {
        findings.report(finding);
    }
}

fn judge_key(auth: &AuthCase, key: AuthKey) -> Option<Finding> {
    let new_access = auth.after.access_in(key);
    let difference = Difference::between(&auth.before.access_in(key), &new_access);
    if difference.is_empty() || auth.memory.is_owners_version(key, &new_access) {
        return None;
    }
    let objection = match auth.policy.pin(key) {
        Some(pin) => objection_of_pin(auth, key, pin),
        None => objection_of_owner(auth, key),
    };
    let objection = objection.or_else(|| objection_to_swap(auth, key, &difference))?;

    // On a create, the API server's own AlreadyExists must get through, since clients rely on it.
    let is_create = auth.case.old.is_none();
    let is_refused = objection.is_firm && !is_create && !is_repair(auth, key, &difference);
    let kind = FindingKind::KeyChanged(KeyChange {
        key,
        removes_key: !auth.after.present_keys.contains(&key),
        difference,
        objection: objection.cause,
    });
    let finding = Finding::on_aws_auth(Rule::AwsAuthKey, Severity::violation_if(is_refused), kind);
    Some(finding.at(key.path()).owned_by(objection.owned_by))
}

fn holders_before(auth: &AuthCase, key: AuthKey) -> Vec<Author> {
    let managed_fields = auth
        .case
        .old
        .iter()
        .flat_map(|old| old.entries_on_key(key.name()));
    managed_fields.map(Author::from).collect()
}

fn objection_of_pin(auth: &AuthCase, key: AuthKey, pin: &Pin) -> Option<Objection> {
    let objection = |is_firm: bool| Objection {
        cause: KeyObjection::Pinned,
        owned_by: OwnedBy::Pin(pin.clone()),
        is_firm,
    };
    if !pin.users().is_empty() && !any_glob(pin.users(), &auth.case.write.user.name) {
        return Some(objection(true));
    }
    if pin.managers().is_empty() {
        return None;
    }
    let is_pinned = |author: &Author| author.is_among(pin.managers());
    if let Some(writer) = &auth.writer {
        return (!is_pinned(writer)).then(|| objection(true));
    }
    // An applier always names itself, so an unnamed writer can only be a pinned manager that
    // updates.
    let holders = holders_before(auth, key);
    let may_be_pinned = holders
        .iter()
        .any(|holder| is_pinned(holder) && !holder.is_apply);
    Some(objection(!may_be_pinned))
}

fn objection_of_owner(auth: &AuthCase, key: AuthKey) -> Option<Objection> {
    let is_writer = |owner: &Author| {
        auth.writer
            .as_ref()
            .is_some_and(|writer| writer.speaks_for(owner, auth.policy))
    };
    let objection_of = |owner: Author| {
        let tool = tool_behind(&owner, auth.case.old);
        let may_be_unnamed_writer = auth.writer.is_none() && !owner.is_apply;
        let key_owner = KeyOwner {
            manager: owner.manager,
            tool,
        };
        Objection {
            cause: KeyObjection::Owned(key_owner.clone()),
            owned_by: OwnedBy::KeyOwner(key_owner),
            // AWS's own guide applies aws-auth with kubectl, and then edits it.
            is_firm: !may_be_unnamed_writer && tool != Tool::KubectlApply,
        }
    };
    owners_for(auth, key)
        .into_iter()
        .filter(|owner| !is_writer(owner))
        .map(objection_of)
        .max_by_key(|objection| objection.is_firm)
}

/// The owners that hold the key, or else the last one that did.
fn owners_for(auth: &AuthCase, key: AuthKey) -> Vec<Author> {
    let is_owner = |author: &Author| {
        author.kind(auth.policy) == ManagerKind::Owner && !auth.is_released(author)
    };
    let mut owners = holders_before(auth, key);
    owners.retain(is_owner);
    if owners.is_empty() {
        owners.extend(auth.memory.key_owners.get(&key).cloned().filter(is_owner));
    }
    owners
}

fn tool_behind(owner: &Author, object: Option<&Object>) -> Tool {
    let has_cdk_label = |object: &Object| {
        object
            .labels()
            .any(|(key, _)| key.starts_with(CDK_LABEL_PREFIX))
    };
    match owner.manager.as_str() {
        "Terraform" | "HashiCorp" => Tool::Terraform,
        CLIENT_SIDE_APPLY if object.is_some_and(has_cdk_label) => Tool::Cdk,
        CLIENT_SIDE_APPLY => Tool::KubectlApply,
        _ => Tool::Unknown,
    }
}

/// Two configurations under one name each remove the other's key, and the API server sees no
/// conflict.
fn objection_to_swap(auth: &AuthCase, key: AuthKey, difference: &Difference) -> Option<Objection> {
    let writer = auth.writer.as_ref().filter(|writer| writer.is_apply)?;
    if auth.after.present_keys.contains(&key) {
        return None;
    }
    let writer_holds = |object: Option<&Object>, key: AuthKey| {
        let mut managed_fields = object
            .into_iter()
            .flat_map(|object| object.entries_on_key(key.name()));
        managed_fields.any(|entry| entry.manager == writer.manager)
    };
    let is_newly_held =
        |key: &AuthKey| writer_holds(auth.case.new, *key) && !writer_holds(auth.case.old, *key);
    let added_key = auth
        .after
        .present_keys
        .iter()
        .copied()
        .find(is_newly_held)?;

    let remaining = auth.after.access();
    let loses_access = |mapping: &Mapping| {
        !auth.setup.is_migrated(mapping) && !remaining.contains_key(&mapping.id())
    };
    difference.lost.iter().any(loses_access).then(|| Objection {
        cause: KeyObjection::SwappedFor(added_key),
        // The name is all that the two configurations have in common.
        owned_by: OwnedBy::KeyOwner(KeyOwner {
            manager: writer.manager.clone(),
            tool: Tool::Unknown,
        }),
        is_firm: true,
    })
}
