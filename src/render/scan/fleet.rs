//! The tables with which a scan of many clusters opens.

use serde_json::{Value, json};

use crate::commands::scan::Scan;
use crate::commands::scan::fleet::{
    AddonTotal, Field, FieldTotal, sort_worst_first, total_by_addon, total_by_field,
};
use crate::commands::scan::upgrade::UpgradeStatus;
use crate::render::format::Table;
use crate::render::names;
use crate::render::prose::{count, list_first};

pub const FIELDS_SHOWN: usize = 20;
const FAILING_SHOWN: usize = 2;

/// Empty for one cluster. With `fields_shown`, the last table has only so many rows.
pub fn build_tables(scans: &[Scan], fields_shown: Option<usize>) -> Vec<Table> {
    if scans.len() < 2 {
        return Vec::new();
    }
    let failing = scans
        .iter()
        .filter(|scan| !scan.list_failing_addons().is_empty())
        .count();
    let unread = scans.iter().filter(|scan| !scan.is_complete()).count();
    let upgrade = scans.iter().find_map(|scan| scan.upgrade.as_ref());
    let occasion = upgrade.map_or("the next add-on update".to_owned(), |upgrade| {
        format!("the upgrade to {}", upgrade.kubernetes)
    });
    let aside = if unread > 0 {
        format!(", and {unread} could not be checked in full")
    } else {
        String::new()
    };
    let clusters = Table {
        title: format!(
            "{failing} of {} clusters would fail {occasion}{aside}",
            scans.len()
        ),
        headings: vec![
            "Cluster",
            "Kubernetes",
            "Would fail",
            "Edits",
            "Mappings left",
            "Scan",
        ],
        rows: sort_worst_first(scans)
            .into_iter()
            .map(describe_cluster)
            .collect(),
    };
    let describe_addon = |total: &AddonTotal| {
        vec![
            total.name.to_owned(),
            total.clusters.to_string(),
            total.would_fail.to_string(),
            total.edits.to_string(),
        ]
    };
    let addons = Table {
        title: "By add-on".to_owned(),
        headings: vec!["Add-on", "Clusters", "Would fail", "Edits"],
        rows: total_by_addon(scans).iter().map(describe_addon).collect(),
    };
    let totals = total_by_field(scans);
    let shown = fields_shown.unwrap_or(totals.len());
    let fields = Table {
        title: if shown < totals.len() {
            format!(
                "By field: the first {shown} of {}; -o json lists all",
                totals.len()
            )
        } else {
            "By field".to_owned()
        },
        headings: vec!["Clusters", "Add-on", "Field"],
        rows: totals.iter().take(shown).map(describe_field).collect(),
    };
    [clusters, addons, fields]
        .into_iter()
        .filter(|table| !table.rows.is_empty())
        .collect()
}

fn describe_cluster(scan: &Scan) -> Vec<String> {
    let result = match scan.violations() {
        _ if !scan.is_complete() => "INCOMPLETE".to_owned(),
        0 => "complete".to_owned(),
        violations => count(violations, "violation"),
    };
    let failing = scan.list_failing_addons().into_iter().map(str::to_owned);
    let upgraded = scan.upgrade.iter().flat_map(|upgrade| &upgrade.addons);
    let in_doubt = upgraded
        .filter(|addon| addon.status() == UpgradeStatus::MayFail)
        .map(|addon| format!("maybe {}", addon.name));
    let is_unread = !scan.is_complete() && scan.addons.is_empty();
    vec![
        scan.source.clone(),
        scan.kubernetes_version.clone().unwrap_or_default(),
        list_first(&failing.chain(in_doubt).collect::<Vec<_>>(), FAILING_SHOWN),
        if is_unread {
            String::new()
        } else {
            scan.count_edits().to_string()
        },
        scan.mappings_left
            .map(|left| left.to_string())
            .unwrap_or_default(),
        result,
    ]
}

fn describe_field(total: &FieldTotal) -> Vec<String> {
    let field = match total.field {
        // Most fields are in the pod template, and the whole path is in each cluster's own part.
        Field::Edited(object, Some(path)) => format!(
            "{} {}",
            names::kind_and_name(object),
            path.to_string().replacen(".spec.template.spec.", "...", 1)
        ),
        Field::Edited(object, None) => names::kind_and_name(object),
        Field::RefusedKey(key) => {
            format!("configuration value {key}, which the next version refuses")
        }
    };
    vec![
        total.clusters.len().to_string(),
        total.addon.to_owned(),
        field,
    ]
}

pub fn totals_as_json(scans: &[Scan]) -> Value {
    let describe = |total: &FieldTotal| {
        let (object, path, key) = match total.field {
            Field::Edited(object, path) => (Some(object), path.map(ToString::to_string), None),
            Field::RefusedKey(key) => (None, None, Some(key)),
        };
        json!({"addon": total.addon, "object": object, "path": path, "refusedKey": key, "clusters": total.clusters})
    };
    json!({"addons": total_by_addon(scans), "fields": total_by_field(scans).iter().map(describe).collect::<Value>()})
}
