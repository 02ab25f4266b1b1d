//! The files that `check` is given, told apart by their content.

mod attributes;
mod document;
mod manifests;
mod plan;
mod request;
mod template;

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Context, bail};
use serde_json::value::RawValue;

use super::file::{self, TextFile};
use super::{places, wrong_input};
use crate::commands::check::{ClusterId, Declaration, PlannedChanges};
use crate::engine::finding::Finding;
use crate::text::encoding::decode;
use crate::text::yaml::Node;

/// How a zip archive starts, which is what `terraform plan -out` writes.
const ARCHIVE: &[u8] = b"PK\x03\x04";

/// What the files cannot say for themselves.
#[derive(Debug, Default)]
pub struct Options {
    pub field_manager: Option<String>,
    pub is_server_side: bool,
    /// The values of a template's references, by name.
    pub resolved: BTreeMap<String, String>,
    /// For a template's references to its region and account.
    pub cluster: ClusterId,
}

/// All that some files hold.
#[derive(Default)]
pub struct Files {
    pub changes: PlannedChanges,
    pub reviews: Vec<TextFile>,
    /// Each manifest, by its file and the line that it starts on.
    manifests: HashMap<(Arc<str>, usize), Rc<Node>>,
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
            return plan::read(&top, name.into(), &mut self.changes);
        }
        self.add_documents(&text, name.into(), options)
            .map_err(|error| {
                plan::other_output(&text, name)
                    .map_or_else(|| wrong_input::explain(&text, error), anyhow::Error::msg)
            })
    }

    fn add_documents(
        &mut self,
        text: &str,
        file: Arc<str>,
        options: &Options,
    ) -> anyhow::Result<()> {
        let documents = document::read(text)?;
        if documents.is_empty() {
            bail!("it is empty, as a failed command leaves it");
        }
        for document in &documents {
            if template::is_one(&document.value) {
                template::read(document, &file, options, &mut self.changes)?;
                continue;
            }
            for manifest in manifests::all_in(document)? {
                let write = manifests::applied_by_kubectl(&manifest, &file, options);
                self.changes.writes.extend(write);
                if let Some(node) = manifest.node {
                    self.manifests.insert((file.clone(), node.at.line), node);
                }
            }
        }
        Ok(())
    }

    /// That of the finding's field in a manifest, and otherwise that of the place itself.
    pub fn find_line(&self, place: &Declaration, finding: &Finding) -> Option<usize> {
        let manifest = self.manifests.get(&(place.file.clone(), place.line?));
        let field = manifest.zip(finding.path.as_ref());
        field
            .map(|(manifest, path)| places::deepest_place(manifest, path).line)
            .or(place.line)
    }
}
