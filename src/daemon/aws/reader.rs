//! The job that reads AWS: at start, every minute, and when a review asks for it.
//!
//! A reading lists everything, and describes only the access entries of the principals that aws-auth
//! maps. Between readings, an entry is described as soon as its principal is mapped.

use std::future::ready;
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow};
use futures::FutureExt;
use tokio::time::{sleep, timeout};
use tracing::{error, info};

use super::AwsAccess;
use crate::aws_auth::AccessFacts;
use crate::sources::aws::{AwsError, Eks, KnownTypes, Location, PartialReading};
use crate::text::printable::brief;

const INTERVAL: Duration = Duration::from_mins(1);
/// A pipeline that is refused in a loop must not use up the account's rate limit.
const SHORTEST_PAUSE: Duration = Duration::from_secs(5);
/// Long enough for the SDK's three attempts at one call, so that the error names the call.
const LONGEST_READING: Duration = Duration::from_secs(40);
/// The facts so far are used after this long, while more entries are being described.
const LONGEST_BATCH: Duration = Duration::from_secs(5);
const LONGEST_LOGGED_ERROR: usize = 1000;

/// The runtime is the job's own, so that the SDK's lookups of names and its reading of files never
/// queue with large reviews for the one blocking thread.
pub(super) fn spawn(access: Arc<AwsAccess>, cluster: String) -> std::io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let reader = AwsReader {
        access,
        cluster,
        eks: None,
        known: KnownTypes::default(),
        last_logged: None,
    };
    std::thread::Builder::new().spawn(move || runtime.block_on(reader.run()))?;
    Ok(())
}

/// What lasts from one reading to the next.
struct AwsReader {
    access: Arc<AwsAccess>,
    cluster: String,
    /// None until the SDK's settings have been found.
    eks: Option<Eks>,
    known: KnownTypes,
    last_logged: Option<ReadStatus>,
}

/// How a reading went. It is logged when it changes, not while it lasts.
#[derive(PartialEq)]
enum ReadStatus {
    Reading,
    /// AWS refused this IAM action. It is kept so that each missing permission is logged.
    Refused(&'static str),
    /// The same, while the other calls work.
    PartlyRefused(&'static str),
    Failing,
}

impl AwsReader {
    /// Never returns.
    async fn run(mut self) {
        loop {
            match self.list_in_time().await {
                Ok(reading) => self.use_until_outdated(reading).await,
                Err(error) => {
                    self.fail(&error);
                    until_next_reading(&self.access).await;
                }
            }
        }
    }

    async fn list_in_time(&mut self) -> anyhow::Result<PartialReading> {
        // The hook has logged a panic, and the next reading may well succeed.
        let reading = AssertUnwindSafe(self.list()).catch_unwind();
        let outcome = timeout(LONGEST_READING, reading).await;
        let too_slow = || {
            format!(
                "could not read everything in {} s",
                LONGEST_READING.as_secs()
            )
        };
        let outcome = outcome.with_context(too_slow)?;
        outcome.unwrap_or_else(|_| Err(anyhow!("internal error")))
    }

    async fn list(&mut self) -> anyhow::Result<PartialReading> {
        let eks = match &mut self.eks {
            Some(eks) => eks,
            unset => unset.insert(Eks::connect(Some(&self.cluster), Location::default()).await?),
        };
        let mut reading = eks.read_access().await?;
        if reading.facts == AccessFacts::all_unread() {
            return Err(reading.refusals.remove(0).into());
        }
        let doubted = std::mem::take(&mut *self.access.doubted.lock());
        let principals = std::mem::take(&mut reading.principals);
        self.known
            .start_reading(principals, &doubted, Instant::now());
        Ok(reading)
    }

    async fn use_until_outdated(&mut self, mut reading: PartialReading) {
        let listed_at = Instant::now();
        let access = self.access.clone();
        let mut next_reading = pin!(until_next_reading(&access));
        let mut is_counted = false;
        loop {
            let is_done = self.describe_due_entries(&mut reading.refusals).await;
            let mut facts = reading.facts.clone();
            self.known.add_to(&mut facts);
            self.log_health(&facts, reading.refusals.first());
            access.accept(facts, listed_at, reading.refusals.is_empty());
            if !is_counted {
                access.count_reading(reading.refusals.is_empty());
                is_counted = true;
            }
            tokio::select! {
                biased;
                () = &mut next_reading => return,
                () = ready(()), if !is_done => {}
                () = access.mapped_changed.notified() => {}
            }
        }
    }

    /// Returns false if some are left.
    async fn describe_due_entries(&mut self, failures: &mut Vec<AwsError>) -> bool {
        let mapped = self.access.mapped.load_full();
        let due = self.known.due(&mapped);
        let Some(eks) = &self.eks else {
            return true;
        };
        timeout(
            LONGEST_BATCH,
            eks.describe_types(&due, &mapped, &mut self.known, failures),
        )
        .await
        .is_ok()
    }

    fn log_health(&mut self, facts: &AccessFacts, failure: Option<&AwsError>) {
        let Some(error) = failure else {
            if self.is_news(ReadStatus::Reading) {
                info!(
                    cluster = self.cluster,
                    authentication_mode = %facts.mode,
                    access_entries = facts.entry_count(),
                    roles_in_use = facts.roles_in_use().len(),
                    "using the data from AWS"
                );
            }
            return;
        };
        if self.is_news(ReadStatus::PartlyRefused(error.action())) {
            error!(
                cluster = self.cluster,
                error = brief(&error.to_string(), LONGEST_LOGGED_ERROR),
                "cannot read all of AWS; using the data that was read"
            );
        }
    }

    fn fail(&mut self, error: &anyhow::Error) {
        self.access.withdraw();
        self.access.count_reading(false);
        let health = match error.downcast_ref() {
            Some(AwsError::Refused { action, .. }) => ReadStatus::Refused(action),
            _ => ReadStatus::Failing,
        };
        if self.is_news(health) {
            error!(
                cluster = self.cluster,
                error = brief(&format!("{error:#}"), LONGEST_LOGGED_ERROR),
                "cannot read AWS; using only the policy"
            );
        }
    }

    fn is_news(&mut self, health: ReadStatus) -> bool {
        let is_news = self.last_logged.as_ref() != Some(&health);
        self.last_logged = Some(health);
        is_news
    }
}

async fn until_next_reading(access: &AwsAccess) {
    sleep(SHORTEST_PAUSE).await;
    let _ = timeout(INTERVAL - SHORTEST_PAUSE, access.reading_wanted.notified()).await;
}
