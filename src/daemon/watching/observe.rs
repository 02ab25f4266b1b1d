//! What the guard does with each object that a watch brings, and with each that is gone.

use std::collections::HashSet;

use arc_swap::ArcSwap;
use jiff::Timestamp;
use tracing::warn;

use super::intake::{take_in, take_out};
use super::losses;
use super::memory::Memory;
use crate::addons::Catalogue;
use crate::daemon::aws::AwsAccess;
use crate::daemon::metrics::ClusterMetrics;
use crate::daemon::reporting::event_queue::EventQueue;
use crate::daemon::status::Status;
use crate::daemon::storing::pending_tally::PendingTally;
use crate::engine::Context;
use crate::engine::loss::Loss;
use crate::k8s::kinds::Kind;
use crate::k8s::object::{Object, ObjectRef, StoredObject};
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
    pub tally: &'o PendingTally,
}

impl Observer<'_> {
    /// Remembers the object if it matters, and tells of what its last write lost.
    pub(super) fn observe(&self, stored: &StoredObject) {
        let outcome = stored.with_object(|object| {
            if let Some(aws) = self.aws.filter(|_| stored.target.is_aws_auth()) {
                aws.note_mappings(object);
            }
            let intake =
                self.with_context(|context| take_in(self.memory, stored, object, context))?;
            self.report(&intake.losses, &stored.target, Some(object));
            self.tally.add_overrides(intake.overrides);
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
