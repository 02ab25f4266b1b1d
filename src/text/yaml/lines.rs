//! The line of a value, for a message about a file that another parser has read.

use std::rc::Rc;

use super::{Node, Reader, Size};

/// Far above any file that a person writes.
const LIMIT: Size = Size {
    nodes: 1 << 20,
    bytes: 64 << 20,
};

/// None if there is none, or it is not YAML.
pub fn first_document(source: &str) -> Option<Rc<Node>> {
    Reader::new(source, LIMIT).next_document().ok()?
}

/// The line of the deepest part of `place` that the first document has. `place` is the way down
/// from the root: keys, and positions in lists.
pub fn find_line(source: &str, place: &[String]) -> Option<usize> {
    let root = first_document(source)?;
    let mut node: &Node = &root;
    let mut line = None;
    for step in place {
        let Some(child) = find_child(node, step) else {
            break;
        };
        node = child.node;
        line = Some(child.line);
    }
    line
}

/// A value in a map or a list.
struct Child<'n> {
    node: &'n Node,
    /// The line of the value. In a map it is the key's line, since the value may start on a later
    /// one.
    line: usize,
}

/// If a key repeats, this gives the first.
fn find_child<'n>(parent: &'n Node, step: &str) -> Option<Child<'n>> {
    for (key, value) in parent.entries() {
        if key.text() == Some(step) {
            return Some(Child {
                node: value,
                line: key.at.line,
            });
        }
    }
    let position: usize = step.parse().ok()?;
    let item = parent.items().get(position)?;
    Some(Child {
        node: item,
        line: item.at.line,
    })
}
