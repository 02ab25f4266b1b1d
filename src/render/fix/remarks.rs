//! What `fix` says beside its output, and the part of that which is about the format.

use super::FixFormat;
use crate::addons::{Catalogue, SchemaError};
use crate::commands::connection_flags::ConnectionFlags;
use crate::eks::desired::{AddonCall, DesiredAddon, Namespace, ResolveConflicts};
use crate::eks::installed::PodIdentity;
use crate::eks::role::AddonRole;
use crate::render::connection_flags;
use crate::render::quote::shell_word;
use crate::text::spelling::nearest_within;

pub const OTHER_VALUES: &str = "MAY BE LOST: the values that EKS has now, since those of --current \
    differ, and are used instead";

/// What is said on standard error.
#[derive(Debug, Default)]
pub struct Remarks {
    outages: Vec<String>,
    certain_losses: Vec<String>,
    possible_losses: Vec<String>,
    /// What has to happen before the output is used.
    first_steps: Vec<String>,
    pub others: Vec<String>,
}

impl Remarks {
    /// What must not be missed, the worst first. Each starts with words that say what it is.
    pub fn alarms(&self) -> impl Iterator<Item = String> {
        let kinds = [
            ("WILL BREAK", &self.outages),
            ("WILL BE LOST", &self.certain_losses),
            ("MAY BE LOST", &self.possible_losses),
            ("DO THIS FIRST", &self.first_steps),
        ];
        kinds
            .into_iter()
            .flat_map(|(heading, texts)| texts.iter().map(move |text| format!("{heading}: {text}")))
    }

    pub(super) fn will_lose(&mut self, what: String) {
        self.certain_losses.push(what);
    }

    pub(super) fn may_lose(&mut self, what: String) {
        self.possible_losses.push(what);
    }

    pub(super) fn do_first(&mut self, what: String) {
        self.first_steps.push(what);
    }

    pub(super) fn add(&mut self, remark: impl Into<String>) {
        self.others.push(remark.into());
    }

    pub(super) fn add_on_corefile(&mut self, missing_plugins: &[&str]) {
        self.outages.extend(missing_plugins.iter().map(|plugin| {
            format!(
                "DNS. The Corefile lacks the plugin `{plugin}`, which CoreDNS's probe needs, so no new pod would run. Add a \
                 line `{plugin}` to its server block, and run this again"
            )
        }));
    }

    /// Adds another add-on's remarks, less those that are there already.
    pub fn append(&mut self, other: Self) {
        for (own, added) in [
            (&mut self.outages, other.outages),
            (&mut self.certain_losses, other.certain_losses),
            (&mut self.possible_losses, other.possible_losses),
            (&mut self.first_steps, other.first_steps),
            (&mut self.others, other.others),
        ] {
            let earlier = own.clone();
            own.extend(added.into_iter().filter(|remark| !earlier.contains(remark)));
        }
    }

    pub(super) fn add_on_role(&mut self, role: &AddonRole, addon: &str) {
        match role {
            AddonRole::Described(_) | AddonRole::None => {}
            AddonRole::Annotated(arn) => {
                self.add(format!("the role {arn} is from {addon}'s ServiceAccount"))
            }
            AddonRole::Edited {
                annotated,
                described,
            } => self.add(format!(
                "EKS has the role {described} for {addon}, but its ServiceAccount was changed to \
                 {annotated}. The output keeps the second role, which the pods use"
            )),
            AddonRole::Unknown => self.may_lose(format!(
                "{addon}'s IAM role, if it has one: no ServiceAccount names it, and an update \
                 without it drops it. Pass --aws, or the output of `aws eks describe-addon` as \
                 --current"
            )),
        }
    }

    /// What this format cannot say, or says at a risk.
    pub(super) fn add_on_format(
        &mut self,
        desired: &DesiredAddon,
        format: FixFormat,
        flags: &ConnectionFlags,
    ) {
        if desired.operation == AddonCall::CreateAgain {
            self.add_on_failed_create(&desired.addon, format, flags);
        }
        if format == FixFormat::Json {
            return self.add_on_bare_values(desired);
        }
        if !format.is_whole_definition() {
            return;
        }
        self.add_on_unknown_associations(desired, format, flags);
        let is_update = desired.operation == AddonCall::Update;
        let is_for_cloudformation = matches!(format, FixFormat::Cloudformation | FixFormat::Cdk);
        if is_update && is_for_cloudformation {
            self.add(
                "keep the logical id that the add-on has in your stack, or CloudFormation replaces it",
            );
        }
        if is_update && is_for_cloudformation && matches!(desired.namespace, Namespace::Chosen(_)) {
            self.add("leave the namespace out if your stack does not name it: adding it replaces the add-on");
        }
        if is_update && format == FixFormat::Terraform {
            self.add(
                "keep the resource's name and any `preserve`, or Terraform may delete the add-on",
            );
        }
        if format == FixFormat::TerraformModule {
            self.add(
                "merge this into the `addons` map that you have (`cluster_addons` before version 21 \
                 of the module), and keep any `before_compute`",
            );
            self.add(
                "version 19 of the module reads only `resolve_conflicts`, and overwrites without it. Version 20 and later \
                 read `resolve_conflicts_on_update`. The output has both, and each version ignores the other",
            );
        }
        let stays_on_overwrite =
            is_update || !matches!(format, FixFormat::Terraform | FixFormat::TerraformModule);
        if desired.resolve_conflicts == ResolveConflicts::Overwrite && stays_on_overwrite {
            self.add("after this one run, change OVERWRITE to NONE, or it will silently undo later edits");
        }
    }

    fn add_on_failed_create(&mut self, addon: &str, format: FixFormat, flags: &ConnectionFlags) {
        let delete = format!(
            "aws eks delete-addon{} --addon-name {addon} --preserve",
            connection_flags::for_eks(flags)
        );
        if format.is_whole_definition() {
            self.may_lose(format!(
                "{addon}'s objects, if your tool deletes the add-on whose create failed. Do that \
                 yourself first:\n{delete}"
            ));
        } else {
            self.add(format!(
                "if EKS refuses to update an add-on whose create failed, remove it with `{delete}`, \
                 and run this again"
            ));
        }
    }

    fn add_on_bare_values(&mut self, desired: &DesiredAddon) {
        if let Some(role) = &desired.role {
            self.may_lose(format!(
                "{}'s IAM role: the output has only the values, and an update without \
                 `--service-account-role-arn {role}` drops it. Every other --format keeps it",
                desired.addon
            ));
        }
        if desired.resolve_conflicts != ResolveConflicts::None {
            let mode = desired.resolve_conflicts;
            self.add(format!("send these values with resolveConflicts {mode}"));
        }
    }

    fn add_on_unknown_associations(
        &mut self,
        desired: &DesiredAddon,
        format: FixFormat,
        flags: &ConnectionFlags,
    ) {
        let what_to_do = match format {
            FixFormat::Eksctl => "add it under podIdentityAssociations",
            FixFormat::Json
            | FixFormat::AwsCli
            | FixFormat::Terraform
            | FixFormat::TerraformModule
            | FixFormat::Cloudformation
            | FixFormat::Cdk => "fill in its placeholders",
        };
        for identity in &desired.pod_identities {
            if let PodIdentity::Unknown { id } = identity {
                self.may_lose(format!(
                    "a Pod Identity association, since --current has only its id. Pass --aws, or \
                     {what_to_do} from:\naws eks describe-pod-identity-association{} \
                     --association-id {}",
                    connection_flags::for_eks(flags),
                    shell_word(id)
                ));
            }
        }
    }
}

/// The error for values that do not fit the schema. The offered values always fit, so the error is in
/// the rest.
pub fn refusal_of_values(desired: &DesiredAddon, errors: &[SchemaError]) -> String {
    let version = desired.version.as_deref().unwrap_or("this version");
    let mut message = format!(
        "the values do not match the schema of {} ({version}), so EKS would refuse them:",
        desired.addon
    );
    for SchemaError {
        key,
        message: error,
    } in errors
    {
        let place = if key.is_empty() { "at the top" } else { key };
        message += &format!("\n  {place}: {error}");
    }
    message
}

pub fn unknown_addon(addon: &str, catalogue: &Catalogue) -> String {
    let longer_name = || catalogue.addon_names().find(|name| name.contains(addon));
    let by_object = catalogue
        .addon_that_goes_by(addon)
        .map(|known| known.name.as_str());
    let meant = by_object
        .or(nearest_within(3, addon, catalogue.addon_names()))
        .or_else(longer_name);
    let question = meant.map_or(".".to_owned(), |name| format!("; did you mean {name}?"));
    let known = catalogue.addon_names().collect::<Vec<_>>().join(", ");
    format!(
        "no configuration keys are known for {addon}{question} Known: {known}. For any other, pass \
         --aws or --schema FILE"
    )
}
