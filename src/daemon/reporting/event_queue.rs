//! Kubernetes Events that wait to be sent. Terraform, CDK and Argo CD show no warnings, so Events
//! are where their users see findings.

use std::collections::VecDeque;

use parking_lot::Mutex;
use prometheus::IntCounter;

use crate::k8s::object::ObjectRef;
use crate::render::answer::Answer;
use crate::render::events::{self, EventText};
use crate::sources::review::Review;
use crate::text::printable::brief;

const CAPACITY: usize = 128;
const FINDINGS_PER_REVIEW: usize = 20;

/// One Event. Equal ones are sent as one, with a count.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Event {
    pub text: EventText,
    pub target: ObjectRef,
    /// The target's API version, without its group.
    pub version: String,
    /// The target's, which `kubectl describe` finds Events by. None if it does not exist.
    pub uid: Option<String>,
}

/// An Event, and how often it has come up since it was last sent.
pub struct Queued {
    pub event: Event,
    pub times: i32,
}

/// Oldest first. It is read on a timer, since waking the sender would cost more than judging the
/// review.
pub struct EventQueue {
    queued: Mutex<VecDeque<Queued>>,
    dropped: IntCounter,
}

impl EventQueue {
    /// `dropped` counts the Events that find the queue full.
    pub fn new(dropped: IntCounter) -> Self {
        Self {
            queued: Mutex::default(),
            dropped,
        }
    }

    pub fn push(&self, event: Event) {
        let mut queue = self.queued.lock();
        if let Some(queued) = queue.iter_mut().rfind(|queued| queued.event == event) {
            queued.times = queued.times.saturating_add(1);
        } else if queue.len() < CAPACITY {
            queue.push_back(Queued { event, times: 1 });
        } else {
            self.dropped.inc();
        }
    }

    /// Queues an Event for each notice, and for the first few findings.
    pub fn push_review(&self, review: &Review, answer: &Answer) {
        let write = &review.write;
        let username = &write.user.name;
        let notices = answer.verdict.notices().iter();
        let findings = answer.findings.iter().take(FINDINGS_PER_REVIEW);
        let of_notices = notices.map(|notice| events::from_notice(username, notice));
        let of_findings = findings.map(|item| events::from_finding(username, item));
        for text in of_notices.chain(of_findings) {
            self.push(Event {
                text,
                target: write.target.clone(),
                version: brief(&review.version, 32),
                uid: write.object_uid().map(|uid| brief(&uid, 64)),
            });
        }
    }

    pub(super) fn take_first(&self, is_due: impl Fn(&Event) -> bool) -> Option<Queued> {
        let mut queue = self.queued.lock();
        let position = queue.iter().position(|queued| is_due(&queued.event))?;
        queue.remove(position)
    }
}
