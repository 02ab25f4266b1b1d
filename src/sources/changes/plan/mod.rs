//! A plan of Terraform or OpenTofu, as `show -json` prints it.
//!
//! Only the changes of the types that matter are read into values, one at a time, so that a large
//! plan takes little more memory than its text.
//!
//! See <https://developer.hashicorp.com/terraform/internals/json-format>.

mod change;
mod configuration;
mod eks;
mod kubernetes;
mod manifest;

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context, ensure};
use serde::Deserialize;
use serde_json::value::RawValue;

use self::change::{PlanAction, PlanChange};
use super::TopLevel;
use crate::commands::check::{
    CheckNote, Declaration, DeployTool, Intent, PlannedChanges, PlannedWrite,
};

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
        .with_context(|| format!("its `{key}` are not those of a plan"))?;
    Ok(list.unwrap_or_default())
}

pub fn read(top: &TopLevel, file: Arc<str>, changes: &mut PlannedChanges) -> anyhow::Result<()> {
    check_is_whole_plan(top)?;
    let mut resources: Vec<ResourceChange> = list_at(top, "resource_changes")?;
    let deferred: Vec<Deferred> = list_at(top, "deferred_changes")?;
    resources.extend(
        deferred
            .into_iter()
            .map(|deferred| deferred.resource_change),
    );

    let mut writes: Vec<(Phase, PlannedWrite)> = Vec::new();
    let mut unjudged_types = BTreeSet::new();
    let mut of_eks = eks::EksResources::new(top);
    for resource in resources
        .into_iter()
        .filter(|resource| resource.mode != "data")
    {
        let mut known_types = kubernetes::TYPES.iter().chain(&eks::TYPES);
        let known_type = known_types.find(|known| **known == resource.type_name);
        if known_type.is_none() && !kubernetes::may_write_objects(&resource.type_name) {
            continue;
        }
        let malformed = || format!("the change of {} is not that of a plan", resource.address);
        let actions = PlanAction::all_in(resource.change).with_context(malformed)?;
        let Some(type_name) = known_type else {
            unjudged_types.extend((!actions.is_empty()).then_some(resource.type_name));
            continue;
        };
        if actions.is_empty() && *type_name != eks::ACCESS_ENTRY {
            continue;
        }
        let change = PlanChange::read(resource.change).with_context(malformed)?;
        let declaration = Declaration {
            file: file.clone(),
            address: Some(resource.address.clone()),
            line: None,
            tool: DeployTool::Terraform(type_name),
            only_if: None,
        };
        if eks::TYPES.contains(type_name) {
            of_eks.add(type_name, &actions, &change, declaration);
            continue;
        }
        for action in &actions {
            let write = kubernetes::build_write(type_name, *action, &change, &declaration);
            let write = write.with_context(|| resource.address.clone())?;
            writes.extend(write.map(|write| (Phase::new(&write, &actions), write)));
        }
    }
    writes.sort_by(|(left, _), (right, _)| left.cmp(right));
    changes
        .writes
        .extend(writes.into_iter().map(|(_, write)| write));
    of_eks.add_to(changes);
    if !unjudged_types.is_empty() {
        changes.own_notes.push(CheckNote::TypesNotJudged(
            unjudged_types.into_iter().collect::<Vec<_>>(),
        ));
    }
    Ok(())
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
        "planning failed, so it lacks some changes; mend that, and plan again"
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
            | Intent::Update => Self::WholeObject,
        }
    }
}
