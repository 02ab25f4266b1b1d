//! The report for a terminal.

use jiff::Timestamp;

use super::{Lines, Paint, aws_auth_text};
use crate::render::prose::count;
use crate::render::report::{ClusterReport, Report, RuleReport, Standing};

pub const NOTHING_RECORDED: &str = "No guard has recorded anything here, so nothing can be said about enforce yet. Install the chart in \
    audit or warn mode, check it with `fieldguard doctor`, and come back after a week of normal work.";

pub fn minute(time: Timestamp) -> String {
    time.strftime("%F %H:%M UTC").to_string()
}

pub fn verdict(standing: Standing) -> &'static str {
    match standing {
        Standing::Ready => "ready to enforce",
        Standing::WouldBlock => "not ready: would block",
        Standing::TooEarly => "too early to tell",
        Standing::NotReached => "guard not reached lately",
        Standing::Enforced => "enforced",
        Standing::AdviceOnly => "never blocks",
        Standing::Disabled => "disabled",
    }
}

pub fn render(report: &Report, paint: Paint) -> String {
    let mut out = Lines::default();
    for cluster in &report.clusters {
        out.add_painted(paint.bold(&format!("== {} ==", cluster.name)));
        cluster
            .failures
            .iter()
            .for_each(|failure| out.add_painted(paint.red(&format!("NOT READ: {failure}"))));
        if !cluster.rules.is_empty() {
            add_readiness(&mut out, cluster, report.window_hours, paint);
        } else if cluster.failures.is_empty() {
            out.add(NOTHING_RECORDED);
        }
        add_drift(&mut out, cluster, paint);
        if let Some(auth) = &cluster.aws_auth {
            out.add_painted(format!("\n{}", paint.bold("aws-auth")));
            let history = (!auth.history.is_empty())
                .then(|| format!("\n{}", aws_auth_text::history(&auth.history)));
            let now = if auth.exists {
                aws_auth_text::mappings(auth)
            } else {
                "It does not exist now.\n".to_owned()
            };
            (now + &history.unwrap_or_default())
                .lines()
                .for_each(|line| out.add(format!("  {line}").trim_end()));
        }
        out.add("");
        cluster
            .notes
            .iter()
            .for_each(|note| out.add(format!("Note: {note}")));
    }
    out.0
}

fn add_readiness(out: &mut Lines, cluster: &ClusterReport, window_hours: i64, paint: Paint) {
    out.add_painted(format!(
        "\n{}",
        paint.bold(&format!(
            "Ready to enforce? (over the last {window_hours} hours)"
        ))
    ));
    let row = |it: &RuleReport| {
        let observed = it.observed_since.map(|since| {
            format!(
                "{} since {}",
                count(it.observed_hours, "hour"),
                minute(since)
            )
        });
        let mode = it
            .mode
            .map(|mode| mode.name().to_owned())
            .unwrap_or_default();
        [
            it.rule.to_string(),
            mode,
            verdict(it.standing).to_owned(),
            it.blocking.to_string(),
            it.other.to_string(),
            observed.unwrap_or_default(),
        ]
    };
    out.add_table(
        "  ",
        ["RULE", "MODE", "STANDING", "BLOCKING", "OTHER", "OBSERVED"],
        cluster.rules.iter().map(row),
    );
    out.add_painted(format!("\n{}", paint.bold("Whom enforce blocks")));
    if cluster.blocked.is_empty() {
        out.add("  Nobody so far.");
    }
    for row in &cluster.blocked {
        let aside = if row.allowed_now {
            " (the policy allows this now)"
        } else {
            ""
        };
        out.add_painted(format!(
            "  {}: {}, last at {}{aside}",
            paint.red(&row.user),
            count(row.count as usize, "time"),
            minute(row.last)
        ));
        out.add(format!(
            "      [{}] {}: {}",
            row.rule, row.object, row.message
        ));
        out.add(format!("      Fix: {}", row.fix));
        out.add(format!("      Or, under `exemptions`: {}", row.exemption));
    }
}

fn add_drift(out: &mut Lines, cluster: &ClusterReport, paint: Paint) {
    if !cluster.addons.is_empty() {
        out.add_painted(format!("\n{}", paint.bold("Drift")));
    }
    for addon in &cluster.addons {
        out.add(format!(
            "  {}: {}",
            addon.name,
            if addon.drift.is_empty() {
                "none found".to_owned()
            } else {
                count(addon.drift.len(), "field")
            }
        ));
        for drift in &addon.drift {
            out.add(format!(
                "    {} - {} ([{}] {}, {})",
                crate::render::names::as_eks_prints(&drift.object),
                drift.path,
                drift.rule,
                drift.certainty,
                drift.history
            ));
            for line in drift.diff.iter().map(|line| format!("      {line}")) {
                match line.trim_start_matches("      ").chars().next() {
                    Some('-') => out.add_painted(paint.red(&line)),
                    Some('+') => out.add_painted(paint.green(&line)),
                    _ => out.add(line),
                }
            }
            out.add(format!("      Fix: {}", drift.fix));
        }
        addon
            .configuration_values
            .iter()
            .for_each(|values| out.add(format!("    configurationValues: {values}")));
    }
}
