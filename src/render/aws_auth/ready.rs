//! What `aws-auth ready` prints.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::entry_code::list_cure;
use crate::aws_auth::principal_id;
use crate::commands::aws_auth::ready::{Readiness, ReadyStatus, SwitchAnswer};
use crate::commands::check::FailOn;
use crate::policy::{AuthenticationMode, Policy};
use crate::render::check::{build_section, describe_own_note};
use crate::render::diagnostic::Diagnostic;
use crate::render::format::{SectionLevel, text};
use crate::render::lines::Lines;
use crate::render::prose::{count, list_first};
use crate::render::quote::shell_word;
use crate::render::{Output, TextOrJson, connection_flags, names};

const PRINCIPALS_SHOWN: usize = 3;

/// One principal that would lose something.
struct Loss {
    diagnostic: Diagnostic,
    /// Empty if no entry can cure it.
    commands: Vec<String>,
}

pub fn render(
    clusters: &[Readiness],
    format: TextOrJson,
    is_fleet: bool,
) -> anyhow::Result<Output> {
    if format == TextOrJson::Json {
        let clusters: Vec<_> = clusters
            .iter()
            .map(to_json)
            .collect::<anyhow::Result<_>>()?;
        return Output::json(&json!({"clusters": clusters}));
    }
    let mut lines = Lines::default();
    for cluster in clusters {
        match &cluster.answer {
            Ok(answer) if !is_fleet => lines.append(describe_in_full(cluster, answer)?),
            _ => lines.add_styled([find_level(cluster).paint(&summarize(cluster))]),
        }
    }
    if is_fleet
        && clusters
            .iter()
            .any(|cluster| cluster.status() == ReadyStatus::NotReady)
    {
        lines.add(
            "`fieldguard aws-auth ready --aws --context NAME` prints the commands that fix one cluster.",
        );
    }
    Ok(Output::Styled(lines.into_text()))
}

fn find_level(cluster: &Readiness) -> SectionLevel {
    match cluster.status() {
        ReadyStatus::Ready | ReadyStatus::Switched => SectionLevel::Clean,
        ReadyStatus::NotReady => SectionLevel::Error,
        ReadyStatus::Unknown => SectionLevel::NotChecked,
    }
}

/// One line.
fn summarize(cluster: &Readiness) -> String {
    let source = &cluster.source;
    let answer = match &cluster.answer {
        Ok(answer) => answer,
        Err(failure) => return format!("{source}: no verdict: {failure}"),
    };
    let losers: Vec<_> = answer
        .switch
        .open_findings()
        .filter_map(|decision| {
            Some(names::resource(
                decision.finding.access_loss()?.0.before.arn(),
            ))
        })
        .collect();
    let mut reasons = Vec::new();
    if answer.mode == AuthenticationMode::ConfigMap {
        reasons.push("the mode is still CONFIG_MAP".to_owned());
    }
    if !losers.is_empty() {
        reasons.push(format!(
            "{} would lose access ({})",
            count(losers.len(), "principal"),
            list_first(&losers, PRINCIPALS_SHOWN)
        ));
    }
    match (cluster.status(), answer.switch.accepted.len()) {
        (ReadyStatus::Switched, _) => format!("{source}: already in mode API"),
        (ReadyStatus::Ready, 0) => format!("{source}: ready, since nobody would lose anything"),
        (ReadyStatus::Ready, accepted) => format!(
            "{source}: ready, with {}",
            count(accepted, "accepted mapping")
        ),
        (ReadyStatus::NotReady | ReadyStatus::Unknown, _) => {
            format!("{source}: not ready: {}", reasons.join(", and "))
        }
    }
}

fn describe_in_full(cluster: &Readiness, answer: &SwitchAnswer) -> anyhow::Result<Lines> {
    let mut lines = Lines::default();
    lines.add_styled([find_level(cluster).paint(&summarize(cluster))]);
    let mut body = Lines::default();
    if answer.mode == AuthenticationMode::ConfigMap {
        body.add(
            "First allow access entries, which cannot be undone, and run this again when \
            that update has finished:",
        );
        body.add(format!(
            "  {}",
            command_for_mode(answer, AuthenticationMode::ApiAndConfigMap)
        ));
    }
    let losses = list_losses(answer)?;
    for loss in &losses {
        body.extend(text::list_others(std::slice::from_ref(&loss.diagnostic)));
        let is_open = loss.diagnostic.is_error() && answer.mode != AuthenticationMode::ConfigMap;
        body.extend(
            loss.commands
                .iter()
                .filter(|_| is_open)
                .map(|command| format!("    {command}")),
        );
    }
    let creates_entry = |loss: &Loss| {
        loss.diagnostic.is_error()
            && loss
                .commands
                .iter()
                .any(|command| command.contains("create-access-entry"))
    };
    if answer.mode != AuthenticationMode::ConfigMap && losses.iter().any(creates_entry) {
        body.add("If EKS calls a principal invalid, use the ARN that `aws iam get-role` shows, with its path and its case.");
    }
    body.extend(build_section(&answer.switch, &Policy::default(), FailOn::Unjudged).lines_after);
    if cluster.status() == ReadyStatus::Ready {
        body.add("The switch cannot be undone. Set the mode where the cluster is defined, or run:");
        body.add(format!(
            "  {}",
            command_for_mode(answer, AuthenticationMode::Api)
        ));
    }
    lines.add_indented(body);
    lines.extend(
        answer
            .notes
            .iter()
            .map(|note| format!("Note: {}", describe_own_note(note))),
    );
    Ok(lines)
}

fn command_for_mode(answer: &SwitchAnswer, mode: AuthenticationMode) -> String {
    let name = shell_word(answer.flags.cluster.as_deref().unwrap_or_default());
    format!(
        "aws eks update-cluster-config --name {name} --access-config authenticationMode={mode}{}",
        connection_flags::for_aws(&answer.flags)
    )
}

fn list_losses(answer: &SwitchAnswer) -> anyhow::Result<Vec<Loss>> {
    let steps: HashMap<_, _> = answer
        .plan
        .steps
        .iter()
        .map(|step| (principal_id(&step.mapping.arn), step))
        .collect();
    let diagnostics =
        build_section(&answer.switch, &Policy::default(), FailOn::Unjudged).diagnostics;
    let with_commands = |mut diagnostic: Diagnostic| {
        diagnostic.location = None;
        let step = steps.get(&diagnostic.object.name);
        let commands = step
            .map(|step| list_cure(step, &answer.flags))
            .transpose()?;
        Ok(Loss {
            diagnostic,
            commands: commands.unwrap_or_default(),
        })
    };
    diagnostics.into_iter().map(with_commands).collect()
}

fn to_json(cluster: &Readiness) -> anyhow::Result<Value> {
    let answer = cluster.answer.as_ref().ok();
    let losses = answer.map(list_losses).transpose()?.unwrap_or_default();
    let findings = losses.into_iter().map(|loss| {
        let mut finding = json!(loss.diagnostic);
        finding["commands"] = json!(loss.commands);
        finding
    });
    let status = cluster.status();
    Ok(json!({
        "name": cluster.source,
        "result": status.to_string(),
        "ready": matches!(status, ReadyStatus::Ready | ReadyStatus::Switched),
        "authenticationMode": answer.map(|answer| answer.mode.to_string()),
        "findings": findings.collect::<Value>(),
        "failures": cluster.answer.as_ref().err().iter().map(ToString::to_string).collect::<Value>(),
        "notes": answer.iter().flat_map(|answer| &answer.notes).map(describe_own_note).collect::<Value>(),
    }))
}
