//! Writes to aws-auth.

use serde_json::{Value, json};

use super::assert_unguarded;
use crate::edits::*;
use crate::lab::*;
use crate::story::{Story, stories};

pub const STORIES: &[Story] = stories![
    a_hand_edit_of_an_owned_key_is_refused,
    removing_another_owners_key_is_refused,
    swapping_one_key_for_another_is_refused,
    an_owner_may_empty_its_own_key,
    dropping_the_last_node_mapping_is_refused,
    weakening_the_last_node_mapping_is_refused,
    deleting_aws_auth_is_refused,
    dropping_ones_own_mapping_is_refused,
    mending_a_duplicate_does_not_excuse_a_demotion,
    the_creator_must_stay_an_administrator,
    emptying_aws_auth_is_refused_as_a_delete_is,
    a_tab_that_would_lose_the_whole_key_is_refused,
    a_username_that_could_be_exempt_is_refused,
    a_role_with_a_path_gets_advice,
    a_look_alike_gets_advice,
    a_second_create_gets_the_api_servers_own_answer,
    a_mapping_that_eks_added_must_be_kept,
    anyone_may_let_locked_out_nodes_back_in,
    two_configurations_under_one_name_are_stopped,
    eksctl_on_windows_owns_nothing,
    pulumi_may_move_from_updates_to_applies,
];

/// Header names lose their case, so the A of canonicalArn is escaped.
const CANONICAL_ARN: &str = "Impersonate-Extra-canonical%41rn";

/// The manager `cluster` owns mapRoles, with nodes and an administrator. `people` owns mapUsers.
fn two_owners(lab: &Lab) {
    apply_roles(lab, "cluster", &[node("nodes"), admin_role()]).silent();
    lab.apply(&map_users(&[person("ann")]), "people", "ci")
        .silent();
    lab.wait_for_guards();
}

fn a_hand_edit_of_an_owned_key_is_refused(lab: &Lab) {
    two_owners(lab);
    edit_roles(lab, "alice", &[node("nodes"), admin_role(), dev_role()])
        .denied("aws-auth-key", ".data.mapRoles")
        .prints(403, &[r#""cluster""#, "role/dev"]);
}

fn removing_another_owners_key_is_refused(lab: &Lab) {
    two_owners(lab);
    lab.update(&aws_auth(json!({"mapUsers": null})), "HashiCorp", "ci")
        .denied("aws-auth-key", ".data.mapUsers")
        .prints(403, &[".data.mapUsers is removed"]);
}

fn swapping_one_key_for_another_is_refused(lab: &Lab) {
    two_owners(lab);
    let accounts = aws_auth(json!({"mapAccounts": "- '111122223333'"}));
    lab.apply(&accounts, "people", "ci")
        .denied("aws-auth-key", ".data.mapUsers")
        .prints(403, &["field_manager"]);
}

fn an_owner_may_empty_its_own_key(lab: &Lab) {
    two_owners(lab);
    lab.apply(&map_users(&[]), "people", "ci").silent();
}

fn dropping_the_last_node_mapping_is_refused(lab: &Lab) {
    two_owners(lab);
    apply_roles(lab, "cluster", &[admin_role()])
        .denied("aws-auth-lockout", &arn("role/nodes"))
        .prints(403, &["nodes using role/nodes could no longer join"]);
}

fn weakening_the_last_node_mapping_is_refused(lab: &Lab) {
    two_owners(lab);
    let mut renamed = node("nodes");
    renamed["username"] = json!("nodes");
    apply_roles(lab, "cluster", &[renamed, admin_role()])
        .denied_with(&[
            finding("aws-auth-lockout", &arn("role/nodes")),
            warning_only("aws-auth-suspect", &arn("role/nodes")),
        ])
        .prints(403, &[&format!("weakens {}", arn("role/nodes"))]);
}

fn deleting_aws_auth_is_refused(lab: &Lab) {
    two_owners(lab);
    lab.kubectl("alice", "delete cm aws-auth")
        .denied("aws-auth-lockout", &arn("role/nodes"))
        .prints(1, &["terraform state rm"]);
}

fn dropping_ones_own_mapping_is_refused(lab: &Lab) {
    two_owners(lab);
    let caller = (CANONICAL_ARN, &*arn("role/Admin"));
    let only_nodes = map_roles(&[node("nodes")]);
    let url = format!("{}?fieldManager=cluster", url_of(&only_nodes));
    lab.call("PATCH", &url, "admin", &[APPLY_PATCH, caller], &only_nodes)
        .denied_with(&[
            finding("aws-auth-lockout", &arn("role/admin")),
            warning_only("aws-auth-lockout", &arn("role/admin")),
        ])
        .prints(403, &["role/admin, your own mapping"])
        .prints(403, &["leaving nobody in system:masters (warning only)"]);
}

/// Writes mapRoles manually, signed in as this role and in this group.
fn edit_roles_as(lab: &Lab, role: &str, group: &str, entries: &[Value]) -> Outcome {
    let object = map_roles(entries);
    let url = format!("{}?fieldManager=kubectl-edit", url_of(&object));
    let caller = (CANONICAL_ARN, &*arn(role));
    let headers = [MERGE_PATCH, caller, ("Impersonate-Group", group)];
    lab.call("PATCH", &url, "caller", &headers, &object)
}

fn mending_a_duplicate_does_not_excuse_a_demotion(lab: &Lab) {
    let promoted = role("dev", "system:masters");
    let twice = [node("nodes"), admin_role(), dev_role(), promoted.clone()];
    edit_roles(lab, SCENERY, &twice).succeeded();
    edit_roles_as(lab, "role/dev", "system:masters", &twice[..3])
        .denied("aws-auth-lockout", &arn("role/dev"))
        .prints(403, &["role/dev would lose system:masters"]);
    let once = [node("nodes"), admin_role(), promoted];
    edit_roles_as(lab, "role/dev", "system:masters", &once).silent();
}

fn the_creator_must_stay_an_administrator(lab: &Lab) {
    eks_writes_roles(lab, &[node("nodes")]).succeeded();
    let maps_itself = |group| {
        let entries = [node("nodes"), role("creator", group)];
        edit_roles_as(lab, "role/creator", "system:masters", &entries)
    };
    maps_itself("viewers")
        .denied("aws-auth-lockout", &arn("role/creator"))
        .prints(403, &["give it system:masters too"]);
    maps_itself("system:masters").silent();
}

fn emptying_aws_auth_is_refused_as_a_delete_is(lab: &Lab) {
    apply_roles(lab, "cluster", &[dev_role(), role("ci", "ci")]).silent();
    apply_roles(lab, "cluster", &[])
        .denied("aws-auth-lockout", &arn("role/dev"))
        .prints(403, &["leaves no mapping", "terraform state rm"]);
}

fn a_tab_that_would_lose_the_whole_key_is_refused(lab: &Lab) {
    two_owners(lab);
    let tabbed = format!(
        "- {}\n- rolearn: {}\n\tusername: x\n",
        node("nodes"),
        arn("role/x")
    );
    lab.apply(&aws_auth(json!({"mapRoles": tabbed})), "cluster", "ci")
        .denied_with(&[
            finding("aws-auth-invalid", "mapRoles line 3"),
            finding("aws-auth-lockout", &arn("role/nodes")),
            warning_only("aws-auth-lockout", &arn("role/admin")),
        ])
        .prints(403, &["mapRoles line 3: indented with a tab"]);
}

fn a_username_that_could_be_exempt_is_refused(lab: &Lab) {
    two_owners(lab);
    let reserved = json!({"rolearn": arn("role/x"), "username": "eks:{{SessionName}}"});
    apply_roles(lab, "cluster", &[node("nodes"), admin_role(), reserved])
        .denied("aws-auth-reserved", &arn("role/x"));
}

fn a_role_with_a_path_gets_advice(lab: &Lab) {
    two_owners(lab);
    let with_path = role("ci/runner", "ci");
    apply_roles(lab, "cluster", &[node("nodes"), admin_role(), with_path])
        .warned("aws-auth-suspect", &arn("role/ci/runner"))
        .prints(200, &["role/runner"]);
}

fn a_look_alike_gets_advice(lab: &Lab) {
    let misplaced = config_map("default", "aws-auth", json!({"mapRoles": [node("nodes")]}));
    let url = format!("{}?dryRun=All", collection_of(&misplaced));
    lab.call("POST", &url, "ci", &[], &misplaced)
        .warned("aws-auth-suspect", "ConfigMap default/aws-auth");
}

fn a_second_create_gets_the_api_servers_own_answer(lab: &Lab) {
    two_owners(lab);
    let second = map_roles(&[dev_role()]);
    lab.call("POST", &collection_of(&second), "ci", &[], &second)
        .prints(409, &["AlreadyExists"]);
}

fn a_mapping_that_eks_added_must_be_kept(lab: &Lab) {
    two_owners(lab);
    let with_batch = [node("nodes"), admin_role(), node("batch")];
    assert_unguarded(lab, eks_writes_roles(lab, &with_batch));
    apply_roles(lab, "cluster", &[node("nodes"), admin_role()])
        .denied("aws-auth-entry", &arn("role/batch"));
    let reordered = [node("batch"), admin_role(), node("nodes")];
    apply_roles(lab, "cluster", &reordered).silent();
}

fn anyone_may_let_locked_out_nodes_back_in(lab: &Lab) {
    two_owners(lab);
    lab.apply(&map_roles(&[admin_role()]), "cluster", SCENERY)
        .succeeded();
    edit_roles(lab, "alice", &[admin_role(), node("nodes")])
        .warned("aws-auth-key", ".data.mapRoles");
}

fn two_configurations_under_one_name_are_stopped(lab: &Lab) {
    assert_unguarded(lab, eks_writes_roles(lab, &[node("nodes")]));
    lab.apply(&map_users(&[person("ann")]), "Terraform", "ci")
        .silent();
    apply_roles(lab, "Terraform", &[node("nodes"), admin_role()])
        .denied("aws-auth-key", ".data.mapUsers")
        .prints(403, &[".data.mapUsers is removed"]);
}

fn eksctl_on_windows_owns_nothing(lab: &Lab) {
    let user_agent = "eksctl.exe/v0.0.0 (windows/amd64) kubernetes/$Format";
    lab.update(&map_roles(&[node("nodes")]), user_agent, "bob")
        .silent();
    edit_roles(lab, "alice", &[node("nodes"), dev_role()]).silent();
}

fn pulumi_may_move_from_updates_to_applies(lab: &Lab) {
    lab.update(&map_roles(&[node("nodes")]), "pulumi-kubernetes", "ci")
        .silent();
    let grown = [node("nodes"), dev_role()];
    apply_roles(lab, "pulumi-kubernetes-0a1b2c3d", &grown).silent();
}
