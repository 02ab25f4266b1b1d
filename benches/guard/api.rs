//! What each kind of admission adds to a real patch.

use std::time::Duration;

use serde_json::{Value, json};

use crate::lab::*;
use crate::load::Times;
use crate::opa::Opa;
use crate::table::{print_head, print_row};

const PATCHES: usize = 500;
/// The kinds of admission. The first is the base that the others add to.
const GATES: [&str; 4] = ["none", "cel", "opa", "fieldguard"];

pub fn run() {
    let lab = Lab::start();
    let objects = GATES.map(|gate| install_aws_node_behind(&lab, gate));
    let _guard = lab.connected_guard("mode: enforce");
    lab.stop_counting_reviews();
    let opa = Opa::start(&lab);
    register_webhooks(&lab, &opa);
    register_cel_policy(&lab);
    wait_for("each gate to refuse an owned field", || {
        let refusals = objects.each_ref().map(|object| refuses(&lab, object));
        refusals == [false, true, true, true]
    });

    let times = patch_in_turns(&lab, &objects);
    let base = times[0].p50_ms();
    print_head(&["admission", "p50", "p99", "added at p50"]);
    for (gate, times) in GATES.iter().zip(&times) {
        print_row(&[
            gate.to_string(),
            format!("{:.2} ms", times.p50_ms()),
            format!("{:.1} ms", times.p99_ms()),
            format!("{:.2} ms", times.p50_ms() - base),
        ]);
    }
}

/// Each gate has a copy of its own, picked by a label, so that their patches can take turns.
fn install_aws_node_behind(lab: &Lab, gate: &str) -> Value {
    let mut object = addon("DaemonSet");
    // The guard's copy keeps the name by which the guard knows the add-on.
    if gate != "fieldguard" {
        object["metadata"]["name"] = json!(gate);
    }
    object["metadata"]["labels"]["gate"] = json!(gate);
    lab.reinstall(&object);
    object
}

fn selector(gate: &str) -> Value {
    json!({"matchLabels": {"gate": gate}})
}

/// Applies an admission object called `lab`, with one field besides its name.
fn apply_admission(lab: &Lab, kind: &str, field: &str, content: Value) {
    let object = json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": kind,
        "metadata": {"name": "lab"},
        field: content,
    });
    lab.apply(&object, "lab", ADMIN).succeeded();
}

/// Replaces the lab's webhook with two like it: one for OPA's copy, and one for the guard's.
fn register_webhooks(lab: &Lab, opa: &Opa) {
    let mut template = lab.get(&format!("{REGISTRATIONS}/lab")).json()["webhooks"][0].take();
    template.as_object_mut().unwrap().remove("matchConditions");
    let webhook = |gate: &str, url: String| {
        let mut webhook = template.clone();
        webhook["name"] = json!(format!("{gate}.fieldguard.dev"));
        webhook["objectSelector"] = selector(gate);
        webhook["clientConfig"]["url"] = json!(url);
        webhook
    };
    let opa_url = format!("https://{}{}", opa.address, Opa::PATH);
    let guard_url = format!("https://127.0.0.1:{}/validate", lab.hook_port);
    let webhooks = json!([webhook("opa", opa_url), webhook("fieldguard", guard_url)]);
    apply_admission(lab, "ValidatingWebhookConfiguration", "webhooks", webhooks);
}

/// A policy that only checks that EKS's entry of `managedFields` is unchanged.
fn register_cel_policy(lab: &Lab) {
    let entries = "metadata.managedFields.filter(entry, entry.manager == 'eks')";
    let policy = json!({
        "matchConstraints": {
            "objectSelector": selector("cel"),
            "resourceRules": [{
                "apiGroups": ["apps"],
                "apiVersions": ["v1"],
                "resources": ["daemonsets"],
                "operations": ["UPDATE"],
            }],
        },
        "validations": [{"expression": format!("oldObject.{entries} == object.{entries}")}],
    });
    apply_admission(lab, "ValidatingAdmissionPolicy", "spec", policy);
    let binding = json!({"policyName": "lab", "validationActions": ["Deny"]});
    apply_admission(lab, "ValidatingAdmissionPolicyBinding", "spec", binding);
}

fn merge_patch(lab: &Lab, object: &Value, query: &str, patch: Value) -> Outcome {
    let url = format!("{}?{query}", url_of(object));
    lab.call("PATCH", &url, "alice", &[MERGE_PATCH], &patch)
}

fn refuses(lab: &Lab, object: &Value) -> bool {
    let owned_field = json!({"spec": {"template": {"spec": {"terminationGracePeriodSeconds": 1}}}});
    !merge_patch(lab, object, "dryRun=All", owned_field).ok
}

fn patch_in_turns(lab: &Lab, objects: &[Value; 4]) -> [Times; 4] {
    let mut times: [Times; 4] = Default::default();
    for turn in 0..PATCHES {
        for (object, times) in objects.iter().zip(&mut times) {
            times.measure(|| {
                let annotation = json!({"metadata": {"annotations": {"turn": turn.to_string()}}});
                merge_patch(lab, object, "", annotation).succeeded();
            });
            // What a write sets off, such as a watch event, must not land in the next one's time.
            std::thread::sleep(Duration::from_millis(3));
        }
    }
    times
}
