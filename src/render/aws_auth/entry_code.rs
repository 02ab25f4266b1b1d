//! The code that creates or mends one access entry, for each tool.

use std::collections::HashSet;

use heck::ToUpperCamelCase;
use minijinja::{Error, context};
use serde_json::json;

use super::access_entries::EntriesFormat;
use crate::aws_auth::access_entries::{
    EntryNames, MigrationProgress, MigrationStep, NewEntry, Principal,
};
use crate::aws_auth::{AccessEntry, Mapping};
use crate::commands::connection_flags::ConnectionFlags;
use crate::render::{connection_flags, templates};
use crate::text::printable::is_unprintable;

const COMMANDS: &str = include_str!("../templates/access-entry.sh.j2");

/// Writes the code for the entries of one cluster.
pub(super) struct Writer<'w> {
    format: EntriesFormat,
    flags: &'w ConnectionFlags,
    /// The names of the resources so far.
    resource_names: HashSet<String>,
}

/// The commands after which the mapping's entry gives all that an entry can. Each runs only if the one
/// before it has worked.
pub(super) fn list_cure(
    step: &MigrationStep,
    flags: &ConnectionFlags,
) -> Result<Vec<String>, Error> {
    let writer = Writer::new(EntriesFormat::AwsCli, flags);
    let commands = match &step.progress {
        MigrationProgress::ToCreate(entry) => writer.list_creates(entry)?,
        MigrationProgress::Incomplete { entry, missing } => writer.list_updates(entry, missing)?,
        MigrationProgress::WrongType {
            entry,
            replacement: Some(replacement),
            ..
        } => {
            let delete = writer.list_commands(
                "delete",
                &Principal::Arn(entry.principal_arn.clone()),
                &EntryNames::default(),
                "",
            )?;
            [delete, writer.list_creates(replacement)?].concat()
        }
        MigrationProgress::WrongType { .. }
        | MigrationProgress::Migrated(_)
        | MigrationProgress::NoEquivalent => Vec::new(),
    };
    Ok(commands.join(" &&\n").lines().map(str::to_owned).collect())
}

impl<'w> Writer<'w> {
    pub fn new(format: EntriesFormat, flags: &'w ConnectionFlags) -> Self {
        Self {
            format,
            flags,
            resource_names: HashSet::new(),
        }
    }

    /// The variables of a new entry: its `code`, and the name of any role whose ARN must be looked up.
    pub fn create(
        &mut self,
        entry: &NewEntry,
        mapping: &Mapping,
    ) -> Result<minijinja::Value, Error> {
        let variables = context! {
            resource_name => self.new_resource_name(mapping),
            ..self.list_variables(&entry.principal, &entry.names, &entry.entry_type.to_string())
        };
        let code = match self.format {
            EntriesFormat::AwsCli => self.list_creates(entry)?.join("\n"),
            EntriesFormat::Terraform => templates::fill(
                include_str!("../templates/access-entry.tf.j2"),
                variables.clone(),
            )?,
            EntriesFormat::TerraformModule => templates::fill(
                include_str!("../templates/access-entry.module.tf.j2"),
                variables.clone(),
            )?,
            EntriesFormat::Cloudformation => templates::fill(
                include_str!("../templates/access-entry.yaml.j2"),
                variables.clone(),
            )?,
        };
        Ok(context! { code, ..variables })
    }

    fn list_creates(&self, entry: &NewEntry) -> Result<Vec<String>, Error> {
        self.list_commands(
            "create",
            &entry.principal,
            &entry.names,
            &entry.entry_type.to_string(),
        )
    }

    /// An update replaces the entry's names, so it repeats those that are there.
    fn list_updates(
        &self,
        entry: &AccessEntry,
        missing: &EntryNames,
    ) -> Result<Vec<String>, Error> {
        let grants = entry.grants.clone().unwrap_or_default();
        let names = EntryNames {
            username: missing.username.clone().or(grants.username),
            groups: grants
                .groups
                .into_iter()
                .chain(missing.groups.clone())
                .collect(),
            admin_policy: missing.admin_policy.clone(),
        };
        let action = if missing.groups.is_empty() && missing.username.is_none() {
            ""
        } else {
            "update"
        };
        self.list_commands(
            action,
            &Principal::Arn(entry.principal_arn.clone()),
            &names,
            "",
        )
    }

    /// With an empty `action`, only the policy is associated.
    fn list_commands(
        &self,
        action: &str,
        principal: &Principal,
        names: &EntryNames,
        entry_type: &str,
    ) -> Result<Vec<String>, Error> {
        let script = templates::fill(
            COMMANDS,
            context! { action, ..self.list_variables(principal, names, entry_type) },
        )?;
        Ok(script.lines().map(str::to_owned).collect())
    }

    fn list_variables(
        &self,
        principal: &Principal,
        names: &EntryNames,
        entry_type: &str,
    ) -> minijinja::Value {
        let (principal_arn, role_name) = match principal {
            Principal::Arn(arn) => (arn.as_str(), ""),
            Principal::RoleNamed(name) => ("", name.as_str()),
        };
        // A merged context takes `none` for undefined, so what is absent is empty.
        context! {
            cluster => self.flags.cluster.as_deref().unwrap_or_default(),
            settings => connection_flags::for_aws(self.flags),
            entry_type,
            principal_arn,
            role_name,
            username => names.username.as_deref().unwrap_or_default(),
            groups => names.groups,
            admin_policy => names.admin_policy.as_deref().unwrap_or_default(),
            input_json => input_json(names).unwrap_or_default(),
        }
    }

    /// `role_admin`, or `RoleAdmin` in a template, with a number if that is taken.
    fn new_resource_name(&mut self, mapping: &Mapping) -> String {
        let id = mapping.id();
        let resource = id.rsplit(':').next().unwrap_or_default();
        let mut name = resource.replace(|character: char| !character.is_ascii_alphanumeric(), "_");
        let mut separator = "-";
        if self.format == EntriesFormat::Cloudformation {
            (name, separator) = (name.to_upper_camel_case(), "X");
        }
        while self.resource_names.contains(&name) {
            name = format!("{name}{separator}{}", self.resource_names.len());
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
