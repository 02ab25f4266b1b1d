//! What to do about a planned change, where the rest of its file shows more than a finding can.

use super::words::{NAMES_SHOWN, address_of};
use crate::aws_auth::principal_id;
use crate::commands::check::{Detour, NewValues, Outcome, Place, Tool};
use crate::engine::finding::Finding;
use crate::render::hcl;
use crate::render::prose::some_of;
use crate::render::quote::{compact_json, shell_word};

fn renamed_to(outcome: &Outcome) -> Option<&Place> {
    outcome.detours.iter().find_map(|detour| match detour {
        Detour::Renamed { to, .. } => Some(to),
        Detour::Replaced | Detour::EntryComesTooLate { .. } => None,
    })
}

/// Empty unless a resource only changes its address.
pub fn moved_block(outcome: &Outcome) -> Vec<String> {
    let Some(to) = renamed_to(outcome).filter(|to| to.tool == outcome.place.tool) else {
        return Vec::new();
    };
    vec![
        "moved {".to_owned(),
        format!("  from = {}", address_of(&outcome.place)),
        format!("  to   = {}", address_of(to)),
        "}".to_owned(),
    ]
}

/// The `usual` fix, unless the rest of the plan shows a better one.
pub fn fix_by_detour(finding: &Finding, outcome: &Outcome, usual: String) -> String {
    match renamed_to(outcome) {
        Some(to) if to.tool == outcome.place.tool => {
            return "the resource only changes its address, so add the `moved` block below to the \
             root module, and plan again"
                .to_owned();
        }
        // The providers move no resource to another type.
        Some(to) => {
            let forget = format!(
                "terraform state rm {}",
                shell_word(&address_of(&outcome.place))
            );
            let needs_import = |detour: &Detour| {
                matches!(
                    detour,
                    Detour::Renamed {
                        needs_import: true,
                        ..
                    }
                )
            };
            let import = if outcome.detours.iter().any(needs_import) {
                " import the object into that one,"
            } else {
                ""
            };
            return format!(
                "{} takes its place, so forget this one with `{forget}`,{import} and plan again",
                address_of(to)
            );
        }
        None => {}
    }
    if matches!(outcome.detours.as_slice(), [Detour::Replaced]) {
        return "the resource is replaced, which first destroys it; have it updated in place, with \
         no -replace or taint".to_owned();
    }
    let lost = finding.fact.lost_mappings();
    let late_entries = outcome.detours.iter().filter_map(|detour| match detour {
        Detour::EntryComesTooLate {
            entry,
            principal,
            guard_reads_aws,
        } if lost
            .iter()
            .any(|mapping| principal_id(&mapping.arn) == *principal) =>
        {
            Some((address_of(entry), *guard_reads_aws))
        }
        _ => None,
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
        some_of(&entries, NAMES_SHOWN)
    );
    if entries.len() < lost.len() {
        format!("{fix}. For the rest, {usual}")
    } else {
        fix
    }
}

/// The line that a denial has, then the same in the resource's own language.
pub fn of_new_values(new: &NewValues, place: &Place) -> Vec<String> {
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
        address_of(place)
    ));
    let code = match place.tool {
        Tool::Terraform(_) => format!(
            "configuration_values = jsonencode({})",
            hcl::value(&new.values)
        ),
        // CloudFormation would expand a dynamic reference, even inside a string.
        _ => format!(
            "ConfigurationValues: '{}'",
            json.replace("{{", r"{\u007b").replace('\'', "''")
        ),
    };
    lines.extend(hcl::indented(&code).lines().map(str::to_owned));
    lines
}
