//! Finding aws-auth in a file of manifests, and placing its problems at the file's own lines.

use std::borrow::Cow;
use std::collections::HashMap;
use strum::IntoEnumIterator;

use libyaml_safer::ScalarStyle;

use super::go_yaml::{self, Fields, Kind};
use super::{AuthKey, Problem, Reading, is_look_alike};
use crate::model::object::ObjectRef;
use crate::model::rule::Rule;
use crate::model::yaml::{self, Node, Position, Size};

/// Room for a dump of a whole namespace.
const MAX_FILE: Size = Size {
    nodes: 5_000_000,
    bytes: 256 << 20,
};

/// aws-auth, or a look-alike, as one document of a file has it.
#[derive(Debug)]
pub struct Manifest {
    pub target: ObjectRef,
    pub at: Position,
    pub reading: Reading,
    places: HashMap<String, Place>,
}

#[derive(Debug)]
struct Place {
    key: Position,
    /// The line of the `|`, and the indentation of the text below it.
    block: Option<(usize, usize)>,
}

pub fn find(source: &str) -> Result<Vec<Manifest>, yaml::Error> {
    let mut reader = yaml::Reader::new(source, MAX_FILE);
    let mut found = Vec::new();
    while let Some(document) = reader.next_document()? {
        collect(&document, false, source, &mut found);
    }
    Ok(found)
}

fn collect(node: &Node, in_typed_list: bool, source: &str, found: &mut Vec<Manifest>) {
    let kind = node.get("kind").and_then(Node::text);
    for item in node.get("items").unwrap_or(node).items() {
        collect(item, kind == Some("ConfigMapList"), source, found);
    }
    let meta = |field: &str| node.get("metadata")?.get(field)?.text();
    let (Some(name), true) = (meta("name"), kind == Some("ConfigMap") || in_typed_list) else {
        return;
    };
    // A manifest with no namespace gets one from `kubectl -n` or kustomize.
    let namespace = meta("namespace").unwrap_or("kube-system").to_owned();
    let target = ObjectRef {
        name: name.to_owned(),
        namespace,
        ..ObjectRef::aws_auth()
    };
    if target.is_aws_auth() || is_look_alike(&target) {
        found.push(Manifest::read(target, node, source));
    }
}

impl Manifest {
    fn read(target: ObjectRef, node: &Node, source: &str) -> Self {
        let fields = node.get("data").map(Fields::of).unwrap_or_default();
        let (mut places, mut data, mut problems) = (HashMap::new(), Vec::new(), Vec::new());
        let mut report = |name: &str, words: [&str; 3]| {
            problems.push(Problem::new(
                Rule::AwsAuthInvalid,
                name,
                "manifest".into(),
                words,
            ))
        };
        for (name, field) in &fields.winners {
            places.insert(
                name.to_string(),
                Place {
                    key: field.key.at,
                    block: block_of(field.value, source),
                },
            );
            match go_yaml::kind_of(field.value) {
                Kind::Text => data.push((
                    name.clone(),
                    Cow::Borrowed(field.value.text().unwrap_or_default()),
                )),
                Kind::Null => {}
                other => {
                    let what = format!(
                        "the value is {}, but a ConfigMap holds only text",
                        other.name()
                    );
                    report(
                        name,
                        [
                            &what,
                            "the API server would refuse the manifest",
                            "put `|` after the key's colon",
                        ],
                    );
                }
            }
        }
        for (earlier, _) in &fields.replaced {
            let what = format!("the key was already given at line {}", earlier.key.at.line);
            report(
                earlier.key.text().unwrap_or_default(),
                [&what, "only the last one would count", "join the two lists"],
            );
        }
        for (key, _) in node
            .entries()
            .iter()
            .filter(|(key, _)| AuthKey::iter().any(|it| key.text() == Some(it.name())))
        {
            let name = key.text().unwrap_or_default();
            places.entry(name.to_owned()).or_insert(Place {
                key: key.at,
                block: None,
            });
            report(
                name,
                [
                    "the key is not under `data`",
                    "its mappings would never reach the cluster",
                    "indent it under `data:`",
                ],
            );
        }
        let mut reading = Reading::of_data(data);
        reading.problems.extend(problems);
        Self {
            target,
            at: node.at,
            reading,
            places,
        }
    }

    /// Exact inside a `|` block. Any other style of string does not keep its lines, so the key stands for it.
    pub fn locate(&self, key: &str, inside: Option<Position>) -> Position {
        let Some(place) = self.places.get(key) else {
            return self.at;
        };
        match place.block.zip(inside) {
            Some(((header, indent), inside)) => Position {
                line: header + inside.line,
                column: indent + inside.column,
            },
            None => place.key,
        }
    }
}

fn block_of(value: &Node, source: &str) -> Option<(usize, usize)> {
    let text = &value
        .scalar()
        .filter(|scalar| scalar.style == ScalarStyle::Literal)?
        .text;
    let mut pairs = source.lines().skip(value.at.line).zip(text.lines());
    let (in_file, inside) = pairs.find(|(_, inside)| !inside.is_empty())?;
    Some((value.at.line, in_file.len().saturating_sub(inside.len())))
}
