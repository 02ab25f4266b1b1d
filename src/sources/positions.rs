//! Where in a file each finding is, for formats that point at a line.
//!
//! The file is read a second time for this, so that only the few objects with findings are ever held
//! with their positions.

use std::collections::HashMap;

use super::{documents, dump};
use crate::commands::scan::Positions;
use crate::engine::finding::Finding;
use crate::k8s::fieldpath::{Element, Path};
use crate::k8s::object::ObjectRef;
use crate::text::yaml::{Node, Position};

/// For each finding, the position of its field in a dump.
pub fn locate_findings<'f>(
    text: &str,
    findings: impl Iterator<Item = &'f Finding>,
) -> anyhow::Result<Positions> {
    let mut paths: HashMap<&ObjectRef, Vec<&Option<Path>>> = HashMap::new();
    for finding in findings {
        paths
            .entry(&finding.object)
            .or_default()
            .push(&finding.path);
    }
    let mut positions = Positions::new();
    documents::for_each_object(text, |document| {
        if let Some(object) = dump::identify(&document.value()?)
            && let Some(paths) = paths.get(&object)
            && let Ok(tree) = document.tree()
        {
            for path in paths {
                let position = path.as_ref().map_or(tree.at, |path| locate(&tree, path));
                positions.insert((object.clone(), (*path).clone()), position);
            }
        }
        Ok(())
    })?;
    Ok(positions)
}

/// The position of a field, or of the nearest thing above it that the object has.
pub(super) fn locate(object: &Node, path: &Path) -> Position {
    let mut node = object;
    let mut position = object.at;
    for element in &path.0 {
        let Some(child) = step_into(node, element) else {
            break;
        };
        (position, node) = child;
    }
    position
}

fn step_into<'n>(node: &'n Node, element: &Element) -> Option<(Position, &'n Node)> {
    match element {
        Element::Field(name) => {
            let mut entries = node.entries().iter();
            let (key, value) = entries.find(|(key, _)| key.text() == Some(name))?;
            Some((key.at, value))
        }
        Element::Key(fields) => {
            let has_field = |item: &Node, (name, json): &(String, String)| {
                item.get(name).and_then(Node::text) == Some(json.trim_matches('"'))
            };
            let mut items = node.items().iter();
            let item = items.find(|item| fields.iter().all(|field| has_field(item, field)))?;
            Some((item.at, item))
        }
        Element::Value(_) | Element::Index(_) => None,
    }
}
