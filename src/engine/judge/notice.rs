//! The setting and use of an unlock or a release, which must leave a trace although they are no
//! findings.

use strum::{EnumDiscriminants, EnumIter, IntoStaticStr};

use crate::engine::rules::RuleInput;
use crate::policy::overrides::{Releases, Unlock};

/// Something that an allowed write did with an override. Each variant's name is its Event's reason.
#[derive(Debug, Clone, EnumDiscriminants)]
#[strum_discriminants(name(NoticeKind), derive(EnumIter, IntoStaticStr))]
pub enum Notice {
    UnlockSet(Unlock),
    /// The write has a violation that the unlock let through.
    UnlockUsed(Unlock),
    ReleaseSet(Releases),
    /// The write would have had more findings without these.
    ReleaseUsed(Releases),
}

impl NoticeKind {
    /// The first half of the notice's name in metrics and in the log. [`Self::verb`] is the second.
    pub fn subject(self) -> &'static str {
        match self {
            Self::UnlockSet | Self::UnlockUsed => "unlock",
            Self::ReleaseSet | Self::ReleaseUsed => "release",
        }
    }

    pub fn verb(self) -> &'static str {
        match self {
            Self::UnlockSet | Self::ReleaseSet => "set",
            Self::UnlockUsed | Self::ReleaseUsed => "used",
        }
    }
}

impl Notice {
    pub fn kind(&self) -> NoticeKind {
        self.into()
    }

    pub(super) fn from_new_unlock(case: &RuleInput) -> Option<Self> {
        let unlock = case.context.unlock_on(case.new?)?;
        let earlier = case.old.and_then(|old| case.context.unlock_on(old));
        (earlier.as_ref() != Some(&unlock)).then_some(Self::UnlockSet(unlock))
    }

    pub(super) fn from_new_releases(case: &RuleInput) -> Option<Self> {
        let earlier = Releases::in_force(case.old, case.context.now);
        let mut added = Releases::in_force(case.new, case.context.now);
        added.0.retain(|release| !earlier.0.contains(release));
        (!added.is_empty()).then_some(Self::ReleaseSet(added))
    }

    /// A release that is on both versions of the object is named once.
    pub(super) fn from_used_releases(releases: &Releases) -> Self {
        let mut distinct = releases.clone();
        distinct.0.sort();
        distinct.0.dedup();
        Self::ReleaseUsed(distinct)
    }
}
