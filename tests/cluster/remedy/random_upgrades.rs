//! Seeded add-ons with random versions, values and edits. `scan --to` says how each update would go,
//! and the stand-in for EKS then makes it.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::json;

use super::random_edits::Scene;
use super::*;
use crate::differential::seed;
use crate::story::stories;

const ROUNDS: usize = 24;
const DEFAULT: &str = "v2.0.0-eksbuild.1";

#[test]
fn scan_foretells_each_update_of_an_upgrade() {
    play_all(stories![with_nothing_installed, with_a_ledger]);
}

fn with_nothing_installed(stage: &Stage) {
    play_rounds(stage, false);
}

fn with_a_ledger(stage: &Stage) {
    let _guard = stage.lab.connected_guard("mode: audit");
    play_rounds(stage, true);
}

/// Gives the add-on a value, and versions for 1.35 that may be missing or refuse that value.
fn offer_versions(addon: &mut ManagedAddon, round: usize, rng: &mut Rng) {
    let (key, value) = [
        ("env", json!({"WARM_IP_TARGET": "5"})),
        ("replicaCount", json!(3)),
        ("mode", json!("iptables")),
    ][round % 3]
        .clone();
    addon.values = Some(json!({key: value}).to_string());
    addon.offer("v1.9.0-eksbuild.1", &["1.34"]);
    addon.offer("v4.0.0-eksbuild.1", &["1.36"]);
    // Each of these comes up for each add-on.
    match round / 3 % 8 {
        0 => return,
        1 => drop(
            addon.offer(DEFAULT, &["1.35"]).schema["properties"]
                .as_object_mut()
                .unwrap()
                .remove(key),
        ),
        2 => addon.offer(DEFAULT, &["1.35"]).schema["properties"][key] = json!({"type": "boolean"}),
        _ => drop(addon.offer(DEFAULT, &["1.35", "1.36"])),
    }
    if rng.bool() {
        let preview = addon.offer("v3.0.0-eksbuild.1", &["1.35"]);
        (preview.is_preview, preview.schema) = (true, json!({"additionalProperties": false}));
    }
}

fn play_rounds(stage: &Stage, has_ledger: bool) {
    let mut rng = Rng::with_seed(seed() + u64::from(has_ledger));
    let mut results = BTreeMap::new();
    for round in 0..ROUNDS {
        let mut scene = Scene::random(round, has_ledger, &mut rng);
        if round / 3 % 8 == 3 {
            scene.edits.clear();
        }
        let mut addon = (scene.addon)();
        offer_versions(&mut addon, round, &mut rng);
        stage.eks.state().addons.by_name.clear();
        stage.eks.state().upgraded_to = None;
        scene.set_with(stage, addon);
        *results.entry(try_upgrade(stage, &scene)).or_insert(0) += 1;
    }
    println!("with a ledger: {has_ledger}, {results:?}");
    for result in ["no version", "refused", "conflict foretold", "passed"] {
        assert!(results.contains_key(result), "{results:?}");
    }
}

fn try_upgrade(stage: &Stage, scene: &Scene) -> &'static str {
    let scan = stage.sh(&format!("fieldguard scan {WITH_AWS} --to 1.35 -o json"));
    let foretold = &scan.json()["clusters"][0]["upgrade"]["addons"][0];
    let context = format!("{scene:?}\n{foretold:#}");
    assert!(foretold["status"] != "fails" || scan.code == 1, "{context}");
    stage.eks.state().upgraded_to = Some("1.35");
    let addon = stage.addon(scene.name);
    assert_eq!(
        foretold["defaultVersion"],
        json!(addon.find_default("1.35")),
        "{context}"
    );
    let Some(version) = foretold["defaultVersion"].as_str() else {
        assert_eq!(foretold["status"], "fails", "{context}");
        return "no version";
    };

    let role = addon.role.map_or(String::new(), |role| {
        format!("--service-account-role-arn {role}")
    });
    let update = stage.sh(&format!(
        "aws eks update-addon --cluster-name lab --addon-name {} --addon-version {version} {role}",
        scene.name
    ));
    assert_eq!(
        update.ok,
        foretold["refusedValues"] == json!([]),
        "{context}"
    );
    if !update.ok {
        assert_eq!(foretold["status"], "fails", "{context}");
        return "refused";
    }

    let failure = stage.addon(scene.name).conflict.unwrap_or_default();
    let real: Vec<_> = failure
        .lines()
        .filter_map(|line| Some(line.split_once(" - ")?.1))
        .collect();
    let conflicts = foretold["conflicts"].as_array().unwrap();
    for path in &real {
        assert!(
            conflicts.iter().any(|conflict| conflict["path"] == *path),
            "{path} was not foretold: {context}"
        );
    }
    for sure in conflicts
        .iter()
        .filter(|conflict| conflict["status"] == "fails")
    {
        assert!(
            real.contains(&sure["path"].as_str().unwrap()),
            "{sure} did not conflict: {context}"
        );
    }
    match (foretold["status"].as_str().unwrap(), real.is_empty()) {
        ("fails", false) => "conflict foretold",
        ("passes", true) => "passed",
        ("may-fail", true) => "passed, with a doubt",
        ("may-fail", false) if !scene.has_ledger => "conflict in doubt",
        _ => panic!("the update met {real:?}: {context}"),
    }
}
