//! An add-on as an `aws_eks_addon`, or as an entry for the module terraform-aws-eks.

use serde_json::json;

use super::{Association, associations};
use crate::eks::desired::{Definition, Namespace, Operation, ResolveConflicts};
use crate::render::hcl::{self, Attribute};
use crate::render::quote::hcl_string;
use crate::text::printable::printable;

pub fn resource(definition: &Definition, cluster: Option<&str>) -> String {
    let cluster = cluster.map_or("var.cluster_name".to_owned(), hcl_string);
    let mut settings = vec![
        attribute("cluster_name", cluster),
        attribute("addon_name", hcl_string(&definition.addon)),
    ];
    settings.extend(common_settings(definition));
    // Terraform deletes an add-on whose create failed, and would take the running objects with it.
    if definition.operation != Operation::Update {
        settings.push(attribute("preserve", "true".to_owned()));
    }
    let mut parts = vec![
        hcl::attributes(&settings),
        hcl::attributes(&[values(definition)]),
    ];
    for association in associations(definition) {
        parts.push(format!(
            "pod_identity_association {}\n",
            grant(&association)
        ));
    }
    parts.extend(namespace(definition, "namespace_config"));
    parts.extend(tags(definition));
    let name = identifier(&definition.addon.replace('-', "_"));
    format!("resource \"aws_eks_addon\" \"{name}\" {}\n", body(&parts))
}

pub fn entry_of_module(definition: &Definition) -> String {
    let mut parts = vec![
        hcl::attributes(&common_settings(definition)),
        hcl::attributes(&[values(definition)]),
    ];
    let grants = Vec::from_iter(associations(definition).iter().map(grant));
    if !grants.is_empty() {
        parts.push(format!(
            "pod_identity_association = {}\n",
            hcl::list(grants)
        ));
    }
    parts.extend(namespace(definition, "namespace_config ="));
    parts.extend(tags(definition));
    let entry = (hcl_string(&definition.addon), body(&parts));
    format!("addons = {}\n", hcl::object(&[entry]))
}

fn attribute(name: &str, code: String) -> Attribute {
    (name.to_owned(), code)
}

/// The parts in braces, with an empty line between them.
fn body(parts: &[String]) -> String {
    format!("{{\n{}}}", hcl::indented(&parts.join("\n")))
}

/// It may not start with a digit.
fn identifier(name: &str) -> String {
    let start = if name.starts_with(char::is_numeric) {
        "_"
    } else {
        ""
    };
    format!("{start}{name}")
}

/// The module would update with OVERWRITE unless told otherwise, so an adoption names both modes.
fn common_settings(definition: &Definition) -> Vec<Attribute> {
    let mode = Some(definition.resolve_conflicts.to_string());
    let (on_create, on_update) = match definition.operation {
        Operation::Update => (None, mode),
        Operation::Create | Operation::CreateAgain => {
            (mode, Some(ResolveConflicts::None.to_string()))
        }
    };
    let texts = [
        ("addon_version", definition.version.clone()),
        ("service_account_role_arn", definition.role.clone()),
        ("resolve_conflicts_on_create", on_create),
        ("resolve_conflicts_on_update", on_update),
    ];
    let if_given = |(name, text): (&str, Option<String>)| Some(attribute(name, hcl_string(&text?)));
    texts.into_iter().filter_map(if_given).collect()
}

fn values(definition: &Definition) -> Attribute {
    let code = format!("jsonencode({})", hcl::value(&definition.values));
    attribute("configuration_values", code)
}

/// An undeclared variable fails the plan, where a missing association would be deleted.
fn grant(association: &Association) -> String {
    let field = |name: &str, text: Option<&str>| {
        let placeholder = format!("var.pod_identity_{}_{name}", association.number);
        attribute(name, text.map_or(placeholder, hcl_string))
    };
    hcl::object(&[
        field("service_account", association.service_account),
        field("role_arn", association.role),
    ])
}

/// `start` opens a block, or an attribute.
fn namespace(definition: &Definition, start: &str) -> Option<String> {
    match &definition.namespace {
        Namespace::Unknown => None,
        Namespace::Default(name) => Some(format!(
            "# It is in its default namespace, {}.\n",
            printable(name)
        )),
        Namespace::Chosen(name) => {
            let config = hcl::object(&[attribute("namespace", hcl_string(name))]);
            Some(format!("{start} {config}\n"))
        }
    }
}

fn tags(definition: &Definition) -> Option<String> {
    let has_tags = !definition.tags.is_empty();
    has_tags.then(|| format!("tags = {}\n", hcl::value(&json!(definition.tags))))
}
