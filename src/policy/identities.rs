//! The owner and the users that are built in. The chart's `matchConditions` list the same users.

use std::sync::LazyLock;

use super::Owner;

pub const EXEMPT_PREFIX: &str = "eks:";

pub const EXEMPT_USERS: [&str; 7] = [
    "system:apiserver",
    "system:kube-controller-manager",
    "system:serviceaccount:kube-system:generic-garbage-collector",
    "system:serviceaccount:kube-system:namespace-controller",
    "system:serviceaccount:kube-system:deployment-controller",
    "system:serviceaccount:kube-system:daemon-set-controller",
    "system:serviceaccount:kube-system:clusterrole-aggregation-controller",
];

pub static EKS: LazyLock<Owner> = LazyLock::new(|| Owner {
    name: "eks".to_owned(),
    managers: vec!["eks".to_owned()],
    ..Owner::default()
});

/// Groups never count: customers give `eks:kube-proxy-windows` to their own nodes.
pub fn is_exempt_by_default(username: &str) -> bool {
    username.starts_with(EXEMPT_PREFIX) || EXEMPT_USERS.contains(&username)
}
