//! Which watches run: those of the built-in kinds, and of the policy's `resources` while the cluster
//! defines them.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::future::join_all;
use kube::Client;
use tokio::time::sleep;
use tracing::info;

use super::observe::Observer;
use super::watch::Watches;
use crate::daemon::status::Job;
use crate::k8s::kinds::Kind;
use crate::k8s::object::ObjectRef;
use crate::k8s::resource_name::ResourceName;
use crate::policy::Policy;
use crate::sources::cluster::client::ServingClient;
use crate::sources::cluster::discovery::{self, Discovered};
use crate::sources::cluster::scope::Scope;

const POLICY_POLL_INTERVAL: Duration = Duration::from_millis(500);
/// How often the cluster is asked whether a kind has come, gone or changed its version.
const DISCOVERY_INTERVAL: Duration = Duration::from_secs(10);

/// Watches all that the policy covers, and starts over whenever that changes. Never returns.
pub async fn run(observer: &Observer<'_>, serving: &ServingClient) {
    observer.status.lifecycle.loaded.wait().await;
    let built_in = Kind::built_in();
    loop {
        let policy = observer.policy.load_full();
        let namespaces = policy.watched_namespaces();
        let relists = observer.memory.relists();
        let groups: BTreeSet<_> = policy
            .resources
            .iter()
            .map(|name| name.group.as_str())
            .collect();
        observer.status.errors.forget_watches();
        observer.memory.unwatch(|target| !policy.may_watch(target));

        let watches = Watches::new(observer, serving, &namespaces);
        let scopes = watches.prepare(&built_in);
        let groups: Vec<_> = groups
            .into_iter()
            .map(|name| Group {
                name,
                policy: &policy,
                observer,
                client: &serving.client,
                watches: &watches,
            })
            .collect();
        for group in &groups {
            watches.hold_readiness_for(group.job());
        }
        let watch_everything = async {
            tokio::join!(
                watches.run(&scopes),
                join_all(groups.iter().map(Group::follow))
            )
        };
        tokio::select! {
            _ = watch_everything => {}
            () = until_outdated(observer, &policy, relists) => {}
        }
    }
}

/// Returns when everything must be listed again: the policy covers other objects or values than
/// `policy` did, or the memory has records from the store that no watch has confirmed.
async fn until_outdated(observer: &Observer<'_>, policy: &Policy, relists: u64) {
    let covers_the_same = |current: &Policy| {
        current.namespaces == policy.namespaces
            && current.owners == policy.owners
            && current.resources == policy.resources
            && current.hide_values == policy.hide_values
    };
    while covers_the_same(&observer.policy.load()) && observer.memory.relists() == relists {
        sleep(POLICY_POLL_INTERVAL).await;
    }
}

/// The policy's `resources` of one API group.
struct Group<'g> {
    name: &'g str,
    policy: &'g Policy,
    observer: &'g Observer<'g>,
    client: &'g Client,
    watches: &'g Watches<'g>,
}

impl Group<'_> {
    fn job(&self) -> Job {
        Job::Discovery(self.name.to_owned())
    }

    /// Watches those that are defined, and starts over when that changes. Never returns.
    async fn follow(&self) {
        let mut discovered = self.discover().await;
        loop {
            for name in &discovered.undefined {
                info!(resource = %name, "not defined in this cluster; it is watched once it is");
            }
            let scopes: Vec<Scope> = self.watches.prepare(&discovered.kinds);
            self.watches.report(self.job(), Ok(()));
            discovered = tokio::select! {
                never = self.watches.run(&scopes) => match never {},
                changed = self.until_changed(&discovered) => changed,
            };
            self.watches.retire(&scopes);
        }
    }

    async fn until_changed(&self, known: &Discovered) -> Discovered {
        let mut has_forgotten = false;
        loop {
            sleep(DISCOVERY_INTERVAL).await;
            let discovered = self.discover().await;
            self.watches.report(self.job(), Ok(()));
            if discovered != *known {
                return discovered;
            }
            // Only a second answer counts, since an API server that is starting may lack a kind.
            if !has_forgotten {
                self.forget_all_but(&known.kinds);
                has_forgotten = true;
            }
        }
    }

    fn forget_all_but(&self, kinds: &[Kind]) {
        self.observer
            .memory
            .unwatch(|ObjectRef { group, kind, .. }| {
                let is_listed = kinds.iter().any(|listed| listed.is(group, kind));
                group == self.name && !is_listed && !Kind::is_built_in(group, kind)
            });
    }

    /// Tries until it succeeds.
    async fn discover(&self) -> Discovered {
        let is_of_group = |name: &&ResourceName| name.group == self.name;
        let names: Vec<_> = self
            .policy
            .resources
            .iter()
            .filter(is_of_group)
            .cloned()
            .collect();
        loop {
            match discovery::discover(self.client, &names).await {
                Ok(discovered) => return discovered,
                Err(error) => self.watches.report(self.job(), Err(error)),
            }
            sleep(DISCOVERY_INTERVAL).await;
        }
    }
}
