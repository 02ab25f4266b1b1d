//! What a guard knows and leaves behind once it has joined the cluster.

mod aws_auth;
mod deletions;
mod fields;
mod lockouts;
mod overrides;
mod pages;
mod replicas;
mod restore;
mod same_second;
mod secrets;
mod storage;
mod writers;

use serde_json::Value;

use crate::lab::*;
use crate::scenarios;
use crate::story::play;

/// One guard serves them all, so its ledger is never empty or new.
#[test]
fn each_rule_holds_with_a_ledger() {
    let lab = Lab::start();
    let _guard = lab.connected_guard(scenarios::POLICY);
    play(&scenarios::all(), |story| {
        lab.reset();
        story(&lab);
    });
}

/// The first Event with this reason whose message holds `text`.
#[track_caller]
fn wait_for_event(lab: &Lab, reason: &str, text: &str) -> Value {
    let url = format!("/api/v1/events?fieldSelector=reason={reason}");
    let holds_text = |event: &&Value| event["message"].as_str().unwrap().contains(text);
    let mut found = None;
    wait_for(&format!("a {reason} Event with {text}"), || {
        let events = lab.get(&url).json()["items"].take();
        found = events.as_array().unwrap().iter().find(holds_text).cloned();
        found.is_some()
    });
    found.unwrap()
}
