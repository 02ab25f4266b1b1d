//! The message of a refusal: what, whose, what would happen, and the way forward.

use jiff::SignedDuration;

use super::values_line::ValuesLine;
use super::{Answer, DecisionMessage, PREFIX, WITHOUT_AWS_FACTS, total};
use crate::engine::decision::{Action, Decision};
use crate::k8s::object::ObjectRef;
use crate::k8s::write::Operation;
use crate::policy::Policy;
use crate::policy::overrides::PLACEHOLDER_REASON;
use crate::policy::rule::Rule;
use crate::render::format::listing::{ListedFinding, list_findings};
use crate::render::names;
use crate::render::prose::count;
use crate::text::printable::brief;

const LISTED_FINDINGS: usize = 20;
const LONGEST_VALUES: usize = 8 * 1024;
const LONGEST_OBJECT: usize = 400;
const SUGGESTED_UNLOCK: SignedDuration = SignedDuration::from_hours(1);

impl Answer<'_> {
    pub fn denial(&self) -> String {
        let shown = self.shown();
        let listed = &shown[..shown.len().min(LISTED_FINDINGS)];
        let mut lines = vec![self.headline()];
        let listed: Vec<_> = listed
            .iter()
            .map(|DecisionMessage { decision, message }| ListedFinding {
                lead: String::new(),
                rule: decision.finding.rule,
                path: decision.finding.path.as_ref(),
                message,
                aside: if decision.action == Action::Denied {
                    ""
                } else {
                    " (warning only)"
                },
            })
            .collect();
        lines.extend(list_findings(&listed));
        let unlisted = total(shown) - listed.len();
        if unlisted > 0 {
            lines.push(format!("... and {}.", count(unlisted, "more finding")));
        }
        lines.extend(values_lines(shown));
        if self.verdict.lacks_aws_facts() {
            lines.push(WITHOUT_AWS_FACTS.to_owned());
        }
        let is_create = matches!(self.write.operation, Operation::Create { .. });
        let findings = self.verdict.findings().iter();
        let denied = findings.filter(|decision| decision.action == Action::Denied);
        lines.push(way_through(
            &self.write.target,
            is_create,
            denied,
            self.policy,
        ));
        lines.join("\n")
    }

    fn headline(&self) -> String {
        let verb = match self.write.operation {
            Operation::Create { .. } => "create",
            Operation::Delete { .. } => "delete",
            _ => "change",
        };
        let object = brief(&self.write.target.to_string(), LONGEST_OBJECT);
        format!("{PREFIX} refused to {verb} {object}.")
    }
}

/// Empty if nothing is offered.
pub fn values_lines(findings: &[DecisionMessage]) -> Vec<String> {
    ValuesLine::new(findings, LONGEST_VALUES).map_or(Vec::new(), |values| values.lines())
}

/// The unlock that would let a write with these `denied` findings pass.
pub fn way_through<'w>(
    target: &ObjectRef,
    is_create: bool,
    mut denied: impl Iterator<Item = &'w Decision>,
    policy: &Policy,
) -> String {
    let can_be_unlocked = denied.any(|decision| decision.finding.rule != Rule::UnlockInvalid);
    let lead = if can_be_unlocked {
        "To go ahead anyway"
    } else {
        "A valid unlock"
    };
    let object = brief(&names::as_arguments(target), LONGEST_OBJECT);
    let duration = SUGGESTED_UNLOCK.min(policy.longest_unlock());
    let duration = format!("{duration:#}").replace(' ', "");
    let mut line = format!(
        "{lead}: fieldguard unlock {object} --for {duration} --reason \"{PLACEHOLDER_REASON}\""
    );
    if is_create {
        line += " (for a new object, put the annotations fieldguard.dev/unlock-until and \
            fieldguard.dev/unlock-reason in its manifest)";
    }
    line
}
