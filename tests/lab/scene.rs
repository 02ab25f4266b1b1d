//! Putting a lab back as it began, so that one control plane serves many stories.

use serde_json::Value;

use super::{APPLY_PATCH, EKS, Lab, addons, url_of};

/// The API server would put its own ConfigMaps back, in the middle of someone else's write.
const NOT_THE_API_SERVERS: &str = "fieldSelector=\
    metadata.name!=extension-apiserver-authentication,\
    metadata.name!=kube-apiserver-legacy-service-account-token-tracking";

impl Lab {
    /// Fresh add-ons, and no aws-auth or other ConfigMap. A guard and its ledger stay.
    pub fn reset(&self) {
        for namespace in ["kube-system", "default", "platform"] {
            self.remove(&format!(
                "/api/v1/namespaces/{namespace}/configmaps?{NOT_THE_API_SERVERS}"
            ));
        }
        for object in addons() {
            self.reinstall(&object);
        }
    }

    /// As [`Lab::reset`], and with no trace left of a guard, which must have stopped.
    pub fn wipe(&self) {
        self.unregister();
        for collection in [
            "/api/v1/namespaces/fieldguard/configmaps",
            "/api/v1/namespaces/fieldguard/secrets",
            "/apis/coordination.k8s.io/v1/namespaces/fieldguard/leases",
            "/api/v1/namespaces/kube-system/events",
            "/api/v1/namespaces/default/events",
            "/api/v1/namespaces/platform/events",
        ] {
            self.remove(collection);
        }
        self.reset();
    }

    /// Deletes the object, and applies it anew as EKS.
    pub fn reinstall(&self, object: &Value) {
        let url = url_of(object);
        self.remove(&url);
        let as_eks = format!("{url}?fieldManager=eks&force=true");
        self.call_uncounted("PATCH", &as_eks, EKS, &[APPLY_PATCH], object)
            .succeeded();
    }

    /// Deletes an object, if it is there, or a collection, past any guard.
    #[track_caller]
    pub fn remove(&self, path: &str) {
        let outcome = self.call_uncounted("DELETE", path, EKS, &[], &Value::Null);
        if outcome.code != 404 {
            outcome.succeeded();
        }
    }
}
