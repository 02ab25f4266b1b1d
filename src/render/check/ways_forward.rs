//! What to do about a planned change, where the rest of its file shows more than a finding can.

use super::describe::{NAMES_SHOWN, format_address};
use crate::aws_auth::principal_id;
use crate::commands::check::{CheckedChange, Declaration, DeployTool, NewValues, Suggestion};
use crate::engine::finding::Finding;
use crate::render::hcl;
use crate::render::prose::list_first;
use crate::render::quote::{compact_json, shell_word};

fn renamed_to(outcome: &CheckedChange) -> Option<&Declaration> {
    outcome
        .suggestions
        .iter()
        .find_map(|suggestion| match suggestion {
            Suggestion::Renamed { to, .. } => Some(to),
            Suggestion::Replaced | Suggestion::EntryComesTooLate { .. } => None,
        })
}

/// Empty unless a resource only changes its address.
pub fn moved_block(outcome: &CheckedChange) -> Vec<String> {
    let Some(to) = renamed_to(outcome).filter(|to| to.tool == outcome.declaration.tool) else {
        return Vec::new();
    };
    vec![
        "moved {".to_owned(),
        format!("  from = {}", format_address(&outcome.declaration)),
        format!("  to   = {}", format_address(to)),
        "}".to_owned(),
    ]
}

/// The `usual` fix, unless the rest of the plan shows a better one.
pub fn suggested_fix(finding: &Finding, outcome: &CheckedChange, usual: String) -> String {
    match renamed_to(outcome) {
        Some(to) if to.tool == outcome.declaration.tool => {
            return "the resource only changes its address, so add the `moved` block below to the \
             root module, and plan again"
                .to_owned();
        }
        // The providers move no resource to another type.
        Some(to) => {
            let forget = format!(
                "terraform state rm {}",
                shell_word(&format_address(&outcome.declaration))
            );
            let needs_import = |suggestion: &Suggestion| {
                matches!(
                    suggestion,
                    Suggestion::Renamed {
                        needs_import: true,
                        ..
                    }
                )
            };
            let import = if outcome.suggestions.iter().any(needs_import) {
                " import the object into that one,"
            } else {
                ""
            };
            return format!(
                "{} takes its place, so forget this one with `{forget}`,{import} and plan again",
                format_address(to)
            );
        }
        None => {}
    }
    if matches!(outcome.suggestions.as_slice(), [Suggestion::Replaced]) {
        return "the resource is replaced, which first destroys it; have it updated in place, with \
         no -replace or taint".to_owned();
    }
    let lost = finding.kind.lost_mappings();
    let late_entries = outcome
        .suggestions
        .iter()
        .filter_map(|suggestion| match suggestion {
            Suggestion::EntryComesTooLate {
                entry,
                principal,
                guard_reads_aws,
            } if lost
                .iter()
                .any(|mapping| principal_id(&mapping.arn) == *principal) =>
            {
                Some((format_address(entry), *guard_reads_aws))
            }
            Suggestion::Renamed { .. }
            | Suggestion::Replaced
            | Suggestion::EntryComesTooLate { .. } => None,
        });
    let (entries, reads_aws): (Vec<String>, Vec<Option<bool>>) = late_entries.unzip();
    let way = match reads_aws.first() {
        None => return usual,
        Some(Some(true)) => {
            "apply the entry first, by itself, or list its ARN under awsAuth.accessEntries \
             in fieldguard's policy"
        }
        Some(Some(false)) => {
            "apply the entry first, and list its ARN under awsAuth.accessEntries in \
             fieldguard's policy, since the guard does not read AWS"
        }
        Some(None) => {
            "apply the entry first and, unless the guard reads AWS, list its ARN under \
             awsAuth.accessEntries in fieldguard's policy"
        }
    };
    let fix = format!(
        "the guard will not know of the access entry from {}: {way}",
        list_first(&entries, NAMES_SHOWN)
    );
    if entries.len() < lost.len() {
        format!("{fix}. For the rest, {usual}")
    } else {
        fix
    }
}

/// The line that a denial has, then the same in the resource's own language.
pub fn format_new_values(new: &NewValues, declaration: &Declaration) -> Vec<String> {
    let json = compact_json(&new.values);
    let mut lines = vec![format!("configurationValues: {json}")];
    if !new.has_all_edits {
        lines.push(
            "(Edits with secret values are left out; `fieldguard fix ADDON` prints them.)"
                .to_owned(),
        );
    }
    if !new.has_resources_own {
        lines.push(
            "(Merge these into the resource's own values, which are secret or not all known, \
         and so are left out.)"
                .to_owned(),
        );
        return lines;
    }
    lines.push(format!(
        "These include the values that {} has. Written for that resource:",
        format_address(declaration)
    ));
    let code = match declaration.tool {
        DeployTool::Terraform(_) => format!(
            "configuration_values = jsonencode({})",
            hcl::value(&new.values)
        ),
        // CloudFormation would expand a dynamic reference, even inside a string.
        DeployTool::CloudFormation | DeployTool::Kubectl | DeployTool::Unknown => format!(
            "ConfigurationValues: '{}'",
            json.replace("{{", r"{\u007b").replace('\'', "''")
        ),
    };
    lines.extend(hcl::indented(&code).lines().map(str::to_owned));
    lines
}
