//! Findings on the authentication mode and on access entries: who would lose what, and the entry
//! that they need.

use super::Message;
use crate::aws_auth::access_entries::NeededEntry;
use crate::aws_auth::{AccessLoss, EntryType, Lost, Mapping, SignIn};
use crate::engine::finding::{AccessRisk, Finding, LossCause, PrincipalRole};
use crate::render::aws_auth::entry_words::{
    describe_gaps, describe_grants, describe_new_entry, describe_types, join_with_and, list_names,
    role_users,
};
use crate::render::names;
use crate::render::prose::list_first;

const NODES_FALL_OFF: &str = "could no longer join, and would become NotReady";

pub fn describe(finding: &Finding, risk: &AccessRisk) -> Message {
    let arn = names::arn(&finding.object.name);
    match risk {
        AccessRisk::Loss {
            loss,
            cause,
            role,
            needed,
        } => Message::from_parts(
            describe_cause(loss, *cause, role),
            describe_impact(loss, *cause),
            describe_fix(loss, *cause, role, needed.as_deref()),
        ),
        AccessRisk::WrongType { found, users } => Message::from_parts(
            format!(
                "gives {arn} an entry of type {found}, and it is the role of {}",
                role_users(users)
            ),
            format!("nodes using {} could not join", names::resource(&arn)),
            format!(
                "give the entry {}",
                describe_types(EntryType::usual_for(users).as_slice())
            ),
        ),
        AccessRisk::AddressChanged(role) => Message::from_parts(
            format!(
                "destroys and creates again the access of {arn}{}",
                describe_role(role)
            ),
            "it has no access in between. Terraform may also run the create first, and then the destroy leaves it with none",
            "keep the resource's address",
        ),
        AccessRisk::SwitchComesFirst(arns) => Message::from_parts(
            format!(
                "the mode changes before the entries of {} exist",
                list_first(
                    &arns
                        .iter()
                        .map(|arn| names::resource(arn))
                        .collect::<Vec<_>>(),
                    5
                )
            ),
            "they cannot sign in until then, and stay locked out if an entry or a policy fails",
            "apply the entries first, and the mode in a later change",
        ),
        AccessRisk::MayBeMadeByEks(users) => Message::from_parts(
            format!(
                "as the mode changes, EKS may itself make the entry for {}",
                role_users(users)
            ),
            "the planned entry would then fail, and the apply could stop with other entries that lack their policies",
            "apply the mode first, and the entries in a later change",
        ),
        AccessRisk::ClusterReplaced => Message::from_parts(
            "destroys the cluster, and creates a new one",
            "every node, workload and access entry is lost",
            "add a `moved` block if only its address changes, or undo the change that forces the \
             replacement. If that is bootstrap_cluster_creator_admin_permissions, keep the value \
             that the state has, and create an access entry instead",
        ),
    }
}

/// A mapping that is written while the cluster uses access entries alone.
pub fn unread_mapping(mapping: &Mapping, needed: Option<&NeededEntry>) -> Message {
    let principal = names::short_principal(mapping);
    let fix = match needed {
        None => format!("change the access entry of {principal}"),
        Some(NeededEntry {
            entry: Some(entry), ..
        }) => {
            format!(
                "run `aws eks create-access-entry` for {principal}, with {}",
                describe_new_entry(entry)
            )
        }
        Some(needed) => describe_gaps(mapping, &needed.gaps),
    };
    Message::from_parts(
        format!("the mapping of {} has no effect", names::principal(mapping)),
        "in authentication mode API, only access entries let anyone in",
        fix,
    )
}

fn describe_role(role: &PrincipalRole) -> String {
    match role {
        PrincipalRole::Nodes(users) if users.is_empty() => ", a node role".to_owned(),
        PrincipalRole::Nodes(users) => format!(", the role of {}", role_users(users)),
        PrincipalRole::Caller => ", the caller".to_owned(),
        PrincipalRole::Protected => ", which the policy protects".to_owned(),
        PrincipalRole::LastAdministrator => ", the last administrator".to_owned(),
        PrincipalRole::Administrator => ", an administrator".to_owned(),
        PrincipalRole::Other => String::new(),
    }
}

fn describe_cause(loss: &AccessLoss, cause: LossCause, role: &PrincipalRole) -> String {
    let principal = loss
        .before
        .mapping()
        .map_or_else(|| names::arn(loss.before.arn()), names::principal);
    let who = principal + &describe_role(role);
    match cause {
        LossCause::SwitchToApi if loss.after.is_none() => {
            format!("no access entry replaces the mapping of {who}")
        }
        LossCause::SwitchToApi | LossCause::ExistingEntry => {
            format!("an access entry grants less than the mapping of {who}")
        }
        LossCause::NewEntry => {
            format!("the new entry overrides, and grants less than, the mapping of {who}")
        }
        LossCause::EntryDestroyed => format!("destroys the access entry of {who}"),
        LossCause::EntryChanged | LossCause::MappingChanged => format!("takes access from {who}"),
        LossCause::RoleDestroyed => {
            format!("the role is destroyed, which ends the access entry of {who}")
        }
    }
}

fn describe_impact(loss: &AccessLoss, cause: LossCause) -> String {
    let principal = loss.before.mapping().map_or_else(
        || names::resource(loss.before.arn()),
        names::short_principal,
    );
    // An entry that exists has overridden its mapping since it was created.
    let is_so_now = cause == LossCause::ExistingEntry
        || (cause == LossCause::SwitchToApi && loss.after.is_some());
    let by_mapping = loss.before.mapping().is_some();
    match (&loss.lost, &loss.after) {
        (Lost::Type(_), Some(SignIn::Entry(entry))) if loss.cuts_off_nodes() => {
            let effect = if is_so_now {
                "cannot join"
            } else {
                NODES_FALL_OFF
            };
            format!(
                "by an entry of type {}, nodes using {principal} {effect}",
                entry.entry_type
            )
        }
        _ if loss.cuts_off_nodes() => format!("nodes using {principal} {NODES_FALL_OFF}"),
        (Lost::Everything, _) => format!("{principal} could no longer sign in"),
        (Lost::Type(_), _) if is_so_now => {
            format!("{principal} signs in as a node, with none of its own rights")
        }
        (Lost::Type(_), _) => {
            format!("{principal} would sign in as a node, with none of its own rights")
        }
        (Lost::Grants(lost), _) if loss.is_only_of_username() => {
            format!(
                "{principal} would lose {}, and with it any RBAC binding that names that",
                describe_grants(lost, by_mapping)
            )
        }
        (Lost::Grants(lost), _) if is_so_now => {
            format!("{principal} lacks {}", describe_grants(lost, by_mapping))
        }
        (Lost::Grants(lost), _) => format!(
            "{principal} would lose {}",
            describe_grants(lost, by_mapping)
        ),
    }
}

fn describe_fix(
    loss: &AccessLoss,
    cause: LossCause,
    role: &PrincipalRole,
    needed: Option<&NeededEntry>,
) -> String {
    let keep = match (cause, loss.before.mapping().zip(needed)) {
        (LossCause::MappingChanged, _) => "keep system:masters in its mapping".to_owned(),
        (LossCause::RoleDestroyed, _) => {
            return "keep the role. If it is created again, -replace the entry and its policies in the same apply"
                .to_owned();
        }
        (_, Some((mapping, needed))) => return describe_needed_entry(loss, cause, mapping, needed),
        (_, None) => match &loss.lost {
            Lost::Type(wanted) if cause == LossCause::EntryChanged => {
                format!("keep {}", describe_types(wanted))
            }
            Lost::Grants(lost) if cause == LossCause::EntryChanged => {
                format!("keep {}", describe_grants(lost, false))
            }
            Lost::Everything | Lost::Type(_) | Lost::Grants(_) => "keep the entry".to_owned(),
        },
    };
    match role {
        PrincipalRole::Nodes(_) => format!("{keep} until no node uses the role"),
        PrincipalRole::Caller => format!("{keep}, or have another administrator apply the change"),
        PrincipalRole::Protected => {
            format!("{keep}, or first take the ARN out of awsAuth.protect in fieldguard's policy")
        }
        PrincipalRole::LastAdministrator => {
            format!("{keep}, or give someone else AmazonEKSClusterAdminPolicy on the whole cluster")
        }
        PrincipalRole::Administrator | PrincipalRole::Other => {
            format!("{keep}, unless you want that access to end")
        }
    }
}

fn describe_needed_entry(
    loss: &AccessLoss,
    cause: LossCause,
    mapping: &Mapping,
    needed: &NeededEntry,
) -> String {
    let gaps = describe_gaps(mapping, &needed.gaps);
    let wanted = needed.entry.as_ref().and_then(|entry| {
        let start = match (&loss.lost, cause) {
            (Lost::Everything, _) => "first create an entry with",
            (Lost::Type(_), LossCause::ExistingEntry | LossCause::SwitchToApi) => {
                "delete the entry, and create one with"
            }
            (Lost::Type(_), _) => "the entry needs",
            (Lost::Grants(lost), _) => {
                let mut missing = entry.names.clone().select(lost)?;
                missing
                    .username
                    .take_if(|_| !loss.is_only_of_username() && !mapping.groups.is_empty());
                return Some(format!(
                    "the entry needs {}",
                    join_with_and(list_names(&missing))
                ));
            }
        };
        Some(format!("{start} {}", describe_new_entry(entry)))
    });
    let mut parts = [wanted.unwrap_or_default(), gaps].to_vec();
    parts.retain(|part| !part.is_empty());
    let mut fix = parts.join("; ");
    if cause == LossCause::SwitchToApi && !needed.gaps.is_empty() {
        fix += ". Stay in mode API_AND_CONFIG_MAP while that is needed";
    }
    if cause == LossCause::ExistingEntry {
        fix += ". If the entry is right, remove the mapping";
    }
    fix
}
