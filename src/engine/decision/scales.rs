//! Weighs each finding against the policy: whether it counts, and what is done about it.

use jiff::Timestamp;
use strum::IntoEnumIterator;

use crate::engine::finding::Finding;
use crate::engine::rules::Sink;
use crate::model::fieldpath::Path;
use crate::model::object::ObjectRef;
use crate::model::rule::Rule;
use crate::model::rule::Severity;
use crate::model::write::User;
use crate::policy::{AuthKey, AuthenticationMode, Mode, Policy};

/// Past this many findings in one write, more of a kind are only counted.
const MAX_FINDINGS: usize = 500;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Action {
    Denied,
    Warned,
    Audited,
}

impl Action {
    pub const ALL: [Action; 3] = [Self::Denied, Self::Warned, Self::Audited];

    pub fn name(self) -> &'static str {
        match self {
            Self::Denied => "denied",
            Self::Warned => "warned",
            Self::Audited => "audited",
        }
    }
}

#[derive(Debug, Clone)]
pub struct Judged {
    pub finding: Finding,
    pub action: Action,
    /// Whether an unlock let this violation through.
    pub unlocked: bool,
    /// How many findings this stands for: more than one only past the limit.
    pub count: usize,
}

impl Judged {
    /// Whether enforce refuses it.
    pub fn blocks(&self) -> bool {
        self.finding.is_violation() && !self.unlocked
    }

    /// The fix with its values, for a place that shows one finding alone.
    pub fn standalone_fix(&self) -> String {
        match super::wording::values_line(&[self], 400) {
            Some(values) => format!("{}. {}", self.finding.fix, values.replace('\n', " ")),
            None => self.finding.fix.clone(),
        }
    }
}

pub struct Scales<'s> {
    policy: &'s Policy,
    target: &'s ObjectRef,
    /// None in a scan, which sees no writer.
    user: Option<&'s User<'s>>,
    is_unlocked: bool,
    now: Timestamp,
    kept: Vec<Judged>,
}

impl<'s> Scales<'s> {
    pub fn new(
        policy: &'s Policy,
        target: &'s ObjectRef,
        user: Option<&'s User<'s>>,
        is_unlocked: bool,
        now: Timestamp,
    ) -> Self {
        Self {
            policy,
            target,
            user,
            is_unlocked,
            now,
            kept: Vec::new(),
        }
    }

    pub fn weigh(&self, mut finding: Finding) -> Option<Judged> {
        let (policy, rule) = (self.policy, finding.rule);
        let mode = policy.mode_for(rule, &finding.addon);
        let path = finding.path.as_ref();
        let left_to_aws_auth_rules =
            !rule.is_about_aws_auth() && path.is_some_and(|path| self.is_auth_key(path));
        if mode == Mode::Disabled
            || left_to_aws_auth_rules
            || policy.ignores(self.target, path, self.now)
            || self
                .user
                .is_some_and(|user| policy.exempts(user, rule, self.now))
        {
            return None;
        }
        if self.target.is_aws_auth()
            && policy.aws_auth.authentication_mode == AuthenticationMode::Api
        {
            finding.severity = Severity::Advice;
            finding.effect = "aws-auth has no effect, since authenticationMode is API".to_owned();
            finding.fix =
                "grant access with access entries; aws-auth has no effect while authenticationMode is API".to_owned();
        }
        let unlocked = self.is_unlocked && finding.is_violation() && rule != Rule::UnlockInvalid;
        let action = match mode {
            Mode::Enforce if finding.is_violation() && !unlocked => Action::Denied,
            Mode::Enforce | Mode::Warn => Action::Warned,
            Mode::Audit | Mode::Disabled => Action::Audited,
        };
        Some(Judged {
            finding,
            action,
            unlocked,
            count: 1,
        })
    }

    fn is_auth_key(&self, path: &Path) -> bool {
        self.target.is_aws_auth() && AuthKey::iter().any(|key| path.is(&["data", key.name()]))
    }

    pub fn finish(mut self) -> Vec<Judged> {
        self.kept
            .sort_by_key(|judged| (judged.action, judged.finding.severity, judged.finding.rule));
        self.kept
    }
}

impl Sink for Scales<'_> {
    fn report(&mut self, finding: Finding) {
        let Some(judged) = self.weigh(finding) else {
            return;
        };
        let is_full = self.kept.len() >= MAX_FINDINGS;
        let kind = |it: &Judged| (it.action, it.finding.rule, it.finding.severity);
        match is_full
            .then(|| {
                self.kept
                    .iter_mut()
                    .rfind(|kept| kind(kept) == kind(&judged))
            })
            .flatten()
        {
            Some(alike) => alike.count += 1,
            None => self.kept.push(judged),
        }
    }

    fn ignores(&self, path: &Path) -> bool {
        self.is_auth_key(path) || self.policy.ignores(self.target, Some(path), self.now)
    }
}
