//! Plans, with `--aws`.

use insta::assert_snapshot;

use super::*;

#[test]
fn each_plan_of_the_real_aws_provider_gets_its_verdict_with_and_without_aws() {
    let cluster = Cluster::mapping(&[admin_role()]);
    let mut printed = String::new();
    for (name, with_aws, without_aws) in [
        ("mode-api", 1, 2),
        ("mode-api-with-entries", 0, 0),
        ("cluster-replaced", 1, 1),
        ("entry-bare", 1, 1),
        ("entry-destroyed", 1, 1),
        ("entry-replaced", 0, 0),
        ("entry-renamed", 1, 1),
        ("entry-moved", 0, 0),
        ("entry-of-new-role", 0, 0),
        ("entry-of-unknown-role", 2, 2),
    ] {
        let plan = recorded_plan(name).to_string();
        printed += &format!(
            "# {name}\n{}\n",
            cluster
                .check_with(&plan, "--aws")
                .prints(with_aws, &[])
                .body
        );
        cluster.check_with(&plan, "").prints(without_aws, &[]);
    }
    assert_snapshot!(printed);
    let resolve = |name: &str| {
        format!(
            "--aws --resolve aws_eks_access_entry.ci.principal_arn={}",
            arn(name)
        )
    };
    let plan = recorded_plan("entry-of-unknown-role").to_string();
    cluster.check_with(&plan, &resolve("role/ci")).succeeded();
    cluster
        .check_with(&plan, &resolve("role/admin"))
        .prints(1, &["system:masters"]);
}

#[test]
fn the_switch_names_each_mapping_with_no_equal_entry_and_passes_with_them() {
    let cluster = Cluster::mapping(&[node("nodes"), node("karpenter"), admin_role(), dev_role()])
        .with("dev", Entry::for_user("dev", &["viewers"]));
    let switch = mode_change(BOTH, "API");
    let refused = cluster.check(std::slice::from_ref(&switch)).prints(
        1,
        &[
            "role/karpenter, a node role",
            "role/admin, the last administrator",
            "lacks the group developers",
        ],
    );
    assert!(!refused.body.contains("role/nodes"), "{}", refused.body);
    let update = resource_change(
        "aws_eks_access_entry.dev",
        entry_attributes("dev", "STANDARD", &["viewers"]),
        entry_attributes("dev", "STANDARD", &["viewers", "developers"]),
    );
    assert_passes_with_advice_on_the_order(cluster.check(&[
        associate("admin", "ClusterAdmin", "cluster"),
        switch,
        create_entry("karpenter", "EC2_LINUX", &[]),
        create_entry("admin", "STANDARD", &[]),
        update,
    ]));
}

#[test]
fn a_new_entry_must_grant_what_the_mapping_does() {
    let mut windows = node("windows");
    windows["groups"] = json!(["system:nodes", "eks:kube-proxy-windows"]);
    let by_name = json!({"rolearn": arn("role/emr"), "username": "emr"});
    let cluster = Cluster::mapping(&[
        node("karpenter"),
        windows,
        by_name,
        admin_role(),
        dev_role(),
    ]);
    cluster
        .eks
        .state()
        .access
        .fargate_profiles
        .insert("jobs".to_owned(), arn("role/jobs"));
    for (changes, says) in [
        (
            vec![create_entry("karpenter", "STANDARD", &[])],
            "the entry needs type EC2_LINUX",
        ),
        (
            vec![create_entry("windows", "EC2_LINUX", &[])],
            "the entry needs type EC2_WINDOWS",
        ),
        (
            vec![create_entry("jobs", "EC2_LINUX", &[])],
            "give the entry type FARGATE_LINUX",
        ),
        (
            vec![create_entry("dev", "EC2_LINUX", &[])],
            "would sign in as a node",
        ),
        (
            vec![create_entry("dev", "STANDARD", &["viewers"])],
            "the group developers",
        ),
        (
            vec![create_entry("emr", "STANDARD", &[])],
            "would lose the username emr",
        ),
        (
            vec![
                create_entry("admin", "STANDARD", &[]),
                associate("admin", "ClusterAdmin", "namespace"),
            ],
            "system:masters",
        ),
        (
            vec![
                create_entry("admin", "STANDARD", &[]),
                associate("admin", "Admin", "cluster"),
            ],
            "system:masters",
        ),
    ] {
        cluster
            .check(&changes)
            .prints(1, &["[access-lockout]", says]);
    }
    cluster
        .check(&[create_entry("dev", "STANDARD", &["developers"])])
        .prints(0, &["would lose the username dev", "advice"]);
    assert_passes_without_a_finding(cluster.check(&[create_entry("stranger", "STANDARD", &[])]));
    assert_passes_without_a_finding(cluster.in_mode("API").check(&[create_entry(
        "admin",
        "STANDARD",
        &[],
    )]));
}

#[test]
fn what_eks_refuses_would_fail() {
    let mut replacement = destroy_entry("nodes", "EC2_LINUX");
    replacement["change"]["after"] = replacement["change"]["before"].clone();
    replacement["change"]["actions"] = json!(["create", "delete"]);
    let import = format!(
        "  import {{\n    to = aws_eks_access_entry.nodes\n    id = \"lab:{}\"",
        arn("role/nodes")
    );
    for (mode, change, says) in [
        (
            BOTH,
            create_entry("nodes", "EC2_LINUX", &[]),
            import.as_str(),
        ),
        (BOTH, replacement, "creates the new entry first"),
        (BOTH, mode_change(BOTH, "CONFIG_MAP"), "never moves it back"),
        ("API", mode_change("API", BOTH), "never moves it back"),
        (
            "CONFIG_MAP",
            mode_change("CONFIG_MAP", "API"),
            "one step at a time",
        ),
        (
            "CONFIG_MAP",
            create_entry("dev", "STANDARD", &[]),
            "In authentication mode CONFIG_MAP",
        ),
        (
            BOTH,
            create_entry("dev", "STANDARD", &["system:masters"]),
            "Associate AmazonEKSClusterAdminPolicy",
        ),
        (
            BOTH,
            create_entry("more", "EC2_LINUX", &["ops"]),
            "takes no username",
        ),
        (
            BOTH,
            associate("nodes", "View", "cluster"),
            "takes no username",
        ),
        (
            BOTH,
            associate("dev", "View", "cluster"),
            "has no access entry",
        ),
    ] {
        Cluster::mapping(&[])
            .in_mode(mode)
            .check(&[change])
            .prints(1, &["would fail", says]);
    }
    let together = [
        create_entry("nodes", "EC2_LINUX", &[]),
        mode_change("CONFIG_MAP", BOTH),
    ];
    assert_passes_with_advice_on_the_order(
        Cluster::mapping(&[node("nodes")])
            .in_mode("CONFIG_MAP")
            .check(&together),
    );
}

#[test]
fn a_node_entry_may_go_if_a_mapping_takes_over_or_its_nodes_go_too() {
    let destroy = [destroy_entry("nodes", "EC2_LINUX")];
    assert_passes_without_a_finding(Cluster::mapping(&[node("nodes")]).check(&destroy));
    Cluster::mapping(&[node("nodes")])
        .in_mode("API")
        .check(&destroy)
        .prints(1, &["node group main"]);
    Cluster::mapping(&[role("nodes", "viewers")])
        .check(&destroy)
        .prints(1, &["NotReady"]);

    let cluster = Cluster::mapping(&[]).with("own", Entry::of_type("EC2_LINUX"));
    let group = json!({"cluster_name": "lab", "node_group_name": "main", "node_role_arn": arn("role/nodes")});
    let with_nodes = [
        destroy[0].clone(),
        resource_change("aws_eks_node_group.main", group, Value::Null),
    ];
    assert_passes_without_a_finding(cluster.check(&with_nodes));
    cluster
        .eks
        .state()
        .access
        .node_groups
        .insert("other".to_owned(), arn("role/nodes"));
    cluster
        .check(&with_nodes)
        .prints(1, &["the role of node group other"]);

    let self_managed = [
        destroy_entry("own", "EC2_LINUX"),
        resource_change(
            "aws_iam_role.own",
            json!({"name": "own", "arn": arn("role/own")}),
            Value::Null,
        ),
        resource_change("aws_autoscaling_group.own", json!({}), Value::Null),
    ];
    assert_passes_without_a_finding(cluster.check(&self_managed));
    cluster
        .check(&self_managed[..2])
        .prints(1, &["role/own, a node role"]);
    let whole = [
        destroy[0].clone(),
        resource_change("aws_eks_cluster.this", json!({"name": "lab"}), Value::Null),
    ];
    assert_passes_without_a_finding(cluster.check(&whole));
}

#[test]
fn a_persons_loss_is_advice_unless_they_are_the_caller_protected_or_the_last_administrator() {
    let cluster = Cluster::mapping(&[])
        .with("ci", administrator())
        .with("team/dev", Entry::for_user("dev", &["developers"]));
    let plan = plan_of(&[destroy_entry("dev", "STANDARD")]);
    cluster
        .check_with(&plan, "--aws")
        .prints(0, &["role/team/dev", "could no longer sign in", "advice"]);
    cluster
        .check_with(
            &plan,
            "--aws --as arn:aws:sts::111122223333:assumed-role/dev/run-1",
        )
        .prints(1, &["the caller"]);
    let with_policy = |policy: &str| {
        let file = file_holding(policy);
        cluster.check_with(&plan, &format!("--aws --policy {}", file.path().display()))
    };
    with_policy("awsAuth: {protect: ['arn:aws:iam::*:role/dev']}")
        .prints(1, &["which the policy protects"]);
    assert_passes_without_a_finding(with_policy("rules: {access-lockout: disabled}"));

    let narrow = resource_change(
        "aws_eks_access_policy_association.ci",
        association_attributes("ci", "ClusterAdmin", "cluster"),
        association_attributes("ci", "ClusterAdmin", "namespace"),
    );
    for change in [
        destroy_entry("ci", "STANDARD"),
        disassociate_admin("ci"),
        narrow,
    ] {
        cluster
            .check(std::slice::from_ref(&change))
            .prints(1, &["role/ci, the last administrator"]);
        cluster
            .check(&[change, associate("dev", "ClusterAdmin", "cluster")])
            .prints(0, &["role/ci, an administrator"]);
    }
    let overridden = Cluster::mapping(&[admin_role()]).with("ci", administrator());
    overridden
        .check(&[disassociate_admin("ci")])
        .prints(0, &["advice"]);
    overridden
        .with("admin", Entry::of_type("STANDARD"))
        .check(&[disassociate_admin("ci")])
        .prints(1, &["the last administrator"]);
}

#[test]
fn a_write_to_aws_auth_is_judged_with_the_entries() {
    let all = [node("nodes"), admin_role(), dev_role()];
    let cluster = Cluster::mapping(&all);
    cluster
        .check(&[mappings_change(&all, &all[1..])])
        .succeeded();
    cluster
        .check(&[
            mappings_change(&all, &all[1..]),
            destroy_entry("nodes", "EC2_LINUX"),
        ])
        .prints(1, &["node group main"]);
    let without_admin = [mappings_change(&all, &[node("nodes"), dev_role()])];
    cluster
        .check(&without_admin)
        .prints(1, &["role/admin, the last administrator"]);
    assert_passes_without_a_finding(cluster.with("ci", administrator()).check(&without_admin));
}

#[test]
fn an_entry_dies_with_its_role_and_its_policies_die_with_it() {
    let replacing = |mut change: Value| {
        change["change"]["actions"] = json!(["delete", "create"]);
        change
    };
    let kept =
        |address: &str, attributes: Value| resource_change(address, attributes.clone(), attributes);
    let cluster = Cluster::mapping(&[]).with("ci", administrator());
    let role = replacing(kept(
        "aws_iam_role.ci",
        json!({"name": "ci", "arn": arn("role/ci")}),
    ));
    let entry = kept(
        "aws_eks_access_entry.ci",
        entry_attributes("ci", "STANDARD", &[]),
    );
    let policy = kept(
        "aws_eks_access_policy_association.ci",
        association_attributes("ci", "ClusterAdmin", "cluster"),
    );
    cluster
        .check(&[role.clone(), entry.clone(), policy.clone()])
        .prints(1, &["the role is destroyed", "-replace"]);
    let mut entry = replacing(entry);
    entry["change"]["after_unknown"] = json!({"principal_arn": true});
    cluster
        .check(&[role.clone(), entry.clone(), policy.clone()])
        .prints(1, &["would lose AmazonEKSClusterAdminPolicy"]);
    assert_passes_without_a_finding(cluster.check(&[role, entry, replacing(policy)]));
}

#[test]
fn only_the_entries_that_bear_on_the_verdict_are_described() {
    let mut cluster = Cluster::mapping(&[node("nodes"), dev_role()])
        .with("ci", administrator())
        .with("zed", administrator());
    for number in 0..3000 {
        cluster = cluster.with(&format!("person-{number}"), Entry::of_type("STANDARD"));
    }
    cluster
        .check(&[destroy_entry("ci", "STANDARD"), mode_change(BOTH, "API")])
        .prints(1, &["role/ci, an administrator", "role/dev"]);
    assert_eq!(cluster.count_calls("eks:DescribeAccessEntry"), 3);
    assert_eq!(cluster.count_calls("eks:ListAssociatedAccessPolicies"), 2);
}

#[test]
fn a_refused_call_is_named_and_gives_no_verdict() {
    for action in [
        "eks:DescribeCluster",
        "eks:ListAccessEntries",
        "eks:DescribeAccessEntry",
        "eks:ListAssociatedAccessPolicies",
        "eks:ListNodegroups",
    ] {
        let cluster = Cluster::mapping(&[admin_role()]).with("admin", administrator());
        cluster.eks.state().denied.insert(action);
        let plan = plan_of(&[mode_change(BOTH, "API")]);
        for command in [
            "check --aws --cluster lab --against",
            "aws-auth ready --aws --cluster lab -f",
            "scan --aws --cluster lab -f",
        ] {
            assert_eq!(cluster.run(command, &plan).prints(2, &[action]).body, "");
        }
    }
}

#[test]
fn another_clusters_entries_are_not_checked_and_a_new_clusters_need_no_word() {
    let mut elsewhere = create_entry("admin", "STANDARD", &[]);
    elsewhere["change"]["after"]["cluster_name"] = json!("other");
    let cluster = Cluster::mapping(&[admin_role()]);
    cluster
        .check(std::slice::from_ref(&elsewhere))
        .prints(2, &["It is for the cluster other"]);
    let new_cluster = resource_change(
        "aws_eks_cluster.other",
        Value::Null,
        json!({"name": "other"}),
    );
    cluster
        .check(&[elsewhere, new_cluster])
        .prints(0, &["Nothing guarded"]);
}
