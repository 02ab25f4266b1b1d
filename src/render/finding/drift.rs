//! Drift: what it is, how it came about, and what each kind of add-on update would do with it.

use serde::Serialize;
use serde_json::Value;

use super::{Message, field, is_owner_eks, ownership, printed_path};
use crate::eks::desired::ResolveConflicts;
use crate::eks::edit::{Edit, EditState};
use crate::eks::update::{Prediction, UpdateCall, predict};
use crate::engine::fields::is_image;
use crate::engine::finding::{
    Certainty, Drift, DriftKind, DriftOrigin, Finding, OwnersValue, UpdateOutcome, ValueChange,
};
use crate::k8s::value::FieldValue;
use crate::render::diff::{DiffLine, diff_lines};
use crate::render::names;
use crate::render::values::{ValueDiff, parse_both, spell, summarize};
use crate::text::printable::brief;

/// What an add-on update does with each setting of `resolveConflicts`.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub struct Outcomes {
    pub none: String,
    pub overwrite: String,
    pub preserve: String,
}

pub(super) fn describe(finding: &Finding, drift: &Drift) -> Message {
    let mut message = describe_if_certain(finding, drift);
    if drift.certainty != Certainty::Certain {
        message.impact = conditional_impact(finding, drift.kind).to_owned();
    }
    if drift.origin == DriftOrigin::Replacement {
        message.what =
            "EKS manages no field of this object, but it manages the rest of the add-on".to_owned();
        message.fix = format!(
            "nothing to do if you manage it yourself; otherwise {}",
            message.fix
        );
    } else if drift.kind == DriftKind::Stripped && drift.certainty == Certainty::Possible {
        message.what = "managedFields were stripped, or the object never had any".to_owned();
    }
    message
}

fn conditional_impact(finding: &Finding, kind: DriftKind) -> &'static str {
    match (kind, is_owner_eks(finding)) {
        (DriftKind::Stripped, _) => "if EKS manages the object, its next apply conflicts",
        (_, true) => {
            "if EKS sets this field, the next add-on update fails with ConfigurationConflict, or \
             overwrites it"
        }
        (_, false) => "if its source sets this field, its next sync conflicts, or overwrites it",
    }
}

fn describe_if_certain(finding: &Finding, drift: &Drift) -> Message {
    let remedy = &drift.remedy;
    let change_from = |unremembered: FieldValue| ValueChange {
        old: drift.owners_value.clone().unwrap_or(unremembered),
        new: drift.value.clone().unwrap_or(FieldValue::Unknown),
    };
    match drift.kind {
        DriftKind::Conflict | DriftKind::Removed => field::edited(
            finding,
            &change_from(FieldValue::Unknown),
            &OwnersValue::Unstated,
            remedy,
        ),
        DriftKind::Unmanaged if drift.certainty != Certainty::Certain => {
            field::set_by_hand(finding, &change_from(FieldValue::Unknown), remedy)
        }
        DriftKind::Unmanaged => {
            field::set_by_hand(finding, &change_from(FieldValue::Unset), remedy)
        }
        DriftKind::Shared => {
            let holder = holder(drift).unwrap_or_default();
            let what = format!("{} was also set by \"{holder}\"", printed_path(finding));
            Message::from_parts(
                what,
                ownership::impact_of_sharing(finding),
                field::fix(finding, remedy),
            )
        }
        DriftKind::Deleted => Message::from_parts(
            format!("{} was {}", finding.object, history(drift)),
            ownership::impact_of_deletion(finding),
            field::fix(finding, remedy),
        ),
        DriftKind::Stripped => Message::from_parts(
            "managedFields were stripped",
            "the owner's next apply conflicts",
            field::fix(finding, remedy),
        ),
    }
}

/// The name of the manager that holds the field.
pub fn holder(drift: &Drift) -> Option<String> {
    drift
        .holder
        .as_ref()
        .map(|holder| brief(&holder.manager, 128))
}

/// `set by alice with kubectl-set at 2030-01-01T00:00:00Z`.
pub fn history(drift: &Drift) -> String {
    let mut history = String::from(match drift.kind {
        DriftKind::Conflict | DriftKind::Shared | DriftKind::Unmanaged => "set",
        DriftKind::Stripped if drift.origin == DriftOrigin::Replacement => "created",
        DriftKind::Stripped => "stripped",
        DriftKind::Deleted => "deleted",
        DriftKind::Removed => "removed",
    });
    let seen = drift.writer.as_ref().filter(|writer| !writer.is_inferred);
    let manager = holder(drift).filter(|_| drift.kind != DriftKind::Deleted);
    let (manager, later_holder) = match drift.writers_manager.clone().filter(|_| seen.is_some()) {
        Some(own) => (Some(own), manager),
        None => (manager, None),
    };
    let by: Vec<_> = seen.map(names::writer).into_iter().chain(manager).collect();
    if !by.is_empty() {
        history += &format!(" by {}", by.join(" with "));
    }
    if let Some(time) = seen
        .map(|writer| writer.time)
        .or(drift.holder.as_ref().and_then(|holder| holder.time))
    {
        history += &format!(" at {time}");
    }
    if let Some(holder) = later_holder {
        history += &format!(", and later by {holder}");
    }
    if let Some(writer) = drift.writer.as_ref().filter(|writer| writer.is_inferred) {
        history += &format!(
            " (the audit log has a write by {} at that time)",
            names::writer(writer)
        );
    }
    history += match drift.origin {
        DriftOrigin::Edit => "",
        DriftOrigin::Preserved => ", and left out of the owner's last update",
        DriftOrigin::Installation | DriftOrigin::InstallersChoice => ", the first installer",
        DriftOrigin::Replacement => ", and EKS manages no field of it",
    };
    history
}

/// `DaemonSet.apps fluent-bit - PATH`, and the namespace if it is not the usual one.
pub fn place(finding: &Finding) -> String {
    names::field(&finding.object, finding.path.as_ref())
}

/// None for anything but drift from EKS.
pub fn outcomes(finding: &Finding) -> Option<Outcomes> {
    let edit = Edit::from_finding(finding)?;
    let describe =
        |mode| describe_prediction(&predict(&edit, &UpdateCall::upgrade(mode)), edit.state);
    Some(Outcomes {
        none: describe(ResolveConflicts::None),
        overwrite: describe(ResolveConflicts::Overwrite),
        preserve: describe(ResolveConflicts::Preserve),
    })
}

fn describe_prediction(prediction: &Prediction, state: EditState) -> String {
    let is_edit = !matches!(state, EditState::Shared | EditState::Stripped(_));
    let outcome = match prediction.outcome {
        UpdateOutcome::Kept | UpdateOutcome::Preserved if is_edit => {
            return "keeps the edit".to_owned();
        }
        UpdateOutcome::Kept | UpdateOutcome::Preserved => return "keeps the old value".to_owned(),
        UpdateOutcome::TakenBack => return "succeeds".to_owned(),
        UpdateOutcome::Lost if !is_edit => {
            return "restores ownership, and loses any edits".to_owned();
        }
        UpdateOutcome::Lost => "loses the edit",
        UpdateOutcome::Fails => "fails with ConfigurationConflict",
        UpdateOutcome::ComesBack => "puts the field back",
        UpdateOutcome::Recreated => "creates the object again",
    };
    let condition = match state {
        _ if prediction.certainty == Certainty::Certain => "",
        EditState::Shared => " once EKS changes the value",
        EditState::Added => " if EKS starts to set it",
        EditState::Stripped(_) => " if EKS manages the object",
        EditState::Conflict(_) | EditState::Removed | EditState::Deleted => " if EKS sets it",
    };
    format!("{outcome}{condition}")
}

/// `"5" -> "9"`, or the present value alone if the owner's is not known.
pub fn summarize_change(finding: &Finding, drift: &Drift) -> Option<String> {
    let (path, value) = finding
        .path
        .as_ref()
        .zip(drift.value.as_ref())
        .filter(|_| drift.kind != DriftKind::Shared)?;
    let Some(old) = &drift.owners_value else {
        return (drift.kind != DriftKind::Removed).then(|| summarize(path, value));
    };
    if drift.kind == DriftKind::Removed && *value == FieldValue::Unset {
        return old.json().map(|_| format!("was {}", summarize(path, old)));
    }
    let (short_old, short_new) = (summarize(path, old), summarize(path, value));
    if is_image(path) && short_old != short_new {
        return Some(format!("{short_old} -> {short_new}"));
    }
    let diff = ValueDiff::new(old, value);
    diff.lines.is_empty().then(|| diff.to_string())
}

/// The lines that differ between the owner's value and the present one. Empty if none does.
pub fn build_diff(drift: &Drift) -> Vec<DiffLine> {
    let Some(value) = drift
        .value
        .as_ref()
        .filter(|_| drift.kind != DriftKind::Shared)
    else {
        return Vec::new();
    };
    let owners_value = drift.owners_value.as_ref();
    if let Some((before, after)) = owners_value.and_then(|before| parse_both(before, value)) {
        return diff_lines(&parsed_as_lines(before), &parsed_as_lines(after));
    }
    let before = match owners_value {
        Some(owners_value) => as_lines(owners_value),
        None if drift.kind == DriftKind::Unmanaged && drift.certainty == Certainty::Certain => {
            as_lines(&FieldValue::Unset)
        }
        None => "(unknown: no guard saw it)".to_owned(),
    };
    // Two hidden values read the same, and must still both show.
    [diff_lines(&before, ""), diff_lines("", &as_lines(value))].concat()
}

fn as_lines(value: &FieldValue) -> String {
    match value
        .json()
        .and_then(|json| serde_json::from_str(json).ok())
    {
        Some(parsed) => parsed_as_lines(parsed),
        None => spell(value).into_owned(),
    }
}

/// A text of several lines as it is, and any other value as indented JSON. That has no commas, or an
/// item would seem to change when another is put after it.
fn parsed_as_lines(value: Value) -> String {
    match value {
        Value::String(text) if text.contains('\n') => text,
        other => format!("{other:#}").replace(",\n", "\n"),
    }
}
