//! The background jobs of a replica, from the start of their thread to the handover of the Lease.

use std::sync::{Arc, mpsc};

use kube::Client;

use super::lease::LeaderElection;
use super::{Replica, ReplicaSettings, canary};
use crate::daemon::reporting::{event_sender, gauges};
use crate::daemon::storing::changes::StoreChanges;
use crate::daemon::storing::ledger::LedgerSync;
use crate::daemon::storing::tally::TallySync;
use crate::daemon::storing::{LocalLedger, deletions};
use crate::daemon::tls::certificate::ServingCertificate;
use crate::daemon::tls::renewal::Renewer;
use crate::daemon::watching::coverage;
use crate::daemon::watching::observe::Observer;
use crate::sources::cluster::client::{self, ServingClient};
use crate::sources::cluster::store::Store;

/// Starts the jobs on a thread of their own, so that reading a large object never delays a review.
/// Returns once they have a client, which takes no call to the API server.
pub fn spawn(
    replica: Arc<Replica>,
    settings: ReplicaSettings,
    serving: Arc<ServingCertificate>,
) -> anyhow::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let (report_start, start) = mpsc::channel();
    std::thread::spawn(move || {
        let _crashed = replica.status.lifecycle.crashed.reach_on_drop();
        // A client belongs to the runtime that it is made in.
        match runtime.block_on(client::for_serving(settings.kubeconfig.as_deref())) {
            Ok(client) => {
                let _ = report_start.send(Ok(()));
                runtime.block_on(Jobs::new(&replica, client, &settings, &serving).run());
            }
            Err(error) => {
                let _ = report_start.send(Err(error));
            }
        }
    });
    start.recv()?
}

/// What the jobs are made from.
struct Jobs<'j> {
    replica: &'j Replica,
    api_server: ServingClient,
    /// The guard's own.
    namespace: String,
    settings: &'j ReplicaSettings,
    serving: &'j ServingCertificate,
}

impl<'j> Jobs<'j> {
    fn new(
        replica: &'j Replica,
        api_server: ServingClient,
        settings: &'j ReplicaSettings,
        serving: &'j ServingCertificate,
    ) -> Self {
        let namespace = settings.namespace.as_deref();
        let namespace = namespace
            .unwrap_or(api_server.client.default_namespace())
            .to_owned();
        Self {
            replica,
            api_server,
            namespace,
            settings,
            serving,
        }
    }

    fn client(&self) -> &Client {
        &self.api_server.client
    }

    /// Never returns: Events go on being sent until the process exits.
    async fn run(&self) {
        let Replica {
            events,
            status,
            cluster_metrics,
            ..
        } = self.replica;
        let identity = &self.settings.identity;
        tokio::join!(
            self.work_and_leave(),
            event_sender::run(
                events,
                &status.errors,
                &cluster_metrics.events,
                self.client(),
                identity
            ),
        );
    }

    async fn work_and_leave(&self) {
        let Replica {
            policy,
            catalogue,
            cluster_metrics: metrics,
            memory,
            status,
            events,
            tally: pending,
            aws,
            ..
        } = self.replica;
        let aws = aws.as_deref();
        let local = LocalLedger {
            memory,
            policy,
            status,
        };
        let observer = Observer {
            memory,
            policy,
            catalogue,
            aws,
            status,
            metrics,
            events,
            tally: pending,
        };
        let identity = &self.settings.identity;
        let store = Store::new(self.client().clone(), &self.namespace);
        let mut election = LeaderElection::new(status, self.client(), &self.namespace, identity);
        let changes = StoreChanges::default();
        let mut ledger = LedgerSync::new(local, metrics, &store, &changes);
        let mut tally =
            TallySync::new(pending, policy, catalogue, &status.errors, &store, identity);

        let work = async {
            tokio::join!(
                election.run(),
                ledger.run(),
                changes.run(&status.errors, &store),
                tally.run(),
                deletions::sweep(local, self.client()),
                coverage::run(&observer, &self.api_server),
                gauges::run(local, catalogue, aws, metrics),
                self.send_canaries(),
                self.renew_certificates(),
            )
        };
        status.lifecycle.leaving.interrupt(work).await;

        // The Lease goes last, since only its holder stores the ledger.
        tokio::join!(ledger.save(), tally.flush());
        election.step_down().await;
        status.lifecycle.left.reach();
    }

    /// Returns at once if no webhook configuration sends reviews here.
    async fn send_canaries(&self) {
        if self.settings.registration.is_some() {
            let interval = self.settings.canary_interval;
            let metrics = self.replica.metrics.for_canary();
            canary::run(
                &self.replica.status,
                metrics,
                self.client(),
                &self.namespace,
                interval,
            )
            .await;
        }
    }

    /// Returns at once unless the built-in CA is in use.
    async fn renew_certificates(&self) {
        if let Some(authority) = &self.settings.authority
            && let Some(registration) = &self.settings.registration
        {
            let mut renewer = Renewer::new(
                &self.replica.status.errors,
                &self.replica.metrics,
                self.client(),
                &self.namespace,
                authority,
                registration,
                self.serving,
            );
            renewer.run().await;
        }
    }
}
