//! Objects as other tools name them.

use super::quote::shell_word;
use crate::model::object::ObjectRef;

/// `DaemonSet.apps aws-node`, as EKS names an object in a conflict.
pub fn as_eks_prints(object: &ObjectRef) -> String {
    let dot = if object.group.is_empty() { "" } else { "." };
    format!("{}{dot}{} {}", object.kind, object.group, object.name)
}

/// `daemonset/aws-node`, as one word of a shell.
pub fn kind_and_name(object: &ObjectRef) -> String {
    let word = format!("{}/{}", object.kind.to_lowercase(), object.name);
    shell_word(&word).into_owned()
}

/// `daemonset/aws-node -n kube-system`, for kubectl and for fieldguard's own commands.
pub fn as_arguments(object: &ObjectRef) -> String {
    match object.namespace.as_str() {
        "" => kind_and_name(object),
        namespace => format!("{} -n {}", kind_and_name(object), shell_word(namespace)),
    }
}
