//! Seeded random changes to the mode, the entries, the policies and aws-auth. Each is checked as a plan,
//! and then made with the real AWS CLI and kubectl. An oracle that shares no code with the product says
//! who can sign in before and after.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use serde_json::{Value, json};

use crate::differential::seed;
use crate::lab::*;

const CLUSTERS: usize = 8;
const CHANGES_EACH: usize = 14;
const MODES: [&str; 3] = ["CONFIG_MAP", "API_AND_CONFIG_MAP", "API"];
/// A node group uses the first. Nothing in AWS shows that nodes use the second.
const NODE_ROLES: [&str; 2] = ["nodes", "karpenter"];
const ROLES: [&str; 5] = ["nodes", "karpenter", "admin", "ops", "dev"];
const SIGN_IN: &str = "sign in";
const JOIN: &str = "join as a node";
const ADMINISTER: &str = "administer";

type Rights = BTreeSet<String>;

/// All that decides who can sign in.
#[derive(Clone)]
struct State {
    access: Access,
    mappings: Vec<Value>,
}

fn role_arn(name: &str) -> String {
    arn(&format!("role/{name}"))
}

/// The oracle.
impl State {
    fn rights_by_entry(&self, name: &str) -> Option<Rights> {
        let entry = self.access.entries.get(&role_arn(name))?;
        let policies =
            entry
                .policies
                .iter()
                .map(|(policy, scope)| match (policy.as_str(), scope.as_str()) {
                    ("AmazonEKSClusterAdminPolicy", "cluster") => ADMINISTER.to_owned(),
                    _ => format!("{policy} {scope}"),
                });
        let kind = if entry.entry_type == "STANDARD" {
            SIGN_IN
        } else {
            JOIN
        };
        Some(
            policies
                .chain(entry.groups.clone())
                .chain([kind.to_owned()])
                .collect(),
        )
    }

    fn rights_by_mapping(&self, name: &str) -> Option<Rights> {
        let mapping = self
            .mappings
            .iter()
            .find(|mapping| mapping["rolearn"] == role_arn(name))?;
        let rights = match mapping["groups"][0].as_str().unwrap() {
            "system:bootstrappers" => vec![JOIN],
            "system:masters" => vec![SIGN_IN, ADMINISTER],
            group => vec![SIGN_IN, group],
        };
        Some(rights.into_iter().map(str::to_owned).collect())
    }

    fn rights(&self, name: &str) -> Rights {
        let by_mapping = self
            .rights_by_mapping(name)
            .filter(|_| self.access.mode != "API");
        self.rights_by_entry(name)
            .or(by_mapping)
            .unwrap_or_default()
    }

    fn has_administrator(&self) -> bool {
        let is_creator_one = self.access.mode == "CONFIG_MAP";
        is_creator_one
            || ROLES
                .iter()
                .chain(&["creator"])
                .any(|name| self.rights(name).contains(ADMINISTER))
    }

    /// The switch to API also costs the way back to a mapping that an entry overrides.
    fn list_losers(&self, after: &State) -> Vec<&'static str> {
        let loses = |name: &&str| {
            let mut had = self.rights(name);
            if self.access.mode != after.access.mode && after.access.mode == "API" {
                had.extend(self.rights_by_mapping(name).unwrap_or_default());
            }
            let has = after.rights(name);
            !had.is_subset(&has) && (had.contains(JOIN) || !has.contains(ADMINISTER))
        };
        ROLES.into_iter().chain(["creator"]).filter(loses).collect()
    }
}

/// One change, as a plan has it and as commands make it.
#[derive(Default)]
struct Change {
    resources: Vec<Value>,
    commands: Vec<String>,
    /// The new mappings, if aws-auth is written.
    mappings: Option<Vec<Value>>,
}

impl Change {
    fn random(state: &State, rng: &mut Rng) -> Self {
        let mut change = Self::default();
        let mut names = [ROLES.as_slice(), &["creator"]].concat();
        rng.shuffle(&mut names);
        let has_entries = |name: &&&str| state.access.entries.contains_key(&role_arn(name));
        match rng.u8(..10) {
            0 => change.set_mode(state, rng.choice(MODES).unwrap()),
            1 | 2 => {
                let next = MODES
                    .iter()
                    .skip_while(|mode| **mode != state.access.mode)
                    .nth(1);
                change.set_mode(state, next.unwrap_or(&MODES[0]));
                for name in ROLES.iter().filter(|name| !has_entries(name)) {
                    if rng.u8(..8) > 0 && state.access.mode != MODES[0] {
                        change.create_equal_entry(state, name);
                    }
                }
            }
            // A guard cannot know of an entry that the same apply creates, so this creates none.
            3 | 4 => {
                change.write_aws_auth(state, rng.choice(ROLES).unwrap(), rng);
                if state.access.mode == MODES[1] && rng.u8(..3) == 0 {
                    change.set_mode(state, MODES[2]);
                }
                if let Some(name) = names.iter().find(has_entries).filter(|_| rng.bool()) {
                    change.destroy_entry(state, name);
                }
            }
            _ => {
                for name in &names[..rng.usize(1..=2)] {
                    change.change_principal(state, name, rng);
                }
            }
        }
        change
    }

    fn call(&mut self, action: &str, name: &str, flags: &str) {
        self.commands.push(format!(
            "aws eks {action} --cluster-name lab --principal-arn {} {flags}",
            role_arn(name)
        ));
    }

    fn set_mode(&mut self, state: &State, mode: &str) {
        self.resources.push(mode_change(&state.access.mode, mode));
        if mode != state.access.mode {
            self.commands.push(format!(
                "aws eks update-cluster-config --name lab --access-config authenticationMode={mode}"
            ));
        }
    }

    fn change_principal(&mut self, state: &State, name: &str, rng: &mut Rng) {
        let groups = rng
            .choice([&[][..], &["developers"], &["developers", "auditors"]])
            .unwrap();
        let (policy, scope) = rng
            .choice([
                ("ClusterAdmin", "cluster"),
                ("ClusterAdmin", "namespace"),
                ("AdminView", "cluster"),
            ])
            .unwrap();
        let Some(entry) = state.access.entries.get(&role_arn(name)) else {
            match rng.u8(..4) {
                0 => self.create_entry(name, "EC2_LINUX", &[]),
                1 => self.create_entry(name, "STANDARD", groups),
                _ => self.create_equal_entry(state, name),
            }
            return;
        };
        let present: Vec<_> = entry.groups.iter().map(String::as_str).collect();
        match rng.u8(..10) {
            0 => self.create_entry(name, &entry.entry_type, &[]),
            1 => self.associate(name, policy, scope),
            2 | 3 if entry.entry_type == "STANDARD" => {
                let attributes = |groups| entry_attributes(name, "STANDARD", groups);
                self.resources.push(resource_change(
                    &format!("aws_eks_access_entry.{name}"),
                    attributes(&present),
                    attributes(groups),
                ));
                self.call(
                    "update-access-entry",
                    name,
                    &format!("--kubernetes-groups '{}'", json!(groups)),
                );
            }
            4..=6 if !entry.policies.is_empty() => self.disassociate(name, &entry.policies),
            _ => self.destroy_entry(state, name),
        }
    }

    fn create_equal_entry(&mut self, state: &State, name: &str) {
        let rights = state.rights_by_mapping(name).unwrap_or_default();
        let groups: Vec<_> = rights
            .iter()
            .map(String::as_str)
            .filter(|right| right.ends_with('s'))
            .collect();
        self.create_entry(
            name,
            if NODE_ROLES.contains(&name) {
                "EC2_LINUX"
            } else {
                "STANDARD"
            },
            &groups,
        );
        if rights.contains(ADMINISTER) {
            self.associate(name, "ClusterAdmin", "cluster");
        }
    }

    fn create_entry(&mut self, name: &str, entry_type: &str, groups: &[&str]) {
        self.resources.push(resource_change(
            &format!("aws_eks_access_entry.{name}"),
            Value::Null,
            entry_attributes(name, entry_type, groups),
        ));
        self.call(
            "create-access-entry",
            name,
            &format!(
                "--type {entry_type} --kubernetes-groups '{}'",
                json!(groups)
            ),
        );
    }

    fn destroy_entry(&mut self, state: &State, name: &str) {
        let entry_type = &state.access.entries[&role_arn(name)].entry_type;
        self.resources.push(resource_change(
            &format!("aws_eks_access_entry.{name}"),
            entry_attributes(name, entry_type, &[]),
            Value::Null,
        ));
        self.call("delete-access-entry", name, "");
    }

    fn associate(&mut self, name: &str, policy: &str, scope: &str) {
        let attributes = association_attributes(name, policy, scope);
        self.call(
            "associate-access-policy",
            name,
            &format!(
                "--policy-arn {} --access-scope type={scope}",
                policy_arn(policy)
            ),
        );
        self.resources.push(resource_change(
            &format!("aws_eks_access_policy_association.{name}"),
            Value::Null,
            attributes,
        ));
    }

    fn disassociate(&mut self, name: &str, policies: &BTreeMap<String, String>) {
        let (policy, scope) = policies.last_key_value().unwrap();
        let policy = policy
            .trim_start_matches("AmazonEKS")
            .trim_end_matches("Policy");
        self.resources.push(resource_change(
            &format!("aws_eks_access_policy_association.{name}"),
            association_attributes(name, policy, scope),
            Value::Null,
        ));
        self.call(
            "disassociate-access-policy",
            name,
            &format!("--policy-arn {}", policy_arn(policy)),
        );
    }

    fn write_aws_auth(&mut self, state: &State, name: &str, rng: &mut Rng) {
        let mut mappings = state.mappings.clone();
        mappings.retain(|mapping| mapping["rolearn"] != role_arn(name));
        if mappings.len() == state.mappings.len() || rng.u8(..4) == 0 {
            let group = rng.choice(["system:masters", "developers"]).unwrap();
            mappings.push(if NODE_ROLES.contains(&name) {
                node(name)
            } else {
                role(name, group)
            });
        }
        self.resources
            .push(mappings_change(&state.mappings, &mappings));
        self.mappings = Some(mappings);
    }
}

fn write_mappings(lab: &Lab, eks: &Eks, mappings: &[Value]) {
    std::fs::write(
        lab.folder().join("aws-auth.json"),
        aws_auth(json!({"mapRoles": json!(mappings).to_string()})).to_string(),
    )
    .unwrap();
    eks.sh(
        lab,
        "kubectl apply --server-side --field-manager Terraform -f aws-auth.json",
    )
    .succeeded();
}

fn read_state(lab: &Lab, eks: &Eks) -> State {
    let mappings = eks
        .sh(
            lab,
            "kubectl -n kube-system get cm aws-auth -o jsonpath='{.data.mapRoles}'",
        )
        .succeeded()
        .json();
    State {
        access: eks.state().access.clone(),
        mappings: mappings.as_array().unwrap().clone(),
    }
}

#[test]
fn check_passes_no_lockout_and_refuses_nothing_harmless() {
    let lab = Lab::start();
    let eks = Eks::start();
    let mut rng = Rng::with_seed(seed());
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    for round in 0..CLUSTERS * CHANGES_EACH {
        if round % CHANGES_EACH == 0 {
            eks.state().access = Access {
                mode: MODES[usize::from(round % (CHANGES_EACH * 4) > 0)].to_owned(),
                creator: Some(role_arn("creator")),
                node_groups: [("main".to_owned(), role_arn("nodes"))].into(),
                ..Access::default()
            };
            write_mappings(
                &lab,
                &eks,
                &[node("nodes"), node("karpenter"), admin_role(), dev_role()],
            );
        }
        let before = read_state(&lab, &eks);
        let change = Change::random(&before, &mut rng);
        std::fs::write(lab.folder().join("plan.json"), plan_of(&change.resources)).unwrap();
        let checked = eks.sh(&lab, "fieldguard check plan.json --aws --cluster lab");
        let is_applied = eks.sh(&lab, &change.commands.join("\n")).ok;
        if let Some(mappings) = &change.mappings {
            write_mappings(&lab, &eks, mappings);
        }
        let after = read_state(&lab, &eks);

        let losers = before.list_losers(&after);
        let is_cut_off = |name: &str| {
            NODE_ROLES.contains(&name)
                && before.rights(name).contains(JOIN)
                && !after.rights(name).contains(JOIN)
        };
        // The owner of aws-auth may retire a node mapping that AWS shows no user of, and is told of it.
        let is_retired = |name: &str| {
            name == "karpenter"
                && before.access.mode == after.access.mode
                && before.rights_by_entry(name).is_none()
                && after.rights_by_mapping(name).is_none()
        };
        let is_lockout = losers
            .iter()
            .any(|name| is_cut_off(name) && !is_retired(name))
            || (before.has_administrator() && !after.has_administrator());
        let story = format!(
            "change {round} in mode {}: {:#?} {:?}\n{:#?} {:?}\nlosers: {losers:?}\n{}{}",
            before.access.mode,
            change.commands,
            change.mappings,
            before.access.entries,
            before.mappings,
            checked.body,
            checked.message
        );
        let outcome = match (is_applied, is_lockout, losers.is_empty(), checked.code) {
            (false, _, _, 1) if checked.body.contains("would fail") => "fails, and is refused",
            (true, true, _, 1) => "locks out, and is refused",
            (true, false, true, 0) => "costs nothing, and passes",
            (true, false, false, 1) => "costs something, and is refused",
            (true, false, false, 0) => "costs something, and passes",
            _ => panic!("{story}"),
        };
        *counts.entry(outcome).or_default() += 1;
        // An owner that takes a person out of aws-auth is told nothing, as by the webhook.
        if is_applied && (change.mappings.is_none() || before.access.mode != after.access.mode) {
            assert!(
                losers
                    .iter()
                    .all(|name| checked.body.contains(&role_arn(name))),
                "a loser is not named: {story}"
            );
        }
        if checked.code != 0 {
            eks.state().access = before.access;
            write_mappings(&lab, &eks, &before.mappings);
        }
    }
    println!("{counts:#?}");
    assert_eq!(counts.len(), 5, "{counts:?}");
}
