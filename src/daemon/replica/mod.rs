//! All that talks to an API server. A review only ever reads memory here, or leaves a note in a bounded queue.

mod canary;
pub mod faults;
mod lease;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use arc_swap::ArcSwap;
use jiff::Timestamp;
use kube::Client;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::daemon::metrics::{ClusterMetrics, Metrics};
use crate::daemon::reporting::{events, gauges};
use crate::daemon::storing::{ledger, tallier};
use crate::daemon::tls::certificate::ServingCertificate;
use crate::daemon::tls::renewal;
pub use crate::daemon::tls::renewal::AuthoritySettings;
use crate::daemon::watching::{memory, watch};
use crate::engine::decision::Verdict;
use crate::ledger::Known;
use crate::model::kinds::Kind;
use crate::policy::Policy;
use crate::sources::cluster::{client, store};
use crate::sources::review::Request;

pub struct Settings {
    /// None in a Pod.
    pub kubeconfig: Option<PathBuf>,
    /// Where the ledger is kept. By default, the Pod's or the context's own.
    pub namespace: Option<String>,
    /// The same after a restart, so that a restarted replica need not wait for its own Lease to run out.
    pub identity: String,
    /// The ValidatingWebhookConfiguration that sends reviews here.
    pub registration: Option<String>,
    pub canary_interval: Duration,
    pub authority: Option<AuthoritySettings>,
}

/// Readiness waits this long for the ledger, and no longer: the rules work without it.
const LONGEST_START: Duration = Duration::from_secs(5);
const LONGEST_LEAVE: Duration = Duration::from_secs(3);

pub struct Replica {
    pub policy: Arc<ArcSwap<Policy>>,
    pub kinds: Vec<Kind>,
    pub metrics: Arc<Metrics>,
    pub gauges: ClusterMetrics,
    pub memory: memory::Memory,
    pub faults: faults::Faults,
    pub events: events::Queue,
    pub tally: tallier::Pending,
    pub is_leader: AtomicBool,
    pub started: Instant,
    /// Each is cancelled when the thing it names has happened.
    pub loaded: CancellationToken,
    pub listed: CancellationToken,
    pub leaving: CancellationToken,
    pub left: CancellationToken,
    pub ended: CancellationToken,
}

impl Replica {
    /// Fails only if the settings are unusable. An API server that is down is waited for in the background.
    pub fn join(
        settings: Settings,
        policy: Arc<ArcSwap<Policy>>,
        metrics: Arc<Metrics>,
        serving: Arc<ServingCertificate>,
    ) -> anyhow::Result<Arc<Self>> {
        let replica = Arc::new(Self {
            policy,
            kinds: Kind::built_in(),
            gauges: metrics.for_cluster(),
            faults: faults::Faults::new(metrics.clone()),
            metrics,
            memory: Default::default(),
            events: Default::default(),
            tally: Default::default(),
            is_leader: AtomicBool::new(false),
            started: Instant::now(),
            loaded: Default::default(),
            listed: Default::default(),
            leaving: Default::default(),
            left: Default::default(),
            ended: Default::default(),
        });
        replica.gauges.stale.set(1);
        // A thread of its own, so that reading a large object never delays a review.
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let (report, connected) = std::sync::mpsc::channel();
        let this = replica.clone();
        std::thread::spawn(move || {
            let _ended = this.ended.clone().drop_guard();
            runtime.block_on(async {
                match client::for_serving(settings.kubeconfig.as_deref()).await {
                    Err(error) => drop(report.send(Err(error))),
                    Ok(client) => {
                        let _ = report.send(Ok(()));
                        this.work(client, settings, &serving).await;
                    }
                }
            });
        });
        connected.recv()?.map(|()| replica)
    }

    async fn work(&self, client: Client, settings: Settings, serving: &ServingCertificate) {
        let namespace = settings
            .namespace
            .clone()
            .unwrap_or_else(|| client.default_namespace().to_owned());
        let store = store::Store::new(client.clone(), &namespace);
        let mut lease = lease::Lease::new(client.clone(), &namespace, &settings.identity);
        let (mut keeper, mut tallier) = (
            ledger::LedgerSync::new(self, &store),
            tallier::Tallier::new(self, &store, &settings.identity),
        );
        let registration = settings.registration.as_deref();
        let sending = events::send(self, &client, &settings.identity);
        let working = async {
            let running = async {
                let canary = async {
                    if registration.is_some() {
                        canary::run(self, &client, &namespace, settings.canary_interval).await;
                    }
                };
                let certificates = async {
                    if let Some((authority, registration)) =
                        settings.authority.as_ref().zip(registration)
                    {
                        renewal::Renewer::new(
                            self,
                            &client,
                            &namespace,
                            authority,
                            registration,
                            serving,
                        )
                        .run()
                        .await;
                    }
                };
                tokio::join!(
                    lease.run(self),
                    keeper.run(),
                    tallier.run(),
                    watch::run(self, &client),
                    gauges::run(self),
                    canary,
                    certificates
                )
            };
            self.leaving.run_until_cancelled(running).await;
            tokio::join!(keeper.save(), tallier.flush());
            lease.release(self).await;
            self.left.cancel();
        };
        tokio::join!(working, sending);
    }

    /// Stores what is pending and hands the Lease on.
    pub async fn leave(&self) {
        self.leaving.cancel();
        let _ = timeout(LONGEST_LEAVE, self.left.cancelled()).await;
    }

    /// If so, certificates would no longer be renewed, and the pod is better restarted.
    pub fn has_crashed(&self) -> bool {
        self.ended.is_cancelled()
    }

    pub fn is_starting(&self) -> bool {
        !self.listed.is_cancelled() && self.started.elapsed() < LONGEST_START
    }

    pub fn is_leader(&self) -> bool {
        self.is_leader.load(Ordering::Relaxed)
    }

    pub fn known(&self, request: &Request) -> Known {
        self.memory.known(request)
    }

    pub fn record(&self, request: &Request, verdict: &Verdict, now: Timestamp) {
        self.tally.note_reached();
        let has_news = !verdict.findings.is_empty() || !verdict.notices.is_empty();
        if has_news && !request.dry_run {
            self.tally.add(request, verdict, now);
            events::of_review(self, request, verdict);
        }
    }
}
