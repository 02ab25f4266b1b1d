//! The tree.

use std::rc::Rc;

use libyaml_safer::{Mark, ScalarStyle};

/// Counted from 1.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

impl From<Mark> for Position {
    fn from(mark: Mark) -> Self {
        Self {
            line: mark.line as usize + 1,
            column: mark.column as usize + 1,
        }
    }
}

#[derive(Debug)]
pub struct Node {
    pub at: Position,
    pub value: Value,
}

#[derive(Debug)]
pub enum Value {
    Scalar(Scalar),
    List(Vec<Rc<Node>>),
    Map(Vec<(Rc<Node>, Rc<Node>)>),
}

#[derive(Debug)]
pub struct Scalar {
    pub text: Box<str>,
    pub tag: Option<Box<str>>,
    pub style: ScalarStyle,
    pub spans_lines: bool,
}

impl Node {
    pub fn scalar(&self) -> Option<&Scalar> {
        match &self.value {
            Value::Scalar(scalar) => Some(scalar),
            _ => None,
        }
    }

    pub fn text(&self) -> Option<&str> {
        self.scalar().map(|scalar| &*scalar.text)
    }

    pub fn items(&self) -> &[Rc<Node>] {
        if let Value::List(items) = &self.value {
            items
        } else {
            &[]
        }
    }

    pub fn entries(&self) -> &[(Rc<Node>, Rc<Node>)] {
        if let Value::Map(entries) = &self.value {
            entries
        } else {
            &[]
        }
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entries()
            .iter()
            .rfind(|(name, _)| name.text() == Some(key))
            .map(|(_, value)| &**value)
    }
}
