//! What the commands need for large files.

use std::path::Path;
use std::time::Instant;

use serde_json::{Value, json};

use crate::lab::*;
use crate::memory::{Peak, Sampler};
use crate::{population, targets};

const OBJECTS: usize = 20_000;
const MOST_TIMES_A_YAML_FILE: f64 = 10.0;
const MOST_TIMES_A_JSON_FILE: f64 = 5.0;
const RESOURCES: usize = 2_000;
/// Linear cost would be 10.
const MOST_TIME_FOR_TEN_TIMES_THE_PLAN: f64 = 15.0;

pub fn run() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let write = |name: &str, text: String| std::fs::write(folder.join(name), text).unwrap();
    let manifests: Vec<Value> = (0..OBJECTS)
        .map(|number| population::object(number, 1))
        .collect();
    let documents: Vec<String> = manifests
        .iter()
        .map(|manifest| serde_saphyr::to_string(manifest).unwrap())
        .collect();
    write("stream.yaml", documents.join("---\n"));
    write(
        "list.yaml",
        serde_saphyr::to_string(&list(manifests.clone())).unwrap(),
    );
    write(
        "dump.json",
        list(manifests.into_iter().map(held_by_eks).collect()).to_string(),
    );
    write(
        "small.json",
        held_by_eks(population::object(1, 1)).to_string(),
    );

    for (command, file, limit) in [
        (
            "check --against small.json",
            "stream.yaml",
            MOST_TIMES_A_YAML_FILE,
        ),
        (
            "check --against small.json",
            "list.yaml",
            MOST_TIMES_A_YAML_FILE,
        ),
        ("scan -f", "dump.json", MOST_TIMES_A_JSON_FILE),
    ] {
        let file_mib = std::fs::metadata(folder.join(file)).unwrap().len() as f64 / 1024.0 / 1024.0;
        let (peak, seconds) = measure(folder, &format!("{command} {file}"));
        let what = format!("`{command} {file}`, {file_mib:.1} MiB in {seconds:.1} s, resident");
        targets::at_most(&what, peak.resident / file_mib, limit, "times the file");
    }

    let [small, large] = [RESOURCES, RESOURCES * 10].map(|count| {
        write("plan.json", plan_from_count_to_for_each(count).to_string());
        let objects = (0..count).map(|number| held_by_eks(small_config_map(number)));
        write("objects.json", list(objects.collect()).to_string());
        measure(folder, "check --against objects.json plan.json").1
    });
    let what =
        format!("a plan from `count` to `for_each`, ten times {RESOURCES} resources, {large:.1} s");
    targets::at_most(
        &what,
        large / small,
        MOST_TIME_FOR_TEN_TIMES_THE_PLAN,
        "times as long",
    );
}

/// Returns the command's peak memory, and its time in seconds.
pub fn measure(folder: &Path, arguments: &str) -> (Peak, f64) {
    let mut command = isolated(binary());
    command.current_dir(folder).args(arguments.split(' '));
    let started = Instant::now();
    let mut process = Process::start(&mut command, folder.join("output"));
    let sampler = Sampler::start(&process);
    let status = process.child.wait().unwrap();
    assert!(matches!(status.code(), Some(0 | 1)), "{}", process.log());
    (sampler.peak(), started.elapsed().as_secs_f64())
}

fn list(items: Vec<Value>) -> Value {
    json!({"apiVersion": "v1", "kind": "List", "items": items})
}

fn held_by_eks(mut object: Value) -> Value {
    let fields = json!({"f:data": {"f:version": {}}});
    object["metadata"]["managedFields"] =
        json!([{"manager": "eks", "operation": "Apply", "fieldsV1": fields}]);
    object
}

fn small_config_map(number: usize) -> Value {
    config_map(
        "kube-system",
        &format!("settings-{number}"),
        json!({"version": "1"}),
    )
}

/// Each object is destroyed at its old address and created at its new one.
fn plan_from_count_to_for_each(count: usize) -> Value {
    let mut changes = Vec::new();
    for number in 0..count {
        let object = small_config_map(number);
        let attributes = json!({"metadata": [object["metadata"]], "data": object["data"]});
        for (key, change) in [
            (
                json!(number),
                json!({"actions": ["delete"], "before": attributes}),
            ),
            (
                json!(number.to_string()),
                json!({"actions": ["create"], "after": attributes}),
            ),
        ] {
            let address = format!("kubernetes_config_map.all[{key}]");
            changes.push(
                json!({"address": address, "type": "kubernetes_config_map", "change": change}),
            );
        }
    }
    json!({"format_version": "1.2", "resource_changes": changes})
}
