//! The simulator of server-side apply against a real API server: the same writes must leave the
//! same managers holding the same fields.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::lab::{self, ADMIN, Lab, url_of};

const STRATEGIC_PATCH: (&str, &str) = ("Content-Type", "application/strategic-merge-patch+json");

#[test]
fn the_simulator_keeps_managed_fields_as_the_api_server_does() {
    let lab = Lab::start();
    let mut differences = Vec::new();
    for (name, history) in lab::histories().as_object().unwrap() {
        lab.reset();
        for write in history["writes"].as_array().unwrap() {
            send(&lab, write);
        }
        for object in history["objects"].as_array().unwrap() {
            let url = url_of(object);
            let simulated = list_held_fields(object);
            let real = list_held_fields(&lab.get(&url).succeeded().json());
            let missing = real.difference(&simulated);
            differences.extend(missing.map(|field| format!("{name}: {url} lacks {field}")));
            let invented = simulated.difference(&real);
            differences.extend(invented.map(|field| format!("{name}: {url} invents {field}")));
        }
    }
    assert!(differences.is_empty(), "{differences:#?}");
}

fn send(lab: &Lab, write: &Value) {
    let (url, body) = (url_of(&write["object"]), &write["body"]);
    let manager = write["manager"].as_str().unwrap();
    let outcome = if write["method"] == "apply" {
        lab.apply(body, manager, ADMIN)
    } else if lab.get(&url).ok {
        let url = format!("{url}?fieldManager={manager}");
        lab.call("PATCH", &url, ADMIN, &[STRATEGIC_PATCH], body)
    } else {
        lab.update(body, manager, ADMIN)
    };
    outcome.succeeded();
}

/// Each field that anyone holds, after its manager and operation.
fn list_held_fields(object: &Value) -> BTreeSet<String> {
    let mut held = BTreeSet::new();
    let entries = object["metadata"]["managedFields"].as_array();
    for entry in entries.into_iter().flatten() {
        let holder = format!("{} {}", entry["manager"], entry["operation"]);
        collect_fields(&entry["fieldsV1"], &holder, &mut held);
    }
    held
}

fn collect_fields(fields: &Value, above: &str, held: &mut BTreeSet<String>) {
    for (key, inner) in fields.as_object().unwrap() {
        let path = format!("{above} {key}");
        collect_fields(inner, &path, held);
        held.insert(path);
    }
}
