//! Ordinary reviews and probes while other clients misbehave, under a hard cap on memory.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::lab::*;
use crate::load::{Connection, Times, TlsStream, Verdict, request};
use crate::memory::Sampler;
use crate::table::{print_head, print_row};

const DURATION: Duration = Duration::from_secs(8);
const MOST_REQUESTS_PER_SENDER: usize = 1000;

/// The other clients in one run.
struct Crowd {
    label: &'static str,
    /// How many send `request` over and over.
    senders: usize,
    request: String,
    /// How many hold a connection open. Every second one trickles a body.
    idlers: usize,
}

fn crowds() -> [Crowd; 4] {
    [
        Crowd {
            label: "1 sending 5 MB reviews",
            senders: 1,
            request: request_of_about(5_000_000),
            idlers: 0,
        },
        Crowd {
            label: "64 sending 8 MiB reviews",
            senders: 64,
            request: request_of_about(8 << 20),
            idlers: 0,
        },
        Crowd {
            label: "1,000 idle or trickling",
            senders: 0,
            request: String::new(),
            idlers: 1000,
        },
        Crowd {
            label: "both, with bodies of nested lists",
            senders: 64,
            request: request_of_nested_lists(),
            idlers: 1000,
        },
    ]
}

/// A review just under this size.
fn request_of_about(bytes: usize) -> String {
    let length = bytes / 2 - 500;
    let review = review("bulk", &"1".repeat(length), &"2".repeat(length));
    request("/validate", &review.to_string())
}

fn request_of_nested_lists() -> String {
    let mut review = review("bulk", "1", "2");
    review["request"]["object"]["filler"] = json!("NESTED");
    let lists = format!("[{}0]", "[[[[[[[[0]]]]]]]],".repeat(460_000));
    let body = review.to_string().replace(r#""NESTED""#, &lists);
    request("/validate", &body)
}

pub fn run() {
    rlimit::increase_nofile_limit(4096).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let authority = make_certificates(folder.path(), Signer::SeparateCa);
    print_head(&[
        "other clients",
        "their answers",
        "ordinary reviews",
        "p50",
        "p99",
        "peak memory",
    ]);
    for crowd in crowds() {
        measure(&crowd, start_capped_guard(folder.path()), &authority);
    }
}

/// A guard that may have 128 MiB of data, and no more.
fn start_capped_guard(folder: &Path) -> Guard {
    let mut command = isolated("/bin/sh");
    command
        .args(["-c", r#"ulimit -d 131072 && exec "$0" "$@""#])
        .arg(binary());
    Guard::start_as(command, folder, free_port(), &["--mode", "enforce"])
}

fn measure(crowd: &Crowd, mut guard: Guard, authority: &str) {
    let memory = Sampler::start(&guard.process);
    let mut idlers = Idlers::connect(crowd.idlers, &guard.address, authority);
    let deadline = Instant::now() + DURATION;
    let connect = || Connection::open(&guard.address, authority);
    let mut answers = BTreeMap::<String, usize>::new();
    let times = std::thread::scope(|scope| {
        let senders: Vec<_> = (0..crowd.senders)
            .map(|_| scope.spawn(|| send_in_bulk(connect(), &crowd.request, deadline)))
            .collect();
        let times = send_ordinary_reviews(connect(), &guard, &mut idlers, deadline);
        for sender in senders {
            for status in sender.join().unwrap() {
                *answers.entry(status).or_default() += 1;
            }
        }
        times
    });
    guard.process.assert_alive();
    print_row(&[
        crowd.label.to_owned(),
        format!("{answers:?}"),
        format!("all {}", times.count()),
        format!("{:.1} ms", times.p50_ms()),
        format!("{:.1} ms", times.p99_ms()),
        memory.peak().to_string(),
    ]);
}

/// Returns the status of each answer.
fn send_in_bulk(mut connection: Connection, request: &str, deadline: Instant) -> Vec<String> {
    let mut statuses = Vec::new();
    while Instant::now() < deadline && statuses.len() < MOST_REQUESTS_PER_SENDER {
        statuses.push(match connection.exchange(request) {
            Ok(answer) => answer.status().to_owned(),
            Err(_) => "closed".to_owned(),
        });
    }
    statuses
}

/// Every review and every probe must be answered.
fn send_ordinary_reviews(
    mut connection: Connection,
    guard: &Guard,
    idlers: &mut Idlers,
    deadline: Instant,
) -> Times {
    let ordinary = request("/validate", &review("alice", "1", "2").to_string());
    let mut times = Times::default();
    while Instant::now() < deadline {
        times.measure(|| assert_eq!(connection.verdict(&ordinary), Verdict::Denied));
        guard.get("/healthz").succeeded();
        idlers.trickle(times.count());
        std::thread::sleep(Duration::from_millis(10));
    }
    times
}

/// Connections that never finish a request.
struct Idlers(Vec<TlsStream>);

impl Idlers {
    fn connect(count: usize, address: &str, authority: &str) -> Self {
        let streams = (0..count).map(|_| tls_stream(address, authority).unwrap());
        let mut idlers = Self(streams.collect());
        let request = request_of_about(100_000);
        for stream in idlers.tricklers() {
            stream.write_all(&request.as_bytes()[..2000]).unwrap();
        }
        idlers
    }

    fn tricklers(&mut self) -> impl Iterator<Item = &mut TlsStream> {
        self.0.iter_mut().step_by(2)
    }

    /// One in fifty sends another byte, and in the next turn the next ones do.
    fn trickle(&mut self, turn: usize) {
        for stream in self.tricklers().skip(turn % 50).step_by(50) {
            // The guard may have cut it off.
            let _ = stream.write_all(b"1");
        }
    }
}
