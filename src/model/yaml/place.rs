//! The line of a value.

use super::{Reader, Size};

/// The line of the deepest part of `place`, a list of keys and positions, that the first document has.
pub fn line_of(source: &str, place: &[String]) -> Option<usize> {
    let root = Reader::new(
        source,
        Size {
            nodes: 1 << 20,
            bytes: 1 << 26,
        },
    )
    .next_document()
    .ok()??;
    let (mut node, mut line) = (&root, None);
    for step in place {
        let item = || {
            step.parse()
                .ok()
                .and_then(|position: usize| node.items().get(position))
                .map(|item| (item, item))
        };
        let entry = node
            .entries()
            .iter()
            .find(|(key, _)| key.text() == Some(step))
            .map(|(key, value)| (key, value));
        let Some((marker, child)) = entry.or_else(item) else {
            break;
        };
        (node, line) = (child, Some(marker.at.line));
    }
    line
}
