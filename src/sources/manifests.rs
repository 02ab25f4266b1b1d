//! aws-auth and its look-alikes in files, with the positions that `aws-auth lint` points at.

use anyhow::{Context, anyhow, ensure};

use super::file::TextFile;
use crate::aws_auth::manifest::{self, Manifest};
use crate::engine::lint::ManifestInFile;

/// Fails if no file has any, since nothing would then have been checked.
pub fn all_in(files: &[TextFile]) -> anyhow::Result<Vec<ManifestInFile>> {
    let mut manifests = Vec::new();
    for file in files {
        let in_this_file = |manifest| ManifestInFile {
            file: file.name.clone(),
            manifest,
        };
        manifests.extend(find(file)?.into_iter().map(in_this_file));
    }
    let names: Vec<&str> = files.iter().map(|file| file.name.as_str()).collect();
    ensure!(
        !manifests.is_empty(),
        "no ConfigMap named aws-auth in {}",
        names.join(", ")
    );
    Ok(manifests)
}

/// The one that would be in effect once the file is applied.
pub fn last_aws_auth_in(file: &TextFile) -> anyhow::Result<Manifest> {
    let last = find(file)?
        .into_iter()
        .rfind(|manifest| manifest.object.target.is_aws_auth());
    last.with_context(|| format!("no ConfigMap named aws-auth in {}", file.name))
}

fn find(file: &TextFile) -> anyhow::Result<Vec<Manifest>> {
    manifest::find(&file.text).map_err(|error| {
        let place = format!("{}:{}:{}", file.name, error.at.line, error.at.column);
        anyhow!("{place}: not valid YAML or JSON: {}", error.problem)
    })
}
