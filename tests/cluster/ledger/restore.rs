//! What `aws-auth restore` prints, given to kubectl.

use serde_json::{Value, json};

use crate::edits::*;
use crate::lab::*;
use crate::story::{play_on, stories};

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

#[test]
fn a_restore_keeps_labels_and_annotations() {
    let stories = stories![
        through_apply,
        through_replace,
        after_a_delete,
        after_eks_made_it_anew,
        what_a_restore_would_lose_is_named,
    ];
    play_on(&Lab::start(), stories);
}

/// Each would be misread without quotes.
fn labels() -> Value {
    json!({"aws.cdk.eks/prune-c8": "", "managed": "true", "123": "no"})
}

fn annotations() -> Value {
    json!({"note": "a: b\n# \"c\"", "added-later": "1"})
}

fn live(lab: &Lab) -> Value {
    lab.get(&url_of(&map_roles(&[]))).json()
}

/// kubectl applies two revisions, and then the metadata alone changes. Returns the first's data.
fn two_revisions(lab: &Lab) -> Value {
    let mut first_data = None;
    for entries in [&[node("nodes"), dev_role()][..], &[node("nodes")]] {
        let mut manifest = map_roles(entries);
        manifest["metadata"]["labels"] = labels();
        manifest["metadata"]["labels"]["removed-later"] = json!("1");
        manifest["metadata"]["annotations"]["note"] = annotations()["note"].take();
        lab.file("applied.json", &manifest.to_string());
        lab.sh("kubectl apply -f applied.json").succeeded();
        first_data.get_or_insert(manifest["data"].take());
        lab.wait_for_guards();
    }
    lab.kubectl(ADMIN, "label cm aws-auth removed-later-")
        .succeeded();
    lab.kubectl(ADMIN, "annotate cm aws-auth added-later=1")
        .succeeded();
    wait_until_printed(lab, "fieldguard aws-auth restore 2", "mapRoles");
    first_data.unwrap()
}

/// Restores the first revision, and returns the last-applied annotation that this leaves.
#[track_caller]
fn assert_restores(lab: &Lab, verb: &str, data: &Value) -> Option<Value> {
    lab.sh(&format!(
        "fieldguard aws-auth restore 1 | kubectl {verb} -f -"
    ))
    .succeeded();
    let mut restored = live(lab);
    assert_eq!(restored["data"], *data);
    let metadata = &mut restored["metadata"];
    let last_applied = metadata["annotations"]
        .as_object_mut()
        .unwrap()
        .remove(LAST_APPLIED);
    assert_eq!(metadata["labels"], labels());
    assert_eq!(metadata["annotations"], annotations());
    last_applied.map(|text| serde_json::from_str(text.as_str().unwrap()).unwrap())
}

fn delete_and_wait(lab: &Lab) {
    lab.kubectl(EKS, "delete cm aws-auth").succeeded();
    wait_until_printed(lab, "fieldguard aws-auth history", "deleted");
}

fn through_apply(lab: &Lab) {
    let _guard = lab.connected_guard("mode: warn");
    let data = two_revisions(lab);
    let last_applied = assert_restores(lab, "apply", &data).unwrap();
    assert_eq!(last_applied["data"], data);
}

fn through_replace(lab: &Lab) {
    let _guard = lab.connected_guard("mode: enforce");
    let data = two_revisions(lab);
    lab.sh("fieldguard unlock configmap/aws-auth --for 10m --reason restore")
        .succeeded();
    let last_applied = assert_restores(lab, "replace", &data);
    assert!(last_applied.is_none_or(|applied| applied["data"] == data));
}

fn after_a_delete(lab: &Lab) {
    let _guard = lab.connected_guard("mode: warn");
    let data = two_revisions(lab);
    delete_and_wait(lab);
    assert_eq!(assert_restores(lab, "create", &data), None);
}

fn after_eks_made_it_anew(lab: &Lab) {
    let _guard = lab.connected_guard("mode: warn");
    let data = two_revisions(lab);
    delete_and_wait(lab);
    eks_writes_roles(lab, &[node("nodes")]).succeeded();
    assert_restores(lab, "replace", &data);
}

fn what_a_restore_would_lose_is_named(lab: &Lab) {
    let _guard = lab.connected_guard("mode: warn");
    two_revisions(lab);
    lab.apply(&map_users(&[person("ann")]), "people", "ci")
        .succeeded();
    lab.sh("fieldguard aws-auth restore 1")
        .prints(0, &["revision 1 has no mapUsers"])
        .prints(0, &["role/dev gains access", "user/ann loses access"]);
}
