//! From a write and a context to a verdict.

mod notice;
#[cfg(test)]
mod tests;

pub use self::notice::{Notice, NoticeKind};
use super::Context;
use super::decision::{Action, Decision, Findings};
use super::own_release::is_of_own_release;
use super::rules::{self, RuleInput};
use crate::k8s::canary;
use crate::k8s::kinds::Kind;
use crate::k8s::object::{Object, ObjectRef, Unreadable};
use crate::k8s::write::{Operation, Write};
use crate::policy::overrides::{Releases, Unlock};
use crate::policy::{Mode, is_exempt_by_default};
use crate::text::json::Json;

/// What the engine makes of one write.
#[derive(Debug)]
pub enum Verdict {
    Judged(Judgement),
    /// The write could not be judged, and so is allowed.
    Unjudged(Unreadable),
    /// The write only asks whether the guard is reached, and in which mode.
    Canary(Mode),
}

/// What the rules found in a write. With nothing in it, the write passes in silence.
#[derive(Debug, Default)]
pub struct Judgement {
    /// Denied ones first.
    pub findings: Vec<Decision>,
    /// The unlock that is in force, whether or not the write needed it.
    pub unlock: Option<Unlock>,
    /// Empty if the write is denied, since it then sets and uses nothing.
    pub notices: Vec<Notice>,
    /// Whether a fact that AWS should have given could have changed the findings.
    pub lacks_aws_facts: bool,
}

impl Verdict {
    pub fn findings(&self) -> &[Decision] {
        match self {
            Self::Judged(judgement) => &judgement.findings,
            Self::Unjudged(_) | Self::Canary(_) => &[],
        }
    }

    pub fn notices(&self) -> &[Notice] {
        match self {
            Self::Judged(judgement) => &judgement.notices,
            Self::Unjudged(_) | Self::Canary(_) => &[],
        }
    }

    pub fn lacks_aws_facts(&self) -> bool {
        matches!(self, Self::Judged(judgement) if judgement.lacks_aws_facts)
    }

    /// Whether there is anything to record.
    pub fn has_news(&self) -> bool {
        !self.findings().is_empty() || !self.notices().is_empty()
    }

    pub fn is_denied(&self) -> bool {
        any_is_denied(self.findings())
    }
}

fn any_is_denied(findings: &[Decision]) -> bool {
    findings
        .iter()
        .any(|decision| decision.action == Action::Denied)
}

pub fn judge(write: &Write, context: Context) -> Verdict {
    if write.is_dry_run && write.target.is_config_map() && write.target.name == canary::NAME {
        return Verdict::Canary(context.policy.global_mode());
    }
    if passes_unread(write, context) {
        return Verdict::Judged(Judgement::default());
    }
    judge_operation(write, context).map_or_else(Verdict::Unjudged, Verdict::Judged)
}

fn passes_unread(write: &Write, context: Context) -> bool {
    context.policy.global_mode() == Mode::Disabled
        || is_exempt_by_default(&write.user.name)
        || is_never_judged(&write.target)
}

pub fn is_never_judged(target: &ObjectRef) -> bool {
    let mut kinds = Kind::never_guarded().iter();
    kinds.any(|kind| kind.is(&target.group, &target.kind))
}

fn judge_operation(write: &Write, context: Context) -> Result<Judgement, Unreadable> {
    let judge_json = |old: Option<Json>, new: Option<Json>| {
        let old = old.map(Object::read).transpose()?;
        let new = new.map(Object::read).transpose()?;
        judge_versions(write, old.as_ref(), new.as_ref(), context)
    };
    match &write.operation {
        Operation::Create { new } => judge_json(None, Some(*new)),
        Operation::Update { old, new } => judge_json(Some(*old), Some(*new)),
        Operation::Delete { old } => judge_json(Some(*old), None),
        Operation::Scale(scale) => match &scale.parent {
            Some(parent) => {
                parent.with_object(|old| judge_versions(write, Some(old), None, context))
            }
            None => Ok(Judgement::default()),
        },
        Operation::Other => Ok(Judgement::default()),
        Operation::Incomplete(why) => Err(Unreadable::Shape(why)),
    }
}

fn judge_versions(
    write: &Write,
    old: Option<&Object>,
    new: Option<&Object>,
    context: Context,
) -> Result<Judgement, Unreadable> {
    let subject = old.or(new);
    if subject.is_some_and(|object| is_of_own_release(&write.target, object)) {
        return Ok(Judgement::default());
    }
    // An unlock or a release counts if it was there already, or if this very write sets it.
    let unlock = new
        .into_iter()
        .chain(old)
        .find_map(|object| context.unlock_on(object));
    let releases = Releases::in_force(old.into_iter().chain(new), context.now);
    let case = RuleInput {
        write,
        old,
        new,
        releases: &releases,
        context,
    };
    let findings = collect_findings(&case, unlock.as_ref())?;
    let lacks_aws_facts = findings.lack_aws_facts;
    let findings = findings.into_sorted();
    if any_is_denied(&findings) {
        return Ok(Judgement {
            findings,
            unlock,
            notices: Vec::new(),
            lacks_aws_facts,
        });
    }

    let mut notices: Vec<_> = Notice::from_new_unlock(&case).into_iter().collect();
    if findings.iter().any(|decision| decision.is_unlocked) {
        notices.extend(unlock.clone().map(Notice::UnlockUsed));
    }
    notices.extend(Notice::from_new_releases(&case));
    if uses_a_release(&case, unlock.as_ref(), &findings)? {
        notices.push(Notice::from_used_releases(&releases));
    }
    Ok(Judgement {
        findings,
        unlock,
        notices,
        lacks_aws_facts,
    })
}

fn collect_findings<'c>(
    case: &RuleInput<'c>,
    unlock: Option<&Unlock>,
) -> Result<Findings<'c>, Unreadable> {
    let mut findings = Findings::new(case.write, unlock.is_some(), case.context);
    rules::apply(case, &mut findings)?;
    Ok(findings)
}

/// A release is used if the rules would have found more without it.
fn uses_a_release(
    case: &RuleInput,
    unlock: Option<&Unlock>,
    findings: &[Decision],
) -> Result<bool, Unreadable> {
    if case.releases.is_empty() {
        return Ok(false);
    }
    let unreleased = RuleInput {
        releases: &Releases::default(),
        ..*case
    };
    Ok(collect_findings(&unreleased, unlock)?.into_sorted().len() > findings.len())
}
