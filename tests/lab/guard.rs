//! The `fieldguard` binary, as a command and as a server.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use super::{Outcome, Process, agent, binary, fetch, free_address, isolated, run, send, wait_for};

/// Runs the binary with no cluster in reach.
pub fn fieldguard(arguments: &[&str], input: &str) -> Outcome {
    run(isolated(binary()).args(arguments), input)
}

/// A running `fieldguard serve`.
pub struct Guard {
    pub process: Process,
    /// Where it answers reviews, over TLS.
    pub address: String,
    /// Where it serves probes and metrics.
    pub ops: String,
    pub agent: ureq::Agent,
}

impl Guard {
    /// Serves with the certificate in `folder`, and waits until it is ready.
    pub fn start(folder: &Path, port: u16, arguments: &[&str]) -> Self {
        Self::start_as(isolated(binary()), folder, port, arguments)
    }

    /// As [`Guard::start`], with another command in the binary's place.
    pub fn start_as(mut command: Command, folder: &Path, port: u16, arguments: &[&str]) -> Self {
        let address = format!("127.0.0.1:{port}");
        let ops = free_address();
        command
            .args(["serve", "--listen", &address, "--ops-listen", &ops])
            .args(arguments)
            .arg("--tls-cert")
            .arg(folder.join("tls.crt"))
            .arg("--tls-key")
            .arg(folder.join("tls.key"));
        let process = Process::start(&mut command, folder.join(format!("guard-{ops}.log")));
        Self::around(process, address, ops).ready()
    }

    /// A guard that was started some other way, and may not be ready yet.
    pub fn around(process: Process, address: String, ops: String) -> Self {
        Self {
            process,
            address,
            ops,
            agent: agent(),
        }
    }

    pub fn ready(mut self) -> Self {
        wait_for("the guard to be ready", || {
            self.process.assert_alive();
            self.get("/readyz").ok
        });
        self
    }

    /// A probe, or the metrics.
    pub fn get(&self, path: &str) -> Outcome {
        fetch(&self.agent, &format!("http://{}{path}", self.ops))
    }

    /// Sends any text as a review.
    pub fn post(&self, body: &str) -> Outcome {
        let url = format!("https://{}/validate", self.address);
        send(&self.agent, "POST", &url, &[], body)
    }

    /// The `response` to a review.
    #[track_caller]
    pub fn answer(&self, review: &Value) -> Value {
        self.post(&review.to_string()).succeeded().json()["response"].take()
    }

    #[track_caller]
    pub fn allows(&self, review: &Value) -> bool {
        self.answer(review)["allowed"].as_bool().unwrap()
    }

    /// The sum of some series. `query` is the name after `fieldguard_`, then words that each
    /// series must have among its labels.
    #[track_caller]
    pub fn metric(&self, query: &str) -> f64 {
        let mut words = query.split(' ');
        let name = format!("fieldguard_{}", words.next().unwrap());
        let labels: Vec<&str> = words.collect();
        match sum_of_series(&self.get("/metrics").body, &name, &labels) {
            Some(sum) => sum,
            None => panic!("no series for {query}"),
        }
    }

    #[track_caller]
    pub fn wait_for_metric(&self, query: &str, value: f64) {
        let what = format!("{query} to be {value}");
        wait_for(&what, || self.metric(query) == value);
    }

    /// The log's entries with this `message`.
    pub fn log_lines(&self, message: &str) -> Vec<Value> {
        let log = self.process.log();
        // The last line may be half written.
        let complete = &log[..log.rfind('\n').unwrap_or(0)];
        complete
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).expect("each log line is JSON"))
            .filter(|line| line["message"] == message)
            .collect()
    }
}

/// The sum of the series of this name whose lines hold all of `labels`. None if there are none.
pub(super) fn sum_of_series(metrics: &str, name: &str, labels: &[&str]) -> Option<f64> {
    metrics
        .lines()
        .filter(|line| line.split(['{', ' ']).next() == Some(name))
        .filter(|line| labels.iter().all(|label| line.contains(label)))
        .map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap())
        .reduce(|sum, value| sum + value)
}
