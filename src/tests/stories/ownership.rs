//! `owned-object`, `ownership-tamper` and `shared-field`, and owners besides EKS.

use insta::assert_snapshot;
use serde_json::{Value, json};

use super::steps::*;
use super::story::*;

const MANAGED_FIELDS: &str = ".metadata.managedFields";
pub const ARGO: &str =
    "owners: [{name: argocd, managers: [argocd-*], users: ['argo:*'], namespaces: [platform]}]";

pub fn app(namespace: &str, level: &str) -> Value {
    config_map(namespace, "app", json!({"level": level, "other": "x"}))
}

pub fn argo_applies(object: &Value) -> Step {
    apply("argocd-controller", object).user("argo:main")
}

fn tampered() -> [String; 1] {
    [refused("ownership-tamper", MANAGED_FIELDS)]
}

#[test]
fn owned_object() {
    let mine = config_map("kube-system", "mine", json!({"a": "1"}));
    let deletion = json!({"metadata": {"deletionTimestamp": "2030-01-01T00:00:00Z"}});
    let said = play([
        story("an add-on's object is deleted")
            .when(delete(&aws_node()))
            .finds([refused("owned-object", "")]),
        story("EKS deletes it")
            .when(delete(&aws_node()).user(EKS_USER))
            .passes(),
        story("it is being deleted already")
            .given([patch(&aws_node(), deletion)])
            .when(delete(&aws_node()))
            .passes(),
        story("one's own object is deleted")
            .given([update("k9s", &mine)])
            .when(delete(&mine))
            .passes(),
        story("a stripped object is deleted")
            .given([guard_starts(), strip(&corefile())])
            .when(delete(&corefile()))
            .finds([refused("owned-object", "")]),
        story("the same with no ledger")
            .given([strip(&corefile())])
            .when(delete(&corefile()))
            .passes(),
    ]);
    assert_snapshot!(said);
}

#[test]
fn ownership_tamper() {
    let drop_data = |entries: &mut Vec<Value>| {
        _ = entries[0]["fieldsV1"]
            .as_object_mut()
            .unwrap()
            .remove("f:data")
    };
    let redate = |entries: &mut Vec<Value>| entries[0]["time"] = json!("2031-01-01T00:00:00Z");
    let drop_others = |entries: &mut Vec<Value>| entries.truncate(1);
    let mut single_stack = addon_object("Service", "kube-dns");
    single_stack["spec"]["ipFamilyPolicy"] = json!("SingleStack");
    let drop_family_policy = |entries: &mut Vec<Value>| {
        let spec = entries[0]["fieldsV1"]["f:spec"].as_object_mut().unwrap();
        spec.remove("f:ipFamilyPolicy");
    };
    let fresh = config_map("kube-system", "fresh", json!({"a": "1"}));
    let said = play([
        story("managedFields are stripped")
            .when(strip(&corefile()))
            .finds(tampered()),
        story("a field is cut from EKS's entry")
            .when(edit_entries(&corefile(), drop_data))
            .finds(tampered()),
        story("EKS's entry is dated anew")
            .when(edit_entries(&corefile(), redate))
            .finds(tampered()),
        story("another manager's entry is removed")
            .given([annotate(&corefile(), json!({"team": "net"}))])
            .when(edit_entries(&corefile(), drop_others))
            .passes(),
        story("a value is changed under EKS's name")
            .when(apply("eks", &aws_node_with("ENABLE_POD_ENI", "true")))
            .finds([
                refused("owned-field", &env_value("ENABLE_POD_ENI")),
                refused("ownership-tamper", MANAGED_FIELDS),
            ]),
        story("an object is created under EKS's name")
            .when(apply("eks", &fresh))
            .finds(tampered()),
        story("the name comes from the User-Agent")
            .when(update("eks", &fresh).unnamed())
            .finds(tampered()),
        story("an object is created under a name like it")
            .when(apply("eksctl", &fresh))
            .passes(),
        story("a field leaves EKS's entry that the server fills in again")
            .given([eks_applies(&single_stack)])
            .when(edit_entries(&single_stack, drop_family_policy))
            .passes(),
        story("aws-auth is written under EKS's name")
            .when(apply("eks", &roles(json!([node("nodes")]))))
            .finds(tampered()),
    ]);
    assert_snapshot!(said);
}

#[test]
fn a_restore_is_told_its_exemption() {
    const VELERO: &str = "system:serviceaccount:velero:velero";
    let hand_back = |entries: &mut Vec<Value>| {
        entries[0]["manager"] = json!("eks");
        entries[0]["operation"] = json!("Apply");
    };
    let redate = |entries: &mut Vec<Value>| entries[0]["time"] = json!("2029-01-01T00:00:00Z");
    let restored_by = |name, manager, user| {
        story(name)
            .given([delete(&corefile()), update(manager, &corefile())])
            .when(edit_entries(&corefile(), hand_back).unnamed().user(user))
    };
    let said = play([
        restored_by("Velero writes managedFields back", "velero", VELERO).finds(tampered()),
        restored_by(
            "another tool does",
            "agent",
            "system:serviceaccount:backup:agent",
        )
        .finds(tampered()),
        restored_by("a person does", "kubectl-create", "alice").finds(tampered()),
        story("Velero restores over an existing object")
            .when(edit_entries(&corefile(), redate).unnamed().user(VELERO))
            .finds(tampered()),
        restored_by("it has the exemption", "velero", VELERO)
            .policy(&format!(
                "exemptions: [{{users: ['{VELERO}'], rules: [ownership-tamper]}}]"
            ))
            .passes(),
    ]);
    assert_snapshot!(said);
}

#[test]
fn shared_field() {
    let only_labels = json!({
        "apiVersion": "v1", "kind": "ConfigMap", "metadata": corefile()["metadata"],
    });
    let own_key = config_map("kube-system", "coredns", json!({"mine": "1"}));
    let said = play([
        story("EKS's values are applied")
            .when(apply("flux", &corefile()))
            .finds([advised("shared-field", ".data.Corefile")]),
        story("one of EKS's values is applied")
            .when(apply("flux", &only_labels))
            .finds([advised("shared-field", ".metadata.labels.k8s-app")]),
        story("they are applied a second time")
            .given([apply("flux", &corefile())])
            .when(apply("flux", &corefile()))
            .passes(),
        story("only a key of one's own is applied")
            .when(apply("flux", &own_key))
            .passes(),
        story("the first shared field is ignored")
            .policy("ignore: [{paths: [.data]}]")
            .when(apply("flux", &corefile()))
            .finds([advised("shared-field", ".metadata.labels.k8s-app")]),
    ]);
    assert_snapshot!(said);
}

#[test]
fn other_owners() {
    let synced = |name| {
        story(name)
            .policy(ARGO)
            .given([argo_applies(&app("platform", "1"))])
    };
    let edited = app("platform", "2");
    let said = play([
        synced("its field is changed")
            .when(update("k9s", &edited))
            .finds([refused("owned-field", ".data.level")]),
        synced("its field is removed")
            .when(set_data(&edited, json!({"level": null})))
            .finds([refused("owned-field", ".data.level")]),
        synced("its object is deleted")
            .when(delete(&edited))
            .finds([refused("owned-object", "")]),
        synced("its name is borrowed")
            .when(apply("argocd-controller", &app("platform", "1")))
            .finds(tampered()),
        synced("its values are applied")
            .when(apply("flux", &app("platform", "1")))
            .finds([advised("shared-field", ".data.level")]),
        synced("it changes its own field")
            .when(argo_applies(&edited))
            .passes(),
        story("its object is outside its namespaces")
            .policy(ARGO)
            .given([argo_applies(&app("default", "1"))])
            .when(update("k9s", &app("default", "2")))
            .passes(),
        story("an owner that patches one field keeps another")
            .policy("owners: [{name: helm, managers: [helm], users: [ci]}]")
            .given([
                guard_starts(),
                update("helm", &app("platform", "1")),
                update("k9s", &edited),
                set_data(&edited, json!({"other": "y"})).by("helm"),
            ])
            .when(set_data(&edited, json!({"level": "3"})))
            .finds([refused("owned-field", ".data.level")]),
    ]);
    assert_snapshot!(said);
}

#[test]
fn the_guards_own_release() {
    let labelled = |name, label: &str, mode: &str| {
        let mut object = config_map("tools", name, json!({"mode": mode}));
        object["metadata"]["labels"] = json!({"app.kubernetes.io/name": label});
        object
    };
    let own = |mode| labelled("guard-fieldguard-policy", "fieldguard", mode);
    let with_helm =
        |name| story(name).policy("owners: [{name: helm, managers: [helm], users: [ci]}]");
    let edited = |name, object_name, label| {
        with_helm(name)
            .given([update("helm", &labelled(object_name, label, "enforce"))])
            .when(set_data(
                &labelled(object_name, label, ""),
                json!({"mode": "warn"}),
            ))
    };
    let installed = |name| with_helm(name).given([guard_starts(), update("helm", &own("enforce"))]);
    let owned = || [refused("owned-field", ".data.mode")];
    play([
        installed("anyone upgrades it")
            .when(apply("helm", &own("warn")))
            .passes(),
        with_helm("an upgrade adds an object")
            .when(apply("helm", &own("warn")))
            .passes(),
        installed("anyone uninstalls it")
            .when(delete(&own("")))
            .passes(),
        installed("a scan meets an edit of it")
            .given([update("k9s", &own("warn"))])
            .passes(),
        edited(
            "Helm keeps its records in ConfigMaps",
            "sh.helm.release.v1.guard.v1",
            "",
        )
        .passes(),
        edited("another object has the label", "app", "fieldguard").finds(owned()),
        edited("another object has such a name", "fieldguard-notes", "app").finds(owned()),
    ]);
}

#[test]
fn the_guards_own_release_under_another_name() {
    let labelled = |name, full_name: &str| {
        let mut object = config_map("tools", name, json!({"mode": "enforce"}));
        object["metadata"]["labels"] =
            json!({"app.kubernetes.io/name": "fieldguard", "fieldguard.dev/fullname": full_name});
        object
    };
    let edited = |name, install: Step| {
        let edit = set_data(&install.object, json!({"mode": "warn"}));
        story(name)
            .policy("owners: [{name: helm, managers: [helm], users: [ci]}]")
            .given([install])
            .when(edit)
    };
    let of_helm = |name, full_name| update("helm", &labelled(name, full_name));
    let owned = || [refused("owned-field", ".data.mode")];
    play([
        edited("its name is as labelled", of_helm("guard-policy", "guard")).passes(),
        edited("the labels were copied", of_helm("app", "guard")).finds(owned()),
        edited("its name only starts alike", of_helm("guardian", "guard")).finds(owned()),
        edited("the label is empty", of_helm("app", "")).finds(owned()),
        edited("it is EKS's", eks_applies(&labelled("agent", "agent"))).finds(owned()),
    ]);
}
