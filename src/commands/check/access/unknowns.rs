//! The verdicts that depend on what the input does not show: a value that is not known yet or, without
//! `--aws`, the mode and the entries outside the plan's state.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::applying::{apply, read_state};
use super::losses::Comparison;
use super::planned::{AccessResource, AccessSpec, ResourceAction};
use super::{AccessCheck, has_unknown_principal};
use crate::aws_auth::{AccessLoss, Lost, RoleUser, principal_id};
use crate::commands::check::UnknownReason;
use crate::engine::finding::{Finding, LossCause, PrincipalRole};
use crate::policy::AuthenticationMode;

/// The findings on each resource, by its position.
type Findings = BTreeMap<usize, Vec<Finding>>;

/// What only AWS can tell.
#[derive(Debug)]
pub enum AwsQuestion {
    /// Whether these principals have entries outside the input, or what those give.
    Entries(BTreeSet<String>),
    OtherAdministrators,
    /// Whether the cluster still reads aws-auth.
    Mode,
    /// Whether EKS has made the entry itself, for one of these.
    MadeByEks(Vec<RoleUser>),
    /// What an entry gives now, if it is a template's or is replaced.
    PresentEntry,
}

impl AccessCheck<'_> {
    /// Takes the violations that may not be so out of `findings`, and returns why each resource has no
    /// verdict.
    pub(super) fn set_unknowns_aside(
        &self,
        comparison: &Comparison,
        findings: &mut Findings,
    ) -> HashMap<usize, UnknownReason> {
        let mut unknowns = self.set_unresolved_aside(comparison, findings);
        if self.inventory.aws_access.is_none() {
            for (position, question) in self.set_aws_questions_aside(comparison, findings) {
                unknowns
                    .entry(position)
                    .or_insert(UnknownReason::NeedsAws(question));
            }
        }
        unknowns
    }

    /// Each marker is judged as a value that gives nothing, so only a violation can be wrong. An unknown
    /// principal could be anyone whose mapping is in use.
    fn set_unresolved_aside(
        &self,
        comparison: &Comparison,
        findings: &mut Findings,
    ) -> HashMap<usize, UnknownReason> {
        let violations = findings
            .values()
            .flatten()
            .filter(|finding| finding.is_violation());
        let at_risk: HashSet<String> = violations
            .map(|finding| finding.object.name.clone())
            .collect();
        let has_mappings_in_use = comparison.before.list_mappings_in_use().next().is_some();
        let mut unknowns = HashMap::new();
        let mut unsettled: HashSet<String> = HashSet::new();
        for (position, resource) in self
            .resources
            .iter()
            .enumerate()
            .filter(|(_, resource)| resource.needs_verdict())
        {
            let names = resource
                .written()
                .map(AccessSpec::unknowns)
                .unwrap_or_default();
            let principals: Vec<_> = resource.principals().map(principal_id).collect();
            let could_be_anyone = has_unknown_principal(resource)
                && (!at_risk.is_empty() || (has_mappings_in_use && resource.is_entry()));
            let matters = resource.is_cluster()
                || could_be_anyone
                || principals.iter().any(|id| at_risk.contains(id));
            if matters && !names.is_empty() {
                unknowns.insert(position, UnknownReason::Unresolved(names));
                unsettled.extend(principals);
            }
        }
        for found in findings.values_mut() {
            found.retain(|finding| !unsettled.contains(&finding.object.name));
        }
        unknowns
    }

    fn set_aws_questions_aside(
        &self,
        comparison: &Comparison,
        findings: &mut Findings,
    ) -> Vec<(usize, AwsQuestion)> {
        let mut questions = self.list_questions_on_mode(findings);
        let entries = self.resources.iter().filter(|resource| resource.is_entry());
        let entries: HashMap<_, _> = entries
            .flat_map(|resource| {
                resource
                    .principals()
                    .map(move |arn| (principal_id(arn), resource))
            })
            .collect();
        for (position, found) in findings.iter_mut() {
            let mut open = BTreeSet::new();
            found.retain(|finding| match finding.access_loss() {
                Some((loss, LossCause::SwitchToApi, _))
                    if !is_certain(loss, entries.get(&finding.object.name).copied()) =>
                {
                    open.insert(loss.before.arn().to_owned());
                    false
                }
                Some((_, cause, PrincipalRole::LastAdministrator))
                    if ![LossCause::SwitchToApi, LossCause::NewEntry].contains(&cause) =>
                {
                    questions.push((*position, AwsQuestion::OtherAdministrators));
                    false
                }
                _ => true,
            });
            questions.extend((!open.is_empty()).then_some((*position, AwsQuestion::Entries(open))));
        }
        for (position, resource) in self.resources.iter().enumerate() {
            questions.extend(
                find_question_on_entry(resource, comparison)
                    .filter(|_| !has_violation(findings, position))
                    .map(|question| (position, question)),
            );
        }
        questions
    }

    /// The resources that are harmless only because a mapping takes over, if nothing shows that the
    /// cluster still reads aws-auth.
    fn list_questions_on_mode(&self, findings: &Findings) -> Vec<(usize, AwsQuestion)> {
        if self.find_stated_mode().is_some()
            || self.assume_mode() != AuthenticationMode::ApiAndConfigMap
        {
            return Vec::new();
        }
        let before = read_state(&self.resources, AuthenticationMode::Api);
        let after = apply(&self.resources, &before, false).facts;
        let in_mode_api = self.compare(&before, &after).list_findings().into_iter();
        let worse = in_mode_api.filter(|(position, finding)| {
            finding.is_violation() && !has_violation(findings, *position)
        });
        worse
            .map(|(position, _)| (position, AwsQuestion::Mode))
            .collect()
    }
}

fn has_violation(findings: &Findings, position: usize) -> bool {
    findings
        .get(&position)
        .into_iter()
        .flatten()
        .any(Finding::is_violation)
}

/// Whether the switch to API costs this much, whatever is outside the input. `entry` is the
/// principal's own resource.
fn is_certain(loss: &AccessLoss, entry: Option<&AccessResource>) -> bool {
    let Some(entry) = entry else {
        return loss
            .before
            .mapping()
            .is_some_and(|mapping| mapping.is_for_account());
    };
    // An entry that exists may have been given a policy elsewhere.
    entry.action != ResourceAction::Keep
        || !matches!(&loss.lost, Lost::Grants(lost) if !lost.policies.is_empty())
}

fn find_question_on_entry(
    resource: &AccessResource,
    comparison: &Comparison,
) -> Option<AwsQuestion> {
    let Some(AccessSpec::Entry(entry)) = resource.written() else {
        return None;
    };
    let arn = &entry.principal_arn;
    let users = comparison.before.facts.role_users(arn);
    if resource.action == ResourceAction::Create
        && !users.is_empty()
        && !comparison.before.facts.has_entry(arn)
    {
        return Some(AwsQuestion::MadeByEks(users.to_vec()));
    }
    let sign_in = comparison.after.sign_in(arn).filter(|_| {
        [ResourceAction::CreateOrUpdate, ResourceAction::Replace].contains(&resource.action)
    })?;
    let could_lock_out = match comparison.find_role(&sign_in) {
        PrincipalRole::Caller | PrincipalRole::Protected => !sign_in.is_administrator(),
        PrincipalRole::Other => !comparison.keeps_administrator,
        PrincipalRole::Nodes(_)
        | PrincipalRole::Administrator
        | PrincipalRole::LastAdministrator => false,
    };
    could_lock_out.then_some(AwsQuestion::PresentEntry)
}
