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
pub use self::update::{not_in_eks, remarks_on_update, why_no_update};
use super::quote::{compact_json, pretty_json};
use super::{Output, connection_flags, templates};
use crate::commands::connection_flags::Reach;
use crate::commands::fix::UpdatePlan;
use crate::eks::desired::{Definition, Namespace, Operation};
use crate::eks::installed::PodIdentity;

/// The tool that a definition is written for. `json` is the bare values.
#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Json,
    AwsCli,
    Terraform,
    TerraformModule,
    Cloudformation,
    Cdk,
    Eksctl,
}

impl Format {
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

/// A shell script starts with the patches that have to come before the update.
pub fn render_update(plan: &UpdatePlan, format: Format, reach: &Reach) -> anyhow::Result<Output> {
    let mut text = String::new();
    if format == Format::AwsCli {
        for claims in &plan.pinned_images {
            text += &format!("{} &&\n", patch_command(claims, reach));
        }
    }
    text += &text_of(&plan.definition, format, reach)?;
    Ok(Output::Verbatim(text))
}

pub fn render(definition: &Definition, format: Format, reach: &Reach) -> anyhow::Result<Output> {
    text_of(definition, format, reach).map(Output::Verbatim)
}

/// If the cluster's name is not known, each format has a placeholder of its own.
fn text_of(definition: &Definition, format: Format, reach: &Reach) -> anyhow::Result<String> {
    let cluster = reach.cluster.as_deref();
    let from = |template| templates::fill(template, variables(definition, reach));
    Ok(match format {
        Format::Json => compact_json(&definition.values) + "\n",
        Format::Terraform => terraform::resource(definition, cluster),
        Format::TerraformModule => terraform::entry_of_module(definition),
        Format::AwsCli => from(include_str!("../templates/fix-aws-cli.sh.j2"))?,
        Format::Cloudformation => from(include_str!("../templates/fix-cloudformation.yaml.j2"))?,
        Format::Cdk => from(include_str!("../templates/fix-cdk.ts.j2"))?,
        Format::Eksctl => from(include_str!("../templates/fix-eksctl.yaml.j2"))?,
    })
}

fn variables(definition: &Definition, reach: &Reach) -> minijinja::Value {
    let (namespace, default_namespace) = match &definition.namespace {
        Namespace::Chosen(name) => (Some(name), None),
        Namespace::Default(name) => (None, Some(name)),
        Namespace::Unknown => (None, None),
    };
    context! {
        addon => definition.addon,
        logical_id => logical_id(&definition.addon),
        cluster => reach.cluster,
        eks_flags => connection_flags::for_eks(reach),
        is_create => definition.operation != Operation::Update,
        has_failed_create => definition.operation == Operation::CreateAgain,
        resolve_conflicts => definition.resolve_conflicts,
        version => definition.version,
        sets_version => definition.sets_version,
        role => definition.role,
        namespace,
        default_namespace,
        associations => associations(definition),
        tags => Vec::from_iter(&definition.tags),
        compact_json => compact_json(&definition.values),
        pretty_json => pretty_json(&definition.values),
    }
}

fn associations(definition: &Definition) -> Vec<Association<'_>> {
    let mut associations = Vec::new();
    for (number, identity) in (1..).zip(&definition.pod_identities) {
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

/// For running `fix` once more. For an add-on that the catalogue lacks, it needs a schema again.
fn flags_to_repeat(is_inferred: bool, reach: &Reach) -> String {
    if is_inferred {
        connection_flags::with_aws(reach)
    } else {
        connection_flags::as_given(reach)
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
