//! A plan of Terraform or OpenTofu, as `show -json` prints it.
//!
//! Only the changes of the types that matter are read into values, one at a time, so that a large
//! plan takes little more memory than its text.
//!
//! See <https://developer.hashicorp.com/terraform/internals/json-format>.

mod access;
mod addon;
mod change;
mod configuration;
mod helm;
mod kubernetes;
mod manifest;
mod other_types;
mod typed;

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context, ensure};
use serde::Deserialize;
use serde_json::value::RawValue;

use self::access::{AccessResources, AccessType};
use self::change::{PlanAction, PlanChange};
use self::configuration::Configuration;
use super::attributes::text_if_set;
use super::{Options, TopLevel};
use crate::commands::check::{Declaration, DeployTool, Intent, PlannedChanges, PlannedWrite};

/// One item of `resource_changes`.
#[derive(Deserialize)]
struct ResourceChange<'t> {
    address: String,
    #[serde(default)]
    mode: String,
    #[serde(rename = "type")]
    type_name: String,
    #[serde(borrow)]
    change: &'t RawValue,
}

/// One item of `deferred_changes`, which a later plan is to make.
#[derive(Deserialize)]
struct Deferred<'t> {
    #[serde(borrow)]
    resource_change: ResourceChange<'t>,
}

/// When a write is sent, of the orders that Terraform may choose.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    Destroy,
    WholeObject,
    PartOfObject,
    /// A destroy with `create_before_destroy`.
    LateDestroy,
}

pub fn is_one(top: &TopLevel) -> bool {
    top.contains_key("resource_changes") || top.contains_key("format_version")
}

pub fn not_shown(what: &str, file: &str) -> String {
    let file = if file.starts_with('<') { "PLAN" } else { file };
    format!(
        "it is {what}; pass the output of `terraform show -json {file}` (or `tofu show \
         -json {file}`)"
    )
}

/// What to pass instead, if this is something else that Terraform prints.
pub fn other_output(text: &str, file: &str) -> Option<String> {
    let has = |words: &str| text.contains(words);
    if has(r#""encrypted_data""#) {
        Some(not_shown("an encrypted plan", file))
    } else if has(r#""@level""#) {
        Some(not_shown("the log of `plan -json`", "PLAN"))
    } else if has("will perform the following actions") || has("Your infrastructure matches") {
        Some(not_shown("a plan as text", "PLAN"))
    } else if has(r#""terraform_version""#) && has(r#""lineage""#) {
        Some(not_shown("a state", "PLAN"))
    } else if has(r#""format_version""#) && !text.trim_start().starts_with('{') {
        Some(
            "it has other text before the plan; with setup-terraform, set `terraform_wrapper: \
         false`"
                .to_owned(),
        )
    } else {
        None
    }
}

fn list_at<'t, T: Deserialize<'t>>(top: &TopLevel<'t>, key: &str) -> anyhow::Result<Vec<T>> {
    let text = top.get(key).map_or("null", |list| list.get());
    // The parser's message could quote a sensitive value.
    let list: Option<Vec<T>> = serde_json::from_str(text)
        .ok()
        .with_context(|| format!("its `{key}` do not have the format of a plan"))?;
    Ok(list.unwrap_or_default())
}

/// Returns the names from `--resolve` that belong to its resources.
pub fn read(
    top: &TopLevel,
    file: &Arc<str>,
    options: &Options,
    changes: &mut PlannedChanges,
) -> anyhow::Result<BTreeSet<String>> {
    check_is_whole_plan(top)?;
    let mut resources: Vec<ResourceChange> = list_at(top, "resource_changes")?;
    let deferred: Vec<Deferred> = list_at(top, "deferred_changes")?;
    resources.extend(
        deferred
            .into_iter()
            .map(|deferred| deferred.resource_change),
    );

    // The configuration is large, and seldom needed.
    let text = top.get("configuration").copied();
    let configuration = LazyCell::new(|| Configuration::read(text));
    let has_provisioners = text.is_some_and(|text| text.get().contains(r#""provisioners""#));
    let mut access = AccessResources::default();
    let mut addons = Vec::new();
    let mut writes: Vec<(Phase, PlannedWrite)> = Vec::new();
    let mut resolvable = BTreeSet::new();
    for resource in &resources {
        let ResourceChange {
            address, type_name, ..
        } = resource;
        if resource.mode == "data" {
            access.add_data_source(type_name);
            continue;
        }
        let resolved = change::select_resolved(address, &options.resolved);
        resolvable.extend(
            resolved
                .keys()
                .map(|attribute| format!("{address}.{attribute}")),
        );
        let provider = Provider::new(type_name);
        if provider == Provider::Unrelated && !has_provisioners {
            continue;
        }
        let malformed = || format!("the change of {address} does not have the format of a plan");
        let actions = PlanAction::all_in(resource.change).with_context(malformed)?;
        let declaration = Declaration {
            address: Some(address.clone()),
            resource_type: type_name.as_str().into(),
            ..Declaration::in_file(file, DeployTool::Terraform)
        };
        if has_provisioners {
            changes.opaque.extend(other_types::classify_provisioners(
                &configuration,
                &actions,
                &declaration,
            ));
        }
        let read_change = || PlanChange::read(resource.change, &resolved).with_context(malformed);
        if let Provider::Access(access_type) = provider {
            access.add(
                access_type,
                &actions,
                read_change,
                declaration,
                &configuration,
            )?;
            continue;
        }
        if provider == Provider::PodIdentity {
            changes
                .pod_identities
                .extend(text_if_set(&read_change()?.after, "/service_account"));
        }
        if matches!(provider, Provider::Unrelated | Provider::PodIdentity) || actions.is_empty() {
            continue;
        }
        let change = read_change()?;
        for action in &actions {
            let sent = match provider {
                Provider::Kubernetes => kubernetes::build_write(*action, &change, &declaration)
                    .map(|write| write.into_iter().collect()),
                Provider::Helm => helm::read(*action, &change, &declaration, changes),
                Provider::Addon => {
                    addons.extend(addon::read_addon(
                        *action,
                        &actions,
                        &change,
                        &declaration,
                        &configuration,
                    ));
                    Ok(Vec::new())
                }
                Provider::Other
                | Provider::Access(_)
                | Provider::PodIdentity
                | Provider::Unrelated => Ok(Vec::new()),
            };
            let sent: Vec<_> = sent.with_context(|| address.clone())?;
            writes.extend(
                sent.into_iter()
                    .map(|write| (Phase::new(&write, &actions), write)),
            );
        }
        if provider == Provider::Other {
            changes
                .opaque
                .extend(other_types::classify(&change, declaration));
        }
    }
    writes.sort_by(|(left, _), (right, _)| left.cmp(right));
    for (_, write) in writes {
        changes.add_write(write);
    }
    let earlier_clusters = changes.new_clusters.len();
    access.add_to(changes, &configuration);
    // A cluster's id is not known until it exists.
    for addon in addons
        .iter_mut()
        .filter(|addon| addon.cluster.name.is_none())
    {
        addon.cluster.name = changes.new_clusters.get(earlier_clusters).cloned();
    }
    changes.addons.append(&mut addons);
    Ok(resolvable)
}

/// Which reader a type of resource goes to.
#[derive(Clone, Copy, PartialEq)]
enum Provider {
    Access(AccessType),
    Addon,
    PodIdentity,
    Helm,
    Kubernetes,
    /// A type that can write to a cluster, and has no reader.
    Other,
    Unrelated,
}

impl Provider {
    fn new(type_name: &str) -> Self {
        if let Some(access_type) = AccessType::new(type_name) {
            Self::Access(access_type)
        } else if addon::ADDONS.contains(&type_name) {
            Self::Addon
        } else if addon::POD_IDENTITIES.contains(&type_name) {
            Self::PodIdentity
        } else if type_name == helm::RELEASE {
            Self::Helm
        } else if kubernetes::is_known(type_name) {
            Self::Kubernetes
        } else if other_types::may_write_to_cluster(type_name) {
            Self::Other
        } else {
            Self::Unrelated
        }
    }
}

fn check_is_whole_plan(top: &TopLevel) -> anyhow::Result<()> {
    let to_text = |key: &str| top.get(key).map(|value| value.get());
    let is_plan = ["planned_values", "resource_changes", "configuration"]
        .iter()
        .any(|key| top.contains_key(*key));
    ensure!(
        is_plan,
        not_shown("a state, as `show -json` prints it with no file", "PLAN")
    );
    ensure!(
        to_text("errored") != Some("true"),
        "planning failed, so it lacks some changes; fix the error, and plan again"
    );
    let version = to_text("format_version").unwrap_or(r#""1."#);
    ensure!(
        version.starts_with(r#""0."#) || version.starts_with(r#""1."#),
        "its format_version is {version}, and only version 1 is known"
    );
    Ok(())
}

impl Phase {
    fn new(write: &PlannedWrite, actions: &[PlanAction]) -> Self {
        match write.intent {
            Intent::Destroy if actions.first() == Some(&PlanAction::Create) => Self::LateDestroy,
            Intent::Destroy => Self::Destroy,
            Intent::Join => Self::PartOfObject,
            Intent::Create
            | Intent::CreateOrUpdate
            | Intent::CreateOrUpdateIfChanged
            | Intent::AddMappings
            | Intent::Update => Self::WholeObject,
        }
    }
}
