//! Access entries as AWS CLI commands or Terraform.

use std::collections::HashSet;

use minijinja::{Error, context};
use serde_json::json;

use super::migration::{describe_detail, describe_notice, words_of_gap};
use crate::aws_auth::access_entries::{
    EntryNames, MigrationProgress, MigrationStep, NewEntry, Plan, Principal, TypeBasis,
};
use crate::aws_auth::{AccessEntry, Mapping};
use crate::commands::connection_flags::ConnectionFlags;
use crate::engine::finding::Finding;
use crate::policy::AuthenticationMode;
use crate::render::finding::Message;
use crate::render::{Output, connection_flags, names, templates};
use crate::text::printable::is_unprintable;

/// The tool that the entries are written for.
#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum EntriesFormat {
    AwsCli,
    Terraform,
}

/// Writes the code for one plan.
struct Writer<'w> {
    format: EntriesFormat,
    flags: &'w ConnectionFlags,
    /// The names of the Terraform resources so far.
    resource_names: HashSet<String>,
}

pub fn render(
    plan: &Plan,
    format: EntriesFormat,
    flags: &ConnectionFlags,
) -> anyhow::Result<Output> {
    let mut writer = Writer {
        format,
        flags,
        resource_names: HashSet::new(),
    };
    let mut migrated = Vec::new();
    let mut flawed = Vec::new();
    let mut entries = Vec::new();
    for step in &plan.steps {
        let note = note_on(step);
        match &step.progress {
            MigrationProgress::Migrated(_) => migrated.push(note),
            MigrationProgress::Incomplete { entry, missing } => {
                flawed.push(context! { note, commands => writer.complete(entry, missing)? });
            }
            MigrationProgress::WrongType { entry, .. } => {
                flawed.push(context! { note, commands => writer.delete(entry)? });
            }
            MigrationProgress::ToCreate(entry) => entries.push(context! {
                note => (entry.type_basis != TypeBasis::Mapping).then_some(note),
                is_guess => is_guess(step),
                code => writer.create(entry, &step.mapping)?,
            }),
            MigrationProgress::NoEquivalent => {}
        }
    }
    let freed = plan.steps.iter().filter(|step| step.frees_mapping());
    let variables = context! {
        has_facts => plan.mode.is_some(),
        mode_notice => plan.mode.and_then(describe_notice),
        mode_must_change => plan.mode == Some(AuthenticationMode::ConfigMap),
        is_terraform => format == EntriesFormat::Terraform,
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

impl Writer<'_> {
    fn create(&mut self, entry: &NewEntry, mapping: &Mapping) -> Result<String, Error> {
        let variables = context! {
            action => "create",
            entry_type => entry.entry_type.to_string(),
            resource_name => self.new_resource_name(mapping),
            ..self.list_variables(&entry.principal, &entry.names)
        };
        let template = match self.format {
            EntriesFormat::AwsCli => include_str!("../templates/access-entry.sh.j2"),
            EntriesFormat::Terraform => include_str!("../templates/access-entry.tf.j2"),
        };
        templates::fill(template, variables)
    }

    /// An update replaces the entry's names, so it repeats those that are there.
    fn complete(&self, entry: &AccessEntry, missing: &EntryNames) -> Result<Vec<String>, Error> {
        let grants = entry.grants.clone().unwrap_or_default();
        let names = EntryNames {
            username: grants.username,
            groups: grants
                .groups
                .into_iter()
                .chain(missing.groups.clone())
                .collect(),
            admin_policy: missing.admin_policy.clone(),
        };
        let action = if missing.groups.is_empty() {
            ""
        } else {
            "update"
        };
        self.commands_on(entry, action, &names)
    }

    fn delete(&self, entry: &AccessEntry) -> Result<Vec<String>, Error> {
        self.commands_on(entry, "delete", &EntryNames::default())
    }

    /// The commands that change an existing entry. With an empty `action`, only the policy is
    /// associated. Terraform gets none, since its definition of the entry is elsewhere, if it has
    /// one.
    fn commands_on(
        &self,
        entry: &AccessEntry,
        action: &str,
        names: &EntryNames,
    ) -> Result<Vec<String>, Error> {
        if self.format == EntriesFormat::Terraform {
            return Ok(Vec::new());
        }
        let principal = Principal::Arn(entry.principal_arn.clone());
        let variables = context! { action, ..self.list_variables(&principal, names) };
        let script = templates::fill(include_str!("../templates/access-entry.sh.j2"), variables)?;
        Ok(script.lines().map(str::to_owned).collect())
    }

    fn list_variables(&self, principal: &Principal, names: &EntryNames) -> minijinja::Value {
        let (principal_arn, role_name) = match principal {
            Principal::Arn(arn) => (arn.as_str(), ""),
            Principal::RoleNamed(name) => ("", name.as_str()),
        };
        // A merged context takes `none` for undefined, so what is absent is empty.
        context! {
            cluster => self.flags.cluster.as_deref().unwrap_or_default(),
            settings => connection_flags::for_aws(self.flags),
            principal_arn,
            role_name,
            username => names.username.as_deref().unwrap_or_default(),
            groups => names.groups,
            admin_policy => names.admin_policy.as_deref().unwrap_or_default(),
            input_json => input_json(names).unwrap_or_default(),
        }
    }

    /// `role_admin`, or with a number if that is taken.
    fn new_resource_name(&mut self, mapping: &Mapping) -> String {
        let id = mapping.id();
        let resource = id.rsplit(':').next().unwrap_or_default();
        let mut name = resource.replace(|character: char| !character.is_ascii_alphanumeric(), "_");
        if self.resource_names.contains(&name) {
            name = format!("{name}-{}", self.resource_names.len());
        }
        self.resource_names.insert(name.clone());
        name
    }
}

/// The names as `--cli-input-json`, if one of them cannot be an argument. The AWS CLI takes a value
/// that starts with a dash for an option, with a bracket for JSON, and with `file://` for a file.
fn input_json(names: &EntryNames) -> Option<String> {
    let can_be_argument = |name: &String| {
        !name.starts_with(['-', '[']) && !name.contains("://") && !name.contains(is_unprintable)
    };
    let mut all = names.username.iter().chain(&names.groups);
    if all.all(can_be_argument) {
        return None;
    }
    let mut input = json!({"kubernetesGroups": names.groups});
    if let Some(username) = &names.username {
        input["username"] = json!(username);
    }
    Some(input.to_string())
}
