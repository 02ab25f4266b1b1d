//! Which EKS cluster a kubeconfig context leads to.

use std::path::Path;

use kube::config::{ExecConfig, Kubeconfig};

use crate::sources::cluster::client::read_kubeconfig;

/// Where a cluster is in AWS, as far as that can be told.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Location {
    pub cluster: Option<String>,
    pub region: Option<String>,
    pub account: Option<String>,
    /// The profile that the context signs in with.
    pub profile: Option<String>,
}

impl Location {
    /// The location of the named context, or the current one. Empty if there is no such kubeconfig or
    /// context.
    pub fn from_context(kubeconfig: Option<&Path>, context: Option<&str>) -> Self {
        let kubeconfig = read_kubeconfig(kubeconfig).ok();
        let found = kubeconfig.and_then(|kubeconfig| Self::in_kubeconfig(&kubeconfig, context));
        found.unwrap_or_default()
    }

    /// A context is often renamed, so the entries that it points to come first.
    fn in_kubeconfig(kubeconfig: &Kubeconfig, context: Option<&str>) -> Option<Self> {
        let name = context.or(kubeconfig.current_context.as_deref())?;
        let named = kubeconfig
            .contexts
            .iter()
            .find(|known| known.name == name)?;
        let context = named.context.as_ref()?;
        let mut users = kubeconfig.auth_infos.iter();
        let user = users.find(|user| Some(&user.name) == context.user.as_ref());
        let plugin = user.and_then(|user| user.auth_info.as_ref()?.exec.as_ref());
        let location = Self::from_name(&context.cluster)
            .or(plugin.map(Self::from_plugin).unwrap_or_default())
            .or(Self::from_name(name));
        Some(location)
    }

    /// The AWS CLI names its entries by the cluster's ARN, and eksctl `USER@NAME.REGION.eksctl.io`.
    pub fn from_name(name: &str) -> Self {
        let Some(start) = name.strip_suffix(".eksctl.io") else {
            return Self::from_arn(name);
        };
        let without_user = start.rsplit('@').next().unwrap_or(start);
        let (cluster, region) = without_user.rsplit_once('.').unzip();
        Self {
            cluster: cluster.map(str::to_owned),
            region: region.map(str::to_owned),
            ..Self::default()
        }
    }

    /// The location in the ARN of a cluster, or of anything in one, such as an add-on.
    pub fn from_arn(arn: &str) -> Self {
        let parts: Vec<_> = arn.splitn(6, ':').collect();
        let &["arn", _, "eks", region, account, resource] = parts.as_slice() else {
            return Self::default();
        };
        Self {
            cluster: resource.split('/').nth(1).map(str::to_owned),
            region: Some(region.to_owned()),
            account: Some(account.to_owned()),
            profile: None,
        }
    }

    /// The location from `aws eks get-token`, or `aws-iam-authenticator token`.
    fn from_plugin(plugin: &ExecConfig) -> Self {
        let arguments = plugin.args.iter().flatten();
        let words: Vec<_> = arguments
            .flat_map(|argument| argument.splitn(2, '='))
            .collect();
        let flag = |name: &str| {
            let pair = words.array_windows().find(|[word, _]| *word == name);
            pair.map(|[_, value]| (*value).to_owned())
        };
        let variable = |name: &str| {
            let mut entries = plugin.env.iter().flatten();
            let entry = entries.find(|entry| entry.get("name").is_some_and(|key| key == name));
            entry?.get("value").cloned()
        };
        let is_authenticator = plugin
            .command
            .as_ref()
            .is_some_and(|command| command.contains("aws-iam-authenticator"));
        let cluster = if is_authenticator {
            flag("--cluster-id").or(flag("-i"))
        } else {
            flag("--cluster-name").filter(|_| words.contains(&"get-token"))
        };
        Self {
            cluster,
            region: flag("--region")
                .or(variable("AWS_REGION"))
                .or(variable("AWS_DEFAULT_REGION")),
            account: None,
            profile: flag("--profile").or(variable("AWS_PROFILE")),
        }
    }

    fn or(self, other: Self) -> Self {
        Self {
            cluster: self.cluster.or(other.cluster),
            region: self.region.or(other.region),
            account: self.account.or(other.account),
            profile: self.profile.or(other.profile),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    const ARN: &str = "arn:aws:eks:eu-west-1:111122223333:cluster/prod";

    /// As `CLUSTER REGION ACCOUNT PROFILE`.
    fn located(context: &str, cluster: &str, plugin: Value) -> String {
        let kubeconfig = json!({
            "current-context": context,
            "contexts": [{"name": context, "context": {"cluster": cluster, "user": "me"}}],
            "users": [{"name": "me", "user": {"exec": plugin}}],
        });
        let kubeconfig = serde_json::from_value(kubeconfig).unwrap();
        let found = Location::in_kubeconfig(&kubeconfig, None).unwrap();
        [found.cluster, found.region, found.account, found.profile]
            .map(|part| part.unwrap_or("-".to_owned()))
            .join(" ")
    }

    #[test]
    fn each_tools_context_names_its_cluster() {
        let aws_cli = json!({
            "command": "aws",
            "args": ["--region", "us-east-2", "eks", "get-token", "--cluster-name=prod"],
            "env": [{"name": "AWS_PROFILE", "value": "ops"}],
        });
        let authenticator =
            json!({"command": "aws-iam-authenticator", "args": ["token", "-i", "prod"]});
        let other = json!({"command": "login", "args": ["--cluster-name", "proxy"]});
        for (context, cluster, plugin, expected) in [
            ("alias", ARN, Value::Null, "prod eu-west-1 111122223333 -"),
            (ARN, "other", Value::Null, "prod eu-west-1 111122223333 -"),
            (
                "a@b.c@prod.eu-west-1.eksctl.io",
                "c",
                Value::Null,
                "prod eu-west-1 - -",
            ),
            ("a", "c", aws_cli, "prod us-east-2 - ops"),
            ("a", "c", authenticator, "prod - - -"),
            ("a", "c", other, "- - - -"),
        ] {
            assert_eq!(located(context, cluster, plugin), expected, "{context}");
        }
    }
}
