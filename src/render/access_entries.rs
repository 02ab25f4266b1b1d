//! Access entries as AWS CLI commands or Terraform.

use std::collections::HashSet;

use super::{Lines, hcl_cluster, shell_cluster};
use crate::aws_auth::access_entries::{Entry, Plan};
use crate::model::json::quote;
use crate::model::printable::printable;
use crate::render::quote::hcl_string;
use crate::render::quote::shell_word;

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    AwsCli,
    Terraform,
}

pub fn render(plan: &Plan, format: Format, cluster: Option<&str>) -> String {
    let mut out = Lines::default();
    out.add(
        "# The cluster's authentication mode must be API_AND_CONFIG_MAP or API. An entry overrides aws-auth at once.",
    );
    out.add("# A role with a path needs its full ARN here. EKS makes the entries of managed node groups itself.");
    let mut names = HashSet::new();
    for entry in &plan.entries {
        out.add("");
        match format {
            Format::AwsCli => commands(&mut out, entry, &shell_cluster(cluster)),
            Format::Terraform => resources(
                &mut out,
                entry,
                &resource_name(entry, &mut names),
                &hcl_cluster(cluster),
            ),
        }
    }
    if !plan.gaps.is_empty() {
        out.add("");
        out.add("# No equivalent:");
        plan.gaps
            .iter()
            .for_each(|(mapping, why)| out.add(format!("#   {mapping}: {why}")));
    }
    if plan.entries.iter().any(|entry| entry.is_complete) {
        out.add("");
        out.add("# Once the entries exist, add this to fieldguard's policy, and these mappings may be removed:");
        out.add("# awsAuth:");
        out.add("#   accessEntries:");
        plan.entries
            .iter()
            .filter(|entry| entry.is_complete)
            .for_each(|entry| out.add(format!("#     - {}", quote(&entry.mapped))));
    }
    out.0
}

fn commands(out: &mut Lines, entry: &Entry, cluster: &str) {
    let target = format!(
        "--cluster-name {cluster} --principal-arn {}",
        shell_word(&entry.principal)
    );
    // The AWS CLI takes a value that starts with a dash for an option, and one that starts with file:// for a file.
    let is_plain = |text: &String| {
        !text.starts_with(['-', '[']) && !text.contains("://") && printable(text) == *text
    };
    let mut command = format!("aws eks create-access-entry {target} --type {}", entry.kind);
    if entry.username.iter().chain(&entry.groups).all(is_plain) {
        command.extend(
            entry
                .username
                .iter()
                .map(|name| format!(" --username {}", shell_word(name))),
        );
        command.extend(entry.groups.first().map(|_| " --kubernetes-groups"));
        command.extend(
            entry
                .groups
                .iter()
                .map(|group| format!(" {}", shell_word(group))),
        );
    } else {
        let mut input = serde_json::json!({"kubernetesGroups": entry.groups});
        entry
            .username
            .iter()
            .for_each(|name| input["username"] = name.as_str().into());
        command += &format!(" --cli-input-json {}", shell_word(&input.to_string()));
    }
    out.add(command);
    if let Some(policy) = &entry.admin_policy {
        out.add(format!("aws eks associate-access-policy {target} --policy-arn {policy} --access-scope type=cluster"));
    }
}

fn resource_name(entry: &Entry, used: &mut HashSet<String>) -> String {
    let resource = entry
        .mapped
        .rsplit(':')
        .next()
        .unwrap_or_default()
        .to_lowercase();
    let base = resource.replace(|character: char| !character.is_ascii_alphanumeric(), "_");
    let name = if used.contains(&base) {
        format!("{base}-{}", used.len())
    } else {
        base
    };
    used.insert(name.clone());
    name
}

fn resources(out: &mut Lines, entry: &Entry, name: &str, cluster: &str) {
    let groups: Vec<String> = entry.groups.iter().map(|group| hcl_string(group)).collect();
    let attributes = [
        ("cluster_name", Some(cluster.to_owned())),
        ("principal_arn", Some(hcl_string(&entry.principal))),
        ("type", Some(hcl_string(entry.kind))),
        ("user_name", entry.username.as_deref().map(hcl_string)),
        (
            "kubernetes_groups",
            (!groups.is_empty()).then(|| format!("[{}]", groups.join(", "))),
        ),
    ];
    let width = if groups.is_empty() {
        "principal_arn"
    } else {
        "kubernetes_groups"
    }
    .len();
    out.add(format!("resource \"aws_eks_access_entry\" \"{name}\" {{"));
    attributes
        .iter()
        .filter_map(|(key, value)| Some(format!("  {key:width$} = {}", value.as_ref()?)))
        .for_each(|line| out.add(line));
    out.add("}");
    if let Some(policy) = &entry.admin_policy {
        out.add_painted(format!(
            "\nresource \"aws_eks_access_policy_association\" \"{name}\" {{\n  cluster_name  = {cluster}\n  \
             principal_arn = aws_eks_access_entry.{name}.principal_arn\n  policy_arn    = \"{policy}\"\n\n  \
             access_scope {{\n    type = \"cluster\"\n  }}\n}}"
        ));
    }
}
