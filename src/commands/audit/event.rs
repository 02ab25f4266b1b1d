//! One write that the API server has logged as a success.

use jiff::Timestamp;

use crate::k8s::object::{ObjectRef, StoredObject};
use crate::ledger::Writer;
use crate::text::deflated::Deflated;

/// The parts of an audit event that a replay needs.
pub struct LoggedWrite {
    /// With impersonation, this is the user who is impersonated, as it is for a webhook.
    pub writer: Writer,
    pub groups: Vec<String>,
    /// The field manager that the request names, or else its User-Agent does.
    pub manager: String,
    pub started: Timestamp,
    pub finished: Timestamp,
    pub is_create: bool,
    pub effect: Effect,
}

/// What the log shows of a write's result.
pub enum Effect {
    Stored(Version),
    /// A write to `/scale`, whose event has no more of the object.
    Scaled {
        uid: String,
        number: u64,
        replicas: i64,
    },
    /// Only a `PUT` tells the UID.
    NoContent {
        uid: Option<String>,
    },
    Deleted,
}

/// An object as one write left it.
pub struct Version {
    pub uid: String,
    /// The resource version.
    pub number: u64,
    pub object: Deflated,
    pub request: Request,
}

/// What the client sent.
pub enum Request {
    /// A whole object, with the resource version that it was to replace, if it named one.
    Whole {
        replaces: Option<u64>,
    },
    Patch(Deflated),
    /// A controller's write of the status, which edits nothing and shows the whole object.
    Status,
}

impl LoggedWrite {
    pub fn version(&self) -> Option<&Version> {
        match &self.effect {
            Effect::Stored(version) => Some(version),
            Effect::Scaled { .. } | Effect::NoContent { .. } | Effect::Deleted => None,
        }
    }

    pub fn uid(&self) -> Option<&str> {
        match &self.effect {
            Effect::Stored(Version { uid, .. }) | Effect::Scaled { uid, .. } => Some(uid),
            Effect::NoContent { uid } => uid.as_deref(),
            Effect::Deleted => None,
        }
    }

    /// The resource version that it left.
    pub(super) fn number(&self) -> Option<u64> {
        match &self.effect {
            Effect::Stored(Version { number, .. }) | Effect::Scaled { number, .. } => Some(*number),
            Effect::NoContent { .. } | Effect::Deleted => None,
        }
    }

    /// Whether an entry of `managedFields` with this time can be of this write.
    pub(super) fn spans(&self, time: Option<Timestamp>) -> bool {
        time.is_some_and(|time| {
            (self.started.as_second()..=self.finished.as_second()).contains(&time.as_second())
        })
    }

    /// About how much memory it takes.
    pub(super) fn count_bytes(&self) -> usize {
        const FOR_NAMES: usize = 400;
        let of_content = self.version().map_or(0, |version| match &version.request {
            Request::Patch(patch) => version.object.count_bytes() + patch.count_bytes(),
            Request::Whole { .. } | Request::Status => version.object.count_bytes(),
        });
        FOR_NAMES
            + self
                .groups
                .iter()
                .map(|group| group.len() + size_of::<String>())
                .sum::<usize>()
            + of_content
    }
}

impl Version {
    pub(super) fn unpack(&self, target: &ObjectRef) -> StoredObject {
        StoredObject {
            target: target.clone(),
            json: self.object.text().into(),
        }
    }
}
