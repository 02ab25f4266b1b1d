//! The aws-auth ConfigMap as aws-iam-authenticator reads it, and every way in which that is not what was meant.
//!
//! The authority is `pkg/mapper/configmap` in <https://github.com/kubernetes-sigs/aws-iam-authenticator>.

pub mod access_entries;
mod arn;
mod checks;
mod entry;
mod go_yaml;
pub mod managers;
pub mod manifest;
mod reader;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};
use strum::IntoEnumIterator;

use crate::addons;
use crate::engine::finding::Finding;
use crate::model::json::Json;
use crate::model::object::ObjectRef;
use crate::model::printable::brief;
use crate::model::rule::Rule;
use crate::model::rule::Severity;
use crate::model::spelling::nearest_within;
use crate::model::yaml::Position;
pub use crate::policy::AuthKey;
use crate::render::prose::some_of;

pub const NODES: &str = "system:nodes";
pub const MASTERS: &str = "system:masters";

#[derive(Debug, Clone)]
pub struct Mapping {
    pub key: AuthKey,
    /// As written. For `mapAccounts`, the account.
    pub arn: String,
    pub username: String,
    pub groups: BTreeSet<String>,
    pub at: Position,
}

impl Mapping {
    /// ARNs match in any case.
    pub fn id(&self) -> String {
        self.arn.to_lowercase()
    }

    pub fn is_node(&self) -> bool {
        self.groups.contains(NODES)
    }

    /// The Node authorizer wants the username as well as the group.
    pub fn lets_nodes_join(&self) -> bool {
        self.is_node() && self.username.starts_with("system:node:")
    }

    pub fn is_master(&self) -> bool {
        self.groups.contains(MASTERS)
    }

    pub fn grants_same(&self, other: &Mapping) -> bool {
        self.username == other.username && self.groups == other.groups
    }

    /// Whether `later` takes away something that this gives. Bindings may name the user, so a new name counts.
    pub fn is_weakened_by(&self, later: &Mapping) -> bool {
        let loses = !later.groups.is_superset(&self.groups)
            || (self.username != later.username && !self.username.is_empty());
        loses && (self.is_node() || !later.is_master())
    }

    /// `role/batch`, or `account 111122223333`.
    pub fn short_name(&self) -> String {
        match self.key {
            AuthKey::Accounts => format!("account {}", brief(&self.arn, 20)),
            _ => brief(self.arn.splitn(6, ':').nth(5).unwrap_or(&self.arn), 80),
        }
    }

    pub fn full_name(&self) -> String {
        if self.key == AuthKey::Accounts {
            self.short_name()
        } else {
            brief(&self.arn, 160)
        }
    }

    pub fn group_list(&self) -> String {
        self.groups
            .iter()
            .map(String::as_str)
            .collect::<Vec<_>>()
            .join(",")
    }

    /// The entry on one line, valid as both YAML and HCL.
    pub fn as_entry(&self) -> String {
        let groups = serde_json::json!(self.groups);
        let (arn, username) = (
            crate::model::json::quote(&self.arn),
            crate::model::json::quote(&self.username),
        );
        match self.key {
            AuthKey::Accounts => arn,
            key => format!(
                "{{\"{}\": {arn}, \"username\": {username}, \"groups\": {groups}}}",
                entry::arn_field(key)
            ),
        }
    }
}

/// One way in which the text is not what its author meant.
#[derive(Debug, Clone)]
pub struct Problem {
    pub rule: Rule,
    /// The data key, which may be a misspelt one.
    pub key: String,
    /// Within that key's text.
    pub at: Option<Position>,
    /// The same for the same fault wherever it stands and however it is quoted.
    pub identity: String,
    /// The id of the mapping affected.
    pub mapping: Option<String>,
    pub what: String,
    pub effect: String,
    pub fix: String,
}

impl Problem {
    fn new(rule: Rule, key: &str, identity: String, [what, effect, fix]: [&str; 3]) -> Self {
        let [key, what, effect, fix] = [key, what, effect, fix].map(str::to_owned);
        Self {
            rule,
            key,
            at: None,
            identity,
            mapping: None,
            what,
            effect,
            fix,
        }
    }

    fn at(self, at: Position) -> Self {
        Self {
            at: Some(at),
            ..self
        }
    }

    fn of(self, mapping: &Mapping) -> Self {
        Self {
            mapping: Some(mapping.id()),
            identity: format!("{} {}", mapping.id(), self.identity),
            ..self
        }
    }

    pub fn to_finding(&self) -> Finding {
        let line = self
            .at
            .map(|at| format!(" line {}", at.line))
            .unwrap_or_default();
        let what = format!("{}{line}: {}", brief(&self.key, 60), self.what);
        Finding::new(
            self.rule,
            Severity::violation_if(!self.rule.only_advises()),
            addons::AWS_AUTH,
            what,
        )
        .at(crate::model::fieldpath::Path::of_fields(&[
            "data", &self.key,
        ]))
        .explained(&self.effect, &self.fix)
    }
}

#[derive(Debug, Default)]
pub struct Reading {
    /// The entries that the authenticator keeps, in its order. Some may be shadowed, or never match.
    pub entries: Vec<Mapping>,
    pub problems: Vec<Problem>,
    /// The keys that are present, and those of them whose whole text is lost.
    pub keys: BTreeSet<AuthKey>,
    pub unreadable: BTreeSet<AuthKey>,
}

/// Mappings by id.
pub type Access<'r> = HashMap<String, &'r Mapping>;

impl Reading {
    pub fn of_data<'a>(data: impl IntoIterator<Item = (Cow<'a, str>, Cow<'a, str>)>) -> Self {
        let mut reading = Self::default();
        for (name, source) in data {
            match AuthKey::iter().find(|key| key.name() == name) {
                Some(key) => reader::read_key(key, &source, &mut reading),
                None => reading
                    .problems
                    .extend(checks::misspelt_key(&name, &source)),
            }
        }
        reading.entries.sort_by_key(|mapping| mapping.key);
        let problems = checks::across_entries(&reading);
        reading.problems.extend(problems);
        reading
            .problems
            .sort_by(|a, b| (&a.key, a.at).cmp(&(&b.key, b.at)));
        reading
    }

    pub fn of_object(config_map: Json) -> Self {
        let mut reading = Self::of_data(data_of(config_map));
        let binary = config_map.get("binaryData").unwrap_or(Json::EMPTY_OBJECT);
        reading.problems.extend(
            AuthKey::iter()
                .filter(|key| binary.get(key.name()).is_some())
                .map(checks::in_binary_data),
        );
        reading
    }

    /// Who gets in, and as whom. The last entry of a key wins, and `mapRoles` is searched before `mapUsers`.
    pub fn access(&self) -> Access<'_> {
        AuthKey::iter()
            .rev()
            .flat_map(|key| self.matching(key))
            .collect()
    }

    pub fn access_in(&self, key: AuthKey) -> Access<'_> {
        self.matching(key).collect()
    }

    fn matching(&self, key: AuthKey) -> impl Iterator<Item = (String, &Mapping)> {
        let can_match =
            move |mapping: &&Mapping| mapping.key == key && arn::fault(mapping).is_none();
        self.entries
            .iter()
            .filter(can_match)
            .map(|mapping| (mapping.id(), mapping))
    }

    /// The mappings in effect, in the order written.
    pub fn effective(&self) -> Vec<&Mapping> {
        in_order(self.access().into_values().collect())
    }

    /// The problems that `earlier` did not have.
    pub fn problems_since<'r>(&'r self, earlier: &Reading) -> Vec<&'r Problem> {
        let mut known: HashMap<(&str, &str), usize> = HashMap::new();
        earlier
            .problems
            .iter()
            .for_each(|problem| *known.entry((&problem.key, &problem.identity)).or_default() += 1);
        let is_new = |problem: &&'r Problem| match known
            .get_mut(&(problem.key.as_str(), problem.identity.as_str()))
        {
            Some(left) if *left > 0 => {
                *left -= 1;
                false
            }
            _ => true,
        };
        self.problems.iter().filter(is_new).collect()
    }
}

fn in_order(mut mappings: Vec<&Mapping>) -> Vec<&Mapping> {
    mappings.sort_by(|a, b| (a.key, a.at, &a.arn).cmp(&(b.key, b.at, &b.arn)));
    mappings
}

pub fn data_of(config_map: Json<'_>) -> impl Iterator<Item = (Cow<'_, str>, Cow<'_, str>)> {
    config_map
        .get("data")
        .into_iter()
        .flat_map(Json::entries)
        .filter_map(|(key, value)| key.as_str().zip(value.as_str()))
}

/// Whether someone may have meant this ConfigMap to be aws-auth.
pub fn is_look_alike(target: &ObjectRef) -> bool {
    let letters = || target.name.replace(['-', '.', '_'], "");
    target.is_config_map()
        && !target.is_aws_auth()
        && (letters().contains("awsauth")
            || nearest_within(2, &target.name, ["aws-auth"]).is_some())
}

#[derive(Debug, Default)]
pub struct Difference<'r> {
    pub gained: Vec<&'r Mapping>,
    pub lost: Vec<&'r Mapping>,
    pub changed: Vec<(&'r Mapping, &'r Mapping)>,
}

impl<'r> Difference<'r> {
    pub fn between(old: &Access<'r>, new: &Access<'r>) -> Self {
        let only = |here: &Access<'r>, there: &Access<'r>| {
            in_order(
                here.iter()
                    .filter(|(id, _)| !there.contains_key(*id))
                    .map(|(_, mapping)| *mapping)
                    .collect(),
            )
        };
        let both = old
            .iter()
            .filter_map(|(id, before)| Some((*before, *new.get(id)?)));
        let mut changed: Vec<_> = both
            .filter(|(before, after)| !before.grants_same(after))
            .collect();
        changed.sort_by(|a, b| a.0.arn.cmp(&b.0.arn));
        Self {
            gained: only(new, old),
            lost: only(old, new),
            changed,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.gained.is_empty() && self.lost.is_empty() && self.changed.is_empty()
    }

    /// `adds role/a; drops role/b`.
    pub fn summary(&self) -> String {
        let changed = self.changed.iter().map(|(before, _)| *before).collect();
        let parts = [
            ("adds", &self.gained),
            ("drops", &self.lost),
            ("alters", &changed),
        ]
        .into_iter();
        let part = |(verb, mappings): (&str, &Vec<&Mapping>)| {
            let names: Vec<String> = mappings.iter().map(|mapping| mapping.full_name()).collect();
            (!names.is_empty()).then(|| format!("{verb} {}", some_of(&names, 3)))
        };
        parts.filter_map(part).collect::<Vec<_>>().join("; ")
    }
}
