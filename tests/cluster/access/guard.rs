//! A guard with `--aws` in the path of a real API server's writes.

use serde_json::{Value, json};

use crate::edits::*;
use crate::lab::*;

fn fargate(name: &str) -> Value {
    let mut mapping = node(name);
    mapping["username"] = json!("system:node:{{SessionName}}");
    mapping
}

#[test]
fn a_role_in_use_keeps_its_mapping_until_the_printed_entry_exists() {
    let lab = Lab::start();
    let eks = Eks::start();
    {
        let access = &mut eks.state().access;
        access
            .node_groups
            .insert("web".to_owned(), arn("role/eks/web"));
        access
            .fargate_profiles
            .insert("jobs".to_owned(), arn("role/jobs"));
    }
    let guard = lab.guard_reading(&eks, "mode: enforce");
    let all = [node("nodes"), node("web"), fargate("jobs")];
    let terraform = |entries: &[Value]| apply_roles(&lab, "Terraform", entries);
    terraform(&all).silent();
    lab.wait_for_guards();

    terraform(&[node("nodes"), fargate("jobs")])
        .denied("aws-auth-entry", &arn("role/web"))
        .prints(403, &["node group web"]);
    terraform(&all[..2])
        .denied("aws-auth-entry", &arn("role/jobs"))
        .prints(403, &["Fargate profile jobs"]);

    // EKS's own write passes, and so does the repair.
    eks_writes_roles(&lab, &all[..2]).silent();
    guard.wait_for_metric("node_mappings_removed_total", 1.0);
    edit_roles(&lab, "alice", &all).succeeded();

    let migrate =
        "fieldguard aws-auth access-entries --aws --cluster lab > entries.sh\n. ./entries.sh";
    eks.sh(&lab, migrate).succeeded();
    wait_within(30.0, "the retry to pass", || terraform(&all[..1]).ok);
    guard.wait_for_metric("aws_auth_mappings", 1.0);
    assert_eq!(guard.metric("node_mappings_removed_total"), 1.0);
}

#[test]
fn nothing_is_refused_once_aws_says_that_aws_auth_is_not_read() {
    let lab = Lab::start();
    let eks = Eks::start();
    let _guard = lab.guard_reading(&eks, "mode: enforce");
    apply_roles(&lab, "Terraform", &[node("nodes"), dev_role()]).silent();
    let drop_nodes = || apply_roles(&lab, "Terraform", &[dev_role()]);
    drop_nodes().denied("aws-auth-lockout", &arn("role/nodes"));
    eks.state().access.mode = "API".to_owned();
    wait_within(30.0, "the retry to pass", || drop_nodes().ok);
}

#[test]
fn in_mode_api_a_new_mapping_is_told_to_have_no_effect() {
    let lab = Lab::start();
    let eks = Eks::start();
    eks.state().access.mode = "API".to_owned();
    eks.state()
        .access
        .entries
        .insert(arn("role/ops"), Entry::of_type("STANDARD"));
    let _guard = lab.guard_reading(&eks, "mode: enforce");
    let terraform = |entries: &[Value]| apply_roles(&lab, "Terraform", entries);
    let warnings = |entries: &[Value]| {
        terraform(entries)
            .warned("aws-auth-suspect", "has no effect")
            .warnings
            .join("\n")
    };
    let said = warnings(&[dev_role()]);
    assert!(said.contains("`aws eks create-access-entry` for role/dev, with type STANDARD, the username dev and the group developers"), "{said}");
    assert!(
        warnings(&[dev_role(), role("ops", "a")]).contains("change the access entry of role/ops")
    );
    assert!(warnings(&[dev_role(), role("ops", "b")]).contains("role/ops"));
    terraform(&[dev_role()]).silent();
}
