//! The stand-in's access entries, node groups and Fargate profiles, and the one call to IAM that
//! printed commands make.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::call::{Answer, Call, Refusal};
use super::{ACCOUNT, CLUSTER, REGION};

const RESERVED_PREFIXES: [&str; 5] = ["system:", "eks:", "aws:", "amazon:", "iam:"];
const MODES: [&str; 3] = ["CONFIG_MAP", "API_AND_CONFIG_MAP", "API"];
const NODE_TYPES: [&str; 5] = [
    "EC2",
    "EC2_LINUX",
    "EC2_WINDOWS",
    "FARGATE_LINUX",
    "HYBRID_LINUX",
];

/// Who gets into the cluster, and which roles its nodes use.
#[derive(Clone)]
pub struct Access {
    pub mode: String,
    /// The ARN that gets an administrator's entry as the mode leaves CONFIG_MAP.
    pub creator: Option<String>,
    pub takes_hybrid_nodes: bool,
    /// By the principal's ARN.
    pub entries: BTreeMap<String, Entry>,
    /// The role of each, by its name. A node group whose name starts with `windows` runs Windows.
    pub node_groups: BTreeMap<String, String>,
    pub fargate_profiles: BTreeMap<String, String>,
    /// The ARNs of the roles that have a path. Any other principal is taken to exist.
    pub roles_with_paths: Vec<String>,
    /// Principals that are listed, as if their entries were deleted straight afterwards.
    pub vanishing: Vec<String>,
}

/// One access entry.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Entry {
    pub entry_type: String,
    /// None if EKS picks it.
    pub username: Option<String>,
    pub groups: BTreeSet<String>,
    /// The type of each associated policy's scope, by the policy's name. A narrow one is for the
    /// namespace `apps`.
    pub policies: BTreeMap<String, String>,
    pub tags: BTreeMap<String, String>,
}

impl Entry {
    pub fn of_type(entry_type: &str) -> Self {
        Self {
            entry_type: entry_type.to_owned(),
            ..Self::default()
        }
    }

    /// A standard one.
    pub fn for_user(username: &str, groups: &[&str]) -> Self {
        Self {
            username: Some(username.to_owned()),
            groups: groups.iter().map(|group| (*group).to_owned()).collect(),
            ..Self::of_type("STANDARD")
        }
    }

    pub fn with_admin_policy(mut self, scope: &str) -> Self {
        let name = "AmazonEKSClusterAdminPolicy";
        self.policies.insert(name.to_owned(), scope.to_owned());
        self
    }

    /// Takes the request's username and groups in place of its own.
    fn named_by(mut self, request: &Value) -> Result<Self, Refusal> {
        self.username = request["username"].as_str().map(str::to_owned);
        self.groups =
            serde_json::from_value(request["kubernetesGroups"].clone()).unwrap_or_default();
        for name in self.username.iter().chain(&self.groups) {
            let is_reserved = RESERVED_PREFIXES
                .iter()
                .any(|prefix| name.starts_with(prefix));
            require(!is_reserved, &format!("{name} has a reserved prefix"))?;
            require(self.is_standard(), "only a STANDARD entry takes names")?;
        }
        if let Some((start, _)) = self
            .username
            .as_deref()
            .and_then(|name| name.split_once("{{"))
        {
            require(
                start.contains(':'),
                "a colon must come before the session's name",
            )?;
        }
        Ok(self)
    }

    fn is_standard(&self) -> bool {
        self.entry_type == "STANDARD"
    }
}

impl Default for Access {
    fn default() -> Self {
        Self {
            mode: "API_AND_CONFIG_MAP".to_owned(),
            creator: None,
            takes_hybrid_nodes: false,
            entries: BTreeMap::new(),
            node_groups: BTreeMap::new(),
            fargate_profiles: BTreeMap::new(),
            roles_with_paths: Vec::new(),
            vanishing: Vec::new(),
        }
    }
}

fn require(holds: bool, complaint: &str) -> Result<(), Refusal> {
    if holds {
        return Ok(());
    }
    Err(Refusal::invalid(complaint.to_owned()))
}

fn last_step(arn: &str) -> &str {
    arn.rsplit('/').next().unwrap()
}

fn pick_username(arn: &str) -> String {
    if !arn.contains(":role/") {
        return arn.to_owned();
    }
    format!(
        "arn:aws:sts::{ACCOUNT}:assumed-role/{}/{{{{SessionName}}}}",
        last_step(arn)
    )
}

impl Access {
    pub(super) fn action_of(call: &Call) -> Option<&'static str> {
        let route = call.route();
        let [method, "clusters", _, rest @ ..] = route.as_slice() else {
            return None;
        };
        Some(match (*method, rest) {
            ("GET", []) => "eks:DescribeCluster",
            ("POST", ["update-config"]) => "eks:UpdateClusterConfig",
            ("GET", ["access-entries"]) => "eks:ListAccessEntries",
            ("POST", ["access-entries"]) => "eks:CreateAccessEntry",
            ("GET", ["access-entries", _]) => "eks:DescribeAccessEntry",
            ("POST", ["access-entries", _]) => "eks:UpdateAccessEntry",
            ("DELETE", ["access-entries", _]) => "eks:DeleteAccessEntry",
            ("GET", ["access-entries", _, "access-policies"]) => "eks:ListAssociatedAccessPolicies",
            ("POST", ["access-entries", _, "access-policies"]) => "eks:AssociateAccessPolicy",
            ("DELETE", ["access-entries", _, "access-policies", _]) => {
                "eks:DisassociateAccessPolicy"
            }
            ("GET", ["node-groups"]) => "eks:ListNodegroups",
            ("GET", ["node-groups", _]) => "eks:DescribeNodegroup",
            ("GET", ["fargate-profiles"]) => "eks:ListFargateProfiles",
            ("GET", ["fargate-profiles", _]) => "eks:DescribeFargateProfile",
            _ => return None,
        })
    }

    pub(super) fn answer(&mut self, action: &str, call: &Call) -> Answer {
        let route = call.route();
        if route.get(3) == Some(&"access-entries") && self.mode == "CONFIG_MAP" {
            let message = "The cluster's authentication mode must be API or API_AND_CONFIG_MAP.";
            return Err(Refusal::new(400, "InvalidRequestException", message));
        }
        let name = route.get(4).copied().unwrap_or_default();
        match action {
            "eks:DescribeCluster" => Ok(self.describe_cluster()),
            "eks:UpdateClusterConfig" => self.set_mode(
                call.body["accessConfig"]["authenticationMode"]
                    .as_str()
                    .unwrap(),
            ),
            "eks:ListAccessEntries" => {
                let policy = call
                    .query
                    .get("associatedPolicyArn")
                    .map(|arn| last_step(arn));
                let has_policy =
                    |entry: &Entry| policy.is_none_or(|name| entry.policies.contains_key(name));
                let arns = self
                    .entries
                    .iter()
                    .filter(|(_, entry)| has_policy(entry))
                    .map(|(arn, _)| arn);
                Ok(call.page("accessEntries", arns.chain(&self.vanishing).cloned()))
            }
            "eks:CreateAccessEntry" => self.create_entry(&call.body),
            "eks:ListNodegroups" => Ok(call.page("nodegroups", self.node_groups.keys().cloned())),
            "eks:DescribeNodegroup" => {
                let image = if name.starts_with("windows") {
                    "WINDOWS_CORE_2022_x86_64"
                } else {
                    "AL2023_x86_64_STANDARD"
                };
                Ok(json!({"nodegroup": {"nodeRole": self.node_groups[name], "amiType": image}}))
            }
            "eks:ListFargateProfiles" => {
                Ok(call.page("fargateProfileNames", self.fargate_profiles.keys().cloned()))
            }
            "eks:DescribeFargateProfile" => {
                Ok(json!({"fargateProfile": {"podExecutionRoleArn": self.fargate_profiles[name]}}))
            }
            _ => self.answer_on_entry(action, name, call),
        }
    }

    /// IAM's GetRole, whose answer is XML. None for any other call, and for an unknown role.
    pub(super) fn get_role(&self, call: &Call) -> Option<String> {
        let is_get_role = call.query.get("Action")? == "GetRole";
        let name = call.query.get("RoleName").filter(|_| is_get_role)?;
        let arn = self
            .roles_with_paths
            .iter()
            .find(|arn| last_step(arn) == name)?;
        let result = format!("<GetRoleResult><Role><Arn>{arn}</Arn></Role></GetRoleResult>");
        Some(format!("<GetRoleResponse>{result}</GetRoleResponse>"))
    }

    fn describe_cluster(&self) -> Value {
        let mut cluster = json!({
            "name": CLUSTER,
            "arn": format!("arn:aws:eks:{REGION}:{ACCOUNT}:cluster/{CLUSTER}"),
            "status": "ACTIVE",
            "accessConfig": {"authenticationMode": self.mode},
        });
        if self.takes_hybrid_nodes {
            cluster["remoteNetworkConfig"] =
                json!({"remoteNodeNetworks": [{"cidrs": ["10.9.0.0/16"]}]});
        }
        json!({"cluster": cluster})
    }

    fn set_mode(&mut self, mode: &str) -> Answer {
        let position = |mode: &str| MODES.iter().position(|known| *known == mode);
        require(
            position(mode) == position(&self.mode).map(|now| now + 1),
            "unsupported authentication mode update",
        )?;
        if let Some(creator) = self.creator.clone().filter(|_| self.mode == MODES[0]) {
            self.entries.insert(
                creator,
                Entry::of_type("STANDARD").with_admin_policy("cluster"),
            );
        }
        mode.clone_into(&mut self.mode);
        Ok(json!({"update": {"id": "mode", "status": "InProgress"}}))
    }

    fn create_entry(&mut self, request: &Value) -> Answer {
        let arn = request["principalArn"].as_str().unwrap();
        let entry = Entry::of_type(request["type"].as_str().unwrap_or("STANDARD"));
        self.check_principal(arn, &entry)?;
        if self.entries.contains_key(arn) {
            return Err(Refusal::new(
                409,
                "ResourceInUseException",
                "the entry exists",
            ));
        }
        self.entries
            .insert(arn.to_owned(), entry.named_by(request)?);
        Ok(json!({"accessEntry": {"principalArn": arn}}))
    }

    fn check_principal(&self, arn: &str, entry: &Entry) -> Result<(), Refusal> {
        let rest = arn.strip_prefix("arn:aws:iam::").unwrap_or_default();
        let (account, resource) = rest.split_once(':').unwrap_or_default();
        let is_role = resource.starts_with("role/");
        require(
            is_role || resource.starts_with("user/"),
            "malformed principalArn",
        )?;
        require(
            !resource.contains("/AWSServiceRoleFor"),
            "a service-linked role",
        )?;
        let lacks_path = |real: &String| last_step(real) == last_step(arn) && real != arn;
        require(
            !self.roles_with_paths.iter().any(lacks_path),
            "no such principal",
        )?;
        if !entry.is_standard() {
            require(
                NODE_TYPES.contains(&entry.entry_type.as_str()),
                "unknown type",
            )?;
            require(
                is_role && account == ACCOUNT,
                "nodes need a role of this account",
            )?;
        }
        Ok(())
    }

    fn answer_on_entry(&mut self, action: &str, arn: &str, call: &Call) -> Answer {
        let missing = || Refusal::not_found(format!("no entry for {arn}"));
        let entry = self.entries.get_mut(arn).ok_or_else(missing)?;
        match action {
            "eks:DescribeAccessEntry" => {
                return Ok(json!({"accessEntry": {
                    "principalArn": arn,
                    "type": entry.entry_type,
                    "username": entry.username.clone().unwrap_or_else(|| pick_username(arn)),
                    "kubernetesGroups": entry.groups,
                    "tags": entry.tags,
                }}));
            }
            "eks:ListAssociatedAccessPolicies" => {
                let policies = entry.policies.iter().map(|(name, scope)| {
                    let arn = format!("arn:aws:eks::aws:cluster-access-policy/{name}");
                    let namespaces = (scope != "cluster").then_some(["apps"]);
                    json!({"policyArn": arn, "accessScope": {"type": scope, "namespaces": namespaces}})
                });
                return Ok(call.page("associatedAccessPolicies", policies));
            }
            "eks:UpdateAccessEntry" => *entry = entry.clone().named_by(&call.body)?,
            "eks:AssociateAccessPolicy" => {
                require(entry.is_standard(), "only a STANDARD entry takes policies")?;
                let name = last_step(call.body["policyArn"].as_str().unwrap());
                let scope = call.body["accessScope"]["type"].as_str().unwrap();
                entry.policies.insert(name.to_owned(), scope.to_owned());
            }
            "eks:DisassociateAccessPolicy" => drop(
                entry
                    .policies
                    .remove(last_step(call.route()[6]))
                    .ok_or_else(missing)?,
            ),
            "eks:DeleteAccessEntry" => drop(self.entries.remove(arn)),
            _ => unreachable!("{action}"),
        }
        Ok(json!({}))
    }
}
