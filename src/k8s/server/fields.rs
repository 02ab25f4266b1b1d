//! An object as the places in it that a manager can hold.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::shape::Shapes;
use crate::k8s::fieldpath::{Element, Path};

/// Nobody holds these, or anything in `status`.
const UNTRACKED: [&[&str]; 5] = [
    &["apiVersion"],
    &["kind"],
    &["metadata"],
    &["metadata", "name"],
    &["metadata", "namespace"],
];

/// What an object has at one place.
#[derive(Debug, PartialEq)]
pub enum FieldNode {
    /// A map or a list whose children are held one by one.
    Parent,
    /// Two items with one key count as one leaf.
    Leaf(Value),
}

/// Parents come before their children.
pub type Nodes = BTreeMap<Path, FieldNode>;

impl FieldNode {
    pub fn leaf(&self) -> Option<&Value> {
        match self {
            Self::Leaf(value) => Some(value),
            Self::Parent => None,
        }
    }
}

pub fn list_nodes(object: &Value, shapes: &Shapes) -> Nodes {
    let mut nodes = Nodes::new();
    collect(object, Path::default(), shapes, &mut nodes);
    nodes.retain(|path, _| !path.0.is_empty() && !UNTRACKED.iter().any(|names| path.is(names)));
    nodes
}

fn is_the_servers(path: &Path) -> bool {
    let is_in_metadata = |name: &&str| path.is(&["metadata", name]);
    path.is(&["status"]) || super::SERVERS_METADATA.iter().any(is_in_metadata)
}

fn collect(value: &Value, path: Path, shapes: &Shapes, nodes: &mut Nodes) {
    if value.is_null() || is_the_servers(&path) {
        return;
    }
    let node = match value {
        Value::Object(fields) if !shapes.is_atomic_map(&path) => {
            for (name, field) in fields {
                collect(field, path.field(name), shapes, nodes);
            }
            FieldNode::Parent
        }
        Value::Array(items) if let Some(key) = shapes.list_key(&path) => {
            let mut copies: BTreeMap<Element, Vec<&Value>> = BTreeMap::new();
            for item in items {
                copies.entry(step_to(item, &key)).or_default().push(item);
            }
            for (step, copies) in copies {
                match copies.as_slice() {
                    [only] => collect(only, path.below(step), shapes, nodes),
                    _ => _ = nodes.insert(path.below(step), FieldNode::Leaf(json!(copies))),
                }
            }
            FieldNode::Parent
        }
        _ => FieldNode::Leaf(value.clone()),
    };
    nodes.insert(path, node);
}

/// The path element from a list with this key to one of its items.
pub fn step_to(item: &Value, key: &[String]) -> Element {
    if key.is_empty() {
        return Element::Value(item.to_string());
    }
    let spelled = |name: &String| match &item[name] {
        Value::Null if name == "protocol" => json!("TCP").to_string(),
        value => value.to_string(),
    };
    let mut fields: Vec<_> = key
        .iter()
        .map(|name| (name.clone(), spelled(name)))
        .collect();
    fields.sort();
    Element::Key(fields)
}

/// The position of the first item that this step leads to.
pub fn find_position(step: &Element, items: &[Value]) -> Option<usize> {
    let key = match step {
        Element::Key(fields) => fields.iter().map(|(name, _)| name.clone()).collect(),
        Element::Value(_) => Vec::new(),
        Element::Field(_) | Element::Index(_) => return None,
    };
    items.iter().position(|item| step_to(item, &key) == *step)
}

pub fn value_at<'v>(object: &'v Value, path: &Path) -> Option<&'v Value> {
    path.0.iter().try_fold(object, |value, step| match step {
        Element::Field(name) => value.get(name),
        item => value.get(find_position(item, value.as_array()?)?),
    })
}

pub fn value_at_mut<'v>(object: &'v mut Value, path: &Path) -> Option<&'v mut Value> {
    path.0.iter().try_fold(object, |value, step| match step {
        Element::Field(name) => value.get_mut(name),
        item => value.get_mut(find_position(item, value.as_array()?)?),
    })
}

/// None if nothing was there.
pub fn remove_at(object: &mut Value, path: &Path) -> Option<Value> {
    let last = path.0.last()?;
    let parent = value_at_mut(object, &path.parent()?)?;
    match last {
        Element::Field(name) => parent.as_object_mut()?.remove(name),
        item => {
            let items = parent.as_array_mut()?;
            Some(items.remove(find_position(item, items)?))
        }
    }
}
