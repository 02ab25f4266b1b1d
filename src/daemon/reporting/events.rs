//! Kubernetes Events, sent off the request path at a limited rate. Terraform, CDK and Argo CD show no warnings, so
//! this is where their users see findings.

use std::collections::{HashMap, VecDeque};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Event, EventSource, ObjectReference};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::api::{ObjectMeta, Patch};
use kube::{Api, Client, ResourceExt};
use serde_json::json;
use tokio::time::{Instant, sleep, sleep_until};

use crate::daemon::replica::Replica;
use crate::daemon::replica::faults::Job;
use crate::engine::decision::{Action, Verdict};
use crate::model::object::ObjectRef;
use crate::model::printable::brief;
use crate::sources::cluster::client::{CallError, MANAGER, call, patch_params, post_params};
use crate::sources::review::Request;

const INTERVAL: Duration = Duration::from_millis(200);
const QUEUED: usize = 128;
const PER_REVIEW: usize = 20;
/// After a burst, one Event a second.
const BURST: u32 = 50;
const PACE: Duration = Duration::from_secs(1);
/// A repeat raises the count of the first Event, no more often than this.
const REPEAT_PACE: Duration = Duration::from_secs(10);
const REMEMBERED: usize = 256;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Note {
    pub message: String,
    pub target: ObjectRef,
    pub version: String,
    pub uid: Option<String>,
    pub reason: &'static str,
}

/// Notes not yet sent, oldest first, each with how often it has come up. It is read on a timer, since waking the
/// sender would cost more than judging the review.
#[derive(Default)]
pub struct Queue(Mutex<VecDeque<(Note, i32)>>);

impl Queue {
    fn notes(&self) -> MutexGuard<'_, VecDeque<(Note, i32)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn push(&self, replica: &Replica, note: Note) {
        let mut notes = self.notes();
        let is_full = notes.len() >= QUEUED;
        match notes.iter_mut().rfind(|(queued, _)| *queued == note) {
            Some((_, times)) => *times = times.saturating_add(1),
            None if is_full => replica.gauges.events.with_label_values(&["dropped"]).inc(),
            None => notes.push_back((note, 1)),
        }
    }

    fn take_first(&self, is_due: impl Fn(&Note) -> bool) -> Option<(Note, i32)> {
        let mut notes = self.notes();
        let position = notes.iter().position(|(note, _)| is_due(note))?;
        notes.remove(position)
    }
}

pub fn of_review(replica: &Replica, request: &Request, verdict: &Verdict) {
    let user = brief(&request.user.name, 128);
    let note = |reason: &'static str, message: String| Note {
        target: request.target.clone(),
        version: brief(&request.version, 32),
        uid: request.object_uid().map(|uid| brief(&uid, 64)),
        reason,
        message: brief(&message, 1024),
    };
    for notice in &verdict.notices {
        replica.events.push(
            replica,
            note(notice.kind.names()[2], format!("{user} {}", notice.text)),
        );
    }
    for judged in verdict.findings.iter().take(PER_REVIEW) {
        let finding = &judged.finding;
        let (reason, verb) = match judged.action {
            Action::Denied => ("WriteDenied", "Denied"),
            Action::Warned => ("WriteWarned", "Warned"),
            Action::Audited => ("WriteAudited", "Audited"),
        };
        let message = {
            format!(
                "[{}] {verb} {user}: {}. Impact: {}. Fix: {}",
                finding.rule, finding.what, finding.effect, finding.fix
            )
        };
        replica.events.push(replica, note(reason, message));
    }
}

struct Sent {
    name: String,
    count: i32,
    at: Instant,
}

pub async fn send(replica: &Replica, client: &Client, identity: &str) {
    let mut sent: HashMap<Note, Sent> = HashMap::new();
    let mut paid_until = Instant::now();
    loop {
        let is_due = |note: &Note| {
            sent.get(note)
                .is_none_or(|earlier| earlier.at.elapsed() >= REPEAT_PACE)
        };
        let Some((note, times)) = replica.events.take_first(is_due) else {
            sleep(INTERVAL).await;
            continue;
        };
        paid_until = paid_until.max(Instant::now()) + PACE;
        if let Some(turn) = paid_until.checked_sub(PACE * BURST) {
            sleep_until(turn).await;
        }
        let outcome = write(client, &note, times, sent.remove(&note), identity).await;
        replica
            .gauges
            .events
            .with_label_values(&[if outcome.is_ok() { "sent" } else { "failed" }])
            .inc();
        if sent.len() >= REMEMBERED {
            sent.clear();
        }
        sent.extend(
            replica
                .faults
                .note(Job::Events, outcome)
                .map(|written| (note, written)),
        );
    }
}

async fn write(
    client: &Client,
    note: &Note,
    times: i32,
    earlier: Option<Sent>,
    identity: &str,
) -> Result<Sent, CallError> {
    let target = &note.target;
    let namespace = Some(target.namespace.clone()).filter(|namespace| !namespace.is_empty());
    let api: Api<Event> =
        Api::namespaced(client.clone(), namespace.as_deref().unwrap_or("default"));
    let now = Time(Timestamp::now());
    if let Some(earlier) = earlier {
        let count = earlier.count.saturating_add(times);
        let patch = Patch::Merge(json!({"count": count, "lastTimestamp": now}));
        match call(api.patch(&earlier.name, &patch_params(), &patch)).await {
            // Events expire after an hour.
            Err(error) if error.code() == Some(404) => {}
            outcome => {
                return outcome.map(|_| Sent {
                    count,
                    at: Instant::now(),
                    ..earlier
                });
            }
        }
    }
    let event = Event {
        metadata: ObjectMeta {
            name: Some(format!("fieldguard.{:x}", now.0.as_nanosecond())),
            ..Default::default()
        },
        involved_object: ObjectReference {
            api_version: Some(if target.group.is_empty() {
                note.version.clone()
            } else {
                format!("{}/{}", target.group, note.version)
            }),
            kind: Some(target.kind.clone()),
            name: Some(target.name.clone()),
            uid: note.uid.clone(),
            namespace,
            ..Default::default()
        },
        type_: Some("Warning".to_owned()),
        reason: Some(note.reason.to_owned()),
        message: Some(note.message.clone()),
        count: Some(times),
        first_timestamp: Some(now.clone()),
        last_timestamp: Some(now),
        source: Some(EventSource {
            component: Some(MANAGER.to_owned()),
            host: None,
        }),
        reporting_component: Some(MANAGER.to_owned()),
        reporting_instance: Some(brief(identity, 128)),
        ..Default::default()
    };
    let created = call(api.create(&post_params(), &event)).await?;
    Ok(Sent {
        name: created.name_any(),
        count: times,
        at: Instant::now(),
    })
}
