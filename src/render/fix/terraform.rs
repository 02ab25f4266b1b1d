//! An add-on as an `aws_eks_addon`, or as an entry for the module terraform-aws-eks.

use serde_json::json;

use super::{Association, associations};
use crate::eks::desired::{AddonCall, DesiredAddon, Namespace, ResolveConflicts};
use crate::render::hcl::{self, Attribute};
use crate::render::quote::hcl_string;
use crate::text::printable::printable;

pub fn resource(desired: &DesiredAddon, cluster: Option<&str>) -> String {
    let cluster = cluster.map_or("var.cluster_name".to_owned(), hcl_string);
    let mut settings = vec![
        attribute("cluster_name", cluster),
        attribute("addon_name", hcl_string(&desired.addon)),
    ];
    settings.extend(common_settings(desired));
    // Terraform deletes an add-on whose create failed, and would take the running objects with it.
    if desired.operation != AddonCall::Update {
        settings.push(attribute("preserve", "true".to_owned()));
    }
    let mut parts = vec![
        hcl::attributes(&settings),
        hcl::attributes(&[values(desired)]),
    ];
    for association in associations(desired) {
        parts.push(format!(
            "pod_identity_association {}\n",
            grant(&association)
        ));
    }
    parts.extend(namespace(desired, "namespace_config"));
    parts.extend(tags(desired));
    let name = identifier(&desired.addon.replace('-', "_"));
    format!("resource \"aws_eks_addon\" \"{name}\" {}\n", body(&parts))
}

pub fn entries_of_module(addons: &[&DesiredAddon]) -> String {
    let entries: Vec<_> = addons
        .iter()
        .map(|desired| entry_of_module(desired))
        .collect();
    format!("addons = {}\n", hcl::object(&entries))
}

fn entry_of_module(desired: &DesiredAddon) -> Attribute {
    let mut settings = common_settings(desired);
    // Version 19 of the module reads no other.
    settings.push(attribute(
        "resolve_conflicts",
        hcl_string(&desired.resolve_conflicts.to_string()),
    ));
    let mut parts = vec![
        hcl::attributes(&settings),
        hcl::attributes(&[values(desired)]),
    ];
    let grants: Vec<_> = associations(desired).iter().map(grant).collect();
    if !grants.is_empty() {
        parts.push(format!(
            "pod_identity_association = {}\n",
            hcl::list(grants)
        ));
    }
    parts.extend(namespace(desired, "namespace_config ="));
    parts.extend(tags(desired));
    (hcl_string(&desired.addon), body(&parts))
}

fn attribute(name: &str, code: String) -> Attribute {
    (name.to_owned(), code)
}

/// The parts in braces, with an empty line between them.
fn body(parts: &[String]) -> String {
    format!("{{\n{}}}", hcl::indented(&parts.join("\n")))
}

/// A Terraform identifier, which may not start with a digit.
fn identifier(name: &str) -> String {
    let start = if name.starts_with(char::is_numeric) {
        "_"
    } else {
        ""
    };
    format!("{start}{name}")
}

/// The module would update with OVERWRITE unless told otherwise, so an adoption names both modes.
fn common_settings(desired: &DesiredAddon) -> Vec<Attribute> {
    let mode = Some(desired.resolve_conflicts.to_string());
    let (on_create, on_update) = match desired.operation {
        AddonCall::Update => (None, mode),
        AddonCall::Create | AddonCall::CreateAgain => {
            (mode, Some(ResolveConflicts::None.to_string()))
        }
    };
    let texts = [
        ("addon_version", desired.version.clone()),
        ("service_account_role_arn", desired.role.clone()),
        ("resolve_conflicts_on_create", on_create),
        ("resolve_conflicts_on_update", on_update),
    ];
    let if_given = |(name, text): (&str, Option<String>)| Some(attribute(name, hcl_string(&text?)));
    texts.into_iter().filter_map(if_given).collect()
}

fn values(desired: &DesiredAddon) -> Attribute {
    let code = format!("jsonencode({})", hcl::value(&desired.values));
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
fn namespace(desired: &DesiredAddon, start: &str) -> Option<String> {
    match &desired.namespace {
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

fn tags(desired: &DesiredAddon) -> Option<String> {
    let has_tags = !desired.tags.is_empty();
    has_tags.then(|| format!("tags = {}\n", hcl::value(&json!(desired.tags))))
}
