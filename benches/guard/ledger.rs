//! Memory in a namespace full of objects that are none of the guard's business.

use serde_json::json;

use crate::lab::*;
use crate::memory::Sampler;

const UNRELATED: usize = 5000;
const WRITERS: usize = 4;

pub fn run() {
    let lab = Lab::start();
    let watching = start_guard(&lab);
    std::thread::scope(|scope| {
        for writer in 0..WRITERS {
            let lab = &lab;
            scope.spawn(move || create_share_of(lab, writer));
        }
    });
    let listing = start_guard(&lab);
    print_peak(watching, "watched them arrive");
    print_peak(listing, "listed them at start");
}

fn start_guard(lab: &Lab) -> (Guard, Sampler) {
    let kubeconfig = lab.kubeconfig();
    let arguments = ["--kubeconfig", &kubeconfig, "--namespace", "fieldguard"];
    let guard = Guard::start(lab.folder(), free_port(), &arguments);
    let memory = Sampler::start(&guard.process);
    (guard, memory)
}

fn create_share_of(lab: &Lab, writer: usize) {
    for number in (writer..UNRELATED).step_by(WRITERS) {
        let name = format!("unrelated-{number}");
        let object = config_map("kube-system", &name, json!({"blob": "x".repeat(10_240)}));
        lab.call("POST", &collection_of(&object), ADMIN, &[], &object)
            .succeeded();
    }
}

fn print_peak((guard, memory): (Guard, Sampler), how: &str) {
    guard.wait_for_metric("ledger_stale", 0.0);
    guard.wait_for_metric("ledger_objects", addons().len() as f64);
    let peak = memory.peak();
    println!("{UNRELATED} ConfigMaps of 10 KB, a guard that {how}: peak {peak}");
}
