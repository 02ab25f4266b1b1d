//! The keys of a set, as written.

use super::{Element, NotationError, Path};
use crate::model::json::Json;

pub(super) fn path_of(keys: &[Json]) -> Result<Path, NotationError> {
    keys.iter()
        .map(|key| element_of(*key))
        .collect::<Result<_, _>>()
        .map(Path)
}

pub(super) fn element_of(key: Json) -> Result<Element, NotationError> {
    match simple_key(key) {
        Some((field, name)) => Ok(Element::Key(vec![(
            field.to_owned(),
            ["\"", name, "\""].concat(),
        )])),
        None => Element::parse(&key.as_str().unwrap_or_default()),
    }
}

/// The field and value of a key such as `k:{"name":"aws-node"}`, read without undoing its two layers of JSON.
pub(super) fn simple_key(key: Json<'_>) -> Option<(&str, &str)> {
    let inside = key
        .raw()
        .strip_prefix(r#""k:{\""#)?
        .strip_suffix(r#"\"}""#)?;
    let (field, rest) = inside.split_at(inside.bytes().position(|byte| byte == b'\\')?);
    Some((
        field,
        rest.strip_prefix(r#"\":\""#)
            .filter(|name| !name.as_bytes().contains(&b'\\'))?,
    ))
}
