use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use super::{Outcome, Process, agent, binary, free_port, run, send, wait_for};

/// The binary, kept from the developer's own cluster and settings.
pub fn command() -> Command {
    isolated(binary())
}

pub fn isolated(program: PathBuf) -> Command {
    let mut command = Command::new(program);
    command
        .env_clear()
        .env("KUBECONFIG", "/nonexistent")
        .env("PATH", std::env::var_os("PATH").unwrap_or_default());
    command
}

pub fn fieldguard(arguments: &[&str], input: &str) -> Outcome {
    run(command().args(arguments), input)
}

/// A running `fieldguard serve`.
pub struct Guard {
    pub process: Process,
    pub address: String,
    pub ops: String,
    pub agent: ureq::Agent,
}

impl Guard {
    pub fn command() -> Command {
        command()
    }

    pub fn command_for(program: PathBuf) -> Command {
        isolated(program)
    }

    /// Serves with the certificate in `folder`.
    pub fn start(folder: &Path, port: u16, arguments: &[&str]) -> Self {
        Self::start_as(command(), folder, port, arguments)
    }

    pub fn start_as(mut command: Command, folder: &Path, port: u16, arguments: &[&str]) -> Self {
        let (address, ops) = (
            format!("127.0.0.1:{port}"),
            format!("127.0.0.1:{}", free_port()),
        );
        command
            .args(["serve", "--listen", &address, "--ops-listen", &ops])
            .args(arguments);
        command
            .arg("--tls-cert")
            .arg(folder.join("tls.crt"))
            .arg("--tls-key")
            .arg(folder.join("tls.key"));
        Self::around(
            Process::start(&mut command, folder.join(format!("guard-{ops}.log"))),
            address,
            ops,
        )
        .ready()
    }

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

    pub fn get(&self, path: &str) -> Outcome {
        send(
            &self.agent,
            "GET",
            &format!("http://{}{path}", self.ops),
            &[],
            "",
        )
    }

    pub fn post(&self, body: &str) -> Outcome {
        send(
            &self.agent,
            "POST",
            &format!("https://{}/validate", self.address),
            &[],
            body,
        )
    }

    pub fn answer(&self, review: &Value) -> Value {
        self.post(&review.to_string()).succeeded().json()["response"].take()
    }

    /// The sum of the series whose lines hold every word of `query`, the first being the name after `fieldguard_`.
    pub fn metric(&self, query: &str) -> f64 {
        let mut words = query.split(' ');
        let name = format!("fieldguard_{}", words.next().unwrap());
        let matches = |line: &&str| {
            line.split(['{', ' ']).next() == Some(&name)
                && words.clone().all(|word| line.contains(word))
        };
        let values: Vec<f64> = self
            .get("/metrics")
            .body
            .lines()
            .filter(matches)
            .map(|line| line.rsplit(' ').next().unwrap().parse().unwrap())
            .collect();
        assert!(!values.is_empty(), "no series for {query}");
        values.iter().sum()
    }

    #[track_caller]
    pub fn wait_for_metric(&self, query: &str, value: f64) {
        wait_for(&format!("{query} to be {value}"), || {
            self.metric(query) == value
        });
    }

    pub fn log_lines(&self, message: &str) -> Vec<Value> {
        let log = self.process.log();
        let lines = log[..log.rfind('\n').unwrap_or(0)]
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).expect("each log line is JSON"));
        lines.filter(|line| line["message"] == message).collect()
    }
}
