//! What `fix` prints: an add-on's definition for each tool that people manage add-ons with, and the
//! remarks that go with it.

mod adoption;
mod remarks;
mod terraform;
mod update;

use minijinja::context;
use serde::Serialize;

pub use self::adoption::{remarks_on_adoption, why_no_adoption};
pub use self::remarks::{OTHER_VALUES, Remarks, refusal_of_values, unknown_addon};
pub(super) use self::update::patch_command;
pub use self::update::{
    not_in_eks, remarks_on_all, remarks_on_update, unmatched_discard, why_no_update,
};
use super::quote::{compact_json, pretty_json};
use super::{Output, connection_flags, templates};
use crate::commands::connection_flags::ConnectionFlags;
use crate::commands::fix::UpdatePlan;
use crate::eks::desired::{AddonCall, DesiredAddon, Namespace};
use crate::eks::installed::PodIdentity;

/// The tool that a definition is written for. `json` is the bare values.
#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum FixFormat {
    Json,
    AwsCli,
    Terraform,
    TerraformModule,
    Cloudformation,
    Cdk,
    Eksctl,
}

impl FixFormat {
    /// Whether the tool takes away whatever the output leaves out.
    fn is_whole_definition(self) -> bool {
        !matches!(self, Self::Json | Self::AwsCli)
    }
}

/// A Pod Identity association, as the templates need it.
#[derive(Serialize)]
struct Association<'d> {
    /// Counted from 1. It names the placeholders of one that is not known.
    number: usize,
    service_account: Option<&'d str>,
    role: Option<&'d str>,
}

/// One document for all these add-ons. With `is_keyed`, bare values stand under each add-on's name.
pub fn render_updates(
    plans: &[&UpdatePlan],
    format: FixFormat,
    flags: &ConnectionFlags,
    is_keyed: bool,
) -> anyhow::Result<Output> {
    let mut texts = Vec::new();
    for plan in plans {
        // A shell script starts with the patches that have to come before the update.
        let patches = plan
            .handed_back
            .iter()
            .filter(|_| format == FixFormat::AwsCli);
        let start: String = patches
            .map(|patch| patch_command(patch, flags) + " &&\n")
            .collect();
        texts.push(start + &to_text(&plan.desired, format, flags)?);
    }
    // Each add-on's text has the same heading, which a document may have only once.
    let under = |heading: &str| -> String {
        let rest = texts
            .iter()
            .skip(1)
            .filter_map(|text| Some(text.split_once(heading)?.1));
        texts
            .iter()
            .take(1)
            .map(String::as_str)
            .chain(rest)
            .collect()
    };
    let desired: Vec<_> = plans.iter().map(|plan| &plan.desired).collect();
    Ok(Output::Verbatim(match format {
        FixFormat::Json if is_keyed => {
            let values = desired
                .iter()
                .map(|desired| (desired.addon.clone(), desired.values.clone()));
            compact_json(&values.collect()) + "\n"
        }
        _ if plans.is_empty() => String::new(),
        FixFormat::AwsCli => {
            texts
                .iter()
                .map(|text| text.trim_end())
                .collect::<Vec<_>>()
                .join(" &&\n")
                + "\n"
        }
        FixFormat::Json | FixFormat::Terraform | FixFormat::Cdk => texts.join("\n"),
        FixFormat::TerraformModule => terraform::entries_of_module(&desired),
        FixFormat::Cloudformation => under("Resources:\n"),
        FixFormat::Eksctl => under("addons:\n"),
    }))
}

pub fn render(
    desired: &DesiredAddon,
    format: FixFormat,
    flags: &ConnectionFlags,
) -> anyhow::Result<Output> {
    to_text(desired, format, flags).map(Output::Verbatim)
}

/// If the cluster's name is not known, each format has a placeholder of its own.
fn to_text(
    desired: &DesiredAddon,
    format: FixFormat,
    flags: &ConnectionFlags,
) -> anyhow::Result<String> {
    let cluster = flags.cluster.as_deref();
    let from = |template| templates::fill(template, variables(desired, flags));
    Ok(match format {
        FixFormat::Json => compact_json(&desired.values) + "\n",
        FixFormat::Terraform => terraform::resource(desired, cluster),
        FixFormat::TerraformModule => terraform::entries_of_module(&[desired]),
        FixFormat::AwsCli => from(include_str!("../templates/fix-aws-cli.sh.j2"))?,
        FixFormat::Cloudformation => from(include_str!("../templates/fix-cloudformation.yaml.j2"))?,
        FixFormat::Cdk => from(include_str!("../templates/fix-cdk.ts.j2"))?,
        FixFormat::Eksctl => from(include_str!("../templates/fix-eksctl.yaml.j2"))?,
    })
}

fn variables(desired: &DesiredAddon, flags: &ConnectionFlags) -> minijinja::Value {
    let (namespace, default_namespace) = match &desired.namespace {
        Namespace::Chosen(name) => (Some(name), None),
        Namespace::Default(name) => (None, Some(name)),
        Namespace::Unknown => (None, None),
    };
    context! {
        addon => desired.addon,
        logical_id => logical_id(&desired.addon),
        cluster => flags.cluster,
        eks_flags => connection_flags::for_eks(flags),
        is_create => desired.operation != AddonCall::Update,
        has_failed_create => desired.operation == AddonCall::CreateAgain,
        resolve_conflicts => desired.resolve_conflicts,
        version => desired.version,
        sets_version => desired.sets_version,
        role => desired.role,
        namespace,
        default_namespace,
        associations => associations(desired),
        tags => desired.tags.iter().collect::<Vec<_>>(),
        compact_json => compact_json(&desired.values),
        pretty_json => pretty_json(&desired.values),
    }
}

fn associations(desired: &DesiredAddon) -> Vec<Association<'_>> {
    let mut associations = Vec::new();
    for (number, identity) in (1..).zip(&desired.pod_identities) {
        let grant = match identity {
            PodIdentity::Known {
                service_account,
                role,
            } => Some((service_account.as_str(), role.as_str())),
            PodIdentity::Unknown { .. } => None,
        };
        let (service_account, role) = grant.unzip();
        associations.push(Association {
            number,
            service_account,
            role,
        });
    }
    associations
}

/// The flags for running `fix` once more. An add-on that the catalogue lacks needs its schema again.
fn flags_to_repeat(is_inferred: bool, flags: &ConnectionFlags) -> String {
    if is_inferred {
        connection_flags::with_aws(flags)
    } else {
        connection_flags::as_given(flags)
    }
}

/// `VpcCniAddon`.
fn logical_id(addon: &str) -> String {
    let mut id = String::new();
    for word in addon.split(['-', '_']) {
        let mut letters = word.chars();
        id.extend(letters.next().map(|first| first.to_ascii_uppercase()));
        id.extend(letters);
    }
    id + "Addon"
}
