//! The setting and use of an unlock or a release, which must leave a trace although they are no findings.

use jiff::Timestamp;

use super::Verdict;
use crate::engine::rules::unlock::{Releases, Unlock};
use crate::model::object::Object;
use crate::model::printable::brief;
use crate::policy::Policy;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NoticeKind {
    UnlockSet,
    UnlockUsed,
    ReleaseSet,
    ReleaseUsed,
}

impl NoticeKind {
    pub const ALL: [NoticeKind; 4] = [
        Self::UnlockSet,
        Self::UnlockUsed,
        Self::ReleaseSet,
        Self::ReleaseUsed,
    ];

    /// The metric's `kind` and `action` labels, and the Event's reason.
    pub fn names(self) -> [&'static str; 3] {
        match self {
            Self::UnlockSet => ["unlock", "set", "UnlockSet"],
            Self::UnlockUsed => ["unlock", "used", "UnlockUsed"],
            Self::ReleaseSet => ["release", "set", "ReleaseSet"],
            Self::ReleaseUsed => ["release", "used", "ReleaseUsed"],
        }
    }
}

#[derive(Debug, Clone)]
pub struct Notice {
    pub kind: NoticeKind,
    pub text: String,
}

pub(super) fn of(
    old: Option<&Object>,
    new: Option<&Object>,
    verdict: &Verdict,
    used_releases: Option<&Releases>,
    policy: &Policy,
    now: Timestamp,
) -> Vec<Notice> {
    let mut notices = Vec::new();
    let mut note = |kind: NoticeKind, text: String| {
        notices.push(Notice {
            kind,
            text: brief(&text, 400),
        })
    };
    let unlock_of = |object: Option<&Object>| Unlock::in_force(object?, policy, now);
    if let Some(set) = unlock_of(new).filter(|set| Some(set) != unlock_of(old).as_ref()) {
        note(
            NoticeKind::UnlockSet,
            format!("unlocked the object until {}: {}", set.until, set.reason),
        );
    }
    if let Some(unlock) = verdict
        .unlock
        .as_ref()
        .filter(|_| verdict.findings.iter().any(|judged| judged.unlocked))
    {
        note(
            NoticeKind::UnlockUsed,
            format!(
                "wrote under the unlock that ends at {}: {}",
                unlock.until, unlock.reason
            ),
        );
    }
    let (before, mut set) = (Releases::in_force(old, now), Releases::in_force(new, now));
    set.0.retain(|release| !before.0.contains(release));
    if !set.0.is_empty() {
        note(
            NoticeKind::ReleaseSet,
            format!("released {}", set.annotation()),
        );
    }
    if let Some(used) = used_releases {
        let mut used = used.clone();
        used.0.sort();
        used.0.dedup();
        note(
            NoticeKind::ReleaseUsed,
            format!("wrote over what was released by {}", used.annotation()),
        );
    }
    notices
}
