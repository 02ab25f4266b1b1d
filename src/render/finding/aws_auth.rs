//! Findings on the keys of aws-auth, and on its look-alikes.

use super::Message;
use crate::aws_auth::{Difference, Mapping};
use crate::engine::finding::{KeyChange, KeyObjection, KeyOwner, Tool};
use crate::k8s::object::ObjectRef;
use crate::render::names;
use crate::render::prose::list_first;
use crate::render::quote::shell_word;

pub fn look_alike(object: &ObjectRef) -> Message {
    Message::from_parts(
        format!("{object} has mappings, but only kube-system/aws-auth is read"),
        "these mappings give nobody access",
        "unless this is a backup, put them in kube-system/aws-auth",
    )
}

pub fn key_changed(change: &KeyChange) -> Message {
    let key = change.key;
    let verb = if change.removes_key {
        "is removed"
    } else {
        "is changed"
    };
    let what = format!("{} {verb} ({})", key.path(), summarize(&change.difference));
    match &change.objection {
        KeyObjection::Pinned => Message::from_parts(
            what,
            "the owner's next write undoes this",
            format!(
                "make the change through that owner, or change awsAuth.keys.{key} in fieldguard's \
                 policy"
            ),
        ),
        KeyObjection::Owned(owner) => Message::from_parts(
            what,
            "the owner's next apply conflicts with this change, or silently undoes it",
            fix_through(owner),
        ),
        KeyObjection::SwappedFor(added) => Message::from_parts(
            format!("{what}, by the apply that adds {}", added.path()),
            "two configurations that share one field_manager delete each other's keys on every apply",
            "give each configuration a field_manager of its own; if this is one configuration, \
             remove the key in a separate apply",
        ),
    }
}

fn fix_through(owner: &KeyOwner) -> String {
    let source = match owner.tool {
        Tool::Terraform => "that Terraform configuration",
        Tool::Cdk => "the stack's AwsAuth construct",
        Tool::KubectlApply => "the applied manifest too",
        Tool::Unknown => "the source that this manager applies",
    };
    format!(
        "make the change in {source}; if it no longer manages this key, run `fieldguard release \
         configmap/aws-auth -n kube-system --owner {}`",
        shell_word(&names::manager(&owner.manager))
    )
}

/// `adds role/a; drops role/b`, with whole ARNs.
fn summarize(difference: &Difference) -> String {
    let clauses = [
        clause("adds", &difference.gained),
        clause("drops", &difference.lost),
        clause("alters", difference.altered_from()),
    ];
    clauses.into_iter().flatten().collect::<Vec<_>>().join("; ")
}

fn clause<'m>(verb: &str, mappings: impl IntoIterator<Item = &'m Mapping>) -> Option<String> {
    let principals: Vec<String> = mappings.into_iter().map(names::principal).collect();
    (!principals.is_empty()).then(|| format!("{verb} {}", list_first(&principals, 3)))
}
