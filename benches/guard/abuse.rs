//! Ordinary reviews and probes while other clients misbehave, under a hard cap on memory.

use std::collections::BTreeMap;
use std::io::Write;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::lab::*;
use crate::load::{Connection, percentile, request};

const DURATION: Duration = Duration::from_secs(8);

fn start(folder: &std::path::Path) -> Guard {
    let mut command = isolated("/bin/sh");
    command
        .args(["-c", r#"ulimit -d 131072 && exec "$0" "$@""#])
        .arg(binary());
    Guard::start_as(command, folder, free_port(), &["--mode", "enforce"])
}

pub fn run() {
    rlimit::increase_nofile_limit(4096).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let authority = make_certificates(folder.path(), Signer::SeparateCa);
    let sized = |bytes: usize| {
        request(
            "/validate",
            &review(
                "bulk",
                &"1".repeat(bytes / 2 - 500),
                &"2".repeat(bytes / 2 - 500),
            )
            .to_string(),
        )
    };
    let mut nested = review("bulk", "1", "2");
    nested["request"]["object"]["filler"] = json!("NESTED");
    let nested = request(
        "/validate",
        &nested.to_string().replace(
            "\"NESTED\"",
            &format!("[{}0]", "[[[[[[[[0]]]]]]]],".repeat(460_000)),
        ),
    );
    println!(
        "| other clients | their answers | ordinary reviews | p50 | p99 | peak memory |\n| --- | --- | --- | --- | --- | --- |"
    );
    for (label, clients, body, idlers) in [
        ("1 sending 5 MB reviews", 1, sized(5_000_000), 0),
        ("64 sending 8 MiB reviews", 64, sized(8 << 20), 0),
        ("1,000 idle or trickling", 0, String::new(), 1000),
        ("both, with bodies of nested lists", 64, nested, 1000),
    ] {
        let mut guard = start(folder.path());
        let mut held: Vec<_> = (0..idlers)
            .map(|_| tls_stream(&guard.address, &authority).unwrap())
            .collect();
        held.iter_mut().step_by(2).for_each(|stream| {
            stream
                .write_all(&sized(100_000).as_bytes()[..2000])
                .unwrap()
        });
        let (started, ordinary) = (
            Instant::now(),
            request("/validate", &review("alice", "1", "2").to_string()),
        );
        let (mut answers, mut times) = (BTreeMap::<String, usize>::new(), Vec::new());
        std::thread::scope(|scope| {
            let bulk = || {
                let mut connection = Connection::open(&guard.address, &authority);
                let send = || {
                    (started.elapsed() < DURATION).then(|| {
                        connection
                            .exchange(&body)
                            .map_or("closed".into(), |(status, _)| status[9..12].to_owned())
                    })
                };
                std::iter::from_fn(send).take(1000).collect::<Vec<String>>()
            };
            let senders: Vec<_> = (0..clients).map(|_| scope.spawn(bulk)).collect();
            let mut connection = Connection::open(&guard.address, &authority);
            while started.elapsed() < DURATION {
                let sent = Instant::now();
                assert!(!connection.is_allowed(&ordinary));
                times.push(sent.elapsed());
                guard.get("/healthz").succeeded();
                held.iter_mut()
                    .step_by(2)
                    .skip(times.len() % 50)
                    .step_by(50)
                    .for_each(|stream| drop(stream.write_all(b"1")));
                std::thread::sleep(Duration::from_millis(10));
            }
            senders
                .into_iter()
                .flat_map(|sender| sender.join().unwrap())
                .for_each(|status| *answers.entry(status).or_default() += 1);
        });
        guard.process.assert_alive();
        let (p50, p99, peak) = (
            percentile(&mut times, 0.5) * 1e3,
            percentile(&mut times, 0.99) * 1e3,
            guard.process.memory("VmHWM"),
        );
        println!(
            "| {label} | {answers:?} | all {} | {p50:.1} ms | {p99:.1} ms | {peak:.0} MiB |",
            times.len()
        );
    }
}
