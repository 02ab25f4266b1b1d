//! `unlock-invalid`: setting an unlock or a release that would have no effect.

use std::borrow::Cow;

use jiff::Timestamp;

use super::RuleInput;
use crate::engine::Context;
use crate::engine::decision::Findings;
use crate::engine::finding::{FindingKind, OverrideError, UnlockError};
use crate::engine::owned_fields::OwnedFields;
use crate::k8s::fieldpath::Path;
use crate::k8s::object::Object;
use crate::policy::EKS;
use crate::policy::overrides::{RELEASE, Release, UNLOCK_UNTIL, Unlock, is_too_far_ahead};
use crate::policy::rule::{Rule, Severity};

pub(super) fn judge(case: &RuleInput, findings: &mut Findings) {
    let Some(new) = case.new else { return };
    let mut report = |annotation: &'static str, value: Cow<str>, error: OverrideError| {
        // The reason may come with the next `kubectl annotate`.
        let lacks_only_reason = matches!(
            error,
            OverrideError::Unlock {
                error: UnlockError::NoReason,
                ..
            }
        );
        let severity = Severity::violation_if(!lacks_only_reason);
        let kind = FindingKind::BadOverride {
            annotation,
            value: value.into_owned(),
            error,
        };
        let finding =
            first_owners_stake(case, new).finding_on_unowned(Rule::UnlockInvalid, severity, kind);
        findings.report(finding.at(Path::from_fields(&["metadata", "annotations", annotation])));
    };
    if let Some(until) = newly_set(case, UNLOCK_UNTIL)
        && let Some(error) = unlock_fault(&until, new, case.context)
    {
        let longest = case.context.policy.unlock.max_duration;
        report(
            UNLOCK_UNTIL,
            until,
            OverrideError::Unlock { error, longest },
        );
    }
    if let Some(releases) = newly_set(case, RELEASE)
        && let Some(error) = release_fault(&releases, case.context.now)
    {
        report(RELEASE, releases, error);
    }
}

fn newly_set<'a>(case: &RuleInput<'a>, annotation: &str) -> Option<Cow<'a, str>> {
    let value = case.new?.annotation(annotation)?;
    let earlier = case.old.and_then(|old| old.annotation(annotation));
    (earlier.as_ref() != Some(&value)).then_some(value)
}

/// Decides which add-on's mode applies to the finding.
fn first_owners_stake<'a>(case: &RuleInput<'a>, new: &'a Object<'a>) -> OwnedFields<'a> {
    let target = &case.write.target;
    let owner = case
        .context
        .policy
        .owners_for(target)
        .find(|owner| owner.has_entry_in(new));
    OwnedFields::empty(owner.unwrap_or(&EKS), target, new, case.context.catalogue)
}

fn unlock_fault(until: &str, new: &Object, context: Context) -> Option<UnlockError> {
    let Ok(until) = until.trim().parse() else {
        return Some(UnlockError::NotATime);
    };
    if is_too_far_ahead(until, context.policy.longest_unlock(), context.now) {
        return Some(UnlockError::TooFarAhead);
    }
    Unlock::on(new).is_none().then_some(UnlockError::NoReason)
}

fn release_fault(releases: &str, now: Timestamp) -> Option<OverrideError> {
    Release::parse_each(releases).find_map(|release| match release {
        None => Some(OverrideError::MalformedRelease),
        Some(release) => (now < release.starts()).then_some(OverrideError::FutureRelease),
    })
}
