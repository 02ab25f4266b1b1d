//! JSON or YAML as Go's tools read it, with the lines that it came from.

use std::rc::Rc;

use serde_json::Value;

use crate::sources::documents;
use crate::text::yaml::{Node, Reader, Size, go};

const LARGEST_FILE: Size = Size {
    nodes: 10_000_000,
    bytes: 256 << 20,
};

/// One value of a file.
#[derive(Clone)]
pub struct Document {
    pub value: Value,
    /// None for JSON that a YAML parser does not take, which then goes without lines.
    pub node: Option<Rc<Node>>,
}

impl Document {
    pub fn line(&self) -> Option<usize> {
        self.node.as_ref().map(|node| node.at.line)
    }

    /// Those of a list, or of the `items` of a map. None for anything else.
    pub fn items(&self) -> Option<Vec<Self>> {
        let values = self.value.as_array().or(self.value["items"].as_array())?;
        let list = self
            .node
            .as_deref()
            .map(|node| node.get("items").unwrap_or(node));
        let with_node = |(position, value): (usize, &Value)| Self {
            value: value.clone(),
            node: list.and_then(|list| list.items().get(position).cloned()),
        };
        Some(values.iter().enumerate().map(with_node).collect())
    }
}

/// Less the empty ones, such as Helm prints for a template that is turned off.
pub fn read(text: &str) -> anyhow::Result<Vec<Document>> {
    let after_brace = text.trim_start().strip_prefix('{');
    let is_json = after_brace.is_some_and(|rest| rest.trim_start().starts_with('"'))
        && !text.contains("\n---");
    if is_json {
        return read_json(text);
    }
    documents::check_is_whole(text)?;
    let mut reader = Reader::new(text, LARGEST_FILE);
    let mut found = Vec::new();
    while let Some(node) = reader.next_document()? {
        go::check(&node)?;
        let value = go::to_json(&node);
        if !value.is_null() {
            let node = Some(node);
            found.push(Document { value, node });
        }
    }
    Ok(found)
}

fn read_json(text: &str) -> anyhow::Result<Vec<Document>> {
    let stream = serde_json::Deserializer::from_str(text).into_iter();
    let values: Vec<Value> = stream.collect::<Result<_, _>>()?;
    let mut first_node = Reader::new(text, LARGEST_FILE)
        .next_document()
        .ok()
        .flatten();
    let with_node = |value| Document {
        value,
        node: first_node.take(),
    };
    Ok(values.into_iter().map(with_node).collect())
}
