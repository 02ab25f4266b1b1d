//! The annotations by which people override the guard: an unlock, and releases.

use std::fmt::{self, Display, Formatter};

use jiff::{SignedDuration, Timestamp};

use crate::k8s::object::Object;

pub const UNLOCK_UNTIL: &str = "fieldguard.dev/unlock-until";
pub const UNLOCK_REASON: &str = "fieldguard.dev/unlock-reason";
pub const RELEASE: &str = "fieldguard.dev/release";
pub const RELEASE_REASON: &str = "fieldguard.dev/release-reason";
/// What stands for the reason in the command that a denial prints.
pub const PLACEHOLDER_REASON: &str = "why";

/// The guard's clock and the writer's never quite agree.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_secs(5);

/// The first moment at which `time` is no more than `ahead` in the future.
fn within_reach_from(time: Timestamp, ahead: SignedDuration) -> Timestamp {
    time.checked_sub(ahead + CLOCK_SKEW)
        .unwrap_or(Timestamp::MIN)
}

/// Whether an unlock that ends at `until` would last longer than is allowed.
pub fn is_too_far_ahead(until: Timestamp, longest: SignedDuration, now: Timestamp) -> bool {
    now < within_reach_from(until, longest)
}

/// Turns an object's violations into warnings for a while.
#[derive(Debug, Clone, PartialEq)]
pub struct Unlock {
    pub until: Timestamp,
    pub reason: String,
}

impl Unlock {
    /// The unlock on this object, if it has both a time and a reason.
    pub fn on(object: &Object) -> Option<Self> {
        let until = object.annotation(UNLOCK_UNTIL)?.trim().parse().ok()?;
        let reason = object.annotation(UNLOCK_REASON)?.trim().to_owned();
        (!reason.is_empty()).then_some(Self { until, reason })
    }

    pub fn in_force(object: &Object, longest: SignedDuration, now: Timestamp) -> Option<Self> {
        Self::on(object).filter(|unlock| (unlock.starts(longest)..unlock.until).contains(&now))
    }

    /// An unlock that ends too far ahead unlocks nothing until its end is within reach.
    pub fn starts(&self, longest: SignedDuration) -> Timestamp {
        within_reach_from(self.until, longest)
    }
}

/// Voids one manager's claims that are dated no later than `time`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release {
    pub manager: String,
    pub time: Timestamp,
}

impl Release {
    /// Parses each `MANAGER@TIME` between the annotation's commas. None stands for a malformed one.
    pub fn parse_each(annotation: &str) -> impl Iterator<Item = Option<Self>> {
        let parts = annotation.split(',').map(str::trim);
        parts.filter(|part| !part.is_empty()).map(Self::parse)
    }

    fn parse(text: &str) -> Option<Self> {
        let (manager, time) = text.rsplit_once('@')?;
        if manager.is_empty() {
            return None;
        }
        Some(Self {
            manager: manager.to_owned(),
            time: time.parse().ok()?,
        })
    }

    /// A release that is dated in the future has no effect until then.
    pub fn starts(&self) -> Timestamp {
        within_reach_from(self.time, SignedDuration::ZERO)
    }
}

/// The releases on an object. They print as the annotation's value.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Releases(pub Vec<Release>);

impl Releases {
    /// Leaves out what is malformed.
    pub fn parse(annotation: &str) -> Self {
        Self(Release::parse_each(annotation).flatten().collect())
    }

    pub fn on(object: &Object) -> Self {
        Self::parse(&object.annotation(RELEASE).unwrap_or_default())
    }

    /// The releases that are in force on any of these versions of an object.
    pub fn in_force<'o>(
        versions: impl IntoIterator<Item = &'o Object<'o>>,
        now: Timestamp,
    ) -> Self {
        let all = versions.into_iter().flat_map(|object| Self::on(object).0);
        Self(all.filter(|release| release.starts() <= now).collect())
    }

    /// Whether a claim of `manager` is void. One with no date is void under any release of it.
    pub fn cover(&self, manager: &str, claimed_at: Option<Timestamp>) -> bool {
        self.0.iter().any(|release| {
            release.manager == manager && claimed_at.is_none_or(|time| time <= release.time)
        })
    }

    /// Adds a release, in place of any earlier one of that manager.
    pub fn set(&mut self, release: Release) {
        self.0.retain(|earlier| earlier.manager != release.manager);
        self.0.push(release);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Display for Releases {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        for (position, Release { manager, time }) in self.0.iter().enumerate() {
            let comma = if position == 0 { "" } else { "," };
            write!(out, "{comma}{manager}@{time}")?;
        }
        Ok(())
    }
}
