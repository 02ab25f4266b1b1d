//! What a scan finds in objects as they stand. Each finding is `severity rule kind certainty path`.

use insta::assert_snapshot;
use serde_json::{Value, json};

use super::overrides::release;
use super::ownership::{ARGO, app, argo_applies};
use super::steps::*;
use super::story::*;

const CONTAINER: &str = r#".spec.template.spec.containers[name="aws-node"]"#;
const STRIPPED: &str = "violation ownership-tamper stripped";

fn conflict(certainty: &str, path: &str) -> String {
    format!("violation owned-field conflict {certainty} {path}")
}

fn possible(path: &str) -> String {
    format!("advice owned-field conflict possible {path}")
}

fn removed(path: &str) -> String {
    format!("violation owned-field removed certain {path}")
}

fn shared(path: &str) -> String {
    format!("advice shared-field shared certain {path}")
}

fn unmanaged(certainty: &str, path: &str) -> String {
    format!("advice unmanaged-setting unmanaged {certainty} {path}")
}

fn edit_corefile() -> Step {
    set_data(
        &corefile(),
        json!({"Corefile": ".:53 {\n    cache 45\n}\n"}),
    )
}

#[test]
fn with_no_ledger() {
    let after = |name, step| story(name).given([step]);
    let said = play([
        story("nobody edited anything").passes(),
        after(
            "a variable's value was taken",
            set_env("ENABLE_POD_ENI", "true"),
        )
        .finds([conflict("certain", &env_value("ENABLE_POD_ENI"))]),
        after(
            "an image was changed",
            patch_container(json!({"image": "mine:1"})),
        )
        .finds([conflict("certain", &format!("{CONTAINER}.image"))]),
        after(
            "a field was set in EKS's container",
            patch_container(json!({"workingDir": "/a"})),
        )
        .finds([possible(&format!("{CONTAINER}.workingDir"))]),
        after("a field with a key was changed", edit_corefile())
            .finds([conflict("likely", ".data.Corefile")]),
        after("an item was repeated", repeat_first_variable())
            .finds([conflict("likely", &env_item("ADDITIONAL_ENI_TAGS"))]),
        after(
            "a variable with a key was added",
            set_env("WARM_IP_TARGET", "5"),
        )
        .finds([unmanaged("possible", &env_value("WARM_IP_TARGET"))]),
        after("its value fits no key", set_env("WARM_IP_TARGET", "many"))
            .finds([possible(&env_value("WARM_IP_TARGET"))]),
        after("a variable of one's own was added", set_env("MINE", "1"))
            .finds([possible(&env_value("MINE"))]),
        after("a variable was removed", unset_env("WARM_ENI_TARGET")).passes(),
        after(
            "a secret was changed",
            set_env("METRICS_TOKEN", "s3cret-two"),
        )
        .finds([conflict("certain", &env_value("METRICS_TOKEN"))]),
        after(
            "EKS's values were applied by another",
            apply("flux", &corefile()),
        )
        .finds([shared(".data.Corefile"), shared(".metadata.labels.k8s-app")]),
        after("managedFields were stripped", strip(&corefile()))
            .finds([format!("{STRIPPED} likely .metadata.managedFields")]),
        story("they were stripped after a release")
            .given([
                release(&corefile(), "eks@2030-01-01T00:01:00Z"),
                strip(&corefile()),
            ])
            .passes(),
        story("one of the add-on's objects was replaced")
            .given([delete(&corefile()), apply("helm", &corefile())])
            .finds([
                "advice ownership-tamper stripped possible .metadata.managedFields".to_owned(),
            ]),
        story("the add-on is self-managed")
            .given([
                delete(&addon_object("Service", "kube-dns")),
                delete(&coredns()),
                apply("helm", &coredns()),
                delete(&corefile()),
                apply("helm", &corefile()),
                edit_corefile(),
            ])
            .passes(),
    ]);
    assert_snapshot!(said);
}

#[test]
fn a_violation_needs_a_reason_to_believe_that_eks_sets_the_field() {
    let after = |name, step| story(name).given([step]);
    let pod = |name, spec| after(name, patch_pod(&aws_node(), spec));
    let container = |name, fields| after(name, patch_container(fields));
    let in_pod = |rest: &str| format!(".spec.template.spec{rest}");
    let in_container = |rest: &str| format!("{CONTAINER}{rest}");
    let bare_account = json!({
        "apiVersion": "v1",
        "kind": "ServiceAccount",
        "metadata": {"name": "ebs-csi-controller-sa", "namespace": "kube-system"},
    });
    let restart = json!({"annotations": {"kubectl.kubernetes.io/restartedAt": "now"}});
    let said = play([
        pod("the catalogue has the field", json!({"tolerations": [{"key": "a"}]}))
            .finds([conflict("likely", &in_pod(".tolerations"))]),
        pod(
            "a volume is invalid without it",
            json!({"volumes": [{"name": "logs", "hostPath": {"path": "/a"}}]}),
        )
        .finds([conflict("certain", &in_pod(r#".volumes[name="logs"].hostPath.path"#))]),
        container(
            "it is alone in a map that was there before",
            json!({"livenessProbe": {"exec": {"command": ["true"]}}}),
        )
        .finds([conflict("likely", &in_container(".livenessProbe.exec.command"))]),
        container(
            "the edit brought its map along",
            json!({"lifecycle": {"preStop": {"exec": {"command": ["true"]}}}}),
        )
        .finds([possible(&in_container(".lifecycle.preStop.exec.command"))]),
        pod("it has a default", json!({"terminationGracePeriodSeconds": 5}))
            .finds([possible(&in_pod(".terminationGracePeriodSeconds"))]),
        container("it has a default and a key", json!({"livenessProbe": {"timeoutSeconds": 5}}))
            .finds([possible(&in_container(".livenessProbe.timeoutSeconds"))]),
        container(
            "a variable's value now comes from elsewhere",
            json!({"env": [{"name": "VPC_ID", "value": null, "valueFrom": {"fieldRef": {"fieldPath": "x"}}}]}),
        )
        .finds([possible(&format!("{}.valueFrom.fieldRef", env_item("VPC_ID")))]),
        after("EKS's last field was taken", edit_corefile())
            .given([patch(&corefile(), json!({"metadata": {"labels": {"k8s-app": "mine"}}}))])
            .finds([possible(".data.Corefile"), possible(".metadata.labels.k8s-app")]),
        after(
            "the pods were restarted",
            patch(&aws_node(), json!({"spec": {"template": {"metadata": restart}}})),
        )
        .passes(),
        after("a ServiceAccount was made bare", update("kubectl-create", &bare_account))
            .given([annotate(&bare_account, json!({"role": "a"}))])
            .passes(),
    ]);
    assert_snapshot!(said);
}

/// aws-node as a later version has it: changed, and without the pod's field or the value named.
fn version_without(field: &str) -> Value {
    let mut manifest = aws_node_with("CLUSTER_NAME", "renamed");
    let pod = &mut manifest["spec"]["template"]["spec"];
    pod.as_object_mut().unwrap().remove(field);
    let variables = pod["containers"][0]["env"].as_array_mut().unwrap();
    for variable in variables.iter_mut().filter(|item| item["name"] == field) {
        variable.as_object_mut().unwrap().remove("value");
    }
    manifest
}

#[test]
fn nothing_is_a_violation_because_eks_dropped_a_taken_field() {
    const TOLERATIONS: &str = ".spec.template.spec.tolerations";
    let dropped = || {
        [
            patch_pod(&aws_node(), json!({"tolerations": [{"key": "a"}]})),
            eks_applies(&version_without("tolerations")),
        ]
    };
    let preserved = || {
        [
            set_env("ENABLE_POD_ENI", "true"),
            eks_applies(&version_without("ENABLE_POD_ENI")),
        ]
    };
    let left_out = || {
        [format!(
            "advice owned-field conflict likely {}",
            env_value("ENABLE_POD_ENI")
        )]
    };
    let said = play([
        story("with no ledger")
            .given(dropped())
            .finds([possible(TOLERATIONS)]),
        story("with a ledger, and a harmless edit by the same manager since")
            .given([guard_starts()])
            .given(dropped())
            .given([patch_container(json!({"workingDir": "/a"}))])
            .finds([possible(TOLERATIONS)]),
        story("an update preserved an edit")
            .given(preserved())
            .finds(left_out()),
        story("the ledger saw that, and the editor has written since")
            .given([guard_starts()])
            .given(preserved())
            .given([set_env("MINE", "1")])
            .finds(left_out()),
        story("an update and then an edit went unseen")
            .given([
                guard_starts(),
                eks_applies(&aws_node_with("CLUSTER_NAME", "renamed")).unseen(),
                set_env("ENABLE_POD_ENI", "true"),
            ])
            .finds([conflict("certain", &env_value("ENABLE_POD_ENI"))]),
        story("an old edit casts no doubt on what the ledger saw added")
            .given([set_env("MINE", "1"), guard_starts()])
            .given([patch_container(json!({"workingDir": "/a"}))])
            .finds([possible(&env_value("MINE"))]),
    ]);
    assert_snapshot!(said);
}

#[test]
fn with_a_ledger() {
    let after = |name, step| story(name).given([guard_starts(), step]);
    let pod_eni = env_value("ENABLE_POD_ENI");
    let said = play([
        after("a field was taken", edit_corefile()).finds([conflict("certain", ".data.Corefile")]),
        after(
            "a field with no key was taken",
            patch_pod(&aws_node(), json!({"hostPID": true})),
        )
        .finds([conflict("certain", ".spec.template.spec.hostPID")]),
        after(
            "a field was removed",
            patch_pod(&aws_node(), json!({"tolerations": null})),
        )
        .finds([removed(".spec.template.spec.tolerations")]),
        after("an item was removed", unset_env("WARM_ENI_TARGET"))
            .finds([removed(&env_item("WARM_ENI_TARGET"))]),
        after("an item was repeated", repeat_first_variable())
            .finds([conflict("certain", &env_item("ADDITIONAL_ENI_TAGS"))]),
        after("a secret was taken", set_env("METRICS_TOKEN", "s3cret-two"))
            .finds([conflict("certain", &env_value("METRICS_TOKEN"))]),
        after(
            "an edit was undone manually",
            set_env("ENABLE_POD_ENI", "true"),
        )
        .given([set_env("ENABLE_POD_ENI", "false")])
        .finds([shared(&pod_eni)]),
        after("EKS adopted an edit", set_env("ENABLE_POD_ENI", "true"))
            .given([eks_applies(&aws_node_with("ENABLE_POD_ENI", "true"))])
            .finds([shared(&pod_eni)]),
        after("EKS overwrote an edit", set_env("ENABLE_POD_ENI", "true"))
            .given([eks_applies(&aws_node())])
            .passes(),
        after(
            "a field was set in EKS's container",
            patch_container(json!({"workingDir": "/a"})),
        )
        .passes(),
        after(
            "a limit was added",
            patch_container(json!({"resources": {"limits": {"cpu": "1"}}})),
        )
        .finds([unmanaged(
            "certain",
            &format!("{CONTAINER}.resources.limits.cpu"),
        )]),
        story("an edit is older than the ledger")
            .given([edit_corefile(), guard_starts()])
            .finds([conflict("likely", ".data.Corefile")]),
        after(
            "managedFields were stripped, and a field changed",
            strip(&corefile()),
        )
        .given([edit_corefile()])
        .finds([
            conflict("certain", ".data.Corefile"),
            format!("{STRIPPED} certain .metadata.managedFields"),
        ]),
    ]);
    assert_snapshot!(said);
}

#[test]
fn of_replicas() {
    let scaled = |name, step| story(name).given([guard_starts(), step]);
    let found = |severity: &str| {
        [format!(
            "{severity} replicas conflict certain .spec.replicas"
        )]
    };
    let said = play([
        scaled("a person scaled up", scale(5)).finds(found("advice")),
        scaled("an autoscaler scaled up", scale(5).by("autoscaler")).finds(found("advice")),
        scaled("a person scaled to zero", scale(0)).finds(found("violation")),
    ]);
    assert_snapshot!(said);
}

#[test]
fn under_a_policy() {
    let edited = |name, policy| {
        story(name)
            .policy(policy)
            .given([guard_starts(), edit_corefile()])
    };
    let found = || [conflict("certain", ".data.Corefile")];
    let synced = |name| {
        story(name)
            .policy(ARGO)
            .given([guard_starts(), argo_applies(&app("platform", "1"))])
    };
    let broken = || apply("Terraform", &roles(json!([{"username": "lost"}])));
    let look_alike = |list: Value| {
        apply(
            "ci",
            &config_map("default", "aws-auth", json!({"mapRoles": list})),
        )
    };
    let said = play([
        edited("the path is ignored", "ignore: [{paths: [.data]}]").passes(),
        edited("the rule is disabled", "rules: {owned-field: disabled}").passes(),
        edited("the mode is audit", "mode: audit").finds(found()),
        edited("the editor is exempt", "exemptions: [{users: [alice]}]").finds(found()),
        edited("EKS is released", "")
            .given([release(&corefile(), "eks@2030-01-01T00:03:00Z")])
            .passes(),
        synced("another owner's field was taken")
            .given([update("k9s", &app("platform", "2"))])
            .finds([conflict("certain", ".data.level")]),
        synced("another owner's fields are shared")
            .given([apply("flux", &app("platform", "1"))])
            .finds([shared(".data.level"), shared(".data.other")]),
        story("aws-auth is ignored")
            .policy("ignore: [{name: aws-auth}]")
            .given([broken()])
            .passes(),
        story("the cluster does not read aws-auth")
            .policy("awsAuth: {authenticationMode: API}")
            .given([broken()])
            .finds(["advice aws-auth-invalid - certain .data.mapRoles".to_owned()]),
        story("a look-alike holds mappings, one of them broken")
            .given([look_alike(json!([dev(), {"username": "lost"}]))])
            .finds(["advice aws-auth-suspect - certain ".to_owned()]),
        story("a look-alike holds none")
            .given([look_alike(json!([]))])
            .passes(),
    ]);
    assert_snapshot!(said);
}
