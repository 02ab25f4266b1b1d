//! An add-on update, for each tool that people manage add-ons with.

use serde_json::Value;

use super::{hcl_cluster, shell_cluster};
use crate::model::json::quote;
use crate::model::printable::printable;
use crate::render::quote::hcl_string;
use crate::render::quote::shell_word;

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Json,
    AwsCli,
    Terraform,
    Cloudformation,
    Cdk,
    Eksctl,
}

pub struct Update<'a> {
    pub addon: &'a str,
    pub cluster: Option<&'a str>,
    pub values: &'a Value,
    /// Whether some edit has no key, so that only PRESERVE keeps it. Otherwise NONE fails rather than lose anything.
    pub preserve: bool,
}

impl Update<'_> {
    pub fn render(&self, format: Format) -> String {
        let Self {
            addon,
            cluster,
            values,
            ..
        } = *self;
        let resolve = if self.preserve { "PRESERVE" } else { "NONE" };
        let compact = printable(&values.to_string()).into_owned();
        let id: String = addon
            .split('-')
            .flat_map(|word| [word[..1].to_uppercase(), word[1..].to_owned()])
            .collect();
        let quoted_cluster = |placeholder: &str| {
            cluster.map_or(placeholder.to_owned(), |name| {
                printable(&quote(name)).into_owned()
            })
        };
        match format {
            Format::Json => format!("{compact}\n"),
            Format::AwsCli => format!(
                "aws eks update-addon --cluster-name {} --addon-name {addon} --resolve-conflicts {resolve} \\\n  --configuration-values {}\n",
                shell_cluster(cluster),
                shell_word(&compact)
            ),
            Format::Terraform => format!(
                "resource \"aws_eks_addon\" \"{}\" {{\n  cluster_name                = {}\n  addon_name                  = \"{addon}\"\n  \
                 resolve_conflicts_on_update = \"{resolve}\"\n\n  configuration_values = jsonencode({})\n}}\n",
                addon.replace('-', "_"),
                hcl_cluster(cluster),
                hcl(values, 1)
            ),
            // CloudFormation would expand `{{resolve:...}}`, even inside a string.
            Format::Cloudformation => format!(
                "Resources:\n  {id}Addon:\n    Type: AWS::EKS::Addon\n    Properties:\n      ClusterName: {}\n      AddonName: {addon}\n      \
                 ResolveConflicts: {resolve}\n      ConfigurationValues: |\n        {}\n",
                quoted_cluster("{Ref: ClusterName}"),
                pretty(values, 8).replace("{{", "{\\u007b")
            ),
            Format::Cdk => format!(
                "new eks.CfnAddon(this, \"{id}Addon\", {{\n  clusterName: {},\n  addonName: \"{addon}\",\n  resolveConflicts: \"{resolve}\",\n  \
                 configurationValues: JSON.stringify({}),\n}});\n",
                quoted_cluster("cluster.clusterName"),
                pretty(values, 2)
            ),
            Format::Eksctl => format!(
                "addons:\n  - name: {addon}\n    resolveConflicts: {}\n    configurationValues: |\n      {}\n",
                resolve.to_lowercase(),
                pretty(values, 6)
            ),
        }
    }
}

fn pretty(values: &Value, indent: usize) -> String {
    format!("{values:#}")
        .lines()
        .map(printable)
        .collect::<Vec<_>>()
        .join(&format!("\n{:indent$}", ""))
}

fn hcl(value: &Value, depth: usize) -> String {
    let (outer, inner) = ("  ".repeat(depth), "  ".repeat(depth + 1));
    match value {
        Value::String(text) => hcl_string(text),
        Value::Array(items) if !items.is_empty() => {
            format!(
                "[\n{}{outer}]",
                items
                    .iter()
                    .map(|item| format!("{inner}{},\n", hcl(item, depth + 1)))
                    .collect::<String>()
            )
        }
        Value::Object(fields) if !fields.is_empty() => {
            let field = |(key, value): (&String, &Value)| {
                format!("{inner}{} = {}\n", hcl_string(key), hcl(value, depth + 1))
            };
            format!(
                "{{\n{}{outer}}}",
                fields.iter().map(field).collect::<String>()
            )
        }
        other => other.to_string(),
    }
}
