//! Plans and templates that are judged by what they show themselves.

use super::*;

fn check(cluster: &Cluster, changes: &[Value]) -> Outcome {
    let outcome = cluster.check_with(&plan_of(changes), "");
    assert!(cluster.eks.state().actions.is_empty());
    outcome
}

#[test]
fn the_switch_goes_by_the_entries_in_the_state() {
    let cluster = Cluster::mapping(&[node("nodes"), dev_role()]);
    let kept = |name: &str, entry_type: &str, groups: &[&str]| {
        let attributes = entry_attributes(name, entry_type, groups);
        resource_change(
            &format!("aws_eks_access_entry.{name}"),
            attributes.clone(),
            attributes,
        )
    };
    let (switch, nodes) = (mode_change(BOTH, "API"), kept("nodes", "EC2_LINUX", &[]));
    check(&cluster, &[switch.clone(), nodes.clone()]).prints(2, &["role/dev", "Pass --aws"]);
    check(
        &cluster,
        &[
            switch.clone(),
            nodes.clone(),
            kept("dev", "STANDARD", &["viewers"]),
        ],
    )
    .prints(1, &["the group developers"]);
    assert_passes_without_a_finding(check(
        &cluster,
        &[switch, nodes, kept("dev", "STANDARD", &["developers"])],
    ));
}

#[test]
fn a_mapping_takes_over_only_if_the_state_shows_the_mode() {
    let cluster = Cluster::mapping(&[node("nodes")]);
    let destroy = destroy_entry("nodes", "EC2_LINUX");
    check(&cluster, std::slice::from_ref(&destroy))
        .prints(2, &["still reads aws-auth", "Pass --aws"]);
    assert_passes_without_a_finding(check(&cluster, &[destroy.clone(), mode_change(BOTH, BOTH)]));
    check(&cluster, &[destroy, mode_change("API", "API")]).prints(1, &["a node role"]);
    check(&cluster, &[destroy_entry("dev", "STANDARD")]).prints(0, &["advice"]);
}

#[test]
fn another_administrator_or_an_entry_of_eks_may_be_outside_the_state() {
    let changes = [disassociate_admin("ci"), mode_change(BOTH, BOTH)];
    check(&Cluster::mapping(&[]), &changes).prints(2, &["the only administrator", "Pass --aws"]);
    check(&Cluster::mapping(&[admin_role()]), &changes).prints(0, &["advice"]);
    let group = json!({"cluster_name": "lab", "node_group_name": "main", "node_role_arn": arn("role/nodes")});
    let changes = [
        create_entry("nodes", "EC2_LINUX", &[]),
        resource_change("aws_eks_node_group.main", group.clone(), group),
    ];
    check(&Cluster::mapping(&[]), &changes)
        .prints(2, &["EKS usually makes the entry for node group main"]);
}

#[test]
fn a_template_shows_neither_the_mode_nor_what_an_entry_gives_now() {
    let template = |properties: Value| json!({"Resources": {"This": properties}}).to_string();
    let in_mode = |mode: &str| {
        template(
            json!({"Type": "AWS::EKS::Cluster", "Properties": {"AccessConfig": {"AuthenticationMode": mode}}}),
        )
    };
    let cluster = Cluster::mapping(&[admin_role()]);
    cluster
        .check_with(&in_mode("API"), "")
        .prints(2, &["role/admin", "Pass --aws"]);
    cluster.check_with(&in_mode("CONFIG_MAP"), "").succeeded();
    let entry = template(
        json!({"Type": "AWS::EKS::AccessEntry", "Properties": {"PrincipalArn": arn("role/ci")}}),
    );
    cluster.check_with(&entry, "").succeeded();
    cluster
        .check_with(&entry, &format!("--as {}", arn("role/ci")))
        .prints(2, &["what the entry gives now"]);
    Cluster::mapping(&[])
        .check_with(&entry, "")
        .prints(2, &["what the entry gives now"]);
}
