//! A YAML document as a tree.

use std::rc::Rc;

use libyaml_safer::{Mark, ScalarStyle};

/// A place in a text. Lines and columns are counted from 1, so the default is no place.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

impl Position {
    pub const START: Self = Self { line: 1, column: 1 };

    /// Converts a position in a part of a file, which starts at `origin`, to a position in the file.
    pub fn counted_from(self, origin: Self) -> Self {
        let indent = if self.line == 1 { origin.column - 1 } else { 0 };
        Self {
            line: self.line + origin.line - 1,
            column: self.column + indent,
        }
    }
}

impl From<Mark> for Position {
    /// The parser counts from 0.
    fn from(mark: Mark) -> Self {
        Self {
            line: mark.line as usize + 1,
            column: mark.column as usize + 1,
        }
    }
}

/// A value, and where it starts. An alias shares its anchor's node, and so has that position.
#[derive(Debug)]
pub struct Node {
    pub at: Position,
    pub value: Value,
    /// The tag of a list or a map, such as `!Join`.
    pub collection_tag: Option<Box<str>>,
}

/// What a node holds.
#[derive(Debug)]
pub enum Value {
    Scalar(Scalar),
    List(Vec<Rc<Node>>),
    /// Keys and their values, in the order written. A key may repeat, and may be any node.
    Map(Vec<(Rc<Node>, Rc<Node>)>),
}

/// A scalar before it is given a type: `no`, `"no"` and `!!str no` all have the text `no`.
#[derive(Debug)]
pub struct Scalar {
    /// The text, with its quotes, escapes and folding undone.
    pub text: Box<str>,
    /// The tag in full, such as `tag:yaml.org,2002:str` for `!!str`.
    pub tag: Option<Box<str>>,
    pub style: ScalarStyle,
    /// Whether it ends on a later line than it starts on.
    pub spans_lines: bool,
}

impl Node {
    pub fn scalar(&self) -> Option<&Scalar> {
        match &self.value {
            Value::Scalar(scalar) => Some(scalar),
            _ => None,
        }
    }

    /// The text of a scalar, whatever type it would be given.
    pub fn text(&self) -> Option<&str> {
        self.scalar().map(|scalar| &*scalar.text)
    }

    /// The items of a list; nothing for any other node.
    pub fn items(&self) -> &[Rc<Node>] {
        match &self.value {
            Value::List(items) => items,
            _ => &[],
        }
    }

    /// The keys and values of a map; nothing for any other node.
    pub fn entries(&self) -> &[(Rc<Node>, Rc<Node>)] {
        match &self.value {
            Value::Map(entries) => entries,
            _ => &[],
        }
    }

    /// The value of a map's key. If the key repeats, the last wins. Merge keys are not followed.
    pub fn get(&self, key: &str) -> Option<&Node> {
        let mut entries = self.entries().iter();
        let (_, value) = entries.rfind(|(name, _)| name.text() == Some(key))?;
        Some(value)
    }
}
