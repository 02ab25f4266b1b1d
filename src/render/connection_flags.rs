//! The flags that send a printed command to the cluster that was read. Each has a space before it.

use super::quote::shell_word;
use crate::commands::connection_flags::Reach;

const CLUSTER_PLACEHOLDER: &str = r#""$CLUSTER_NAME""#;

fn flag(name: &str, value: Option<&String>) -> String {
    let flag = value.map(|value| format!(" --{name} {}", shell_word(value)));
    flag.unwrap_or_default()
}

fn cluster_word(reach: &Reach) -> String {
    let name = reach.cluster.as_deref().map(shell_word);
    name.unwrap_or(CLUSTER_PLACEHOLDER.into()).into_owned()
}

/// fieldguard's own commands take these too.
pub fn for_kubectl(reach: &Reach) -> String {
    flag("kubeconfig", reach.kubeconfig.as_ref()) + &flag("context", reach.context.as_ref())
}

/// For a command of fieldguard's that is to read AWS as well.
pub fn with_aws(reach: &Reach) -> String {
    let mut flags = for_kubectl(reach) + " --aws";
    if !reach.is_cluster_of_context {
        flags += &format!(" --cluster {}", cluster_word(reach));
    }
    flags
}

/// For a command of fieldguard's that is to read all that this one did.
pub fn as_given(reach: &Reach) -> String {
    if reach.reads_aws {
        with_aws(reach)
    } else {
        for_kubectl(reach)
    }
}

/// For `aws eks`.
pub fn for_eks(reach: &Reach) -> String {
    format!(" --cluster-name {}{}", cluster_word(reach), for_aws(reach))
}

/// For any command of the AWS CLI.
pub fn for_aws(reach: &Reach) -> String {
    flag("region", reach.region.as_ref()) + &flag("profile", reach.profile.as_ref())
}
