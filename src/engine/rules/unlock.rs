//! The unlock and release annotations, and `unlock-invalid`.

use jiff::{SignedDuration, Timestamp};

use super::stake::Stake;
use super::{Sink, Write};
use crate::model::fieldpath::Path;
use crate::model::object::Object;
use crate::model::printable::brief;
use crate::model::rule::Rule;
use crate::model::rule::Severity;
use crate::policy::{EKS, Policy};

pub const UNTIL: &str = "fieldguard.dev/unlock-until";
pub const REASON: &str = "fieldguard.dev/unlock-reason";
pub const RELEASE: &str = "fieldguard.dev/release";

/// The guard's clock and the writer's never quite agree.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_secs(5);

fn is_within(time: Timestamp, ahead: SignedDuration, now: Timestamp) -> bool {
    time.duration_since(now) <= ahead + CLOCK_SKEW
}

#[derive(Debug, Clone, PartialEq)]
pub struct Unlock {
    pub until: Timestamp,
    pub reason: String,
}

impl Unlock {
    pub fn in_force(object: &Object, policy: &Policy, now: Timestamp) -> Option<Self> {
        let until: Timestamp = object.annotation(UNTIL)?.trim().parse().ok()?;
        let reason = brief(object.annotation(REASON)?.trim(), 120);
        (now < until && is_within(until, policy.unlock.max_duration.0, now) && !reason.is_empty())
            .then_some(Self { until, reason })
    }
}

/// `MANAGER@TIME`, or several with commas between.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Releases(pub Vec<(String, Timestamp)>);

impl Releases {
    fn parse(annotation: &str) -> impl Iterator<Item = Option<(String, Timestamp)>> {
        annotation
            .split(',')
            .map(str::trim)
            .filter(|release| !release.is_empty())
            .map(|release| {
                let (manager, time) = release
                    .rsplit_once('@')
                    .filter(|(manager, _)| !manager.is_empty())?;
                Some((manager.to_owned(), time.parse().ok()?))
            })
    }

    pub fn in_force<'o>(objects: impl IntoIterator<Item = &'o Object<'o>>, now: Timestamp) -> Self {
        let mut releases = Vec::new();
        for annotation in objects
            .into_iter()
            .filter_map(|object| object.annotation(RELEASE))
        {
            releases.extend(
                Self::read(&annotation)
                    .0
                    .into_iter()
                    .filter(|(_, time)| is_within(*time, SignedDuration::ZERO, now)),
            );
        }
        Self(releases)
    }

    pub fn read(annotation: &str) -> Self {
        Self(Self::parse(annotation).flatten().collect())
    }

    pub fn void(&self, manager: &str, claimed: Option<Timestamp>) -> bool {
        self.0.iter().any(|(released, time)| {
            released == manager && claimed.is_none_or(|claimed| claimed <= *time)
        })
    }

    pub fn annotation(&self) -> String {
        self.0
            .iter()
            .map(|(manager, time)| format!("{manager}@{time}"))
            .collect::<Vec<_>>()
            .join(",")
    }
}

pub(super) fn judge(write: &Write, sink: &mut dyn Sink) {
    let Some(new) = write.new else { return };
    let newly_set = |key: &str| {
        new.annotation(key)
            .filter(|value| write.old.and_then(|old| old.annotation(key)).as_ref() != Some(value))
    };
    let target = crate::render::names::as_arguments(&write.request.target);
    let mut report = |key: &str, value: &str, severity: Severity, problem: &str, fix: String| {
        let owns = |owner: &&crate::policy::Owner| {
            new.claims
                .iter()
                .any(|claim| owner.has_manager(&claim.manager))
        };
        let owner = write
            .policy
            .owners_of(&write.request.target)
            .find(owns)
            .unwrap_or(&EKS);
        let what = format!("{key}=\"{}\" {problem}", brief(value, 80));
        let finding = Stake::new(owner, &write.request.target, new)
            .finding(Rule::UnlockInvalid, severity, what)
            .owned_by("");
        sink.report(
            finding
                .at(Path::of_fields(&["metadata", "annotations", key]))
                .explained("the annotation would have no effect", fix),
        );
    };
    if let Some(until) = newly_set(UNTIL) {
        let longest = write.policy.unlock.max_duration;
        let fault = match until.trim().parse() {
            Err(_) => Some((Severity::Violation, "is not an RFC 3339 time".to_owned())),
            Ok(time) if !is_within(time, longest.0, write.now) => {
                Some((Severity::Violation, format!("is more than {longest} ahead")))
            }
            Ok(_) if new.annotation(REASON).is_none_or(|it| it.trim().is_empty()) => {
                Some((Severity::Advice, format!("needs {REASON} too")))
            }
            Ok(_) => None,
        };
        if let Some((severity, problem)) = fault {
            report(
                UNTIL,
                &until,
                severity,
                &problem,
                format!(
                    "unlock for at most {longest}, with a reason; for longer, add an exemption to fieldguard's policy"
                ),
            );
        }
    }
    if let Some(annotation) = newly_set(RELEASE) {
        let problem = Releases::parse(&annotation).find_map(|release| match release {
            None => Some("is not MANAGER@TIME"),
            Some((_, time)) => (!is_within(time, SignedDuration::ZERO, write.now))
                .then_some("is dated in the future"),
        });
        if let Some(problem) = problem {
            report(
                RELEASE,
                &annotation,
                Severity::Violation,
                problem,
                format!("run `fieldguard release {target} --owner MANAGER`"),
            );
        }
    }
}
