//! From text to a tree.

use super::{Error, Node, Position, Scalar, Value, stray_character_near};
use crate::model::printable::brief;
use std::collections::HashMap;
use std::io::Cursor;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use libyaml_safer::{Event, EventData, Parser, ScalarStyle};

pub const MAX_DEPTH: usize = 64;

/// The size of a tree with its aliases expanded.
#[derive(Debug, Clone, Copy, Default)]
pub struct Size {
    pub nodes: usize,
    pub bytes: usize,
}

type Keep<'k> = &'k mut dyn FnMut(Rc<Node>) -> Result<Option<Rc<Node>>, Error>;

pub struct Reader<'a> {
    source: &'a str,
    parser: Parser<Cursor<String>>,
    /// Where the text ended, if a line break had to be added to it.
    padded_from: Option<u64>,
    limit: Size,
    size: Size,
    /// How many of the nodes came through aliases.
    aliased: usize,
    /// The deepest level reached inside the node being read.
    deepest: usize,
    anchors: HashMap<String, (Rc<Node>, Size, usize)>,
}

impl<'a> Reader<'a> {
    pub fn new(source: &'a str, limit: Size) -> Self {
        let mut parser = Parser::new();
        let mut input = disguise(source.strip_prefix('\u{feff}').unwrap_or(source));
        // The parser cannot take a block scalar or an escape that ends with the input.
        let padded_from = (!input.ends_with(['\n', '\r'])).then_some(input.len() as u64);
        input.extend(padded_from.map(|_| '\n'));
        parser.set_input(Cursor::new(input));
        Self {
            source,
            parser,
            padded_from,
            limit,
            size: Size::default(),
            aliased: 0,
            deepest: 0,
            anchors: HashMap::new(),
        }
    }

    /// Not to be called again after an error. After the last document it gives None.
    pub fn next_document(&mut self) -> Result<Option<Rc<Node>>, Error> {
        self.next_document_with(&mut |item| Ok(Some(item)))
    }

    /// If the document is a list, passes each item through `keep` as it is read, so that a long one is never held whole.
    pub fn next_document_with(&mut self, keep: Keep) -> Result<Option<Rc<Node>>, Error> {
        let mut root = None;
        loop {
            let event = self.event()?;
            match event.data {
                EventData::StreamStart { .. } | EventData::DocumentStart { .. } => {
                    self.anchors.clear()
                }
                EventData::StreamEnd | EventData::DocumentEnd { .. } => return Ok(root),
                _ => root = Some(self.node(event, 0, keep)?),
            }
        }
    }

    /// Go's own test for a document that is nearly all aliases.
    pub fn is_mostly_aliases(&self) -> bool {
        self.size.nodes > 1000 && self.aliased * 100 > self.size.nodes * 99
    }

    fn event(&mut self) -> Result<Event, Error> {
        // The parser panics on a tag that a comma follows, which Go refuses too.
        let parsed = catch_unwind(AssertUnwindSafe(|| self.parser.parse()));
        let error = match parsed {
            Ok(Ok(event)) => return Ok(event),
            Ok(Err(error)) => error,
            Err(_) => {
                return Err(Error {
                    at: self.first(|it| it == '!'),
                    problem: "malformed tag".to_owned(),
                });
            }
        };
        let at = error.problem_mark().map_or_else(
            || self.first(|it| it.is_control() && !it.is_whitespace()),
            Position::from,
        );
        Err(match stray_character_near(self.source, at.line) {
            Some((line, hint)) => Error {
                at: Position { line, column: 1 },
                problem: hint.to_owned(),
            },
            None => Error {
                at,
                problem: error.problem().to_owned(),
            },
        })
    }

    fn first(&self, wanted: impl Fn(char) -> bool) -> Position {
        let mut lines = self.source.lines().zip(1..);
        let found = lines.find_map(|(text, line)| {
            Some(Position {
                line,
                column: text.chars().position(&wanted)? + 1,
            })
        });
        found.unwrap_or(Position { line: 1, column: 1 })
    }

    fn grow(&mut self, by: Size, depth: usize, at: Position) -> Result<(), Error> {
        self.size = Size {
            nodes: self.size.nodes + by.nodes,
            bytes: self.size.bytes + by.bytes,
        };
        self.deepest = self.deepest.max(depth);
        let problem = if depth > MAX_DEPTH {
            format!("nested deeper than the limit of {MAX_DEPTH} levels")
        } else if self.size.nodes > self.limit.nodes {
            format!(
                "more than the limit of {} values once aliases are expanded",
                self.limit.nodes
            )
        } else if self.size.bytes > self.limit.bytes {
            format!(
                "more than the limit of {} MiB once aliases are expanded",
                self.limit.bytes >> 20
            )
        } else {
            return Ok(());
        };
        Err(Error { at, problem })
    }

    fn node(&mut self, event: Event, depth: usize, keep: Keep) -> Result<Rc<Node>, Error> {
        let at = Position::from(event.start_mark);
        if let EventData::Alias { anchor } = &event.data {
            let unknown = || Error {
                at,
                problem: format!("alias *{} has no anchor before it", brief(anchor, 40)),
            };
            let (node, size, height) = self.anchors.get(anchor).cloned().ok_or_else(unknown)?;
            self.aliased += size.nodes;
            return self.grow(size, depth + height, at).map(|()| node);
        }
        let (before, deepest_before) = (self.size, std::mem::take(&mut self.deepest));
        self.grow(Size { nodes: 1, bytes: 0 }, depth, at)?;
        // An anchor takes its name where it starts, so one of the same name inside it wins.
        if let EventData::Scalar {
            anchor: Some(name), ..
        }
        | EventData::SequenceStart {
            anchor: Some(name), ..
        }
        | EventData::MappingStart {
            anchor: Some(name), ..
        } = &event.data
        {
            self.anchors.remove(name);
        }
        let (anchor, value) = match event.data {
            EventData::Scalar {
                anchor,
                tag,
                mut value,
                style,
                ..
            } => {
                let is_block = matches!(style, ScalarStyle::Literal | ScalarStyle::Folded);
                if is_block
                    && self
                        .padded_from
                        .is_some_and(|end| event.end_mark.index > end)
                    && value.ends_with('\n')
                {
                    value.pop();
                }
                if value.contains([PLAIN_COLON, PLAIN_MARK]) {
                    value = value
                        .replace(PLAIN_COLON, ":")
                        .replace(PLAIN_MARK, "\u{feff}");
                }
                self.grow(
                    Size {
                        nodes: 0,
                        bytes: value.len(),
                    },
                    depth,
                    at,
                )?;
                let spans_lines = event.end_mark.line > event.start_mark.line;
                (
                    anchor,
                    Value::Scalar(Scalar {
                        text: value.into(),
                        tag: tag.map(Into::into),
                        style,
                        spans_lines,
                    }),
                )
            }
            EventData::SequenceStart { anchor, .. } => {
                (anchor, Value::List(self.children(depth, keep)?))
            }
            EventData::MappingStart { anchor, .. } => {
                let mut children = self
                    .children(depth, &mut |child| Ok(Some(child)))?
                    .into_iter();
                (
                    anchor,
                    Value::Map(
                        std::iter::from_fn(|| children.next().zip(children.next())).collect(),
                    ),
                )
            }
            _ => {
                return Err(Error {
                    at,
                    problem: "unexpected end of the document".to_owned(),
                });
            }
        };
        let node = Rc::new(Node { at, value });
        if let Some(anchor) = anchor {
            let size = Size {
                nodes: self.size.nodes - before.nodes,
                bytes: self.size.bytes - before.bytes,
            };
            self.anchors
                .entry(anchor)
                .or_insert((node.clone(), size, self.deepest - depth));
        }
        self.deepest = self.deepest.max(deepest_before);
        Ok(node)
    }

    fn children(&mut self, depth: usize, keep: Keep) -> Result<Vec<Rc<Node>>, Error> {
        let mut children = Vec::new();
        loop {
            let event = self.event()?;
            if matches!(event.data, EventData::SequenceEnd | EventData::MappingEnd) {
                return Ok(children);
            }
            children.extend(keep(
                self.node(event, depth + 1, &mut |child| Ok(Some(child)))?,
            )?);
        }
    }
}

/// Unicode sets these aside for a program's own use.
const PLAIN_COLON: char = '\u{fdd0}';
const PLAIN_MARK: char = '\u{fdd1}';

/// Hides from the parser what it takes for syntax and Go takes for text: a colon that ends a word in a flow list, and a
/// byte-order mark inside a document, as joining two files leaves.
fn disguise(source: &str) -> String {
    let disguised = |(at, character): (usize, char)| match character {
        ':' if source[at + 1..].starts_with([',', ']', '}'])
            && source[..at].ends_with(char::is_alphanumeric) =>
        {
            PLAIN_COLON
        }
        '\u{feff}' if !source[..at].ends_with("---\n") && !source[..at].ends_with("---\r\n") => {
            PLAIN_MARK
        }
        other => other,
    };
    source.char_indices().map(disguised).collect()
}
