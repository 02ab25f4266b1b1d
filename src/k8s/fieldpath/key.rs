//! The keys of a set, as written.

use super::{Element, NotationError, Path};
use crate::text::json::{Json, plain_text};

/// A key in the JSON of a set, such as `"f:spec"`, still quoted and escaped.
///
/// Decoding it into an [`Element`] allocates, and most keys lead to nothing that changed. So the
/// other methods answer from the bytes alone.
#[derive(Debug, Clone, Copy)]
pub(super) struct SetKey<'a>(pub Json<'a>);

/// A list item that one text field identifies, as in `k:{"name":"aws-node"}`.
#[derive(Debug, Clone, Copy)]
pub(super) struct ItemName<'a> {
    /// The key field: `name` in the example.
    pub field: &'a str,
    /// The key field's value: `aws-node` in the example.
    pub name: &'a str,
}

impl<'a> SetKey<'a> {
    /// The key with its quotes and escapes.
    pub fn raw(self) -> &'a str {
        self.0.raw()
    }

    /// Whether this is `.`, which stands for the node itself and not for a child.
    pub fn is_dot(self) -> bool {
        self.raw() == r#"".""#
    }

    /// Whether this names a field, and not an item of a list.
    pub fn is_field(self) -> bool {
        self.raw().starts_with(r#""f:"#)
    }

    /// Whether this starts as one of the four kinds of [`Element`] does.
    pub fn has_known_prefix(self) -> bool {
        matches!(
            self.raw().as_bytes(),
            [_quote, b'f' | b'v' | b'i' | b'k', b':', ..]
        )
    }

    /// The name in an `f:` key, unless it has escapes.
    #[inline]
    pub fn plain_field(self) -> Option<&'a str> {
        plain_text(self.raw())?.strip_prefix("f:")
    }

    /// The item in a `k:` key, if it has one key field, of text, and no escapes of its own.
    ///
    /// Such a key is JSON inside a JSON string: `"k:{\"name\":\"aws-node\"}"`. Nearly every list is
    /// keyed so, and this reads it without undoing either layer.
    pub fn plain_item(self) -> Option<ItemName<'a>> {
        const BEFORE_FIELD: &str = r#""k:{\""#;
        const BEFORE_NAME: &str = r#"\":\""#;
        const AFTER_NAME: &str = r#"\"}""#;

        let inside = self.raw().strip_prefix(BEFORE_FIELD)?;
        let inside = inside.strip_suffix(AFTER_NAME)?;
        let field_end = inside.bytes().position(|byte| byte == b'\\')?;
        let (field, rest) = inside.split_at(field_end);
        let name = rest.strip_prefix(BEFORE_NAME)?;
        // A backslash here is an escape in the name, or the quote of a second key field.
        if name.as_bytes().contains(&b'\\') {
            return None;
        }
        Some(ItemName { field, name })
    }

    /// Decodes the key.
    pub fn to_element(self) -> Result<Element, NotationError> {
        if let Some(ItemName { field, name }) = self.plain_item() {
            let quoted_name = ["\"", name, "\""].concat();
            return Ok(Element::Key(vec![(field.to_owned(), quoted_name)]));
        }
        let notation = self.0.as_str().unwrap_or_default();
        Element::parse(&notation)
    }
}

/// Decodes the keys that lead from the root of a set to one of its nodes.
pub(super) fn build_path(keys: &[SetKey]) -> Result<Path, NotationError> {
    let elements: Result<Vec<Element>, _> = keys.iter().map(|key| key.to_element()).collect();
    elements.map(Path)
}
