//! Where a planned change is, and why it fails or cannot be judged.

use crate::addons::SchemaError;
use crate::commands::check::{
    ApplyError, CheckedChange, ClusterId, Declaration, DeployTool, UnknownReason,
};
use crate::k8s::server::FieldConflict;
use crate::render::names;
use crate::render::prose::list_first;
use crate::text::unknown;

pub const NAMES_SHOWN: usize = 10;
const CONFLICTS_SHOWN: usize = 5;

/// `plan.json: aws_eks_addon.cni`, `stack.yaml:12: Cni` or `all.yaml:3`.
pub fn describe_place(declaration: &Declaration) -> String {
    let line = declaration
        .line
        .map(|line| format!(":{line}"))
        .unwrap_or_default();
    let address = declaration
        .address
        .as_ref()
        .map(|address| format!(": {address}"));
    format!("{}{line}{}", declaration.file, address.unwrap_or_default())
}

pub fn format_address(declaration: &Declaration) -> String {
    declaration
        .address
        .clone()
        .unwrap_or_else(|| describe_place(declaration))
}

pub fn describe_subject(outcome: &CheckedChange) -> String {
    let subject = &outcome.subject;
    if unknown::is_in(&subject.kind) {
        "an object that is not known yet".to_owned()
    } else if subject.is_addon() {
        format!("the add-on {}", subject.name)
    } else {
        subject.to_string()
    }
}

pub fn describe_conflicts(conflicts: &[FieldConflict]) -> String {
    let spell = |conflict: &FieldConflict| {
        format!(
            "\"{}\" on {}",
            names::manager(&conflict.manager),
            conflict.path
        )
    };
    list_first(
        &conflicts.iter().map(spell).collect::<Vec<_>>(),
        CONFLICTS_SHOWN,
    )
}

pub fn describe_failure(failure: &ApplyError, outcome: &CheckedChange) -> String {
    let declaration = &outcome.declaration;
    match failure {
        ApplyError::AlreadyExists if outcome.subject.is_addon() => format!(
            "EKS has the add-on already, so the create fails. Import it into {}.",
            format_address(declaration)
        ),
        ApplyError::AlreadyExists => format!(
            "The object already exists, so the create fails. Import it into {}, or manage \
             only a part of it, as kubernetes_config_map_v1_data does.",
            format_address(declaration)
        ),
        ApplyError::BadValues(errors) => {
            let spell = |error: &SchemaError| format!(" {}: {}.", error.key, error.message);
            let details: String = errors.iter().take(NAMES_SHOWN).map(spell).collect();
            format!("The values do not fit the add-on's schema, so EKS refuses them.{details}")
        }
        ApplyError::Conflicts(conflicts) => format!(
            "The apply is not forced, and conflicts with {}. Any finding here is what the \
             guard would say if it were.",
            describe_conflicts(conflicts)
        ),
    }
}

fn describe_cluster(cluster: &ClusterId) -> String {
    let parts = [
        ("", &cluster.name),
        ("in ", &cluster.region),
        ("of account ", &cluster.account),
    ];
    let known = parts
        .into_iter()
        .filter_map(|(lead, part)| Some(format!("{lead}{}", part.as_ref()?)));
    known.collect::<Vec<_>>().join(" ")
}

fn describe_unresolved(names: &[String], declaration: &Declaration, consequence: &str) -> String {
    let listed = list_first(names, NAMES_SHOWN);
    match declaration.tool {
        DeployTool::CloudFormation => {
            format!("Unresolved: {listed}, {consequence}. Pass --resolve NAME=VALUE for each.")
        }
        DeployTool::Terraform(_) | DeployTool::Kubectl | DeployTool::Unknown => format!(
            "Known only after apply: {listed}, {consequence}. Apply what that comes from \
             first (-target), or leave this resource out with --skip."
        ),
    }
}

pub fn describe_unknown(unknown: &UnknownReason, outcome: &CheckedChange) -> String {
    match unknown {
        UnknownReason::Unresolved(names) => {
            describe_unresolved(names, &outcome.declaration, "on which the verdict depends")
        }
        UnknownReason::UnknownObject(names) => describe_unresolved(
            names,
            &outcome.declaration,
            "so the object could be a guarded one",
        ),
        UnknownReason::NotThere => {
            "It is not in the cluster or dump that was read. Check against the cluster that \
         this is for, or a whole dump of it."
                .to_owned()
        }
        UnknownReason::OtherCluster { planned, read } => format!(
            "It is for the cluster {}, and the one that was read is {}. Pick another with \
             --context, or leave this resource out with --skip.",
            describe_cluster(planned),
            describe_cluster(read)
        ),
        UnknownReason::NewCluster(name) => format!(
            "It is for the cluster {name}, which this plan creates, and so not for the one that \
         was read. Leave it out with --skip."
        ),
        UnknownReason::ObjectsNotRecognised => {
            "None of its objects was recognised, and `fieldguard scan` shows edits to objects \
         of EKS's that may be its own. --aws tells its namespace."
                .to_owned()
        }
        UnknownReason::UnreadableValues => {
            "Its configuration values are not a map in JSON or YAML.".to_owned()
        }
        UnknownReason::Unreadable(cause) => format!("It cannot be read: {cause}."),
    }
}
