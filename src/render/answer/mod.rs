//! A verdict in words: the denial or the warnings that a writer gets, and the AdmissionReview that
//! carries them.

mod denial;
mod response;
mod values_line;
mod warnings;

pub(super) use self::denial::{values_lines, way_through};
use serde_json::Value;

use self::values_line::ValuesLine;
use super::Output;
use super::finding::Message;
use super::lines::Lines;
use crate::addons::Offer;
use crate::engine::decision::{Action, Decision};
use crate::engine::judge::Verdict;
use crate::k8s::write::Write;
use crate::policy::Policy;

/// Starts every denial and warning, so that people can tell them from other webhooks'.
const PREFIX: &str = "fieldguard:";
/// Goes with a verdict that a fact from AWS could have changed.
pub const WITHOUT_AWS_FACTS: &str = "Checked without all the data from AWS: the guard could not \
    read the access entries and node roles, or has not read them yet.";
const LONGEST_STANDALONE_VALUES: usize = 400;

/// A verdict with its findings put into words, once for the response, the log, Events and the
/// tally.
pub struct Answer<'a> {
    pub write: &'a Write<'a>,
    pub verdict: &'a Verdict,
    /// The findings, in the verdict's order.
    pub findings: Vec<DecisionMessage<'a>>,
    policy: &'a Policy,
}

/// A finding on a write, and its words.
pub struct DecisionMessage<'a> {
    pub decision: &'a Decision,
    pub message: Message,
}

impl<'a> Answer<'a> {
    pub fn new(write: &'a Write<'a>, verdict: &'a Verdict, policy: &'a Policy) -> Self {
        let with_words = |decision: &'a Decision| DecisionMessage {
            decision,
            message: Message::new(&decision.finding),
        };
        let findings = verdict.findings().iter().map(with_words).collect();
        Self {
            write,
            verdict,
            findings,
            policy,
        }
    }

    /// The findings that the writer is told of. Audited ones sort last.
    fn shown(&self) -> &[DecisionMessage<'a>] {
        let first_audited = self
            .findings
            .partition_point(|item| item.decision.action != Action::Audited);
        &self.findings[..first_audited]
    }

    /// The answer as `check` prints it: what kubectl would show, and what only the log would.
    pub fn to_text(&self) -> Output {
        if self.verdict.is_denied() {
            return Output::Verbatim(format!("denied\n{}\n", self.denial()));
        }
        let mut lines = Lines::default();
        lines.add("allowed");
        for warning in self.warnings() {
            lines.add(format!("Warning: {warning}"));
        }
        for DecisionMessage { decision, message } in &self.findings[self.shown().len()..] {
            lines.add(format!(
                "Audited: [{}] {}",
                decision.finding.rule, message.what
            ));
        }
        Output::Verbatim(lines.into_text())
    }
}

impl DecisionMessage<'_> {
    /// The fix with its values, for a place that shows one finding alone. The values that keep a text or
    /// a list have its unchanged parts too, so they are left out.
    pub fn standalone_fix(&self) -> String {
        let is_one_line = |offer: &Offer| match &offer.value {
            Value::String(text) => !text.contains('\n'),
            other => !other.is_array() && !other.is_object(),
        };
        if !self.decision.finding.public_offers().all(is_one_line) {
            let addon = &self.decision.finding.addon;
            return format!(
                "{}. `fieldguard fix {addon}` prints them once the edit is made",
                self.message.fix
            );
        }
        match ValuesLine::new(std::slice::from_ref(self), LONGEST_STANDALONE_VALUES) {
            Some(values) => format!("{}. {}", self.message.fix, values.lines().join(" ")),
            None => self.message.fix.clone(),
        }
    }
}

/// How many findings these stand for.
fn total(findings: &[DecisionMessage]) -> usize {
    findings.iter().map(|item| item.decision.count).sum()
}
