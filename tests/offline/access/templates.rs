//! CloudFormation, CDK, Cloud Control and eksctl, with `--aws`.

use super::*;

fn template(resources: Value) -> String {
    json!({"Resources": resources}).to_string()
}

fn entry_resource(principal: Value, is_admin: bool) -> Value {
    let policies = is_admin.then(
        || json!([{"PolicyArn": policy_arn("ClusterAdmin"), "AccessScope": {"Type": "cluster"}}]),
    );
    json!({"Type": "AWS::EKS::AccessEntry", "Properties": {"ClusterName": "lab", "PrincipalArn": principal, "AccessPolicies": policies}})
}

fn of_stack(logical_id: &str, mut entry: Entry) -> Entry {
    entry.tags.insert(
        "aws:cloudformation:stack-name".to_owned(),
        "Access".to_owned(),
    );
    entry.tags.insert(
        "aws:cloudformation:logical-id".to_owned(),
        logical_id.to_owned(),
    );
    entry
}

#[test]
fn every_form_of_the_switch_is_refused_alone_and_passes_with_its_entry() {
    let in_templates = [
        json!({"Type": "AWS::EKS::Cluster", "Properties": {"Name": "lab", "AccessConfig": {"AuthenticationMode": "API"}}}),
        json!({"Type": "Custom::AWSCDK-EKS-Cluster", "Properties": {"Config": {"accessConfig": {"authenticationMode": "API"}}}}),
    ]
    .map(|cluster| (template(json!({"Cluster": cluster})), template(json!({"Cluster": cluster, "Admin": entry_resource(arn("role/admin").into(), true)}))));
    let awscc = |mode: &str| json!({"name": "lab", "access_config": {"authentication_mode": mode}});
    let switch = resource_change("awscc_eks_cluster.this", awscc(BOTH), awscc("API"));
    let policies =
        json!([{"policy_arn": policy_arn("ClusterAdmin"), "access_scope": {"type": "cluster"}}]);
    let entry = resource_change(
        "awscc_eks_access_entry.admin",
        Value::Null,
        json!({"cluster_name": "lab", "principal_arn": arn("role/admin"), "access_policies": policies}),
    );
    let eksctl = |entries: Value| {
        let access = json!({"authenticationMode": "API", "accessEntries": entries});
        json!({"apiVersion": "eksctl.io/v1alpha5", "kind": "ClusterConfig", "metadata": {"name": "lab"}, "accessConfig": access}).to_string()
    };
    let policies =
        json!([{"policyARN": policy_arn("ClusterAdmin"), "accessScope": {"type": "cluster"}}]);
    let others = [
        (
            plan_of(std::slice::from_ref(&switch)),
            plan_of(&[switch, entry]),
        ),
        (
            eksctl(json!([])),
            eksctl(json!([{"principalARN": arn("role/admin"), "accessPolicies": policies}])),
        ),
    ];
    let cluster = Cluster::mapping(&[node("nodes"), admin_role()]);
    for (alone, whole) in in_templates.into_iter().chain(others) {
        cluster
            .check_with(&alone, "--aws")
            .prints(1, &["[access-lockout]", "role/admin"]);
        assert_passes_with_advice_on_the_order(cluster.check_with(&whole, "--aws"));
    }
}

#[test]
fn a_reference_is_matched_by_its_name_its_logical_id_or_the_tags() {
    let cluster = Cluster::mapping(&[admin_role(), role("Stack-Ops1A-x7", "system:masters")]);
    let check = |principal: Value, flags: &str| {
        cluster.check_with(
            &template(json!({"This": entry_resource(principal, false)})),
            &format!("--aws {flags}"),
        )
    };
    let named = |name: &str| json!({"Fn::Sub": format!("arn:${{AWS::Partition}}:iam::${{AWS::AccountId}}:role/{name}")});
    check(named("admin"), "").prints(1, &["role/admin", "system:masters"]);
    assert_passes_without_a_finding(check(named("new"), ""));
    check(json!({"Fn::GetAtt": ["Ops1A", "Arn"]}), "").prints(1, &["Stack-Ops1A-x7"]);
    let other = json!({"Fn::GetAtt": ["Ci", "Arn"]});
    check(other.clone(), "").prints(2, &["Unresolved: Ci.Arn"]);
    check(other.clone(), &format!("--resolve Ci={}", arn("role/ci"))).succeeded();
    cluster
        .eks
        .state()
        .access
        .entries
        .insert(arn("role/ci"), of_stack("This", administrator()));
    check(other, "").prints(0, &["takes access from", "role/ci"]);
}

#[test]
fn the_tags_show_an_entry_that_has_left_its_stack_or_is_not_its_own() {
    let cluster = Cluster::mapping(&[])
        .with("ci", of_stack("Ci", administrator()))
        .with(
            "karpenter",
            of_stack("Karpenter", Entry::of_type("EC2_LINUX")),
        );
    let ci = entry_resource(arn("role/ci").into(), true);
    let for_nodes = |name: &str, entry_type: &str| json!({"Type": "AWS::EKS::AccessEntry", "Properties": {"PrincipalArn": arn(name), "Type": entry_type}});
    let karpenter = for_nodes("role/karpenter", "EC2_LINUX");
    let check = |resources: Value, flags: &str| {
        cluster.check_with(&template(resources), &format!("--aws {flags}"))
    };
    assert_passes_without_a_finding(check(json!({"Ci": ci, "Karpenter": karpenter}), ""));
    check(json!({"Ci": ci}), "")
        .prints(1, &["Karpenter: deleting the access entry", "a node role"]);
    check(
        json!({"Ci": ci, "Karpenter": karpenter}),
        "--skip Karpenter",
    )
    .succeeded();
    let unrelated = json!({"Queue": {"Type": "AWS::SQS::Queue"}});
    check(unrelated.clone(), "").prints(0, &["Nothing guarded"]);
    check(unrelated, "--stack Access").prints(1, &["the last administrator", "a node role"]);
    check(json!({"Ci": ci, "Renamed": karpenter}), "")
        .prints(1, &["exists under the logical id Karpenter"]);
    check(
        json!({"Ci": ci, "Karpenter": for_nodes("role/karpenter", "STANDARD")}),
        "",
    )
    .prints(1, &["a type cannot be changed"]);
    check(
        json!({"Ci": ci, "Karpenter": karpenter, "Nodes": for_nodes("role/nodes", "EC2_LINUX")}),
        "",
    )
    .prints(1, &["outside this stack"]);
}
