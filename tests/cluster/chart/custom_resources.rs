//! The policy's `resources` and presets, through the chart's own webhook configuration and RBAC, beside a real
//! kube-controller-manager.

use std::cell::Cell;

use serde_json::{Value, json};

use super::install;
use crate::edits::*;
use crate::kubelet::Pods;
use crate::lab::*;
use crate::story::{Story, play, stories};

const VALUES: &str = "
policy:
  mode: enforce
  namespaces: ['*']
  resources: [pools.example.test, Rollouts.v1.example.test, unborns.example.test, namespaces]
  owners: [{preset: argocd}, {preset: flux, users: [flux]}]
webhook:
  extraRules: [{apiGroups: [example.test], resources: [widgets]}]
";
const KEDA: &str = "system:serviceaccount:keda:keda-operator";

/// The installed release.
struct Stage {
    lab: Lab,
    pods: Pods,
    /// How many objects each replica should remember by now.
    remembered: Cell<f64>,
}

const STORIES: &[Story<Stage>] = stories![
    a_kind_that_appears_is_guarded_remembered_scanned_and_unlocked,
    a_custom_resource_is_scaled_as_a_deployment_is,
    a_presets_parts_can_be_replaced,
    an_extra_rule_is_judged_with_no_ledger,
    the_controllers_do_their_work_unhindered,
    a_kind_that_goes_leaves_no_fault,
    doctor_names_the_kind_that_is_not_defined,
];

#[test]
fn the_chart_guards_custom_resources() {
    let lab = Lab::start();
    let _controllers = lab.start_controller_manager();
    install(
        &lab,
        "helm",
        &format!("-f {}", lab.file("values.yaml", VALUES)),
    );
    let pods = Pods::start(&lab);
    let stage = Stage {
        lab,
        pods,
        remembered: Cell::new(addons().len() as f64),
    };
    play(STORIES, |story| {
        story(&stage);
        let pods = &stage.pods;
        assert_eq!(
            pods.metric("errors_total forbidden"),
            0.0,
            "{}",
            pods.logs()
        );
    });
}

impl Stage {
    fn argo_creates(&self, object: &Value) {
        self.lab.apply(object, ARGO_MANAGER, ARGO).never_reviewed();
        self.wait_for_more_records(1.0);
    }

    #[track_caller]
    fn wait_for_more_records(&self, more: f64) {
        let wanted = self.remembered.get() + more;
        self.remembered.set(wanted);
        wait_within(30.0, &format!("{wanted} records in each replica"), || {
            let mut guards = self.pods.guards.iter();
            guards.all(|guard| guard.metric("ledger_objects") == wanted)
        });
    }
}

fn pool(cpu: u32) -> Value {
    custom_object("Pool", "v1beta1", "", json!({"cpu": cpu, "zone": "a"}))
}

fn a_kind_that_appears_is_guarded_remembered_scanned_and_unlocked(stage: &Stage) {
    let lab = &stage.lab;
    lab.define_kind("Pool", "v1beta1", "Cluster");
    stage.argo_creates(&pool(100));
    lab.update(&pool(200), "k9s", SCENERY).succeeded();
    let denial = lab.update(&pool(300), "k9s", "alice");
    let denial = denial.denied("owned-field", ".spec.cpu").message;
    wait_until_printed(lab, "fieldguard scan", "100 -> 200");
    lab.file("pool.json", &pool(300).to_string());
    lab.sh("fieldguard check pool.json")
        .prints(1, &["[owned-field] .spec.cpu"]);

    let unlock = &denial[denial
        .find("fieldguard unlock pool.example.test/main")
        .unwrap()..];
    lab.sh(&unlock.replace("why", "incident"))
        .prints(0, &["Pool main is unlocked"]);
    lab.update(&pool(300), "k9s", "alice")
        .warned("owned-field", ".spec.cpu");
    lab.sh("fieldguard lock poo main").prints(0, &["is locked"]);
    lab.update(&pool(100), "k9s", "alice").silent();
}

fn a_custom_resource_is_scaled_as_a_deployment_is(stage: &Stage) {
    let lab = &stage.lab;
    lab.define_kind("Rollout", "v1", "Namespaced");
    stage.argo_creates(&custom_object(
        "Rollout",
        "v1",
        "platform",
        json!({"replicas": 2, "a": 1}),
    ));
    let to_zero = "-n platform scale rollouts.example.test/main --replicas 0";
    lab.kubectl("alice", to_zero)
        .denied("replicas", ".spec.replicas")
        .prints(1, &["Rollout platform/main"]);
    lab.kubectl(KEDA, to_zero).silent();
}

fn a_presets_parts_can_be_replaced(stage: &Stage) {
    let lab = &stage.lab;
    let app = |level: &str| config_map("default", "app", json!({"level": level, "other": "x"}));
    lab.apply(&app("1"), "kustomize-controller", "flux")
        .never_reviewed();
    stage.wait_for_more_records(1.0);
    let usual_user = "system:serviceaccount:flux-system:kustomize-controller";
    lab.update(&app("2"), "k9s", usual_user)
        .denied("owned-field", ".data.level")
        .prints(403, &["Owner: flux"]);
}

fn an_extra_rule_is_judged_with_no_ledger(Stage { lab, .. }: &Stage) {
    lab.define_kind("Widget", "v1", "Cluster");
    let widget = |size: u32| custom_object("Widget", "v1", "", json!({"size": size}));
    lab.apply(&widget(1), ARGO_MANAGER, ARGO).never_reviewed();
    lab.update(&widget(2), "k9s", "alice")
        .denied("owned-field", ".spec.size");
}

/// They annotate a Deployment, collect garbage and empty a namespace, each as its own account.
fn the_controllers_do_their_work_unhindered(stage: &Stage) {
    let lab = &stage.lab;
    let findings = stage.pods.metric("findings_total");
    let namespace = json!({
        "apiVersion": "v1",
        "kind": "Namespace",
        "metadata": {"name": "shop", "labels": {"team": "shop"}},
    });
    stage.argo_creates(&namespace);
    let mut deployment = addon("Deployment");
    deployment["metadata"] = json!({"name": "shop", "namespace": "shop"});
    stage.argo_creates(&deployment);
    wait_for("the Deployment's revision", || {
        let stored = lab.get(&url_of(&deployment));
        stored.body.contains("deployment.kubernetes.io/revision")
    });
    stage.argo_creates(&custom_object("Rollout", "v1", "shop", json!({"a": 1})));

    let owner = lab.get(&url_of(&deployment)).json()["metadata"]["uid"].take();
    let mut dependent = config_map("shop", "dependent", json!({"a": "1"}));
    dependent["metadata"]["ownerReferences"] =
        json!([{"apiVersion": "apps/v1", "kind": "Deployment", "name": "shop", "uid": owner}]);
    stage.argo_creates(&dependent);
    lab.kubectl(ARGO, "-n shop delete deploy shop").succeeded();
    wait_for("the garbage collector", || !lab.get(&url_of(&dependent)).ok);
    assert_eq!(stage.pods.metric("findings_total"), findings);

    lab.kubectl("alice", "delete namespace shop")
        .denied("owned-object", "Namespace shop");
    lab.kubectl(ARGO, "delete namespace shop --timeout 60s")
        .succeeded();
    assert_eq!(stage.pods.metric("findings_total"), findings + 1.0);
    stage.wait_for_more_records(-4.0);
}

fn a_kind_that_goes_leaves_no_fault(stage: &Stage) {
    let lab = &stage.lab;
    let faults = stage.pods.metric("errors_total");
    lab.kubectl(ADMIN, "delete crd pools.example.test")
        .succeeded();
    stage.wait_for_more_records(-1.0);
    // It comes back at another version.
    lab.define_kind("Pool", "v2", "Cluster");
    stage.argo_creates(&custom_object("Pool", "v2", "", json!({"cpu": 1})));
    assert_eq!(
        stage.pods.metric("errors_total"),
        faults,
        "{}",
        stage.pods.logs()
    );
}

fn doctor_names_the_kind_that_is_not_defined(Stage { lab, .. }: &Stage) {
    let undefined = "does not define unborns.example.test";
    lab.sh("fieldguard doctor").prints(0, &[undefined]);
    assert!(lab.sh("fieldguard scan").body.contains(undefined));

    // The chart cannot know the plural, so it registers what is written.
    install(
        lab,
        "helm",
        "--reuse-values --set policy.resources={pool.example.test}",
    );
    lab.sh("fieldguard doctor")
        .prints(1, &["writes to pools.example.test do not reach the guard"]);

    install(
        lab,
        "helm",
        "--reuse-values --set policy.namespaces={kube-system}",
    );
    let scan = lab.sh("fieldguard scan").body;
    assert!(
        scan.contains("does not watch default, where the policy's owners"),
        "{scan}"
    );
}
