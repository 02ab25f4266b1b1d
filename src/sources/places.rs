//! Where in a dump each finding is, for formats that point at a line.

use std::collections::HashMap;

use crate::commands::scan::Positions;
use crate::engine::finding::Finding;
use crate::k8s::fieldpath::{Element, Path};
use crate::k8s::object::ObjectRef;
use crate::text::yaml::{Node, Position, Reader, Size};

/// In a larger file, findings go without a line.
const LARGEST_FILE: Size = Size {
    nodes: 5_000_000,
    bytes: 256 << 20,
};

/// By name.
type Objects<'n> = HashMap<&'n str, Vec<&'n Node>>;

/// For each finding, the place of its field, or of the nearest thing above that the text has.
pub fn of_findings<'f>(text: &str, findings: impl Iterator<Item = &'f Finding>) -> Positions {
    let mut reader = Reader::new(text, LARGEST_FILE);
    let documents: Vec<_> = std::iter::from_fn(|| reader.next_document().ok()?).collect();
    let mut objects = Objects::new();
    for document in &documents {
        collect(document, &mut objects);
    }
    let place_of = |finding: &Finding| {
        let object = find(&objects, &finding.object)?;
        let path = finding.path.as_ref();
        Some((
            (finding.object.clone(), path.cloned()),
            path.map_or(object.at, |path| deepest_place(object, path)),
        ))
    };
    findings.filter_map(place_of).collect()
}

fn collect<'n>(node: &'n Node, objects: &mut Objects<'n>) {
    for item in node.get("items").unwrap_or(node).items() {
        collect(item, objects);
    }
    if let Some(name) = read_metadata(node, "name") {
        objects.entry(name).or_default().push(node);
    }
}

fn read_metadata<'n>(object: &'n Node, field: &str) -> Option<&'n str> {
    object.get("metadata")?.get(field)?.text()
}

/// The items of a typed list have no kind of their own, and a manifest may have no namespace.
fn find<'n>(objects: &Objects<'n>, target: &ObjectRef) -> Option<&'n Node> {
    let is_target = |object: &&Node| {
        let kind = object.get("kind").and_then(Node::text);
        kind.is_none_or(|kind| kind == target.kind)
            && read_metadata(object, "namespace")
                .is_none_or(|namespace| namespace == target.namespace)
    };
    objects
        .get(target.name.as_str())?
        .iter()
        .copied()
        .find(is_target)
}

pub(super) fn deepest_place(object: &Node, path: &Path) -> Position {
    let mut node = object;
    let mut place = object.at;
    for element in &path.0 {
        let Some((at, child)) = step_into(node, element) else {
            break;
        };
        place = at;
        node = child;
    }
    place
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
