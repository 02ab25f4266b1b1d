//! Where a planned change is, and why it fails or cannot be judged.

use super::access;
use crate::addons::SchemaError;
use crate::commands::check::{
    ApplyError, CheckedChange, ClusterId, Declaration, DeployTool, HelmRelease, OpaqueCause,
    SET_SENSITIVE, UnknownReason,
};
use crate::k8s::object::ObjectRef;
use crate::k8s::server::FieldConflict;
use crate::render::finding::adoption::describe_selector_conflict;
use crate::render::names;
use crate::render::prose::list_first;
use crate::render::quote::shell_word;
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
    } else if subject.is_access_entry() {
        let is_policy = outcome.declaration.resource_type.contains("policy");
        let what = if is_policy {
            "an access policy"
        } else {
            "the access entry"
        };
        let principal = if unknown::is_in(&subject.name) {
            "a principal that is not known yet".to_owned()
        } else {
            names::resource(&subject.name)
        };
        format!("{what} of {principal}")
    } else if subject.is_in_eks() {
        "who can sign in to the cluster".to_owned()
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
        ApplyError::AlreadyExists if declaration.tool == DeployTool::Terraform => format!(
            "The object already exists, so the create fails. Import it into {}, or manage only a part of it, as \
             kubernetes_annotations and kubernetes_config_map_v1_data do.",
            format_address(declaration)
        ),
        ApplyError::AlreadyExists if declaration.tool == DeployTool::Kubectl => {
            "The object already exists, so Helm cannot create this hook. Give the hook another name.".to_owned()
        }
        ApplyError::AlreadyExists => "The object already exists, and CDK sends a new manifest with `kubectl create`, which fails. \
             Leave the object to its owner, or set `overwrite: true` and check again."
            .to_owned(),
        ApplyError::NotFound => "The object does not exist, and this resource manages only a part of it, so it fails. \
             Create the object first."
            .to_owned(),
        ApplyError::NotInRelease(release) => {
            let release = release.as_ref().map_or("no Helm release".to_owned(), |release| {
                format!("the release {} of namespace {}", release.name, release.namespace)
            });
            let flag = if declaration.tool == DeployTool::Terraform { "take_ownership" } else { "--take-ownership" };
            format!(
                "The object exists and is in {release}, so Helm refuses to install over it. Leave it out of the chart. \
                 If Helm is to take it over, check again with {flag}."
            )
        }
        ApplyError::Access(error) => access::describe_error(error, declaration),
        ApplyError::PatchRefused => "The JSON patch does not apply to the object as it is now.".to_owned(),
        ApplyError::CreatedBeforeDestroyed => "The add-on is replaced with create_before_destroy, \
            and EKS refuses to create an add-on that exists. Update it in place, with no -replace \
            or taint."
            .to_owned(),
        ApplyError::HasOtherLogicalId(id) => format!(
            "The {} exists under the logical id {id}. CloudFormation creates the new resource before it deletes the old \
             one, and EKS refuses that. Keep the logical id {id}.",
            if outcome.subject.is_addon() { "add-on" } else { "access entry" }
        ),
        ApplyError::RoleRemoved => format!(
            "The AWS provider cannot take an add-on's role away: it sends an empty one, and EKS \
             refuses that with \"Cross-account pass role is not allowed\". Keep \
             service_account_role_arn. Or, once the pods get their permissions in another way, \
             run `aws eks update-addon --cluster-name CLUSTER --addon-name {} --resolve-conflicts \
             PRESERVE` with no role, and plan again.",
            shell_word(&outcome.subject.name)
        ),
        ApplyError::SelectorsDiffer(conflicts) => {
            let sentences: Vec<_> = conflicts.iter().map(|conflict| describe_selector_conflict(conflict) + ".").collect();
            sentences.join(" ")
        }
        ApplyError::BadValues { version, errors } => {
            let spell = |error: &SchemaError| format!(" {}: {}.", error.key, error.message);
            let details: String = errors.iter().take(NAMES_SHOWN).map(spell).collect();
            format!("The values do not match the schema of {version}, so EKS refuses them.{details}")
        }
        ApplyError::VersionDoesNotFit { version: Some(version), kubernetes, fits, default: Some(default) } => {
            let only = if fits.is_empty() { String::new() } else { format!(", only for {}", fits.join(", ")) };
            format!("EKS does not offer {version} for Kubernetes {kubernetes}{only}. Its default for {kubernetes} is {default}.")
        }
        ApplyError::VersionDoesNotFit { version, kubernetes, .. } => {
            let named = version.as_ref().map_or(String::new(), |version| format!(", neither {version} nor another"));
            format!("EKS has no version of {} for Kubernetes {kubernetes}{named}.", outcome.subject.name)
        }
        ApplyError::Conflicts(conflicts) if declaration.tool == DeployTool::Kubectl => format!(
            "Helm 4 does not force its apply, which conflicts with {}. Undo that edit, or put it into the chart. If the \
             pipeline passes --force-conflicts, pass it here too.",
            describe_conflicts(conflicts)
        ),
        ApplyError::Conflicts(conflicts) => format!(
            "The apply is not forced, and conflicts with {}. The findings here are those of a \
             forced apply.",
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
        DeployTool::Terraform if names.iter().any(|name| name == SET_SENSITIVE) => format!(
            "The provider leaves out the values of {SET_SENSITIVE}, {consequence}. Check the rendered chart: `helm template NAME \
             CHART -f VALUES | fieldguard check --field-manager helm`."
        ),
        DeployTool::Terraform => {
            let name = format!(
                "{}.{}=VALUE",
                format_address(declaration),
                names.first().map_or("", String::as_str)
            );
            format!(
                "Known only after apply: {listed}, {consequence}. Pass --resolve {}, or first \
                 apply the resource that the value comes from (-target).",
                shell_word(&name)
            )
        }
        DeployTool::CloudFormation { .. }
        | DeployTool::Eksctl
        | DeployTool::Kubectl
        | DeployTool::Unknown => {
            format!("Unresolved: {listed}, {consequence}. Pass --resolve NAME=VALUE for each.")
        }
    }
}

fn describe_opaque(
    cause: &OpaqueCause,
    reached: &[ObjectRef],
    declaration: &Declaration,
) -> String {
    let objects = list_first(reached, CONFLICTS_SHOWN);
    let reach = if reached.is_empty() {
        "any object"
    } else {
        &objects
    };
    match cause {
        OpaqueCause::UnknownType => format!(
            "{} can write {reach}, and this file does not show how. Check the manifests that it sends: `fieldguard check FILE`.",
            declaration.resource_type
        ),
        OpaqueCause::Chart {
            release: HelmRelease { namespace, name },
            takes_ownership,
        } => {
            let (why, flag) = if *takes_ownership {
                (
                    "The release takes ownership of any object in its chart".to_owned(),
                    " --take-ownership",
                )
            } else {
                (
                    format!(
                        "The release contains {objects}, and deletes any object that its chart leaves out"
                    ),
                    "",
                )
            };
            let (name, namespace) = (shell_word(name), shell_word(namespace));
            let experiment = if declaration.tool == DeployTool::Terraform {
                " Or turn on the provider's experiment `manifest`, which puts the chart into the plan."
            } else {
                ""
            };
            format!(
                "{why}, and this file lacks the rendered chart. Check that: `helm template {name} CHART -n {namespace} -f VALUES | \
                 fieldguard check --field-manager helm --default-namespace {namespace}{flag}`.{experiment}"
            )
        }
        OpaqueCause::Provisioner => "A local-exec provisioner may run, and its command could \
            write any object. Use a resource instead, or review the command."
            .to_owned(),
        OpaqueCause::NestedStack(location) => {
            let file = location.rsplit('/').next().unwrap_or_default();
            format!(
                "A nested stack can write any object, and its template was not given. Pass {file} too."
            )
        }
        OpaqueCause::NamespaceDeleted => format!(
            "Deleting the namespace deletes {objects}, and the guard is not called. Remove the \
             add-on or its owner's objects first."
        ),
    }
}

pub fn describe_unknown(unknown: &UnknownReason, outcome: &CheckedChange) -> String {
    match unknown {
        UnknownReason::Unresolved(names) => describe_unresolved(
            names,
            &outcome.declaration,
            "and the result depends on that",
        ),
        UnknownReason::UnknownObject(names) => describe_unresolved(
            names,
            &outcome.declaration,
            "so the object could be a guarded one",
        ),
        UnknownReason::NotThere => {
            "It is not in the cluster or dump that was read. Check against the cluster that this \
             change is for, or a complete dump of that cluster."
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
            "None of its objects was recognised, and `fieldguard scan` shows edited EKS objects \
             that may belong to this add-on. Pass --aws to read its namespace from EKS."
                .to_owned()
        }
        UnknownReason::Opaque(cause, reached) => {
            describe_opaque(cause, reached, &outcome.declaration)
        }
        UnknownReason::UnmatchedMappings(unmatched) => format!(
            "Unresolved: {}. The usernames and groups do not show whether each reference is a new \
             role, or one of these mappings: {}. Pass --resolve LOGICAL_ID=ARN for each.",
            list_first(&unmatched.references, NAMES_SHOWN),
            list_first(&unmatched.live, NAMES_SHOWN)
        ),
        UnknownReason::HelmMayRemove(keys) => format!(
            "The chart lacks {}, which another manager has written. Helm 3 removes such a key if the release's last revision \
             had it, and `helm get manifest` shows whether it did. If so, keep the key in the chart.",
            keys.iter()
                .map(|key| key.name())
                .collect::<Vec<_>>()
                .join(" and ")
        ),
        UnknownReason::NodesMayBeAnothers { arn, manager } => format!(
            "It drops the node mapping of {}, which \"{}\" may have added, and only a guard's ledger shows whether it did. \
             If nodes still use the role, add the mapping to this source.",
            names::arn(arn),
            names::manager(manager)
        ),
        UnknownReason::AddonCreatedToo(addon) => format!(
            "The same change creates the add-on {addon}, which has this object too, so the result depends on which comes first. \
             Create the add-on by itself, and then check the rest."
        ),
        UnknownReason::AddonMayExist => "EKS already manages fields of the add-on's objects. If \
            EKS still has the add-on, the create fails, and the add-on must be imported. Pass \
            --aws to read that from EKS."
            .to_owned(),
        UnknownReason::NotInDump(objects) => format!(
            "The dump has no object of the same kind as {}, so the cluster may have that. Add those kinds to the dump.",
            list_first(objects, NAMES_SHOWN)
        ),
        UnknownReason::NeedsAws(question) => access::describe_question(question),
        UnknownReason::UnreadableValues => {
            "Its configuration values are not a map in JSON or YAML.".to_owned()
        }
        UnknownReason::Unreadable(cause) => format!("It cannot be read: {cause}."),
    }
}
