//! Edits of argument lists and YAML texts.

use super::*;

/// An object, and a container in it.
type Place = (&'static str, &'static str);

const EBS_NODE: Place = ("DaemonSet/ebs-csi-node", "ebs-plugin");
const EBS_CONTROLLER: Place = ("Deployment/ebs-csi-controller", "ebs-plugin");
const ATTACHER: Place = ("Deployment/ebs-csi-controller", "csi-attacher");
const IDENTITY: Place = ("DaemonSet/eks-pod-identity-agent", "eks-pod-identity-agent");
const MONITOR: Place = (
    "DaemonSet/eks-node-monitoring-agent",
    "eks-node-monitoring-agent",
);
const DNS: Place = ("Deployment/external-dns", "external-dns");

fn change_args((object, container): Place, before: Option<&str>, after: &str) -> Offers {
    let list = |line: &str| line.split(' ').collect::<Value>();
    let body = pod(json!({"containers": [{"name": container, "args": list(after)}]}));
    let path = format!(r#"{POD}.containers[name="{container}"].args"#);
    offers_for(object, &path, before.map(list), &body)
}

fn other_keys(offers: &Offers) -> Vec<String> {
    offers.other_keys.iter().map(ToString::to_string).collect()
}

#[test]
fn each_changed_flag_goes_to_its_own_key_or_to_the_catch_all() {
    for (place, before, after, values) in [
        (
            EBS_NODE,
            "node --v=2",
            "node --volume-attach-limit=20 --v=2",
            json!({"node": {"volumeAttachLimit": 20}}),
        ),
        (
            EBS_NODE,
            "node --old=1 --v=2",
            "node --old=1 --v=5",
            json!({"node": {"logLevel": 5}}),
        ),
        (
            EBS_NODE,
            "node --v=2 --a=1",
            "node --v=2 --a=1 --b",
            json!({"node": {"additionalArgs": ["--b"]}}),
        ),
        (
            EBS_CONTROLLER,
            "--batching=true --v=2",
            "--v=2",
            json!({"controller": {"batching": false}}),
        ),
        (
            EBS_CONTROLLER,
            "--v=2",
            "--extra-tags=a.b=1,c=x=y --v=2",
            json!({"controller": {"extraVolumeTags": {"a.b": "1", "c": "x=y"}}}),
        ),
        (
            IDENTITY,
            "--port 80 -v trace",
            "--port 80 -b 127.0.0.2 -v trace",
            json!({"agent": {"additionalArgs": {"-b": "127.0.0.2"}}}),
        ),
        (
            MONITOR,
            "--metrics-address=:8003",
            "--metrics-address=:8003 --a=1",
            json!({"nodeAgent": {"additionalArgs": ["--metrics-address=:8003", "--a=1"]}}),
        ),
        (
            MONITOR,
            "--probe-address=:8002",
            "--probe-address=:9000",
            json!({"nodeAgent": {"probePort": 9000}}),
        ),
        (
            DNS,
            "--source=service",
            "--events --source=service --source=node",
            json!({"triggerLoopOnEvent": true, "sources": ["service", "node"]}),
        ),
    ] {
        let offers = change_args(place, Some(before), after);
        assert_eq!(values_of(&offers), values, "{after}");
        assert!(offers.keep_whole_edit && !conflicts(&offers), "{after}");
    }
}

#[test]
fn another_order_or_spelling_than_the_charts_still_conflicts() {
    for (place, before, after) in [
        (
            EBS_NODE,
            "node --v=2",
            "node --v=2 --volume-attach-limit=20",
        ),
        (EBS_NODE, "node --v=2", "node --v 5"),
        (EBS_NODE, "node --v=2", "node --v=2 --v=5"),
        (EBS_NODE, "node --v=2", "node --legacy-xfs --v=2"),
        (EBS_NODE, "node --v=2", "node --a=1 --v=2"),
        (EBS_NODE, "node --v=2 --a=1", "node --v=2 --b=1 --a=1"),
        (EBS_CONTROLLER, "--batching=true", "--batching=false"),
        (EBS_CONTROLLER, "--v=2", "--extra-tags=b=1,a=1 --v=2"),
        (
            IDENTITY,
            "--port 80 -v trace",
            "--port 80 -v trace -b 127.0.0.2",
        ),
    ] {
        let offers = change_args(place, Some(before), after);
        assert!(offers.keep_whole_edit, "{after}");
        assert!(offers.caveats.contains(&Caveat::Rewritten), "{after}");
    }
}

#[test]
fn flags_that_the_chart_drops_together_are_offered_together() {
    let before = "--timeout=6m --kube-api-qps=20 --kube-api-burst=100 --worker-threads=100";
    let offers = change_args(ATTACHER, Some(before), &before.replace("qps=20", "qps=50"));
    assert_eq!(
        values_of(&offers)["sidecars"]["attacher"]["additionalArgs"],
        json!([
            "--kube-api-qps=50",
            "--kube-api-burst=100",
            "--worker-threads=100"
        ])
    );
}

#[test]
fn a_change_that_no_value_keeps_names_the_keys_that_bear_on_it() {
    for (place, before, after, key) in [
        (
            EBS_NODE,
            "--volume-attach-limit=20 --v=2",
            "--v=2",
            "node.volumeAttachLimit",
        ),
        (
            EBS_NODE,
            "--v=2",
            "--volume-attach-limit=0 --v=2",
            "node.volumeAttachLimit",
        ),
        (
            EBS_NODE,
            "--v=2",
            "--http-endpoint=:1 --v=2",
            "node.enableMetrics",
        ),
        (EBS_NODE, "--v=2 --a=1", "--v=2", "node.additionalArgs"),
        (
            EBS_CONTROLLER,
            "--extra-tags=a=1,b=1",
            "--extra-tags=a=1",
            "controller.extraVolumeTags",
        ),
        (
            IDENTITY,
            "-v trace",
            "--rotate=false -v trace",
            "agent.additionalArgs",
        ),
    ] {
        let offers = change_args(place, Some(before), after);
        assert_eq!(other_keys(&offers), [key], "{after}");
        assert!(!offers.keep_whole_edit, "{after}");
    }
}

#[test]
fn with_no_earlier_value_an_unknown_flag_may_be_ekss_own() {
    let offers = change_args(EBS_NODE, None, "node --endpoint=x --v=2 --a=1");
    assert_eq!(
        values_of(&offers),
        json!({"node": {"additionalArgs": ["--a=1"]}})
    );
    assert!(matches!(offers.caveats[0], Caveat::MayRepeatOwnFlags(_)));
    assert!(!offers.keep_whole_edit);
}

#[test]
fn merging_a_tag_keeps_the_others() {
    let mut values = json!({"controller": {"extraVolumeTags": {"team": "a"}}});
    for offer in change_args(EBS_CONTROLLER, Some("--v=2"), "--extra-tags=cost=1 --v=2").offers {
        offer.merge_into(&mut values);
    }
    assert_eq!(
        values["controller"]["extraVolumeTags"],
        json!({"team": "a", "cost": "1"})
    );
}

#[test]
fn a_yaml_text_conflicts_unless_only_its_values_changed() {
    let set = |text: &str| {
        let before = json!("ipvs:\n  scheduler: \"\"\nmode: \"iptables\"\n");
        let body = json!({"data": {"config": text}});
        offers_for(
            "ConfigMap/kube-proxy-config",
            ".data.config",
            Some(before),
            &body,
        )
    };
    assert!(!conflicts(&set(
        "ipvs:\n  scheduler: \"rr\"\nmode: \"ipvs\"\n"
    )));
    assert!(conflicts(&set("ipvs:\n  scheduler: \"\"\nmode: ipvs\n")));
}
