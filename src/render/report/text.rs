//! The report for a terminal.

use jiff::Timestamp;

use super::blocked::{Caller, group_by_caller};
use super::rules::RulesView;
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
        add_cluster(&mut lines, cluster, report);
    }
    lines.into_text()
}

fn add_cluster(lines: &mut Lines, cluster: &ClusterView, report: &Report) {
    lines.add_styled([bold(&format!("== {} ==", cluster.name))]);
    for failure in &cluster.failures {
        lines.add_styled([red(&format!("NOT READ: {failure}"))]);
    }
    if !cluster.rules.is_empty() {
        add_readiness(lines, cluster, report.window_hours);
        if !cluster.blocked.is_empty() {
            lines.add_heading("Blocked callers");
        }
        for caller in group_by_caller(&cluster.blocked) {
            add_caller(lines, &caller);
        }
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
        add_aws_auth(lines, aws_auth, report.start_of_window());
    }
    lines.add_blank();
    for note in &cluster.notes {
        lines.add(format!("Note: {note}"));
    }
}

fn add_readiness(lines: &mut Lines, cluster: &ClusterView, window_hours: i64) {
    let row = |rule: &&RuleReadiness| {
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
    let rules = RulesView::new(cluster, window_hours);
    lines.add(format!("  {}", rules.answer));
    if !rules.with_findings.is_empty() {
        let headings = ["RULE", "MODE", "STATUS", "BLOCKING", "OTHER", "OBSERVED"];
        lines.add_indented(Lines::table(headings, rules.with_findings.iter().map(row)));
    }
    if let Some(others) = rules.others {
        lines.add(format!("  {others}"));
    }
}

fn add_caller(lines: &mut Lines, caller: &Caller) {
    let how_often = format!(
        ": {}, last at {}",
        count(caller.count as usize, "time"),
        to_the_minute(caller.last)
    );
    let paint = if caller.is_in_the_way { red } else { plain };
    lines.add_styled([plain("  "), paint(caller.user), plain(&how_often)]);
    if !caller.sessions.is_empty() {
        lines.add(format!(
            "    Sessions: {}",
            caller
                .sessions
                .iter()
                .copied()
                .collect::<Vec<_>>()
                .join(", ")
        ));
    }
    for row in &caller.writes {
        lines.add(format!(
            "    [{}] {}: {}",
            row.rule, row.object, row.message
        ));
        lines.add(match row.describe_status() {
            Some(status) => format!("      ({status})"),
            None => format!("      Fix: {}", row.fix),
        });
    }
    if !caller.acceptances.is_empty() {
        lines.add(
            "    If enforce should block this, add this entry to a file, and pass the file with \
             --accept:",
        );
    }
    for entry in &caller.acceptances {
        lines.add(format!("      {entry}"));
    }
    if !caller.exemptions.is_empty() {
        lines.add(
            "    If this automation must keep working for now, add this under `exemptions` in the \
             policy:",
        );
    }
    for entry in &caller.exemptions {
        lines.add(format!("      {entry}"));
    }
}

fn add_aws_auth(lines: &mut Lines, aws_auth: &AuthReport, since: Timestamp) {
    let recent = history::find_recent(&aws_auth.history, since);
    if aws_auth.exists && !aws_auth.has_problems() && recent.is_empty() {
        return;
    }
    lines.add_heading("aws-auth");
    if !aws_auth.exists {
        lines.add("  It does not exist now.");
    }
    lines.add_indented(aws_auth.list_problems());
    if !recent.is_empty() {
        lines.add("  Its latest changes; `fieldguard aws-auth history` has the others:");
        lines.add_indented(history::table(recent));
    }
}
