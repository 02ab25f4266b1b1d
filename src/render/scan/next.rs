//! How a scan ends: what an update does with the edits, and the command to run next.

use crate::commands::scan::Scan;
use crate::eks::edit::{Edit, EditState};
use crate::engine::finding::{AddonRisk, Certainty, Finding, FindingKind, OwnedBy, Remedy};
use crate::render::connection_flags::{as_given, for_aws, with_aws};
use crate::render::quote::shell_word;

const MODES: &str = "What an add-on update does with an edit depends on resolveConflicts: NONE \
    fails with ConfigurationConflict, OVERWRITE loses the edit, and PRESERVE keeps it.";

/// A sentence for each kind of drift that the scans show.
pub fn explain_modes<'s>(scans: impl IntoIterator<Item = &'s Scan>) -> Vec<String> {
    let findings = scans
        .into_iter()
        .flat_map(Scan::findings)
        .filter(|finding| !finding.is_of_first_installer());
    let mut sentences = Vec::new();
    for edit in findings.filter_map(Edit::from_finding) {
        let own: &[&str] = match edit.state {
            EditState::Removed | EditState::Deleted => {
                &["What was removed or deleted comes back with the add-on's next update."]
            }
            EditState::Conflict(Certainty::Possible) => &[
                MODES,
                "A possible conflict is real only if EKS sets that field. It needs no fix until \
                 an update fails on it.",
            ],
            EditState::Shared => &[
                MODES,
                "A shared field is a conflict only once EKS changes its value.",
            ],
            EditState::Added => &[
                MODES,
                "An unmanaged setting is a conflict only once EKS starts to set it.",
            ],
            EditState::Conflict(_) | EditState::Stripped(_) => &[MODES],
        };
        for sentence in own {
            if !sentences.contains(sentence) {
                sentences.push(*sentence);
            }
        }
    }
    sentences.sort_by_key(|sentence| *sentence != MODES);
    sentences.into_iter().map(str::to_owned).collect()
}

/// None if there is nothing to do, or no command helps.
pub fn find_next_command(scan: &Scan) -> Option<String> {
    let file = scan
        .flags
        .dump
        .as_ref()
        .map_or(String::new(), |name| format!(" -f {}", shell_word(name)));
    // No edit that is kept would cure these.
    if let Some(command) = find_command_for_upgrade(scan) {
        return Some(command);
    }
    let needs_fix = |finding: &Finding| {
        matches!(finding.owned_by, Some(OwnedBy::Addon(_)))
            && !matches!(
                finding.remedy(),
                Some(Remedy::WaitAndSee | Remedy::Recreate | Remedy::DropOwnership)
            )
    };
    let edited: Vec<_> = scan
        .addons
        .keys()
        .filter(|addon| scan.list_edits(addon).any(needs_fix) || scan.has_failed_update(addon))
        .collect();
    let which = match edited.as_slice() {
        [] if scan.aws_auth.iter().flatten().any(Finding::is_violation) => {
            return Some(format!(
                "fieldguard aws-auth show{file}{}",
                as_given(&scan.flags)
            ));
        }
        [] => return None,
        [addon] => shell_word(addon),
        _ => "--all".into(),
    };
    Some(format!(
        "fieldguard fix {which}{file}{} -o aws-cli",
        with_aws(&scan.flags)
    ))
}

fn find_command_for_upgrade(scan: &Scan) -> Option<String> {
    scan.findings().find_map(|finding| {
        let (addon, flags) = (shell_word(&finding.addon), for_aws(&scan.flags));
        match &finding.kind {
            FindingKind::AddonAtRisk(AddonRisk::ValueRefused { version, .. }) => {
                Some(format!("aws eks describe-addon-configuration --addon-name {addon} --addon-version {}{flags}", shell_word(version)))
            }
            FindingKind::AddonAtRisk(AddonRisk::NoVersion(_)) => Some(format!("aws eks describe-addon-versions --addon-name {addon}{flags}")),
            _ => None,
        }
    })
}
