//! The EKS access entries that give the same access as the mappings.

use super::{AuthKey, MASTERS, Mapping, NODES, Reading, arn};

#[derive(Debug, PartialEq)]
pub struct Entry {
    pub principal: String,
    /// The ARN as aws-auth has it, which lacks a role's path.
    pub mapped: String,
    pub kind: &'static str,
    pub username: Option<String>,
    pub groups: Vec<String>,
    /// Stands in for `system:masters`.
    pub admin_policy: Option<String>,
    /// Whether the entry gives all that the mapping does, so that the mapping may go.
    pub is_complete: bool,
}

#[derive(Debug, Default)]
pub struct Plan {
    pub entries: Vec<Entry>,
    /// What has no equivalent, and why.
    pub gaps: Vec<(String, String)>,
}

/// Prefixes that EKS refuses in an entry's username.
const RESERVED: [&str; 5] = ["system:", "eks:", "aws:", "amazon:", "iam:"];

pub fn plan(reading: &Reading) -> Plan {
    let mut plan = Plan::default();
    let access = reading.access();
    // An access entry needs a role's real ARN, and a twin written with its path is the only place that has it.
    let mut with_path = std::collections::HashMap::new();
    for mapping in &reading.entries {
        match arn::fault(mapping) {
            Some(arn::Fault::RoleWithPath(plain)) if access.contains_key(&plain.to_lowercase()) => {
                with_path.insert(plain.to_lowercase(), mapping.arn.clone());
            }
            Some(_) => plan.gaps.push((
                mapping.full_name(),
                "it never matches, so it gives no access now".to_owned(),
            )),
            None => {}
        }
    }
    for mapping in reading.effective() {
        let mut gap = |why: &str| plan.gaps.push((mapping.full_name(), why.to_owned()));
        let resource = mapping.short_name().to_lowercase();
        if mapping.key == AuthKey::Accounts {
            gap("mapAccounts has no equivalent; give each principal an entry of its own");
        } else if resource.starts_with("role/awsservicerolefor") {
            gap("access entries refuse service-linked roles");
        } else if resource.starts_with("federated-user/") {
            gap("access entries refuse STS principals");
        } else {
            let principal = with_path.get(&mapping.id()).unwrap_or(&mapping.arn).clone();
            if resource.starts_with("role/awsreservedsso_") && principal == mapping.arn {
                gap("the entry needs this role's ARN with its path; `aws iam get-role` shows it");
                continue;
            }
            let (entry, missing) = entry_for(mapping, principal);
            missing.iter().for_each(|why| gap(why));
            plan.entries.push(entry);
        }
    }
    plan
}

fn entry_for(mapping: &Mapping, principal: String) -> (Entry, Vec<String>) {
    let mut missing = Vec::new();
    let has = |group: &str| mapping.groups.contains(group);
    let (mut username, mut groups, mut admin_policy) = (None, Vec::new(), None);
    let kind = match () {
        () if !mapping.is_node() => "STANDARD",
        () if has("eks:kube-proxy-windows") => "EC2_WINDOWS",
        () if has("system:node-proxier") => "FARGATE_LINUX",
        () if mapping.username.contains("{{SessionName") => "HYBRID_LINUX",
        () => "EC2_LINUX",
    };
    for group in &mapping.groups {
        match group.as_str() {
            NODES | "system:bootstrappers" | "system:node-proxier" | "eks:kube-proxy-windows"
                if mapping.is_node() => {}
            _ if mapping.is_node() => {
                missing.push(format!("a node entry cannot have the group {group}"))
            }
            "system:authenticated" => {}
            MASTERS => {
                let partition = mapping
                    .arn
                    .split(':')
                    .nth(1)
                    .unwrap_or("aws")
                    .to_lowercase();
                admin_policy = Some(format!(
                    "arn:{partition}:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy"
                ));
            }
            _ if group.starts_with("system:") || group.contains("{{") => {
                missing.push(format!("access entries refuse the group {group}"))
            }
            _ => groups.push(group.clone()),
        }
    }
    if !mapping.is_node() && !mapping.username.is_empty() {
        let name = &mapping.username;
        let rest = name
            .replace("{{SessionName}}", "")
            .replace("{{SessionNameRaw}}", "");
        let template_after_colon = name
            .split_once("{{")
            .is_none_or(|(before, _)| before.contains(':'));
        if RESERVED.iter().any(|prefix| name.starts_with(prefix))
            || rest.contains("{{")
            || !template_after_colon
        {
            missing.push(format!(
                "access entries refuse the username {name}, so EKS would pick one"
            ));
        } else {
            username = Some(name.clone());
        }
    }
    let is_complete = missing.is_empty();
    (
        Entry {
            principal,
            mapped: mapping.arn.clone(),
            kind,
            username,
            groups,
            admin_policy,
            is_complete,
        },
        missing,
    )
}
