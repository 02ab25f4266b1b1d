//! The watches that feed the ledger. It learns from them alone, since an admitted write may still
//! fail.

use std::cell::RefCell;
use std::collections::HashSet;
use std::convert::Infallible;
use std::future::pending;
use std::time::Duration;

use futures::StreamExt;
use futures::future::join_all;
use kube::runtime::watcher::{self, Event, watcher};
use kube::{Api, ResourceExt};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, sleep, timeout};

use super::observe::Observer;
use crate::daemon::status::Job;
use crate::k8s::kinds::Kind;
use crate::sources::cluster::client::{CallError, ServingClient, WatchClients};
use crate::sources::cluster::scope::{Scope, is_watched};
use crate::sources::cluster::unparsed::UnparsedObject;

const FIRST_RETRY: Duration = Duration::from_millis(500);
const LONGEST_RETRY: Duration = Duration::from_secs(8);
/// A watch is renewed this often, which also finds a connection that died silently.
const WATCH_SECONDS: u32 = 120;
/// How many lists run at once. Each holds a page in memory.
const LISTS_AT_ONCE: usize = 2;
const PAGE_TIMEOUT: Duration = Duration::from_secs(30);
/// How long a new watch must go without failing to count as healthy.
const SETTLE_TIME: Duration = Duration::from_millis(500);
/// Stands for no timeout: an open watch may have nothing to say for days.
const QUIET_TIME: Duration = Duration::from_hours(24);
/// The API server no longer has the resource version that a watch asked for.
const GONE: u16 = 410;

/// Where the watch of one scope stands. It goes through these in order, and back to `Listing` if
/// it falls too far behind to resume.
enum WatchState<'w> {
    /// No list is under way yet.
    Starting,
    /// The pages of a list are arriving.
    Listing {
        /// The UIDs of the objects kept so far. Any other that is remembered has been deleted.
        present: HashSet<String>,
        /// Lets another scope list when it is dropped.
        _permit: Option<SemaphorePermit<'w>>,
    },
    /// The list is complete, and the watch has yet to prove itself. A role that may list but not
    /// watch fails just after each list, and must not look healthy in between.
    Settling,
    /// The watch is open and has been reported healthy.
    Watching,
}

/// The watches of one policy, one for each scope, and what they share.
pub(super) struct Watches<'w> {
    observer: &'w Observer<'w>,
    clients: RefCell<WatchClients<'w>>,
    /// The policy's patterns of namespaces.
    namespaces: &'w [String],
    list_permits: Semaphore,
    /// The jobs that have yet to finish, or fail, their first list.
    unreported: RefCell<HashSet<Job>>,
}

fn watch_job(scope: &Scope) -> Job {
    Job::Watch(scope.name())
}

impl<'p> Watches<'p> {
    pub fn new(
        observer: &'p Observer<'p>,
        serving: &'p ServingClient,
        namespaces: &'p [String],
    ) -> Self {
        Self {
            observer,
            clients: RefCell::new(WatchClients::new(serving)),
            namespaces,
            list_permits: Semaphore::new(LISTS_AT_ONCE),
            unreported: RefCell::default(),
        }
    }

    /// The scopes that cover these kinds. From now on readiness waits for them.
    pub fn prepare(&self, kinds: &[Kind]) -> Vec<Scope> {
        let scopes = Scope::covering(kinds, self.namespaces);
        self.unreported
            .borrow_mut()
            .extend(scopes.iter().map(watch_job));
        scopes
    }

    pub fn hold_readiness_for(&self, job: Job) {
        self.unreported.borrow_mut().insert(job);
    }

    /// Forgets the failures of scopes whose watches have been dropped, and so cannot recover from a
    /// fault.
    pub fn retire(&self, scopes: &[Scope]) {
        for job in scopes.iter().map(watch_job) {
            self.observer.status.errors.forget(&job);
            self.unreported.borrow_mut().remove(&job);
        }
    }

    pub async fn run(&self, scopes: &[Scope]) -> Infallible {
        join_all(scopes.iter().map(|scope| self.watch_forever(scope))).await;
        pending().await
    }

    /// Lists and watches again after each failure, with a backoff.
    async fn watch_forever(&self, scope: &Scope) {
        let api = scope.api(&self.clients.borrow_mut().for_one_more());
        let mut backoff = FIRST_RETRY;
        loop {
            let started = Instant::now();
            let error = self
                .list_and_watch(scope, &api, self.settle_time(backoff))
                .await;
            // A kind that is no longer defined is no fault, and discovery will soon end its watch.
            let outcome = if error.is_not_found() && !scope.is_of_built_in_kind() {
                Ok(())
            } else {
                Err(error)
            };
            self.report(watch_job(scope), outcome);
            backoff = if started.elapsed() > LONGEST_RETRY {
                FIRST_RETRY
            } else {
                (backoff * 2).min(LONGEST_RETRY)
            };
            sleep(backoff).await;
        }
    }

    /// Readiness waits for the first lists, so at the start a watch gets the benefit of the doubt,
    /// unless it keeps failing.
    fn settle_time(&self, backoff: Duration) -> Duration {
        let is_starting = !self.observer.status.lifecycle.listed.is_reached();
        let keeps_failing = backoff >= LONGEST_RETRY;
        if is_starting && !keeps_failing {
            Duration::ZERO
        } else {
            SETTLE_TIME
        }
    }

    /// Lists, then watches until that fails.
    async fn list_and_watch(
        &self,
        scope: &Scope,
        api: &Api<UnparsedObject>,
        settle_time: Duration,
    ) -> CallError {
        let config = watcher::Config::default()
            .page_size(scope.page_size())
            .timeout(WATCH_SECONDS);
        let mut events = watcher(api.clone(), config).boxed();
        let mut state = WatchState::Starting;
        loop {
            let wait = match state {
                WatchState::Starting | WatchState::Listing { .. } => PAGE_TIMEOUT,
                WatchState::Settling => settle_time,
                WatchState::Watching => QUIET_TIME,
            };
            match timeout(wait, events.next()).await {
                Ok(Some(Ok(event))) => state = self.step(scope, state, event).await,
                Ok(Some(Err(error))) => match fatal(error) {
                    Some(error) => return error,
                    None => sleep(FIRST_RETRY).await,
                },
                Ok(None) => return CallError::Timeout,
                // Silence is a failure in a list, and good news from a watch.
                Err(_elapsed) => match state {
                    WatchState::Starting | WatchState::Listing { .. } => return CallError::Timeout,
                    WatchState::Settling | WatchState::Watching => {
                        self.report(watch_job(scope), Ok(()));
                        state = WatchState::Watching;
                    }
                },
            }
        }
    }

    /// Takes one event into the ledger, and returns the next state.
    async fn step<'w>(
        &'w self,
        scope: &Scope,
        mut state: WatchState<'w>,
        event: Event<UnparsedObject>,
    ) -> WatchState<'w> {
        match event {
            Event::Init => {
                // An unfinished list must give back its permit before this one waits for one.
                drop(state);
                WatchState::Listing {
                    present: HashSet::new(),
                    _permit: self.list_permits.acquire().await.ok(),
                }
            }
            Event::InitApply(object) => {
                if let WatchState::Listing { present, .. } = &mut state
                    && let Some(uid) = self.observe(scope, &object)
                {
                    present.insert(uid);
                }
                state
            }
            Event::InitDone => {
                if let WatchState::Listing { present, .. } = state {
                    let gone = self
                        .observer
                        .memory
                        .uids_where(|target, uid| scope.contains(target) && !present.contains(uid));
                    self.observer.forget(&gone);
                }
                WatchState::Settling
            }
            Event::Apply(object) => {
                self.observe(scope, &object);
                if matches!(state, WatchState::Settling) {
                    self.report(watch_job(scope), Ok(()));
                }
                WatchState::Watching
            }
            Event::Delete(object) => {
                self.observer
                    .forget(&object.uid().into_iter().collect::<HashSet<_>>());
                self.observer
                    .publish_progress(&scope.kind, object.resource_version().as_deref());
                state
            }
        }
    }

    /// Shows the object to the ledger. Returns its UID if it is kept.
    fn observe(&self, scope: &Scope, object: &UnparsedObject) -> Option<String> {
        let stored = scope.stored(object);
        if is_watched(self.namespaces, &stored.target) {
            self.observer.observe(&stored);
        }
        self.observer
            .publish_progress(&scope.kind, object.resource_version().as_deref());
        object.uid().filter(|uid| self.observer.memory.holds(uid))
    }

    /// Notes that a job is healthy or has failed. Either way, readiness no longer waits for it.
    pub fn report(&self, job: Job, outcome: Result<(), CallError>) {
        let mut unreported = self.unreported.borrow_mut();
        unreported.remove(&job);
        self.observer.status.errors.note(job, outcome);
        if unreported.is_empty() {
            self.observer.status.lifecycle.listed.reach();
        }
    }
}

/// The error that ends a watch. None if kube's watcher mends it alone: it resumes a broken stream
/// where it was, or lists again if that is too long ago.
fn fatal(error: watcher::Error) -> Option<CallError> {
    use watcher::Error;
    match error {
        Error::InitialListFailed(error) | Error::WatchStartFailed(error) => Some(error.into()),
        Error::WatchError(status) if status.code != GONE => Some(CallError::Refused(status)),
        Error::WatchError(_) | Error::WatchFailed(_) | Error::NoResourceVersion => None,
    }
}
