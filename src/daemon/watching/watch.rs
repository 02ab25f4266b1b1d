//! The watches that feed the ledger. It learns from them alone, since an admitted write may still fail.

use std::cell::Cell;
use std::collections::HashSet;
use std::time::Duration;

use futures::StreamExt;
use kube::runtime::watcher::{self, Event, watcher};
use kube::{Client, ResourceExt};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

use super::observe;
use crate::daemon::replica::Replica;
use crate::daemon::replica::faults::Job;
use crate::model::object::ObjectRef;
use crate::policy::Policy;
use crate::sources::cluster::client::CallError;
use crate::sources::cluster::scope::{Raw, Scope, is_watched};

const FIRST_RETRY: Duration = Duration::from_millis(500);
const LONGEST_RETRY: Duration = Duration::from_secs(8);
/// A watch is renewed this often, which also finds a connection that died silently.
const WATCH_SECONDS: u32 = 120;
/// Each list holds a page in memory.
const LISTS_AT_ONCE: usize = 2;
const PAGE_TIME: Duration = Duration::from_secs(30);

pub async fn run(replica: &Replica, client: &Client) {
    replica.loaded.cancelled().await;
    loop {
        let policy = replica.policy.load_full();
        let patterns = policy.watched_namespaces();
        replica.faults.forget_watches();
        let restores = replica.memory.restores();
        replica
            .memory
            .unwatch(|target| !is_watched(&patterns, target));

        let scopes = Scope::covering(&replica.kinds, &patterns);
        let (unlisted, lists) = (Cell::new(scopes.len()), Semaphore::new(LISTS_AT_ONCE));
        let watches = scopes.iter().map(|scope| {
            Watch {
                replica,
                scope,
                patterns: &patterns,
                unlisted: &unlisted,
                lists: &lists,
            }
            .run(client)
        });
        let outdated = async {
            let is_alike =
                |now: &Policy| now.watched_namespaces() == patterns && now.owners == policy.owners;
            while is_alike(&replica.policy.load()) && replica.memory.restores() == restores {
                sleep(FIRST_RETRY).await;
            }
        };
        tokio::select! {
            _ = futures::future::join_all(watches) => {}
            () = outdated => {}
        }
    }
}

struct Watch<'w> {
    replica: &'w Replica,
    scope: &'w Scope,
    patterns: &'w [String],
    /// How many watches have yet to finish, or fail, their first list.
    unlisted: &'w Cell<usize>,
    lists: &'w Semaphore,
}

impl Watch<'_> {
    async fn run(self, client: &Client) {
        let is_first = Cell::new(true);
        let report = |outcome: Result<(), CallError>| {
            self.replica
                .faults
                .note(Job::Watch(self.scope.name()), outcome);
            if is_first.replace(false) {
                self.unlisted.set(self.unlisted.get() - 1);
            }
            if self.unlisted.get() == 0 {
                self.replica.listed.cancel();
            }
        };
        let mut retry = FIRST_RETRY;
        loop {
            let started = tokio::time::Instant::now();
            report(Err(self
                .follow(client, retry < LONGEST_RETRY, || report(Ok(())))
                .await));
            retry = if started.elapsed() > LONGEST_RETRY {
                FIRST_RETRY
            } else {
                (retry * 2).min(LONGEST_RETRY)
            };
            sleep(retry).await;
        }
    }

    /// Lists, then watches until that fails.
    async fn follow(&self, client: &Client, is_hopeful: bool, is_current: impl Fn()) -> CallError {
        let config = watcher::Config::default()
            .page_size(self.scope.page_size())
            .timeout(WATCH_SECONDS);
        let mut events = watcher(self.scope.api(client), config).boxed();
        let mut listed: Option<HashSet<String>> = Some(HashSet::new());
        let mut turn = None;
        // A role that may list but not watch fails just after each list, and must not look healthy in between.
        let settle = if is_hopeful && !self.replica.listed.is_cancelled() {
            Duration::ZERO
        } else {
            FIRST_RETRY
        };
        let mut is_settling = false;
        loop {
            let patience = match listed {
                Some(_) => PAGE_TIME,
                None if is_settling => settle,
                None => Duration::from_hours(24),
            };
            let event = match timeout(patience, events.next()).await {
                Ok(Some(event)) => event,
                Err(_) if listed.is_none() => {
                    is_settling = false;
                    is_current();
                    continue;
                }
                _ => return CallError::Timeout,
            };
            match event {
                Ok(Event::Init) => {
                    turn.take();
                    (listed, turn) = (Some(HashSet::new()), self.lists.acquire().await.ok());
                }
                Ok(Event::InitApply(raw)) => {
                    listed.get_or_insert_default().extend(self.apply(&raw))
                }
                Ok(Event::InitDone) => {
                    turn.take();
                    let present = listed.take().unwrap_or_default();
                    self.forget(|target, uid| {
                        self.scope.contains(target) && !present.contains(uid)
                    });
                    is_settling = true;
                }
                Ok(Event::Apply(raw)) => {
                    self.apply(&raw);
                    if std::mem::take(&mut is_settling) {
                        is_current();
                    }
                }
                Ok(Event::Delete(raw))
                    if self.replica.memory.holds(&self.scope.stored(&raw).target) =>
                {
                    self.forget(|_, uid| raw.uid().as_deref() == Some(uid));
                }
                Ok(Event::Delete(_)) => {}
                Err(
                    watcher::Error::InitialListFailed(error)
                    | watcher::Error::WatchStartFailed(error),
                ) => {
                    return error.into();
                }
                Err(watcher::Error::WatchError(status)) if status.code != 410 => {
                    return CallError::Refused(status);
                }
                // The watcher resumes a broken stream where it was, or lists again if that is too long ago.
                Err(_) => sleep(FIRST_RETRY).await,
            }
        }
    }

    /// Returns the UID of an object that is kept.
    fn apply(&self, raw: &Raw) -> Option<String> {
        let stored = Some(self.scope.stored(raw))
            .filter(|stored| is_watched(self.patterns, &stored.target))?;
        observe::observe(self.replica, &stored);
        raw.uid()
            .filter(|_| self.replica.memory.holds(&stored.target))
    }

    fn forget(&self, is_gone: impl Fn(&ObjectRef, &str) -> bool) {
        observe::forget(self.replica, is_gone);
    }
}
