//! The flags that send a printed command to the cluster that was read. Each has a space before it.

use super::quote::shell_word;
use crate::commands::connection_flags::ConnectionFlags;

const CLUSTER_PLACEHOLDER: &str = r#""$CLUSTER_NAME""#;

fn flag(name: &str, value: Option<&String>) -> String {
    let flag = value.map(|value| format!(" --{name} {}", shell_word(value)));
    flag.unwrap_or_default()
}

pub fn cluster_word(flags: &ConnectionFlags) -> String {
    let name = flags.cluster.as_deref().map(shell_word);
    name.unwrap_or(CLUSTER_PLACEHOLDER.into()).into_owned()
}

/// fieldguard's own commands take these too.
pub fn for_kubectl(flags: &ConnectionFlags) -> String {
    flag("kubeconfig", flags.kubeconfig.as_ref()) + &flag("context", flags.context.as_ref())
}

/// The flags for a fieldguard command that is to read AWS as well.
pub fn with_aws(flags: &ConnectionFlags) -> String {
    let mut text = for_kubectl(flags) + " --aws";
    if !flags.is_cluster_of_context {
        text += &format!(" --cluster {}", cluster_word(flags));
    }
    text
}

/// The flags for a fieldguard command that is to read all that this one did.
pub fn as_given(flags: &ConnectionFlags) -> String {
    if flags.reads_aws {
        with_aws(flags)
    } else {
        for_kubectl(flags)
    }
}

/// The flags for a fieldguard command that needs the EKS cluster's name, and does not read AWS.
pub fn for_audit(flags: &ConnectionFlags) -> String {
    let cluster = flags
        .cluster
        .as_ref()
        .filter(|_| !flags.is_cluster_of_context);
    flag("file", flags.dump.as_ref()) + &for_kubectl(flags) + &flag("cluster", cluster)
}

/// The flags for `aws eks`.
pub fn for_eks(flags: &ConnectionFlags) -> String {
    format!(" --cluster-name {}{}", cluster_word(flags), for_aws(flags))
}

/// The flags for any command of the AWS CLI.
pub fn for_aws(flags: &ConnectionFlags) -> String {
    flag("region", flags.region.as_ref()) + &flag("profile", flags.profile.as_ref())
}
