//! Planned writes, each put to the webhook's own `judge` as the API server would put it.

use std::borrow::Cow;
use std::collections::HashMap;

use serde_json::{Value, json};

use super::outcome::{Doubt, Outcome, Remark, ServerRefusal, Verb};
use super::planned::{Force, Intent, PlannedWrite, Sending};
use super::unknowns::Unknowns;
use crate::aws_auth::is_look_alike;
use crate::commands::coverage::is_owned;
use crate::engine::Context;
use crate::engine::decision::{Action, Weighed};
use crate::engine::judge::{Verdict, judge};
use crate::k8s::object::{ObjectRef, StoredObject, Unreadable};
use crate::k8s::server::{self, Method, Request, Written};
use crate::k8s::write::{Operation, User, Write};
use crate::policy::rule::Severity;
use crate::text::json::Document;
use crate::text::unknown;

/// A cluster's objects, as the writes that have passed so far would leave them.
pub(super) struct Rehearsal<'a> {
    objects: HashMap<ObjectRef, StoredObject>,
    /// Those that were guarded at the start, and aws-auth.
    guarded: Vec<ObjectRef>,
    user: &'a User<'a>,
    context: Context<'a>,
    pub remarks: Vec<Remark>,
}

impl<'a> Rehearsal<'a> {
    pub fn new(objects: &[StoredObject], user: &'a User<'a>, context: Context<'a>) -> Self {
        let owned = objects.iter().filter(|stored| is_owned(stored, context));
        let mut guarded = Vec::from_iter(owned.map(|stored| stored.target.clone()));
        guarded.push(ObjectRef::aws_auth());
        Self {
            objects: objects
                .iter()
                .map(|stored| (stored.target.clone(), stored.clone()))
                .collect(),
            guarded,
            user,
            context,
            remarks: Vec::new(),
        }
    }

    /// None for a write that the guard has no part in.
    pub fn try_write(&mut self, write: &PlannedWrite) -> Option<Outcome> {
        let target = &write.target;
        let old = self.objects.get(target).cloned();
        let verb = match (&write.sending, write.intent) {
            (None, _) => Verb::Delete,
            (_, Intent::Create) => Verb::Create,
            (_, Intent::CreateOrUpdate | Intent::CreateOrUpdateIfChanged) if old.is_none() => {
                Verb::Create
            }
            _ => Verb::Change,
        };
        let mut outcome = Outcome::new(&write.place, verb, target);

        let unknowns = write.unknowns_in_target();
        if !unknowns.is_empty() {
            let may_be_guarded = self.guarded.iter().any(|object| write.could_reach(object));
            return may_be_guarded.then(|| outcome.in_doubt(Doubt::UnknownObject(unknowns)));
        }
        if old.is_none() && verb != Verb::Create {
            // EKS makes aws-auth with the first node group, which the same plan may bring.
            let may_come_first = target.is_aws_auth() && write.intent == Intent::Join;
            if !may_come_first {
                return self
                    .is_usually_guarded(target)
                    .then(|| outcome.in_doubt(Doubt::NotThere));
            }
        }
        if old.is_none() && self.is_usually_guarded(target) {
            self.remarks.push(Remark::TakenAsNew(target.clone()));
        }
        let is_guarded = target.is_aws_auth()
            || is_look_alike(target)
            || old.as_ref().is_some_and(|old| is_owned(old, self.context));
        if !is_guarded && !self.borrows_an_owners_name(write) {
            return None;
        }

        if let Err(error) = self.judge_into(&mut outcome, write, old.as_ref()) {
            outcome.doubt = Some(Doubt::Unreadable(error.to_string()));
        }
        Some(outcome)
    }

    fn is_usually_guarded(&self, target: &ObjectRef) -> bool {
        target.is_aws_auth() || self.context.catalogue.addon_known_by_name(target).is_some()
    }

    fn borrows_an_owners_name(&self, write: &PlannedWrite) -> bool {
        let mut owners = self.context.policy.owners_in(&write.target.namespace);
        let sending = write.sending.as_ref();
        sending.is_some_and(|sending| owners.any(|owner| owner.has_manager(&sending.manager)))
    }

    fn judge_into(
        &mut self,
        outcome: &mut Outcome,
        write: &PlannedWrite,
        stored: Option<&StoredObject>,
    ) -> Result<(), Unreadable> {
        let Some(sending) = &write.sending else {
            outcome.findings = self.findings_on(write, stored, None)?;
            if !outcome.is_blocked() {
                self.objects.remove(&write.target);
            }
            return Ok(());
        };
        if stored.is_some() && write.intent == Intent::Create {
            outcome.failure = Some(ServerRefusal::AlreadyExists);
        }
        if sending.manager == server::HELM && stored.is_some_and(is_in_no_release) {
            self.remarks.push(Remark::InNoRelease(write.target.clone()));
        }
        // Admission comes before the check for an object of that name.
        let old = stored.filter(|_| sending.method != Method::Create);
        let mut manifest = manifest_of(sending, &write.target)?;
        let names = unknown::names_in(manifest.as_str().unwrap_or(&sending.manager));
        if !names.is_empty() {
            outcome.doubt = Some(Doubt::Unresolved(names));
            return Ok(());
        }
        let unknowns = Unknowns::spread_in(&mut manifest);
        let request = Request {
            method: sending.method,
            manifest: &manifest,
            manager: &sending.manager,
            time: self.context.now,
        };
        let mut written = server::write(old, request)?;
        outcome.findings = self.findings_on(write, old, Some(&written.object))?;
        unknowns.set_aside(outcome, &mut written.conflicts, sending);
        self.note_conflicts(outcome, sending.force, &mut written);

        if write.intent == Intent::CreateOrUpdateIfChanged && written.repeats_last_apply {
            if outcome.is_blocked() {
                self.remarks.push(Remark::NotSentAgain(write.place.clone()));
            }
            outcome.findings.iter_mut().for_each(make_advice);
        } else if unknowns.is_empty() && outcome.failure.is_none() && !outcome.is_blocked() {
            let stored = StoredObject {
                target: write.target.clone(),
                json: written.object.to_string().into(),
            };
            self.objects.insert(write.target.clone(), stored);
        }
        Ok(())
    }

    fn note_conflicts(&mut self, outcome: &mut Outcome, force: Force, written: &mut Written) {
        let conflicts = std::mem::take(&mut written.conflicts);
        match force {
            _ if conflicts.is_empty() || outcome.failure.is_some() => {}
            Force::No => outcome.failure = Some(ServerRefusal::Conflicts(conflicts)),
            Force::Assumed if !outcome.is_blocked() => {
                let place = outcome.place.clone();
                self.remarks.push(Remark::NeedsForce { place, conflicts });
            }
            Force::Assumed | Force::Yes => {}
        }
    }

    fn findings_on(
        &self,
        planned: &PlannedWrite,
        old: Option<&StoredObject>,
        new: Option<&Value>,
    ) -> Result<Vec<Weighed>, Unreadable> {
        let new_text = new.map(Value::to_string);
        let new_document = new_text.as_deref().map(Document::parse).transpose()?;
        let old_document = old.map(|old| Document::parse(&old.json)).transpose()?;
        let versions = [&old_document, &new_document].map(|it| it.as_ref().map(Document::root));
        let named_manager = planned
            .sending
            .as_ref()
            .filter(|sending| sending.names_manager);
        let write = Write {
            target: planned.target.clone(),
            operation: match versions {
                [Some(old), Some(new)] => Operation::Update { old, new },
                [Some(old), None] => Operation::Delete { old },
                [None, Some(new)] => Operation::Create { new },
                [None, None] => Operation::Other,
            },
            user: self.user.clone(),
            field_manager: named_manager.map(|sending| Cow::Borrowed(sending.manager.as_str())),
            is_dry_run: false,
        };
        let mut findings = match judge(&write, self.context) {
            Verdict::Unjudged(cause) => return Err(cause),
            verdict => verdict.findings().to_vec(),
        };

        let data = versions
            .into_iter()
            .flatten()
            .filter_map(|version| version.get("data"));
        let mut data = data.filter_map(|data| serde_json::from_str(data.raw()).ok());
        let is_data_secret = data.any(|data: Value| planned.secrets.are_in(&data));
        for weighed in &mut findings {
            planned
                .secrets
                .conceal(&mut weighed.finding, is_data_secret);
        }
        Ok(findings)
    }
}

fn is_in_no_release(stored: &StoredObject) -> bool {
    let release =
        stored.with_object(|object| Ok(object.annotation("meta.helm.sh/release-name").is_some()));
    matches!(release, Ok(false))
}

/// With the namespace that the client would put in.
fn manifest_of(sending: &Sending, target: &ObjectRef) -> Result<Value, Unreadable> {
    let too_deep = |_| Unreadable::Shape("the manifest is nested too deeply");
    let mut manifest: Value = serde_json::from_str(&sending.manifest).map_err(too_deep)?;
    if let Some(metadata) = manifest.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.remove("namespace");
        if !target.namespace.is_empty() {
            metadata.insert("namespace".to_owned(), json!(target.namespace));
        }
    }
    Ok(manifest)
}

fn make_advice(weighed: &mut Weighed) {
    weighed.finding.severity = Severity::Advice;
    weighed.action = weighed.action.max(Action::Warned);
}
