//! `fix`, which prints the update that keeps an add-on's drift, or the create that adopts it.

mod input;

use std::path::PathBuf;

use anyhow::{anyhow, ensure};
use jiff::Timestamp;

use self::input::FixInput;
use super::flags::{AuditFlags, AwsFlags, Connection, InstallationFlags};
use super::{Exit, terminal};
use crate::addons::Addon;
use crate::commands::fix::{AdoptionPlan, NoAdoption, UpdatePlan, UpdateRequest};
use crate::commands::scan::Scan;
use crate::eks::desired::{CurrentAddon, DesiredAddon};
use crate::render::fix::{self, FixFormat, Remarks};

/// The arguments of `fix`.
#[derive(clap::Args)]
pub struct Args {
    /// The add-on's name in EKS, such as vpc-cni
    #[arg(value_parser = addon_name, required_unless_present = "all")]
    addon: Option<String>,
    /// Print one update for every add-on that has edits
    #[arg(long, conflicts_with_all = ["addon", "current", "schema", "adopt", "addon_version"])]
    all: bool,
    /// Discard the edits of these fields, and return the fields to EKS. It takes a pattern as `ignore` does; repeat
    /// it for several
    #[arg(long, value_name = "PATH", conflicts_with = "adopt")]
    discard: Vec<String>,
    /// The add-on's current values: JSON, YAML, or the output of `aws eks describe-addon`
    #[arg(long, value_name = "FILE")]
    current: Option<PathBuf>,
    /// The add-on's schema, or the output of `aws eks describe-addon-configuration`
    #[arg(long, value_name = "FILE")]
    schema: Option<PathBuf>,
    /// Turn a self-managed add-on into an EKS add-on, and keep its settings
    #[arg(long)]
    adopt: bool,
    /// The version to move to [default: the one that it has]
    #[arg(long, value_name = "VERSION")]
    addon_version: Option<String>,
    /// The tool to print the update for; json is only the values
    #[arg(long, short = 'o', default_value = "json")]
    format: FixFormat,
    #[command(flatten)]
    aws: AwsFlags,
    #[command(flatten)]
    audit: AuditFlags,
    /// Read the output of `kubectl get --show-managed-fields -o yaml` instead of a cluster
    #[arg(short, long, conflicts_with = "context")]
    file: Option<PathBuf>,
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    installation: InstallationFlags,
}

/// The name stands unquoted in every format.
fn addon_name(text: &str) -> Result<String, &'static str> {
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "-_".contains(letter);
    let is_name = !text.is_empty() && text.chars().all(is_allowed);
    is_name
        .then(|| text.to_owned())
        .ok_or("an add-on's name has only letters, digits, - and _")
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let mut input = FixInput::read(&args).await?;
    let Some(name) = &args.addon else {
        let addons = input.read_all().await?;
        return update(&args, &input, &addons);
    };
    let current = input.read_current(name).await?;
    if args.adopt {
        return adopt(&args, input, name, &current).await;
    }
    let described_version = current
        .installed()
        .and_then(|installed| installed.version.clone());
    let version = args.addon_version.clone().or(described_version);
    input
        .learn(&args, name, &current, version.as_deref())
        .await?;
    update(&args, &input, &[(name.clone(), current)])
}

fn update(
    args: &Args,
    input: &FixInput,
    addons: &[(String, CurrentAddon)],
) -> anyhow::Result<Exit> {
    let FixInput {
        catalogue,
        inventory,
        ..
    } = input;
    let scan = Scan::new(inventory, catalogue, Timestamp::now());
    let request = UpdateRequest {
        version: args.addon_version.as_deref(),
        discards: &args.discard,
    };
    let mut plans = Vec::new();
    for (name, current) in addons
        .iter()
        .filter(|(name, _)| !args.all || scan.list_edits(name).next().is_some())
    {
        let addon = input.addon(name)?;
        let plan = UpdatePlan::new(
            addon,
            current,
            &scan,
            &inventory.objects,
            catalogue,
            request,
        )?;
        let plan = plan.ok_or_else(|| anyhow!(fix::why_no_update(name, &scan)))?;
        ensure!(
            input.eks.is_none() || current.installed().is_some(),
            "{}",
            fix::not_in_eks(name, &scan.flags)
        );
        check_fits(&plan.desired, addon)?;
        plans.push(plan);
    }
    for pattern in &args.discard {
        let edits = plans.iter().flat_map(|plan| &plan.edits);
        let paths: Vec<_> = edits.flat_map(|(finding, _)| &finding.path).collect();
        ensure!(
            paths.iter().any(|path| path.is_covered_by(pattern)),
            "{}",
            fix::unmatched_discard(pattern, &paths)
        );
    }

    let mut remarks = Remarks::default();
    for plan in &plans {
        remarks.append(fix::remarks_on_update(plan, &scan, args.format));
    }
    if args.all {
        remarks.append(fix::remarks_on_all(&plans, &scan));
    }
    tell(&remarks);
    // Someone would run the command, and lose all that the add-on has.
    let printed: Vec<_> = plans
        .iter()
        .filter(|plan| args.format == FixFormat::Json || !plan.would_only_wipe_values())
        .collect();
    terminal::print(fix::render_updates(
        &printed,
        args.format,
        &scan.flags,
        args.all,
    )?)?;
    Ok(Exit::Clean.unless_incomplete(scan.is_complete()))
}

async fn adopt(
    args: &Args,
    mut input: FixInput,
    name: &str,
    current: &CurrentAddon,
) -> anyhow::Result<Exit> {
    let source = input.inventory.source.clone();
    let refusal = |reason: NoAdoption| anyhow!(fix::why_no_adoption(&reason, name, &source));
    input.inventory.objects = input.objects_to_adopt(name, current).map_err(refusal)?;
    let version = input.version_to_adopt(args, name, current).await?;
    input.learn(args, name, current, version.as_deref()).await?;
    let FixInput {
        catalogue,
        inventory,
        ..
    } = &input;
    let addon = input.addon(name)?;

    let objects: Vec<_> = inventory.objects.iter().collect();
    let mut plan = AdoptionPlan::new(addon, current, &objects, catalogue).map_err(refusal)?;
    if let Some(version) = version {
        plan.desired.move_to(version);
    }
    check_fits(&plan.desired, addon)?;
    tell(&fix::remarks_on_adoption(&plan, inventory, args.format));
    // OVERWRITE would lose the settings of any object that was not read.
    ensure!(
        inventory.failures.is_empty(),
        "could not read all of {source}"
    );
    terminal::print(fix::render(&plan.desired, args.format, &inventory.flags)?)?;
    Ok(Exit::Clean)
}

fn check_fits(desired: &DesiredAddon, addon: &Addon) -> anyhow::Result<()> {
    let errors = desired.errors(addon);
    ensure!(
        errors.is_empty(),
        "{}",
        fix::refusal_of_values(desired, &errors)
    );
    Ok(())
}

fn tell(remarks: &Remarks) {
    for alarm in remarks.alarms() {
        terminal::alarm(&alarm);
    }
    for remark in &remarks.others {
        terminal::tell(remark);
    }
}
