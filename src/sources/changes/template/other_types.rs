//! Whether a resource of a type that is not judged can write to a cluster.

use serde_json::Value;

use crate::commands::check::{
    Declaration, HelmRelease, OpaqueCause, OpaqueResource, PossibleTargets,
};
use crate::sources::changes::attributes::{text_at, text_if_set};
use crate::sources::changes::helm;
use crate::sources::changes::request::list_possible_targets;
use crate::text::json::to_text;
use crate::text::unknown;

const NESTED_STACKS: [&str; 2] = ["AWS::CloudFormation::Stack", "AWS::Serverless::Application"];
/// These only read a cluster, or call the EKS API.
const HARMLESS: [&str; 3] = [
    "AWSQS::Kubernetes::Get",
    "Custom::AWSCDK-EKS-FargateProfile",
    "Custom::AWSCDK-EKS-KubernetesObjectValue",
];
/// A custom or third-party resource is taken to write to a cluster if its type, or the name of one of
/// its properties, has one of these in it.
const SIGNS: [&str; 7] = [
    "awsauth", "eks", "helm", "k8s", "kube", "kustomiz", "manifest",
];

/// None if it cannot. `properties` works out the resource's properties.
pub fn classify(
    resource: &Value,
    properties: impl Fn() -> Value,
    declaration: Declaration,
) -> Option<OpaqueResource> {
    let type_name = &*declaration.resource_type.clone();
    let (targets, cause) = match type_name {
        _ if NESTED_STACKS.contains(&type_name) => {
            let id = declaration.address.as_deref().unwrap_or_default();
            // CDK keeps its own handlers in these.
            if id.contains("KubectlProviderNestedStack")
                || id.contains("ClusterResourceProviderNestedStack")
            {
                return None;
            }
            (
                PossibleTargets::Anything,
                OpaqueCause::NestedStack(find_template(resource, &properties())),
            )
        }
        "AWSQS::Kubernetes::Resource" => (
            list_possible_targets(text_at(&properties(), "/Manifest")),
            OpaqueCause::UnknownType,
        ),
        "AWSQS::Kubernetes::Helm" => {
            let properties = properties();
            let release = HelmRelease {
                namespace: text_if_set(&properties, "/Namespace").unwrap_or("default".to_owned()),
                name: text_if_set(&properties, "/Name").unwrap_or(unknown::marker("Name")),
            };
            return Some(helm::build_unrendered(declaration, release, false));
        }
        _ if may_write_to_cluster(type_name, resource) || may_change_eks(resource, &properties) => {
            (PossibleTargets::Anything, OpaqueCause::UnknownType)
        }
        _ => return None,
    };
    Some(OpaqueResource {
        declaration,
        targets,
        cause,
    })
}

fn may_write_to_cluster(type_name: &str, resource: &Value) -> bool {
    let is_of_aws =
        type_name.starts_with("AWS::") && type_name != "AWS::CloudFormation::CustomResource";
    let properties = resource["Properties"].as_object().into_iter().flatten();
    let mut names = properties.map(|(name, _)| name.as_str()).chain([type_name]);
    // Each word counts apart, since `eks` is in `weeks` too.
    let has_sign = |name: &str| {
        let words = heck::ToSnakeCase::to_snake_case(name).replace("aws_auth", "awsauth");
        words
            .split('_')
            .any(|word| SIGNS.iter().any(|sign| word.starts_with(sign)))
    };
    !is_of_aws && !HARMLESS.contains(&type_name) && names.any(has_sign)
}

/// Whether it is CDK's `AwsCustomResource`, whatever its type is called, with a call to EKS that does
/// more than read.
fn may_change_eks(resource: &Value, properties: impl Fn() -> Value) -> bool {
    if resource["Properties"].get("ServiceToken").is_none() {
        return false;
    }
    let properties = properties();
    ["Create", "Update", "Delete"].iter().any(|event| {
        let text = to_text(&properties[event]).to_lowercase().replace(' ', "");
        let field = |name: &str| {
            text.split(&format!(r#""{name}":""#))
                .nth(1)
                .map(str::to_owned)
        };
        let service = field("service").unwrap_or_default();
        let action = field("action").unwrap_or_default();
        service
            .trim_start_matches("@aws-sdk/client-")
            .starts_with("eks\"")
            && !action.starts_with("describe")
            && !action.starts_with("list")
    })
}

/// The path or URL of a nested stack's file. CDK uploads it under a hash, and notes its own name.
fn find_template(resource: &Value, properties: &Value) -> String {
    let locations = [
        &resource["Metadata"]["aws:asset:path"],
        &properties["TemplateURL"],
        &properties["Location"],
    ];
    let location = locations
        .into_iter()
        .find_map(Value::as_str)
        .unwrap_or_default();
    location.to_owned()
}
