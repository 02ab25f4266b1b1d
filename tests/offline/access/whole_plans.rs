//! Plans whose harm shows only when their resources are taken together.

use super::*;

fn with_actions(mut change: Value, actions: &[&str]) -> Value {
    change["change"]["actions"] = json!(actions);
    change
}

fn keep(address: &str, attributes: Value) -> Value {
    resource_change(address, attributes.clone(), attributes)
}

#[test]
fn a_mapping_that_the_switchs_own_plan_removes_still_needs_its_entry() {
    let all = [node("nodes"), node("karpenter"), dev_role()];
    let changes = [mappings_change(&all, &all[..1]), mode_change(BOTH, "API")];
    Cluster::mapping(&all).check(&changes).prints(
        1,
        &[
            "role/karpenter, a node role",
            "role/dev could no longer sign in",
        ],
    );
    Cluster::mapping(&[node("nodes"), node("karpenter"), dev_role()])
        .check_with(&plan_of(&changes), "")
        .prints(2, &["Pass --aws"]);
}

#[test]
fn an_association_that_is_created_before_it_is_destroyed_ends_up_gone() {
    let association = keep(
        "aws_eks_access_policy_association.ci",
        association_attributes("ci", "ClusterAdmin", "cluster"),
    );
    let cluster = Cluster::mapping(&[]).with("ci", administrator());
    cluster
        .check(&[with_actions(association.clone(), &["create", "delete"])])
        .prints(1, &["the last administrator"]);
    assert_passes_without_a_finding(
        cluster.check(&[with_actions(association, &["delete", "create"])]),
    );
}

#[test]
fn without_aws_neither_a_new_association_nor_a_replaced_entry_shows_what_is_there() {
    let cluster = Cluster::mapping(&[admin_role()]);
    let forgetful = plan_of(&[
        mode_change(BOTH, "API"),
        associate("admin", "ClusterAdmin", "cluster"),
    ]);
    cluster
        .check_with(&forgetful, "")
        .prints(2, &["role/admin", "Pass --aws"]);
    let replacement = with_actions(
        keep(
            "aws_eks_access_entry.ci",
            entry_attributes("ci", "STANDARD", &[]),
        ),
        &["delete", "create"],
    );
    cluster
        .check_with(
            &plan_of(&[replacement]),
            &format!("--as {}", arn("role/ci")),
        )
        .prints(2, &["what the entry gives now"]);
}

#[test]
fn a_destroyed_role_is_no_administrator() {
    let changes = [
        resource_change(
            "aws_iam_role.ci",
            json!({"name": "ci", "arn": arn("role/ci")}),
            Value::Null,
        ),
        keep(
            "aws_eks_access_entry.ci",
            entry_attributes("ci", "STANDARD", &[]),
        ),
    ];
    Cluster::mapping(&[])
        .with("ci", administrator())
        .check(&changes)
        .prints(1, &["the last administrator"]);
}

#[test]
fn an_unknown_that_comes_from_another_resource_is_neither_a_new_role_nor_empty() {
    let cluster = Cluster::mapping(&[admin_role(), dev_role()]);
    for attribute in ["principal_arn", "kubernetes_groups"] {
        let mut entry = create_entry("dev", "STANDARD", &[]);
        entry["change"]["after_unknown"] = json!({attribute: true});
        let mut plan: Value = serde_json::from_str(&plan_of(&[
            entry,
            resource_change("aws_iam_role.lambda", Value::Null, json!({})),
        ]))
        .unwrap();
        let block = json!({"address": "aws_eks_access_entry.dev", "expressions": {attribute: {"references": ["terraform_data.later"]}}});
        plan["configuration"] = json!({"root_module": {"resources": [block]}});
        cluster
            .check_with(&plan.to_string(), "--aws")
            .prints(2, &[&format!("Known only after apply: {attribute}")]);
    }
}

#[test]
fn neither_a_mapped_account_nor_a_stale_mapping_hides_a_wrong_type() {
    let cluster = Cluster::mapping(&[role("karpenter", "viewers")])
        .with("karpenter", Entry::of_type("EC2_LINUX"))
        .in_mode("API");
    let mut retyped = destroy_entry("karpenter", "EC2_LINUX");
    retyped["change"]["after"] = entry_attributes("karpenter", "STANDARD", &[]);
    cluster
        .check(&[with_actions(retyped, &["delete", "create"])])
        .prints(1, &["a node role"]);

    let mut cluster = Cluster::mapping(&[]);
    cluster.accounts.push(ACCOUNT);
    cluster
        .eks
        .state()
        .access
        .node_groups
        .insert("web".to_owned(), arn("role/web"));
    cluster
        .check(&[create_entry("web", "STANDARD", &[])])
        .prints(1, &["give the entry type EC2_LINUX"]);
}

#[test]
fn a_cluster_that_only_changes_its_address_is_replaced() {
    let cluster = json!({"name": "lab"});
    let changes = [
        resource_change("aws_eks_cluster.old", cluster.clone(), Value::Null),
        resource_change("aws_eks_cluster.new", Value::Null, cluster),
    ];
    Cluster::mapping(&[])
        .check(&changes)
        .prints(1, &["destroys the cluster", "`moved`"]);
}

#[test]
fn a_principal_or_a_username_that_eks_refuses_would_fail() {
    let cluster = Cluster::mapping(&[]);
    cluster
        .eks
        .state()
        .access
        .node_groups
        .insert("web".to_owned(), arn("role/eks/web"));
    let with = |attribute: &str, value: &str, entry_type: &str| {
        let mut entry = create_entry("a", entry_type, &[]);
        entry["change"]["after"][attribute] = json!(value);
        entry
    };
    for (entry, says) in [
        (
            create_entry("web", "EC2_LINUX", &[]),
            "as IAM has it: arn:aws:iam::111122223333:role/eks/web",
        ),
        (
            create_entry("AWSReservedSSO_Admin_1", "STANDARD", &[]),
            "with its path",
        ),
        (
            create_entry("AWSServiceRoleForEMR", "STANDARD", &[]),
            "or a service-linked role",
        ),
        (
            with(
                "principal_arn",
                "arn:aws:sts::111122223333:assumed-role/a/b",
                "STANDARD",
            ),
            "does not accept a session",
        ),
        (
            with("principal_arn", &arn("user/a"), "EC2_LINUX"),
            "For nodes it accepts only a role",
        ),
        (
            with("user_name", "a-{{SessionName}}", "STANDARD"),
            "only after a colon",
        ),
    ] {
        cluster.check(&[entry]).prints(1, &["would fail", says]);
    }
    cluster
        .check(&[
            create_entry("a", "STANDARD", &[]),
            with("tags", "", "STANDARD"),
        ])
        .prints(1, &["EKS takes only one"]);
}

#[test]
fn the_policies_of_all_administrators_may_not_change_their_addresses_at_once() {
    let cluster = Cluster::mapping(&[])
        .with("a", administrator())
        .with("b", administrator());
    let moving = |name: &str| {
        let mut create = associate(name, "ClusterAdmin", "cluster");
        create["address"] = json!(format!("aws_eks_access_policy_association.new_{name}"));
        [disassociate_admin(name), create]
    };
    cluster
        .check(&moving("a"))
        .prints(0, &["advice", "moved {"]);
    cluster
        .check(&[moving("a"), moving("b")].concat())
        .prints(1, &["the last administrator", "moved {"]);
}
