//! Telling which field manager makes a write, when the request may not name it.

use std::borrow::Cow;

use strum::IntoEnumIterator;

use crate::aws_auth::Author;
use crate::engine::rules::Case;
use crate::k8s::object::{Claim, Object};
use crate::policy::AuthKey;

/// None for a delete, and for a pure removal by a writer that gives no name.
pub(super) fn identify(case: &Case) -> Option<Author> {
    let new = case.new?;
    let could_be_writer = |claim: &&Claim| case.write.could_be_by(&claim.manager);

    // A changed key goes to its writer alone.
    let written_keys =
        AuthKey::iter().filter(|key| text_of(case.old, *key) != text_of(case.new, *key));
    let mut holders_of_written = written_keys.flat_map(|key| new.claims_on_key(key.name()));
    let mut advanced = new
        .claims
        .iter()
        .filter(|claim| has_advanced(claim, case.old));
    let claim = holders_of_written
        .find(could_be_writer)
        .or_else(|| advanced.find(could_be_writer));
    if let Some(claim) = claim {
        return Some(claim.into());
    }

    // The write only removes, so all that there is to go by is its name and that name's old
    // entries.
    let manager = case.write.field_manager.as_deref()?;
    let old_claims = case.old.iter().flat_map(|old| &old.claims);
    Some(Author {
        manager: manager.to_owned(),
        is_apply: old_claims
            .filter(could_be_writer)
            .any(|claim| claim.is_apply),
        time: None,
    })
}

fn text_of<'a>(object: Option<&Object<'a>>, key: AuthKey) -> Option<Cow<'a, str>> {
    object?.json.get("data")?.text_at(key.name())
}

/// Whether the entry is new, newly dated, or has gained a field.
fn has_advanced(claim: &Claim, old: Option<&Object>) -> bool {
    let Some(earlier) = old.and_then(|old| old.counterpart(claim)) else {
        return true;
    };
    earlier.time != claim.time
        || claim
            .fields
            .without(earlier.fields)
            .is_ok_and(|gained| !gained.is_empty())
}
