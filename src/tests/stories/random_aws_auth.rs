//! Random versions of mapRoles, each with what the authenticator grants by it. That is known from
//! how the text is made, so the product's own reader has no say in it.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use serde_json::{Value, json};

use super::steps::arn;

pub const PEOPLE: [&str; 4] = ["admin", "ops", "dev", "creator"];
pub const NODE_ROLES: [&str; 2] = ["nodes", "karpenter"];
pub const MASTERS: &str = "system:masters";
const NODES: &str = "system:nodes";
const NODE_NAME: &str = "system:node:{{EC2PrivateDNSName}}";
const GROUPS: [&str; 4] = [MASTERS, "system:monitoring", "viewers", NODES];

/// What a role gets. Names that nothing can be bound to are left out.
#[derive(Debug, Clone, PartialEq)]
pub struct Grant {
    pub username: Option<&'static str>,
    pub groups: BTreeSet<&'static str>,
}

/// Grants by the role's name.
pub type Grants = BTreeMap<&'static str, Grant>;

/// A slip in one entry.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Slip {
    StrayField,
    ArnInCapitals,
    ArnWithPath,
    GroupsAsText,
    FoldedGroups,
    PastedGroup,
    MisspeltTemplate,
}

const SLIPS: [Slip; 7] = [
    Slip::StrayField,
    Slip::ArnInCapitals,
    Slip::ArnWithPath,
    Slip::GroupsAsText,
    Slip::FoldedGroups,
    Slip::PastedGroup,
    Slip::MisspeltTemplate,
];

/// One entry as it was meant, and any slip in writing it.
#[derive(Debug, Clone, PartialEq)]
pub struct Entry {
    pub role: &'static str,
    username: &'static str,
    groups: Vec<&'static str>,
    slip: Option<Slip>,
}

/// One version of the key.
#[derive(Debug, Clone, PartialEq)]
pub struct Version {
    pub entries: Vec<Entry>,
    /// A tab loses the whole key.
    pub has_tab: bool,
}

impl Grant {
    pub fn is_node(&self) -> bool {
        self.groups.contains(NODES)
    }

    pub fn lets_nodes_join(&self) -> bool {
        self.is_node() && self.username == Some(NODE_NAME)
    }

    /// Whether all that this allows is still allowed by `later`.
    pub fn is_kept_by(&self, later: &Grant) -> bool {
        let keeps_names = later.groups.is_superset(&self.groups)
            && (self.username.is_none() || self.username == later.username);
        // A kubelet needs its own name, which no group stands in for.
        let is_all_powerful = later.groups.contains(MASTERS) && !self.is_node();
        keeps_names || is_all_powerful
    }
}

impl Entry {
    fn usual(role: &'static str) -> Self {
        let (username, groups) = match role {
            "nodes" | "karpenter" => (NODE_NAME, vec!["system:bootstrappers", NODES]),
            "admin" => (role, vec![MASTERS]),
            _ => (role, vec!["system:monitoring", "viewers"]),
        };
        Self {
            role,
            username,
            groups,
            slip: None,
        }
    }

    fn random(rng: &mut Rng) -> Self {
        let mut entry = Self::usual(rng.choice([&PEOPLE[..], &NODE_ROLES].concat()).unwrap());
        if rng.bool() {
            entry.username = entry.role;
            entry.groups = vec![rng.choice(&GROUPS[..3]).unwrap()];
        }
        entry
    }

    fn written(&self) -> Value {
        let role = self.role;
        let mut entry = json!({
            "rolearn": arn(&format!("role/{role}")),
            "username": self.username,
            "groups": self.groups,
        });
        let (field, value) = match self.slip {
            None => return entry,
            Some(Slip::StrayField) => ("comment", json!("temporary")),
            Some(Slip::ArnInCapitals) => (
                "rolearn",
                json!(arn(&format!("role/{role}")).to_uppercase()),
            ),
            Some(Slip::ArnWithPath) => ("rolearn", json!(arn(&format!("role/team/{role}")))),
            Some(Slip::GroupsAsText) => ("groups", json!(self.groups.join(","))),
            Some(Slip::FoldedGroups) => (
                "groups",
                json!([format!("{} - system:x", self.groups.join(" - "))]),
            ),
            Some(Slip::PastedGroup) => {
                entry["groups"][0] = json!(format!("{} ", self.groups[0]));
                return entry;
            }
            Some(Slip::MisspeltTemplate) => {
                ("username", json!(format!("{}{{{{Name}}}}", self.username)))
            }
        };
        entry[field] = value;
        entry
    }

    /// None if it matches nobody.
    fn grant(&self) -> Option<Grant> {
        let mut grant = Grant {
            username: Some(self.username),
            groups: self.groups.iter().copied().collect(),
        };
        match self.slip {
            None | Some(Slip::StrayField | Slip::ArnInCapitals) => {}
            Some(Slip::ArnWithPath) => return None,
            Some(Slip::GroupsAsText | Slip::FoldedGroups) => grant.groups.clear(),
            Some(Slip::PastedGroup) => grant.groups.retain(|group| *group != self.groups[0]),
            Some(Slip::MisspeltTemplate) => grant.username = None,
        }
        Some(grant)
    }
}

impl Version {
    pub fn usual() -> Self {
        let roles = ["nodes", "karpenter", "admin", "ops", "dev"];
        Self {
            entries: roles.map(Entry::usual).into(),
            has_tab: false,
        }
    }

    pub fn text(&self) -> Value {
        let lines = self
            .entries
            .iter()
            .map(|entry| format!("- {}\n", entry.written()));
        let tab = if self.has_tab { "- a\n\tb: c\n" } else { "" };
        json!(lines.collect::<String>() + tab)
    }

    /// The last entry for a role wins.
    pub fn grants(&self) -> Grants {
        let read = self.entries.iter().filter(|_| !self.has_tab);
        read.filter_map(|entry| Some((entry.role, entry.grant()?)))
            .collect()
    }

    /// Mends a slip, if there is one.
    pub fn mend(&mut self, rng: &mut Rng) {
        let slipped = self.entries.iter_mut().filter(|entry| entry.slip.is_some());
        if let Some(entry) = rng.choice(slipped.collect::<Vec<_>>()) {
            entry.slip = None;
        }
        self.has_tab = false;
    }

    pub fn change(&mut self, rng: &mut Rng) {
        let Some(position) = rng.choice(0..self.entries.len()) else {
            return self.entries.push(Entry::random(rng));
        };
        let entry = &mut self.entries[position];
        match rng.u8(..20) {
            0..=3 => drop(self.entries.remove(position)),
            4..=7 => self.entries.push(Entry::random(rng)),
            8..=11 => entry.slip = rng.choice(SLIPS),
            12..=13 => entry.groups[0] = rng.choice(GROUPS).unwrap(),
            14 => entry.groups.truncate(1),
            15 => entry.groups.push(rng.choice(GROUPS).unwrap()),
            16 => entry.username = rng.choice(["someone", NODE_NAME]).unwrap(),
            17 => self.entries.reverse(),
            18 => self.entries.clear(),
            _ => self.has_tab = true,
        }
        for entry in &mut self.entries {
            entry.groups.sort_unstable();
            entry.groups.dedup();
        }
    }
}
