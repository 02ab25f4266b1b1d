//! From the parser's events to a tree, within limits.
//!
//! An alias shares its anchor's node, so a few bytes of text can stand for a huge tree. The limits
//! count each alias as if it were expanded, which makes any tree that is read safe to walk.

use std::collections::HashMap;
use std::rc::Rc;

use libyaml_safer::{Event, EventData};

use super::events::Events;
use super::{Error, Node, Position, Scalar, Value};
use crate::text::printable::brief;

/// Above any real document, a CustomResourceDefinition too, and low enough to recurse over safely.
/// The root is at depth 0.
pub(super) const MAX_DEPTH: usize = 127;

/// How much of an alias's name an error quotes.
const MAX_QUOTED_NAME: usize = 40;

const MIB: usize = 1 << 20;

/// The size of a tree with its aliases expanded.
#[derive(Debug, Clone, Copy, Default)]
pub struct Size {
    /// Scalars, lists and maps. Keys count too.
    pub nodes: usize,
    /// The text of all the scalars.
    pub bytes: usize,
}

impl Size {
    const ONE_NODE: Self = Self { nodes: 1, bytes: 0 };

    fn from_text(text: &str) -> Self {
        Self {
            nodes: 0,
            bytes: text.len(),
        }
    }

    /// How much this has grown since it was `earlier`.
    fn since(self, earlier: Self) -> Self {
        Self {
            nodes: self.nodes - earlier.nodes,
            bytes: self.bytes - earlier.bytes,
        }
    }
}

/// Is handed each item of a list as it is read. It returns the item to leave it in the tree, None
/// to leave it out, or an error to end the reading.
type Keep<'k> = &'k mut dyn FnMut(Rc<Node>) -> Result<Option<Rc<Node>>, Error>;

fn keep_all(item: Rc<Node>) -> Result<Option<Rc<Node>>, Error> {
    Ok(Some(item))
}

/// A node that an anchor names, and what each alias to it adds to the tree.
#[derive(Clone)]
struct Anchored {
    node: Rc<Node>,
    size: Size,
    /// How many levels lie below the node.
    height: usize,
}

/// Reads the documents of one text, one after another.
pub struct Reader<'a> {
    events: Events<'a>,
    /// The most that `size` may be.
    limit: Size,
    /// All that was read so far, in every document.
    size: Size,
    /// How many of the nodes in `size` came through aliases.
    aliased_nodes: usize,
    /// The greatest depth reached inside the node being read.
    deepest: usize,
    /// The anchors of this document whose nodes are complete, so no alias can make a cycle.
    anchors: HashMap<String, Anchored>,
    origin: Position,
    streams_items: bool,
}

impl<'a> Reader<'a> {
    /// `limit` is for all the documents together.
    pub fn new(source: &'a str, limit: Size) -> Self {
        Self {
            events: Events::new(source),
            limit,
            size: Size::default(),
            aliased_nodes: 0,
            deepest: 0,
            anchors: HashMap::new(),
            origin: Position::START,
            streams_items: false,
        }
    }

    /// The root of the next document, or None after the last. Not to be called after an error.
    pub fn next_document(&mut self) -> Result<Option<Rc<Node>>, Error> {
        self.next_document_with(&mut keep_all)
    }

    /// Counts positions from `origin`, for a source that is a part of a file.
    pub fn starting_at(self, origin: Position) -> Self {
        Self { origin, ..self }
    }

    /// Reads the next document. If the document is a list, each item passes through `keep` as it is
    /// read, so that a long list need never be held whole.
    pub fn next_document_with(&mut self, keep: Keep) -> Result<Option<Rc<Node>>, Error> {
        let mut root = None;
        loop {
            let event = self.events.next_event()?;
            match event.data {
                EventData::StreamStart { .. } | EventData::DocumentStart { .. } => {
                    self.anchors.clear();
                }
                EventData::StreamEnd | EventData::DocumentEnd { .. } => return Ok(root),
                _ => root = Some(self.node(event, 0, keep)?),
            }
        }
    }

    /// Reads the next document, and passes the list under its key `items` through `keep` too.
    pub fn next_kubernetes_document(&mut self, keep: Keep) -> Result<Option<Rc<Node>>, Error> {
        self.streams_items = true;
        self.next_document_with(keep)
    }

    /// Go's own test for a document that is nearly all aliases.
    pub fn is_mostly_aliases(&self) -> bool {
        const ALWAYS_ALLOWED_NODES: usize = 1000;
        const ALLOWED_PERCENT: usize = 99;

        self.size.nodes > ALWAYS_ALLOWED_NODES
            && self.aliased_nodes * 100 > self.size.nodes * ALLOWED_PERCENT
    }

    /// Reads the node that `event` starts, and remembers it if it has an anchor.
    fn node(&mut self, mut event: Event, depth: usize, keep: Keep) -> Result<Rc<Node>, Error> {
        let at = Position::from(event.start_mark).counted_from(self.origin);
        if let EventData::Alias { anchor } = &event.data {
            return self.alias(anchor, depth, at);
        }

        let size_before = self.size;
        let deepest_before = std::mem::take(&mut self.deepest);
        self.grow(Size::ONE_NODE, depth, at)?;

        // An anchor takes its name where it starts, so an earlier one of that name is gone, and
        // one inside this node wins.
        let anchor = take_anchor(&mut event.data);
        if let Some(name) = &anchor {
            self.anchors.remove(name);
        }

        let collection_tag = take_collection_tag(&mut event.data);
        let value = self.value(event, depth, keep)?;
        let node = Rc::new(Node {
            at,
            value,
            collection_tag,
        });

        if let Some(name) = anchor {
            self.anchors.entry(name).or_insert(Anchored {
                node: Rc::clone(&node),
                size: self.size.since(size_before),
                height: self.deepest - depth,
            });
        }
        self.deepest = self.deepest.max(deepest_before);
        Ok(node)
    }

    /// The node that an alias stands for, counted as if it were written out again.
    fn alias(&mut self, name: &str, depth: usize, at: Position) -> Result<Rc<Node>, Error> {
        let Some(anchored) = self.anchors.get(name).cloned() else {
            let name = brief(name, MAX_QUOTED_NAME);
            let problem = format!("alias *{name} has no anchor before it");
            return Err(Error::new(at, problem));
        };
        self.aliased_nodes += anchored.size.nodes;
        self.grow(anchored.size, depth + anchored.height, at)?;
        Ok(anchored.node)
    }

    /// Reads the scalar, list or map that `event` starts.
    fn value(&mut self, event: Event, depth: usize, keep: Keep) -> Result<Value, Error> {
        let at = Position::from(event.start_mark).counted_from(self.origin);
        match event.data {
            EventData::Scalar {
                value, tag, style, ..
            } => {
                self.grow(Size::from_text(&value), depth, at)?;
                Ok(Value::Scalar(Scalar {
                    text: value.into(),
                    tag: tag.map(Into::into),
                    style,
                    spans_lines: event.end_mark.line > event.start_mark.line,
                }))
            }
            EventData::SequenceStart { .. } => Ok(Value::List(self.items(depth, keep)?)),
            EventData::MappingStart { .. } => self.entries(depth, keep),
            _ => Err(Error::new(at, "unexpected end of the document")),
        }
    }

    /// Reads up to the end of the list that is open at `depth`.
    fn items(&mut self, depth: usize, keep: Keep) -> Result<Vec<Rc<Node>>, Error> {
        let mut items = Vec::new();
        while let Some(item) = self.next_child(depth, &mut keep_all)? {
            items.extend(keep(item)?);
        }
        Ok(items)
    }

    /// Reads up to the end of the map that is open at `depth`.
    fn entries(&mut self, depth: usize, keep: Keep) -> Result<Value, Error> {
        let mut entries = Vec::new();
        while let Some(key) = self.next_child(depth, &mut keep_all)? {
            let value = if self.streams_items && depth == 0 && key.text() == Some("items") {
                self.next_child(depth, keep)?
            } else {
                self.next_child(depth, &mut keep_all)?
            };
            entries.extend(value.map(|value| (key, value)));
        }
        Ok(Value::Map(entries))
    }

    /// None at the end of the list or map that is open at `depth`.
    fn next_child(&mut self, depth: usize, keep: Keep) -> Result<Option<Rc<Node>>, Error> {
        let event = self.events.next_event()?;
        if matches!(event.data, EventData::SequenceEnd | EventData::MappingEnd) {
            return Ok(None);
        }
        self.node(event, depth + 1, keep).map(Some)
    }

    /// Counts more of the tree, which reaches down to `depth`, and fails if that passes a limit.
    fn grow(&mut self, by: Size, depth: usize, at: Position) -> Result<(), Error> {
        self.size.nodes += by.nodes;
        self.size.bytes += by.bytes;
        self.deepest = self.deepest.max(depth);

        let problem = if depth > MAX_DEPTH {
            format!("nested deeper than the limit of {MAX_DEPTH} levels")
        } else if self.size.nodes > self.limit.nodes {
            let limit = self.limit.nodes;
            format!("more than the limit of {limit} values once aliases are expanded")
        } else if self.size.bytes > self.limit.bytes {
            let limit = self.limit.bytes / MIB;
            format!("more than the limit of {limit} MiB once aliases are expanded")
        } else {
            return Ok(());
        };
        Err(Error::new(at, problem))
    }
}

/// Takes the name of the anchor, if any, out of the event that starts a node.
fn take_anchor(event: &mut EventData) -> Option<String> {
    match event {
        EventData::Scalar { anchor, .. }
        | EventData::SequenceStart { anchor, .. }
        | EventData::MappingStart { anchor, .. } => anchor.take(),
        _ => None,
    }
}

fn take_collection_tag(event: &mut EventData) -> Option<Box<str>> {
    match event {
        EventData::SequenceStart { tag, .. } | EventData::MappingStart { tag, .. } => {
            tag.take().map(Into::into)
        }
        _ => None,
    }
}
