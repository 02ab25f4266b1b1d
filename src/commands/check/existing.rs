//! What each tool does when it finds that an object is there already, before it sends anything.

use serde_json::{Value, json};
use strum::IntoEnumIterator;

use super::outcome::{ApplyError, UnknownReason};
use super::planned::{Intent, PlannedWrite, Precondition};
use crate::aws_auth::Effect;
use crate::engine::decision::Decision;
use crate::engine::finding::{FindingKind, LossReason};
use crate::k8s::object::{LAST_APPLIED, Object};
use crate::k8s::server::HELM;
use crate::ledger::AuthMemory;
use crate::policy::AuthKey;

/// Why the tool would fail on an object that is there, whatever the guard says.
pub(super) fn find_obstacle(write: &PlannedWrite, object: &Object) -> Option<ApplyError> {
    match &write.precondition {
        Precondition::None => (write.intent == Intent::Create).then_some(ApplyError::AlreadyExists),
        Precondition::InRelease(wanted) => {
            let release = object.helm_release();
            let is_own = match wanted {
                Some(_) => release == *wanted,
                None => release.is_some(),
            };
            (!is_own).then_some(ApplyError::NotInRelease(release))
        }
        Precondition::CreatedByResource(label) => {
            let mark = match label {
                Some(label) => object.label(label),
                None => object.annotation(LAST_APPLIED),
            };
            mark.is_none().then_some(ApplyError::AlreadyExists)
        }
    }
}

/// The keys of aws-auth that Helm wrote and another manager has written since, as a manifest. Helm 3
/// removes a key that its last revision had, whoever holds it now.
///
/// Only the ledger remembers them. Without one, the error has the keys that `manifest` lacks and that
/// could be such.
pub(super) fn recall_helms_keys(
    manifest: &Value,
    live: &Object,
    memory: Option<&AuthMemory>,
) -> Result<Value, Vec<AuthKey>> {
    let left_out = AuthKey::iter().filter(|key| manifest["data"].get(key.name()).is_none());
    if let Some(memory) = memory {
        let owners = &memory.key_owners;
        let of_helm =
            left_out.filter(|key| owners.get(key).is_some_and(|owner| owner.manager == HELM));
        return Ok(json!({"data": of_helm.map(|key| (key.name(), "")).collect::<Value>()}));
    }
    let of_helm = live
        .managed_fields
        .iter()
        .find(|entry| entry.manager == HELM);
    // Helm's own later write would have set such a key back.
    let is_written_since = |key: &AuthKey| {
        let mut holders = live.entries_on_key(key.name());
        holders.any(|entry| {
            entry.manager != HELM && of_helm.is_none_or(|helm| entry.time >= helm.time)
        })
    };
    let doubtful: Vec<_> = left_out.filter(is_written_since).collect();
    if doubtful.is_empty() || live.helm_release().is_none() {
        Ok(Value::Null)
    } else {
        Err(doubtful)
    }
}

/// Without a ledger the guard only advises on a node mapping that is dropped, since its owner may have
/// retired it. That is no verdict if someone else has written the key since.
pub(super) fn doubt_dropped_nodes(
    findings: &[Decision],
    live: &Object,
    writer: &str,
) -> Option<UnknownReason> {
    findings.iter().find_map(|decision| {
        let FindingKind::AccessLost(access) = &decision.finding.kind else {
            return None;
        };
        let mapping = &access.lost.before;
        let is_open = matches!(access.reason, LossReason::NodeMapping)
            && access.lost.effect() == Effect::NodesCutOff
            && !decision.finding.is_moot;
        let holders: Vec<_> = live
            .entries_on_key(mapping.key.name())
            .map(|entry| &*entry.manager)
            .collect();
        let manager = holders
            .first()
            .filter(|_| is_open && !holders.contains(&writer))?;
        Some(UnknownReason::NodesMayBeAnothers {
            arn: mapping.arn.clone(),
            manager: (*manager).to_owned(),
        })
    })
}
