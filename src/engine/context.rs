//! What the engine knows besides the write or the object in front of it.

use jiff::Timestamp;

use crate::addons::Catalogue;
use crate::aws_auth::{AccessFacts, AccessSetup};
use crate::k8s::object::Object;
use crate::ledger::{AuthMemory, History, Ledger, Record};
use crate::policy::Policy;
use crate::policy::overrides::Unlock;

/// Everything that a result depends on, other than its subject. The engine reads no global and no
/// clock, so the same context always gives the same result.
#[derive(Debug, Clone, Copy)]
pub struct Context<'a> {
    pub policy: &'a Policy,
    pub catalogue: &'a Catalogue,
    /// None if no guard watches the cluster. An excerpt will do, if it covers the subject.
    pub ledger: Option<&'a Ledger>,
    /// What AWS says of access entries and node roles. None to go by the policy alone.
    pub aws_access: Option<&'a AccessFacts>,
    pub now: Timestamp,
}

impl<'a> Context<'a> {
    pub fn access_setup(&self) -> AccessSetup<'a> {
        AccessSetup {
            policy: &self.policy.aws_auth,
            facts: self.aws_access,
        }
    }

    /// What the ledger last saw of this object, which may be an older version.
    pub fn find_record(&self, object: &Object) -> Option<&'a Record> {
        let record = self.ledger?.records.get(object.uid().as_ref())?;
        Some(record)
    }

    pub fn auth_memory(&self) -> Option<&'a AuthMemory> {
        self.ledger?.aws_auth.memory.as_deref()
    }

    pub(super) fn auth_history(&self) -> Option<&'a History> {
        Some(&self.ledger?.aws_auth.history)
    }

    /// The unlock that is in force on this version of an object.
    pub(super) fn unlock_on(&self, object: &Object) -> Option<Unlock> {
        Unlock::in_force(object, self.policy.longest_unlock(), self.now)
    }
}
