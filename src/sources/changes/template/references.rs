//! The values of a template's references. One that is not known becomes a marker, named as
//! `--resolve` would take it.

use serde_json::Value;

use crate::sources::changes::Options;
use crate::text::unknown;

/// All that the references of one template go by.
pub struct References<'t> {
    pub template: &'t Value,
    pub options: &'t Options,
}

impl References<'_> {
    /// Replaces each `{{resolve:ssm:NAME}}` with a reference named `ssm:NAME`.
    pub fn without_dynamic_references(&self, text: &str) -> String {
        let mut parts = text.split("{{resolve:");
        let mut text = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let (name, rest) = part.split_once("}}").unwrap_or((part, ""));
            text += &(self.look_up(name) + rest);
        }
        text
    }

    /// A parameter's default does not count, since a deployment may set another value.
    pub fn look_up(&self, name: &str) -> String {
        let given = |name: &str| self.options.resolved.get(name).cloned();
        let value = match name.strip_suffix(".Arn") {
            Some(id) => given(name).or(given(id)),
            // For these, `Ref` gives the name.
            None if self.read_type(name).starts_with("AWS::IAM::") => {
                let arn = given(name).or(given(&format!("{name}.Arn")));
                arn.and_then(|arn| arn.rsplit('/').next().map(str::to_owned))
            }
            None => given(name).or_else(|| self.implied(name)),
        };
        value.unwrap_or_else(|| unknown::marker(name))
    }

    fn read_type(&self, id: &str) -> &str {
        self.template["Resources"][id]["Type"]
            .as_str()
            .unwrap_or_default()
    }

    /// What the template, the context or another resolved reference tells.
    fn implied(&self, name: &str) -> Option<String> {
        let cluster = &self.options.cluster;
        let part_of_own_arn = |position: usize| {
            let mut given = self.options.resolved.iter();
            let is_own = |id: &str| !self.read_type(id.trim_end_matches(".Arn")).is_empty();
            let (_, arn) = given.find(|(id, arn)| arn.starts_with("arn:") && is_own(id))?;
            arn.split(':').nth(position).map(str::to_owned)
        };
        let partition_of = |region: &String| match region {
            _ if region.starts_with("cn-") => "aws-cn".to_owned(),
            _ if region.starts_with("us-gov-") => "aws-us-gov".to_owned(),
            _ => "aws".to_owned(),
        };
        let properties = &self.template["Resources"][name]["Properties"];
        match (name, self.read_type(name)) {
            ("AWS::AccountId", _) => cluster.account.clone().or_else(|| part_of_own_arn(4)),
            ("AWS::Partition", _) => {
                part_of_own_arn(1).or(cluster.region.as_ref().map(partition_of))
            }
            ("AWS::Region", _) => cluster.region.clone(),
            (_, "AWS::EKS::Cluster") => properties["Name"].as_str().map(str::to_owned),
            (_, "Custom::AWSCDK-EKS-Cluster") => {
                properties["Config"]["name"].as_str().map(str::to_owned)
            }
            _ => None,
        }
    }
}
