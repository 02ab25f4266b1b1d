//! Each mode and each key of the policy, given to a guard that is already running.

use serde_json::json;

use crate::edits::*;
use crate::lab::*;
use crate::story::{play_on, stories};

#[test]
fn each_mode_and_policy_key_takes_effect_live() {
    let stories = stories![
        the_default_mode_warns,
        audit_counts_a_finding_in_silence,
        disabled_finds_nothing,
        a_rules_mode_outranks_an_addons_and_the_global_one,
        an_addon_that_the_policy_does_not_name_is_counted_as_other,
        ignored_paths_and_keys_pass,
        an_expired_ignore_covers_nothing,
        an_exemption_covers_its_groups_for_its_rules,
        an_expired_exemption_and_an_eks_group_cover_nobody,
        the_exemption_that_a_restore_is_told_of_lets_it_through,
        a_pinned_key_needs_both_its_manager_and_its_user,
        a_mapping_with_an_access_entry_may_be_dropped,
        in_api_mode_aws_auth_gets_only_advice,
        an_edit_after_kubectl_apply_gets_advice,
        an_edit_after_cdk_is_refused,
        cdk_may_not_take_a_key_from_an_applier,
    ];
    play_on(&Lab::start(), stories);
}

/// A guard that started with an empty policy, and has since loaded this one.
fn guard_reloaded_with(lab: &Lab, policy: &str) -> Guard {
    let guard = lab.guard("{}");
    lab.file("policy.yaml", policy);
    guard.wait_for_metric("policy_reloads_total success", 1.0);
    guard
}

fn dry_run_edit(lab: &Lab, flags: &str) -> Outcome {
    lab.kubectl("alice", &format!("{SET_POD_ENI} --dry-run=server {flags}"))
}

/// The guard has counted one finding in all: that of [`dry_run_edit`], with this action.
#[track_caller]
fn assert_counted_once_as(guard: &Guard, action: &str) {
    let series = format!(r#"findings_total owned-field vpc-cni dry_run="true" {action}"#);
    assert_eq!(guard.metric(&series), 1.0);
    assert_eq!(guard.metric("findings_total"), 1.0);
}

fn the_default_mode_warns(lab: &Lab) {
    let guard = lab.guard("{}");
    dry_run_edit(lab, "").warned("owned-field", POD_ENI);
    assert_counted_once_as(&guard, "warned");
}

fn audit_counts_a_finding_in_silence(lab: &Lab) {
    let guard = guard_reloaded_with(lab, "mode: audit");
    dry_run_edit(lab, "").silent();
    assert_counted_once_as(&guard, "audited");
}

fn disabled_finds_nothing(lab: &Lab) {
    let guard = guard_reloaded_with(lab, "mode: disabled");
    dry_run_edit(lab, "").silent();
    assert_eq!(guard.metric("findings_total"), 0.0);
}

fn a_rules_mode_outranks_an_addons_and_the_global_one(lab: &Lab) {
    let policy = "{mode: audit, rules: {owned-field: enforce}, addons: {vpc-cni: {mode: warn}}}";
    let guard = guard_reloaded_with(lab, policy);
    dry_run_edit(lab, "").denied("owned-field", POD_ENI);
    assert_counted_once_as(&guard, "denied");
}

fn an_addon_that_the_policy_does_not_name_is_counted_as_other(lab: &Lab) {
    let guard = guard_reloaded_with(lab, crate::scenarios::POLICY);
    let level = |namespace, level| config_map(namespace, "app", json!({"level": level}));
    let mut unknown = level("default", "1");
    unknown["metadata"]["labels"] = json!({"app.kubernetes.io/name": "some-agent"});
    lab.reinstall(&unknown);
    lab.apply(&level("platform", "1"), "argocd-controller", "argo:main")
        .silent();

    for namespace in ["default", "platform"] {
        lab.update(&level(namespace, "2"), "k9s", "alice")
            .denied("owned-field", ".data.level");
    }
    dry_run_edit(lab, "").denied("owned-field", POD_ENI);
    let as_other = guard.metric(r#"findings_total addon="other" action="denied""#);
    assert_eq!(as_other, 1.0);
}

/// An enforcing guard with ignores, exemptions and a pin, some of which have expired.
fn guard_with_exceptions(lab: &Lab) -> Guard {
    let policy = json!({
        "mode": "enforce",
        "ignore": [
            {"kind": "DaemonSet", "paths": [env_item("WARM_*")]},
            {"keyPrefixes": ["app.kubernetes.io/"]},
            {"name": "coredns", "expires": date_in(-30)},
        ],
        "exemptions": [
            {"groups": ["sre"], "rules": ["owned-field"], "expires": date_in(30)},
            {"groups": ["contractors"], "expires": date_in(-30)},
        ],
        "awsAuth": {
            "accessEntries": ["arn:aws:iam::*:role/migrated"],
            "keys": {"mapUsers": {"managers": ["people"], "users": ["ci:*"]}},
        },
    });
    guard_reloaded_with(lab, &serde_saphyr::to_string(&policy).unwrap())
}

fn ignored_paths_and_keys_pass(lab: &Lab) {
    let _guard = guard_with_exceptions(lab);
    set_env(lab, "alice", "WARM_ENI_TARGET=2").silent();
    let relabel = "label ds aws-node app.kubernetes.io/instance=mine --overwrite";
    lab.kubectl("alice", relabel).silent();
}

fn an_expired_ignore_covers_nothing(lab: &Lab) {
    let _guard = guard_with_exceptions(lab);
    lab.kubectl("alice", "label cm coredns k8s-app-")
        .denied("owned-field", ".metadata.labels.k8s-app");
}

fn an_exemption_covers_its_groups_for_its_rules(lab: &Lab) {
    let _guard = guard_with_exceptions(lab);
    dry_run_edit(lab, "--as-group=sre").silent();
    lab.kubectl("alice", "delete ds aws-node --as-group=sre")
        .denied("owned-object", AWS_NODE);
}

fn an_expired_exemption_and_an_eks_group_cover_nobody(lab: &Lab) {
    let _guard = guard_with_exceptions(lab);
    let groups = "--as-group=contractors --as-group=eks:kube-proxy-windows";
    dry_run_edit(lab, groups).denied("owned-field", POD_ENI);
}

fn the_exemption_that_a_restore_is_told_of_lets_it_through(lab: &Lab) {
    const VELERO: &str = "system:serviceaccount:velero:velero";
    let guard = lab.guard("mode: enforce");
    let url = url_of(&addon("ConfigMap"));
    let backup = lab.get(&url).json();
    let entries = json!({"metadata": {"managedFields": backup["metadata"]["managedFields"]}});
    // As Velero does: create the object, and then patch its managedFields back.
    lab.remove(&url);
    lab.update(&addon("ConfigMap"), "velero-server", VELERO)
        .silent();
    let write_back = || {
        let headers = [MERGE_PATCH, ("User-Agent", "velero-server")];
        lab.call("PATCH", &url, VELERO, &headers, &entries)
    };
    let denial = write_back().denied("ownership-tamper", ".metadata.managedFields");

    let (_, from_exemption) = denial.message.split_once("restores, add ").unwrap();
    let (exemption, _) = from_exemption.split_once(" to `exemptions`").unwrap();
    lab.file(
        "policy.yaml",
        &format!("mode: enforce\nexemptions:\n  - {exemption}\n"),
    );
    guard.wait_for_metric("policy_reloads_total success", 1.0);
    write_back().silent();
    set_corefile(lab, "alice", "x").denied("owned-field", ".data.Corefile");
}

fn a_pinned_key_needs_both_its_manager_and_its_user(lab: &Lab) {
    let _guard = guard_with_exceptions(lab);
    apply_roles(lab, "cluster", &[node("nodes")]).silent();
    let users = map_users(&[person("ann")]);
    lab.apply(&users, "people", "alice")
        .denied("aws-auth-key", ".data.mapUsers");
    lab.apply(&users, "other", "ci:main")
        .denied("aws-auth-key", ".data.mapUsers");
    lab.apply(&users, "people", "ci:main").silent();
}

fn a_mapping_with_an_access_entry_may_be_dropped(lab: &Lab) {
    let _guard = guard_with_exceptions(lab);
    apply_roles(lab, "cluster", &[node("migrated")]).silent();
    apply_roles(lab, "cluster", &[]).silent();
}

fn in_api_mode_aws_auth_gets_only_advice(lab: &Lab) {
    let _guard = guard_reloaded_with(lab, "{mode: enforce, awsAuth: {authenticationMode: API}}");
    lab.apply(&map_users(&[person("ann")]), "people", "ci")
        .warned("aws-auth-suspect", &arn("user/ann"));
    lab.kubectl("alice", "delete cm aws-auth")
        .warned("aws-auth-lockout", &arn("user/ann"))
        .prints(0, &["no effect"]);
}

const CLIENT_SIDE_APPLY: &str = "kubectl-client-side-apply";

/// AWS's own guide applies aws-auth, and then edits it.
fn an_edit_after_kubectl_apply_gets_advice(lab: &Lab) {
    let _guard = guard_reloaded_with(lab, "mode: enforce");
    lab.update(&map_roles(&[node("nodes")]), CLIENT_SIDE_APPLY, "alice")
        .silent();
    edit_roles(lab, "alice", &[node("nodes"), dev_role()]).warned("aws-auth-key", ".data.mapRoles");
    // The key is now the editor's, so whoever applies next may have it.
    cdk_deploys(lab).silent();
}

/// CDK runs `kubectl apply` too, but means to keep what it applies. Only its label tells.
fn cdk_deploys(lab: &Lab) -> Outcome {
    let mut manifest = map_roles(&[node("nodes")]);
    manifest["metadata"]["labels"] = json!({"aws.cdk.eks/prune-c8": ""});
    lab.update(&manifest, CLIENT_SIDE_APPLY, "cdk")
}

fn an_edit_after_cdk_is_refused(lab: &Lab) {
    let _guard = guard_reloaded_with(lab, "mode: enforce");
    cdk_deploys(lab).silent();
    edit_roles(lab, "alice", &[node("nodes"), dev_role()])
        .denied("aws-auth-key", ".data.mapRoles")
        .prints(403, &["AWS CDK"]);
}

fn cdk_may_not_take_a_key_from_an_applier(lab: &Lab) {
    let _guard = guard_reloaded_with(lab, "mode: enforce");
    cdk_deploys(lab).silent();
    // This is how kubectl moves from client-side to server-side apply.
    lab.apply(&map_roles(&[node("nodes"), dev_role()]), "kubectl", "alice")
        .silent();
    cdk_deploys(lab).denied("aws-auth-key", ".data.mapRoles");
}
