//! An access entry and its policies, in the spelling of each tool.

use std::collections::BTreeSet;

use serde_json::Value;

use super::attributes::{at, text_at, text_if_set};
use crate::aws_auth::{EntryType, PolicyScope, policy_name};
use crate::commands::check::{AccessSpec, EntrySpec};
use crate::text::unknown;

/// The JSON pointers to the attributes of an entry, and of each of its policies.
pub struct Spelling {
    principal: &'static str,
    entry_type: &'static str,
    username: &'static str,
    groups: &'static str,
    /// None if each policy is a resource of its own.
    policies: Option<&'static str>,
    policy_arn: &'static str,
    scope_type: &'static str,
    namespaces: &'static str,
}

pub const AWS: Spelling = Spelling {
    principal: "/principal_arn",
    entry_type: "/type",
    username: "/user_name",
    groups: "/kubernetes_groups",
    policies: None,
    policy_arn: "/policy_arn",
    scope_type: "/access_scope/0/type",
    namespaces: "/access_scope/0/namespaces",
};
pub const AWSCC: Spelling = Spelling {
    username: "/username",
    policies: Some("/access_policies"),
    scope_type: "/access_scope/type",
    namespaces: "/access_scope/namespaces",
    ..AWS
};
pub const CLOUDFORMATION: Spelling = Spelling {
    principal: "/PrincipalArn",
    entry_type: "/Type",
    username: "/Username",
    groups: "/KubernetesGroups",
    policies: Some("/AccessPolicies"),
    policy_arn: "/PolicyArn",
    scope_type: "/AccessScope/Type",
    namespaces: "/AccessScope/Namespaces",
};
pub const EKSCTL: Spelling = Spelling {
    principal: "/principalARN",
    entry_type: "/type",
    username: "/kubernetesUsername",
    groups: "/kubernetesGroups",
    policies: Some("/accessPolicies"),
    policy_arn: "/policyARN",
    scope_type: "/accessScope/type",
    namespaces: "/accessScope/namespaces",
};

impl Spelling {
    pub fn read_entry(&self, attributes: &Value) -> EntrySpec {
        let entry_type =
            text_if_set(attributes, self.entry_type).and_then(|text| text.parse().ok());
        let policies = |pointer| {
            list_items(at(attributes, pointer))
                .iter()
                .map(|policy| self.read_policy(policy))
                .collect()
        };
        EntrySpec {
            principal_arn: text_at(attributes, self.principal).to_owned(),
            entry_type: entry_type.unwrap_or(EntryType::Standard),
            username: text_if_set(attributes, self.username),
            groups: Some(list_texts(at(attributes, self.groups))),
            policies: self.policies.map(policies),
        }
    }

    /// A policy that is a resource of its own.
    pub fn read_association(&self, attributes: &Value) -> AccessSpec {
        let (name, scope) = self.read_policy(attributes);
        AccessSpec::Policy {
            principal_arn: text_at(attributes, self.principal).to_owned(),
            name,
            scope,
        }
    }

    fn read_policy(&self, attributes: &Value) -> (String, PolicyScope) {
        let (arn, scope_type) = (
            text_at(attributes, self.policy_arn),
            text_at(attributes, self.scope_type),
        );
        // A marker may have a slash in it, and must stay whole.
        let name = if arn.ends_with('>') {
            arn
        } else {
            policy_name(arn)
        };
        let mut namespaces = list_texts(at(attributes, self.namespaces));
        namespaces.extend(unknown::is_in(scope_type).then(|| scope_type.to_owned()));
        (name.to_owned(), PolicyScope::new(scope_type, namespaces))
    }
}

/// A marker for the whole list is its one item.
fn list_items(list: &Value) -> &[Value] {
    match list {
        Value::Array(items) => items,
        Value::String(_) => std::slice::from_ref(list),
        _ => &[],
    }
}

/// A list that comes from `--resolve` has commas between its items.
fn list_texts(list: &Value) -> BTreeSet<String> {
    match list.as_str() {
        Some(text) => text.split(',').map(str::to_owned).collect(),
        None => list_items(list)
            .iter()
            .filter_map(Value::as_str)
            .map(str::to_owned)
            .collect(),
    }
}
