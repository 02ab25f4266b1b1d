//! Which events of an audit log are needed.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};

use crate::addons::Catalogue;
use crate::commands::coverage::is_owned;
use crate::commands::inventory::Inventory;
use crate::k8s::object::ObjectRef;

/// How long terraform-aws-eks keeps the log.
const USUAL_RETENTION: SignedDuration = SignedDuration::from_hours(90 * 24);
const MARGIN: SignedDuration = SignedDuration::from_mins(1);

/// The writes to fetch.
pub struct AuditQuery {
    /// The names of the guarded objects, of any kind.
    pub names: BTreeSet<String>,
    pub since: Timestamp,
}

impl AuditQuery {
    /// The query reaches back to the oldest write that the guarded objects still show. If none could be read, it
    /// is for aws-auth and the add-ons that are known by name.
    pub fn new(inventory: &Inventory, catalogue: &Catalogue, now: Timestamp) -> Self {
        let context = inventory.context(catalogue, now);
        let mut names = BTreeSet::from([ObjectRef::aws_auth().name]);
        let mut times = Vec::new();
        for stored in inventory
            .objects
            .iter()
            .filter(|stored| stored.target.is_aws_auth() || is_owned(stored, context))
        {
            names.insert(stored.target.name.clone());
            let oldest = stored.with_object(|object| {
                Ok(object
                    .managed_fields
                    .iter()
                    .filter_map(|entry| entry.time)
                    .min())
            });
            times.extend(oldest.ok().flatten());
        }
        // A deleted object is in no inventory.
        names.extend(catalogue.list_known_names().cloned());
        let since = times
            .into_iter()
            .min()
            .map_or(now.checked_sub(USUAL_RETENTION), |oldest| {
                oldest.checked_sub(MARGIN)
            });
        Self {
            names,
            since: since.unwrap_or_default(),
        }
    }
}
