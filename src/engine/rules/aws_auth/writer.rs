//! Telling which field manager makes a write, when the request may not name it.

use std::borrow::Cow;

use strum::IntoEnumIterator;

use crate::aws_auth::Author;
use crate::engine::rules::RuleInput;
use crate::k8s::object::{ManagedFieldsEntry, Object};
use crate::policy::AuthKey;

/// None for a delete, and for a pure removal by a writer that gives no name.
pub(super) fn identify(case: &RuleInput) -> Option<Author> {
    let new = case.new?;
    let could_be_writer = |entry: &&ManagedFieldsEntry| case.write.could_be_by(&entry.manager);

    // A changed key goes to its writer alone.
    let written_keys =
        AuthKey::iter().filter(|key| to_text(case.old, *key) != to_text(case.new, *key));
    let mut holders_of_written = written_keys.flat_map(|key| new.entries_on_key(key.name()));
    let mut advanced = new
        .managed_fields
        .iter()
        .filter(|entry| has_advanced(entry, case.old));
    let entry = holders_of_written
        .find(could_be_writer)
        .or_else(|| advanced.find(could_be_writer));
    if let Some(entry) = entry {
        return Some(entry.into());
    }

    // The write only removes, so all that there is to go by is its name and that name's old
    // entries.
    let manager = case.write.field_manager.as_deref()?;
    let old_claims = case.old.iter().flat_map(|old| &old.managed_fields);
    Some(Author {
        manager: manager.to_owned(),
        is_apply: old_claims
            .filter(could_be_writer)
            .any(|entry| entry.is_apply),
        time: None,
        is_guess: false,
    })
}

fn to_text<'a>(object: Option<&Object<'a>>, key: AuthKey) -> Option<Cow<'a, str>> {
    object?.json.get("data")?.text_at(key.name())
}

/// Whether the entry is new, newly dated, or has gained a field.
fn has_advanced(entry: &ManagedFieldsEntry, old: Option<&Object>) -> bool {
    let Some(earlier) = old.and_then(|old| old.counterpart(entry)) else {
        return true;
    };
    earlier.time != entry.time
        || entry
            .fields
            .without(earlier.fields)
            .is_ok_and(|gained| !gained.is_empty())
}
