//! What to do about a planned change, where the rest of its file shows more than a finding can.

use super::describe::{NAMES_SHOWN, format_address};
use crate::aws_auth::principal_id;
use crate::commands::check::{
    CheckStatus, CheckedChange, Declaration, DeployTool, FailOn, NewValues, Suggestion,
};
use crate::engine::decision::Decision;
use crate::engine::finding::Finding;
use crate::render::finding::printed_path;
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
    let Some(to) =
        renamed_to(outcome).filter(|to| to.resource_type == outcome.declaration.resource_type)
    else {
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
        Some(to) if to.resource_type == outcome.declaration.resource_type => {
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
                "{} replaces this resource, so remove this one from the state with \
                 `{forget}`,{import} and plan again",
                format_address(to)
            );
        }
        None => {}
    }
    if matches!(outcome.suggestions.as_slice(), [Suggestion::Replaced]) {
        return "the resource is replaced, which first destroys it; update it in place, with no \
            -replace or taint"
            .to_owned();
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

/// The values that keep an add-on's edits, in the syntax of the resource.
pub fn format_new_values(new: &NewValues, declaration: &Declaration) -> Vec<String> {
    let address = format_address(declaration);
    let mut lines = vec![if new.has_resources_own {
        format!("These values keep the edits, and include those that {address} has:")
    } else {
        format!(
            "Merge these into the values of {address}, which are secret or not all known, and so are left out:"
        )
    }];
    let json = compact_json(&new.values);
    // CloudFormation would expand a dynamic reference, even inside a string.
    let for_template = json.replace("{{", r"{\u007b");
    let code = match declaration.tool {
        DeployTool::Terraform => format!(
            "configuration_values = jsonencode({})",
            hcl::value(&new.values)
        ),
        DeployTool::CloudFormation { is_json: true } => format!(
            r#""ConfigurationValues": {}"#,
            compact_json(&for_template.into())
        ),
        DeployTool::CloudFormation { is_json: false } => format!(
            "ConfigurationValues: '{}'",
            for_template.replace('\'', "''")
        ),
        DeployTool::Eksctl | DeployTool::Kubectl | DeployTool::Unknown => {
            format!("configurationValues: '{}'", json.replace('\'', "''"))
        }
    };
    lines.extend(hcl::indented(&code).lines().map(str::to_owned));
    if !new.has_all_edits {
        lines.push(
            "(Edits with secret values are left out; `fieldguard fix ADDON` prints them.)"
                .to_owned(),
        );
    }
    lines
}

/// The entries for the file of `--accept`. A change that would fail has none.
pub fn list_entries_to_accept(change: &CheckedChange, fail_on: FailOn) -> Vec<String> {
    let counts = |decision: &&Decision| {
        decision.blocks() || (fail_on == FailOn::Advice && !decision.is_unlocked)
    };
    let of_findings = change.open_findings().filter(counts).map(|decision| {
        let finding = &decision.finding;
        let mut what = printed_path(finding);
        if let [mapping] = finding.kind.lost_mappings()
            && !finding.is_sensitive
        {
            what.clone_from(&mapping.arn);
        } else if finding.object.is_access_entry() {
            what.clone_from(&finding.object.name);
        } else if finding.is_sensitive {
            what += " with any value, since that is sensitive";
        }
        (
            change.fingerprint(decision),
            format!("{} {what}", finding.rule),
        )
    });
    let unknown = change
        .unknown_fingerprint()
        .filter(|_| change.status() == CheckStatus::Unknown);
    let entries =
        of_findings.chain(unknown.map(|fingerprint| (fingerprint, "not checked".to_owned())));
    let address = change
        .declaration
        .address
        .clone()
        .unwrap_or(change.subject.to_string().trim_end().to_owned());
    let mut lines: Vec<_> = entries
        .map(|(fingerprint, what)| {
            format!(
                r#"  - {{fingerprint: "{fingerprint}", reason: "why"}}  # {address}: {}"#,
                what.trim_end()
            )
        })
        .collect();
    if lines.is_empty() || change.would_fail() {
        return Vec::new();
    }
    lines.insert(
        0,
        "If this is intended, add this entry to a file, and pass the file with --accept:"
            .to_owned(),
    );
    lines
}
