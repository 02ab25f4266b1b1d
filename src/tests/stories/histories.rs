//! The source of `tests/fixtures/histories.json`: named series of writes, and the objects that
//! they leave. Every series begins where `installed` ends.
//!
//! `tests/cluster/histories.rs` sends the same writes to a real API server, which must leave the
//! same managers holding the same fields. `tests/offline` reads the objects as dumps.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::steps::*;
use super::writing::name_only;

fn list_histories() -> Vec<(&'static str, Vec<Step>)> {
    let pod_eni = || set_env("ENABLE_POD_ENI", "true");
    let tolerations = json!([{"key": "a", "value": "tolerated"}, {"operator": "Exists"}]);
    let mut private_corefile = coredns();
    private_corefile["spec"]["template"]["spec"]["volumes"][0]["configMap"]["defaultMode"] =
        json!(0o600);
    vec![
        ("pod-eni", vec![pod_eni()]),
        (
            "pod-eni-and-tolerations",
            vec![
                pod_eni(),
                patch_pod(&aws_node(), json!({"tolerations": tolerations})),
            ],
        ),
        (
            "beyond-values",
            vec![
                pod_eni(),
                patch_container(json!({"image": "mine:1"})),
                apply("flux", &corefile()),
                annotate(&corefile(), json!({"team": "a"})).by("flux"),
                strip(&addon_object("ConfigMap", "kube-proxy-config")),
            ],
        ),
        (
            "secret-variables",
            vec![
                set_env("AWS_VPC_K8S_CNI_VETHPREFIX", "hush2"),
                set_env("AWS_VPC_K8S_CNI_LOG_FILE", "/hush-hush"),
                pod_eni(),
            ],
        ),
        ("private-corefile", vec![eks_applies(&private_corefile)]),
        (
            "nodes-by-terraform",
            vec![terraform(json!([node("nodes")]))],
        ),
        (
            "roles-and-users",
            vec![
                eks_maps(json!([node("nodes"), dev(), {"username": "lost"}])),
                apply("people", &users(json!([person("ann")]))),
            ],
        ),
        (
            "variables-come-and-go",
            vec![
                pod_eni(),
                set_env("ENABLE_POD_ENI", "false"),
                set_env("WARM_IP_TARGET", "5"),
                set_env("MINIMUM_IP_TARGET", "5"),
                unset_env("WARM_ENI_TARGET"),
                unset_env("WARM_IP_TARGET"),
            ],
        ),
        (
            "atomic-values-and-empty-maps",
            vec![
                patch_pod(
                    &aws_node(),
                    json!({"nodeSelector": {"a": "b"}, "tolerations": []}),
                ),
                patch_pod(&aws_node(), json!({"securityContext": {"runAsUser": 7}})),
                patch_container(json!({"resources": {"limits": {"cpu": "1"}}})),
            ],
        ),
        (
            "eks-overwrites-adopts-and-gives-up",
            vec![
                eks_applies(&aws_node_with("WARM_IP_TARGET", "5")),
                pod_eni(),
                set_env("WARM_ENI_TARGET", "9"),
                eks_applies(&aws_node_with("ENABLE_POD_ENI", "true")),
            ],
        ),
        (
            "an-applier-leaves",
            vec![
                apply("flux", &corefile()),
                annotate(&corefile(), json!({"team": "a"})),
                apply(
                    "flux",
                    &config_map("kube-system", "coredns", json!({"a": "1"})),
                ),
            ],
        ),
        (
            "an-apply-after-a-strip",
            vec![
                strip(&corefile()),
                set_data(&corefile(), json!({"Corefile": "mine"})),
                apply(
                    "flux",
                    &config_map("kube-system", "coredns", json!({"a": "1"})),
                ),
            ],
        ),
        (
            "aws-auth-changes-hands",
            vec![
                eks_maps(json!([node("a")])),
                terraform(json!([node("a"), admin()])),
                apply("people", &users(json!([person("ann")]))),
                update("eksctl", &roles(json!([node("a"), admin(), dev()]))),
                apply("people", &aws_auth(json!({"mapAccounts": "[]"}))),
            ],
        ),
    ]
}

fn describe_request(step: &Step) -> Value {
    let (method, body) = match &step.action {
        Action::Apply(manifest) => ("apply", manifest.clone()),
        Action::Patch(patch) => ("patch", patch.clone()),
        // The one edit of entries that these histories make is a strip.
        _ => ("patch", json!({"metadata": {"managedFields": [{}]}})),
    };
    json!({"object": name_only(&step.object), "manager": step.manager, "method": method, "body": body})
}

/// The objects that these steps write, in the order of their last writes. A step takes a minute.
fn play_steps(earlier: &[Value], steps: &[Step]) -> Vec<Value> {
    let start: Timestamp = "2030-01-01T00:00:00Z".parse().unwrap();
    let mut objects: Vec<Value> = Vec::new();
    for (minute, step) in (earlier.len() as i64..).zip(steps) {
        let is_target = |object: &&Value| name_only(object) == name_only(&step.object);
        let before = objects.iter().chain(earlier).find(is_target);
        let after = step.result(before, start + SignedDuration::from_mins(minute));
        objects.retain(|object| !is_target(&object));
        objects.extend(after);
    }
    objects
}

/// JSON with a line for each write and each object, so that a change makes a short diff.
fn format_history(name: &str, steps: &[Step], objects: &[Value]) -> String {
    let writes: Vec<_> = steps
        .iter()
        .map(|step| describe_request(step).to_string())
        .collect();
    let objects: Vec<_> = objects.iter().map(Value::to_string).collect();
    format!(
        "\"{name}\": {{\"writes\": [\n{}\n], \"objects\": [\n{}\n]}}",
        writes.join(",\n"),
        objects.join(",\n")
    )
}

#[test]
fn the_fixture_of_histories_is_current() {
    let installs: Vec<Step> = addon_objects().iter().map(eks_applies).collect();
    let installed = play_steps(&[], &installs);
    let mut histories = vec![format_history("installed", &[], &installed)];
    for (name, steps) in list_histories() {
        histories.push(format_history(
            name,
            &steps,
            &play_steps(&installed, &steps),
        ));
    }
    let text = format!("{{\n{}\n}}\n", histories.join(",\n"));
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/histories.json");
    // The same switch as for the snapshots.
    if std::env::var("INSTA_UPDATE").is_ok_and(|setting| setting == "always") {
        std::fs::write(path, &text).unwrap();
    }
    let is_current = std::fs::read_to_string(path).unwrap() == text;
    assert!(
        is_current,
        "{path} is out of date; run the tests with INSTA_UPDATE=always"
    );
}
