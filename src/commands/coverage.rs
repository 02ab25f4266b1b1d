//! What there is to guard, and which of it the installed guard does not see.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::Context;
use crate::engine::own_release::is_of_own_release;
use crate::k8s::object::{ObjectRef, StoredObject};
use crate::ledger::Ledger;
use crate::text::glob::any_glob;

/// The guarded objects of which the webhook configuration's selectors let no write reach the guard.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Unselected {
    pub by_namespace: Vec<ObjectRef>,
    /// The other objects that their own labels leave out.
    pub by_labels: Vec<ObjectRef>,
    /// A write to `/scale` has no labels, so an `objectSelector` that asks for one hides them all.
    pub hides_scaling: bool,
}

impl Unselected {
    /// `selects_labels` is the `objectSelector`.
    pub fn among(
        objects: &[StoredObject],
        context: Context,
        hidden_namespaces: &BTreeSet<String>,
        selects_labels: impl Fn(&BTreeMap<String, String>) -> bool,
    ) -> Self {
        let is_guarded =
            |stored: &&StoredObject| stored.target.is_aws_auth() || is_owned(stored, context);
        let mut unselected = Self {
            hides_scaling: !selects_labels(&BTreeMap::new()),
            ..Self::default()
        };
        for stored in objects.iter().filter(is_guarded) {
            if hidden_namespaces.contains(namespace_to_match(&stored.target)) {
                unselected.by_namespace.push(stored.target.clone());
            } else if !selects_labels(&read_labels(stored)) {
                unselected.by_labels.push(stored.target.clone());
            }
        }
        unselected
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn object_count(&self) -> usize {
        self.by_namespace.len() + self.by_labels.len()
    }
}

/// The API server matches a Namespace by its own labels, and hides no other cluster-scoped object.
fn namespace_to_match(target: &ObjectRef) -> &str {
    if target.is_namespace() {
        &target.name
    } else {
        &target.namespace
    }
}

fn read_labels(stored: &StoredObject) -> BTreeMap<String, String> {
    let labels = stored.with_object(|object| {
        let pairs = object.labels();
        Ok(pairs
            .map(|(key, value)| (key.into_owned(), value.into_owned()))
            .collect())
    });
    labels.unwrap_or_default()
}

/// Whether an owner holds a field of the object, or the ledger remembers that one did. An object
/// that cannot be read counts too, so that a write to it is not passed over in silence.
pub fn is_owned(stored: &StoredObject, context: Context) -> bool {
    let is_owned = stored.with_object(|object| {
        let mut owners = context.policy.owners_for(&stored.target);
        let has_owner = owners.any(|owner| owner.has_entry_in(object));
        let is_remembered = context.find_record(object).is_some();
        Ok((has_owner || is_remembered) && !is_of_own_release(&stored.target, object))
    });
    is_owned.unwrap_or(true)
}

/// `watched` are the patterns of the installed policy. For a guard that the chart did not install
/// there are none to read, and its ledger shows where it has been. With neither, no guard is there.
pub fn unwatched_namespaces(
    with_addons: &BTreeSet<String>,
    watched: Option<&[String]>,
    ledger: Option<&Ledger>,
) -> Vec<String> {
    let is_watched = |namespace: &str| match (watched, ledger) {
        (Some(patterns), _) => any_glob(patterns, namespace),
        (None, Some(ledger)) => {
            let mut records = ledger.records.values();
            records.any(|record| record.object.namespace == namespace)
        }
        (None, None) => true,
    };
    with_addons
        .iter()
        .filter(|namespace| !namespace.is_empty() && !is_watched(namespace))
        .cloned()
        .collect()
}
