//! Whether writes that enforce would have refused would pass now, since the policy has changed.

use jiff::Timestamp;

use crate::commands::inventory::Inventory;
use crate::k8s::fieldpath::Path;
use crate::k8s::object::ObjectRef;
use crate::k8s::write::User;
use crate::ledger::tally::{Row, RowKey, Tally};
use crate::policy::Mode;

/// A cluster's present policy and objects, to hold the rows of its tally against.
pub struct PolicyCheck<'a> {
    pub inventory: &'a Inventory,
    pub tally: &'a Tally,
    pub now: Timestamp,
}

impl PolicyCheck<'_> {
    pub fn covers(&self, row: &Row) -> bool {
        let Row { key, .. } = row;
        let policy = &self.inventory.policy;
        let owner_name = key.owner.as_deref();
        let owner = policy
            .owners
            .iter()
            .find(|owner| Some(&*owner.name) == owner_name);
        let may_write = |user: &User| {
            policy.exempts(user, key.rule, self.now)
                || owner.is_some_and(|owner| owner.has_user(&user.name))
        };
        row.caller.users(&key.user).iter().all(may_write)
            || policy.ignores(&key.object, Path::parse(&key.path).as_ref(), self.now)
            || owner.is_some_and(|owner| policy.mode_for(key.rule, &owner.name) == Mode::Disabled)
            || owner_name.is_some_and(|name| self.has_left(name, key))
    }

    /// Whether an owner has left the policy. With no policy to read, it uses the owners that the
    /// guard last reported.
    fn has_left(&self, name: &str, key: &RowKey) -> bool {
        if !self.inventory.has_policy {
            let reported = self.tally.owners.as_ref();
            return reported.is_some_and(|owners| owners.iter().all(|owner| owner != name));
        }
        let policy = &self.inventory.policy;
        if !key.names_one_object() {
            // Any of the objects may still be this owner's, under its old name or a new one.
            return policy.owners.is_empty();
        }
        let mut owners = policy.owners_for(&key.object);
        !owners.any(|owner| owner.name == name) && !self.has_a_policys_owner(&key.object)
    }

    /// If so, the owner may only have been renamed.
    fn has_a_policys_owner(&self, target: &ObjectRef) -> bool {
        let mut objects = self.inventory.objects.iter();
        let Some(stored) = objects.find(|stored| stored.target == *target) else {
            return false;
        };
        let is_held = stored.with_object(|object| {
            let mut owners = self.inventory.policy.owners_for(target);
            Ok(owners.any(|owner| !owner.is_eks() && owner.has_entry_in(object)))
        });
        is_held.unwrap_or(true)
    }
}
