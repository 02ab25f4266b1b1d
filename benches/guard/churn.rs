//! Preview environments that come and go, beside a constant number of other objects.

use serde_json::Value;

use crate::lab::*;
use crate::table::{print_head, print_row};
use crate::{population, targets};

const LASTING_OBJECTS: usize = 1000;
const OBJECTS_IN_PREVIEW: usize = 50;
/// Each lives until this many later ones have come.
const PREVIEWS_AT_ONCE: usize = 4;
const STAGES: usize = 5;
const PREVIEWS_PER_STAGE: usize = 50;
/// The most that a later stage may have, against the first.
const MOST_GROWTH_PERCENT: f64 = 10.0;

const POLICY: &str = "{mode: enforce, namespaces: ['*'], owners: [{preset: argocd}]}";

fn objects_of_preview(preview: usize) -> std::ops::Range<usize> {
    let first = LASTING_OBJECTS + preview * OBJECTS_IN_PREVIEW;
    first..first + OBJECTS_IN_PREVIEW
}

/// The number of the ledger's ConfigMaps, their size in KiB, and the guard's own data in MiB.
fn measure(lab: &Lab, guard: &Guard) -> [f64; 3] {
    let live = addons().len() + LASTING_OBJECTS + PREVIEWS_AT_ONCE * OBJECTS_IN_PREVIEW;
    guard.wait_for_metric("ledger_objects", live as f64);
    let mut stored = Value::Null;
    wait_for("the ledger to be stored", || {
        std::thread::sleep(std::time::Duration::from_secs(1));
        let now = lab.get("/api/v1/namespaces/fieldguard/configmaps").json()["items"].take();
        std::mem::replace(&mut stored, now) == stored
    });
    let config_maps = stored.as_array().unwrap().len() as f64;
    [
        config_maps,
        stored.to_string().len() as f64 / 1024.0,
        guard.process.memory("RssAnon"),
    ]
}

pub fn run() {
    let lab = Lab::start();
    let policy = lab.file("policy.yaml", POLICY);
    let arguments = [
        "--policy",
        &policy,
        "--kubeconfig",
        &lab.kubeconfig(),
        "--namespace=fieldguard",
    ];
    let guard = Guard::start(lab.folder(), free_port(), &arguments);
    population::create(&lab, 0..objects_of_preview(PREVIEWS_AT_ONCE).start);

    print_head(&["previews gone", "ConfigMaps", "stored", "guard's data"]);
    let mut stages: Vec<[f64; 3]> = Vec::new();
    for gone in 1..=STAGES * PREVIEWS_PER_STAGE {
        for number in objects_of_preview(gone - 1 + PREVIEWS_AT_ONCE) {
            population::sync(&lab, number, 1);
        }
        for number in objects_of_preview(gone - 1) {
            lab.remove(&url_of(&population::object(number, 1)));
        }
        if gone.is_multiple_of(PREVIEWS_PER_STAGE) {
            let figures @ [config_maps, stored, memory] = measure(&lab, &guard);
            print_row(&[
                gone.to_string(),
                config_maps.to_string(),
                format!("{stored:.0} KiB"),
                format!("{memory:.1} MiB"),
            ]);
            stages.push(figures);
        }
    }
    println!();
    for (column, what) in ["ConfigMaps", "stored", "guard's data"]
        .into_iter()
        .enumerate()
    {
        let most = stages.iter().map(|stage| stage[column]).fold(0.0, f64::max);
        targets::at_most(
            what,
            (most / stages[0][column] - 1.0) * 100.0,
            MOST_GROWTH_PERCENT,
            "% of growth",
        );
    }
}
