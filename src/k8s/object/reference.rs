//! Naming an object.

use std::fmt::{self, Display, Formatter};

use serde::{Deserialize, Serialize};

/// Which object is meant, whatever its API version.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ObjectRef {
    /// Empty for the core group.
    pub group: String,
    pub kind: String,
    /// Empty for a cluster-scoped object.
    pub namespace: String,
    pub name: String,
}

/// One release of Helm's.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct HelmRelease {
    pub namespace: String,
    pub name: String,
}

impl ObjectRef {
    pub fn config_map(namespace: &str, name: &str) -> Self {
        Self {
            group: String::new(),
            kind: "ConfigMap".to_owned(),
            namespace: namespace.to_owned(),
            name: name.to_owned(),
        }
    }

    /// A resource of the EKS API, which is no object of the cluster's.
    fn in_eks(kind: &str, name: &str) -> Self {
        Self {
            group: "eks.amazonaws.com".to_owned(),
            kind: kind.to_owned(),
            namespace: String::new(),
            name: name.to_owned(),
        }
    }

    pub fn addon(name: &str) -> Self {
        Self::in_eks("Addon", name)
    }

    pub fn access_entry(principal_arn: &str) -> Self {
        Self::in_eks("AccessEntry", principal_arn)
    }

    /// The cluster that was read, as a whole.
    pub fn cluster() -> Self {
        Self::in_eks("Cluster", "")
    }

    pub fn aws_auth() -> Self {
        Self::config_map("kube-system", "aws-auth")
    }

    pub fn is_addon(&self) -> bool {
        *self == Self::addon(&self.name)
    }

    pub fn is_access_entry(&self) -> bool {
        *self == Self::access_entry(&self.name)
    }

    /// Whether it is changed by a call to EKS, which no webhook sees.
    pub fn is_in_eks(&self) -> bool {
        self.is_addon() || self.is_access_entry() || *self == Self::cluster()
    }

    pub fn is_config_map(&self) -> bool {
        self.group.is_empty() && self.kind == "ConfigMap"
    }

    pub fn is_aws_auth(&self) -> bool {
        self.is_config_map() && self.namespace == "kube-system" && self.name == "aws-auth"
    }

    pub fn is_namespace(&self) -> bool {
        self.group.is_empty() && self.kind == "Namespace"
    }
}

/// Such as `apps/v1`, or `v1` for the core group.
pub fn format_api_version(group: &str, version: &str) -> String {
    if group.is_empty() {
        version.to_owned()
    } else {
        format!("{group}/{version}")
    }
}

/// `DaemonSet kube-system/aws-node`.
impl Display for ObjectRef {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        write!(out, "{} {}{slash}{}", self.kind, self.namespace, self.name)
    }
}
