//! The kinds of object that are watched and scanned. The chart registers the same ones.

use std::sync::LazyLock;

use super::object::ObjectRef;

/// A kind of object, with the names that the API and kubectl know it by.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Kind {
    /// Empty for the core group.
    pub group: String,
    /// The version at which it is read.
    pub version: String,
    /// Such as `DaemonSet`.
    pub name: String,
    pub plural: String,
    /// kubectl's short name, such as `ds`.
    pub short_name: String,
    pub is_namespaced: bool,
}

impl Kind {
    fn namespaced(group: &str, name: &str, plural: &str, short_name: &str) -> Self {
        Self {
            group: group.to_owned(),
            version: "v1".to_owned(),
            name: name.to_owned(),
            plural: plural.to_owned(),
            short_name: short_name.to_owned(),
            is_namespaced: true,
        }
    }

    fn cluster_wide(group: &str, name: &str, plural: &str, short_name: &str) -> Self {
        Self {
            is_namespaced: false,
            ..Self::namespaced(group, name, plural, short_name)
        }
    }

    pub fn is(&self, group: &str, name: &str) -> bool {
        self.group == group && self.name == name
    }

    pub fn is_built_in(group: &str, name: &str) -> bool {
        static KINDS: LazyLock<Vec<Kind>> = LazyLock::new(Kind::built_in);
        KINDS.iter().any(|kind| kind.is(group, name))
    }

    /// What follows a word for this kind. A custom kind needs its group, since another group may have
    /// one of that name.
    pub fn group_suffix(group: &str, name: &str) -> String {
        if group.is_empty() || Self::is_built_in(group, name) {
            String::new()
        } else {
            format!(".{group}")
        }
    }

    pub fn config_map() -> Self {
        Self::namespaced("", "ConfigMap", "configmaps", "cm")
    }

    /// The built-in kinds, and those of these objects. A dump has no discovery data, so its other
    /// kinds have no plural or short names.
    pub fn built_in_and_used_by<'o>(objects: impl Iterator<Item = &'o ObjectRef>) -> Vec<Self> {
        let mut kinds = Self::built_in();
        for object in objects {
            if !kinds
                .iter()
                .any(|kind| kind.is(&object.group, &object.kind))
            {
                kinds.push(Self {
                    is_namespaced: !object.namespace.is_empty(),
                    ..Self::namespaced(&object.group, &object.kind, "", "")
                });
            }
        }
        kinds
    }

    /// The cluster cannot run without these, so they pass even if someone registers the guard for
    /// them.
    pub fn never_guarded() -> &'static [Self] {
        static KINDS: LazyLock<[Kind; 6]> = LazyLock::new(|| {
            [
                Kind::namespaced("", "Pod", "pods", "po"),
                Kind::cluster_wide("", "Node", "nodes", "no"),
                Kind::namespaced("", "Secret", "secrets", ""),
                Kind::namespaced("", "Event", "events", "ev"),
                Kind::namespaced("events.k8s.io", "Event", "events", "ev"),
                Kind::namespaced("coordination.k8s.io", "Lease", "leases", ""),
            ]
        });
        &*KINDS
    }

    /// The kinds that EKS add-ons are made of.
    pub fn built_in() -> Vec<Self> {
        const RBAC: &str = "rbac.authorization.k8s.io";
        const STORAGE: &str = "storage.k8s.io";
        const EXTENSIONS: &str = "apiextensions.k8s.io";
        vec![
            Self::config_map(),
            Self::namespaced("", "Service", "services", "svc"),
            Self::namespaced("", "ServiceAccount", "serviceaccounts", "sa"),
            Self::namespaced("apps", "DaemonSet", "daemonsets", "ds"),
            Self::namespaced("apps", "Deployment", "deployments", "deploy"),
            Self::namespaced("apps", "StatefulSet", "statefulsets", "sts"),
            Self::namespaced(
                "policy",
                "PodDisruptionBudget",
                "poddisruptionbudgets",
                "pdb",
            ),
            Self::namespaced(RBAC, "Role", "roles", "role"),
            Self::namespaced(RBAC, "RoleBinding", "rolebindings", "rolebinding"),
            Self::cluster_wide(RBAC, "ClusterRole", "clusterroles", "clusterrole"),
            Self::cluster_wide(
                RBAC,
                "ClusterRoleBinding",
                "clusterrolebindings",
                "clusterrolebinding",
            ),
            Self::cluster_wide(
                EXTENSIONS,
                "CustomResourceDefinition",
                "customresourcedefinitions",
                "crd",
            ),
            Self::cluster_wide(STORAGE, "CSIDriver", "csidrivers", "csidriver"),
            Self::cluster_wide(STORAGE, "StorageClass", "storageclasses", "sc"),
        ]
    }
}
