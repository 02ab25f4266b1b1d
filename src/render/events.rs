//! The reasons and messages of Kubernetes Events. The log has the same words.

use super::answer::DecisionMessage;
use super::finding::title_for;
use super::names;
use super::values::changed_parts;
use crate::aws_auth::Effect;
use crate::engine::decision::Action;
use crate::engine::judge::Notice;
use crate::engine::loss::{Loss, MappingLoss};
use crate::engine::overwritten::OverwrittenEdit;
use crate::policy::overrides::Unlock;
use crate::text::printable::brief;

const LONGEST_USERNAME: usize = 128;
const LONGEST_MESSAGE: usize = 1024;
/// The Event may be the only place that still has the lost value.
const LONGEST_MESSAGE_WITH_VALUE: usize = 8192;

/// What one Event says.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct EventText {
    pub message: String,
    pub reason: &'static str,
}

pub fn from_finding(
    username: &str,
    DecisionMessage { decision, message }: &DecisionMessage,
) -> EventText {
    let (reason, verb) = match decision.action {
        Action::Denied => ("WriteDenied", "Denied"),
        Action::Warned => ("WriteWarned", "Warned"),
        Action::Audited => ("WriteAudited", "Audited"),
    };
    let message = format!(
        "[{}] {verb} {}: {}. Impact: {}. Fix: {}",
        decision.finding.rule,
        brief(username, LONGEST_USERNAME),
        message.what,
        message.impact,
        message.fix
    );
    EventText {
        reason,
        message: brief(&message, LONGEST_MESSAGE),
    }
}

pub fn from_notice(username: &str, notice: &Notice) -> EventText {
    EventText {
        reason: notice.kind().into(),
        message: format!(
            "{} {}",
            brief(username, LONGEST_USERNAME),
            what_was_done(notice)
        ),
    }
}

/// Completes a sentence whose subject is the writer.
pub fn what_was_done(notice: &Notice) -> String {
    let message = match notice {
        Notice::UnlockSet(unlock) => {
            format!(
                "unlocked the object until {}: {}",
                unlock.until,
                unlock_reason(unlock)
            )
        }
        Notice::UnlockUsed(unlock) => {
            format!(
                "wrote under the unlock that ends at {}: {}",
                unlock.until,
                unlock_reason(unlock)
            )
        }
        Notice::ReleaseSet(releases) => format!("released {releases}"),
        Notice::ReleaseUsed(releases) => format!("changed fields that were released by {releases}"),
    };
    brief(&message, 400)
}

pub(super) fn unlock_reason(unlock: &Unlock) -> String {
    brief(&unlock.reason, 120)
}

pub fn from_loss(loss: &Loss) -> EventText {
    match loss {
        Loss::Edit(edit) => from_overwritten_edit(edit),
        Loss::Mapping(mapping) => from_mapping_loss(mapping),
    }
}

fn from_overwritten_edit(edit: &OverwrittenEdit) -> EventText {
    let (lost, _) = changed_parts(&edit.change.old, &edit.change.new);
    let made = edit
        .writer
        .as_ref()
        .map(|writer| format!(", which {} made at {}", names::writer(writer), writer.time))
        .unwrap_or_default();
    let message = format!(
        "An update by {} overwrote a manual edit of {}{made}. The lost value: {lost}",
        title_for(&edit.by),
        edit.path,
    );
    EventText {
        reason: "EditOverwritten",
        message: brief(&message, LONGEST_MESSAGE_WITH_VALUE),
    }
}

fn from_mapping_loss(
    MappingLoss {
        lost,
        kind,
        manager,
    }: &MappingLoss,
) -> EventText {
    let sort = if lost.before.is_node() {
        "node"
    } else {
        "protected"
    };
    let what = if lost.is_dropped() {
        "was removed".to_owned()
    } else {
        format!("lost {}", names::lost_grants(lost))
    };
    let preposition = if lost.is_dropped() {
        "by"
    } else {
        "in a write by"
    };
    let by_manager = manager
        .as_deref()
        .map(|name| format!(" {preposition} field manager \"{}\"", names::manager(name)));
    let principal = names::short_principal(&lost.before);
    let effect = match lost.effect() {
        Effect::NodesCutOff => format!(": nodes using {principal} can no longer join"),
        Effect::NodesRenamed => ": nodes that use such a username can no longer join".to_owned(),
        Effect::WindowsNetworking => ": Services and DNS fail on its Windows nodes".to_owned(),
        Effect::NoSignIn => format!(": {principal} can no longer sign in"),
        Effect::FewerRights => String::new(),
    };
    EventText {
        reason: kind.into(),
        message: format!(
            "The {sort} mapping for {} {what}{}{effect}. See `fieldguard aws-auth history`.",
            names::principal(&lost.before),
            by_manager.unwrap_or_default(),
        ),
    }
}
