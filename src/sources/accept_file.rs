//! The file of `check --accept`: a YAML list of `{fingerprint, reason, expires}`.

use std::path::Path;

use anyhow::{Context, anyhow, bail, ensure};

use super::documents;
use super::file::TextFile;
use crate::commands::check::Acceptance;
use crate::policy::Expiry;
use crate::text::yaml::Node;
use crate::text::yaml::go::{self, GoType};

const KEYS: [&str; 3] = ["fingerprint", "reason", "expires"];

pub fn read(path: &Path) -> anyhow::Result<Vec<Acceptance>> {
    let file = TextFile::read(path)?;
    let mut entries = Vec::new();
    documents::for_each_object(&file.text, |document| {
        let entry = read_entry(&*document.tree()?);
        entries.push(entry.with_context(|| format!("line {}", document.at.line))?);
        Ok(())
    })
    .with_context(|| format!("cannot read {}", file.name))?;
    Ok(entries)
}

/// Every value is taken as it is spelled, since a fingerprint may look like a number.
fn read_entry(entry: &Node) -> anyhow::Result<Acceptance> {
    ensure!(
        go::resolve_type(entry) == GoType::Map,
        "write each entry as `- {{fingerprint: ..., reason: ...}}`"
    );
    go::check_keys_are_unique(entry)
        .map_err(|error| anyhow!("{}; start each entry with `- `", error.problem))?;
    for (key, _) in entry.entries() {
        let key = key.text().unwrap_or_default();
        ensure!(
            KEYS.contains(&key),
            "{key:?} is not one of {}",
            KEYS.join(", ")
        );
    }
    let read_text = |key: &str| {
        let value = entry
            .get(key)
            .filter(|value| go::resolve_type(value) != GoType::Null);
        match value.and_then(Node::text).map(str::trim) {
            Some(text) if !text.is_empty() => Ok(text.to_owned()),
            _ => bail!("the entry has no {key}"),
        }
    };
    // An empty `expires:` is an unset variable, and never means "for ever".
    let expires = entry
        .get("expires")
        .map(|_| Expiry::try_from(read_text("expires")?).map_err(anyhow::Error::msg));
    Ok(Acceptance {
        fingerprint: read_text("fingerprint")?,
        reason: read_text("reason")?,
        expires: expires.transpose()?.map(|expiry| expiry.0),
    })
}
