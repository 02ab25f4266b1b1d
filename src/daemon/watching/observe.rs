//! What the guard does with each object that a watch brings, and with each that is gone.

use std::collections::HashSet;

use arc_swap::ArcSwap;
use jiff::Timestamp;
use tracing::warn;

use super::memory::Memory;
use super::{deletes, losses};
use crate::addons::Catalogue;
use crate::daemon::aws::AwsAccess;
use crate::daemon::metrics::ClusterMetrics;
use crate::daemon::reporting::event_queue::EventQueue;
use crate::daemon::status::Status;
use crate::engine::Context;
use crate::engine::loss::Loss;
use crate::engine::overwritten::overwritten_edits;
use crate::k8s::kinds::Kind;
use crate::k8s::object::{Object, ObjectRef, StoredObject, Unreadable};
use crate::policy::Policy;

/// Takes what the watches bring into the memory, and tells of what is lost.
pub struct Observer<'o> {
    pub memory: &'o Memory,
    pub policy: &'o ArcSwap<Policy>,
    pub catalogue: &'o Catalogue,
    /// None without `--aws`.
    pub aws: Option<&'o AwsAccess>,
    pub status: &'o Status,
    pub metrics: &'o ClusterMetrics,
    pub events: &'o EventQueue,
}

impl Observer<'_> {
    /// Remembers the object if it matters, and tells of what its last write lost.
    pub(super) fn observe(&self, stored: &StoredObject) {
        let outcome = stored.with_object(|object| {
            if let Some(aws) = self.aws.filter(|_| stored.target.is_aws_auth()) {
                aws.note_mappings(object);
            }
            let lost =
                self.with_context(|context| take_in(self.memory, stored, object, context))?;
            self.report(&lost, &stored.target, Some(object));
            Ok(())
        });
        if let Err(error) = outcome {
            warn!(object = %stored.target, %error, "cannot remember this object");
        }
    }

    /// Forgets the objects with these UIDs.
    pub(super) fn forget(&self, gone: &HashSet<String>) {
        let lost = self.with_context(|context| take_out(self.memory, gone, context));
        self.report(&lost, &ObjectRef::aws_auth(), None);
    }

    /// Exports that the memory has taken in the write with this resource version.
    pub(super) fn publish_progress(&self, kind: &Kind, resource_version: Option<&str>) {
        self.metrics
            .changes_seen
            .set(self.memory.version().cast_signed());
        if let Some(version) = resource_version.and_then(|text| text.parse().ok()) {
            let newest = self
                .metrics
                .resource_versions
                .with_label_values(&[&kind.name]);
            newest.set(newest.get().max(version));
        }
    }

    fn with_context<T>(&self, work: impl FnOnce(Context) -> T) -> T {
        work(Context {
            policy: &self.policy.load(),
            catalogue: self.catalogue,
            ledger: None,
            aws_access: self.aws.and_then(AwsAccess::facts).as_deref(),
            now: Timestamp::now(),
        })
    }

    fn report(&self, lost: &[Loss], target: &ObjectRef, object: Option<&Object>) {
        let queue = self.status.is_leader().then_some(self.events);
        for loss in lost {
            losses::report(self.metrics, queue, loss, target, object);
        }
    }
}

/// Brings the memory up to this version of an object. The context needs no ledger.
pub fn take_in(
    memory: &Memory,
    stored: &StoredObject,
    object: &Object,
    context: Context,
) -> Result<Vec<Loss>, Unreadable> {
    let target = &stored.target;
    let earlier = memory.observe(stored, object, context.policy, context.catalogue)?;
    deletes::note_present(memory, target, object, context);
    let mut losses = Vec::new();
    if target.is_aws_auth() {
        losses = note_aws_auth(memory, Some(object), context);
    }
    if let Some(earlier) = earlier {
        let context_then = Context {
            ledger: Some(&earlier.ledger),
            ..context
        };
        let edits = earlier
            .stored
            .with_object(|before| overwritten_edits(target, before, object, context_then))?;
        losses.extend(edits.into_iter().map(Loss::Edit));
    }
    Ok(losses)
}

/// Drops what is gone from the memory. Only aws-auth has anything to lose that way.
pub fn take_out(memory: &Memory, gone: &HashSet<String>, context: Context) -> Vec<Loss> {
    deletes::note_gone(memory, gone, context);
    memory.forget(gone);
    let aws_auth = memory.aws_auth().memory;
    if !aws_auth.is_some_and(|aws_auth| gone.contains(&aws_auth.uid)) {
        return Vec::new();
    }
    note_aws_auth(memory, None, context)
}

/// Takes in aws-auth as it is now, or that it is gone. Returns who lost access.
fn note_aws_auth(memory: &Memory, object: Option<&Object>, context: Context) -> Vec<Loss> {
    let setup = context.access_setup();
    let mut aws_auth = memory.aws_auth();
    let lost = aws_auth.note(object, setup, context.policy.hide_values, context.now);
    memory.replace_aws_auth(aws_auth);
    Loss::from_mappings(lost, object, setup)
}
