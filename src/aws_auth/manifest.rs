//! Finding aws-auth in a file of manifests, and placing its problems at the file's own lines.

use std::collections::HashMap;

use libyaml_safer::ScalarStyle;
use serde_json::{Map, Value, json};

use super::is_look_alike;
use super::problem::{ManifestError, Problem, ProblemKind};
use crate::k8s::object::{ObjectRef, StoredObject};
use crate::policy::AuthKey;
use crate::text::yaml::go::{self, Fields, GoType};
use crate::text::yaml::{Node, Position};

/// aws-auth, or a look-alike, as one document of a file has it.
#[derive(Debug)]
pub struct Manifest {
    /// The ConfigMap that would reach the cluster.
    pub object: StoredObject,
    /// The problems of the file itself, which that ConfigMap no longer shows.
    pub problems: Vec<Problem>,
    /// Whether the document has them. `object` does not.
    pub has_managed_fields: bool,
    /// Where the document starts.
    pub at: Position,
    places: HashMap<String, KeyPosition>,
}

/// Where one key stands in the file.
#[derive(Debug)]
struct KeyPosition {
    key: Position,
    /// The position of the text, if the value is a `|` block, the one style of string that keeps its
    /// lines.
    block: Option<Block>,
}

/// Where the text of a `|` block stands in the file.
#[derive(Debug)]
struct Block {
    /// The line of the `|`.
    header_line: usize,
    indentation: usize,
}

impl Manifest {
    /// None for any other object. `source` is the text of the whole file, and `kind_from_list` the
    /// kind that the object has if it states none.
    pub fn recognise(node: &Node, kind_from_list: Option<&str>, source: &str) -> Option<Self> {
        let kind = node.get("kind").and_then(Node::text).or(kind_from_list)?;
        let metadata = |field: &str| node.get("metadata")?.get(field)?.text();
        // A manifest with no namespace gets one from `kubectl -n` or kustomize.
        let namespace = metadata("namespace").unwrap_or("kube-system");
        let target = ObjectRef::config_map(namespace, metadata("name")?);
        let is_wanted = kind == "ConfigMap" && (target.is_aws_auth() || is_look_alike(&target));
        is_wanted.then(|| Self::read(target, node, source))
    }

    fn read(target: ObjectRef, node: &Node, source: &str) -> Self {
        let fields = node.get("data").map(Fields::new).unwrap_or_default();
        let mut data = Map::new();
        let mut places = HashMap::new();
        let mut problems = Vec::new();
        let mut report =
            |key: &str, kind| problems.push(Problem::new(key, ProblemKind::InManifest(kind)));

        for (name, field) in &fields.winners {
            let place = KeyPosition {
                key: field.key.at,
                block: Block::new(field.value, source),
            };
            places.insert(name.to_string(), place);
            match go::resolve_type(field.value) {
                GoType::Text => {
                    data.insert(name.to_string(), Value::from(field.value.text()));
                }
                GoType::Null => {}
                other => report(name, ManifestError::NotText(other)),
            }
        }
        for (earlier, _) in &fields.replaced {
            let first_line = earlier.key.at.line;
            report(
                earlier.key.text().unwrap_or_default(),
                ManifestError::Repeated { first_line },
            );
        }
        for (key, at) in list_auth_keys(node) {
            places
                .entry(key.to_string())
                .or_insert(KeyPosition::from_key(at));
            report(key.name(), ManifestError::OutsideData);
        }
        // Nothing reads these values, so their keys are all that counts.
        let mut binary_data = Map::new();
        for (key, at) in node.get("binaryData").into_iter().flat_map(list_auth_keys) {
            places
                .entry(key.to_string())
                .or_insert(KeyPosition::from_key(at));
            binary_data.insert(key.to_string(), Value::from(""));
        }

        let config_map = json!({"data": data, "binaryData": binary_data});
        let json = config_map.to_string().into();
        Self {
            object: StoredObject { target, json },
            problems,
            has_managed_fields: node
                .get("metadata")
                .is_some_and(|metadata| metadata.get("managedFields").is_some()),
            at: node.at,
            places,
        }
    }

    /// Exact inside a `|` block. For any other style of string, the key stands for all its text.
    pub fn locate(&self, problem: &Problem) -> Position {
        let Some(place) = self.places.get(&problem.key) else {
            return self.at;
        };
        match (&place.block, problem.at) {
            (Some(block), Some(inside)) => Position {
                line: block.header_line + inside.line,
                column: block.indentation + inside.column,
            },
            _ => place.key,
        }
    }
}

/// The keys of aws-auth that stand directly in this map.
fn list_auth_keys(map: &Node) -> impl Iterator<Item = (AuthKey, Position)> {
    let entries = map.entries().iter();
    entries.filter_map(|(name, _)| Some((name.text()?.parse().ok()?, name.at)))
}

impl KeyPosition {
    fn from_key(key: Position) -> Self {
        Self { key, block: None }
    }
}

impl Block {
    fn new(value: &Node, source: &str) -> Option<Self> {
        let scalar = value
            .scalar()
            .filter(|scalar| scalar.style == ScalarStyle::Literal)?;
        let lines_in_file = source.lines().skip(value.at.line);
        let mut line_pairs = lines_in_file.zip(scalar.text.lines());
        let (in_file, in_text) = line_pairs.find(|(_, in_text)| !in_text.is_empty())?;
        Some(Self {
            header_line: value.at.line,
            indentation: in_file.len().saturating_sub(in_text.len()),
        })
    }
}
