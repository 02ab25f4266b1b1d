//! `check`.

use std::path::PathBuf;

use anyhow::Context;
use jiff::Timestamp;

use super::Exit;
use super::io::{self, TextOrJson};
use crate::daemon::PolicySource;
use crate::engine::decision::{Action, Judged, decide, denial, respond, warnings};
use crate::ledger::Known;
use crate::model::json::Document;
use crate::model::printable::printable;
use crate::sources::review::Request;

#[derive(clap::Args)]
pub struct Args {
    /// An AdmissionReview in JSON, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    policy: PolicySource,
    /// json prints the webhook's exact answer
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: TextOrJson,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    let (policy, source) = (args.policy.load()?, io::read(&args.file)?);
    let context = || format!("cannot read {}", io::name_of(&args.file));
    let document = Document::parse(&source).with_context(context)?;
    let request = Request::read(document.root()).with_context(context)?;
    let verdict = decide(&request, &policy, &Known::default(), Timestamp::now());
    let lines = match args.output {
        TextOrJson::Json => vec![respond(&request, &verdict, &policy)],
        TextOrJson::Text if !verdict.allowed() => {
            vec!["denied".to_owned(), denial(&request, &verdict, &policy)]
        }
        TextOrJson::Text => {
            let warned = warnings(&verdict)
                .into_iter()
                .map(|warning| format!("Warning: {warning}"));
            let audited = verdict
                .findings
                .iter()
                .filter(|judged| judged.action == Action::Audited);
            let audited = audited.map(|judged| {
                format!(
                    "Audited: [{}] {}",
                    judged.finding.rule,
                    printable(&judged.finding.what)
                )
            });
            std::iter::once("allowed".to_owned())
                .chain(warned)
                .chain(audited)
                .collect()
        }
    };
    io::print(&(lines.join("\n") + "\n"))?;
    Ok(Exit::of(verdict.findings.iter().any(Judged::blocks), false))
}
