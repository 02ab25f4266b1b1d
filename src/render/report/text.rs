//! The report for a terminal.

use super::blocked::Blocked;
use super::{ClusterView, NOTHING_RECORDED, Report, describe, overview};
use crate::commands::report::overview::RolloutStage;
use crate::commands::report::readiness::RuleReadiness;
use crate::policy::Mode;
use crate::render::aws_auth::history;
use crate::render::aws_auth::overview::AuthReport;
use crate::render::format::text::render_section;
use crate::render::lines::Lines;
use crate::render::prose::{WIDTH, count, to_the_minute};
use crate::render::style::{bold, plain, red};

pub fn render(report: &Report) -> String {
    let mut lines = Lines::default();
    if report.clusters.len() > 1 {
        lines.append(overview::table(&report.overview()));
        lines.add_blank();
    }
    for cluster in &report.clusters {
        add_cluster(&mut lines, cluster, report.window_hours);
    }
    lines.into_text()
}

fn add_cluster(lines: &mut Lines, cluster: &ClusterView, window_hours: i64) {
    lines.add_styled([bold(&format!("== {} ==", cluster.name))]);
    for failure in &cluster.failures {
        lines.add_styled([red(&format!("NOT READ: {failure}"))]);
    }
    if !cluster.rules.is_empty() {
        add_readiness(lines, cluster, window_hours);
        add_blocked(lines, &cluster.blocked);
    } else if cluster.failures.is_empty() {
        lines.add(NOTHING_RECORDED);
    }
    if !cluster.overrides.is_empty() {
        lines.add_heading("Unlocks and releases");
    }
    for set in &cluster.overrides {
        lines.add(format!(
            "  {}: {}",
            if set.is_open {
                "Open"
            } else {
                "No longer open"
            },
            set.message
        ));
    }
    if !cluster.addons.is_empty() {
        lines.add_heading("Drift");
    }
    for addon in &cluster.addons {
        lines.add_indented(render_section(&addon.section, Some(WIDTH)));
    }
    if let Some(aws_auth) = &cluster.aws_auth {
        add_aws_auth(lines, aws_auth);
    }
    lines.add_blank();
    for note in &cluster.notes {
        lines.add(format!("Note: {note}"));
    }
}

fn add_readiness(lines: &mut Lines, cluster: &ClusterView, window_hours: i64) {
    let row = |rule: &RuleReadiness| {
        let hours = count(rule.observed_hours, "hour");
        let observed = rule
            .observed_since
            .map(|since| format!("{hours} since {}", to_the_minute(since)));
        [
            rule.rule.to_string(),
            rule.mode.map(Mode::name).unwrap_or_default().to_owned(),
            describe(rule.standing).to_owned(),
            rule.counts.blocking.to_string(),
            rule.counts.other.to_string(),
            observed.unwrap_or_default(),
        ]
    };
    let title = match cluster.overview.progress {
        _ if cluster.overview.unregistered => "The guard is stopped, and no write is checked",
        RolloutStage::Enforced => "Enforce is on",
        _ => "Ready to enforce?",
    };
    lines.add_heading(&format!("{title} (over the last {window_hours} hours)"));
    let headings = ["RULE", "MODE", "STANDING", "BLOCKING", "OTHER", "OBSERVED"];
    lines.add_indented(Lines::table(headings, cluster.rules.iter().map(row)));
}

fn add_blocked(lines: &mut Lines, blocked: &[Blocked]) {
    lines.add_heading("Whom enforce blocks");
    if blocked.is_empty() {
        lines.add("  Nobody so far.");
    }
    for row in blocked {
        let times = count(row.count as usize, "time");
        let aside = if row.allowed_now {
            " (the policy allows this now)"
        } else if !row.recent {
            " (before the window)"
        } else {
            ""
        };
        let how_often = format!(": {times}, last at {}{aside}", to_the_minute(row.last));
        lines.add_styled([plain("  "), red(&row.user), plain(&how_often)]);
        lines.add(format!(
            "      [{}] {}: {}",
            row.rule, row.object, row.message
        ));
        if !row.sessions.is_empty() {
            lines.add(format!("      Sessions: {}", row.sessions.join(", ")));
        }
        lines.add(format!("      Fix: {}", row.fix));
        lines.add(format!("      Or, under `exemptions`: {}", row.exemption));
    }
}

fn add_aws_auth(lines: &mut Lines, aws_auth: &AuthReport) {
    lines.add_heading("aws-auth");
    if aws_auth.exists {
        lines.add_indented(aws_auth.tables());
    } else {
        lines.add("  It does not exist now.");
    }
    if !aws_auth.history.is_empty() {
        lines.add_blank();
        lines.add_indented(history::table(&aws_auth.history));
    }
}
