//! Planned writes, each put to the webhook's own `judge` as the API server would put it.

use std::borrow::Cow;
use std::collections::HashMap;

use serde_json::{Value, json};

use super::existing::{doubt_dropped_nodes, find_obstacle, recall_helms_keys};
use super::guarded::GuardedObjects;
use super::outcome::{ApplyError, CheckNote, CheckedChange, UnknownReason, Verb};
use super::planned::{DeployTool, Force, Intent, PlannedChanges, PlannedWrite, Precondition};
use super::unknowns::Unknowns;
use super::{CheckContext, mappings};
use crate::aws_auth::{Reading, is_look_alike};
use crate::commands::coverage::is_owned;
use crate::commands::inventory::Inventory;
use crate::engine::Context;
use crate::engine::decision::{Action, Decision};
use crate::engine::judge::{Verdict, judge};
use crate::k8s::object::{ObjectRef, StoredObject, Unreadable};
use crate::k8s::server::{self, FluxMode, Method, Request, Written};
use crate::k8s::write::{Operation, Write};
use crate::policy::rule::Severity;
use crate::text::json::Document;
use crate::text::unknown;

/// A cluster's objects, as the writes that have passed so far would leave them.
pub(super) struct Simulation<'a> {
    objects: HashMap<ObjectRef, StoredObject>,
    guarded: &'a GuardedObjects,
    changes: &'a PlannedChanges,
    inventory: &'a Inventory,
    check_context: &'a CheckContext,
    context: Context<'a>,
    pub own_notes: Vec<CheckNote>,
}

impl<'a> Simulation<'a> {
    pub fn new(
        changes: &'a PlannedChanges,
        inventory: &'a Inventory,
        guarded: &'a GuardedObjects,
        check_context: &'a CheckContext,
        context: Context<'a>,
    ) -> Self {
        let objects = inventory.objects.iter();
        Self {
            objects: objects
                .map(|stored| (stored.target.clone(), stored.clone()))
                .collect(),
            guarded,
            changes,
            inventory,
            check_context,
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
            (_, Intent::CreateOrUpdate | Intent::CreateOrUpdateIfChanged | Intent::AddMappings)
                if old.is_none() =>
            {
                Verb::Create
            }
            _ => Verb::Change,
        };
        let mut outcome = CheckedChange::new(&write.declaration, verb, target);

        let unknowns = write.unknowns_in_target();
        if !unknowns.is_empty() {
            let may_be_guarded = self.guarded.could_include(target);
            return may_be_guarded
                .then(|| outcome.with_unknown(UnknownReason::UnknownObject(unknowns)));
        }
        if old.is_none() && self.is_usually_guarded(target) {
            if self.inventory.may_lack(target) {
                return Some(outcome.with_unknown(UnknownReason::NotInDump(vec![target.clone()])));
            }
            if let Some(addon) = self.changes.find_new_addon(target, self.context.catalogue) {
                return Some(outcome.with_unknown(UnknownReason::AddonCreatedToo(addon)));
            }
            match verb {
                Verb::Create => {}
                // EKS makes aws-auth with the first node group, which the same plan may bring.
                _ if target.is_aws_auth() && write.intent == Intent::Join => {
                    outcome.failure = (!self.changes.creates_nodes).then_some(ApplyError::NotFound);
                }
                _ => return Some(outcome.with_unknown(UnknownReason::NotThere)),
            }
            self.own_notes.extend(
                outcome
                    .failure
                    .is_none()
                    .then(|| CheckNote::TakenAsNew(target.clone())),
            );
        } else if old.is_none() && verb != Verb::Create {
            return None;
        }
        let is_guarded = target.is_aws_auth()
            || is_look_alike(target)
            || old.as_ref().is_some_and(|old| is_owned(old, self.context));
        if !is_guarded && !self.borrows_an_owners_name(write) {
            let addon = self
                .changes
                .find_new_addon(target, self.context.catalogue)?;
            return Some(outcome.with_unknown(UnknownReason::AddonCreatedToo(addon)));
        }

        if let Err(error) = self.judge_into(&mut outcome, write, old.as_ref()) {
            outcome.unknown = Some(UnknownReason::Unreadable(error.to_string()));
        }
        Some(outcome)
    }

    pub fn find(&self, target: &ObjectRef) -> Option<&StoredObject> {
        self.objects.get(target)
    }

    pub fn read_aws_auth(&self) -> Result<Reading, Unreadable> {
        Reading::from_stored(self.objects.get(&ObjectRef::aws_auth()))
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
            self.check_context.acceptances.apply_to(outcome);
            if !outcome.is_blocked() {
                self.objects.remove(&write.target);
            }
            return Ok(());
        };
        if let Some(stored) = stored {
            outcome.failure = stored.with_object(|object| Ok(find_obstacle(write, object)))?;
        }
        // Helm and CDK stop before they send anything that the guard could judge.
        if outcome.failure.is_some() && write.precondition != Precondition::None {
            outcome.verb = Verb::Create;
            return Ok(());
        }
        // Admission comes before the check for an object of that name.
        let old = stored.filter(|_| request.method != Method::Create);
        let mut manifest = prepare_manifest(&request.manifest, &write.target)?;
        let names = unknown::names_in(manifest.as_str().unwrap_or(&request.manager));
        if !names.is_empty() {
            outcome.unknown = Some(UnknownReason::Unresolved(names));
            return Ok(());
        }
        if write.target.is_aws_auth()
            && let Some(data) = manifest.get_mut("data")
        {
            let live = Reading::from_stored(stored)?;
            if write.intent == Intent::AddMappings {
                mappings::prepend_live_entries(data, &live);
            } else if matches!(write.declaration.tool, DeployTool::CloudFormation { .. })
                && let Err(doubt) = mappings::resolve_references(data, &live)
            {
                outcome.unknown = Some(UnknownReason::UnmatchedMappings(doubt));
                return Ok(());
            }
        }
        let unknowns = Unknowns::spread_in(&mut manifest);
        let mut last_manifest = request
            .last_manifest
            .as_ref()
            .map(|text| prepare_manifest(text, &write.target))
            .transpose()?;
        let is_helm_3 = request.method == Method::HelmPatch && request.manager == server::HELM;
        if let Some(old) = old.filter(|_| is_helm_3 && write.target.is_aws_auth()) {
            let memory = self.context.auth_memory();
            match old.with_object(|live| Ok(recall_helms_keys(&manifest, live, memory)))? {
                Ok(recalled) => last_manifest = Some(recalled),
                Err(keys) => outcome.unknown = Some(UnknownReason::HelmMayRemove(keys)),
            }
        }
        let sent = Request {
            method: request.method,
            manifest: &manifest,
            last_manifest: last_manifest.as_ref(),
            manager: &request.manager,
            time: self.context.now,
        };
        let mut taken_over = None;
        if let Some(old) = old.filter(|_| request.manager == server::FLUX) {
            match old.with_object(|live| Ok(FluxMode::new(&manifest, live)))? {
                FluxMode::TakeOver => taken_over = Some(server::take_over_for_flux(old, sent)?),
                FluxMode::Merge => {}
                FluxMode::LeaveAlone => return Ok(()),
            }
        }
        let old = taken_over.as_ref().or(old);
        let mut written = server::write(old, sent)?;
        if written.is_patch_refused {
            outcome.failure = Some(ApplyError::PatchRefused);
        }
        outcome.findings = self.findings_on(write, old, Some(&written.object))?;
        unknowns.set_aside(outcome, &mut written.conflicts, request);
        self.note_conflicts(outcome, request.force, &mut written);
        self.check_context.acceptances.apply_to(outcome);

        if write.intent == Intent::CreateOrUpdateIfChanged && written.repeats_last_apply {
            if outcome.is_blocked() {
                self.own_notes
                    .push(CheckNote::NotSentAgain(write.declaration.clone()));
            }
            outcome.findings.iter_mut().for_each(make_advice);
        } else if unknowns.is_empty() && outcome.failure.is_none() && !outcome.is_blocked() {
            if let Some(live) =
                stored.filter(|_| self.context.auth_memory().is_none() && outcome.unknown.is_none())
            {
                outcome.unknown = live.with_object(|live| {
                    Ok(doubt_dropped_nodes(
                        &outcome.findings,
                        live,
                        &request.manager,
                    ))
                })?;
            }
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
            user: self.check_context.user.clone(),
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

/// Parses the manifest, with the namespace that the client would put in.
fn prepare_manifest(text: &str, target: &ObjectRef) -> Result<Value, Unreadable> {
    let too_deep = |_| Unreadable::Shape("the manifest is nested too deeply");
    let mut manifest: Value = serde_json::from_str(text).map_err(too_deep)?;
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
