//! The cost of one review: fieldguard, the floor and OPA, side by side.

use std::io::{BufReader, Write};
use std::net::TcpListener;
use std::process::Command;
use std::sync::mpsc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::{Value, json};

use crate::lab::*;
use crate::load::{CONNECTIONS, cpu_of, drive, percentile, read_message, request};

pub const OPA_PATH: &str = "/v0/data/guard/review";
const ROUNDS: usize = 3;
const SECONDS: f64 = 2.0;

pub fn start_opa(lab: &Lab) -> (Process, u16) {
    let (port, mut command) = (free_port(), Command::new(tool("opa")));
    let flags = format!(
        "run --server --skip-version-check --log-level error --addr 127.0.0.1:{port} --tls-cert-file tls.crt --tls-private-key-file tls.key"
    );
    command
        .current_dir(lab.folder())
        .args(flags.split(' '))
        .arg(repository().join("benches/guard/owned.rego"));
    let process = Process::start(&mut command, lab.folder().join("opa.log"));
    wait_for("OPA", || {
        send(
            &lab.agent,
            "GET",
            &format!("https://127.0.0.1:{port}/health"),
            &[],
            "",
        )
        .ok
    });
    (process, port)
}

/// What the API server sends for each kubectl command. The writes are refused, so the object stays as it is.
fn record<const N: usize>(lab: &Lab, commands: [&str; N]) -> [String; N] {
    let certificate = CertificateDer::from_pem_file(lab.folder().join("tls.crt")).unwrap();
    let key = PrivateKeyDer::from_pem_file(lab.folder().join("tls.key")).unwrap();
    let config = std::sync::Arc::new(
        rustls::ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![certificate], key)
            .unwrap(),
    );
    let (listener, (sender, bodies)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    lab.register(listener.local_addr().unwrap().port(), "/record");
    std::thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let mut stream = BufReader::new(rustls::StreamOwned::new(
                rustls::ServerConnection::new(config.clone()).unwrap(),
                socket,
            ));
            let Ok((_, body)) = read_message(&mut stream) else {
                continue;
            };
            let uid = serde_json::from_str::<Value>(&body).unwrap()["request"]["uid"].take();
            let answer = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": {"uid": uid, "allowed": false}}).to_string();
            let _ = sender.send(body);
            let _ = write!(
                stream.get_mut(),
                "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\r\n{answer}",
                answer.len()
            );
        }
    });
    wait_for("the recorder", || !lab.canary().ok);
    commands.map(|command| {
        lab.kubectl("alice", command);
        bodies.try_iter().last().unwrap()
    })
}

pub fn run() {
    let lab = Lab::start();
    let reviews = record(&lab, [SET_POD_ENI, "rollout restart ds/aws-node"]);
    let guard = lab.connected_guard("mode: enforce");
    let floor = Guard::start_as(
        isolated(std::env::current_exe().unwrap()),
        lab.folder(),
        free_port(),
        &[],
    );
    let (opa, opa_port) = start_opa(&lab);
    let servers = [
        (
            "fieldguard",
            &guard.process,
            guard.address.clone(),
            "/validate",
        ),
        ("floor", &floor.process, floor.address.clone(), "/validate"),
        ("OPA", &opa, format!("127.0.0.1:{opa_port}"), OPA_PATH),
    ];
    println!(
        "| review | server | CPU per review | reviews/s | p50 | p99 | peak memory |\n| --- | --- | --- | --- | --- | --- | --- |"
    );
    let mut ratios = Vec::new();
    for (review, label) in reviews.iter().zip(["denied", "allowed"]) {
        let mut totals = [(); 3].map(|()| (0.0, Vec::new()));
        // The servers take turns, so that a slow moment of the machine falls on all. The first round only warms up.
        for round in 0..=ROUNDS {
            for ((name, process, address, path), (cpu, times)) in servers.iter().zip(&mut totals) {
                let before = cpu_of(process);
                let measured = drive(
                    address,
                    &lab.authority,
                    &request(path, review),
                    label == "allowed" || *name == "floor",
                    CONNECTIONS,
                    SECONDS,
                );
                if round > 0 {
                    *cpu += cpu_of(process) - before;
                    times.extend(measured);
                }
            }
        }
        let [own, floor, opa] = totals
            .each_ref()
            .map(|(cpu, times)| cpu / times.len() as f64);
        for (((name, process, ..), (_, times)), cpu) in
            servers.iter().zip(&mut totals).zip([own, floor, opa])
        {
            let (rate, p50, p99) = (
                times.len() as f64 / SECONDS / ROUNDS as f64,
                percentile(times, 0.5) * 1e3,
                percentile(times, 0.99) * 1e3,
            );
            println!(
                "| {label} | {name} | {:.0} µs | {rate:.0} | {p50:.1} ms | {p99:.1} ms | {:.1} MiB |",
                cpu * 1e6,
                process.memory("VmHWM")
            );
        }
        ratios.push(format!(
            "{label}, {} bytes: {:.1} times less than OPA, {:.1} times the floor",
            review.len(),
            opa / own,
            own / floor
        ));
    }
    println!(
        "\n{}\nLog lines dropped: {}",
        ratios.join("\n"),
        guard.metric("errors_total log_dropped")
    );
}
