//! What looks like drift in `managedFields`, though the API server has no conflict to report.

use serde_json::{Value, json};

use super::{real_conflicts, scanned};
use crate::lab::*;
use crate::story::{play_on, stories};

#[test]
fn harmless_writes_are_no_violation() {
    let stories = stories![
        an_addition_that_the_webhook_allows_in_silence,
        a_default_that_was_changed_by_hand,
        a_service_account_that_was_made_bare,
        a_controller_fills_a_map_that_eks_applied_empty,
    ];
    play_on(&Lab::start(), stories);
}

fn patch_container(lab: &Lab, fields: &str) -> Outcome {
    let pod = format!(r#"{{"containers":[{{"name":"aws-node",{fields}}}]}}"#);
    let patch = format!(r#"{{"spec":{{"template":{{"spec":{pod}}}}}}}"#);
    lab.kubectl("alice", &format!("patch ds aws-node -p '{patch}'"))
}

fn assert_only_possible(lab: &Lab, field: &str) {
    assert_eq!(real_conflicts(lab, &addon("DaemonSet")), [""; 0]);
    let path = format!(r#".spec.template.spec.containers[name="aws-node"].{field}"#);
    let findings = scanned(lab, "");
    let found = findings
        .iter()
        .map(|found| json!([found["severity"], found["certainty"], found["path"]]));
    assert_eq!(
        found.collect::<Value>(),
        json!([["advice", "possible", path]])
    );
    lab.sh("fieldguard scan")
        .prints(0, &[&path, "only if EKS sets that field"]);
}

fn an_addition_that_the_webhook_allows_in_silence(lab: &Lab) {
    let _guard = lab.guard("mode: enforce");
    patch_container(lab, r#""workingDir":"/""#).silent();
    assert_only_possible(lab, "workingDir");
}

fn a_default_that_was_changed_by_hand(lab: &Lab) {
    patch_container(lab, r#""livenessProbe":{"periodSeconds":20}"#).succeeded();
    assert_only_possible(lab, "livenessProbe.periodSeconds");
}

fn a_service_account_that_was_made_bare(lab: &Lab) {
    for (verb, rest) in [("create", ""), ("annotate", "role=a")] {
        lab.kubectl(ADMIN, &format!("{verb} sa ebs-csi-controller-sa {rest}"))
            .succeeded();
        assert_eq!(scanned(lab, ""), Vec::<Value>::new(), "after {verb}");
    }
}

fn a_controller_fills_a_map_that_eks_applied_empty(lab: &Lab) {
    let guard = lab.connected_guard("mode: warn");
    let url = format!(
        "{}/status?fieldManager=controller",
        url_of(&addon("Deployment"))
    );
    let patch = json!({"metadata": {"annotations": {"deployment.kubernetes.io/revision": "1"}}});
    lab.call("PATCH", &url, SCENERY, &[MERGE_PATCH], &patch)
        .succeeded();
    assert_eq!(real_conflicts(lab, &addon("Deployment")), [""; 0]);

    // Only the ledger shows a removal, so once this one is listed it has seen the controller too.
    lab.kubectl(SCENERY, "label deploy coredns k8s-app-")
        .succeeded();
    wait_for("the stored ledger", || !scanned(lab, "").is_empty());
    let paths = scanned(lab, "")
        .into_iter()
        .map(|mut finding| finding["path"].take());
    assert_eq!(
        paths.collect::<Value>(),
        json!([".metadata.labels.k8s-app"])
    );
    guard.wait_for_metric("drift_fields", 1.0);
}
