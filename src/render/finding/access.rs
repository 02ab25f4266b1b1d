//! Findings on the mappings of aws-auth: who would lose what, and what would follow.

use serde_json::json;

use super::{Message, ValueDiff};
use crate::aws_auth::{Effect, EntryStatus, LostMapping, Mapping, arn_field};
use crate::engine::finding::{LossReason, LostAccess};
use crate::k8s::value::FieldValue;
use crate::policy::AuthKey;
use crate::render::aws_auth::entry_words;
use crate::render::names;
use crate::render::prose::list_first;
use crate::render::values::spell;
use crate::text::json::quote;
use crate::text::printable::brief;

const TEAR_DOWN: &str = "to tear down with Terraform, run `terraform state rm` on the aws-auth \
    resource instead of destroying it";
const IF_MIGRATED: &str =
    "If it has an access entry, list its ARN under awsAuth.accessEntries in fieldguard's policy";

pub fn lost(
    LostAccess {
        lost,
        reason,
        entry,
    }: &LostAccess,
) -> Message {
    let unset = || spell(&FieldValue::Unset).into_owned();
    let shown = |mapping: &Mapping| brief(&as_entry(mapping), 240);
    let values = ValueDiff {
        lines: Vec::new(),
        old: if matches!(reason, LossReason::UnmappedCaller) {
            unset()
        } else {
            shown(&lost.before)
        },
        new: lost.after.as_ref().map_or_else(unset, shown),
    };
    // Putting a version back may well end an outage, so nothing is said of one.
    let impact = if matches!(reason, LossReason::PutBack { .. }) {
        what_it_loses(lost)
    } else {
        impact(lost)
    };
    Message::from_parts(what(lost, reason), impact, fix(lost, reason, entry)).with_values(values)
}

fn what(lost: &LostMapping, reason: &LossReason) -> String {
    let verb = if matches!(reason, LossReason::UnmappedCaller) {
        "maps"
    } else if matches!(reason, LossReason::PutBack { .. }) {
        "puts back an earlier form of"
    } else if matches!(reason, LossReason::ProtectedAndGone { .. }) {
        "aws-auth no longer maps"
    } else if lost.is_dropped() {
        "drops"
    } else {
        "weakens"
    };
    let significance = match reason {
        LossReason::LastNodeMapping { .. } => ", leaving no node mapping".to_owned(),
        LossReason::LastAdministrator => ", leaving nobody in system:masters".to_owned(),
        LossReason::OwnMapping => ", your own mapping".to_owned(),
        LossReason::UnmappedCaller => {
            ", your own ARN, to less access than it has with no mapping".to_owned()
        }
        LossReason::Protected | LossReason::ProtectedAndGone { .. } => {
            ", which is protected".to_owned()
        }
        LossReason::RoleInUse { users } => {
            format!(", the role of {}", entry_words::role_users(users))
        }
        LossReason::AddedByEks | LossReason::PutBack { .. } => String::new(),
        LossReason::NodeMapping => ", a node mapping".to_owned(),
        LossReason::UnknownToOwner { manager } => {
            format!(", a node mapping added with {}", names::manager(manager))
        }
        LossReason::AddedByEditor { manager } => {
            format!(", added with {}", names::manager(manager))
        }
    };
    format!("{verb} {}{significance}", names::principal(&lost.before))
}

fn what_it_loses(lost: &LostMapping) -> String {
    let principal = names::short_principal(&lost.before);
    format!("{principal} would lose {}", names::lost_grants(lost))
}

fn impact(lost: &LostMapping) -> String {
    const CUT_OFF: &str = "could no longer join, and would become NotReady";
    let principal = names::short_principal(&lost.before);
    let loses = what_it_loses(lost);
    match lost.effect() {
        Effect::NodesCutOff if lost.is_dropped() => format!("nodes using {principal} {CUT_OFF}"),
        Effect::NodesCutOff => format!("{loses}, so nodes using it {CUT_OFF}"),
        Effect::NodesRenamed => format!("{loses}, so nodes that use such a username {CUT_OFF}"),
        Effect::WindowsNetworking => {
            format!(
                "{loses}, so Services and DNS would fail on its Windows nodes, which stay Ready"
            )
        }
        Effect::NoSignIn => format!("{principal} could no longer sign in"),
        Effect::FewerRights => loses,
    }
}

/// How an access entry would let the mapping go.
fn way_by_entry(status: &EntryStatus, mapping: &Mapping) -> String {
    const RETRY: &str = "and retry in a few seconds";
    // The guard goes by an entry's type alone, so a bare one would pass and grant nothing.
    let grants = if mapping.is_master() {
        " with AmazonEKSClusterAdminPolicy"
    } else if mapping.is_node() || mapping.groups.is_empty() {
        ""
    } else {
        " with its groups"
    };
    match status {
        EntryStatus::Unknown | EntryStatus::Fitting => IF_MIGRATED.to_owned(),
        EntryStatus::Missing { wanted } => format!(
            "Or give it an access entry of {}{grants} (`fieldguard aws-auth access-entries --aws`), {RETRY}",
            entry_words::describe_types(wanted)
        ),
        EntryStatus::WrongType { found, wanted } => format!(
            "Its access entry has type {found}, which cannot replace the mapping: create it again \
             with {}{grants}, {RETRY}",
            entry_words::describe_types(wanted)
        ),
    }
}

fn fix(lost: &LostMapping, reason: &LossReason, status: &EntryStatus) -> String {
    let by_entry = way_by_entry(status, &lost.before);
    let key = lost.before.key;
    let entry = brief(&as_entry(&lost.before), 600);
    let keep = format!("keep this entry in your {key} list: {entry}. {by_entry}");
    match reason {
        LossReason::LastNodeMapping { empties_key: true } => format!("{keep}; {TEAR_DOWN}"),
        LossReason::UnmappedCaller => format!(
            "leave this ARN unmapped, or give it {} too. {by_entry}",
            names::lost_grants(lost)
        ),
        LossReason::Protected => {
            format!("{keep}. To retire it, first take it out of awsAuth.protect there")
        }
        LossReason::ProtectedAndGone { last_revision } => format!(
            "unless it was retired, put this entry of revision {last_revision} back into {key}: \
             {entry}. {IF_MIGRATED}"
        ),
        LossReason::RoleInUse { users } => format!(
            "{keep}. To retire the role, first delete {}",
            entry_words::role_users(users)
        ),
        LossReason::AddedByEks => format!(
            "{keep}. If its node group or Fargate profile is no longer needed, delete that, and \
             EKS removes the mapping"
        ),
        LossReason::UnknownToOwner { .. } => {
            format!("{keep}. If no node uses it any more, apply once with it, and then without")
        }
        LossReason::PutBack { .. } => {
            "nothing, if the mapping was a mistake; otherwise add it again from `fieldguard \
             aws-auth history`"
                .to_owned()
        }
        // As a warning it has little room, and the entry must be whole.
        LossReason::NodeMapping => format!("if nodes still use it, keep {entry}"),
        LossReason::LastNodeMapping { .. }
        | LossReason::LastAdministrator
        | LossReason::OwnMapping
        | LossReason::AddedByEditor { .. } => keep,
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

pub fn deleted(lost: &[Mapping]) -> Message {
    all_lost("deletes aws-auth", "edit the ConfigMap in place", lost)
}

pub fn emptied(lost: &[Mapping], is_by_a_slip: bool) -> Message {
    let keep = "keep the entries that are still needed";
    let mut words = all_lost("leaves no mapping in aws-auth", keep, lost);
    if is_by_a_slip {
        words.fix = "fix the text, which the authenticator cannot read".to_owned();
    }
    words
}

fn all_lost(what: &str, instead: &str, lost: &[Mapping]) -> Message {
    const EVERYONE: &str = "everyone mapped here would lose access";
    let principals: Vec<String> = lost.iter().map(names::principal).collect();
    let node_mappings = lost.iter().filter(|mapping| mapping.is_node());
    let node_roles: Vec<String> = node_mappings.map(names::short_principal).collect();
    let impact = if node_roles.is_empty() {
        EVERYONE.to_owned()
    } else {
        format!(
            "nodes using {} could no longer join, and {EVERYONE}",
            list_first(&node_roles, 5)
        )
    };
    Message::from_parts(
        format!("{what}, which maps {}", list_first(&principals, 10)),
        impact,
        format!(
            "{instead}; {TEAR_DOWN}. If all have access entries, list them under \
             awsAuth.accessEntries in fieldguard's policy"
        ),
    )
}
