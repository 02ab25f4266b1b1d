//! The webhook's verdict on replacing the data of aws-auth, where no review of that exists.

use serde_json::Value;

use crate::aws_auth::{CLIENT_SIDE_APPLY, Reading};
use crate::engine::Context;
use crate::engine::decision::Decision;
use crate::engine::finding::{Finding, FindingKind};
use crate::engine::judge::{Verdict, judge};
use crate::k8s::object::{Object, StoredObject, Unreadable};
use crate::k8s::write::{Operation, User, Write};
use crate::ledger::AuthMemory;
use crate::policy::Pin;
use crate::text::json::Document;

/// The findings on who loses access and whose key is written, but not those on the new text.
///
/// With no `field_manager`, the writer is the owner of a key that changes, as in a pipeline.
pub(super) fn findings_on_replacing(
    stored: &StoredObject,
    replacement: &StoredObject,
    field_manager: Option<&str>,
    context: Context,
) -> Result<Vec<Finding>, Unreadable> {
    let written =
        replace_data(replacement, stored).ok_or(Unreadable::Shape("it is not an object"))?;
    let written = Document::parse(&written)?;
    stored.with_object(|old| {
        let new = Object::read(written.root())?;
        let writer = field_manager.map_or_else(|| usual_writer(old, &new, context), str::to_owned);
        let write = Write {
            target: stored.target.clone(),
            operation: Operation::Update {
                old: old.json,
                new: new.json,
            },
            user: user_of_pins(context),
            field_manager: Some(writer.into()),
            is_dry_run: false,
        };
        match judge(&write, context) {
            Verdict::Unjudged(reason) => Err(reason),
            verdict => Ok(verdict
                .findings()
                .iter()
                .filter_map(on_the_change)
                .collect()),
        }
    })
}

fn replace_data(replacement: &StoredObject, stored: &StoredObject) -> Option<String> {
    let replacement: Value = serde_json::from_str(&replacement.json).ok()?;
    let mut written: Value = serde_json::from_str(&stored.json).ok()?;
    for field in ["data", "binaryData"] {
        let content = replacement.get(field).cloned().unwrap_or_default();
        written.as_object_mut()?.insert(field.to_owned(), content);
    }
    Some(written.to_string())
}

fn usual_writer(old: &Object, new: &Object, context: Context) -> String {
    let policy = &context.policy.aws_auth;
    let memory = AuthMemory::after(None, old, &Reading::from_object(old), policy);
    let text_in =
        |object: &Object, key: &str| Some(object.json.get("data")?.text_at(key)?.into_owned());
    let mut owners = memory.key_owners.into_iter();
    let owner = owners.find(|(key, _)| text_in(old, key.name()) != text_in(new, key.name()));
    owner.map_or(CLIENT_SIDE_APPLY.to_owned(), |(_, owner)| owner.manager)
}

/// A file does not say who will apply it, so it is taken to be someone whom the policy lets.
fn user_of_pins(context: Context) -> User {
    let pins = context.policy.aws_auth.keys.values();
    let name = pins.flat_map(Pin::users).next();
    User::named(name.map_or("", String::as_str))
}

fn on_the_change(decision: &Decision) -> Option<Finding> {
    let finding = &decision.finding;
    if !finding.rule.is_about_aws_auth() || matches!(finding.kind, FindingKind::AuthProblem(_)) {
        return None;
    }
    Some(if decision.blocks() {
        finding.clone()
    } else {
        finding.clone().into_advice()
    })
}
