//! All of aws-auth as the authenticator reads it.

use std::collections::{BTreeSet, HashMap};

use strum::IntoEnumIterator;

use super::mapping::{Mapping, sort_as_written};
use super::problem::{Problem, ProblemKey, ProblemKind};
use super::{arn, checks, key};
use crate::k8s::object::{Object, StoredObject, Unreadable};
use crate::policy::AuthKey;
use crate::text::json::Json;

/// What the authenticator makes of aws-auth, and where that is not what was meant.
#[derive(Debug, Default)]
pub struct Reading {
    /// The entries that it keeps, in its order. Some may be shadowed, or never match.
    pub entries: Vec<Mapping>,
    /// Sorted by key, then by place in that key's text.
    pub problems: Vec<Problem>,
    pub present_keys: BTreeSet<AuthKey>,
    /// The keys whose whole text is lost.
    pub unreadable_keys: BTreeSet<AuthKey>,
}

/// Who gets in, and as whom: the mappings in effect, by [`Mapping::id`].
pub type Access<'r> = HashMap<String, &'r Mapping>;

impl Reading {
    pub fn from_object(config_map: &Object) -> Self {
        let mut reading = Self::from_data(config_map.data());
        let binary_data = config_map
            .json
            .get("binaryData")
            .unwrap_or(Json::EMPTY_OBJECT);
        for key in AuthKey::iter().filter(|key| binary_data.get(key.name()).is_some()) {
            reading
                .problems
                .push(Problem::new(key.name(), ProblemKind::InBinaryData));
        }
        reading
    }

    /// Empty if there is no object.
    pub fn from_stored(config_map: Option<&StoredObject>) -> Result<Self, Unreadable> {
        let reading =
            config_map.map(|stored| stored.with_object(|object| Ok(Self::from_object(object))));
        Ok(reading.transpose()?.unwrap_or_default())
    }

    /// Takes the keys and texts of a ConfigMap's `data`.
    pub fn from_data(data: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> Self {
        let mut reading = Self::default();
        for (name, text) in data {
            reading.add_key(name.as_ref(), text.as_ref());
        }
        reading.entries.sort_by_key(|mapping| mapping.key);
        let problems = checks::across_entries(&reading);
        reading.problems.extend(problems);
        reading
            .problems
            .sort_by(|left, right| left.place().cmp(&right.place()));
        reading
    }

    fn add_key(&mut self, name: &str, text: &str) {
        let Ok(key) = name.parse() else {
            self.problems.extend(checks::misspelt_key(name, text));
            return;
        };
        self.present_keys.insert(key);
        match key::read(key, text) {
            Ok(decoded) => {
                self.entries.extend(decoded.entries);
                self.problems.extend(decoded.problems);
            }
            Err(lost) => {
                self.unreadable_keys.insert(key);
                let problem = Problem::new(name, ProblemKind::KeyLost(lost.cause));
                self.problems.push(problem.at(lost.at));
            }
        }
    }

    /// The last entry of a key wins, and `mapRoles` is searched before `mapUsers`.
    pub fn access(&self) -> Access<'_> {
        AuthKey::iter()
            .rev()
            .flat_map(|key| self.matching(key))
            .collect()
    }

    /// The access that one key gives, as if the other keys were empty.
    pub fn access_in(&self, key: AuthKey) -> Access<'_> {
        self.matching(key).collect()
    }

    fn matching(&self, key: AuthKey) -> impl Iterator<Item = (String, &Mapping)> {
        self.entries
            .iter()
            .filter(move |mapping| mapping.key == key && arn::find_error(mapping).is_none())
            .map(|mapping| (mapping.id(), mapping))
    }

    /// The mappings in effect, in the order written.
    pub fn effective(&self) -> Vec<&Mapping> {
        let mut mappings: Vec<&Mapping> = self.access().into_values().collect();
        sort_as_written(&mut mappings);
        mappings
    }

    /// The ARN or the account of each mapping in effect.
    pub fn principals(&self) -> impl Iterator<Item = &str> {
        self.effective()
            .into_iter()
            .map(|mapping| mapping.arn.as_str())
    }

    /// The problems that `other` does not have. A second copy of one that it has once counts.
    pub fn problems_not_in(&self, other: &Reading) -> Vec<&Problem> {
        let mut copies_in_other: HashMap<ProblemKey, usize> = HashMap::new();
        for problem in &other.problems {
            *copies_in_other.entry(problem.identity()).or_default() += 1;
        }
        let mut unmatched = Vec::new();
        for problem in &self.problems {
            match copies_in_other.get_mut(&problem.identity()) {
                Some(copies) if *copies > 0 => *copies -= 1,
                _ => unmatched.push(problem),
            }
        }
        unmatched
    }
}
