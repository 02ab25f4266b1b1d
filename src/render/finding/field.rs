//! Findings on the value of one field, and the supported way to get that value.

use super::{Message, ValueDiff, caveat, is_owner_eks, ownership, printed_path, title_for};
use crate::addons::Offers;
use crate::engine::finding::{Finding, OwnedBy, OwnersValue, Remedy, ValueChange, WorkloadChange};
use crate::k8s::fieldpath::Path;
use crate::k8s::kinds::Kind;
use crate::k8s::value::FieldValue;
use crate::render::names;

const CHOICES_WITHOUT_KEY: &str = "add the path to `ignore` in fieldguard's policy and update the \
    add-on with resolveConflicts PRESERVE, or self-manage it (aws eks delete-addon --preserve)";

pub fn edited(
    finding: &Finding,
    change: &ValueChange,
    owners_value: &OwnersValue,
    remedy: &Remedy,
) -> Message {
    let is_removed = change.new == FieldValue::Unset;
    let impact = match (is_owner_eks(finding), is_removed) {
        (true, true) => "the next add-on update silently puts it back",
        (true, false) => {
            "the next add-on update fails with ConfigurationConflict, or overwrites this edit"
        }
        (false, true) if is_of_helm(finding) => "the next `helm upgrade` puts it back",
        (false, false) if is_of_helm(finding) => {
            "the next `helm upgrade` fails on this edit; Helm 3, or --force-conflicts, overwrites \
             it"
        }
        (false, true) => "its next sync puts it back",
        (false, false) => "its next sync conflicts with this edit, or overwrites it",
    };
    let mut message = describe_change(finding, change, impact, fix(finding, remedy));
    match owners_value {
        OwnersValue::Remembered(value) if message.changed_lines().is_empty() => {
            message.what += &format!(
                " (the owner set {})",
                ValueDiff::new(value, &change.new).old
            );
        }
        OwnersValue::NeverSeen => add_that_value_was_never_seen(&mut message, finding),
        OwnersValue::Remembered(_) | OwnersValue::Unstated => {}
    }
    message
}

fn add_that_value_was_never_seen(message: &mut Message, finding: &Finding) {
    let owner = finding.policy_owner().unwrap_or("EKS");
    let condition = if finding.is_violation() {
        message.fix = format!(
            "to put {owner}'s value back, unlock the object first; otherwise {}",
            message.fix
        );
        "unless this is that value"
    } else {
        "if it still sets this field"
    };
    message.impact = format!(
        "{owner}'s value is unknown, because no guard was running when it was set; {condition}, {}",
        message.impact
    );
}

pub fn set_by_hand(finding: &Finding, change: &ValueChange, remedy: &Remedy) -> Message {
    let impact = if is_owner_eks(finding) {
        "EKS does not know of it, and an add-on update that starts to set it will conflict"
    } else {
        "Flux takes over what kubectl wrote, and its next sync will remove this"
    };
    describe_change(finding, change, impact, fix(finding, remedy))
}

pub fn workload_overridden(
    finding: &Finding,
    change: &ValueChange,
    kind: WorkloadChange,
) -> Message {
    let name = &finding.object.name;
    let impact = match kind {
        WorkloadChange::Placement => {
            format!("{name} would stop on every node that does not match this")
        }
        WorkloadChange::Command => format!("{name} would run this instead of its own program"),
        WorkloadChange::NewContainer => format!("no pod of {name} is ready while this fails"),
    };
    let fix = "if this is a mistake, remove it, since no add-on update will; if it is intended, \
        add the path to `ignore` in fieldguard's policy";
    describe_change(finding, change, &impact, fix.to_owned())
}

pub fn scaled_to_zero(finding: &Finding, change: &ValueChange) -> Message {
    let impact = format!("every pod of {} would stop", finding.object.name);
    // kubectl restarts only the built-in kinds.
    let fix = if Kind::is_built_in(&finding.object.group, &finding.object.kind) {
        "to restart the pods, use kubectl rollout restart; to remove them permanently, remove \
         them through their owner"
    } else {
        "to remove the pods permanently, remove them through their owner"
    };
    describe_change(finding, change, &impact, fix.to_owned())
}

fn describe_change(finding: &Finding, change: &ValueChange, impact: &str, fix: String) -> Message {
    let path = printed_path(finding);
    let is_item = finding.path.as_ref().is_some_and(Path::is_item);
    let values = ValueDiff::new(&change.old, &change.new);
    let what = match change.new {
        FieldValue::Unset if is_item => format!("{path} is removed"),
        FieldValue::Repeated(times) => format!("{path} is listed {times} times"),
        _ => format!("{path}: {values}"),
    };
    Message::from_parts(what, impact, fix).with_values(values)
}

/// `fix` takes only the name of an add-on in the catalogue.
pub fn command_that_prints_patch(finding: &Finding) -> String {
    match &finding.owned_by {
        Some(OwnedBy::Addon(addon)) => format!("fieldguard fix {addon}"),
        _ => "fieldguard scan".to_owned(),
    }
}

pub fn fix(finding: &Finding, remedy: &Remedy) -> String {
    let addon = &finding.addon;
    match remedy {
        Remedy::SetValues(offers) => set_values(addon, offers),
        Remedy::KeyOnlyAdds(key) => format!(
            "if this came from {addon}'s key `{key}`, change it there; that key can only add \
             items, so otherwise {CHOICES_WITHOUT_KEY}"
        ),
        Remedy::SeeKeys(keys) => format!(
            "fieldguard cannot turn this edit into values; see {} in {addon}'s configuration \
             values; if no key fits, {CHOICES_WITHOUT_KEY}",
            names::keys(keys)
        ),
        Remedy::UseKeys(keys) => format!(
            "EKS sets this field; change its value with the key {} in {addon}'s configuration \
             values",
            names::keys(keys)
        ),
        Remedy::ValueRefused(key) => {
            format!("{addon}'s key `{key}` does not take this value; pick one that it does")
        }
        Remedy::KeysNotInVersion(keys) => format!(
            "this version of {addon} lacks the key {}; move to one that has it with \
             --addon-version, or {CHOICES_WITHOUT_KEY}",
            names::keys(keys)
        ),
        Remedy::ChangeVersion => "the image depends on the add-on's version: pick one from `aws \
            eks describe-addon-versions`, and update the add-on with --addon-version"
            .to_owned(),
        Remedy::ChangeRole => {
            "update the add-on with --service-account-role-arn, from which EKS sets this".to_owned()
        }
        Remedy::NoKey => {
            format!("{addon} has no configuration key for this; {CHOICES_WITHOUT_KEY}")
        }
        Remedy::LookForKey => format!(
            "look for a key with `aws eks describe-addon-configuration`; if no key fits, \
             {CHOICES_WITHOUT_KEY}"
        ),
        Remedy::ChangeOwnersSource => format!(
            "make the change in {}, or add the path to `ignore` in fieldguard's policy",
            owners_source(finding)
        ),
        Remedy::LeaveToAutoscaler if !is_owner_eks(finding) => format!(
            "if an autoscaler sets this, leave `replicas` out of {}",
            owners_source(finding)
        ),
        Remedy::LeaveToAutoscaler => "if an autoscaler sets this, update with resolveConflicts \
            PRESERVE, or use the add-on's own scaling keys"
            .to_owned(),
        Remedy::Recreate => ownership::recreate(finding),
        Remedy::ScaleUp => "no pod is left; unless that is intended, scale it up again".to_owned(),
        Remedy::DropOwnership if is_owner_eks(finding) => format!(
            "remove the stale managedFields entry with the patch that `{}` prints",
            command_that_prints_patch(finding)
        ),
        Remedy::WaitAndSee if is_owner_eks(finding) => {
            "nothing to do unless an update fails on this field; then undo the edit, or keep it \
             with resolveConflicts PRESERVE"
                .to_owned()
        }
        Remedy::WaitAndSee => {
            "nothing to do unless the owner's source sets this field too".to_owned()
        }
        Remedy::DropOwnership if is_of_helm(finding) => format!(
            "nothing to do until {} changes this field; then upgrade once with --force-conflicts",
            finding.owned_by.as_ref().map(title_for).unwrap_or_default()
        ),
        Remedy::DropOwnership => {
            "nothing to do if the owner syncs with force; otherwise leave the field out of that \
             manager's next apply"
                .to_owned()
        }
        Remedy::RestoreOwnership if !is_owner_eks(finding) => format!(
            "save any manual edits in {}, then have it sync once, with force if it reports conflicts",
            owners_source(finding)
        ),
        Remedy::RestoreOwnership => {
            "save any manual edits in the add-on's configuration values, then update it once with \
             resolveConflicts OVERWRITE"
                .to_owned()
        }
    }
}

fn is_of_helm(finding: &Finding) -> bool {
    matches!(finding.owned_by, Some(OwnedBy::HelmRelease(..)))
}

fn owners_source(finding: &Finding) -> String {
    let owner = finding.owned_by.as_ref().map(title_for).unwrap_or_default();
    if is_of_helm(finding) {
        return format!("the chart or the values of {owner}");
    }
    format!("the source that {owner} applies")
}

fn set_values(addon: &str, offers: &Offers) -> String {
    let mut fix = format!(
        "merge these values into {addon}'s current configuration values and update the add-on; an \
         update replaces all values"
    );
    for caveat in &offers.caveats {
        fix += &format!(". Note that {}", caveat::describe(caveat));
    }
    if !offers.other_keys.is_empty() {
        fix += &format!(
            ". For the rest of this edit see {}; if no key fits, {CHOICES_WITHOUT_KEY}",
            names::keys(&offers.other_keys)
        );
    } else if !offers.keep_whole_edit {
        fix += &format!(". Any other change inside this field has no key: {CHOICES_WITHOUT_KEY}");
    }
    fix
}
