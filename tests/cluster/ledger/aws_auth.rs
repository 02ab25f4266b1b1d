//! Who owns each key of aws-auth, who added each mapping, and its earlier versions.

use serde_json::json;

use super::wait_for_event;
use crate::edits::*;
use crate::lab::*;
use crate::story::{play_on, stories};

#[test]
fn the_ledger_remembers_who_wrote_aws_auth() {
    let stories = stories![
        a_key_keeps_its_owner_after_eks_writes_it,
        an_owner_may_drop_an_editors_mapping_but_not_one_of_eks,
        going_back_to_the_owners_mappings_passes,
        the_author_of_a_mapping_that_is_older_than_the_guard_is_a_guess,
        a_dropped_mapping_of_eks_may_be_put_back_and_is_guarded_again,
        a_removed_node_mapping_is_reported,
        the_history_outlives_a_delete_and_restores_any_revision,
        what_is_no_longer_watched_is_no_longer_trusted,
    ];
    play_on(&Lab::start(), stories);
}

/// Terraform applies `nodes`, and then EKS adds `batch`.
fn terraform_and_then_eks_write(lab: &Lab) {
    apply_roles(lab, "Terraform", &[node("nodes")]).silent();
    lab.wait_for_guards();
    eks_writes_roles(lab, &[node("nodes"), node("batch")]).silent();
    lab.wait_for_guards();
}

fn add_dev_by_hand(lab: &Lab, user: &str) -> Outcome {
    edit_roles(lab, user, &[node("nodes"), node("batch"), dev_role()])
}

fn a_key_keeps_its_owner_after_eks_writes_it(lab: &Lab) {
    let _guard = lab.connected_guard("mode: enforce");
    terraform_and_then_eks_write(lab);
    add_dev_by_hand(lab, "alice")
        .denied("aws-auth-key", ".data.mapRoles")
        .prints(403, &["Terraform"]);
}

fn an_owner_may_drop_an_editors_mapping_but_not_one_of_eks(lab: &Lab) {
    let _guard = lab.connected_guard("mode: enforce");
    terraform_and_then_eks_write(lab);
    add_dev_by_hand(lab, SCENERY).succeeded();
    apply_roles(lab, "Terraform", &[node("nodes"), dev_role()])
        .denied("aws-auth-entry", &arn("role/batch"));
    apply_roles(lab, "Terraform", &[node("nodes"), node("batch")])
        .warned("aws-auth-entry", &arn("role/dev"));
}

fn the_author_of_a_mapping_that_is_older_than_the_guard_is_a_guess(lab: &Lab) {
    apply_roles(lab, "Terraform", &[node("karpenter")]).succeeded();
    next_second();
    eks_writes_roles(lab, &[node("karpenter"), node("nodes")]).succeeded();
    let _guard = lab.connected_guard("mode: enforce");
    eks_writes_roles(lab, &[node("karpenter"), node("nodes"), node("batch")]).silent();
    lab.wait_for_guards();
    lab.sh("fieldguard aws-auth show | grep probably")
        .prints(0, &["role/karpenter", "role/nodes"]);
    lab.sh("fieldguard aws-auth show | grep -v probably")
        .prints(0, &["role/batch", "EKS (vpcLambda)"]);
    lab.sh("fieldguard aws-auth history")
        .prints(0, &["the first version on record"]);
    apply_roles(lab, "Terraform", &[node("nodes"), node("batch")])
        .denied("aws-auth-entry", &arn("role/karpenter"))
        .prints(403, &["EKS, which probably added this mapping"]);
}

fn going_back_to_the_owners_mappings_passes(lab: &Lab) {
    let _guard = lab.connected_guard("mode: enforce");
    apply_roles(lab, "Terraform", &[node("nodes")]).silent();
    edit_roles(lab, SCENERY, &[node("nodes"), dev_role()]).succeeded();
    lab.wait_for_guards();
    edit_roles(lab, "alice", &[node("nodes")]).silent();
}

fn a_dropped_mapping_of_eks_may_be_put_back_and_is_guarded_again(lab: &Lab) {
    let _guard = lab.connected_guard("mode: enforce");
    terraform_and_then_eks_write(lab);
    lab.apply(&map_roles(&[node("nodes")]), "Terraform", SCENERY)
        .succeeded();
    lab.wait_for_guards();
    edit_roles(lab, "alice", &[node("nodes"), node("batch")])
        .warned("aws-auth-key", ".data.mapRoles");
    lab.wait_for_guards();
    apply_roles(lab, "Terraform", &[node("nodes")]).denied("aws-auth-entry", &arn("role/batch"));
}

fn a_removed_node_mapping_is_reported(lab: &Lab) {
    let _guard = lab.connected_guard("mode: enforce");
    terraform_and_then_eks_write(lab);
    eks_writes_roles(lab, &[node("nodes")]).silent();
    wait_for_event(lab, "NodeMappingRemoved", "role/batch");
}

fn the_history_outlives_a_delete_and_restores_any_revision(lab: &Lab) {
    let _guard = lab.connected_guard("mode: enforce");
    terraform_and_then_eks_write(lab);
    let third_revision = add_dev_by_hand(lab, SCENERY).succeeded().json();
    eks_writes_roles(lab, &[node("nodes"), dev_role()]).silent();
    lab.kubectl(EKS, "delete cm aws-auth").succeeded();
    wait_until_printed(lab, "fieldguard aws-auth history", "deleted");

    let history = lab.sh("fieldguard aws-auth history -o json").json()["history"].take();
    assert_eq!(history[1]["manager"], "vpcLambda");
    assert_eq!(history[1]["gained"], json!([arn("role/batch")]));
    assert_eq!(history[3]["lost"], json!([arn("role/batch")]));

    lab.sh("fieldguard aws-auth restore 3 | kubectl create -f -")
        .silent();
    let restored = lab.get(&url_of(&third_revision)).json();
    assert_eq!(restored["data"], third_revision["data"]);
    lab.sh("fieldguard aws-auth restore 99")
        .prints(2, &["no revision 99"]);
}

fn what_is_no_longer_watched_is_no_longer_trusted(lab: &Lab) {
    let guard = lab.connected_guard("mode: enforce");
    terraform_and_then_eks_write(lab);
    guard.wait_for_metric("aws_auth_mappings", 2.0);
    lab.file("policy.yaml", "{mode: enforce, namespaces: [platform]}");
    guard.wait_for_metric("aws_auth_mappings", 0.0);
    add_dev_by_hand(lab, "alice").silent();
}
