//! Applies the policy to findings: whether each counts, and what is done about it.

use std::collections::{BTreeMap, BTreeSet};

use strum::{EnumIter, IntoEnumIterator, IntoStaticStr};

use super::Context;
use super::finding::Finding;
use crate::addons::{self, Catalogue};
use crate::k8s::fieldpath::Path;
use crate::k8s::object::ObjectRef;
use crate::k8s::write::Write;
use crate::policy::rule::{Rule, Severity};
use crate::policy::{AuthKey, Mode, Policy};

/// Past this many findings in one write, more of a kind are only counted.
const MAX_FINDINGS: usize = 500;

/// What the guard does about a finding on a write, the strictest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, EnumIter, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Action {
    Denied,
    Warned,
    Audited,
}

impl Action {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// A finding on a write, and what the policy makes of it.
#[derive(Debug, Clone)]
pub struct Decision {
    pub finding: Finding,
    pub action: Action,
    /// Whether an unlock let this violation through.
    pub is_unlocked: bool,
    /// How many findings this stands for: more than one only past the limit.
    pub count: usize,
}

impl Decision {
    /// Whether enforce refuses it.
    pub fn blocks(&self) -> bool {
        self.finding.is_violation() && !self.is_unlocked
    }

    /// What findings are sorted by, and past the limit counted by.
    fn class(&self) -> (Action, Severity, Rule) {
        (self.action, self.finding.severity, self.finding.rule)
    }
}

/// False if the policy disables or ignores the finding, whoever caused it.
pub(super) fn is_in_scope(finding: &Finding, context: Context) -> bool {
    let Finding {
        rule,
        object,
        path,
        addon,
        ..
    } = finding;
    let is_left_to_aws_auth_rules =
        !rule.is_about_aws_auth() && path.as_ref().is_some_and(|path| is_auth_key(object, path));
    context.policy.mode_for(*rule, addon) != Mode::Disabled
        && !is_left_to_aws_auth_rules
        && !context.policy.ignores(object, path.as_ref(), context.now)
}

/// The keys of aws-auth are compared as mappings, never as text.
fn is_auth_key(object: &ObjectRef, path: &Path) -> bool {
    object.is_aws_auth() && AuthKey::iter().any(|key| path.is(&["data", key.name()]))
}

/// What every finding goes through on its way out of the engine.
fn finish(mut finding: Finding, context: Context) -> Finding {
    if context.policy.hide_values {
        finding.hide_values();
    }
    // Nothing in aws-auth can do harm if the cluster uses access entries alone.
    if finding.object.is_aws_auth() && !context.access_setup().reads_aws_auth() {
        finding.severity = Severity::Advice;
        finding.is_moot = true;
    }
    finding
}

/// Decides on findings on an object as it stands. Exemptions cannot apply, since it does not record
/// which user wrote it.
pub fn apply_policy(findings: impl IntoIterator<Item = Finding>, context: Context) -> Vec<Finding> {
    findings
        .into_iter()
        .filter(|finding| is_in_scope(finding, context))
        .map(|finding| finish(finding, context))
        .collect()
}

/// Decides on findings that no ignore, exemption or unlock could avert. Violations come first.
pub fn decide_by_mode(mut findings: Vec<Finding>, policy: &Policy) -> Vec<Decision> {
    if policy.hide_values {
        findings.iter_mut().for_each(Finding::hide_values);
    }
    let decide = |finding| Decision {
        action: action_on(&finding, false, policy),
        finding,
        is_unlocked: false,
        count: 1,
    };
    let mut decision: Vec<_> = findings.into_iter().map(decide).collect();
    decision.sort_by_key(Decision::class);
    decision
}

fn action_on(finding: &Finding, is_unlocked: bool, policy: &Policy) -> Action {
    match policy.mode_for(finding.rule, &finding.addon) {
        Mode::Enforce if finding.is_violation() && !is_unlocked => Action::Denied,
        Mode::Enforce | Mode::Warn => Action::Warned,
        Mode::Audit | Mode::Disabled => Action::Audited,
    }
}

/// Gathers the findings on one write, deciding on each as a rule reports it.
pub(super) struct Findings<'a> {
    write: &'a Write<'a>,
    context: Context<'a>,
    unlock_is_in_force: bool,
    kept: Vec<Decision>,
    /// Whether a fact that AWS should have given could have changed the findings.
    pub lack_aws_facts: bool,
}

impl<'a> Findings<'a> {
    pub fn new(write: &'a Write<'a>, unlock_is_in_force: bool, context: Context<'a>) -> Self {
        Self {
            write,
            context,
            unlock_is_in_force,
            kept: Vec::new(),
            lack_aws_facts: false,
        }
    }

    pub fn report(&mut self, finding: Finding) {
        let Some(decision) = self.decide(finding) else {
            return;
        };
        if self.kept.len() >= MAX_FINDINGS
            && let Some(alike) = self
                .kept
                .iter_mut()
                .rfind(|kept| kept.class() == decision.class())
        {
            alike.count += 1;
        } else {
            self.kept.push(decision);
        }
    }

    /// False if the policy disables or ignores the finding, or exempts the writer from it.
    pub fn would_keep(&self, finding: &Finding) -> bool {
        let Context { policy, now, .. } = self.context;
        is_in_scope(finding, self.context) && !policy.exempts(&self.write.user, finding.rule, now)
    }

    /// Whether a finding so far concerns this path, or one above or inside it.
    pub fn any_overlaps(&self, path: &Path) -> bool {
        let mut paths = self.kept.iter().flat_map(|kept| &kept.finding.path);
        paths.any(|other| other.overlaps(path))
    }

    /// The rules with a violation so far.
    pub fn violated_rules(&self) -> BTreeSet<Rule> {
        let findings = self.kept.iter().map(|kept| &kept.finding);
        let violations = findings.filter(|finding| finding.is_violation());
        violations.map(|finding| finding.rule).collect()
    }

    /// Whether the policy ignores this path. A rule that sums up many paths in one finding must ask
    /// this itself.
    pub fn is_ignored(&self, path: &Path) -> bool {
        let target = &self.write.target;
        is_auth_key(target, path)
            || self
                .context
                .policy
                .ignores(target, Some(path), self.context.now)
    }

    /// Denied ones first.
    pub fn into_sorted(mut self) -> Vec<Decision> {
        self.kept.sort_by_key(Decision::class);
        self.kept
    }

    fn decide(&self, finding: Finding) -> Option<Decision> {
        let policy = self.context.policy;
        if !self.would_keep(&finding) {
            return None;
        }
        let finding = finish(finding, self.context);
        // An unlock must not be a way to set a longer one.
        let can_be_unlocked = finding.is_violation() && finding.rule != Rule::UnlockInvalid;
        let is_unlocked = self.unlock_is_in_force && can_be_unlocked;
        let action = action_on(&finding, is_unlocked, policy);
        Some(Decision {
            finding,
            action,
            is_unlocked,
            count: 1,
        })
    }
}

/// Each rule's mildest mode over the add-ons that it is on for, since a rule is not enforced until
/// it is for all of them.
pub fn mildest_modes(policy: &Policy, catalogue: &Catalogue) -> BTreeMap<Rule, Mode> {
    let mildest_of = |rule: Rule| {
        policy
            .group_names(catalogue)
            .filter(|addon| rule.is_about_aws_auth() == (*addon == addons::AWS_AUTH))
            .map(|addon| policy.mode_for(rule, addon))
            .filter(|mode| *mode != Mode::Disabled)
            .min()
            .unwrap_or(Mode::Disabled)
    };
    Rule::webhook_rules()
        .map(|rule| (rule, mildest_of(rule)))
        .collect()
}
