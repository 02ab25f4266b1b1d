//! `aws-auth lint`.

use std::path::PathBuf;

use anyhow::{bail, ensure};
use jiff::Timestamp;

use super::SharedFlags;
use crate::addons::Catalogue;
use crate::cli::{Exit, terminal};
use crate::commands::aws_auth::lint::{EarlierVersion, Lint, ManifestInFile};
use crate::engine::Context;
use crate::k8s::object::StoredObject;
use crate::policy::Policy;
use crate::render::{self, TextOrJson};
use crate::sources::cluster::inventory;
use crate::sources::file::{STANDARD_INPUT, TextFile, is_input_piped};
use crate::sources::manifests;

/// The arguments of `aws-auth lint`.
#[derive(clap::Args)]
pub struct Args {
    /// Manifests or a `kubectl get` dump, in YAML or JSON; - is standard input [default: piped
    /// input, else the cluster]
    #[arg(short, long)]
    file: Vec<PathBuf>,
    /// More files, as for --file
    #[arg(value_name = "FILE")]
    more: Vec<PathBuf>,
    /// An earlier version, to show who would gain or lose access; if it has managedFields, also
    /// the webhook's answer
    #[arg(long, value_name = "FILE")]
    against: Option<PathBuf>,
    /// The field manager that would replace that version [default: the owner of the key that changes]
    #[arg(long, value_name = "NAME", requires = "against")]
    field_manager: Option<String>,
    /// The output format
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: TextOrJson,
}

/// What to lint, and by which policy.
struct LintInput {
    manifests: Vec<ManifestInFile>,
    policy: Policy,
    /// The error if none of the manifests turns out to be aws-auth.
    when_not_found: String,
}

pub(super) async fn run(args: Args, shared: &SharedFlags) -> anyhow::Result<Exit> {
    let catalogue = Catalogue::built_in();
    let mut paths = [args.file, args.more].concat();
    if paths.is_empty() && !shared.connection.is_given() && is_input_piped() {
        paths.push(STANDARD_INPUT.into());
    }
    let input = if paths.is_empty() {
        read_cluster(shared, &catalogue).await?
    } else {
        read_files(&paths, shared, &catalogue)?
    };
    let earlier = match &args.against {
        Some(path) => Some(EarlierVersion {
            object: manifests::earlier_version_in(&TextFile::read(path)?)?,
            field_manager: args.field_manager,
        }),
        None => None,
    };

    let context = Context {
        policy: &input.policy,
        catalogue: &catalogue,
        ledger: None,
        aws_access: None,
        now: Timestamp::now(),
    };
    let lint = Lint::new(&input.manifests, earlier.as_ref(), context)?;
    ensure!(lint.found_aws_auth, "{}", input.when_not_found);
    terminal::print(render::aws_auth::lint::render(&lint, args.output)?)?;
    Ok(Exit::violations_if(lint.violations() > 0))
}

fn read_files(
    paths: &[PathBuf],
    shared: &SharedFlags,
    catalogue: &Catalogue,
) -> anyhow::Result<LintInput> {
    let policy = shared
        .installation
        .given_policy(catalogue)?
        .unwrap_or_default();
    let files: Vec<TextFile> = paths
        .iter()
        .map(|path| TextFile::read(path))
        .collect::<Result<_, _>>()?;
    Ok(LintInput {
        manifests: manifests::all_in(&files)?,
        when_not_found: manifests::not_found_in(&files),
        policy,
    })
}

async fn read_cluster(shared: &SharedFlags, catalogue: &Catalogue) -> anyhow::Result<LintInput> {
    let cluster = shared.connection.open().await?;
    let mut objects: Vec<_> = inventory::find_aws_auth(&cluster)
        .await?
        .into_iter()
        .collect();
    let installation = shared.installation.find_in(&cluster).await;
    let policy = shared
        .installation
        .policy_in(&installation, catalogue)
        .await?;
    match inventory::find_look_alikes(&cluster, &policy).await {
        Ok(look_alikes) => objects.extend(look_alikes),
        Err(error) if error.is_forbidden() => terminal::tell(
            "You have no permission to list ConfigMaps, so a copy of aws-auth with the wrong name \
             or namespace would not be found.",
        ),
        Err(error) => bail!("cannot list ConfigMaps: {error}"),
    }
    Ok(LintInput {
        when_not_found: format!("{} has no aws-auth ConfigMap", cluster.context),
        manifests: objects
            .into_iter()
            .map(as_manifest)
            .collect::<Result<_, _>>()?,
        policy,
    })
}

/// A live object has no file, so its lines are those of the manifest that `restore` would print.
fn as_manifest(stored: StoredObject) -> anyhow::Result<ManifestInFile> {
    let file = TextFile {
        name: format!("{}/{}", stored.target.namespace, stored.target.name),
        text: stored
            .with_object(|object| Ok(render::aws_auth::manifest::render(object.data())))??,
    };
    let mut manifest = manifests::last_aws_auth_in(&file)?;
    manifest.object = stored;
    Ok(ManifestInFile {
        file: file.name,
        manifest,
    })
}
