//! aws-auth and its look-alikes in files, with the positions that `aws-auth lint` points at.

use anyhow::{Context, bail};

use super::file::TextFile;
use super::wrong_input::{self, WrongInput};
use super::{documents, dump};
use crate::aws_auth::manifest::Manifest;
use crate::commands::aws_auth::lint::ManifestInFile;
use crate::k8s::object::StoredObject;
use crate::text::yaml;

/// Returns aws-auth and its look-alikes. Fails on a file that was meant to hold aws-auth in another form.
pub fn all_in(files: &[TextFile]) -> anyhow::Result<Vec<ManifestInFile>> {
    let mut manifests = Vec::new();
    for file in files {
        let in_this_file = |manifest| ManifestInFile {
            file: file.name.clone(),
            manifest,
        };
        let found = find(file)?;
        // Unrelated files may come along, but mappings must not go unchecked.
        if found.is_empty() && wrong_input::mentions_mappings(&file.text) {
            check_is_no_usual_mistake(file)?;
        }
        manifests.extend(found.into_iter().map(in_this_file));
    }
    if manifests.is_empty() {
        files.iter().try_for_each(check_is_no_usual_mistake)?;
    }
    Ok(manifests)
}

/// The error for files that hold no aws-auth, so that nothing was checked.
pub fn not_found_in(files: &[TextFile]) -> String {
    let names: Vec<&str> = files.iter().map(|file| file.name.as_str()).collect();
    format!("no ConfigMap named aws-auth in {}", names.join(", "))
}

/// The one that would be in effect once the file is applied.
pub fn last_aws_auth_in(file: &TextFile) -> anyhow::Result<Manifest> {
    let last = find(file)?
        .into_iter()
        .rfind(|manifest| manifest.object.target.is_aws_auth());
    if last.is_none() {
        check_is_no_usual_mistake(file)?;
    }
    last.with_context(|| format!("no ConfigMap named aws-auth in {}", file.name))
}

/// The last aws-auth in a file, with its `managedFields` if it has them, since they tell who added
/// what.
pub fn earlier_version_in(file: &TextFile) -> anyhow::Result<StoredObject> {
    let manifest = last_aws_auth_in(file)?;
    if !manifest.has_managed_fields {
        return Ok(manifest.object);
    }
    let objects =
        dump::objects_in(&file.text).with_context(|| format!("cannot read {}", file.name))?;
    let whole = objects
        .into_iter()
        .rfind(|stored| stored.target.is_aws_auth());
    Ok(whole.unwrap_or(manifest.object))
}

/// Returns aws-auth and its look-alikes in one file.
pub fn find(file: &TextFile) -> anyhow::Result<Vec<Manifest>> {
    let mut found = Vec::new();
    let reading = documents::for_each_object(&file.text, |document| {
        let tree = document.tree()?;
        found.extend(Manifest::recognise(
            &tree,
            document.kind_from_list(),
            &file.text,
        ));
        Ok(())
    });
    let Err(error) = reading else {
        return Ok(found);
    };
    check_is_no_usual_mistake(file)?;
    let name = &file.name;
    match error.downcast_ref() {
        Some(yaml::Error { at, problem }) => bail!(
            "{name}:{}:{}: not valid YAML or JSON: {problem}",
            at.line,
            at.column
        ),
        None => Err(error.context(format!("cannot check {name}"))),
    }
}

fn check_is_no_usual_mistake(file: &TextFile) -> anyhow::Result<()> {
    match WrongInput::recognise(&file.text) {
        Some(mistake) => bail!("cannot check {}: {mistake}", file.name),
        None => Ok(()),
    }
}
