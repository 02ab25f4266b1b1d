//! The files that `check` is given, told apart by their content.

mod access;
mod attributes;
mod eksctl;
mod helm;
mod manifests;
mod plan;
mod request;
mod template;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use serde_json::value::RawValue;

use super::file::{self, TextFile};
use super::{documents, positions, wrong_input};
use crate::commands::check::{CheckedChange, ClusterId, OpaqueCause, PlannedChanges};
use crate::text::encoding::decode;

/// How a zip archive starts, which is what `terraform plan -out` writes.
const ARCHIVE: &[u8] = b"PK\x03\x04";

/// What the files cannot say for themselves.
#[derive(Debug, Default)]
pub struct Options {
    pub field_manager: Option<String>,
    pub is_server_side: bool,
    pub forces_conflicts: bool,
    pub takes_ownership: bool,
    /// The name of the stack that the templates are deployed as.
    pub stack: Option<String>,
    /// The values of a template's references and a plan's unknown attributes, by name.
    pub resolved: BTreeMap<String, String>,
    /// The cluster, for a template's references to its region and account.
    pub cluster: ClusterId,
}

/// All that some files hold.
#[derive(Default)]
pub struct Files {
    pub changes: PlannedChanges,
    pub reviews: Vec<TextFile>,
    /// The files of manifests, kept for the lines of findings.
    manifests: Vec<TextFile>,
    /// The names from `--resolve` that belong to a resource of some plan.
    resolvable: BTreeSet<String>,
}

/// The fields at the top of a JSON object, each still unread.
type TopLevel<'t> = BTreeMap<String, &'t RawValue>;

impl Files {
    pub fn add(&mut self, path: &Path, options: &Options) -> anyhow::Result<()> {
        let name = file::name_for(path);
        let cannot_read = || format!("cannot read {name}");
        let bytes = file::read_bytes(path).with_context(cannot_read)?;
        self.add_bytes(&name, bytes, options)
            .with_context(cannot_read)
    }

    pub fn add_bytes(
        &mut self,
        name: &str,
        bytes: Vec<u8>,
        options: &Options,
    ) -> anyhow::Result<()> {
        if bytes.starts_with(ARCHIVE) {
            bail!(plan::not_shown("a binary plan", name));
        }
        let text = decode(&bytes)?;
        drop(bytes);

        let top: TopLevel = serde_json::from_str(&text).unwrap_or_default();
        if top
            .get("kind")
            .is_some_and(|kind| kind.get() == r#""AdmissionReview""#)
        {
            let name = name.to_owned();
            self.reviews.push(TextFile { name, text });
            return Ok(());
        }
        if plan::is_one(&top) {
            return plan::read(&top, &name.into(), options, &mut self.changes)
                .map(|names| self.resolvable.extend(names));
        }
        self.add_documents(&text, &name.into(), options)
            .map_err(|error| {
                plan::other_output(&text, name)
                    .map_or_else(|| wrong_input::explain(&text, error), anyhow::Error::msg)
            })?;
        let name = name.to_owned();
        self.manifests.push(TextFile { name, text });
        Ok(())
    }

    fn add_documents(
        &mut self,
        text: &str,
        file: &Arc<str>,
        options: &Options,
    ) -> anyhow::Result<()> {
        let count = documents::for_each_object(text, |document| {
            let value = document.value()?;
            if template::is_one(&value) {
                let tree = document.tree().ok();
                let source = template::Source {
                    file,
                    tree: tree.as_deref(),
                    is_json: text.trim_start().starts_with('{'),
                };
                return template::read(&value, source, options, &mut self.changes);
            }
            if eksctl::is_one(&value) {
                return eksctl::read(
                    &value,
                    document.tree().ok().as_deref(),
                    file,
                    &mut self.changes,
                );
            }
            manifests::validate(&value, &document)?;
            let write = manifests::build_apply(&value, document.at.line, file, options);
            self.changes.writes.extend(write);
            Ok(())
        })?;
        ensure!(
            count > 0,
            "it is empty, perhaps because the command that wrote it failed"
        );
        Ok(())
    }

    /// Settles what only all the files together show.
    pub fn finish(&mut self, options: &Options) -> anyhow::Result<()> {
        let stacks = &self.changes.stacks;
        // A file stands for one location at most, and never for one that it declares itself.
        let mut unclaimed: Vec<&Arc<str>> =
            stacks.iter().map(|stack| &stack.declaration.file).collect();
        let mut given: HashSet<String> = HashSet::new();
        self.changes.opaque.retain(|resource| {
            let OpaqueCause::NestedStack(location) = &resource.cause else {
                return true;
            };
            let parent = &resource.declaration.file;
            let name = Path::new(location).file_name();
            let is_its_file =
                |file: &&Arc<str>| *file != parent && Path::new(&***file).file_name() == name;
            if !given.contains(location)
                && let Some(position) = unclaimed.iter().position(is_its_file)
            {
                unclaimed.swap_remove(position);
                given.insert(location.clone());
            }
            !given.contains(location)
        });
        // A template's references have names of any form, and one list may serve many templates.
        let unused = options
            .resolved
            .keys()
            .find(|name| !self.resolvable.contains(*name));
        if let Some(name) = unused.filter(|_| stacks.is_empty()) {
            bail!(
                "--resolve {name} names nothing in these files. For a plan, write the resource's address and then its \
                 attribute, as in kubernetes_config_map_v1_data.auth.data.mapRoles=VALUE"
            );
        }
        Ok(())
    }

    /// Gives each change of a manifest the lines of its findings' fields.
    pub fn add_lines(&self, changes: &mut [CheckedChange]) -> anyhow::Result<()> {
        for file in &self.manifests {
            let mut by_line: HashMap<usize, Vec<&mut CheckedChange>> = HashMap::new();
            for change in changes
                .iter_mut()
                .filter(|change| !change.findings.is_empty())
            {
                let declaration = &change.declaration;
                if let Some(line) = declaration
                    .line
                    .filter(|_| *declaration.file == file.name && declaration.address.is_none())
                {
                    by_line.entry(line).or_default().push(change);
                }
            }
            if by_line.is_empty() {
                continue;
            }
            documents::for_each_object(&file.text, |document| {
                if let Some(changes) = by_line.remove(&document.at.line)
                    && let Ok(tree) = document.tree()
                {
                    for change in changes {
                        let paths = change
                            .findings
                            .iter()
                            .filter_map(|decision| decision.finding.path.as_ref());
                        change.lines = paths
                            .map(|path| (path.clone(), positions::locate(&tree, path).line))
                            .collect();
                    }
                }
                Ok(())
            })?;
        }
        Ok(())
    }
}
