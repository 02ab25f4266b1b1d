//! `replicas`: scaling is routine, so only scaling to zero is refused.

use crate::engine::decision::Findings;
use crate::engine::fields::{is_zero, replicas_path};
use crate::engine::finding::{FindingKind, OwnersValue};
use crate::engine::owned_fields::OwnedFields;
use crate::engine::remedy;
use crate::k8s::fieldpath::{Change, Cursor, Slot};
use crate::k8s::object::Unreadable;
use crate::k8s::write::{Scale, User};
use crate::policy::rule::{Rule, Severity};
use crate::text::json::Document;

/// Judges a change of an owned `.spec.replicas`. A service account that scales is an autoscaler.
pub(super) fn judge_change(
    user: &User,
    change: &Change,
    owned: &OwnedFields,
    new_values: &mut Cursor,
    findings: &mut Findings,
) {
    // An application may well be scaled to zero while it is idle. An add-on may not.
    if user.is_service_account() && !(is_zero(&change.new) && owned.owner.is_eks()) {
        return;
    }
    let finding = if is_zero(&change.new) {
        owned.finding(
            Rule::Replicas,
            Severity::Violation,
            FindingKind::ScaledToZero(change.into()),
        )
    } else {
        let kind = FindingKind::FieldEdited {
            change: change.into(),
            owners_value: OwnersValue::Unstated,
            remedy: remedy::for_change(owned, change, new_values),
        };
        owned.finding(Rule::Replicas, Severity::Advice, kind)
    };
    findings.report(finding.at(change.path.clone()));
}

/// Judges a write to `/scale` as the same change to the object itself.
pub(super) fn judge_scale(
    user: &User,
    scale: &Scale,
    owned: &OwnedFields,
    findings: &mut Findings,
) -> Result<(), Unreadable> {
    if scale.from == scale.to {
        return Ok(());
    }
    let old = object_with_replicas(scale.from)?;
    let new = object_with_replicas(scale.to)?;
    let mut new_values = Cursor::new(new.root());
    let path = replicas_path();
    let change = Change {
        old: Cursor::new(old.root()).at(&path),
        new: new_values.at(&path),
        path,
    };
    if departs_from_owners_count(owned, &change.new) {
        judge_change(user, &change, owned, &mut new_values, findings);
    }
    Ok(())
}

fn object_with_replicas(count: i64) -> Result<Document<'static>, Unreadable> {
    let text = format!(r#"{{"spec":{{"replicas":{count}}}}}"#);
    Ok(Document::parse(&text)?.into_owned())
}

/// False too if the owner leaves the count open.
fn departs_from_owners_count(owned: &OwnedFields, count: &Slot) -> bool {
    let path = replicas_path();
    if let Some(taken) = owned.taken.iter().find(|field| field.path == path) {
        return !taken.value.matches(count);
    }
    let present = Cursor::new(owned.object.json).at(&path);
    let is_owners = owned.holders().hold(&path) && !owned.unchosen().contains(&path, &present);
    is_owners && !present.equals(count)
}
