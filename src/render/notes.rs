//! What a scan could and could not see.

use std::collections::BTreeSet;

use super::prose::{count, list_first, to_the_minute};
use super::{connection_flags, names};
use crate::commands::audit::AuditNote;
use crate::commands::coverage::Unselected;
use crate::commands::inventory::Note;
use crate::k8s::object::ObjectRef;
use crate::k8s::resource_name::ResourceName;
use crate::k8s::secret::redact_text;
use crate::text::printable::brief;

const OBJECTS_SHOWN: usize = 8;
const LONGEST_ISSUE: usize = 600;

/// The note on unwatched namespaces, with no full stop.
pub fn unwatched(namespaces: &[String]) -> String {
    format!(
        "The guard does not watch {}, where EKS has an add-on, so it keeps no record of \
         the edits made there. Add {} to `namespaces` in its policy",
        namespaces.join(", "),
        if namespaces.len() == 1 { "it" } else { "them" }
    )
}

/// The note on kinds that the cluster lacks, with no full stop.
pub fn undefined_kinds(names: &[ResourceName]) -> String {
    let names = names
        .iter()
        .map(ToString::to_string)
        .collect::<Vec<_>>()
        .join(", ");
    format!(
        "This cluster does not define {names}, which the policy has under `resources`. Unless you \
         will install that later, compare the name with `kubectl api-resources -o name`"
    )
}

/// The note on objects that the selectors leave out, with no full stop.
pub fn unselected(unselected: &Unselected) -> String {
    let mut clauses = Vec::new();
    for (selector, objects) in [
        ("namespaceSelector", &unselected.by_namespace),
        ("objectSelector", &unselected.by_labels),
    ] {
        if !objects.is_empty() {
            clauses.push(format!("{selector} hides {}", hidden_objects(objects)));
        }
    }
    if unselected.hides_scaling {
        clauses.push("objectSelector hides every `kubectl scale`, which has no labels".to_owned());
    }
    format!(
        "The webhook configuration's {}. Such writes pass unchecked in any mode. Unless that is \
         intended, change the selector under `webhook` in the chart's values",
        clauses.join("; its ")
    )
}

/// Completes "the mode is", with no full stop.
pub fn capped(cap: &str) -> String {
    format!("capped at {cap} by maxMode, so no write is refused, whatever the policy says")
}

/// aws-auth comes first, so that it is never among those that are only counted.
fn hidden_objects(objects: &[ObjectRef]) -> String {
    let mut sorted: Vec<_> = objects.iter().collect();
    sorted.sort_by_key(|object| (!object.is_aws_auth(), *object));
    let names: Vec<_> = sorted.iter().map(ToString::to_string).collect();
    list_first(&names, OBJECTS_SHOWN)
}

pub fn describe(note: &Note) -> String {
    match note {
        Note::OnlyDump => "Only the objects in the dump were scanned.".to_owned(),
        Note::InstalledPolicy { namespace, name } => {
            format!("The policy is the installed one, from ConfigMap {namespace}/{name}.")
        }
        Note::PolicyForbidden { namespace } => format!(
            "You have no permission to read the ConfigMaps in namespace {namespace}, so any \
             policy that is installed there was not used. Pass it with --policy."
        ),
        Note::OnlyPolicysNamespaces { kinds, namespaces } => format!(
            "You have no permission to list {} in all namespaces, so they were scanned only in \
             {}. An add-on anywhere else was not seen.",
            kinds.join(", "),
            namespaces.join(", ")
        ),
        Note::Unwatched(namespaces) => unwatched(namespaces) + ".",
        Note::OwnersUnwatched(namespaces) => format!(
            "The guard does not watch {}, where the policy's owners have objects, so it keeps no \
             record of edits there and does not check scaling. Add to `namespaces` in its policy, \
             or make that [\"*\"].",
            list_first(namespaces, OBJECTS_SHOWN)
        ),
        Note::Unregistered(namespace) => format!(
            "No webhook configuration calls the guard in namespace {namespace}, so no write is \
             checked, whatever its mode. It was uninstalled or stopped. After an emergency stop, \
             `helm upgrade` puts the webhook configuration back."
        ),
        Note::Capped(cap) => format!("The mode is {}.", capped(cap.name())),
        Note::Unselected(hidden) => unselected(hidden) + ".",
        Note::SelectorsUnknown(reason) => format!(
            "It is not known whether a selector of the webhook configuration keeps any write from \
             the guard: {reason}"
        ),
        Note::UndefinedKinds(names) => undefined_kinds(names) + ".",
        Note::Hidden(findings) => format!(
            "The policy hides {}, by `ignore` or a mode of `disabled`.",
            count(*findings, "more finding")
        ),
        Note::LedgerFault(message) => message.clone(),
        Note::LedgerLoss { name, noticed } => format!(
            "The ledger lost {name}, which the guard found and rebuilt at {}. Its earlier content \
             is gone: earlier edits, deletes or versions of aws-auth may be missing here.",
            to_the_minute(*noticed)
        ),
        Note::LedgerMayBeYoung => {
            "For an edit that is older than the guard, the owner's value is unknown, and a field \
            that was removed does not show."
                .to_owned()
        }
        Note::NoLedger => {
            "There is no ledger, which only an installed guard keeps, so the owner's values are \
             unknown. A removed field does not show, and an edit that was undone manually still \
             shows."
                .to_owned()
        }
        Note::NoWriter(flags) => format!(
            "To learn who made these edits: `fieldguard scan --audit-query{}`",
            connection_flags::for_audit(flags)
        ),
        Note::Audit(note) => describe_audit(note),
        Note::Unowned(objects) => {
            let sorted: BTreeSet<String> = objects.iter().map(names::as_eks_prints).collect();
            let objects = list_first(&sorted.into_iter().collect::<Vec<_>>(), OBJECTS_SHOWN);
            format!(
                "EKS manages no field of {objects}. Either you manage that yourself, or other \
                field managers have taken every field."
            )
        }
        Note::SelfManaged(addons, flags) => {
            let command = |addon| {
                format!(
                    "`fieldguard fix {addon} --adopt{}`",
                    connection_flags::as_given(flags)
                )
            };
            let commands = addons.iter().map(command).collect::<Vec<_>>().join(", ");
            format!(
                "To turn a self-managed add-on into an EKS add-on and keep its settings: {commands}."
            )
        }
        Note::Unhealthy {
            addon,
            code,
            message,
        } => {
            let message = redact_text(message);
            let one_line = message.split_whitespace().collect::<Vec<_>>().join(" ");
            format!(
                "EKS reports {code} for {addon}: {}",
                brief(&one_line, LONGEST_ISSUE)
            )
        }
        Note::PastUpgrade(version) => {
            format!("The cluster already runs Kubernetes {version}, so no upgrade was checked.")
        }
        Note::SeveralUpgrades(version) => format!(
            "The cluster runs Kubernetes {version}, and EKS upgrades by one minor version at a time. Check each version on the way too."
        ),
        Note::NotFound(addon) => {
            format!("EKS has the add-on {addon}, but no object was recognised as part of it.")
        }
        Note::Expired { entry, reason, at } => {
            let reason = reason
                .as_ref()
                .map(|reason| format!(" ({reason})"))
                .unwrap_or_default();
            format!("The policy's {entry}{reason} expired at {at} and no longer applies.")
        }
    }
}

pub fn describe_audit(note: &AuditNote) -> String {
    let list = |objects: &[ObjectRef]| {
        list_first(
            &objects.iter().map(names::as_eks_prints).collect::<Vec<_>>(),
            OBJECTS_SHOWN,
        )
    };
    match note {
        AuditNote::Skipped(events) => format!(
            "{} of the audit log could not be read, and {} skipped. CloudWatch cuts an event at 1 \
             MB, and a download that ends early cuts its last event.",
            count(*events, "event"),
            if *events == 1 { "was" } else { "were" }
        ),
        AuditNote::TooShort(objects) => format!(
            "The audit log does not reach back to the owner's last apply of {}. There, the owner's values are unknown, and a field that was removed does not show.",
            list(objects)
        ),
        AuditNote::Gap(objects) => format!(
            "The audit log has a gap: a write to {} is missing. The findings there are the same \
             as with no log.",
            list(objects)
        ),
        AuditNote::NoContent(objects) => format!(
            "The audit log has no content for {}. So the earlier values are unknown. The writer \
             is unknown too, if several people may have used the same tool.",
            list(objects)
        ),
        AuditNote::OtherCluster => {
            "The audit log has events of another cluster, which were left out.".to_owned()
        }
        AuditNote::NothingBefore(revision) => format!(
            "The audit log has no content from before revision {revision}. Its mappings may be older, and if that write removed any, they cannot be restored from this log."
        ),
    }
}
