//! Findings on a planned change to an add-on.

use super::drift::place;
use super::{Message, caveat, field};
use crate::engine::finding::{AddonRisk, Finding, Remedy, UpdateOutcome};
use crate::render::prose::{count, list_first};
use crate::render::values::ValueDiff;

const KEYS_SHOWN: usize = 10;

pub fn describe(finding: &Finding, risk: &AddonRisk) -> Message {
    let addon = &finding.addon;
    match risk {
        AddonRisk::Field {
            outcome,
            is_create,
            remedy,
            change,
            ..
        } => Message::from_parts(
            place(finding),
            impact_on_field(*outcome, *is_create, finding.is_violation()),
            fix_of_field(finding, *outcome, *is_create, remedy),
        )
        .with_values(ValueDiff::new(&change.old, &change.new)),
        AddonRisk::SelfManaged => Message::from_parts(
            format!("creates {addon} over a self-managed copy, without OVERWRITE"),
            "the create fails with ConfigurationConflict if EKS's manifest differs from the \
             copy in any field, such as an image or a version label",
            adopt(addon),
        ),
        AddonRisk::DropsRole { is_pod_identity } => {
            let what = if *is_pod_identity {
                "Pod Identity associations"
            } else {
                "IAM role"
            };
            Message::from_parts(
                format!("drops {addon}'s {what}"),
                "its pods are left with the node's permissions, or with none",
                format!(
                    "keep the {what} in this resource, as `fieldguard fix {addon} --aws` prints it in \
                     any --format but json, or give the add-on a Pod Identity association"
                ),
            )
        }
        AddonRisk::DropsValues {
            keys,
            count: number,
        } => {
            let listed = if keys.is_empty() {
                String::new()
            } else {
                format!(": {}", list_first(keys, KEYS_SHOWN))
            };
            Message::from_parts(
                format!(
                    "drops {} of {addon}{listed}",
                    count(*number, "existing configuration value")
                ),
                "an update replaces all values, so those settings return to their defaults",
                "unless that is intended, merge the new values into the old ones",
            )
        }
        AddonRisk::Destroyed {
            is_created_again: false,
        } => Message::from_parts(
            format!("destroys {addon} without `preserve`"),
            "EKS deletes its objects, and all that they provide stops",
            "if it is to keep running, first apply `preserve = true`",
        ),
        AddonRisk::Destroyed {
            is_created_again: true,
        } => Message::from_parts(
            format!("destroys {addon} without `preserve`, and creates it again"),
            "EKS deletes its objects, so the add-on is down until the create finishes, and stays \
             down if it fails",
            "avoid the replacement, or first apply `preserve = true` by itself",
        ),
        AddonRisk::LeftTheStack { stack } => Message::from_parts(
            format!("destroys {addon}, which the stack {stack} has and its template lacks"),
            "unless the deployed template has PreserveOnDelete or DeletionPolicy Retain, EKS deletes \
             its objects, and all that they provide stops",
            "if it is to keep running, first deploy it with `PreserveOnDelete: true`",
        ),
        AddonRisk::HandedBackAndForth => Message::from_parts(
            format!("destroys {addon} and creates it again"),
            "its objects stay, but the create fails if it comes before the destroy",
            "avoid the replacement",
        ),
        AddonRisk::MissingPlugins(plugins) => Message::from_parts(
            format!(
                "the Corefile lacks the plugin `{}`, which CoreDNS's probes need",
                plugins.join("` and `")
            ),
            "no new pod of CoreDNS passes its probes, so DNS stops once the old ones are gone",
            format!(
                "add a line with `{}` to the Corefile's block for `.:53`",
                plugins.join("` and one with `")
            ),
        ),
        AddonRisk::NoVersion(kubernetes) => Message::from_parts(
            format!("EKS has no version of {addon} for Kubernetes {kubernetes}"),
            "the add-on cannot be updated after the upgrade, and is not known to work there",
            "delay the upgrade until EKS has a version, or replace the add-on first",
        ),
        AddonRisk::VersionLeftBehind {
            version,
            kubernetes,
        } => Message::from_parts(
            format!("keeps {version}, which EKS does not offer for Kubernetes {kubernetes}"),
            "the add-on is not known to work after the upgrade, and EKS may refuse to update it",
            format!("move it to a version that `fieldguard scan --aws --to {kubernetes}` names"),
        ),
        AddonRisk::ValueRefused { version, error } => Message::from_parts(
            format!(
                "{version} refuses {}: {}",
                describe_key(&error.key),
                error.message
            ),
            "EKS refuses the update",
            "send other values with the update, or pick another version",
        ),
    }
}

fn adopt(addon: &str) -> String {
    format!(
        "`fieldguard fix {addon} --adopt` prints a create with OVERWRITE, the values that \
         keep its settings, and what would change"
    )
}

fn impact_on_field(outcome: UpdateOutcome, is_create: bool, is_certain: bool) -> String {
    let call = if is_create { "create" } else { "update" };
    match outcome {
        UpdateOutcome::Fails if is_certain => {
            format!("the {call} would fail with ConfigurationConflict")
        }
        UpdateOutcome::Fails => format!(
            "the {call} fails with ConfigurationConflict if EKS gives this field another value"
        ),
        UpdateOutcome::Lost if is_certain => "OVERWRITE would lose this edit".to_owned(),
        UpdateOutcome::Lost | UpdateOutcome::TakenBack => {
            "OVERWRITE loses any edit here, if EKS sets the field".to_owned()
        }
        UpdateOutcome::ComesBack | UpdateOutcome::Recreated => {
            "someone removed this field, and the update puts it back".to_owned()
        }
        UpdateOutcome::Preserved => {
            "PRESERVE keeps the present value, so the planned value or version has no effect here"
                .to_owned()
        }
        UpdateOutcome::Kept => "the field keeps its present value".to_owned(),
    }
}

fn fix_of_field(
    finding: &Finding,
    outcome: UpdateOutcome,
    is_create: bool,
    remedy: &Remedy,
) -> String {
    let addon = &finding.addon;
    if outcome == UpdateOutcome::Preserved {
        "if you want the planned one, update once with OVERWRITE; check that plan first, since it \
         overwrites every other edit too"
            .to_owned()
    } else if let Remedy::SetValues(offers) = remedy {
        let mut fix = "put the configuration values below into this resource".to_owned();
        if !offers.keep_whole_edit {
            fix += if is_create {
                ". They keep only the parts of this field that have a key, and a create cannot keep the rest"
            } else {
                ", and set resolveConflicts to PRESERVE: they keep only the parts of this field that have a key"
            };
        }
        for caveat in &offers.caveats {
            fix += &format!(". Note that {}", caveat::describe(caveat));
        }
        fix
    } else if is_create && outcome == UpdateOutcome::Fails {
        adopt(addon)
    } else if is_create {
        format!(
            "no configuration value keeps this edit. If you can lose it, first run the create \
             that `fieldguard fix {addon} --adopt --aws --format aws-cli` prints, and import the \
             add-on"
        )
    } else if matches!(remedy, Remedy::ChangeVersion) {
        format!(
            "the image depends on the add-on's version, so no configuration value keeps it. First \
             return the field to EKS, with what `fieldguard fix {addon} --aws --format aws-cli` \
             prints"
        )
    } else {
        field::fix(finding, remedy)
    }
}

/// The key of a schema's error, which is empty for the values as a whole.
fn describe_key(key: &str) -> String {
    if key.is_empty() {
        "the values".to_owned()
    } else {
        format!("`{key}`")
    }
}
