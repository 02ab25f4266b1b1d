//! Unlocks and releases, with who set them.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Writer;
use crate::k8s::object::{Object, ObjectRef};
use crate::k8s::secret::redact_text;
use crate::policy::Policy;
use crate::policy::overrides::{RELEASE_REASON, Release, Releases, Unlock};
use crate::text::printable::brief;

const LONGEST_TEXT: usize = 200;

/// One unlock or release of one object.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Override {
    pub object: ObjectRef,
    #[serde(flatten)]
    pub kind: OverrideKind,
    pub reason: Option<String>,
    /// None if no guard saw it set.
    pub writer: Option<Writer>,
}

/// What an override lifts, and for how long.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum OverrideKind {
    Unlock {
        until: Timestamp,
    },
    /// A release lasts until its manager writes again.
    Release {
        manager: String,
        since: Timestamp,
    },
}

impl Override {
    fn new(target: &ObjectRef, kind: OverrideKind, reason: Option<&str>) -> Self {
        let reason = reason.map(|reason| brief(&redact_text(reason), LONGEST_TEXT));
        Self {
            object: target.clone(),
            kind,
            reason,
            writer: None,
        }
    }

    fn list_among(
        target: &ObjectRef,
        object: &Object,
        unlock: Option<Unlock>,
        releases: Vec<Release>,
    ) -> Vec<Self> {
        let unlock = unlock.map(|Unlock { until, reason }| {
            Self::new(target, OverrideKind::Unlock { until }, Some(&reason))
        });
        let reason = object.annotation(RELEASE_REASON);
        let releases = releases.into_iter().map(|Release { manager, time }| {
            let kind = OverrideKind::Release {
                manager: brief(&manager, LONGEST_TEXT),
                since: time,
            };
            Self::new(target, kind, reason.as_deref())
        });
        unlock.into_iter().chain(releases).collect()
    }

    /// Those that have an effect now, with no writer.
    pub fn list_open(
        target: &ObjectRef,
        object: &Object,
        policy: &Policy,
        now: Timestamp,
    ) -> Vec<Self> {
        let Releases(mut releases) = Releases::in_force([object], now);
        releases.retain(|release| {
            let mut entries = object.managed_fields.iter();
            !entries
                .any(|entry| entry.manager == release.manager && entry.time > Some(release.time))
        });
        Self::list_among(
            target,
            object,
            Unlock::in_force(object, policy.longest_unlock(), now),
            releases,
        )
    }

    /// Those that one write has set.
    pub fn list_new(
        target: &ObjectRef,
        before: &Object,
        after: &Object,
        writer: &Writer,
    ) -> Vec<Self> {
        let list_all = |object: &Object| {
            Self::list_among(target, object, Unlock::on(object), Releases::on(object).0)
        };
        let earlier = list_all(before);
        let new = list_all(after)
            .into_iter()
            .filter(|set| !earlier.iter().any(|old| old.is_same_as(set)));
        new.map(|set| Self {
            writer: Some(writer.clone()),
            ..set
        })
        .collect()
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        (&self.object, &self.kind) == (&other.object, &other.kind)
    }

    /// The last moment at which it is known to have counted.
    pub fn last_time(&self) -> Timestamp {
        match self.kind {
            OverrideKind::Unlock { until } => until,
            OverrideKind::Release { since, .. } => since,
        }
    }
}
