//! An AdmissionReview, which is judged with no cluster and so no ledger.

use anyhow::Context as _;
use jiff::Timestamp;

use crate::addons::Catalogue;
use crate::cli::{Exit, terminal};
use crate::commands::check::{CheckResult, Declaration, DeployTool};
use crate::engine::Context;
use crate::engine::decision::Decision;
use crate::engine::judge::{Verdict, judge};
use crate::policy::Policy;
use crate::render::Output;
use crate::render::answer::Answer;
use crate::sources::file::TextFile;
use crate::sources::review::Review;
use crate::text::json::Document;

fn with_verdict<T>(
    file: &TextFile,
    policy: &Policy,
    catalogue: &Catalogue,
    then: impl FnOnce(&Review, &Verdict) -> T,
) -> anyhow::Result<T> {
    let cannot_read = || format!("cannot read {}", file.name);
    let document = Document::parse(&file.text).with_context(cannot_read)?;
    let review = Review::read(document.root()).with_context(cannot_read)?;
    let context = Context {
        policy,
        catalogue,
        ledger: None,
        aws_access: None,
        now: Timestamp::now(),
    };
    Ok(then(&review, &judge(&review.write, context)))
}

/// Prints what the webhook would answer.
pub fn answer(
    file: &TextFile,
    policy: &Policy,
    catalogue: &Catalogue,
    as_json: bool,
) -> anyhow::Result<Exit> {
    with_verdict(file, policy, catalogue, |review, verdict| {
        let answer = Answer::new(&review.write, verdict, policy);
        terminal::print(if as_json {
            Output::Verbatim(answer.to_review(&review.uid) + "\n")
        } else {
            answer.to_text()
        })?;
        if let Verdict::Unjudged(cause) = verdict {
            terminal::tell(&format!("cannot check {}: {cause}", file.name));
            return Ok(Exit::CouldNotRun);
        }
        Ok(Exit::violations_if(
            verdict.findings().iter().any(Decision::blocks),
        ))
    })?
}

pub fn add_to(
    result: &mut CheckResult,
    file: &TextFile,
    policy: &Policy,
    catalogue: &Catalogue,
) -> anyhow::Result<()> {
    let declaration = Declaration::in_file(&file.name.as_str().into(), DeployTool::Unknown);
    with_verdict(file, policy, catalogue, |review, verdict| {
        result.add_review(&declaration, &review.write, verdict)
    })
}
