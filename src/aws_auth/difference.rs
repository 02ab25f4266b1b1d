//! Who gains and loses access between two versions of aws-auth.

use super::mapping::{Mapping, sort_as_written};
use super::reading::Access;

/// The mappings that differ between two versions.
#[derive(Debug, Clone, Default)]
pub struct Difference {
    pub gained: Vec<Mapping>,
    pub lost: Vec<Mapping>,
    pub altered: Vec<Altered>,
}

/// A principal that is mapped in both versions, differently.
#[derive(Debug, Clone)]
pub struct Altered {
    pub before: Mapping,
    pub after: Mapping,
}

impl Difference {
    pub fn between(old: &Access, new: &Access) -> Self {
        let mut altered = Vec::new();
        for (id, before) in old {
            if let Some(after) = new.get(id).filter(|after| !before.grants_same(after)) {
                altered.push(Altered {
                    before: (*before).clone(),
                    after: (*after).clone(),
                });
            }
        }
        altered.sort_by(|left, right| left.before.arn.cmp(&right.before.arn));
        Self {
            gained: only_in(new, old),
            lost: only_in(old, new),
            altered,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.gained.is_empty() && self.lost.is_empty() && self.altered.is_empty()
    }

    /// The altered mappings as they were.
    pub fn altered_from(&self) -> impl Iterator<Item = &Mapping> {
        self.altered.iter().map(|altered| &altered.before)
    }
}

fn only_in(here: &Access, there: &Access) -> Vec<Mapping> {
    let missing = here.iter().filter(|(id, _)| !there.contains_key(*id));
    let mut mappings: Vec<&Mapping> = missing.map(|(_, mapping)| *mapping).collect();
    sort_as_written(&mut mappings);
    mappings.into_iter().cloned().collect()
}
