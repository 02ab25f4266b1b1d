//! Which entry each kind of mapping gets.

use serde_json::{Value, json};

use super::*;
use crate::aws_auth::EntryType::{Ec2, Ec2Linux, Ec2Windows, FargateLinux, HybridLinux, Standard};
use crate::aws_auth::{RoleUser, RoleUserKind};

const ROLE: &str = "arn:aws:iam::111122223333:role/a";
const BY_DNS_NAME: &str = "system:node:{{EC2PrivateDNSName}}";
const BY_SESSION: &str = "system:node:{{SessionName}}";
const PROXIER: &str = "system:node-proxier";
const WINDOWS: &str = "eks:kube-proxy-windows";

fn node(arn: &str, username: &str, more_groups: &[&str]) -> Value {
    let groups = [&["system:bootstrappers", "system:nodes"], more_groups].concat();
    json!({"rolearn": arn, "username": username, "groups": groups})
}

/// The entry for the first mapping in effect, and all gaps.
fn planned(
    mappings: Value,
    facts: Option<&AccessFacts>,
) -> (Option<NewEntry>, Vec<UnsupportedCause>) {
    let reading = Reading::from_data([("mapRoles", mappings.to_string())]);
    let mut plan = Plan::new(&reading, facts);
    let causes = plan.gaps.into_iter().map(|gap| gap.cause).collect();
    match plan.steps.remove(0).progress {
        MigrationProgress::ToCreate(entry) => (Some(entry), causes),
        _ => (None, causes),
    }
}

fn whole_entry(mapping: Value, facts: Option<&AccessFacts>) -> NewEntry {
    let (entry, causes) = planned(json!([mapping]), facts);
    assert_eq!(causes, []);
    entry.unwrap()
}

fn bare_cluster() -> AccessFacts {
    let mut facts = AccessFacts::new(AuthenticationMode::ApiAndConfigMap);
    facts.account = Some("111122223333".to_owned());
    facts
}

#[test]
fn a_nodes_type_follows_from_its_username() {
    let guess = |others: [EntryType; 2]| TypeBasis::Guess(others.into());
    for (username, groups, entry_type, basis) in [
        (BY_DNS_NAME, &[][..], Ec2Linux, TypeBasis::Mapping),
        (BY_DNS_NAME, &[PROXIER], Ec2Linux, TypeBasis::Mapping),
        (BY_DNS_NAME, &[WINDOWS], Ec2Windows, TypeBasis::Mapping),
        (
            BY_SESSION,
            &[PROXIER],
            FargateLinux,
            guess([HybridLinux, Ec2]),
        ),
        (BY_SESSION, &[], HybridLinux, guess([Ec2, FargateLinux])),
    ] {
        let entry = whole_entry(node(ROLE, username, groups), None);
        assert_eq!((entry.entry_type, entry.type_basis), (entry_type, basis));
        assert_eq!(entry.names, EntryNames::default());
    }
}

#[test]
fn the_facts_settle_a_type_as_far_as_they_go() {
    let chosen = |facts: &AccessFacts| {
        let entry = whole_entry(node(ROLE, BY_SESSION, &[]), Some(facts));
        (entry.entry_type, entry.type_basis)
    };
    let mut facts = bare_cluster();
    assert_eq!(chosen(&facts), (Ec2, TypeBasis::Elimination));
    facts.takes_hybrid_nodes = true;
    assert_eq!(chosen(&facts), (HybridLinux, TypeBasis::Guess(vec![Ec2])));
    let profile = RoleUser {
        kind: RoleUserKind::FargateProfile,
        name: "jobs".to_owned(),
        role_arn: ROLE.to_owned(),
    };
    facts.add_role_user(profile.clone());
    assert_eq!(
        chosen(&facts),
        (FargateLinux, TypeBasis::UsedBy(vec![profile]))
    );
}

#[test]
fn what_eks_would_refuse_gets_no_entry() {
    let person = |arn: &str| json!({"rolearn": arn});
    let user = "arn:aws:iam::111122223333:user/a";
    let foreign = "arn:aws:iam::444455556666:role/a";
    let foreign_sso = "arn:aws:iam::444455556666:role/AWSReservedSSO_Admin_1";
    let linked = "arn:aws:iam::111122223333:role/AWSServiceRoleForAmazonEMRContainers";
    for (mapping, cause) in [
        (
            node(user, BY_DNS_NAME, &[]),
            UnsupportedCause::NodeWithoutRole,
        ),
        (
            node(foreign, BY_DNS_NAME, &[]),
            UnsupportedCause::NodeOfAnotherAccount,
        ),
        (
            node(ROLE, "system:node:a", &[]),
            UnsupportedCause::UsernameOfNode,
        ),
        (person(foreign_sso), UnsupportedCause::UnknownPath),
        (person(linked), UnsupportedCause::ServiceLinkedRole),
    ] {
        let outcome = planned(json!([mapping]), Some(&bare_cluster()));
        assert_eq!(outcome, (None, vec![cause]));
    }
}

#[test]
fn reserved_groups_are_gaps() {
    let reserved = ["amazon:a", "aws:a", "eks:a", "iam:a", "system:a"];
    let groups = [&reserved[..], &["ops", "system:masters"]].concat();
    let mapping = json!({"rolearn": "arn:aws-cn:iam::111122223333:role/a", "groups": groups});
    let (entry, causes) = planned(json!([mapping]), None);
    assert_eq!(
        causes,
        reserved.map(|group| UnsupportedCause::RefusedGroup(group.to_owned()))
    );
    let entry = entry.unwrap();
    assert_eq!(entry.entry_type, Standard);
    assert_eq!(entry.names.groups, ["ops"]);
    let policy = "arn:aws-cn:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy";
    assert_eq!(entry.names.admin_policy.unwrap(), policy);
}

#[test]
fn only_the_type_for_windows_keeps_its_proxy() {
    let (_, causes) = planned(json!([node(ROLE, BY_SESSION, &[WINDOWS])]), None);
    assert_eq!(causes, [UnsupportedCause::GroupOfNode(WINDOWS.to_owned())]);
}

#[test]
fn a_principal_is_named_as_iam_knows_it() {
    let principal_of = |resources: &[&str]| {
        let mapping =
            |resource| json!({"rolearn": format!("ARN:AWS:IAM::111122223333:{resource}")});
        let (entry, _) = planned(resources.iter().map(mapping).collect(), None);
        entry.unwrap().principal
    };
    let arn = |resource: &str| Principal::Arn(format!("arn:aws:iam::111122223333:{resource}"));
    assert_eq!(principal_of(&["Role/Ops"]), arn("role/Ops"));
    assert_eq!(principal_of(&["USER/Team/Ann"]), arn("user/Team/Ann"));
    assert_eq!(principal_of(&["ROOT"]), arn("root"));
    assert_eq!(
        principal_of(&["role/ops", "ROLE/Team/Ops"]),
        arn("role/Team/Ops")
    );
    let sso = Principal::RoleNamed("AWSReservedSSO_Admin_1".to_owned());
    assert_eq!(principal_of(&["role/AWSReservedSSO_Admin_1"]), sso);
}
