//! aws-auth's mappings and history as tables, and one version as a manifest.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Lines;
use crate::model::json::quote;
use crate::model::printable::is_unprintable;
use crate::render::report::{AuthReport, Version};

pub fn mappings(report: &AuthReport) -> String {
    let mut out = Lines::default();
    let rows = report.mappings.iter().map(|it| {
        [
            it.key.name().to_owned(),
            it.arn.clone(),
            it.username.clone(),
            it.groups.join(","),
            it.added_by.clone().unwrap_or_default(),
        ]
    });
    out.add_table("", ["KEY", "ARN", "USERNAME", "GROUPS", "ADDED BY"], rows);
    out.add("");
    out.add_table(
        "",
        ["KEY", "OWNER"],
        report.owners.iter().map(|(key, owner)| {
            [
                key.name().to_owned(),
                owner.clone().unwrap_or("none".into()),
            ]
        }),
    );
    if !report.problems.is_empty() {
        out.add("");
        report
            .problems
            .iter()
            .for_each(|problem| out.add(format!("[{}] {}", problem.rule, problem.message)));
    }
    out.0
}

pub fn history(versions: &[Version]) -> String {
    let mut out = Lines::default();
    let rows = versions.iter().flat_map(|version| {
        let signed = [
            ("+", &version.gained),
            ("-", &version.lost),
            ("~", &version.changed),
        ];
        let mut changes: Vec<String> = version
            .deleted
            .then(|| "deleted".to_owned())
            .into_iter()
            .collect();
        changes.extend(
            signed
                .iter()
                .flat_map(|(sign, arns)| arns.iter().map(move |arn| format!("{sign} {arn}"))),
        );
        changes.extend(changes.is_empty().then(|| "no mapping changed".to_owned()));
        let head = [
            version.revision.to_string(),
            version.time.strftime("%FT%TZ").to_string(),
            version.manager.clone().unwrap_or("unknown".into()),
        ];
        changes.into_iter().enumerate().map(move |(line, change)| {
            let [revision, time, manager] = head
                .clone()
                .map(|cell| if line == 0 { cell } else { " ".to_owned() });
            [revision, time, manager, change]
        })
    });
    out.add_table(
        "",
        [
            "REV",
            "TIME",
            "MANAGER",
            "MAPPINGS (+ gained, - lost, ~ changed)",
        ],
        rows,
    );
    out.0
}

/// Each value comes back byte for byte: as a block where YAML can keep it so, and quoted otherwise.
pub fn manifest(data: &BTreeMap<String, Arc<str>>) -> String {
    let mut out = Lines(
        "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: aws-auth\n  namespace: kube-system\ndata:\n".to_owned(),
    );
    for (key, text) in data {
        let key = if key.starts_with("map") && key.chars().all(|it| it.is_ascii_alphabetic()) {
            key.clone()
        } else {
            quote(key)
        };
        let body = text.strip_suffix('\n').unwrap_or(text);
        let fits_a_block = body.split('\n').all(|line| {
            !line.contains(is_unprintable) && (line.is_empty() || !line.trim().is_empty())
        });
        if fits_a_block
            && !body.is_empty()
            && !body.starts_with([' ', '\n'])
            && !body.ends_with('\n')
        {
            out.add(format!(
                "  {key}: |{}",
                if body.len() == text.len() { "-" } else { "" }
            ));
            body.split('\n').for_each(|line| {
                out.add(if line.is_empty() {
                    String::new()
                } else {
                    format!("    {line}")
                })
            });
        } else {
            out.add(format!("  {key}: {}", quote(text)));
        }
    }
    out.0
}
