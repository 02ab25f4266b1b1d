//! Memory in a namespace full of objects that are none of the guard's business.

use serde_json::json;

use crate::lab::*;

const UNRELATED: usize = 5000;

pub fn run() {
    let lab = Lab::start();
    let create = |n: usize| {
        let object = config_map(
            "kube-system",
            &format!("unrelated-{n}"),
            json!({"blob": "x".repeat(10_240)}),
        );
        lab.call(
            "POST",
            "/api/v1/namespaces/kube-system/configmaps",
            "",
            &[],
            &object,
        )
        .succeeded();
    };
    let start = || {
        Guard::start(
            lab.folder(),
            free_port(),
            &[
                "--kubeconfig",
                &lab.kubeconfig(),
                "--namespace",
                "fieldguard",
            ],
        )
    };
    let watching = start();
    std::thread::scope(|scope| {
        (0..4).for_each(|first| {
            drop(scope.spawn(move || (first..UNRELATED).step_by(4).for_each(create)))
        })
    });
    let listing = start();
    for (guard, how) in [
        (watching, "watched them arrive"),
        (listing, "listed them at start"),
    ] {
        guard.wait_for_metric("ledger_stale", 0.0);
        guard.wait_for_metric("ledger_objects", addons().len() as f64);
        println!(
            "{UNRELATED} ConfigMaps of 10 KB, a guard that {how}: peak {:.1} MiB",
            guard.process.memory("VmHWM")
        );
    }
}
