//! What `fix --current` is given: an add-on's values, or its description, in any form that people
//! have them in.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, bail, ensure};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::aws::Location;
use super::file::{TextFile, name_for};
use super::{conflict_message, documents};
use crate::addons::{Addon, Schema};
use crate::eks::desired::CurrentAddon;
use crate::eks::installed::{HealthIssue, InstalledAddon, PodIdentity};
use crate::text::printable::brief;
use crate::text::unknown;

const WHAT_TO_PASS: &str = "pass the output of `aws eks describe-addon`, or the values alone";

/// How the messages of the AWS CLI and of shells start. YAML reads many of them as a map.
const ERROR_STARTS: [&str; 12] = [
    "an error occurred",
    "aws: [error]",
    "aws: command not found",
    "aws: error",
    "bash:",
    "could not connect",
    "error ",
    "error:",
    "sh:",
    "unable to",
    "usage:",
    "zsh:",
];

/// A key at the top that no add-on has, and what has it.
const OTHER_OUTPUTS: [(&str, &str); 12] = [
    (
        "configurationSchema",
        "the output of `describe-addon-configuration`, which goes with --schema",
    ),
    ("$schema", "a schema, which goes with --schema"),
    ("addonVersions", "the output of `describe-addon-versions`"),
    ("addons", "a list of add-ons"),
    (
        "update",
        "the output of `update-addon` or `describe-update`",
    ),
    ("apiVersion", "a Kubernetes object"),
    ("clusters", "a list of clusters, or the output of `scan`"),
    ("Resources", "a CloudFormation template"),
    ("__type", "an error from AWS"),
    ("Error", "an error from AWS"),
    ("Message", "an error from AWS"),
    ("message", "an error from AWS"),
];

/// The `addon` in the answer of `describe-addon`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct DescribedAddon {
    addon_name: String,
    addon_arn: Option<String>,
    cluster_name: Option<String>,
    addon_version: Option<String>,
    namespace_config: Option<NamespaceConfig>,
    #[serde(default)]
    configuration_values: Value,
    service_account_role_arn: Option<String>,
    pod_identity_associations: Option<Vec<String>>,
    tags: Option<BTreeMap<String, String>>,
    status: Option<String>,
    health: Option<AddonHealth>,
}

/// A part of [`DescribedAddon`].
#[derive(Deserialize)]
struct NamespaceConfig {
    namespace: Option<String>,
}

/// A part of [`DescribedAddon`].
#[derive(Default, Deserialize)]
#[serde(default)]
struct AddonHealth {
    issues: Vec<Issue>,
}

/// A part of [`AddonHealth`].
#[derive(Default, Deserialize)]
#[serde(default)]
struct Issue {
    code: String,
    message: String,
}

/// Takes the values as JSON or YAML, or the output of `aws eks describe-addon`. Values are held against
/// `known`, which is for when no schema will judge them.
pub fn read(path: &Path, addon: &str, known: Option<&Addon>) -> anyhow::Result<CurrentAddon> {
    TextFile::read(path)
        .and_then(|file| parse(&file.text, addon, known))
        .with_context(|| format!("cannot use {}", name_for(path)))
}

fn parse(text: &str, addon: &str, known: Option<&Addon>) -> anyhow::Result<CurrentAddon> {
    let Some(first_line) = text.trim().lines().next() else {
        bail!(
            "it is empty, perhaps because the command that wrote it failed; write {{}} if the \
            add-on has no values"
        );
    };
    let lower_case = first_line.to_lowercase();
    ensure!(
        !ERROR_STARTS
            .iter()
            .any(|start| lower_case.starts_with(start)),
        "it is an error message ({}); {WHAT_TO_PASS}",
        brief(first_line, 120)
    );
    let document = only_document(text)?;
    if let Some((_, what)) = OTHER_OUTPUTS
        .iter()
        .find(|(key, _)| document.get(key).is_some())
    {
        bail!("it is {what}; {WHAT_TO_PASS}");
    }
    // The answer may be whole, or cut down with `--query`.
    let answer = document.get("addon").unwrap_or(&document);
    if answer.get("addonName").is_some() {
        let installed = describe(DescribedAddon::deserialize(answer)?)?;
        let described = &installed.name;
        ensure!(
            described == addon,
            "it describes the add-on {described}, not {addon}"
        );
        return Ok(CurrentAddon::Described(Box::new(installed)));
    }
    let values = as_map(
        answer
            .get("configurationValues")
            .unwrap_or(&document)
            .clone(),
    )?;
    check_keys(&values, known)?;
    Ok(CurrentAddon::Values(values))
}

/// A newer version may have keys that the catalogue lacks, so one that it knows is enough.
fn check_keys(values: &Value, known: Option<&Addon>) -> anyhow::Result<()> {
    let keys: Vec<_> = values.as_object().into_iter().flat_map(Map::keys).collect();
    if let Some(key) = keys.iter().find(|key| key.contains(char::is_whitespace)) {
        bail!(
            "{:?} is not a configuration key; {WHAT_TO_PASS}",
            brief(key, 120)
        );
    }
    if let (Some(addon), Some(first)) = (known, keys.first()) {
        ensure!(
            keys.iter().any(|key| addon.has_top_level_key(key)),
            "neither {:?} nor any other key in it is known to be one of {}'s; pass the output of `aws eks \
             describe-addon` or, if these are its values, add --schema",
            brief(first, 120),
            addon.name
        );
    }
    Ok(())
}

/// A schema that takes any key at its top would let any map pass for values.
pub fn check_against(values: &Value, schema: &Schema) -> anyhow::Result<()> {
    let listed = schema.keys_under(&[]);
    let keys: Vec<_> = values.as_object().into_iter().flat_map(Map::keys).collect();
    let has_listed_key = keys.iter().any(|key| listed.contains(&key.as_str()));
    let passes_unread = !listed.is_empty() && schema.find_errors(values).is_empty();
    ensure!(
        keys.is_empty() || has_listed_key || !passes_unread,
        "the add-on's schema lists no key of --current; {WHAT_TO_PASS}"
    );
    Ok(())
}

fn describe(answer: DescribedAddon) -> anyhow::Result<InstalledAddon> {
    let issues = answer.health.unwrap_or_default().issues.into_iter();
    let associations = answer.pod_identity_associations.iter().flatten();
    Ok(InstalledAddon {
        name: answer.addon_name,
        cluster: answer.cluster_name,
        region: answer
            .addon_arn
            .and_then(|arn| Location::from_arn(&arn).region),
        version: answer.addon_version,
        namespace: answer.namespace_config.and_then(|config| config.namespace),
        values: as_map(answer.configuration_values)?,
        role: answer
            .service_account_role_arn
            .filter(|role| !role.is_empty()),
        pod_identities: associations
            .map(|arn| PodIdentity::Unknown {
                id: association_id(arn).to_owned(),
            })
            .collect(),
        tags: answer.tags.unwrap_or_default(),
        status: answer.status,
        issues: issues
            .map(|issue| health_issue(issue.code, issue.message))
            .collect(),
        schema: None,
    })
}

pub(super) fn association_id(arn: &str) -> &str {
    arn.rsplit('/').next().unwrap_or(arn)
}

pub(super) fn health_issue(code: String, message: String) -> HealthIssue {
    HealthIssue {
        conflicts: conflict_message::read(&message),
        code,
        message,
    }
}

pub(super) fn only_document(text: &str) -> anyhow::Result<Value> {
    match documents::read_values_strictly(text)?.as_mut_slice() {
        [] => Ok(Value::Null),
        [document] => Ok(document.take()),
        _ => bail!("it has several documents, and must have one"),
    }
}

/// EKS returns the values as text, and the AWS CLI's text output spells their absence as `None`.
pub(super) fn as_map(values: Value) -> anyhow::Result<Value> {
    let values = match values {
        Value::String(text) if text == "None" => Value::Null,
        Value::String(text) => only_document(&text)?,
        other => other,
    };
    match values {
        Value::Null => Ok(Value::Object(Map::new())),
        Value::Object(_) => Ok(values),
        _ => bail!("configuration values must be a map; {WHAT_TO_PASS}"),
    }
}

/// The values of a resource, for which a marker may stand. None if they are no map.
pub(super) fn as_planned(values: &Value) -> Option<Value> {
    let is_unknown = values.as_str().is_some_and(unknown::is_in);
    let parsed = as_map(values.clone()).ok();
    parsed.or(is_unknown.then(|| values.clone()))
}
