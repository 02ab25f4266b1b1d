//! Access entries as AWS CLI commands or Terraform.

use std::collections::HashSet;

use minijinja::context;
use serde_json::json;

use crate::aws_auth::access_entries::{AccessEntry, Gap, GapCause, Plan};
use crate::engine::finding::Finding;
use crate::model::printable::is_unprintable;
use crate::render::finding::Words;
use crate::render::{Output, names, templates};

/// The tool that the entries are written for.
#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    AwsCli,
    Terraform,
}

/// With no `cluster`, each format has a placeholder of its own.
pub fn render(plan: &Plan, format: Format, cluster: Option<&str>) -> anyhow::Result<Output> {
    let template = match format {
        Format::AwsCli => include_str!("../templates/access-entry.sh.j2"),
        Format::Terraform => include_str!("../templates/access-entry.tf.j2"),
    };
    let mut used_names = HashSet::new();
    let mut entries = Vec::new();
    for entry in &plan.entries {
        let variables = context! {
            cluster,
            principal_arn => entry.principal_arn,
            entry_type => entry.entry_type,
            username => entry.username,
            groups => entry.groups,
            admin_policy => entry.admin_policy,
            input_json => input_json(entry),
            resource_name => resource_name(entry, &mut used_names),
        };
        entries.push(templates::fill(template, variables)?);
    }
    let complete_entries = plan.entries.iter().filter(|entry| entry.is_complete);
    let variables = context! {
        entries,
        gaps => Vec::from_iter(plan.gaps.iter().map(words_of_gap)),
        replaced_arns => Vec::from_iter(complete_entries.map(|entry| &entry.mapped_arn)),
    };
    let page = templates::fill(
        include_str!("../templates/access-entries.txt.j2"),
        variables,
    )?;
    Ok(Output::Verbatim(page))
}

/// For a violation in the text, from which the entries may lack what its author meant.
pub fn warning_of(finding: &Finding) -> String {
    format!("warning: [{}] {}", finding.rule, Words::of(finding).what)
}

/// The names as `--cli-input-json`, if one of them cannot be an argument. The AWS CLI takes a value
/// that starts with a dash for an option, with a bracket for JSON, and with `file://` for a file.
fn input_json(entry: &AccessEntry) -> Option<String> {
    let can_be_argument = |name: &String| {
        !name.starts_with(['-', '[']) && !name.contains("://") && !name.contains(is_unprintable)
    };
    if entry
        .username
        .iter()
        .chain(&entry.groups)
        .all(can_be_argument)
    {
        return None;
    }
    let mut input = json!({"kubernetesGroups": entry.groups});
    if let Some(username) = &entry.username {
        input["username"] = json!(username);
    }
    Some(input.to_string())
}

/// `role_admin`, or with a number if that is taken.
fn resource_name(entry: &AccessEntry, used: &mut HashSet<String>) -> String {
    let resource = entry
        .mapped_arn
        .rsplit(':')
        .next()
        .unwrap_or_default()
        .to_lowercase();
    let mut name = resource.replace(|character: char| !character.is_ascii_alphanumeric(), "_");
    if used.contains(&name) {
        name = format!("{name}-{}", used.len());
    }
    used.insert(name.clone());
    name
}

fn words_of_gap(Gap { mapping, cause }: &Gap) -> String {
    let why = match cause {
        GapCause::NeverMatches => "it never matches, so it gives no access now",
        GapCause::WholeAccount => {
            "mapAccounts has no equivalent; give each principal an entry of its own"
        }
        GapCause::ServiceLinkedRole => "access entries refuse service-linked roles",
        GapCause::StsPrincipal => "access entries refuse STS principals",
        GapCause::UnknownPath => {
            "the entry needs this role's ARN with its path; `aws iam get-role` shows it"
        }
        GapCause::GroupOfNode(group) => &format!("a node entry cannot have the group {group}"),
        GapCause::RefusedGroup(group) => &format!("access entries refuse the group {group}"),
        GapCause::RefusedUsername(name) => {
            &format!("access entries refuse the username {name}, so EKS would pick one")
        }
    };
    format!("{}: {why}", names::principal(mapping))
}
