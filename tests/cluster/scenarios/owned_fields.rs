//! Writes to the objects of EKS add-ons.

use serde_json::{Value, json};

use super::assert_unguarded;
use crate::edits::*;
use crate::lab::*;
use crate::story::{Story, stories};

pub const STORIES: &[Story] = stories![
    a_changed_variable_is_refused_with_the_values_that_would_keep_it,
    a_removed_variable_is_refused_with_its_key,
    a_field_with_no_configuration_key_is_refused_with_the_way_to_preserve_it,
    a_changed_image_is_refused_with_the_way_to_change_the_version,
    an_addition_to_an_atomic_map_is_refused,
    a_removal_from_an_atomic_list_is_refused,
    an_edit_inside_a_config_file_is_refused_with_its_keys,
    a_denial_shows_no_secret_value,
    a_long_denial_counts_the_findings_that_it_leaves_out,
    advice_beside_a_violation_is_marked_as_a_warning,
    a_delete_is_refused,
    a_delete_of_the_collection_is_refused,
    stripping_managed_fields_is_refused,
    editing_the_owners_entry_is_refused,
    applying_under_the_owners_name_is_refused,
    scaling_to_zero_is_refused,
    scaling_up_gets_advice,
    the_edit_that_fargate_needs_gets_advice,
    a_setting_made_by_hand_gets_advice,
    applying_the_owners_own_values_gets_advice,
    a_node_selector_that_parks_the_pods_gets_advice_and_may_be_removed,
    a_command_gets_advice,
    a_restart_passes,
    an_annotation_of_ones_own_may_come_and_go,
    a_variable_of_ones_own_passes,
    filling_an_empty_struct_passes,
    putting_back_an_empty_struct_that_the_server_dropped_passes,
    an_addition_under_what_the_owner_applies_empty_may_be_undone,
    applying_only_ones_own_fields_passes,
    leaving_out_what_the_server_fills_in_again_passes,
    old_drift_blocks_no_other_write,
    eks_may_change_and_delete_its_objects,
];

fn a_changed_variable_is_refused_with_the_values_that_would_keep_it(lab: &Lab) {
    let explanation = [
        r#""false" -> "true""#,
        "EKS add-on vpc-cni",
        "ConfigurationConflict",
        "merge",
        r#"configurationValues: {"env":{"ENABLE_POD_ENI":"true"}}"#,
        "fieldguard unlock daemonset/aws-node -n kube-system",
    ];
    lab.kubectl("alice", SET_POD_ENI)
        .denied("owned-field", POD_ENI)
        .prints(1, &explanation);
}

fn a_removed_variable_is_refused_with_its_key(lab: &Lab) {
    let path = env_item("WARM_ENI_TARGET");
    set_env(lab, "alice", "WARM_ENI_TARGET-")
        .denied("owned-field", &path)
        .prints(1, &[&format!("{path} is removed")])
        .prints(1, &["the key `env.WARM_ENI_TARGET`"]);
}

fn a_field_with_no_configuration_key_is_refused_with_the_way_to_preserve_it(lab: &Lab) {
    patch_pod(lab, "alice", "ds aws-node", json!({"hostNetwork": false}))
        .denied("owned-field", ".spec.template.spec.hostNetwork")
        .prints(1, &["no configuration key", "PRESERVE"]);
}

fn a_changed_image_is_refused_with_the_way_to_change_the_version(lab: &Lab) {
    let image = r#".spec.template.spec.containers[name="aws-node"].image"#;
    lab.kubectl("alice", "set image ds/aws-node aws-node=mine:1")
        .denied("owned-field", image)
        .prints(1, &["--addon-version"]);
}

fn an_addition_to_an_atomic_map_is_refused(lab: &Lab) {
    let selector = json!({"nodeSelector": {"pool": "a"}});
    patch_pod(lab, "alice", "deploy coredns", selector)
        .denied("owned-field", ".spec.template.spec.nodeSelector");
}

fn a_removal_from_an_atomic_list_is_refused(lab: &Lab) {
    remove_at(lab, "alice", "clusterrole aws-node", "/rules/0").denied("owned-field", ".rules");
}

fn an_edit_inside_a_config_file_is_refused_with_its_keys(lab: &Lab) {
    let config = "mode: ipvs\nipvs:\n  scheduler: rr\noomScoreAdj: -998\n";
    let edit = json!({"data": {"config": config}});
    let values = r#"configurationValues: {"ipvs":{"scheduler":"rr"},"mode":"ipvs"}"#;
    patch(lab, "alice", "cm kube-proxy-config", edit)
        .denied("owned-field", ".data.config")
        .prints(1, &[values]);
}

fn a_denial_shows_no_secret_value(lab: &Lab) {
    let denial = set_env(lab, "alice", "METRICS_TOKEN=s3cret-two")
        .denied("owned-field", &env_value("METRICS_TOKEN"))
        .message;
    assert!(!denial.contains("s3cret"), "{denial}");
}

fn a_long_denial_counts_the_findings_that_it_leaves_out(lab: &Lab) {
    let keys: Vec<String> = (10..33).map(|number| format!("k{number}")).collect();
    let all_set_to = |value: &str| {
        let data: Value = keys.iter().map(|key| (key, value)).collect();
        config_map("kube-system", "many", data)
    };
    lab.reinstall(&all_set_to("1"));

    let mut expected: Vec<Finding> = keys[..20]
        .iter()
        .map(|key| finding("owned-field", &format!(".data.{key}")))
        .collect();
    expected.push(more_findings(3));
    lab.update(&all_set_to("2"), "k9s", "alice")
        .denied_with(&expected);
}

fn advice_beside_a_violation_is_marked_as_a_warning(lab: &Lab) {
    set_env(lab, "alice", "ENABLE_POD_ENI=true WARM_IP_TARGET=5").denied_with(&[
        finding("owned-field", POD_ENI),
        warning_only("unmanaged-setting", &env_value("WARM_IP_TARGET")),
    ]);
}

fn a_delete_is_refused(lab: &Lab) {
    lab.kubectl("alice", "delete ds aws-node")
        .denied("owned-object", AWS_NODE);
}

fn a_delete_of_the_collection_is_refused(lab: &Lab) {
    let deployments = collection_of(&addon("Deployment"));
    lab.call("DELETE", &deployments, "alice", &[], &Value::Null)
        .denied("owned-object", "Deployment kube-system/coredns");
}

fn stripping_managed_fields_is_refused(lab: &Lab) {
    strip_managed_fields(lab, "alice", "ds aws-node")
        .denied("ownership-tamper", ".metadata.managedFields")
        .prints(
            1,
            &[r#"strips the entry of "eks" in .metadata.managedFields"#],
        );
}

fn editing_the_owners_entry_is_refused(lab: &Lab) {
    let owned_data = "/metadata/managedFields/0/fieldsV1/f:data";
    remove_at(lab, "alice", "cm coredns", owned_data)
        .denied("ownership-tamper", ".metadata.managedFields")
        .prints(1, &[r#"edits the entry of "eks""#]);
}

fn applying_under_the_owners_name_is_refused(lab: &Lab) {
    let edited = aws_node_with(&[("ENABLE_POD_ENI", "true")]);
    lab.apply(&edited, "eks", "alice").denied_with(&[
        finding("owned-field", POD_ENI),
        finding("ownership-tamper", r#"field manager "eks""#),
    ]);
}

fn set_replicas(lab: &Lab, count: u32) -> Outcome {
    let replicas = json!({"spec": {"replicas": count}});
    patch(lab, "alice", "deploy coredns", replicas)
}

fn scaling_to_zero_is_refused(lab: &Lab) {
    set_replicas(lab, 0)
        .denied("replicas", ".spec.replicas")
        .prints(1, &[".spec.replicas: 2 -> 0"]);
}

fn scaling_up_gets_advice(lab: &Lab) {
    set_replicas(lab, 3)
        .warned("replicas", ".spec.replicas")
        .prints(0, &[".spec.replicas: 2 -> 3"]);
}

fn the_edit_that_fargate_needs_gets_advice(lab: &Lab) {
    let key = "eks.amazonaws.com/compute-type";
    let removal = json!({"spec": {"template": {"metadata": {"annotations": {key: null}}}}});
    let path = format!(".spec.template.metadata.annotations.{key}");
    patch(lab, "alice", "deploy coredns", removal).warned("owned-field", &path);
}

fn a_setting_made_by_hand_gets_advice(lab: &Lab) {
    set_env(lab, "alice", "WARM_IP_TARGET=5")
        .warned("unmanaged-setting", &env_value("WARM_IP_TARGET"));
}

fn applying_the_owners_own_values_gets_advice(lab: &Lab) {
    let path = ".metadata.annotations.prometheus.io/port";
    lab.apply(&addon("Service"), "flux", "flux")
        .warned("shared-field", path)
        .prints(200, &[&format!(r#""flux" now co-owns {path}"#)]);
}

fn a_node_selector_that_parks_the_pods_gets_advice_and_may_be_removed(lab: &Lab) {
    let select = |labels| patch_pod(lab, "alice", "ds aws-node", json!({"nodeSelector": labels}));
    select(json!({"oops": "true"})).warned("workload-override", ".spec.template.spec.nodeSelector");
    // As the advice says, an update neither conflicts with it nor removes it.
    let updated = lab.apply_with(&addon("DaemonSet"), "fieldManager=eks", EKS);
    let pod = &updated.succeeded().json()["spec"]["template"]["spec"];
    assert_eq!(pod["nodeSelector"], json!({"oops": "true"}));
    select(Value::Null).silent();
}

fn a_command_gets_advice(lab: &Lab) {
    let containers = json!([{"name": "aws-node", "command": ["sleep", "1d"]}]);
    let path = r#".spec.template.spec.containers[name="aws-node"].command"#;
    patch_pod(
        lab,
        "alice",
        "ds aws-node",
        json!({"containers": containers}),
    )
    .warned("workload-override", path);
}

fn a_restart_passes(lab: &Lab) {
    lab.kubectl("alice", "rollout restart ds/aws-node").silent();
}

fn an_annotation_of_ones_own_may_come_and_go(lab: &Lab) {
    for change in ["team=net", "team-"] {
        lab.kubectl("alice", &format!("annotate deploy coredns {change}"))
            .silent();
    }
}

fn a_variable_of_ones_own_passes(lab: &Lab) {
    lab.kubectl("alice", "set env ds/aws-node MINE=1").silent();
}

fn filling_an_empty_struct_passes(lab: &Lab) {
    let context = json!({"securityContext": {"runAsUser": 0}});
    patch_pod(lab, "alice", "ds aws-node", context).silent();
}

fn an_addition_under_what_the_owner_applies_empty_may_be_undone(lab: &Lab) {
    const CONTAINER: &str = "/spec/template/spec/containers/0";
    let mut manifest = addon("Deployment");
    manifest["metadata"]["name"] = json!("agent");
    let container = manifest.pointer_mut(CONTAINER).unwrap();
    container["resources"] = json!({"requests": {}, "limits": {}});
    container["env"] = Value::Null;
    let additions = [
        (
            json!({"resources": {"requests": {"cpu": "1"}}}),
            "resources/requests/cpu",
        ),
        (
            json!({"resources": {"limits": {"cpu": "1"}}}),
            "resources/limits/cpu",
        ),
        (json!({"env": [{"name": "TEAM", "value": "net"}]}), "env/0"),
    ];
    for (addition, added) in &additions {
        // The addition takes the empty field from its owner, and an update gives it back.
        for is_updated_between in [false, true] {
            lab.reinstall(&manifest);
            let mut container = addition.clone();
            container["name"] = json!("coredns");
            patch_pod(
                lab,
                "alice",
                "deploy agent",
                json!({"containers": [container]}),
            )
            .silent();
            if is_updated_between {
                lab.apply_with(&manifest, "fieldManager=eks", EKS)
                    .succeeded();
            }
            let undone = remove_at(
                lab,
                "alice",
                "deploy agent",
                &format!("{CONTAINER}/{added}"),
            );
            undone.silent();
            let spec = lab.get(&url_of(&manifest)).json()["spec"].take();
            let updated = lab.apply_with(&manifest, "fieldManager=eks", EKS);
            assert_eq!(updated.succeeded().json()["spec"], spec);
        }
    }
    lab.remove(&url_of(&manifest));
}

fn putting_back_an_empty_struct_that_the_server_dropped_passes(lab: &Lab) {
    const AFFINITY: &str = "/spec/template/spec/affinity";
    let mut manifest = addon("DaemonSet");
    *manifest.pointer_mut(AFFINITY).unwrap() = json!({});
    let applied = lab.apply(&manifest, "eks", EKS).succeeded().json();
    assert_eq!(applied.pointer(AFFINITY), None);
    let put_back = patch_pod(lab, "alice", "ds aws-node", json!({"affinity": {}}));
    put_back.silent();
    lab.apply_with(&manifest, "fieldManager=eks", EKS)
        .succeeded();
}

fn applying_only_ones_own_fields_passes(lab: &Lab) {
    let container = json!({"name": "aws-node", "env": [{"name": "OURS", "value": "1"}]});
    let own_variable = json!({
        "apiVersion": "apps/v1",
        "kind": "DaemonSet",
        "metadata": {"name": "aws-node", "namespace": "kube-system"},
        "spec": {"template": {"spec": {"containers": [container]}}},
    });
    lab.apply(&own_variable, "team", "ci").silent();
}

fn leaving_out_what_the_server_fills_in_again_passes(lab: &Lab) {
    let service = service_with_all_allocated(lab);
    for pointer in [
        "/spec/clusterIP",
        "/spec/clusterIPs",
        "/spec/ipFamilies",
        "/spec/ipFamilyPolicy",
        "/spec/healthCheckNodePort",
        "/spec/ports/0/nodePort",
    ] {
        lab.reinstall(&service);
        remove_at(lab, "alice", "svc kube-dns", pointer).silent();
        let live = lab.get(&url_of(&service)).json();
        assert_eq!(live.pointer(pointer), service.pointer(pointer));
        lab.apply_with(&service, "fieldManager=eks", EKS)
            .succeeded();
    }
}

fn old_drift_blocks_no_other_write(lab: &Lab) {
    lab.kubectl(SCENERY, SET_POD_ENI).succeeded();
    lab.wait_for_guards();
    lab.kubectl("alice", "label ds aws-node after=drift")
        .silent();
}

fn eks_may_change_and_delete_its_objects(lab: &Lab) {
    let upgraded = aws_node_with(&[("AWS_VPC_ENI_MTU", "1500")]);
    assert_unguarded(lab, lab.apply(&upgraded, "eks", EKS));
    assert_unguarded(lab, lab.kubectl(EKS, "delete ds aws-node"));
}
