//! `check`, which tells whether planned changes would go through.

mod against;
mod review;

use std::path::PathBuf;

use jiff::Timestamp;

use super::flags::{AuditFlags, AwsFlags, Connection, PolicyFlags};
use super::{Exit, terminal};
use crate::addons::Catalogue;
use crate::commands::check::{
    Acceptances, CheckResult, CheckStatus, ClusterId, FailOn, catalogue_for,
};
use crate::commands::inventory::Inventory;
use crate::policy::Policy;
use crate::render::check::{self, CheckFormat};
use crate::sources::accept_file;
use crate::sources::aws::{Eks, Location};
use crate::sources::changes::{Files, Options};
use crate::sources::policy_file::PolicyFile;

const MANIFESTS: &str = "For manifests";

/// The arguments of `check`.
#[derive(clap::Args)]
pub struct Args {
    /// A plan from `terraform show -json`, a CloudFormation template, an eksctl config,
    /// manifests, or an AdmissionReview; - is standard input
    #[arg(value_name = "FILE", default_value = "-")]
    files: Vec<PathBuf>,
    /// Check against the output of `kubectl get --show-managed-fields -o yaml`, not a cluster
    #[arg(long, value_name = "FILE", conflicts_with = "context")]
    against: Option<PathBuf>,
    #[command(flatten)]
    connection: Connection,
    /// The namespace that fieldguard runs in, for its ledger [default: found in the cluster]
    #[arg(short, long)]
    namespace: Option<String>,
    #[command(flatten)]
    policy: PolicyFlags,
    #[command(flatten)]
    aws: AwsFlags,
    #[command(flatten)]
    audit: AuditFlags,
    /// The user who will apply the change, or the ARN of their role [default: the context's]
    #[arg(long = "as", value_name = "USER")]
    user: Option<String>,
    /// A group of that user; repeat it for several
    #[arg(long = "as-group", value_name = "GROUP", requires = "user")]
    groups: Vec<String>,
    /// The value of a template's reference, or of a plan's unknown ADDRESS.ATTRIBUTE; repeat it for
    /// several
    #[arg(long, value_name = "NAME=VALUE", value_parser = name_and_value)]
    resolve: Vec<(String, String)>,
    /// Leave out the resources with this address or logical id, in which * is a wildcard
    #[arg(long, value_name = "ADDRESS")]
    skip: Vec<String>,
    /// The lowest level that fails the check
    #[arg(long, value_name = "LEVEL", default_value = "unjudged")]
    fail_on: FailOn,
    /// A YAML list of {fingerprint, reason, expires}: the violations and unchecked resources that you accept
    #[arg(long, value_name = "FILE")]
    accept: Option<PathBuf>,
    /// The template's stack, so that --aws finds an add-on or access entry that was removed from it [default:
    /// from the file's name, or its resources' tags]
    #[arg(long, value_name = "NAME")]
    stack: Option<String>,
    /// For an AdmissionReview alone, json prints the webhook's exact answer
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: CheckFormat,
    /// Check a server-side apply, which is forced unless the field manager is helm
    #[arg(long, help_heading = MANIFESTS)]
    server_side: bool,
    /// The pipeline runs Helm 4 with --force-conflicts
    #[arg(long, requires = "server_side", help_heading = MANIFESTS)]
    force_conflicts: bool,
    /// The pipeline runs Helm with --take-ownership
    #[arg(long, requires = "field_manager", help_heading = MANIFESTS)]
    take_ownership: bool,
    /// The field manager [default: kubectl's]
    #[arg(long, value_name = "NAME", help_heading = MANIFESTS)]
    field_manager: Option<String>,
    /// The namespace of manifests that name none [default: the context's]
    #[arg(long, value_name = "NAMESPACE", help_heading = MANIFESTS)]
    default_namespace: Option<String>,
}

fn name_and_value(text: &str) -> Result<(String, String), &'static str> {
    let pair = text
        .split_once('=')
        .filter(|(name, value)| !name.is_empty() && !value.is_empty());
    let (name, value) = pair.ok_or("write it as NodeRole=arn:aws:iam::111122223333:role/nodes")?;
    Ok((name.to_owned(), value.to_owned()))
}

impl Args {
    /// The context says nothing of a dump.
    fn cluster(&self) -> ClusterId {
        let context = match self.against {
            Some(_) => Location::default(),
            None => self.connection.location(),
        };
        ClusterId {
            name: self.aws.cluster.clone().or(context.cluster),
            region: context.region,
            account: context.account,
        }
    }

    fn read_files(&self, cluster: ClusterId) -> anyhow::Result<Files> {
        let options = Options {
            field_manager: self.field_manager.clone(),
            is_server_side: self.server_side,
            forces_conflicts: self.force_conflicts,
            takes_ownership: self.take_ownership,
            stack: self.stack.clone(),
            resolved: self.resolve.iter().cloned().collect(),
            cluster,
        };
        let mut files = Files::default();
        for path in &self.files {
            files.add(path, &options)?;
        }
        files.finish(&options)?;
        files.changes.skip(&self.skip);
        Ok(files)
    }
}

/// A program that reads the output gets a document even if the check could not run.
pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let outcome = check_files(&args).await;
    if let Err(error) = &outcome
        && args.output != CheckFormat::Text
    {
        let result = CheckResult::from_error(format!("{error:#}"));
        terminal::print(check::render(
            &result,
            &Policy::default(),
            args.fail_on,
            args.output,
        )?)?;
    }
    outcome
}

async fn check_files(args: &Args) -> anyhow::Result<Exit> {
    let catalogue = Catalogue::built_in();
    let policy_file = PolicyFile::from(args.policy.clone());
    let given_policy = policy_file.load(&catalogue)?;
    let accepted = args.accept.as_deref().map(accept_file::read).transpose()?;
    let cluster = args.cluster();
    let mut files = args.read_files(cluster.clone())?;
    if let ([_], [review], CheckFormat::Text | CheckFormat::Json) =
        (args.files.as_slice(), files.reviews.as_slice(), args.output)
    {
        return review::answer(
            review,
            &given_policy,
            &catalogue,
            args.output == CheckFormat::Json,
        );
    }

    let given = policy_file.path.is_some().then(|| given_policy.clone());
    let (mut inventory, mut check_context, eks) =
        against::read(args, cluster, &mut files.changes, given, &catalogue).await?;
    let now = Timestamp::now();
    check_context.acceptances = Acceptances::new(accepted.unwrap_or_default(), now);
    policy_file.override_modes(&mut inventory.policy);
    let catalogue = catalogue_for(&files.changes, &inventory);
    args.audit
        .replay_into(&mut inventory, None, &catalogue)
        .await?;
    let judge = |inventory: &Inventory| {
        CheckResult::new(&files.changes, inventory, &check_context, &catalogue, now)
    };
    let mut result = judge_with_administrators(judge, &mut inventory, eks.as_ref()).await?;
    for review in &files.reviews {
        review::add_to(&mut result, review, &given_policy, &catalogue)?;
    }

    files.add_lines(&mut result.changes)?;
    terminal::print(check::render(
        &result,
        &inventory.policy,
        args.fail_on,
        args.output,
    )?)?;
    Ok(match result.status_under(args.fail_on) {
        CheckStatus::Passes => Exit::Clean,
        CheckStatus::Refused | CheckStatus::Fails => Exit::Violations,
        CheckStatus::Unknown => Exit::CouldNotRun,
    })
}

/// Judges, and looks for another administrator only if the verdict depends on there being one.
pub(super) async fn judge_with_administrators(
    judge: impl Fn(&Inventory) -> CheckResult,
    inventory: &mut Inventory,
    eks: Option<&Eks>,
) -> anyhow::Result<CheckResult> {
    let result = judge(inventory);
    if let Some((eks, facts)) = eks.zip(inventory.aws_access.as_mut())
        && result.loses_last_administrator()
        && eks.add_other_administrator(facts).await?
    {
        return Ok(judge(inventory));
    }
    Ok(result)
}
