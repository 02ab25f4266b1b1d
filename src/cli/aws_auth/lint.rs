//! `aws-auth lint`.

use std::path::{Path, PathBuf};

use anyhow::{anyhow, ensure};
use jiff::Timestamp;
use serde_json::json;

use crate::aws_auth::manifest::{self, Manifest};
use crate::aws_auth::{Difference, Mapping};
use crate::cli::Exit;
use crate::cli::io::{self, TextOrJson};
use crate::engine::decision::Scales;
use crate::engine::finding::Finding;
use crate::engine::rules::{access_findings, look_alike_finding};
use crate::model::printable::printable;
use crate::model::yaml::Position;
use crate::policy::Policy;
use crate::render::prose::count;

#[derive(clap::Args)]
pub struct Args {
    /// Manifests or a `kubectl get` dump, in YAML or JSON; - is standard input [default: piped input, else the cluster]
    #[arg(short, long)]
    file: Vec<PathBuf>,
    /// More such files
    #[arg(value_name = "FILE")]
    more: Vec<PathBuf>,
    /// An earlier version, to show who would gain or lose access
    #[arg(long, value_name = "FILE")]
    against: Option<PathBuf>,
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: TextOrJson,
}

struct Located {
    file: String,
    at: Position,
    finding: Finding,
}

fn manifests_in(name: &str, source: &str) -> anyhow::Result<Vec<(String, Manifest)>> {
    let found = manifest::find(source).map_err(|error| {
        anyhow!(
            "{name}:{}:{}: not valid YAML or JSON: {}",
            error.at.line,
            error.at.column,
            error.problem
        )
    })?;
    Ok(found
        .into_iter()
        .map(|manifest| (name.to_owned(), manifest))
        .collect())
}

async fn read_all(args: &Args, parent: &super::Args) -> anyhow::Result<Vec<(String, Manifest)>> {
    let mut sources = Vec::new();
    for file in args.file.iter().chain(&args.more) {
        sources.push((io::name_of(file), io::read(file)?));
    }
    if sources.is_empty() && !parent.connection.is_given() && io::is_piped() {
        let piped = Path::new("-");
        sources.push((io::name_of(piped), io::read(piped)?));
    }
    if sources.is_empty() {
        let stored = super::load(parent, None).await?;
        let data = stored.with_object(|it| {
            Ok(crate::aws_auth::data_of(it.json)
                .map(|(key, text)| (key.into(), text.into()))
                .collect())
        })?;
        sources.push((
            "kube-system/aws-auth".to_owned(),
            crate::render::aws_auth_text::manifest(&data),
        ));
    }
    let mut manifests = Vec::new();
    for (name, source) in &sources {
        manifests.extend(manifests_in(name, source)?);
    }
    ensure!(
        !manifests.is_empty(),
        "no ConfigMap named aws-auth in {}",
        sources
            .iter()
            .map(|(name, _)| name.as_str())
            .collect::<Vec<_>>()
            .join(", ")
    );
    Ok(manifests)
}

pub async fn run(args: &Args, parent: &super::Args) -> anyhow::Result<Exit> {
    let (policy, manifests) = (
        parent.installation.policy()?.unwrap_or_default(),
        read_all(args, parent).await?,
    );
    let earlier = match &args.against {
        None => None,
        Some(file) => {
            let found = manifests_in(&io::name_of(file), &io::read(file)?)?
                .into_iter()
                .rfind(|(_, it)| it.target.is_aws_auth());
            Some(
                found
                    .ok_or_else(|| anyhow!("no ConfigMap named aws-auth in {}", io::name_of(file)))?
                    .1,
            )
        }
    };
    let findings: Vec<Located> = manifests
        .iter()
        .flat_map(|(file, manifest)| judge(file, manifest, earlier.as_ref(), &policy))
        .collect();
    let real = || {
        manifests
            .iter()
            .map(|(_, manifest)| manifest)
            .filter(|manifest| manifest.target.is_aws_auth())
    };
    let difference = earlier
        .as_ref()
        .zip(real().next_back())
        .map(|(old, new)| Difference::between(&old.reading.access(), &new.reading.access()));
    let violations = findings
        .iter()
        .filter(|it| it.finding.is_violation())
        .count();
    match args.output {
        TextOrJson::Json => print_json(&findings, difference.as_ref())?,
        TextOrJson::Text => {
            let mappings = count(
                real().map(|manifest| manifest.reading.access().len()).sum(),
                "mapping",
            );
            let mut lines: Vec<String> = findings.iter().flat_map(describe).collect();
            lines.extend(difference.iter().flat_map(describe_access));
            lines.push(format!(
                "{mappings} in effect, {}, {} advice",
                count(violations, "violation"),
                findings.len() - violations
            ));
            io::print(
                &lines
                    .iter()
                    .map(|line| format!("{}\n", printable(line)))
                    .collect::<String>(),
            )?;
        }
    }
    Ok(Exit::of(violations > 0, false))
}

fn judge(
    file: &str,
    manifest: &Manifest,
    earlier: Option<&Manifest>,
    policy: &Policy,
) -> Vec<Located> {
    let reading = &manifest.reading;
    let mut found: Vec<(Position, Finding)> = reading
        .problems
        .iter()
        .map(|it| (manifest.locate(&it.key, it.at), it.to_finding()))
        .collect();
    found.dedup_by(|a, b| a.0 == b.0 && a.1.what == b.1.what);
    if !manifest.target.is_aws_auth() {
        found.extend(
            reading
                .entries
                .first()
                .map(|_| (manifest.at, look_alike_finding(&manifest.target))),
        );
    } else if let Some(earlier) = earlier {
        found.extend(
            access_findings(&earlier.reading, reading, &policy.aws_auth)
                .into_iter()
                .map(|finding| (manifest.at, finding)),
        );
    }
    found.sort_by_key(|(at, _)| *at);
    let scales = Scales::new(policy, &manifest.target, None, false, Timestamp::now());
    found
        .into_iter()
        .filter_map(|(at, finding)| {
            Some(Located {
                file: file.to_owned(),
                at,
                finding: scales.weigh(finding)?.finding,
            })
        })
        .collect()
}

fn describe(Located { file, at, finding }: &Located) -> [String; 3] {
    let level = if finding.is_violation() {
        "error"
    } else {
        "warning"
    };
    [
        format!(
            "{file}:{}:{}: {level}: [{}] {}",
            at.line, at.column, finding.rule, finding.what
        ),
        format!("  Impact: {}", finding.effect),
        format!("  Fix: {}", finding.fix),
    ]
}

fn describe_access(difference: &Difference) -> Vec<String> {
    let grant = |mapping: &Mapping| format!("{} [{}]", mapping.username, mapping.group_list());
    let gained = difference
        .gained
        .iter()
        .map(|it| format!("+ {} gains access as {}", it.full_name(), grant(it)));
    let lost = difference
        .lost
        .iter()
        .map(|it| format!("- {} loses access as {}", it.full_name(), grant(it)));
    let changed = difference.changed.iter().map(|(old, new)| {
        format!(
            "~ {} changes from {} to {}",
            old.full_name(),
            grant(old),
            grant(new)
        )
    });
    gained
        .chain(lost)
        .chain(changed)
        .chain(
            difference
                .is_empty()
                .then(|| "Nobody gains or loses access.".to_owned()),
        )
        .collect()
}

fn print_json(findings: &[Located], difference: Option<&Difference>) -> anyhow::Result<()> {
    let finding = |Located { file, at, finding }: &Located| {
        json!({"file": file, "line": at.line, "column": at.column, "rule": finding.rule, "severity": finding.severity,
               "message": finding.what, "impact": finding.effect, "fix": finding.fix})
    };
    let arns = |mappings: &[&Mapping]| {
        mappings
            .iter()
            .map(|mapping| mapping.arn.clone())
            .collect::<Vec<_>>()
    };
    let access = difference.map(|it| {
        json!({"gained": arns(&it.gained), "lost": arns(&it.lost), "changed": it.changed.iter().map(|(old, _)| &old.arn).collect::<Vec<_>>()})
    });
    io::print_json(
        &json!({"findings": findings.iter().map(finding).collect::<Vec<_>>(), "access": access}),
    )
}
