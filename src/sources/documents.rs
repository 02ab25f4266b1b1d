//! The reader of JSON and YAML files, which reads them as kubectl does.
//!
//! A list is handed out one item at a time, so a dump of a whole cluster is never held as one tree.

use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::{bail, ensure};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::text::yaml::{self, Node, Position, Reader, Size, go};

/// What aliases may expand a small file to. A larger file may expand to its own length.
const LEAST_LIMIT: Size = Size {
    nodes: 10_000_000,
    bytes: 256 << 20,
};
/// A list inside more lists than this is not opened.
const DEEPEST_LIST: usize = 8;

/// One document of a file, or one item of a list.
pub struct FileDocument<'t> {
    pub at: Position,
    source: Source<'t>,
    list: ListType,
}

enum Source<'t> {
    Json(&'t str),
    Yaml(Rc<Node>),
}

/// The type of a list. The items of a typed list, such as a DaemonSetList, take theirs from it.
#[derive(Clone, Default)]
struct ListType {
    api_version: Option<String>,
    kind: Option<String>,
}

impl FileDocument<'_> {
    pub fn value(&self) -> anyhow::Result<Value> {
        let mut value = match &self.source {
            Source::Json(text) => serde_json::from_str(text)?,
            Source::Yaml(node) => go::check(node).map(|()| go::to_json(node))?,
        };
        if let (Some(fields), Some(kind)) = (value.as_object_mut(), self.kind_from_list()) {
            fields.entry("kind").or_insert(kind.into());
            let api_version = self.list.api_version.clone();
            fields.entry("apiVersion").or_insert(api_version.into());
        }
        Ok(value)
    }

    /// The document with the position of each value. It fails on the rare JSON that is no YAML.
    pub fn tree(&self) -> Result<Rc<Node>, yaml::Error> {
        match &self.source {
            Source::Yaml(node) => Ok(Rc::clone(node)),
            Source::Json(text) => {
                let root = open_yaml(text).starting_at(self.at).next_document()?;
                root.ok_or_else(|| yaml::Error::new(self.at, "the document is empty"))
            }
        }
    }

    /// The kind of an item that has none of its own.
    pub fn kind_from_list(&self) -> Option<&str> {
        let kind = self.list.kind.as_deref()?.strip_suffix("List");
        kind.filter(|kind| !kind.is_empty())
    }
}

/// Every document of a small text, whole. Empty ones, such as Helm prints, are left out.
pub fn read_values(text: &str) -> anyhow::Result<Vec<Value>> {
    let mut values = Vec::new();
    read(text, 0, &mut |document| {
        values.push(document.value()?);
        Ok(())
    })?;
    Ok(values)
}

/// As [`read_values`], but a key that is repeated in YAML is an error, since Go would drop the first.
pub fn read_values_strictly(text: &str) -> anyhow::Result<Vec<Value>> {
    read(text, 0, &mut |document| match document.source {
        Source::Yaml(node) => Ok(go::check_keys_are_unique(&node)?),
        Source::Json(_) => Ok(()),
    })?;
    read_values(text)
}

/// Hands `visit` every document of the text, and in place of a list its items. Returns the number
/// of documents that are not empty.
pub fn for_each_object<'t>(
    text: &'t str,
    mut visit: impl FnMut(FileDocument<'t>) -> anyhow::Result<()>,
) -> anyhow::Result<usize> {
    read(text, DEEPEST_LIST, &mut visit)
}

type Visitor<'v, 't> = &'v mut dyn FnMut(FileDocument<'t>) -> anyhow::Result<()>;

/// `levels` is how many lists, one inside the other, are opened.
fn read<'t>(text: &'t str, levels: usize, visit: Visitor<'_, 't>) -> anyhow::Result<usize> {
    let mut walk = Walk {
        visit,
        rest: text,
        at: Position::START,
        visitors_error: None,
    };
    let as_json = serde_json::Deserializer::from_str(text).into_iter();
    let count = match as_json.collect::<Result<Vec<&RawValue>, _>>() {
        Ok(documents) => walk.read_json(&documents, &ListType::default(), levels),
        Err(json_error) => walk.read_yaml(text, levels).map_err(|yaml_error| {
            let after_brace = text.trim_start().strip_prefix('{').map(str::trim_start);
            let was_meant_as_json = after_brace.is_some_and(|rest| rest.starts_with('"'));
            if was_meant_as_json && !text.contains("\n---") {
                json_error.into()
            } else {
                yaml_error
            }
        }),
    }?;
    walk.visitors_error.map_or(Ok(count), Err)
}

fn open_yaml(text: &str) -> Reader<'_> {
    let limit = Size {
        nodes: LEAST_LIMIT.nodes.max(text.len()),
        bytes: LEAST_LIMIT.bytes.max(text.len()),
    };
    Reader::new(text, limit)
}

/// One pass over a text.
struct Walk<'v, 't> {
    visit: Visitor<'v, 't>,
    /// For JSON, the text from the last document on, and where that starts.
    rest: &'t str,
    at: Position,
    /// Kept until the end, since a list that turns out to be cut short is the likelier cause.
    visitors_error: Option<anyhow::Error>,
}

impl<'t> Walk<'_, 't> {
    fn hand_out(&mut self, at: Position, source: Source<'t>, list: &ListType) {
        if self.visitors_error.is_none() {
            let list = list.clone();
            self.visitors_error = (self.visit)(FileDocument { at, source, list }).err();
        }
    }

    fn read_json(
        &mut self,
        documents: &[&'t RawValue],
        list: &ListType,
        levels: usize,
    ) -> anyhow::Result<usize> {
        let mut count = 0;
        for text in documents
            .iter()
            .map(|raw| raw.get())
            .filter(|text| *text != "null")
        {
            count += 1;
            let fields: BTreeMap<String, &RawValue> =
                serde_json::from_str(text).unwrap_or_default();
            let field = |name: &str| fields.get(name).map(|raw| raw.get());
            let items = serde_json::from_str::<Vec<&RawValue>>(field("items").unwrap_or(text));
            let (Ok(items), 1..) = (items, levels) else {
                let at = self.advance_to(text);
                self.hand_out(at, Source::Json(text), list);
                continue;
            };
            let metadata: Value = serde_json::from_str(field("metadata").unwrap_or("null"))?;
            check_is_last_page(metadata["continue"].as_str())?;
            let own_type = ListType {
                api_version: field("apiVersion").and_then(|raw| serde_json::from_str(raw).ok()),
                kind: field("kind").and_then(|raw| serde_json::from_str(raw).ok()),
            };
            self.read_json(&items, &own_type, levels - 1)?;
        }
        Ok(count)
    }

    /// Returns where `part`, a slice of the rest of the text, starts.
    fn advance_to(&mut self, part: &'t str) -> Position {
        let offset = part.as_ptr().addr() - self.rest.as_ptr().addr();
        let (passed, rest) = self.rest.split_at(offset);
        let last_line = passed.rsplit('\n').next().unwrap_or_default();
        let moved = Position {
            line: passed.matches('\n').count() + 1,
            column: last_line.chars().count() + 1,
        };
        (self.rest, self.at) = (rest, moved.counted_from(self.at));
        self.at
    }

    fn read_yaml(&mut self, text: &str, levels: usize) -> anyhow::Result<usize> {
        let mut reader = open_yaml(text);
        let mut count = 0;
        loop {
            // kubectl prints a list's type after its items, so an item without its own must wait.
            let root = reader.next_kubernetes_document(&mut |item| {
                let has_own_type = item.get("kind").and(item.get("apiVersion")).is_some();
                if levels == 0 || !has_own_type || item.get("items").is_some() {
                    return Ok(Some(item));
                }
                self.hand_out(item.at, Source::Yaml(item), &ListType::default());
                Ok(None)
            })?;
            let Some(root) = root else {
                return Ok(count);
            };
            if go::resolve_type(&root) != go::GoType::Null {
                count += 1;
                check_is_one_document(&root)?;
                self.read_node(root, &ListType::default(), levels)?;
            }
        }
    }

    fn read_node(&mut self, node: Rc<Node>, list: &ListType, levels: usize) -> anyhow::Result<()> {
        let items = node.get("items").unwrap_or(&node);
        let field = |name: &str| node.get(name).and_then(Node::text).map(str::to_owned);
        // YAML that is cut between two lines still parses.
        ensure!(
            node.get("items").is_none() || field("apiVersion").is_none() || field("kind").is_some(),
            "the list ends before its `kind`, so the dump was cut short; make it again"
        );
        if levels == 0 || go::resolve_type(items) != go::GoType::List {
            self.hand_out(node.at, Source::Yaml(node), list);
            return Ok(());
        }
        let metadata = node.get("metadata");
        check_is_last_page(metadata.and_then(|metadata| metadata.get("continue")?.text()))?;
        let own_type = ListType {
            api_version: field("apiVersion"),
            kind: field("kind"),
        };
        for item in items.items() {
            self.read_node(Rc::clone(item), &own_type, levels - 1)?;
        }
        Ok(())
    }
}

fn check_is_last_page(next_page: Option<&str>) -> anyhow::Result<()> {
    ensure!(
        next_page.is_none_or(str::is_empty),
        "it is only one page of a list; make the dump again with no `limit`"
    );
    Ok(())
}

/// Fails on two documents with no `---` between them, of which Go would keep only the last.
fn check_is_one_document(root: &Node) -> anyhow::Result<()> {
    let keys = root.entries().iter().map(|(key, _)| key);
    if let Some(second) = keys.filter(|key| key.text() == Some("apiVersion")).nth(1) {
        bail!(
            "line {}: the key \"apiVersion\" is there twice; if another document starts here, put \
             a line of `---` before it",
            second.at.line
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The kind, name and position of each object.
    fn list_objects(text: &str) -> anyhow::Result<Vec<String>> {
        let mut objects = Vec::new();
        for_each_object(text, |document| {
            let (value, tree) = (document.value()?, document.tree()?);
            let Position { line, column } = tree.get("name").unwrap().at;
            objects.push(
                format!("{} {} {line}:{column}", value["kind"], value["name"]).replace('"', ""),
            );
            Ok(())
        })?;
        Ok(objects)
    }

    #[test]
    fn lists_are_opened_and_their_items_keep_their_positions() {
        let json = "{\"items\": [{\"name\": \"é\"}, {\"name\": \"b\",\n \"kind\": \"Own\"},\n  {\n\"name\": \"c\"}], \"kind\": \"RoleList\"}";
        assert_eq!(
            list_objects(json).unwrap(),
            ["Role é 1:21", "Own b 1:36", "Role c 4:9"]
        );
        let yaml = "items:\n- {kind: Own, name: &a a, apiVersion: v1}\n- name: b\nkind: RoleList\n---\n---\nname: c\n";
        assert_eq!(
            list_objects(yaml).unwrap(),
            ["Own a 2:21", "Role b 3:9", "null c 7:7"]
        );
    }

    #[test]
    fn two_documents_that_run_together_are_named() {
        let error = list_objects(&"apiVersion: v1\nkind: List\n".repeat(2)).unwrap_err();
        let message = error.to_string();
        assert!(
            message.starts_with(r#"line 3: the key "apiVersion" is there twice"#),
            "{message}"
        );
    }

    #[test]
    fn a_repeated_key_in_values_is_named() {
        let error = read_values_strictly("init:\n  env: {A: a}\n  env: {B: b}\n").unwrap_err();
        assert_eq!(error.to_string(), r#"line 3: the key "env" is there twice"#);
    }

    #[test]
    fn a_cut_list_is_refused_with_any_line_ending() {
        let cut = "name: a\n---\napiVersion: v1\nitems:\n- {kind: ConfigMap, name: b}\n";
        for ending in ["\n", "\r\n", "\r"] {
            let error = list_objects(&cut.replace('\n', ending)).unwrap_err();
            assert!(error.to_string().contains("cut short"), "{error}");

            let whole = format!("{cut}kind: List\n").replace('\n', ending);
            assert_eq!(list_objects(&whole).unwrap().len(), 2);
        }
    }
}
