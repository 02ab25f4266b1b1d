//! Two replicas over 10,000 owned objects: memory, idle CPU, writes and connections.

use std::thread::sleep;
use std::time::Duration;

use serde_json::json;

use crate::lab::*;
use crate::memory::Sampler;
use crate::population::{self, NAMESPACES};
use crate::table::{print_head, print_row};
use crate::targets;

const OBJECTS: usize = 10_000;
/// Longer than a watch lasts, so that renewing them is part of it.
const IDLE_TIME: Duration = Duration::from_secs(130);
const CHANGES: usize = 20;

const MOST_PEAK_MIB: f64 = 80.0;
/// The chart's request.
const MOST_IDLE_MILLICORES: f64 = 10.0;
const MOST_KB_FOR_A_CHANGE: f64 = 64.0;

pub fn run() {
    let lab = Lab::start();
    let everywhere = json!({"namespaces": ["*"], "owners": [{"preset": "argocd"}]});
    let policy = lab.file("policy.yaml", &everywhere.to_string());
    let (mut leader, leaders_memory) = start(&lab, &policy, 0);
    leader.wait_for_metric("ledger_leader", 1.0);
    let empty_mib = leaders_memory.peak().data;
    let (least, largest) = population::create(&lab, 0..OBJECTS);
    wait_until_quiet(&lab, &leader, OBJECTS);
    let (follower, followers_memory) = start(&lab, &policy, OBJECTS);
    println!("{OBJECTS} objects of {least} to {largest} bytes\n");

    print_head(&["what", "measured"]);
    let [of_leader, of_follower] = idle_millicores([&leader, &follower]);
    let idle = format!("{of_leader:.1} and {of_follower:.1} millicores");
    print_row(&["idle CPU, leader and follower", &idle]);
    let most_written = (0..CHANGES)
        .map(|change| bytes_for_a_change(&lab, change * 2))
        .max()
        .unwrap();
    let written = format!("{:.1} KB", most_written as f64 / 1000.0);
    print_row(&["most written for one changed object", &written]);

    let first_peak = leaders_memory.peak();
    leader.process.kill();
    follower.wait_for_metric("ledger_leader", 1.0);
    bytes_for_a_change(&lab, CHANGES * 2);
    let second_peak = followers_memory.peak();
    let peaks = format!("{first_peak} and {second_peak}");
    print_row(&[
        "peak memory, leader and the follower that took over",
        &peaks,
    ]);
    let most_data = first_peak.data.max(second_peak.data);
    let per_thousand = (most_data - empty_mib) * 1000.0 / OBJECTS as f64;
    print_row(&[
        "for each thousand objects",
        &format!("{per_thousand:.1} MiB"),
    ]);
    drop(follower);

    let namespaces: Vec<_> = (0..NAMESPACES).map(population::namespace).collect();
    let owner = json!({"preset": "argocd", "namespaces": namespaces});
    let policy = lab.file("listed.yaml", &json!({"owners": [owner]}).to_string());
    let (listed, memory) = start(&lab, &policy, OBJECTS);
    let descriptors = listed.process.open_descriptors();
    let peak = memory.peak();
    let what = format!("with {NAMESPACES} namespaces listed");
    print_row(&[what, format!("{descriptors} descriptors, {peak}")]);

    println!();
    targets::at_most("data of either replica", most_data, MOST_PEAK_MIB, "MiB");
    targets::at_most(
        "idle CPU of either",
        of_leader.max(of_follower),
        MOST_IDLE_MILLICORES,
        "millicores",
    );
    targets::at_most(
        "written for one change",
        most_written as f64 / 1000.0,
        MOST_KB_FOR_A_CHANGE,
        "KB",
    );
}

fn start(lab: &Lab, policy: &str, objects: usize) -> (Guard, Sampler) {
    let kubeconfig = format!("--kubeconfig={}", lab.kubeconfig());
    let arguments = [&kubeconfig, "--namespace=fieldguard", "--policy", policy];
    let guard = Guard::start(lab.folder(), free_port(), &arguments);
    let memory = Sampler::start(&guard.process);
    wait_until_quiet(lab, &guard, objects);
    (guard, memory)
}

/// Until the guard has all the objects, and has stopped writing.
fn wait_until_quiet(lab: &Lab, guard: &Guard, objects: usize) {
    wait_within(300.0, "the guard to catch up", || {
        let written = bytes_written(lab);
        sleep(Duration::from_secs(2));
        guard.metric("ledger_objects") == (objects + addons().len()) as f64
            && guard.metric("ledger_stale") == 0.0
            && bytes_written(lab) == written
    });
}

fn idle_millicores<const N: usize>(guards: [&Guard; N]) -> [f64; N] {
    let before = guards.map(|guard| guard.process.cpu_seconds());
    sleep(IDLE_TIME);
    let used = |position: usize| guards[position].process.cpu_seconds() - before[position];
    std::array::from_fn(|position| used(position) * 1000.0 / IDLE_TIME.as_secs_f64())
}

/// The change is to a Deployment, so every write of a ConfigMap is a guard's.
fn bytes_for_a_change(lab: &Lab, number: usize) -> u64 {
    let before = bytes_written(lab);
    population::sync(lab, number, 2);
    wait_for("the change to be stored", || bytes_written(lab) > before);
    sleep(Duration::from_secs(1));
    bytes_written(lab) - before
}

/// The bodies of all writes of ConfigMaps, by the API server's own count.
fn bytes_written(lab: &Lab) -> u64 {
    let name = "apiserver_request_body_size_bytes_sum";
    lab.api_metric(name, &[r#"resource="configmaps""#]).unwrap() as u64
}
