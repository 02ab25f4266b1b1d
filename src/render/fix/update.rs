//! What to know before running an add-on's update, and what to do after it.

use serde_json::Value;

use super::{FixFormat, Remarks, to_text};
use crate::commands::connection_flags::ConnectionFlags;
use crate::commands::fix::{Handling, ReplacedValue, UpdatePlan};
use crate::commands::inventory::Note;
use crate::commands::ownership_patch::OwnershipPatch;
use crate::commands::scan::Scan;
use crate::eks::desired::{CurrentAddon, DesiredAddon, ResolveConflicts};
use crate::engine::finding::{Certainty, DriftKind, Finding, Remedy};
use crate::k8s::fieldpath::Path;
use crate::k8s::value::FieldValue;
use crate::render::finding::drift::{history, place};
use crate::render::finding::{Message, caveat};
use crate::render::prose::list_first;
use crate::render::quote::shell_word;
use crate::render::values::{ValueDiff, spell};
use crate::render::{connection_flags, names, notes};

pub fn remarks_on_update(plan: &UpdatePlan, scan: &Scan, format: FixFormat) -> Remarks {
    let addon = &plan.desired.addon;
    let mut remarks = Remarks::default();
    add_what_is_unknown(&mut remarks, plan, scan, format);
    for (finding, handling) in &plan.edits {
        add_edit(&mut remarks, finding, *handling, &plan.desired);
    }
    for (finding, _) in &plan.edits {
        if let Some(drift) = finding.drift().filter(|drift| drift.writer.is_some()) {
            remarks.add(format!("{} was {}", place(finding), history(drift)));
        }
    }
    remarks.add_on_corefile(&plan.missing_plugins);
    for replaced in &plan.replaced_values {
        remarks.add(describe_replacement(replaced, addon));
    }
    add_handing_back(&mut remarks, plan, scan, format);
    remarks.add_on_role(&plan.role, addon);
    remarks.add_on_format(&plan.desired, format, &scan.flags);

    let is_about_others = |note: &&Note| {
        matches!(
            note,
            Note::NoWriter(_) | Note::SelfManaged(..) | Note::Unhealthy { .. }
        )
    };
    for note in scan.notes.iter().filter(|note| !is_about_others(note)) {
        remarks.add(notes::describe(note));
    }
    for failure in &scan.failures {
        remarks.add(format!("the values may be incomplete: {failure}"));
    }
    for patch in &plan.ownership_patches {
        remarks.add(format!(
            "another field manager still shares fields of {} with EKS, so a later update could \
             fail. This patch removes them from its managedFields entry, and changes no value:\n{}",
            patch.object,
            patch_command(patch, &scan.flags)
        ));
    }
    remarks.add(if plan.keeps_drift {
        format!(
            "after the update, run `fieldguard fix {addon}{}` again. The field managers of the \
             edits will still share those fields with EKS, and `fix` prints a patch that ends the \
             sharing",
            super::flags_to_repeat(plan.is_inferred, &scan.flags)
        )
    } else {
        format!("{addon} has no edit to move into its configuration values")
    });
    remarks
}

/// What `--all` has left out.
pub fn remarks_on_all(plans: &[UpdatePlan], scan: &Scan) -> Remarks {
    let mut remarks = Remarks::default();
    let is_left_out = |name: &&String| {
        plans.iter().all(|plan| plan.desired.addon != **name)
            && scan
                .list_edits(name)
                .any(|finding| finding.policy_owner().is_none())
    };
    for name in scan.addons.keys().filter(is_left_out) {
        let way = if scan.flags.reads_aws {
            "EKS lists no add-on for them"
        } else {
            "pass --aws to find their add-on"
        };
        remarks.add(format!(
            "the edits of {} are left out; {way}",
            names::group(name, scan)
        ));
    }
    if plans.is_empty() {
        remarks.add("there is no add-on to update");
        remarks
            .others
            .extend(scan.failures.iter().map(ToString::to_string));
    }
    remarks
}

pub fn unmatched_discard(pattern: &str, paths: &[&Path]) -> String {
    let listed: String = paths.iter().map(|path| format!("\n  {path}")).collect();
    let listed = if paths.is_empty() {
        " none".to_owned()
    } else {
        listed
    };
    format!(
        "--discard {pattern} matches no edit. It takes a path alone, in which * is a wildcard. The edited paths are:{listed}"
    )
}

fn describe_replacement(ReplacedValue { old, new }: &ReplacedValue, addon: &str) -> String {
    let [old_value, new_value] =
        [old, new].map(|offer| FieldValue::parse(&Path::default(), &offer.value.to_string()));
    let values = if old.holds_secret() || new.holds_secret() {
        String::new()
    } else {
        format!(": {}", ValueDiff::new(&old_value, &new_value))
    };
    format!(
        "an edit replaces the value that {addon}'s configuration sets today for {}{values}",
        old.key
    )
}

fn add_handing_back(remarks: &mut Remarks, plan: &UpdatePlan, scan: &Scan, format: FixFormat) {
    let discarded: Vec<_> = plan.edits_with(Handling::Discarded).collect();
    let is_in_output = format == FixFormat::AwsCli && !plan.would_only_wipe_values();
    for patch in &plan.handed_back {
        let reason = if discarded
            .iter()
            .any(|finding| finding.object == patch.object)
        {
            format!(
                "the update would still conflict with the discarded edits of {}",
                patch.object
            )
        } else {
            format!(
                "PRESERVE would also pin the image of {} through every upgrade",
                patch.object
            )
        };
        if is_in_output {
            remarks.add(format!(
                "{reason}, so the output first returns the edited fields to EKS"
            ));
        } else {
            remarks.do_first(format!(
                "{reason}. Return the edited fields to EKS:\n{}",
                patch_command(patch, &scan.flags)
            ));
        }
    }
    let is_unchanged =
        plan.current.values() == Some(&plan.desired.values) && !plan.desired.sets_version;
    if !discarded.is_empty()
        && is_unchanged
        && format.is_whole_definition()
        && let Ok(update) = to_text(&plan.desired, FixFormat::AwsCli, &scan.flags)
    {
        remarks.do_first(format!(
            "the values of {} stay the same, so your tool will not update it, and EKS will not set its fields again. After any \
             patch above, update it once yourself. That leaves your definition as it is:\n{}",
            plan.desired.addon,
            update.trim_end()
        ));
    }
}

fn add_what_is_unknown(remarks: &mut Remarks, plan: &UpdatePlan, scan: &Scan, format: FixFormat) {
    let addon = &plan.desired.addon;
    let how_to_know = format!(
        "pass --aws, or --current with the output of `aws eks describe-addon{} --addon-name {addon}`",
        connection_flags::for_eks(&scan.flags)
    );
    if matches!(plan.current, CurrentAddon::Unknown) {
        remarks.may_lose(format!(
            "these values would replace all of {addon}'s existing configuration values. To merge \
             them, {how_to_know}"
        ));
    }
    if plan.current.installed().is_none() && format.is_whole_definition() {
        remarks.may_lose(format!(
            "{addon}'s Pod Identity associations, version and tags, which are unknown. Keep them \
             from the definition that you have, or {how_to_know}"
        ));
    }
    if let Some(keys) = &plan.unchecked_keys {
        let unknown = match keys.as_slice() {
            [] => String::new(),
            keys => format!(
                ", and {} is not known to be a key of {addon}'s",
                list_first(keys, 5)
            ),
        };
        remarks.add(format!(
            "with no --schema or --aws, the values of --current were not validated{unknown}"
        ));
    }
    let may_have_unseen_edits =
        plan.is_inferred || scan.notes.iter().any(|note| matches!(note, Note::OnlyDump));
    if plan.desired.resolve_conflicts == ResolveConflicts::Overwrite && may_have_unseen_edits {
        remarks.may_lose(format!(
            "any edit to an object of {addon} that was not read, or not recognised as part of the add-on"
        ));
    }
}

fn add_edit(remarks: &mut Remarks, finding: &Finding, handling: Handling, desired: &DesiredAddon) {
    let mode = desired.resolve_conflicts;
    let field = place(finding);
    let fix = Message::new(finding).fix;
    match (handling, mode) {
        (Handling::Kept | Handling::Approximated, _) => {}
        (Handling::Discarded, _)
            if finding.certainty() == Certainty::Possible
                && finding.drift_kind() == Some(DriftKind::Conflict) =>
        {
            return remarks.add(format!(
                "discarded: {field}. If EKS does not set it, its value stays until you remove it"
            ));
        }
        (Handling::Discarded, _) => return remarks.add(format!("discarded: {field}")),
        (Handling::ComesBack, _) => {
            remarks.will_lose(format!(
                "the removal of {field}, which the update puts back: {fix}"
            ));
        }
        (Handling::ImageReplaced, ResolveConflicts::Overwrite | ResolveConflicts::Preserve) => {
            let image = finding.drift().and_then(|drift| drift.value.as_ref());
            let image = image.map(spell).unwrap_or_default();
            let instead = match desired.version.as_ref().filter(|_| desired.sets_version) {
                Some(version) => format!("the container gets the image of {version}"),
                None => fix,
            };
            remarks.will_lose(format!("the image {image} at {field}: {instead}"));
        }
        (Handling::NeedsPreserving, _) if finding.drift_kind() == Some(DriftKind::Stripped) => {
            remarks.add(format!(
                "only PRESERVE is sure to keep the edits of {}: its managedFields were stripped, \
                 so an edit looks the same as EKS's own value. Updates then leave its values as \
                 they are. `fieldguard scan` says how to return the object to EKS afterwards",
                finding.object
            ));
        }
        (Handling::NeedsPreserving, _) => {
            remarks.add(format!(
                "not kept by these values, so only PRESERVE keeps it: {field}: {fix}"
            ));
        }
        (Handling::Outage | Handling::ImageReplaced, _) => {
            remarks.add(format!("not kept by these values: {field}: {fix}"));
        }
        (Handling::Ignored, _) => {
            remarks.add(format!(
                "ignored by the policy, so only PRESERVE keeps it: {field}"
            ));
        }
        (Handling::InDoubt, ResolveConflicts::Overwrite) => {
            remarks.may_lose(format!(
                "{field}, which is not in these values, if EKS sets it"
            ));
        }
        // There are many such fields, on which every update since the adoption has passed.
        (Handling::InDoubt, _) if finding.is_of_first_installer() => {}
        (Handling::InDoubt, _) => remarks.add(format!(
            "these values do not keep this edit. EKS may not set the field; if the update fails \
             on it, use PRESERVE: {field}"
        )),
    }
    if let Some(Remedy::SetValues(offers)) = finding.remedy() {
        for caveat in &offers.caveats {
            let remark = format!("{field}: {}", caveat::describe(caveat));
            if caveat.conflicts_with_edit() && mode == ResolveConflicts::Overwrite {
                remarks.will_lose(format!("the exact value of {remark}"));
            } else {
                remarks.add(remark);
            }
        }
    }
}

pub fn patch_command(
    OwnershipPatch { object, patch }: &OwnershipPatch,
    flags: &ConnectionFlags,
) -> String {
    format!(
        "kubectl patch {}{} --type json -p {}",
        names::as_arguments(object),
        connection_flags::for_kubectl(flags),
        shell_word(&Value::from(patch.clone()).to_string())
    )
}

/// The error for an add-on of which the scan has no object.
pub fn why_no_update(addon: &str, scan: &Scan) -> String {
    let mut message = format!("{} has no object of the EKS add-on {addon}", scan.source);
    if !scan.labels.is_empty() {
        let labels = scan
            .labels
            .iter()
            .map(String::as_str)
            .collect::<Vec<_>>()
            .join(", ");
        message += &format!("; EKS has objects labelled {labels}");
    }
    for failure in &scan.failures {
        message += &format!("; {failure}");
    }
    message + ". " + &how_to_adopt(addon, &scan.flags)
}

/// The error for an add-on that EKS does not list, though it still holds fields, as after
/// `delete-addon --preserve`.
pub fn not_in_eks(addon: &str, flags: &ConnectionFlags) -> String {
    let cluster = flags.cluster.as_deref().unwrap_or_default();
    format!(
        "eks:DescribeAddon finds no add-on {addon} in the cluster {cluster}. {}",
        how_to_adopt(addon, flags)
    )
}

fn how_to_adopt(addon: &str, flags: &ConnectionFlags) -> String {
    format!(
        "If it is self-managed, `fieldguard fix {addon} --adopt{}` prints the create that keeps its \
         settings",
        connection_flags::as_given(flags)
    )
}
