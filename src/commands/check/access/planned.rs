//! The resources of a plan, a template or an eksctl config that bear on who can sign in.

use std::collections::BTreeSet;

use crate::aws_auth::{AccessEntry, EntryType, Grants, Policies, PolicyScope, RoleUser};
use crate::commands::check::{ClusterId, Declaration, Verb};
use crate::text::unknown;

/// One such resource, whether or not it changes.
#[derive(Debug, Clone)]
pub struct AccessResource {
    pub declaration: Declaration,
    pub cluster: ClusterId,
    pub is_cluster_sensitive: bool,
    pub action: ResourceAction,
    /// What a plan's state has.
    pub before: Option<AccessSpec>,
    pub after: Option<AccessSpec>,
}

/// What is done to a resource.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ResourceAction {
    Keep,
    Create,
    Update,
    /// A template does not say whether its stack has the resource yet.
    CreateOrUpdate,
    Replace,
    /// A replacement with `create_before_destroy`.
    CreateThenDestroy,
    Destroy,
    /// The entry stays, and stops working, since its role is destroyed or created again.
    DestroyRole,
}

/// What a resource is, or is to be.
#[derive(Debug, Clone, PartialEq)]
pub enum AccessSpec {
    /// A cluster's authentication mode, as it is spelled. Empty if none is set.
    Mode(String),
    Entry(EntrySpec),
    Policy {
        principal_arn: String,
        name: String,
        scope: PolicyScope,
    },
    Nodes(RoleUser),
}

/// An access entry as it is declared. What is None stays as it is in an entry that exists.
#[derive(Debug, Clone, PartialEq)]
pub struct EntrySpec {
    pub principal_arn: String,
    pub entry_type: EntryType,
    pub username: Option<String>,
    pub groups: Option<BTreeSet<String>>,
    pub policies: Option<Policies>,
}

impl AccessResource {
    /// A resource of a template or an eksctl config, which shows only what is to be.
    pub fn declared(declaration: Declaration, cluster: ClusterId, spec: AccessSpec) -> Self {
        Self {
            declaration,
            cluster,
            is_cluster_sensitive: false,
            action: ResourceAction::CreateOrUpdate,
            before: None,
            after: Some(spec),
        }
    }

    /// False for a resource that only tells of the rest: a node group, or one that keeps all that
    /// matters here.
    pub fn needs_verdict(&self) -> bool {
        let is_same = self.action == ResourceAction::Update && self.before == self.after;
        match self.after.as_ref().or(self.before.as_ref()) {
            _ if self.action == ResourceAction::Keep || is_same => false,
            None | Some(AccessSpec::Nodes(_)) => false,
            Some(AccessSpec::Mode(mode)) => !mode.is_empty() || self.replaces_cluster(),
            Some(AccessSpec::Entry(_) | AccessSpec::Policy { .. }) => true,
        }
    }

    pub fn replaces_cluster(&self) -> bool {
        self.is_cluster() && self.destroyed().is_some() && self.after.is_some()
    }

    /// What the resource takes away first.
    pub(super) fn destroyed(&self) -> Option<&AccessSpec> {
        use ResourceAction::{CreateThenDestroy, Destroy, DestroyRole, Replace};
        self.before.as_ref().filter(|_| {
            matches!(
                self.action,
                Destroy | Replace | CreateThenDestroy | DestroyRole
            )
        })
    }

    /// What the resource creates or updates.
    pub(super) fn written(&self) -> Option<&AccessSpec> {
        self.after.as_ref().filter(|_| {
            !matches!(
                self.action,
                ResourceAction::Keep | ResourceAction::DestroyRole
            )
        })
    }

    pub fn specs(&self) -> impl Iterator<Item = &AccessSpec> {
        self.before.iter().chain(&self.after)
    }

    /// The principals of an entry or a policy, before and after.
    pub fn principals(&self) -> impl Iterator<Item = &str> {
        self.specs().filter_map(AccessSpec::principal)
    }

    pub fn is_entry(&self) -> bool {
        self.specs()
            .any(|spec| matches!(spec, AccessSpec::Entry(_)))
    }

    pub fn is_cluster(&self) -> bool {
        self.specs().any(|spec| matches!(spec, AccessSpec::Mode(_)))
    }

    pub(super) fn verb(&self) -> Verb {
        match self.action {
            ResourceAction::Create => Verb::Create,
            ResourceAction::Destroy => Verb::Delete,
            _ => Verb::Change,
        }
    }
}

impl AccessSpec {
    /// None unless it is an entry or a policy.
    pub fn principal(&self) -> Option<&str> {
        match self {
            Self::Entry(EntrySpec { principal_arn, .. }) | Self::Policy { principal_arn, .. } => {
                Some(principal_arn)
            }
            Self::Mode(_) | Self::Nodes(_) => None,
        }
    }

    pub fn set_principal(&mut self, arn: &str) {
        if let Self::Entry(EntrySpec { principal_arn, .. }) | Self::Policy { principal_arn, .. } =
            self
        {
            arn.clone_into(principal_arn);
        }
    }

    /// The access policies that it associates.
    pub(super) fn policies(&self) -> Policies {
        match self {
            Self::Entry(entry) => entry.policies.clone().unwrap_or_default(),
            Self::Policy { name, scope, .. } => [(name.clone(), scope.clone())].into(),
            Self::Mode(_) | Self::Nodes(_) => Policies::new(),
        }
    }

    pub fn makes_administrator(&self) -> bool {
        let grants = Grants {
            policies: self.policies(),
            ..Grants::default()
        };
        grants.is_cluster_admin()
    }

    /// The attributes or references in it that are not known yet.
    pub(super) fn unknowns(&self) -> Vec<String> {
        let mut text = self.principal().unwrap_or_default().to_owned();
        match self {
            Self::Mode(mode) => text += mode,
            Self::Entry(entry) => {
                text += &entry.entry_type.to_string();
                text.extend(
                    entry
                        .username
                        .iter()
                        .chain(entry.groups.iter().flatten())
                        .cloned(),
                );
            }
            Self::Policy { .. } | Self::Nodes(_) => {}
        }
        for (name, scope) in self.policies() {
            text += &name;
            if let PolicyScope::Namespaces(namespaces) = scope {
                text.extend(namespaces);
            }
        }
        unknown::names_in(&text)
    }
}

impl EntrySpec {
    /// The entry that this makes of `existing`, or else creates.
    pub fn apply_to(&self, existing: Option<&AccessEntry>) -> AccessEntry {
        let old = existing.and_then(|entry| entry.grants.clone());
        let old = old.unwrap_or_else(|| Grants {
            username: Some(default_username(&self.principal_arn)),
            ..Grants::default()
        });
        AccessEntry {
            grants: Some(Grants {
                username: self.username.clone().or(old.username),
                groups: self.groups.clone().unwrap_or(old.groups),
                policies: self.policies.clone().unwrap_or(old.policies),
            }),
            ..AccessEntry::new(&self.principal_arn, self.entry_type.clone())
        }
    }
}

/// The username that EKS picks.
fn default_username(arn: &str) -> String {
    match (arn.split_once(":role/"), arn.rsplit_once('/')) {
        (Some((start, _)), Some((_, name))) => {
            format!(
                "{}:assumed-role/{name}/{{{{SessionName}}}}",
                start.replace(":iam:", ":sts:")
            )
        }
        _ => arn.to_owned(),
    }
}
