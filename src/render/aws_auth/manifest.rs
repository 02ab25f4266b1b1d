//! One version of aws-auth as a manifest, from which each value comes back byte for byte.

use minijinja::context;
use serde::Serialize;

use crate::ledger::AuthMetadata;
use crate::render::templates;
use crate::text::printable::is_unprintable;

/// One key of `data`, as the template needs it.
#[derive(Serialize)]
struct Key {
    name: String,
    /// Whether YAML reads the name as text without quotes.
    is_plain_name: bool,
    text: String,
    /// Empty if a `|` block cannot keep the text, which is then quoted.
    block_lines: Vec<String>,
    ends_with_break: bool,
}

/// Takes the keys and texts of a ConfigMap's `data`.
pub fn render(
    data: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
) -> Result<String, minijinja::Error> {
    render_with(data, &AuthMetadata::default())
}

/// The manifest of aws-auth, with labels and annotations.
pub fn render_with(
    data: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    metadata: &AuthMetadata,
) -> Result<String, minijinja::Error> {
    let keys: Vec<Key> = data
        .into_iter()
        .map(|(name, text)| Key::new(name.as_ref(), text.as_ref()))
        .collect();
    templates::fill(
        include_str!("../templates/aws-auth.yaml.j2"),
        context! { keys, labels => metadata.labels, annotations => metadata.annotations },
    )
}

impl Key {
    fn new(name: &str, text: &str) -> Self {
        let body = text.strip_suffix('\n').unwrap_or(text);
        let mut block_lines = Vec::new();
        if fits_a_block(body) {
            block_lines.extend(body.split('\n').map(str::to_owned));
        }
        Self {
            name: name.to_owned(),
            is_plain_name: name.starts_with("map")
                && name.bytes().all(|byte| byte.is_ascii_alphabetic()),
            text: text.to_owned(),
            block_lines,
            ends_with_break: text.ends_with('\n'),
        }
    }
}

/// A block takes its indentation from its first line, and keeps at most one break at its end.
fn fits_a_block(body: &str) -> bool {
    let is_kept = |line: &str| {
        let is_only_spaces = !line.is_empty() && line.trim().is_empty();
        !is_only_spaces && !line.contains(is_unprintable)
    };
    let has_plain_ends =
        !body.is_empty() && !body.starts_with([' ', '\n']) && !body.ends_with('\n');
    has_plain_ends && body.split('\n').all(is_kept)
}
