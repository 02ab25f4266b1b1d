//! The cost of one review: fieldguard, the floor and OPA, side by side.

use std::time::Duration;

use crate::floor::Floor;
use crate::lab::*;
use crate::load::{CONNECTIONS, Load, Times, Verdict, request};
use crate::memory::{Peak, Sampler};
use crate::opa::Opa;
use crate::recorder::Recorder;
use crate::table::{print_head, print_row};
use crate::targets;

const ROUNDS: u32 = 3;
const ROUND: Duration = Duration::from_secs(2);

/// The guard must use this many times less CPU than OPA, or better.
const LEAST_TIMES_LESS_THAN_OPA: f64 = 25.0;
/// The guard may use this many times the floor's CPU.
const MOST_TIMES_THE_FLOOR: f64 = 4.0;
const MOST_DATA_MIB: f64 = 12.0;

/// A server to measure.
struct Server<'a> {
    name: &'static str,
    process: &'a Process,
    address: &'a str,
    path: &'static str,
    /// The floor reads no review, and so allows all.
    reads_reviews: bool,
}

/// A recorded review, and the right answer to it.
struct Sample {
    label: &'static str,
    review: String,
    verdict: Verdict,
}

/// What one server spent on one sample.
#[derive(Default)]
struct Cost {
    cpu_seconds: f64,
    times: Times,
    peak: Peak,
}

impl Cost {
    fn cpu_per_review(&self) -> f64 {
        self.cpu_seconds / self.times.count() as f64
    }
}

pub fn run() {
    let lab = Lab::start();
    let samples = record_samples(&lab);
    let guard = lab.connected_guard("mode: enforce");
    let floor = Floor::start(lab.folder());
    let opa = Opa::start(&lab);
    let servers = [
        Server {
            name: "fieldguard",
            process: &guard.process,
            address: &guard.address,
            path: "/validate",
            reads_reviews: true,
        },
        Server {
            name: "floor",
            process: &floor.process,
            address: &floor.address,
            path: "/validate",
            reads_reviews: false,
        },
        Server {
            name: "OPA",
            process: &opa.process,
            address: &opa.address,
            path: Opa::PATH,
            reads_reviews: true,
        },
    ];

    print_head(&[
        "review",
        "server",
        "CPU per review",
        "reviews/s",
        "p50",
        "p99",
        "peak memory",
    ]);
    let mut results = Vec::new();
    for sample in &samples {
        let costs = measure(&servers, sample, &lab.authority);
        for (server, cost) in servers.iter().zip(&costs) {
            print_cost(sample, server, cost);
        }
        results.push((sample, costs));
    }
    println!();
    for (sample, costs) in &results {
        compare(sample, costs);
    }
    println!(
        "Log lines dropped: {}",
        guard.metric("errors_total log_dropped")
    );
}

fn record_samples(lab: &Lab) -> [Sample; 2] {
    let recorder = Recorder::start(lab);
    [
        Sample {
            label: "denied",
            review: recorder.review_of(SET_POD_ENI),
            verdict: Verdict::Denied,
        },
        Sample {
            label: "allowed",
            review: recorder.review_of("rollout restart ds/aws-node"),
            verdict: Verdict::Allowed,
        },
    ]
}

/// The servers take turns, so that a slow moment of the machine falls on all.
fn measure(servers: &[Server; 3], sample: &Sample, authority: &str) -> [Cost; 3] {
    for server in servers {
        // This round only warms the server up.
        server.load_for_a_round(sample, authority);
    }
    let mut costs: [Cost; 3] = Default::default();
    let samplers = servers
        .each_ref()
        .map(|server| Sampler::start(server.process));
    for _ in 0..ROUNDS {
        for (server, cost) in servers.iter().zip(&mut costs) {
            let cpu_before = server.process.cpu_seconds();
            let times = server.load_for_a_round(sample, authority);
            cost.cpu_seconds += server.process.cpu_seconds() - cpu_before;
            cost.times.add(times);
        }
    }
    for (sampler, cost) in samplers.iter().zip(&mut costs) {
        cost.peak = sampler.peak();
    }
    costs
}

impl Server<'_> {
    fn load_for_a_round(&self, sample: &Sample, authority: &str) -> Times {
        let expected = if self.reads_reviews {
            sample.verdict
        } else {
            Verdict::Allowed
        };
        let load = Load {
            address: self.address,
            authority,
            request: &request(self.path, &sample.review),
            expected,
            connections: CONNECTIONS,
            duration: ROUND,
        };
        load.run()
    }
}

fn print_cost(sample: &Sample, server: &Server, cost: &Cost) {
    let per_second = cost.times.count() as f64 / (ROUND * ROUNDS).as_secs_f64();
    print_row(&[
        sample.label.to_owned(),
        server.name.to_owned(),
        format!("{:.0} µs", cost.cpu_per_review() * 1e6),
        format!("{per_second:.0}"),
        format!("{:.1} ms", cost.times.p50_ms()),
        format!("{:.1} ms", cost.times.p99_ms()),
        cost.peak.to_string(),
    ]);
}

fn compare(sample: &Sample, [guard, floor, opa]: &[Cost; 3]) {
    let label = format!("{}, {} bytes", sample.label, sample.review.len());
    let cpu = guard.cpu_per_review();
    targets::at_least(
        &label,
        opa.cpu_per_review() / cpu,
        LEAST_TIMES_LESS_THAN_OPA,
        "times less CPU than OPA",
    );
    targets::at_most(
        &label,
        cpu / floor.cpu_per_review(),
        MOST_TIMES_THE_FLOOR,
        "times the floor's CPU",
    );
    targets::at_most(&label, guard.peak.data, MOST_DATA_MIB, "MiB of data");
}
