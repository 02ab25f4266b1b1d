use serde_json::json;

use crate::lab::*;
use crate::scenarios;

#[test]
fn each_rule_holds_from_the_review_alone() {
    let lab = Lab::start();
    let guard = lab.guard(scenarios::POLICY, &[]);
    scenarios::owned_fields(&lab);
    scenarios::other_owners(&lab);
    scenarios::aws_auth_keys(&lab);
    assert_eq!(guard.metric("errors_total"), 0.0);
    assert_eq!(
        guard.metric(r#"findings_total addon="other" action="denied""#),
        1.0
    );
    assert!(!guard.process.log().contains("s3cret"));

    // Any kind at all, with each sort of list that FieldsV1 can name.
    let set =
        json!({"type": "array", "x-kubernetes-list-type": "set", "items": {"type": "string"}});
    let schema = json!({"type": "object", "properties": {"spec": {"type": "object", "properties": {"zones": set}}}});
    let definition = json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "widgets.example.test"},
        "spec": {"group": "example.test", "scope": "Cluster", "names": {"kind": "Widget", "plural": "widgets"},
                 "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}]}});
    lab.apply(&definition, "lab", "").succeeded();
    let widget = |zones| json!({"apiVersion": "example.test/v1", "kind": "Widget", "metadata": {"name": "w"}, "spec": {"zones": zones}});
    wait_for("the new kind", || {
        lab.apply(&widget(json!(["a", "b"])), "eks", EKS).ok
    });
    lab.update(&widget(json!(["b", "a", "c"])), "k9s", "alice")
        .silent();
    lab.update(&widget(json!(["b"])), "k9s", "alice")
        .denied("owned-field", r#".spec.zones[="a"]"#);
    lab.sh("fieldguard unlock widget/w --for 5m --reason test")
        .succeeded();
    lab.update(&widget(json!(["b"])), "k9s", "alice")
        .warned("owned-field", r#".spec.zones[="a"]"#);

    // Finalizers of an object that is being deleted may go.
    let mut doomed = config_map("kube-system", "doomed", json!({"a": "1"}));
    doomed["metadata"]["finalizers"] = json!(["example.test/keep"]);
    lab.reinstall(&doomed);
    let finish = r#"patch cm doomed --type merge -p '{"metadata":{"finalizers":null}}'"#;
    lab.kubectl("alice", finish).denied(
        "owned-field",
        r#".metadata.finalizers[="example.test/keep"]"#,
    );
    lab.kubectl(EKS, "delete cm doomed --wait=false")
        .succeeded();
    lab.kubectl("alice", finish).silent();
}

#[test]
fn each_mode_and_policy_key_takes_effect_live() {
    let lab = Lab::start();
    let guard = lab.guard("{}", &[]);
    let under = |policy: &str| {
        let before = guard.metric(r#"policy_reloads_total success"#);
        lab.file("policy.yaml", policy);
        guard.wait_for_metric("policy_reloads_total success", before + 1.0);
    };
    let edit =
        |flags: &str| lab.kubectl("alice", &format!("{SET_POD_ENI} --dry-run=server {flags}"));
    let counted = |action: &str| {
        guard.metric(&format!(
            r#"findings_total owned-field vpc-cni dry_run="true" {action}"#
        ))
    };
    edit("").warned("owned-field", POD_ENI);
    under("mode: audit");
    edit("").silent();
    under("mode: disabled");
    edit("").silent();
    under("mode: audit\nrules: {owned-field: enforce}\naddons: {vpc-cni: {mode: warn}}");
    edit("").denied("owned-field", POD_ENI);
    assert_eq!(["warned", "audited", "denied"].map(counted), [1.0; 3]);

    under(
        r#"
mode: enforce
ignore:
  - {kind: DaemonSet, paths: ['.spec.template.spec.containers[name="aws-node"].env[name="WARM_*"]']}
  - {keyPrefixes: [app.kubernetes.io/]}
  - {name: coredns, expires: 2020-01-01}
exemptions:
  - {groups: [sre], rules: [owned-field], expires: 2999-01-01}
  - {groups: [contractors], expires: 2020-01-01}
awsAuth:
  accessEntries: ["arn:aws:iam::*:role/migrated"]
  keys: {mapUsers: {managers: [people], users: ["ci:*"]}}
"#,
    );
    lab.kubectl("alice", "set env ds/aws-node -c aws-node WARM_ENI_TARGET=2")
        .silent();
    lab.kubectl(
        "alice",
        "label ds aws-node app.kubernetes.io/instance=mine --overwrite",
    )
    .silent();
    lab.kubectl("alice", "label cm coredns k8s-app-")
        .denied("owned-field", ".metadata.labels.k8s-app");
    edit("--as-group=sre").silent();
    edit("--as-group=contractors --as-group=eks:kube-proxy-windows").denied("owned-field", POD_ENI);
    lab.kubectl("alice", "delete ds aws-node --as-group=sre")
        .denied("owned-object", "aws-node");

    lab.apply(
        &aws_auth(json!({"mapRoles": [node("migrated")]})),
        "cluster",
        "ci:main",
    )
    .silent();
    let users = aws_auth(json!({"mapUsers": [person("ann")]}));
    lab.apply(&users, "people", "alice")
        .denied("aws-auth-key", ".data.mapUsers");
    lab.apply(&users, "other", "ci:main")
        .denied("aws-auth-key", ".data.mapUsers");
    lab.apply(&users, "people", "ci:main").silent();
    lab.apply(&aws_auth(json!({"mapRoles": []})), "cluster", "ci:main")
        .silent();
    under("mode: enforce\nawsAuth: {authenticationMode: API}");
    lab.kubectl("alice", "delete cm aws-auth")
        .warned("aws-auth-lockout", "no effect");

    // AWS's own guide applies aws-auth and then edits it. CDK applies it too, and means to keep it.
    under("mode: enforce");
    let mut applied = aws_auth(json!({"mapRoles": [node("nodes")]}));
    let edited = aws_auth(json!({"mapRoles": [node("nodes"), role("dev", "developers")]}));
    lab.update(&applied, "kubectl-client-side-apply", "alice")
        .silent();
    lab.update(&edited, "kubectl-edit", "alice")
        .warned("aws-auth-key", ".data.mapRoles");
    applied["metadata"]["labels"] = json!({"aws.cdk.eks/prune-c8": ""});
    lab.update(&applied, "kubectl-client-side-apply", "cdk")
        .silent();
    lab.update(&edited, "kubectl-edit", "alice")
        .denied("aws-auth-key", ".data.mapRoles")
        .prints(403, &["AWS CDK"]);
    lab.apply(&edited, "kubectl", "alice").silent();
    lab.update(&applied, "kubectl-client-side-apply", "cdk")
        .denied("aws-auth-key", ".data.mapRoles");
}
