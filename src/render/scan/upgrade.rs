//! What `scan --to` says of each add-on.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::commands::scan::Scan;
use crate::commands::scan::upgrade::{AddonUpgrade, Upgrade, UpgradeConflict, UpgradeStatus};
use crate::engine::finding::{AddonRisk, FindingKind};
use crate::policy::rule::Rule;
use crate::render::diagnostic::Diagnostic;
use crate::render::finding::Message;
use crate::render::format::{Section, SectionLevel};
use crate::render::names;
use crate::render::prose::count;

/// The add-on's own section has them all.
const MAY_FAIL_SHOWN: usize = 5;

pub fn build_sections(upgrade: &Upgrade, scan: &Scan) -> Vec<Section> {
    let mut addons: Vec<_> = upgrade.addons.iter().collect();
    addons.sort_by_key(|addon| addon.status());
    addons
        .into_iter()
        .map(|addon| build_section(addon, &upgrade.kubernetes, scan))
        .collect()
}

fn build_section(addon: &AddonUpgrade, kubernetes: &str, scan: &Scan) -> Section {
    let (level, verdict) = match addon.status() {
        UpgradeStatus::Fails => (SectionLevel::Error, "would fail"),
        UpgradeStatus::NeedsPreserve => (SectionLevel::Advice, "needs PRESERVE"),
        UpgradeStatus::MayFail => (SectionLevel::Advice, "may fail"),
        UpgradeStatus::Passes => (SectionLevel::Clean, "would succeed"),
    };
    let installed = addon.installed.as_deref().unwrap_or_default();
    let status = match &addon.default {
        None => "no version".to_owned(),
        Some(default) if addon.is_needed => format!("the update to {default} {verdict}"),
        Some(default) if default == installed => {
            format!("no update is needed, {installed} is the default")
        }
        Some(default) => format!("no update is needed, {installed} is newer than {default}"),
    };
    let mut lines = Vec::new();
    for of_status in addon
        .conflicts
        .chunk_by(|left, right| left.status == right.status)
    {
        let (lead, shown) = match of_status[0].status {
            UpgradeStatus::Fails => (
                "It would fail on these edits, or overwrite them:",
                of_status.len(),
            ),
            UpgradeStatus::NeedsPreserve => (
                "The policy ignores these edits. Without PRESERVE, it would fail on them or overwrite them:",
                of_status.len(),
            ),
            UpgradeStatus::MayFail | UpgradeStatus::Passes => (
                "It fails on these fields if the new version gives them another value:",
                MAY_FAIL_SHOWN,
            ),
        };
        lines.push(lead.to_owned());
        for of_object in of_status[..shown.min(of_status.len())]
            .chunk_by(|left, right| left.object == right.object)
        {
            lines.push(format!("  {}", names::field(&of_object[0].object, None)));
            lines.extend(
                of_object
                    .iter()
                    .map(|conflict| format!("    {}", conflict.path))
                    .filter(|line| !line.trim().is_empty()),
            );
        }
        lines.extend((of_status.len() > shown).then(|| {
            format!(
                "  ... and {}; -o json lists them",
                count(of_status.len() - shown, "more field")
            )
        }));
    }
    lines.extend(
        addon.lacks_schema.then(|| {
            "EKS has no schema for that version, so the values were not checked.".to_owned()
        }),
    );
    lines.extend(addon.lacks_objects.then(|| {
        "Not all of its objects were read, so there may be edits that do not show.".to_owned()
    }));
    lines.extend(
        addon
            .restored
            .first()
            .map(|_| "It would put back these fields, which someone removed:".to_owned()),
    );
    lines.extend(
        addon
            .restored
            .iter()
            .map(|(object, path)| format!("  {}", names::field(object, Some(path)))),
    );
    lines.extend(addon.refused_edits.iter().map(|key| {
        format!("That version refuses `{key}`, so a value cannot keep that edit. Discard it.")
    }));
    let violations = scan
        .list_edits(&addon.name)
        .filter(|finding| finding.is_violation());
    let reported: HashSet<_> = violations
        .map(|finding| (&finding.object, finding.path.as_ref()))
        .collect();
    let unreported = addon.conflicts.iter().filter(|conflict| {
        conflict.status == UpgradeStatus::Fails
            && !reported.contains(&(&conflict.object, Some(&conflict.path)))
    });
    Section {
        title: format!("{} on {kubernetes}", addon.name),
        level,
        status,
        diagnostics: addon
            .findings
            .iter()
            .map(Diagnostic::from)
            .chain(unreported.map(|conflict| diagnose(conflict, addon)))
            .collect(),
        lines_after: lines,
        ..Section::default()
    }
}

/// The result, in the formats for programs, for a conflict that is only advice until an upgrade.
fn diagnose(conflict: &UpgradeConflict, addon: &AddonUpgrade) -> Diagnostic {
    let message = Message::from_parts(
        format!(
            "the upgrade has a conflict at {}",
            names::field(&conflict.object, Some(&conflict.path))
        ),
        "the update fails with ConfigurationConflict, or overwrites this edit",
        format!(
            "`fieldguard fix {}` prints an update that keeps it",
            addon.name
        ),
    );
    Diagnostic {
        is_listed: false,
        ..Diagnostic::new(
            Rule::AddonUpdate,
            &addon.name,
            &conflict.object,
            Some(conflict.path.clone()),
            message,
        )
    }
}

pub fn to_json(upgrade: &Upgrade) -> Value {
    let describe_conflict = |conflict: &UpgradeConflict| json!({"object": conflict.object, "path": conflict.path.to_string(), "status": conflict.status.to_string()});
    let describe_addon = |addon: &AddonUpgrade| {
        let refused = addon
            .findings
            .iter()
            .filter_map(|finding| match &finding.kind {
                FindingKind::AddonAtRisk(AddonRisk::ValueRefused { error, .. }) => {
                    Some(json!({"key": error.key, "message": error.message}))
                }
                _ => None,
            });
        json!({
            "name": addon.name,
            "version": addon.installed,
            "defaultVersion": addon.default,
            "needsUpdate": addon.is_needed,
            "status": addon.status().to_string(),
            "restoredFields": addon.restored.iter().map(|(object, path)| json!({"object": object, "path": path.to_string()})).collect::<Value>(),
            "refusedValues": refused.collect::<Value>(),
            "conflicts": addon.conflicts.iter().map(describe_conflict).collect::<Value>(),
        })
    };
    json!({"to": upgrade.kubernetes, "addons": upgrade.addons.iter().map(describe_addon).collect::<Value>()})
}
