//! What `aws-auth access-entries` prints.

use minijinja::context;

use super::entry_code::{Writer, list_cure};
use super::migration::{describe_detail, describe_notice, words_of_gap};
use crate::aws_auth::access_entries::{MigrationProgress, MigrationStep, Plan, TypeBasis};
use crate::commands::connection_flags::ConnectionFlags;
use crate::engine::finding::Finding;
use crate::policy::AuthenticationMode;
use crate::render::finding::Message;
use crate::render::{Output, connection_flags, names, templates};

/// The tool that the entries are written for.
#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum EntriesFormat {
    AwsCli,
    Terraform,
    TerraformModule,
    Cloudformation,
}

pub fn render(
    plan: &Plan,
    format: EntriesFormat,
    flags: &ConnectionFlags,
) -> anyhow::Result<Output> {
    let mut writer = Writer::new(format, flags);
    let mut migrated = Vec::new();
    let mut flawed = Vec::new();
    let mut entries = Vec::new();
    for step in &plan.steps {
        let note = note_on(step);
        match &step.progress {
            MigrationProgress::Migrated(_) => migrated.push(note),
            // Any other tool gets no code, since its definition of the entry is elsewhere, if it has one.
            MigrationProgress::Incomplete { .. } | MigrationProgress::WrongType { .. } => {
                let commands = if format == EntriesFormat::AwsCli {
                    list_cure(step, flags)?
                } else {
                    Vec::new()
                };
                flawed.push(context! { note, commands });
            }
            MigrationProgress::ToCreate(entry) => entries.push(context! {
                note => if entry.type_basis == TypeBasis::Mapping { "" } else { &note },
                is_guess => is_guess(step),
                ..writer.create(entry, &step.mapping)?
            }),
            MigrationProgress::NoEquivalent => {}
        }
    }
    let freed = plan.steps.iter().filter(|step| step.frees_mapping());
    let variables = context! {
        has_facts => plan.mode.is_some(),
        mode_notice => plan.mode.and_then(describe_notice),
        mode_must_change => plan.mode == Some(AuthenticationMode::ConfigMap),
        format,
        region => flags.region,
        profile => flags.profile,
        cluster => flags.cluster,
        settings => connection_flags::for_aws(flags),
        gaps => plan.gaps.iter().map(words_of_gap).collect::<Vec<_>>(),
        migrated,
        flawed,
        entries,
        replaced_arns => freed.map(|step| &step.mapping.arn).collect::<Vec<_>>(),
    };
    let page = include_str!("../templates/access-entries.txt.j2");
    Ok(Output::Verbatim(templates::fill(page, variables)?))
}

/// The warning for a violation in the text, because of which the entries may lack what its author
/// meant.
pub fn describe_warning(finding: &Finding) -> String {
    format!("warning: [{}] {}", finding.rule, Message::new(finding).what)
}

/// What must be seen even if the output goes straight to a file or a shell.
pub fn warnings_on(plan: &Plan) -> Vec<String> {
    let of_mode = plan.mode.and_then(describe_notice).map(str::to_owned);
    let is_about_to_be_lost = |step: &&MigrationStep| {
        step.has_gap && matches!(step.progress, MigrationProgress::ToCreate(_))
    };
    let loss_of = |step: &MigrationStep| {
        let principal = names::principal(&step.mapping);
        format!("{principal}: its entry gives less than its mapping; see \"No equivalent\"")
    };
    let losses = plan.steps.iter().filter(is_about_to_be_lost).map(loss_of);
    let guesses = plan.steps.iter().filter(|step| is_guess(step)).map(note_on);
    let all = of_mode.into_iter().chain(losses).chain(guesses);
    all.map(|words| format!("warning: {words}")).collect()
}

fn is_guess(step: &MigrationStep) -> bool {
    matches!(&step.progress, MigrationProgress::ToCreate(entry) if matches!(entry.type_basis, TypeBasis::Guess(_)))
}

fn note_on(step: &MigrationStep) -> String {
    let principal = names::principal(&step.mapping);
    match describe_detail(step) {
        Some(detail) => format!("{principal}: {detail}"),
        None => principal,
    }
}
