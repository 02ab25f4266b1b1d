//! The Lease that picks the replica that stores the ledger. Every write is conditional, so two leaders for a moment
//! do no harm.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::{Lease as LeaseObject, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use kube::api::ObjectMeta;
use kube::{Api, Client};
use tracing::info;

use crate::daemon::replica::Replica;
use crate::daemon::replica::faults::Job;
use crate::sources::cluster::client::{CallError, call_within, post_params};

const NAME: &str = "fieldguard";
const INTERVAL: Duration = Duration::from_secs(2);
const TERM: Duration = Duration::from_secs(8);
const CALL_TIME: Duration = Duration::from_secs(4);

pub struct Lease {
    api: Api<LeaseObject>,
    identity: String,
    /// The last version seen and when, so that expiry needs no agreement between clocks.
    seen: (Option<String>, Instant),
}

impl Lease {
    pub fn new(client: Client, namespace: &str, identity: &str) -> Self {
        Self {
            api: Api::namespaced(client, namespace),
            identity: identity.to_owned(),
            seen: (None, Instant::now()),
        }
    }

    pub async fn run(&mut self, replica: &Replica) {
        loop {
            let leads = replica
                .faults
                .note(Job::Lease, self.claim(Some(self.identity.clone())).await)
                .unwrap_or(false);
            if replica.is_leader.swap(leads, Ordering::Relaxed) != leads {
                info!(
                    identity = self.identity,
                    "{}",
                    if leads {
                        "now storing the ledger"
                    } else {
                        "no longer storing the ledger"
                    }
                );
            }
            tokio::time::sleep(if leads { INTERVAL } else { INTERVAL / 2 }).await;
        }
    }

    pub async fn release(&mut self, replica: &Replica) {
        if replica.is_leader.swap(false, Ordering::Relaxed) {
            let _ = self.claim(None).await;
        }
    }

    /// Gives the Lease to `holder`, if it is free or ours.
    async fn claim(&mut self, holder: Option<String>) -> Result<bool, CallError> {
        let current = call_within(CALL_TIME, self.api.get_opt(NAME)).await?;
        let version = current
            .as_ref()
            .and_then(|lease| lease.metadata.resource_version.clone());
        if version != self.seen.0 {
            self.seen = (version.clone(), Instant::now());
        }
        let held_by = current
            .and_then(|lease| lease.spec?.holder_identity)
            .filter(|holder| !holder.is_empty());
        if held_by.is_some_and(|holder| holder != self.identity) && self.seen.1.elapsed() < TERM {
            return Ok(false);
        }
        let spec = LeaseSpec {
            holder_identity: holder,
            lease_duration_seconds: Some(TERM.as_secs() as i32),
            renew_time: Some(MicroTime(Timestamp::now())),
            ..Default::default()
        };
        let metadata = ObjectMeta {
            name: Some(NAME.to_owned()),
            resource_version: version.clone(),
            ..Default::default()
        };
        let lease = LeaseObject {
            metadata,
            spec: Some(spec),
        };
        let written = match version {
            Some(_) => call_within(CALL_TIME, self.api.replace(NAME, &post_params(), &lease)).await,
            None => call_within(CALL_TIME, self.api.create(&post_params(), &lease)).await,
        };
        match written {
            Err(error) if error.is_conflict() => Ok(false),
            outcome => outcome.map(|_| true),
        }
    }
}
