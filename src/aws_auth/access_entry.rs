//! One access entry, and what it gives its principal.

use std::collections::{BTreeMap, BTreeSet};

use super::entry_type::EntryType;
use crate::text::glob::glob;

/// The name of the access policy that stands in for `system:masters`.
pub const ADMIN_POLICY: &str = "AmazonEKSClusterAdminPolicy";
/// Each of these policies allows all that the earlier ones do.
const WIDENING_POLICIES: [&str; 4] = [
    "AmazonEKSViewPolicy",
    "AmazonEKSEditPolicy",
    "AmazonEKSAdminPolicy",
    ADMIN_POLICY,
];
/// EKS refuses these at the start of a username or a group.
const RESERVED_PREFIXES: [&str; 5] = ["system:", "eks:", "aws:", "amazon:", "iam:"];

/// An access entry that a cluster has, or would have.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AccessEntry {
    /// The ARN as IAM spells it, with its path.
    pub principal_arn: String,
    pub entry_type: EntryType,
    /// None if only its type was read, as the guard does.
    pub grants: Option<Grants>,
    /// The resource that its tags name as its source.
    pub stack_resource: Option<StackResource>,
}

/// A resource of a CloudFormation stack.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StackResource {
    pub stack: String,
    pub logical_id: Option<String>,
}

/// What a principal has in the cluster.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Grants {
    /// None if it is not known.
    pub username: Option<String>,
    pub groups: BTreeSet<String>,
    pub policies: Policies,
}

/// The scope of each access policy, by the policy's name.
pub type Policies = BTreeMap<String, PolicyScope>;

/// Where an access policy applies.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PolicyScope {
    Cluster,
    /// A name may end in `*`.
    Namespaces(BTreeSet<String>),
}

impl AccessEntry {
    /// An entry of which only the type is known.
    pub fn new(principal_arn: &str, entry_type: EntryType) -> Self {
        Self {
            principal_arn: principal_arn.to_owned(),
            entry_type,
            grants: None,
            stack_resource: None,
        }
    }

    pub fn is_for_nodes(&self) -> bool {
        self.entry_type != EntryType::Standard
    }

    pub fn is_cluster_admin(&self) -> bool {
        self.grants.as_ref().is_some_and(Grants::is_cluster_admin)
    }
}

impl StackResource {
    pub fn from_tags<'t>(tags: impl Fn(&str) -> Option<&'t String>) -> Option<Self> {
        Some(Self {
            stack: tags("aws:cloudformation:stack-name")?.clone(),
            logical_id: tags("aws:cloudformation:logical-id").cloned(),
        })
    }
}

impl Grants {
    pub fn is_cluster_admin(&self) -> bool {
        self.allows(ADMIN_POLICY, &PolicyScope::Cluster)
    }

    /// Whether some policy allows all that this one does in this scope.
    pub fn allows(&self, policy: &str, scope: &PolicyScope) -> bool {
        let rank = |name: &str| WIDENING_POLICIES.iter().position(|known| *known == name);
        self.policies.iter().any(|(own, own_scope)| {
            let is_wider = rank(policy).is_some() && rank(own) > rank(policy);
            (own == policy || is_wider) && own_scope.covers(scope)
        })
    }
}

impl PolicyScope {
    /// `scope_type` and `namespaces` are the two fields of EKS's `accessScope`.
    pub fn new(scope_type: &str, namespaces: impl IntoIterator<Item = String>) -> Self {
        if scope_type == "cluster" {
            Self::Cluster
        } else {
            Self::Namespaces(namespaces.into_iter().collect())
        }
    }

    fn covers(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Cluster, _) => true,
            (Self::Namespaces(_), Self::Cluster) => false,
            (Self::Namespaces(own), Self::Namespaces(others)) => others
                .iter()
                .all(|name| own.iter().any(|pattern| glob(pattern, name))),
        }
    }
}

/// `AmazonEKSViewPolicy`, from its ARN.
pub fn policy_name(arn: &str) -> &str {
    arn.rsplit('/').next().unwrap_or(arn)
}

/// Whether EKS refuses this as an entry's username or group.
pub fn is_reserved_name(name: &str) -> bool {
    RESERVED_PREFIXES
        .iter()
        .any(|prefix| name.starts_with(prefix))
}
