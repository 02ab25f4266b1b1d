//! Findings on whole objects, on the record of who owns what, and on overrides of it.

use std::collections::BTreeSet;

use super::{Message, is_owner_eks, printed_path};
use crate::engine::finding::{Finding, OverrideError, OwnedBy, Tampering, UnlockError};
use crate::ledger::caller::caller_name;
use crate::policy::EKS;
use crate::policy::overrides::UNLOCK_REASON;
use crate::policy::rule::Rule;
use crate::render::names;
use crate::render::prose::count;
use crate::render::quote::shell_word;
use crate::text::json::quote;
use crate::text::printable::brief;

pub fn object_deleted(finding: &Finding) -> Message {
    let what = format!("deletes {}", finding.object);
    let fix = if is_owner_eks(finding) {
        "remove the add-on through EKS (aws eks delete-addon); to restart its pods, use kubectl \
         rollout restart"
    } else if matches!(finding.owned_by, Some(OwnedBy::HelmRelease(..))) {
        "remove it from the chart, or uninstall the release"
    } else {
        "remove it from the source that its owner applies"
    };
    Message::from_parts(what, impact_of_deletion(finding), fix)
}

pub fn impact_of_deletion(finding: &Finding) -> &'static str {
    if finding.object.is_aws_auth() {
        "the nodes and users that it mapped cannot sign in, unless they have access entries"
    } else if is_owner_eks(finding) {
        "the add-on is broken until its next update creates the object again"
    } else {
        "what depends on it is broken until the next sync creates it again"
    }
}

/// The fix for an object that has been deleted.
pub fn recreate(finding: &Finding) -> String {
    let how = match &finding.owned_by {
        _ if finding.object.is_aws_auth() => {
            "pick a revision from `fieldguard aws-auth history`, and apply what `fieldguard aws-auth \
             restore REVISION` prints".to_owned()
        }
        Some(OwnedBy::Addon(addon)) => format!(
            "update the add-on, which creates the object again; `fieldguard fix {addon} --aws --format \
             aws-cli` prints an update that keeps its settings"
        ),
        Some(OwnedBy::HelmRelease(..)) => "run `helm upgrade`, which creates the object again".to_owned(),
        Some(OwnedBy::PolicyOwner(_)) => "have its owner sync, which creates the object again".to_owned(),
        None
        | Some(OwnedBy::LabelledAddon(_) | OwnedBy::UnnamedAddon | OwnedBy::Eks | OwnedBy::EksAsAuthor { .. } | OwnedBy::Pin(_) | OwnedBy::KeyOwner(_)) => "update the add-on with its present configuration values and role, which creates the \
              object again".to_owned(),
    };
    format!(
        "{how}. If it is meant to stay deleted, run `fieldguard release {} --owner {}`",
        names::as_arguments(&finding.object),
        shell_word(finding.policy_owner().unwrap_or(&EKS.name))
    )
}

pub fn fields_shared(finding: &Finding, manager: &str, fields: usize) -> Message {
    let mut what = format!(
        "\"{}\" now co-owns {}",
        names::manager(manager),
        printed_path(finding)
    );
    if fields > 1 {
        what += &format!(" and {}", count(fields - 1, "more field"));
    }
    let fix =
        "apply only your own fields; leave this field out of your next apply to stop sharing it";
    Message::from_parts(what, impact_of_sharing(finding), fix)
}

pub fn impact_of_sharing(finding: &Finding) -> &'static str {
    if is_owner_eks(finding) {
        "an add-on upgrade that changes a shared field fails with ConfigurationConflict"
    } else {
        "the owner's next change to a shared field conflicts"
    }
}

pub fn tampered(finding: &Finding, manager: &str, how: Tampering) -> Message {
    let manager = names::manager(manager);
    let verb = match how {
        Tampering::NameBorrowed => return name_borrowed(finding, &manager),
        Tampering::Edited => "edits",
        Tampering::Stripped => "strips",
    };
    Message::from_parts(
        format!("{verb} the entry of \"{manager}\" in .metadata.managedFields"),
        "the API server loses track of whose fields these are, and the owner's next apply conflicts",
        format!(
            "leave managedFields out of the write; to end this ownership on purpose, run \
             `fieldguard release {} --owner {}`",
            names::as_arguments(&finding.object),
            shell_word(&manager)
        ),
    )
}

fn name_borrowed(finding: &Finding, manager: &str) -> Message {
    let what = format!("writes as field manager \"{manager}\", which is the owner's name");
    if is_owner_eks(finding) {
        Message::from_parts(
            what,
            "EKS treats the write as its own, and the next add-on update silently undoes it",
            "use a field manager name of your own, and change add-ons through their configuration \
             values",
        )
    } else {
        Message::from_parts(
            what,
            "the owner treats the write as its own, and its next sync silently undoes it",
            "use a field manager name of your own, or add this user to the owner's `users` in \
             fieldguard's policy",
        )
    }
}

pub fn restored(manager: &str, user: &str, rules: &BTreeSet<Rule>) -> Message {
    let rules = rules
        .iter()
        .map(|rule| rule.id())
        .collect::<Vec<_>>()
        .join(", ");
    Message::from_parts(
        format!(
            "writes the entry of \"{}\" in .metadata.managedFields, as a restore from a backup does",
            names::manager(manager)
        ),
        "the owner treats the restored values as its own",
        format!(
            "to allow restores, add {{users: [{}], rules: [{rules}], reason: restores}} to \
             `exemptions` in fieldguard's policy",
            quote(&caller_name(user))
        ),
    )
}

pub fn bad_override(
    finding: &Finding,
    annotation: &str,
    value: &str,
    error: OverrideError,
) -> Message {
    let problem = match error {
        OverrideError::Unlock { error, longest } => match error {
            UnlockError::NotATime => "is not an RFC 3339 time".to_owned(),
            UnlockError::TooFarAhead => format!("is more than {longest} ahead"),
            UnlockError::NoReason => format!("needs {UNLOCK_REASON} too"),
        },
        OverrideError::MalformedRelease => "is not MANAGER@TIME".to_owned(),
        OverrideError::FutureRelease => "is dated in the future".to_owned(),
    };
    let fix = match error {
        OverrideError::Unlock { longest, .. } => format!(
            "unlock for at most {longest}, with a reason; for longer, add an exemption to \
             fieldguard's policy"
        ),
        OverrideError::MalformedRelease | OverrideError::FutureRelease => {
            let object = names::as_arguments(&finding.object);
            format!("run `fieldguard release {object} --owner MANAGER`")
        }
    };
    let what = format!("{annotation}=\"{}\" {problem}", brief(value, 80));
    Message::from_parts(what, "the annotation would have no effect", fix)
}
