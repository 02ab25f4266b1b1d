//! Planned writes, each put to the webhook's own `judge` as the API server would put it.

use std::borrow::Cow;
use std::collections::HashMap;

use serde_json::{Value, json};

use super::outcome::{ApplyError, CheckNote, CheckedChange, UnknownReason, Verb};
use super::planned::{Force, Intent, PlannedRequest, PlannedWrite};
use super::unknowns::Unknowns;
use crate::aws_auth::is_look_alike;
use crate::commands::coverage::is_owned;
use crate::engine::Context;
use crate::engine::decision::{Action, Decision};
use crate::engine::judge::{Verdict, judge};
use crate::k8s::object::{ObjectRef, StoredObject, Unreadable};
use crate::k8s::server::{self, Method, Request, Written};
use crate::k8s::write::{Operation, User, Write};
use crate::policy::rule::Severity;
use crate::text::json::Document;
use crate::text::unknown;

/// A cluster's objects, as the writes that have passed so far would leave them.
pub(super) struct Simulation<'a> {
    objects: HashMap<ObjectRef, StoredObject>,
    /// The objects that were guarded at the start, and aws-auth.
    guarded: Vec<ObjectRef>,
    user: &'a User<'a>,
    context: Context<'a>,
    pub own_notes: Vec<CheckNote>,
}

impl<'a> Simulation<'a> {
    pub fn new(objects: &[StoredObject], user: &'a User<'a>, context: Context<'a>) -> Self {
        let owned = objects.iter().filter(|stored| is_owned(stored, context));
        let mut guarded: Vec<_> = owned.map(|stored| stored.target.clone()).collect();
        guarded.push(ObjectRef::aws_auth());
        Self {
            objects: objects
                .iter()
                .map(|stored| (stored.target.clone(), stored.clone()))
                .collect(),
            guarded,
            user,
            context,
            own_notes: Vec::new(),
        }
    }

    /// None for a write that the guard has no part in.
    pub fn try_write(&mut self, write: &PlannedWrite) -> Option<CheckedChange> {
        let target = &write.target;
        let old = self.objects.get(target).cloned();
        let verb = match (&write.request, write.intent) {
            (None, _) => Verb::Delete,
            (_, Intent::Create) => Verb::Create,
            (_, Intent::CreateOrUpdate | Intent::CreateOrUpdateIfChanged) if old.is_none() => {
                Verb::Create
            }
            _ => Verb::Change,
        };
        let mut outcome = CheckedChange::new(&write.declaration, verb, target);

        let unknowns = write.unknowns_in_target();
        if !unknowns.is_empty() {
            let may_be_guarded = self.guarded.iter().any(|object| write.could_reach(object));
            return may_be_guarded
                .then(|| outcome.with_unknown(UnknownReason::UnknownObject(unknowns)));
        }
        if old.is_none() && verb != Verb::Create {
            // EKS makes aws-auth with the first node group, which the same plan may bring.
            let may_come_first = target.is_aws_auth() && write.intent == Intent::Join;
            if !may_come_first {
                return self
                    .is_usually_guarded(target)
                    .then(|| outcome.with_unknown(UnknownReason::NotThere));
            }
        }
        if old.is_none() && self.is_usually_guarded(target) {
            self.own_notes.push(CheckNote::TakenAsNew(target.clone()));
        }
        let is_guarded = target.is_aws_auth()
            || is_look_alike(target)
            || old.as_ref().is_some_and(|old| is_owned(old, self.context));
        if !is_guarded && !self.borrows_an_owners_name(write) {
            return None;
        }

        if let Err(error) = self.judge_into(&mut outcome, write, old.as_ref()) {
            outcome.unknown = Some(UnknownReason::Unreadable(error.to_string()));
        }
        Some(outcome)
    }

    fn is_usually_guarded(&self, target: &ObjectRef) -> bool {
        target.is_aws_auth() || self.context.catalogue.addon_known_by_name(target).is_some()
    }

    fn borrows_an_owners_name(&self, write: &PlannedWrite) -> bool {
        let mut owners = self.context.policy.owners_in(&write.target.namespace);
        let request = write.request.as_ref();
        request.is_some_and(|request| owners.any(|owner| owner.has_manager(&request.manager)))
    }

    fn judge_into(
        &mut self,
        outcome: &mut CheckedChange,
        write: &PlannedWrite,
        stored: Option<&StoredObject>,
    ) -> Result<(), Unreadable> {
        let Some(request) = &write.request else {
            outcome.findings = self.findings_on(write, stored, None)?;
            if !outcome.is_blocked() {
                self.objects.remove(&write.target);
            }
            return Ok(());
        };
        if stored.is_some() && write.intent == Intent::Create {
            outcome.failure = Some(ApplyError::AlreadyExists);
        }
        if request.manager == server::HELM && stored.is_some_and(is_in_no_release) {
            self.own_notes
                .push(CheckNote::InNoRelease(write.target.clone()));
        }
        // Admission comes before the check for an object of that name.
        let old = stored.filter(|_| request.method != Method::Create);
        let mut manifest = prepare_manifest(request, &write.target)?;
        let names = unknown::names_in(manifest.as_str().unwrap_or(&request.manager));
        if !names.is_empty() {
            outcome.unknown = Some(UnknownReason::Unresolved(names));
            return Ok(());
        }
        let unknowns = Unknowns::spread_in(&mut manifest);
        let sent = Request {
            method: request.method,
            manifest: &manifest,
            manager: &request.manager,
            time: self.context.now,
        };
        let mut written = server::write(old, sent)?;
        outcome.findings = self.findings_on(write, old, Some(&written.object))?;
        unknowns.set_aside(outcome, &mut written.conflicts, request);
        self.note_conflicts(outcome, request.force, &mut written);

        if write.intent == Intent::CreateOrUpdateIfChanged && written.repeats_last_apply {
            if outcome.is_blocked() {
                self.own_notes
                    .push(CheckNote::NotSentAgain(write.declaration.clone()));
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

    fn note_conflicts(&mut self, outcome: &mut CheckedChange, force: Force, written: &mut Written) {
        let conflicts = std::mem::take(&mut written.conflicts);
        match force {
            _ if conflicts.is_empty() || outcome.failure.is_some() => {}
            Force::No => outcome.failure = Some(ApplyError::Conflicts(conflicts)),
            Force::Assumed if !outcome.is_blocked() => {
                let declaration = outcome.declaration.clone();
                self.own_notes.push(CheckNote::NeedsForce {
                    declaration,
                    conflicts,
                });
            }
            Force::Assumed | Force::Yes => {}
        }
    }

    fn findings_on(
        &self,
        planned: &PlannedWrite,
        old: Option<&StoredObject>,
        new: Option<&Value>,
    ) -> Result<Vec<Decision>, Unreadable> {
        let new_text = new.map(Value::to_string);
        let new_document = new_text.as_deref().map(Document::parse).transpose()?;
        let old_document = old.map(|old| Document::parse(&old.json)).transpose()?;
        let versions = [&old_document, &new_document].map(|it| it.as_ref().map(Document::root));
        let named_manager = planned
            .request
            .as_ref()
            .filter(|request| request.names_manager);
        let write = Write {
            target: planned.target.clone(),
            operation: match versions {
                [Some(old), Some(new)] => Operation::Update { old, new },
                [Some(old), None] => Operation::Delete { old },
                [None, Some(new)] => Operation::Create { new },
                [None, None] => Operation::Other,
            },
            user: self.user.clone(),
            field_manager: named_manager.map(|request| Cow::Borrowed(request.manager.as_str())),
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
        for decision in &mut findings {
            planned
                .secrets
                .conceal(&mut decision.finding, is_data_secret);
        }
        Ok(findings)
    }
}

fn is_in_no_release(stored: &StoredObject) -> bool {
    let release =
        stored.with_object(|object| Ok(object.annotation("meta.helm.sh/release-name").is_some()));
    matches!(release, Ok(false))
}

/// Parses the manifest, with the namespace that the client would put in.
fn prepare_manifest(request: &PlannedRequest, target: &ObjectRef) -> Result<Value, Unreadable> {
    let too_deep = |_| Unreadable::Shape("the manifest is nested too deeply");
    let mut manifest: Value = serde_json::from_str(&request.manifest).map_err(too_deep)?;
    if let Some(metadata) = manifest.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.remove("namespace");
        if !target.namespace.is_empty() {
            metadata.insert("namespace".to_owned(), json!(target.namespace));
        }
    }
    Ok(manifest)
}

fn make_advice(decision: &mut Decision) {
    decision.finding.severity = Severity::Advice;
    decision.action = decision.action.max(Action::Warned);
}
