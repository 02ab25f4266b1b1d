//! `access-lockout` and `aws-auth ready`, against a dump and the stand-in for EKS.

mod plans;
mod ready;
mod templates;
mod whole_plans;
mod without_aws;

use serde_json::{Value, json};

use crate::commands::file_holding;
use crate::lab::*;

const BOTH: &str = "API_AND_CONFIG_MAP";

/// A cluster with the node group `main`, whose role `nodes` has its entry.
struct Cluster {
    eks: Eks,
    mappings: Vec<Value>,
    accounts: Vec<&'static str>,
}

impl Cluster {
    fn mapping(mappings: &[Value]) -> Self {
        let cluster = Self {
            eks: Eks::start(),
            mappings: mappings.to_vec(),
            accounts: Vec::new(),
        };
        cluster
            .eks
            .state()
            .access
            .node_groups
            .insert("main".to_owned(), arn("role/nodes"));
        cluster.with("nodes", Entry::of_type("EC2_LINUX"))
    }

    fn with(self, name: &str, entry: Entry) -> Self {
        self.eks
            .state()
            .access
            .entries
            .insert(arn(&format!("role/{name}")), entry);
        self
    }

    fn in_mode(self, mode: &str) -> Self {
        mode.clone_into(&mut self.eks.state().access.mode);
        if mode == "CONFIG_MAP" {
            self.eks.state().access.entries.clear();
        }
        self
    }

    /// Runs a command whose last flag takes the dump.
    fn run(&self, arguments: &str, input: &str) -> Outcome {
        let mut objects: Value = serde_json::from_str(&dump_after("installed")).unwrap();
        let mut aws_auth =
            aws_auth(json!({"mapRoles": self.mappings, "mapAccounts": self.accounts}));
        let fields = json!({"f:data": {"f:mapRoles": {}}});
        aws_auth["metadata"]["managedFields"] =
            json!([{"manager": "Terraform", "operation": "Apply", "fieldsV1": fields}]);
        objects["items"].as_array_mut().unwrap().push(aws_auth);
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("lab.json"), objects.to_string()).unwrap();
        let mut command = isolated(binary());
        command.envs(self.eks.environment()).current_dir(&folder);
        run(
            command.args(arguments.split_whitespace()).arg("lab.json"),
            input,
        )
    }

    fn check(&self, changes: &[Value]) -> Outcome {
        self.check_with(&plan_of(changes), "--aws")
    }

    fn check_with(&self, input: &str, flags: &str) -> Outcome {
        self.run(&format!("check --cluster lab {flags} --against"), input)
    }

    fn count_calls(&self, action: &str) -> usize {
        self.eks
            .state()
            .actions
            .iter()
            .filter(|made| **made == action)
            .count()
    }
}

fn administrator() -> Entry {
    Entry::of_type("STANDARD").with_admin_policy("cluster")
}

fn create_entry(name: &str, entry_type: &str, groups: &[&str]) -> Value {
    resource_change(
        &format!("aws_eks_access_entry.{name}"),
        Value::Null,
        entry_attributes(name, entry_type, groups),
    )
}

fn destroy_entry(name: &str, entry_type: &str) -> Value {
    resource_change(
        &format!("aws_eks_access_entry.{name}"),
        entry_attributes(name, entry_type, &[]),
        Value::Null,
    )
}

fn associate(name: &str, policy: &str, scope: &str) -> Value {
    resource_change(
        &format!("aws_eks_access_policy_association.{name}"),
        Value::Null,
        association_attributes(name, policy, scope),
    )
}

fn disassociate_admin(name: &str) -> Value {
    resource_change(
        &format!("aws_eks_access_policy_association.{name}"),
        association_attributes(name, "ClusterAdmin", "cluster"),
        Value::Null,
    )
}

#[track_caller]
fn assert_passes_with_advice_on_the_order(outcome: Outcome) {
    let outcome = outcome.prints(0, &["in a later change"]);
    assert_eq!(
        outcome.body.matches("[access-lockout]").count(),
        1,
        "{}",
        outcome.body
    );
}

#[track_caller]
fn assert_passes_without_a_finding(outcome: Outcome) {
    assert!(
        outcome.code == 0 && !outcome.body.contains("[access-lockout]"),
        "{}{}",
        outcome.body,
        outcome.message
    );
}
