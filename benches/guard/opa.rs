//! OPA as a webhook, for comparison.

use std::process::Command;

use crate::lab::*;

/// A running OPA with the policy `owned.rego`, which serves the lab's certificate.
pub struct Opa {
    pub process: Process,
    pub address: String,
}

impl Opa {
    /// Where it takes reviews.
    pub const PATH: &str = "/v0/data/guard/review";

    pub fn start(lab: &Lab) -> Self {
        let address = free_address();
        let mut command = Command::new(tool("opa"));
        command
            .current_dir(lab.folder())
            .args(["run", "--server", "--skip-version-check"])
            .args(["--log-level", "error", "--addr", &address])
            .args(["--tls-cert-file", "tls.crt"])
            .args(["--tls-private-key-file", "tls.key"])
            .arg(repository().join("benches/guard/owned.rego"));
        let process = Process::start(&mut command, lab.folder().join("opa.log"));
        let health = format!("https://{address}/health");
        wait_for("OPA", || fetch(&lab.agent, &health).ok);
        Self { process, address }
    }
}
