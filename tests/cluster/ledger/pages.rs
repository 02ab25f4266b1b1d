//! A ledger that has many pages, and a policy with many namespaces.

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::write::GzEncoder;
use serde_json::{Map, Value, json};

use super::storage::{content_of, stored_heads, stored_versions};
use crate::lab::*;
use crate::story::{play_on, stories};

const OBJECTS: usize = 120;
const MOST_BYTES_FOR_A_CHANGE: usize = 64_000;

#[test]
fn a_large_ledger_is_stored_in_small_pages() {
    let stories = stories![
        one_change_writes_one_page,
        a_large_ledger_of_the_first_format_is_split_and_loses_nothing,
        a_page_that_is_lost_with_no_guard_running_costs_only_its_own_records,
        the_pages_follow_the_live_objects,
        a_bloated_ledger_shrinks,
        a_hundred_namespaces_take_few_connections,
    ];
    play_on(&Lab::start(), stories);
}

/// Its values compress badly, so that few fill a page.
fn bulky(number: usize, level: &str) -> Value {
    let mut rng = fastrand::Rng::with_seed(number as u64);
    let noise: String = (0..3000).map(|_| rng.alphanumeric()).collect();
    let data = json!({"level": level, "noise": noise});
    config_map("kube-system", &format!("bulky-{number}"), data)
}

fn set_level(lab: &Lab, user: &str, number: usize, level: &str) -> Outcome {
    lab.update(&bulky(number, level), "k9s", user)
}

fn records_in(head: &Value) -> Map<String, Value> {
    serde_json::from_value(content_of(head)).unwrap()
}

fn name_of(head: &Value) -> &str {
    head["metadata"]["name"].as_str().unwrap()
}

fn pages(lab: &Lab) -> Vec<Value> {
    let mut heads = stored_heads(lab);
    heads.retain(|head| name_of(head).ends_with(char::is_numeric));
    heads
}

/// Until each object has one record, and no page is too large.
fn wait_until_paged(lab: &Lab) {
    wait_for("small pages", || {
        let pages = pages(lab);
        let records: usize = pages.iter().map(|page| records_in(page).len()).sum();
        let is_small = |page: &Value| page.to_string().len() < MOST_BYTES_FOR_A_CHANGE;
        records == OBJECTS + addons().len() && pages.iter().all(is_small)
    });
}

#[track_caller]
fn wait_until_scan_knows_of(lab: &Lab, edits: usize) {
    wait_for(&format!("the owner's value of {edits} edits"), || {
        lab.sh("fieldguard scan")
            .body
            .matches(r#""1" -> "edited""#)
            .count()
            == edits
    });
}

/// A guard that has stored an edit of every object but the last.
fn guard_with_many_pages(lab: &Lab) -> Guard {
    let guard = lab.connected_guard("mode: enforce");
    for number in 0..OBJECTS {
        lab.reinstall(&bulky(number, "1"));
    }
    for number in 0..OBJECTS - 1 {
        set_level(lab, SCENERY, number, "edited").succeeded();
    }
    wait_until_scan_knows_of(lab, OBJECTS - 1);
    wait_until_paged(lab);
    assert!(pages(lab).len() > 8);
    guard
}

fn stop(lab: &Lab, mut guard: Guard) {
    assert!(guard.process.terminate().success());
    lab.unregister();
}

fn one_change_writes_one_page(lab: &Lab) {
    let guard = guard_with_many_pages(lab);
    let before = stored_versions(lab);
    set_level(lab, SCENERY, OBJECTS - 1, "edited").succeeded();
    wait_until_scan_knows_of(lab, OBJECTS);
    let is_written =
        |page: &&Value| before.get(name_of(page)) != page["metadata"].get("resourceVersion");
    let written: usize = pages(lab)
        .iter()
        .filter(is_written)
        .map(|page| page.to_string().len())
        .sum();
    assert!(
        (1..MOST_BYTES_FOR_A_CHANGE).contains(&written),
        "{written} bytes"
    );

    // A running guard has it all in memory.
    lab.sh("kubectl -n fieldguard delete cm fieldguard-ledger-1")
        .succeeded();
    wait_until_scan_knows_of(lab, OBJECTS);
    assert_eq!(guard.metric("ledger_lost_documents"), 0.0);
    stop(lab, guard);
}

fn store_old_page(lab: &Lab, name: &str, format: &str, records: &Map<String, Value>) {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder
        .write_all(json!(records).to_string().as_bytes())
        .unwrap();
    let compressed = encoder.finish().unwrap();
    let digest = aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, &compressed);
    let checksum: String = digest
        .as_ref()
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    let data = json!({"version": format, "parts": "1", "sha256": checksum});
    let mut head = config_map("fieldguard", &format!("fieldguard-ledger-{name}"), data);
    head["metadata"]["labels"] = json!({"fieldguard.dev/ledger": "head"});
    head["binaryData"] = json!({"json.gz": BASE64_STANDARD.encode(compressed)});
    lab.update(&head, "fieldguard", ADMIN).succeeded();
}

/// Deletes the stored ledger, and returns its records.
fn take_records(lab: &Lab) -> Map<String, Value> {
    let records = pages(lab).iter().flat_map(records_in).collect();
    lab.remove("/api/v1/namespaces/fieldguard/configmaps");
    records
}

fn a_large_ledger_of_the_first_format_is_split_and_loses_nothing(lab: &Lab) {
    stop(lab, guard_with_many_pages(lab));
    store_old_page(lab, "0", "1", &take_records(lab));
    wait_until_scan_knows_of(lab, OBJECTS - 1);

    let _guard = lab.connected_guard("mode: enforce");
    wait_until_paged(lab);
    wait_until_scan_knows_of(lab, OBJECTS - 1);
}

fn a_page_that_is_lost_with_no_guard_running_costs_only_its_own_records(lab: &Lab) {
    stop(lab, guard_with_many_pages(lab));
    let mut edits = OBJECTS - 1;
    for (position, losses) in [(1, 1.0), (pages(lab).len() - 2, 2.0)] {
        let page = pages(lab).remove(position);
        let name = name_of(&page);
        let has_edit = |record: &&Value| record["baselines"][0]["taken"] != json!([]);
        edits -= records_in(&page).values().filter(has_edit).count();
        lab.sh(&format!("kubectl -n fieldguard delete cm {name}"))
            .succeeded();
        lab.sh("fieldguard scan")
            .prints(2, &[&format!("{name} is missing")]);
        wait_until_scan_knows_of(lab, edits);

        let guard = lab.connected_guard("mode: enforce");
        guard.wait_for_metric("ledger_lost_documents", losses);
        let logged = guard.log_lines("a document of the ledger is missing; its content is lost");
        assert_eq!(logged[0]["document"], name);
        wait_for("the page to be rebuilt", || {
            lab.sh("fieldguard scan").code == 1
        });
        lab.sh("fieldguard scan")
            .prints(1, &[&format!("The ledger lost {name}")]);
        stop(lab, guard);
        wait_until_scan_knows_of(lab, edits);
    }
    assert!((OBJECTS - 30..OBJECTS - 1).contains(&edits), "{edits}");
}

fn the_pages_follow_the_live_objects(lab: &Lab) {
    let guard = guard_with_many_pages(lab);
    let at_first = pages(lab).len();
    for round in 1..=5 {
        let preview = (round * OBJECTS..round * OBJECTS + 40).map(|number| bulky(number, "1"));
        preview.clone().for_each(|object| lab.reinstall(&object));
        wait_for("more pages", || pages(lab).len() > at_first + 1);
        preview.for_each(|object| lab.remove(&url_of(&object)));
        wait_until_paged(lab);
    }
    wait_for("as few pages as at first", || {
        pages(lab).len() <= at_first + 1
    });
    wait_until_scan_knows_of(lab, OBJECTS - 1);

    for number in (0..OBJECTS).filter(|number| number % 10 > 0) {
        lab.remove(&url_of(&bulky(number, "1")));
    }
    wait_for("a tenth of the pages", || pages(lab).len() <= 3);
    wait_until_scan_knows_of(lab, OBJECTS / 10);
    assert_eq!(guard.metric("errors_total"), 0.0, "{}", guard.process.log());
}

fn a_bloated_ledger_shrinks(lab: &Lab) {
    let guard = guard_with_many_pages(lab);
    let needed = pages(lab).len();
    stop(lab, guard);
    let mut records = take_records(lab).into_iter();
    store_old_page(lab, "0", "1", &Map::new());
    for number in 1..300 {
        store_old_page(
            lab,
            &format!("0-page-{number}"),
            "2",
            &records.next().into_iter().collect(),
        );
    }

    let guard = lab.connected_guard("mode: enforce");
    wait_for("the ledger to shrink", || pages(lab).len() <= needed + 3);
    wait_until_scan_knows_of(lab, OBJECTS - 1);
    assert_eq!(guard.metric("ledger_lost_documents"), 0.0);
}

fn a_hundred_namespaces_take_few_connections(lab: &Lab) {
    // It sorts last, so its watches are among those that share a connection.
    let mut namespaces = vec!["platform".to_owned()];
    namespaces.extend((1..100).map(|number| format!("a-{number}")));
    let guard = lab.connected_guard(&json!({"namespaces": namespaces}).to_string());
    guard.wait_for_metric("ledger_stale", 0.0);
    let remembered = guard.metric("ledger_objects");
    let mut service = addon("Service");
    service["metadata"] = json!({"name": "late", "namespace": "platform"});
    lab.reinstall(&service);
    guard.wait_for_metric("ledger_objects", remembered + 1.0);
    lab.remove(&url_of(&service));

    let descriptors = guard.process.open_descriptors();
    assert!(descriptors < 100, "{descriptors} descriptors");
    assert_eq!(guard.metric("errors_total"), 0.0, "{}", guard.process.log());
    let policy = lab.folder().join("policy.yaml");
    lab.sh(&format!(
        "ulimit -n 128; fieldguard scan --policy {}",
        policy.display()
    ))
    .succeeded();
}
