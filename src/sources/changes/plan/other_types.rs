//! The resources that can write to a cluster in ways that a plan does not show.

use super::change::{PlanAction, PlanChange};
use super::configuration::Configuration;
use crate::commands::check::{Declaration, OpaqueCause, OpaqueResource, PossibleTargets};
use crate::sources::changes::attributes::text_at;
use crate::sources::changes::request::list_possible_targets;

/// How the types start of the providers that write objects, and of the resources that deploy others.
const WRITERS: [&str; 20] = [
    "argocd_application",
    "aws_cloudcontrolapi_resource",
    "aws_cloudformation_stack",
    "awscc_cloudformation_stack",
    "carvel_",
    "eksctl_",
    "eksauth_",
    "flux_",
    "helm_",
    "helmfile_",
    "k14s",
    "k8s",
    "kapp_",
    "kubectl_",
    "kubernetes_",
    "kustomization_",
    "kustomize_",
    "rancher2_app",
    "shell_script",
    "ytt_",
];
/// The programs that can neither reach a cluster nor run another program.
const HARMLESS_PROGRAMS: [&str; 16] = [
    "cat", "cd", "chmod", "cp", "date", "echo", "exit", "ls", "mkdir", "mv", "printf", "rm",
    "sleep", "test", "touch", "true",
];

pub fn may_write_to_cluster(type_name: &str) -> bool {
    WRITERS.iter().any(|start| type_name.starts_with(start))
}

/// None if the resource's attributes show that it writes to no cluster.
pub fn classify(change: &PlanChange, declaration: Declaration) -> Option<OpaqueResource> {
    let is_destroyed = change.after.is_null();
    let versions = [&change.before, &change.after]
        .into_iter()
        .filter(|version| !version.is_null());
    let texts_at = |pointer: &'static str| {
        versions
            .clone()
            .map(move |version| text_at(version, pointer))
    };
    // The text is empty for a template that is given by its URL.
    let may_be_of_eks = |text: &str| {
        text.is_empty()
            || ["EKS", "Kubernetes", "Custom::", "::Stack", "<unknown="]
                .iter()
                .any(|sign| text.contains(sign))
    };
    let targets = match &*declaration.resource_type {
        "kustomization_resource" | "k8s_manifest" => {
            let manifests: Vec<_> = texts_at("/manifest").chain(texts_at("/content")).collect();
            match list_possible_targets(&manifests.join("\n---\n")) {
                PossibleTargets::Objects(ref objects)
                    if is_destroyed
                        && let [object] = &objects[..]
                        && object.is_namespace() =>
                {
                    return Some(OpaqueResource::deleting_namespace(
                        declaration,
                        &object.name,
                    ));
                }
                targets => targets,
            }
        }
        "aws_cloudcontrolapi_resource" if !texts_at("/type_name").any(may_be_of_eks) => {
            return None;
        }
        name if name.contains("cloudformation")
            && !texts_at("/template_body").any(may_be_of_eks) =>
        {
            return None;
        }
        _ => PossibleTargets::Anything,
    };
    Some(OpaqueResource {
        declaration,
        targets,
        cause: OpaqueCause::UnknownType,
    })
}

/// None unless a provisioner would run, with a command that could write to a cluster. A plan does not
/// say whether a provisioner is for the create or for the destroy.
pub fn classify_provisioners(
    configuration: &Configuration,
    actions: &[PlanAction],
    declaration: &Declaration,
) -> Option<OpaqueResource> {
    let may_write = |provisioner: &serde_json::Value| {
        let command = provisioner.pointer("/expressions/command/constant_value");
        let command = command.and_then(serde_json::Value::as_str);
        provisioner["type"] == "local-exec" && !command.is_some_and(is_harmless)
    };
    let provisioners = configuration.provisioners(declaration.address.as_deref()?);
    let may_run = actions.iter().any(|action| *action != PlanAction::Update);
    (may_run && provisioners.iter().any(may_write)).then(|| OpaqueResource {
        declaration: declaration.clone(),
        targets: PossibleTargets::Anything,
        cause: OpaqueCause::Provisioner,
    })
}

fn is_harmless(command: &str) -> bool {
    let simple_commands = command.split([';', '&', '|', '\n', '(', '`']);
    let mut programs = simple_commands.filter_map(|words| words.split_whitespace().next());
    programs.all(|program| HARMLESS_PROGRAMS.contains(&program))
}
