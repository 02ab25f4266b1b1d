//! An owner that applies client-side, with kubectl's own next apply as the judge of each verdict.

use serde_json::{Value, json};

use crate::edits::*;
use crate::lab::*;
use crate::story::{play_on, stories};

const POLICY: &str = "{mode: enforce, owners: [{preset: argocd, namespaces: [platform]}]}";

#[test]
fn an_application_under_argo_cd() {
    let stories = stories![
        an_edit_is_refused_exactly_if_the_next_sync_undoes_it,
        a_repair_passes_after_a_sync_that_the_guard_missed,
        an_autoscaler_idles_it_and_a_person_does_not,
        a_move_to_server_side_apply_is_no_drift,
        an_owner_is_released_by_its_own_name,
        an_owner_of_every_namespace_is_scanned_in_all,
    ];
    play_on(&Lab::start(), stories);
}

fn deployment() -> Value {
    let container = json!({
        "name": "shop",
        "image": "shop:1",
        "imagePullPolicy": "IfNotPresent",
        "ports": [{"containerPort": 80, "name": "http"}],
        "resources": {"requests": {"cpu": 0.5}},
        "readinessProbe": {"httpGet": {"port": 80}, "periodSeconds": 10},
    });
    let labels = json!({"app": "shop"});
    json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": "shop", "namespace": "platform"},
        "spec": {
            "replicas": 2,
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": {"containers": [container]}},
        },
    })
}

fn service() -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"name": "shop", "namespace": "platform"},
        "spec": {"ports": [{"port": 80, "name": "http"}], "selector": {"app": "shop"}},
    })
}

fn sync(lab: &Lab, manifest: &Value) {
    let file = lab.file("manifest.json", &manifest.to_string());
    let apply = format!("-n platform apply --field-manager {ARGO_MANAGER} -f {file}");
    lab.kubectl(ARGO, &apply).succeeded();
}

fn create(lab: &Lab, manifest: &Value) {
    lab.remove(&url_of(manifest));
    sync(lab, manifest);
}

const CONTAINER: &str = r#".spec.template.spec.containers[name="shop"]"#;

/// Each list here has one item.
fn pointer_to(path: &str) -> String {
    let steps = path.split('.').map(|step| match step.split_once('[') {
        Some((list, _)) => format!("{list}/0"),
        None => step.to_owned(),
    });
    steps.collect::<Vec<_>>().join("/")
}

fn set(lab: &Lab, user: &str, object: &Value, path: &str, value: &Value) -> Outcome {
    let patch = json!([{"op": "add", "path": pointer_to(path), "value": value}]);
    let headers = [("Content-Type", "application/json-patch+json")];
    lab.call("PATCH", &url_of(object), user, &headers, &patch)
}

fn in_container(field: &str) -> String {
    format!("{CONTAINER}.{field}")
}

fn edit_image(lab: &Lab) -> Outcome {
    let image = in_container("image");
    set(lab, "alice", &deployment(), &image, &json!("shop:2"))
}

fn an_edit_is_refused_exactly_if_the_next_sync_undoes_it(lab: &Lab) {
    let _guard = lab.connected_guard(POLICY);
    let of_deployment = [
        (".spec.revisionHistoryLimit".to_owned(), json!(3)),
        (".spec.progressDeadlineSeconds".to_owned(), json!(60)),
        (".spec.strategy".to_owned(), json!({"type": "Recreate"})),
        (".spec.strategy.rollingUpdate.maxSurge".to_owned(), json!(2)),
        (".spec.template.spec.dnsPolicy".to_owned(), json!("Default")),
        (
            ".spec.template.spec.securityContext".to_owned(),
            json!({"runAsUser": 1}),
        ),
        (in_container("image"), json!("shop:2")),
        (in_container("imagePullPolicy"), json!("Always")),
        (in_container("terminationMessagePath"), json!("/log")),
        (
            in_container(r#"ports[containerPort=80,protocol="TCP"].name"#),
            json!("web"),
        ),
        (in_container("resources.requests.cpu"), json!("1")),
        (in_container("readinessProbe.periodSeconds"), json!(5)),
        (in_container("readinessProbe.timeoutSeconds"), json!(5)),
        (in_container("readinessProbe.httpGet.path"), json!("/ready")),
    ];
    let in_port = |field: &str| format!(r#".spec.ports[port=80,protocol="TCP"].{field}"#);
    let of_service = [
        (in_port("name"), json!("web")),
        (in_port("targetPort"), json!(8080)),
        (".spec.internalTrafficPolicy".to_owned(), json!("Local")),
        (".spec.selector".to_owned(), json!({"app": "other"})),
    ];
    let mut refused = 0;
    for (manifest, edits) in [(deployment(), &of_deployment[..]), (service(), &of_service)] {
        for (path, value) in edits {
            create(lab, &manifest);
            let verdict = set(lab, "alice", &manifest, path, value);
            set(lab, SCENERY, &manifest, path, value).succeeded();
            let scan = lab.sh(&format!(
                "fieldguard scan --policy {}",
                lab.file("p.yaml", POLICY)
            ));
            sync(lab, &manifest);
            let is_kept = lab
                .get(&url_of(&manifest))
                .json()
                .pointer(&pointer_to(path))
                == Some(value);
            if is_kept {
                verdict.silent();
                scan.prints(0, &["argocd: no drift found"]);
            } else {
                verdict.denied("owned-field", path);
                refused += 1;
            }
        }
    }
    assert_eq!(refused, 7);
}

fn a_repair_passes_after_a_sync_that_the_guard_missed(lab: &Lab) {
    let cpu = in_container("resources.requests.cpu");
    let mut guard = lab.connected_guard(POLICY);
    create(lab, &deployment());
    next_second();
    guard.process.terminate();
    lab.unregister();
    let mut manifest = deployment();
    *manifest.pointer_mut(&pointer_to(&cpu)).unwrap() = json!(0.25);
    sync(lab, &manifest);
    set(lab, "alice", &manifest, &cpu, &json!("2")).succeeded();

    let _guard = lab.connected_guard(POLICY);
    set(lab, "alice", &manifest, &cpu, &json!("500m"))
        .denied("owned-field", &cpu)
        .prints(403, &[r#"the owner set "250m""#]);
    set(lab, "alice", &manifest, &cpu, &json!("0.25")).silent();
}

fn an_autoscaler_idles_it_and_a_person_does_not(lab: &Lab) {
    let _guard = lab.connected_guard(POLICY);
    let scan = format!("fieldguard scan --policy {}", lab.file("p.yaml", POLICY));
    create(lab, &deployment());
    lab.wait_for_guards_in("platform");
    let to_zero = "-n platform scale deploy/shop --replicas 0";
    lab.kubectl("alice", to_zero)
        .denied("replicas", ".spec.replicas");

    let url = format!("{}/scale?fieldManager=keda", url_of(&deployment()));
    let keda = "system:serviceaccount:keda:keda-operator";
    lab.call(
        "PATCH",
        &url,
        keda,
        &[MERGE_PATCH],
        &json!({"spec": {"replicas": 0}}),
    )
    .silent();
    wait_until_printed(lab, &scan, "2 -> 0");
    lab.sh(&scan).prints(0, &["leave `replicas` out"]);

    let mut autoscaled = deployment();
    autoscaled["spec"]
        .as_object_mut()
        .unwrap()
        .remove("replicas");
    create(lab, &autoscaled);
    lab.wait_for_guards_in("platform");
    lab.kubectl("alice", "-n platform scale deploy/shop --replicas 3")
        .silent();
}

fn a_move_to_server_side_apply_is_no_drift(lab: &Lab) {
    let _guard = lab.connected_guard(POLICY);
    create(lab, &deployment());
    lab.wait_for_guards_in("platform");
    let apply = format!(
        "-n platform apply --server-side --force-conflicts --field-manager {ARGO_MANAGER} -f manifest.json"
    );
    lab.kubectl(ARGO, &apply).succeeded();
    lab.wait_for_guards_in("platform");
    lab.sh("fieldguard scan --policy policy.yaml")
        .prints(0, &["argocd: no drift found"]);
    edit_image(lab).denied("owned-field", &in_container("image"));
}

fn an_owner_is_released_by_its_own_name(lab: &Lab) {
    let _guard = lab.connected_guard(POLICY);
    create(lab, &deployment());
    lab.sh("fieldguard release deploy shop --owner argocd")
        .prints(2, &["not found in namespace kube-system"]);
    lab.sh("fieldguard release deploy shop -n platform --owner argocd")
        .prints(0, &["released by argocd-controller"]);
    edit_image(lab).silent();
}

fn an_owner_of_every_namespace_is_scanned_in_all(lab: &Lab) {
    create(lab, &deployment());
    edit_image(lab).succeeded();
    let policy = lab.file("p.yaml", "owners: [{preset: argocd}]");
    lab.sh(&format!("fieldguard scan --policy {policy}"))
        .prints(
            1,
            &[
                "shop (namespace platform)",
                r#"containers[name="shop"].image"#,
            ],
        );
}

#[test]
fn under_flux_a_field_that_kubectl_adds_gets_advice() {
    const FLUX: &str = "system:serviceaccount:flux-system:kustomize-controller";
    let lab = Lab::start();
    let _guard =
        lab.connected_guard("{mode: enforce, owners: [{preset: flux, namespaces: [platform]}]}");
    lab.apply(&deployment(), "kustomize-controller", FLUX)
        .succeeded();
    lab.wait_for_guards();
    let kubectl = |arguments: &str| lab.kubectl(ADMIN, &format!("-n platform {arguments}"));
    kubectl("set env deploy/shop DEBUG=1").warned(
        "unmanaged-setting",
        &format!(r#"{CONTAINER}.env[name="DEBUG"]"#),
    );
    kubectl("label deploy/shop team=a").warned("unmanaged-setting", ".metadata.labels.team");
    kubectl("rollout restart deploy/shop").silent();
    // Flux leaves other managers' fields alone.
    kubectl("label deploy/shop tier=b --field-manager flux-client-side-apply").silent();
}
