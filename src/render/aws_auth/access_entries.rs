//! Access entries as AWS CLI commands or Terraform.

use std::collections::HashSet;

use minijinja::{Error, context};
use serde_json::json;

use super::migration::{detail_of, notice_of, words_of_gap};
use crate::aws_auth::access_entries::{
    Names, NewEntry, Plan, Principal, Progress, Step, TypeBasis,
};
use crate::aws_auth::{ExistingEntry, Mapping};
use crate::commands::connection_flags::Reach;
use crate::engine::finding::Finding;
use crate::policy::AuthenticationMode;
use crate::render::finding::Words;
use crate::render::{Output, connection_flags, names, templates};
use crate::text::printable::is_unprintable;

/// The tool that the entries are written for.
#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    AwsCli,
    Terraform,
}

/// Writes the code for one plan.
struct Writer<'w> {
    format: Format,
    reach: &'w Reach,
    /// Those of the Terraform resources so far.
    resource_names: HashSet<String>,
}

pub fn render(plan: &Plan, format: Format, reach: &Reach) -> anyhow::Result<Output> {
    let mut writer = Writer {
        format,
        reach,
        resource_names: HashSet::new(),
    };
    let mut migrated = Vec::new();
    let mut flawed = Vec::new();
    let mut entries = Vec::new();
    for step in &plan.steps {
        let note = note_on(step);
        match &step.progress {
            Progress::Migrated(_) => migrated.push(note),
            Progress::Incomplete { entry, missing } => {
                flawed.push(context! { note, commands => writer.complete(entry, missing)? });
            }
            Progress::WrongType { entry, .. } => {
                flawed.push(context! { note, commands => writer.delete(entry)? });
            }
            Progress::ToCreate(entry) => entries.push(context! {
                note => (entry.type_basis != TypeBasis::Mapping).then_some(note),
                is_guess => is_guess(step),
                code => writer.create(entry, &step.mapping)?,
            }),
            Progress::NoEquivalent => {}
        }
    }
    let freed = plan.steps.iter().filter(|step| step.frees_mapping());
    let variables = context! {
        has_facts => plan.mode.is_some(),
        mode_notice => plan.mode.and_then(notice_of),
        mode_must_change => plan.mode == Some(AuthenticationMode::ConfigMap),
        is_terraform => format == Format::Terraform,
        region => reach.region,
        profile => reach.profile,
        cluster => reach.cluster,
        settings => connection_flags::for_aws(reach),
        gaps => Vec::from_iter(plan.gaps.iter().map(words_of_gap)),
        migrated,
        flawed,
        entries,
        replaced_arns => Vec::from_iter(freed.map(|step| &step.mapping.arn)),
    };
    let page = include_str!("../templates/access-entries.txt.j2");
    Ok(Output::Verbatim(templates::fill(page, variables)?))
}

/// For a violation in the text, from which the entries may lack what its author meant.
pub fn warning_of(finding: &Finding) -> String {
    format!("warning: [{}] {}", finding.rule, Words::of(finding).what)
}

/// What must be seen even if the output goes straight to a file or a shell.
pub fn warnings_on(plan: &Plan) -> Vec<String> {
    let of_mode = plan.mode.and_then(notice_of).map(str::to_owned);
    let is_about_to_be_lost =
        |step: &&Step| step.has_gap && matches!(step.progress, Progress::ToCreate(_));
    let loss_of = |step: &Step| {
        let principal = names::principal(&step.mapping);
        format!("{principal}: its entry gives less than its mapping; see \"No equivalent\"")
    };
    let losses = plan.steps.iter().filter(is_about_to_be_lost).map(loss_of);
    let guesses = plan.steps.iter().filter(|step| is_guess(step)).map(note_on);
    let all = of_mode.into_iter().chain(losses).chain(guesses);
    all.map(|words| format!("warning: {words}")).collect()
}

fn is_guess(step: &Step) -> bool {
    matches!(&step.progress, Progress::ToCreate(entry) if matches!(entry.type_basis, TypeBasis::Guess(_)))
}

fn note_on(step: &Step) -> String {
    let principal = names::principal(&step.mapping);
    match detail_of(step) {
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
            ..self.variables_of(&entry.principal, &entry.names)
        };
        let template = match self.format {
            Format::AwsCli => include_str!("../templates/access-entry.sh.j2"),
            Format::Terraform => include_str!("../templates/access-entry.tf.j2"),
        };
        templates::fill(template, variables)
    }

    /// An update replaces the entry's names, so it repeats those that are there.
    fn complete(&self, entry: &ExistingEntry, missing: &Names) -> Result<Vec<String>, Error> {
        let grants = entry.grants.clone().unwrap_or_default();
        let names = Names {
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

    fn delete(&self, entry: &ExistingEntry) -> Result<Vec<String>, Error> {
        self.commands_on(entry, "delete", &Names::default())
    }

    /// With an empty `action`, only the policy is associated.
    ///
    /// There are none for Terraform, whose definition of an existing entry is elsewhere, if it has one.
    fn commands_on(
        &self,
        entry: &ExistingEntry,
        action: &str,
        names: &Names,
    ) -> Result<Vec<String>, Error> {
        if self.format == Format::Terraform {
            return Ok(Vec::new());
        }
        let principal = Principal::Arn(entry.principal_arn.clone());
        let variables = context! { action, ..self.variables_of(&principal, names) };
        let script = templates::fill(include_str!("../templates/access-entry.sh.j2"), variables)?;
        Ok(script.lines().map(str::to_owned).collect())
    }

    fn variables_of(&self, principal: &Principal, names: &Names) -> minijinja::Value {
        let (principal_arn, role_name) = match principal {
            Principal::Arn(arn) => (arn.as_str(), ""),
            Principal::RoleNamed(name) => ("", name.as_str()),
        };
        // A merged context takes `none` for undefined, so what is absent is empty.
        context! {
            cluster => self.reach.cluster.as_deref().unwrap_or_default(),
            settings => connection_flags::for_aws(self.reach),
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
fn input_json(names: &Names) -> Option<String> {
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
