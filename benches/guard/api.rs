//! What each kind of admission adds to a real patch.

use std::time::Instant;

use serde_json::{Value, json};

use crate::cost::{OPA_PATH, start_opa};
use crate::lab::*;
use crate::load::percentile;

const PATCHES: usize = 500;
const GATES: [&str; 4] = ["none", "cel", "opa", "fieldguard"];
const VERSION: &str = "admissionregistration.k8s.io/v1";

pub fn run() {
    let lab = Lab::start();
    // One copy of aws-node for each gate, picked by a label, so that their patches can take turns.
    let objects = GATES.map(|gate| {
        let mut object = addon("DaemonSet");
        object["metadata"]["name"] = json!(if gate == "fieldguard" {
            "aws-node"
        } else {
            gate
        });
        object["metadata"]["labels"]["gate"] = json!(gate);
        lab.reinstall(&object);
        object
    });
    let (_guard, (_opa, opa_port)) = (lab.connected_guard("mode: enforce"), start_opa(&lab));
    lab.stop_counting_reviews();
    let selector = |gate: &str| json!({"matchLabels": {"gate": gate}});
    let template = lab
        .get(&format!(
            "/apis/{VERSION}/validatingwebhookconfigurations/lab"
        ))
        .json()["webhooks"][0]
        .take();
    let webhook = |gate: &str, url: String| {
        let mut webhook = template.clone();
        webhook.as_object_mut().unwrap().remove("matchConditions");
        (webhook["name"], webhook["objectSelector"]) =
            (json!(format!("{gate}.fieldguard.dev")), selector(gate));
        webhook["clientConfig"]["url"] = json!(url);
        webhook
    };
    let hooks = [
        webhook("opa", format!("https://127.0.0.1:{opa_port}{OPA_PATH}")),
        webhook(
            "fieldguard",
            format!("https://127.0.0.1:{}/validate", lab.hook_port),
        ),
    ];
    let entries = |object: &str| {
        format!("{object}.metadata.managedFields.filter(entry, entry.manager == 'eks')")
    };
    let rules = json!([{"apiGroups": ["apps"], "apiVersions": ["v1"], "resources": ["daemonsets"], "operations": ["UPDATE"]}]);
    for (kind, field, content) in [
        ("ValidatingWebhookConfiguration", "webhooks", json!(hooks)),
        (
            "ValidatingAdmissionPolicy",
            "spec",
            json!({"matchConstraints": {"objectSelector": selector("cel"), "resourceRules": rules},
            "validations": [{"expression": format!("{} == {}", entries("oldObject"), entries("object"))}]}),
        ),
        (
            "ValidatingAdmissionPolicyBinding",
            "spec",
            json!({"policyName": "lab", "validationActions": ["Deny"]}),
        ),
    ] {
        lab.apply(
            &json!({"apiVersion": VERSION, "kind": kind, "metadata": {"name": "lab"}, field: content}),
            "lab",
            "",
        )
        .succeeded();
    }
    let patch = |object: &Value, query: &str, patch: Value| {
        lab.call(
            "PATCH",
            &format!("{}?{query}", url_of(object)),
            "alice",
            &[("Content-Type", "application/merge-patch+json")],
            &patch,
        )
    };
    let refuses = |object: &Value| {
        !patch(
            object,
            "dryRun=All",
            json!({"spec": {"template": {"spec": {"terminationGracePeriodSeconds": 1}}}}),
        )
        .ok
    };
    wait_for("each gate to refuse an owned field", || {
        objects.each_ref().map(refuses) == [false, true, true, true]
    });

    let mut times = GATES.map(|_| Vec::new());
    for turn in 0..PATCHES {
        for (object, times) in objects.iter().zip(&mut times) {
            let started = Instant::now();
            patch(
                object,
                "",
                json!({"metadata": {"annotations": {"turn": turn.to_string()}}}),
            )
            .succeeded();
            times.push(started.elapsed());
            // What a write sets off, such as a watch event, must not land in the next one's time.
            std::thread::sleep(std::time::Duration::from_millis(3));
        }
    }
    println!("| admission | p50 | p99 | added at p50 |\n| --- | --- | --- | --- |");
    let base = percentile(&mut times[0], 0.5) * 1e3;
    for (gate, times) in GATES.iter().zip(&mut times) {
        let (p50, p99) = (percentile(times, 0.5) * 1e3, percentile(times, 0.99) * 1e3);
        println!(
            "| {gate} | {p50:.2} ms | {p99:.1} ms | {:.2} ms |",
            p50 - base
        );
    }
}
