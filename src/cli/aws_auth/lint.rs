//! `aws-auth lint`.

use std::path::PathBuf;

use jiff::Timestamp;

use super::SharedFlags;
use crate::addons::Catalogue;
use crate::cli::{Exit, terminal};
use crate::engine::Context;
use crate::engine::lint::{Lint, ManifestInFile};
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
    /// More such files
    #[arg(value_name = "FILE")]
    more: Vec<PathBuf>,
    /// An earlier version, to show who would gain or lose access
    #[arg(long, value_name = "FILE")]
    against: Option<PathBuf>,
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: TextOrJson,
}

/// What to lint, and by which policy.
struct Input {
    manifests: Vec<ManifestInFile>,
    policy: Policy,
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
        Some(path) => Some(manifests::last_aws_auth_in(&TextFile::read(path)?)?),
        None => None,
    };

    let context = Context {
        policy: &input.policy,
        catalogue: &catalogue,
        ledger: None,
        now: Timestamp::now(),
    };
    let lint = Lint::of(&input.manifests, earlier.as_ref(), context)?;
    terminal::print(render::aws_auth::lint::render(&lint, args.output)?)?;
    Ok(Exit::violations_if(lint.violations() > 0))
}

fn read_files(
    paths: &[PathBuf],
    shared: &SharedFlags,
    catalogue: &Catalogue,
) -> anyhow::Result<Input> {
    let policy = shared
        .installation
        .given_policy(catalogue)?
        .unwrap_or_default();
    let files: Vec<TextFile> = paths
        .iter()
        .map(|path| TextFile::read(path))
        .collect::<Result<_, _>>()?;
    Ok(Input {
        manifests: manifests::all_in(&files)?,
        policy,
    })
}

/// A live object has no file, so its lines are those of the manifest that `restore` would print.
async fn read_cluster(shared: &SharedFlags, catalogue: &Catalogue) -> anyhow::Result<Input> {
    let cluster = shared.connection.open().await?;
    let stored = inventory::read_aws_auth(&cluster).await?;
    let file = TextFile {
        name: "kube-system/aws-auth".to_owned(),
        text: stored
            .with_object(|object| Ok(render::aws_auth::manifest::render(object.data())))??,
    };
    let mut manifest = manifests::last_aws_auth_in(&file)?;
    manifest.object = stored;
    let installation = shared.installation.find_in(&cluster).await;
    Ok(Input {
        manifests: vec![ManifestInFile {
            file: file.name,
            manifest,
        }],
        policy: shared
            .installation
            .policy_in(&installation, catalogue)
            .await?,
    })
}
