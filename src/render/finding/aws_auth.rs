//! Findings on the mappings and keys of aws-auth.

use serde_json::json;

use super::{Contrast, Words};
use crate::aws_auth::{Difference, Mapping, arn_field};
use crate::engine::finding::{KeyChange, KeyObjection, KeyOwner, LossReason, LostAccess, Tool};
use crate::model::json::quote;
use crate::model::object::ObjectRef;
use crate::model::printable::brief;
use crate::model::value::FieldValue;
use crate::policy::AuthKey;
use crate::render::names;
use crate::render::prose::some_of;
use crate::render::quote::shell_word;
use crate::render::values::spell;

const TEAR_DOWN: &str = "to tear down with Terraform, run `terraform state rm` on the aws-auth \
    resource in place of destroying it";

pub fn look_alike(object: &ObjectRef) -> Words {
    Words::new(
        format!("{object} holds mappings, but only kube-system/aws-auth is read"),
        "these mappings give nobody access",
        "unless this is a backup, put them in kube-system/aws-auth",
    )
}

pub fn access_lost(loss: &LostAccess) -> Words {
    let verb = if loss.after.is_some() {
        "weakens"
    } else {
        "drops"
    };
    let significance = match &loss.reason {
        LossReason::LastNodeMapping { .. } => ", leaving no node mapping".to_owned(),
        LossReason::LastAdministrator => ", leaving nobody in system:masters".to_owned(),
        LossReason::OwnMapping => ", your own mapping".to_owned(),
        LossReason::AddedByEks => String::new(),
        LossReason::AddedByEditor { manager } => {
            format!(", added with {}", names::manager(manager))
        }
    };
    let what = format!("{verb} {}{significance}", names::principal(&loss.before));
    let shown = |mapping: &Mapping| brief(&as_entry(mapping), 240);
    let values = Contrast {
        old: shown(&loss.before),
        new: loss
            .after
            .as_ref()
            .map_or_else(|| spell(&FieldValue::Unset).into_owned(), shown),
    };
    Words::new(what, impact_of_loss(loss), fix_of_loss(loss)).with_values(values)
}

fn impact_of_loss(LostAccess { before, after, .. }: &LostAccess) -> String {
    let principal = names::short_principal(before);
    if before.is_node() {
        return format!(
            "nodes using {principal} could no longer join, and those running would go NotReady"
        );
    }
    let Some(after) = after else {
        return format!("{principal} could no longer sign in");
    };
    let lost_groups: Vec<&String> = before.groups.difference(&after.groups).collect();
    let lost = if lost_groups.is_empty() {
        format!("the username {}", before.username)
    } else {
        some_of(&lost_groups, 3)
    };
    format!("{principal} would lose {}", brief(&lost, 100))
}

fn fix_of_loss(LostAccess { before, reason, .. }: &LostAccess) -> String {
    let keep = format!(
        "keep this entry in your {} list: {}. If it has an access entry, list its ARN under \
         awsAuth.accessEntries in fieldguard's policy",
        before.key,
        brief(&as_entry(before), 600)
    );
    match reason {
        LossReason::LastNodeMapping { empties_key: true } => format!("{keep}; {TEAR_DOWN}"),
        LossReason::AddedByEks => format!(
            "{keep}. If its node group or Fargate profile is no longer needed, delete that, and EKS \
             removes the mapping"
        ),
        _ => keep,
    }
}

/// The entry on one line, valid as both YAML and HCL.
fn as_entry(mapping: &Mapping) -> String {
    let arn = quote(&mapping.arn);
    if mapping.key == AuthKey::Accounts {
        return arn;
    }
    let field = arn_field(mapping.key);
    let username = quote(&mapping.username);
    let groups = json!(mapping.groups);
    format!(r#"{{"{field}": {arn}, "username": {username}, "groups": {groups}}}"#)
}

pub fn deleted(lost: &[Mapping]) -> Words {
    const EVERYONE: &str = "everyone mapped here would lose access";
    let principals: Vec<String> = lost.iter().map(names::principal).collect();
    let node_mappings = lost.iter().filter(|mapping| mapping.is_node());
    let node_roles: Vec<String> = node_mappings.map(names::short_principal).collect();
    let impact = if node_roles.is_empty() {
        EVERYONE.to_owned()
    } else {
        format!(
            "nodes using {} could no longer join, and {EVERYONE}",
            some_of(&node_roles, 5)
        )
    };
    Words::new(
        format!("deletes aws-auth, which maps {}", some_of(&principals, 10)),
        impact,
        format!(
            "edit the ConfigMap in place; {TEAR_DOWN}. If all have access entries, list them under \
             awsAuth.accessEntries in fieldguard's policy"
        ),
    )
}

pub fn key_changed(change: &KeyChange) -> Words {
    let key = change.key;
    let verb = if change.removes_key {
        "is removed"
    } else {
        "is changed"
    };
    let what = format!("{} {verb} ({})", key.path(), summary_of(&change.difference));
    match &change.objection {
        KeyObjection::Pinned => Words::new(
            what,
            "the owner's next write undoes this",
            format!(
                "make the change through that owner, or change awsAuth.keys.{key} in fieldguard's \
                 policy"
            ),
        ),
        KeyObjection::Owned(owner) => Words::new(
            what,
            "the owner's next apply conflicts with this change, or silently undoes it",
            fix_through(owner),
        ),
        KeyObjection::SwappedFor(added) => Words::new(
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
fn summary_of(difference: &Difference) -> String {
    let clauses = [
        clause("adds", &difference.gained),
        clause("drops", &difference.lost),
        clause("alters", difference.altered_from()),
    ];
    Vec::from_iter(clauses.into_iter().flatten()).join("; ")
}

fn clause<'m>(verb: &str, mappings: impl IntoIterator<Item = &'m Mapping>) -> Option<String> {
    let principals: Vec<String> = mappings.into_iter().map(names::principal).collect();
    (!principals.is_empty()).then(|| format!("{verb} {}", some_of(&principals, 3)))
}
