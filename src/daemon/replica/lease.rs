//! The Lease that picks the replica that stores the ledger. Every write of the ledger is
//! conditional, so two leaders for a moment do no harm.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use kube::api::ObjectMeta;
use kube::{Api, Client, ResourceExt};
use tokio::time::sleep;
use tracing::info;

use crate::daemon::status::{Job, Status};
use crate::sources::cluster::client::{CallError, call_within, post_params};

const NAME: &str = "fieldguard";
/// A Lease that has not changed for this long is free.
const LEASE_DURATION: Duration = Duration::from_secs(8);
/// How often the leader renews it.
const RENEW_INTERVAL: Duration = Duration::from_secs(2);
/// How often the others try for it.
const RETRY_INTERVAL: Duration = Duration::from_secs(1);
const CALL_TIMEOUT: Duration = Duration::from_secs(4);

/// This replica's part in the election.
pub struct LeaderElection<'e> {
    status: &'e Status,
    api: Api<Lease>,
    identity: &'e str,
    /// The Lease's resource version when it was last read. None if there was no Lease.
    seen_version: Option<String>,
    /// When that version was first seen, so that expiry needs no agreement between clocks.
    seen_since: Instant,
}

impl<'e> LeaderElection<'e> {
    pub fn new(status: &'e Status, client: &Client, namespace: &str, identity: &'e str) -> Self {
        Self {
            status,
            api: Api::namespaced(client.clone(), namespace),
            identity,
            seen_version: None,
            seen_since: Instant::now(),
        }
    }

    /// Takes the Lease whenever it is free, and keeps it. Never returns.
    pub async fn run(&mut self) {
        loop {
            let outcome = self.set_holder(Some(self.identity)).await;
            let leads = self.status.errors.note(Job::Lease, outcome) == Some(true);
            let led = self.status.set_leader(leads);
            if leads && !led {
                info!(identity = self.identity, "now storing the ledger");
            } else if led && !leads {
                info!(identity = self.identity, "no longer storing the ledger");
            }
            sleep(if leads {
                RENEW_INTERVAL
            } else {
                RETRY_INTERVAL
            })
            .await;
        }
    }

    /// Frees the Lease, so that another replica need not wait for it to run out.
    pub async fn step_down(&mut self) {
        let led = self.status.set_leader(false);
        if led {
            let _ = self.set_holder(None).await;
        }
    }

    /// Gives the Lease to `holder`, if it is free or ours. Returns whether it did.
    async fn set_holder(&mut self, holder: Option<&str>) -> Result<bool, CallError> {
        let current = call_within(CALL_TIMEOUT, self.api.get_opt(NAME)).await?;
        let version = current.as_ref().and_then(Lease::resource_version);
        if version != self.seen_version {
            self.seen_version = version;
            self.seen_since = Instant::now();
        }
        let has_expired = self.seen_since.elapsed() >= LEASE_DURATION;
        let is_anothers = current
            .as_ref()
            .and_then(find_holder)
            .is_some_and(|current_holder| current_holder != self.identity);
        if is_anothers && !has_expired {
            return Ok(false);
        }
        match self.write(holder).await {
            Ok(_) => Ok(true),
            Err(error) if error.is_conflict() => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// Fails with a conflict if the Lease has changed since it was last read.
    async fn write(&self, holder: Option<&str>) -> Result<Lease, CallError> {
        let lease = Lease {
            metadata: ObjectMeta {
                name: Some(NAME.to_owned()),
                resource_version: self.seen_version.clone(),
                ..Default::default()
            },
            spec: Some(LeaseSpec {
                holder_identity: holder.map(str::to_owned),
                lease_duration_seconds: Some(LEASE_DURATION.as_secs() as i32),
                renew_time: Some(MicroTime(Timestamp::now())),
                ..Default::default()
            }),
        };
        let params = post_params();
        match self.seen_version {
            Some(_) => call_within(CALL_TIMEOUT, self.api.replace(NAME, &params, &lease)).await,
            None => call_within(CALL_TIMEOUT, self.api.create(&params, &lease)).await,
        }
    }
}

fn find_holder(lease: &Lease) -> Option<&str> {
    let holder = lease.spec.as_ref()?.holder_identity.as_deref();
    holder.filter(|holder| !holder.is_empty())
}
