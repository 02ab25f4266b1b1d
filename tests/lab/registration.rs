//! Putting a guard in the path of a lab's writes.

use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::{ADMIN, CLUSTER, Eks, Guard, Lab, Outcome, binary, isolated, wait_for};

/// The collection of ValidatingWebhookConfigurations.
pub const REGISTRATIONS: &str =
    "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";

impl Lab {
    /// Starts a guard with this policy and no ledger, and puts it in the path of writes.
    pub fn guard(&self, policy: &str) -> Guard {
        self.registered_guard(isolated(binary()), policy, &[])
    }

    /// As [`Lab::guard`], but the guard joins the cluster, and so keeps a ledger.
    pub fn connected_guard(&self, policy: &str) -> Guard {
        self.joined_guard(isolated(binary()), policy, &[])
    }

    /// As [`Lab::connected_guard`], once the guard has read AWS too.
    pub fn guard_reading(&self, eks: &Eks, policy: &str) -> Guard {
        let mut command = isolated(binary());
        command.envs(eks.environment());
        let guard = self.joined_guard(command, policy, &["--aws", "--cluster", CLUSTER]);
        guard.wait_for_metric("aws_stale", 0.0);
        guard
    }

    fn joined_guard(&self, command: Command, policy: &str, more_arguments: &[&str]) -> Guard {
        let kubeconfig = format!("--kubeconfig={}", self.kubeconfig());
        let mut arguments = vec![&kubeconfig, "--namespace=fieldguard", "--registration=lab"];
        arguments.extend(more_arguments);
        self.registered_guard(command, policy, &arguments)
    }

    fn registered_guard(&self, command: Command, policy: &str, more_arguments: &[&str]) -> Guard {
        let policy_file = self.file("policy.yaml", policy);
        let mut arguments = vec!["--policy", &policy_file];
        arguments.extend(more_arguments);
        let guard = Guard::start_as(command, self.folder(), self.hook_port, &arguments);
        self.register(self.hook_port, "/validate");
        wait_for("the webhook configuration", || self.reaches_a_guard());
        self.count_reviews_of([&guard]);
        guard
    }

    /// Sends every write to `port`, and fails closed, so that nothing passes unjudged.
    pub fn register(&self, port: u16, path: &str) {
        let webhook = json!({
            "name": "lab.fieldguard.dev",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "NoneOnDryRun",
            "failurePolicy": "Fail",
            "clientConfig": {
                "url": format!("https://127.0.0.1:{port}{path}"),
                "caBundle": BASE64_STANDARD.encode(&self.authority),
            },
            "matchConditions": [{
                "name": "not-the-ledger",
                "expression": "request.?namespace.orValue('') != 'fieldguard' || request.dryRun",
            }],
            "rules": [{
                "apiGroups": ["", "apps", "rbac.authorization.k8s.io", "example.test"],
                "apiVersions": ["v1"],
                "operations": ["*"],
                "resources": [
                    "configmaps", "services", "daemonsets", "deployments", "deployments/scale",
                    "clusterroles", "widgets",
                ],
            }],
        });
        let registration = json!({
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": "ValidatingWebhookConfiguration",
            "metadata": {"name": "lab"},
            "webhooks": [webhook],
        });
        self.apply(&registration, "lab", ADMIN).succeeded();
    }

    /// Undoes [`Lab::register`], and waits until the API server has noticed.
    pub fn unregister(&self) {
        self.stop_counting_reviews();
        self.remove(&format!("{REGISTRATIONS}/lab"));
        wait_for("the webhook configuration to go", || {
            let canary = self.canary();
            canary.ok && canary.warnings.is_empty()
        });
    }

    /// The dry run that any guard answers with a warning.
    pub fn canary(&self) -> Outcome {
        let url = "/api/v1/namespaces/fieldguard/configmaps?dryRun=All";
        let canary = json!({"metadata": {"name": "fieldguard-canary"}});
        self.call_uncounted("POST", url, ADMIN, &[], &canary)
    }

    pub fn reaches_a_guard(&self) -> bool {
        !self.canary().warnings.is_empty()
    }
}
