//! Sending the queued Events, off the request path and at a limited rate.

use std::collections::HashMap;
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{self as core, EventSource, ObjectReference};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::api::{ObjectMeta, Patch};
use kube::{Api, Client, ResourceExt};
use prometheus::IntCounterVec;
use serde_json::json;
use tokio::time::{Instant, sleep, sleep_until};

use super::event_queue::{Event, EventQueue, Queued};
use crate::daemon::status::{Job, JobErrors};
use crate::k8s::object::format_api_version;
use crate::sources::cluster::client::{CallError, MANAGER, call, patch_params, post_params};
use crate::text::printable::brief;

const POLL_INTERVAL: Duration = Duration::from_millis(200);
/// After a burst of this many, Events go at the pace of one a second.
const BURST: u32 = 50;
const PACE: Duration = Duration::from_secs(1);
/// A repeat raises the count of the first Event, no more often than this.
const REPEAT_PACE: Duration = Duration::from_secs(10);
const MOST_REMEMBERED: usize = 256;

/// An Event that the API server has.
struct Sent {
    name: String,
    count: i32,
    at: Instant,
}

/// Spaces Events out once a burst is used up.
struct RateLimit {
    /// When all that was sent so far would have gone out at the steady pace.
    paid_until: Instant,
}

impl RateLimit {
    async fn wait_for_turn(&mut self) {
        self.paid_until = self.paid_until.max(Instant::now()) + PACE;
        if let Some(turn) = self.paid_until.checked_sub(PACE * BURST) {
            sleep_until(turn).await;
        }
    }
}

/// Never returns.
pub async fn run(
    queue: &EventQueue,
    errors: &JobErrors,
    outcomes: &IntCounterVec,
    client: &Client,
    identity: &str,
) {
    let mut sent: HashMap<Event, Sent> = HashMap::new();
    let mut rate_limit = RateLimit {
        paid_until: Instant::now(),
    };
    loop {
        let is_due = |event: &Event| {
            sent.get(event)
                .is_none_or(|earlier| earlier.at.elapsed() >= REPEAT_PACE)
        };
        let Some(queued) = queue.take_first(is_due) else {
            sleep(POLL_INTERVAL).await;
            continue;
        };
        rate_limit.wait_for_turn().await;
        let outcome = send(client, &queued, sent.remove(&queued.event), identity).await;
        let result = if outcome.is_ok() { "sent" } else { "failed" };
        outcomes.with_label_values(&[result]).inc();
        if sent.len() >= MOST_REMEMBERED {
            sent.clear();
        }
        if let Some(written) = errors.note(Job::Events, outcome) {
            sent.insert(queued.event, written);
        }
    }
}

async fn send(
    client: &Client,
    queued: &Queued,
    earlier: Option<Sent>,
    identity: &str,
) -> Result<Sent, CallError> {
    let namespace = find_namespace(&queued.event).unwrap_or("default");
    let api: Api<core::Event> = Api::namespaced(client.clone(), namespace);
    let now = Timestamp::now();
    if let Some(earlier) = earlier {
        let count = earlier.count.saturating_add(queued.times);
        let patch = Patch::Merge(json!({"count": count, "lastTimestamp": Time(now)}));
        match call(api.patch(&earlier.name, &patch_params(), &patch)).await {
            Ok(_) => {
                return Ok(Sent {
                    name: earlier.name,
                    count,
                    at: Instant::now(),
                });
            }
            // Events expire after an hour.
            Err(error) if error.code() == Some(404) => {}
            Err(error) => return Err(error),
        }
    }
    let created = call(api.create(&post_params(), &to_object(queued, identity, now))).await?;
    Ok(Sent {
        name: created.name_any(),
        count: queued.times,
        at: Instant::now(),
    })
}

/// None for a cluster-scoped target.
fn find_namespace(event: &Event) -> Option<&str> {
    Some(event.target.namespace.as_str()).filter(|namespace| !namespace.is_empty())
}

fn to_object(Queued { event, times }: &Queued, identity: &str, now: Timestamp) -> core::Event {
    core::Event {
        metadata: ObjectMeta {
            name: Some(format!("fieldguard.{:x}", now.as_nanosecond())),
            ..Default::default()
        },
        involved_object: ObjectReference {
            api_version: Some(format_api_version(&event.target.group, &event.version)),
            kind: Some(event.target.kind.clone()),
            namespace: find_namespace(event).map(str::to_owned),
            name: Some(event.target.name.clone()),
            uid: event.uid.clone(),
            ..Default::default()
        },
        type_: Some("Warning".to_owned()),
        reason: Some(event.text.reason.to_owned()),
        message: Some(event.text.message.clone()),
        count: Some(*times),
        first_timestamp: Some(Time(now)),
        last_timestamp: Some(Time(now)),
        source: Some(EventSource {
            component: Some(MANAGER.to_owned()),
            host: None,
        }),
        reporting_component: Some(MANAGER.to_owned()),
        reporting_instance: Some(brief(identity, 128)),
        ..Default::default()
    }
}
