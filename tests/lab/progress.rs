//! Waiting until the guards have seen and stored what a test has written.

use super::guard::sum_of_series;
use super::{Guard, Lab, fetch, wait_for};

/// The kinds that tests write, with the roots of their paths.
const KINDS: [(&str, &str); 5] = [
    ("ConfigMap", "/api/v1"),
    ("DaemonSet", "/apis/apps/v1"),
    ("Deployment", "/apis/apps/v1"),
    ("Service", "/api/v1"),
    ("ServiceAccount", "/api/v1"),
];

impl Lab {
    /// Waits until each guard that serves this lab has seen and stored the objects of kube-system.
    #[track_caller]
    pub fn wait_for_guards(&self) {
        self.wait_for_guards_in("kube-system");
    }

    /// As [`Lab::wait_for_guards`], for another namespace that the guards watch.
    #[track_caller]
    pub fn wait_for_guards_in(&self, namespace: &str) {
        let addresses = self.reviewers.lock().unwrap().clone();
        assert!(!addresses.is_empty(), "no guard serves this lab");
        for address in addresses {
            self.wait_for_progress(&address, namespace);
        }
    }

    /// As [`Lab::wait_for_guards`], for one guard, which need not be registered.
    #[track_caller]
    pub fn wait_for_guard(&self, guard: &Guard) {
        self.wait_for_progress(&guard.ops, "kube-system");
    }

    #[track_caller]
    fn wait_for_progress(&self, address: &str, namespace: &str) {
        let read = |name: &str, labels: &[&str]| {
            let metrics = fetch(&self.agent, &format!("http://{address}/metrics")).succeeded();
            sum_of_series(&metrics.body, &format!("fieldguard_{name}"), labels)
        };
        // A guard that has not joined the cluster watches nothing.
        if read("ledger_leader", &[]).is_none() {
            return;
        }
        for (kind, root) in KINDS {
            let newest = self.newest_version(&format!(
                "{root}/namespaces/{namespace}/{}s",
                kind.to_lowercase()
            ));
            wait_for(&format!("the guard to see the newest {kind}"), || {
                read("watch_resource_version", &[&format!("\"{kind}\"")]) >= newest
            });
        }
        let seen = read("ledger_changes_seen", &[]);
        wait_for("the guard to store what it has seen", || {
            read("ledger_changes_stored", &[]) >= seen
        });
    }

    /// The highest `resourceVersion` in a collection. None if it is empty.
    fn newest_version(&self, collection: &str) -> Option<f64> {
        let list = self.get(collection).succeeded().json();
        let items = list["items"].as_array().unwrap().iter();
        let versions = items.map(|item| item["metadata"]["resourceVersion"].as_str().unwrap());
        versions.map(|text| text.parse().unwrap()).reduce(f64::max)
    }
}
