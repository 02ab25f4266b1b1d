//! The access entries that EKS lists, and the types of those that have been described.
//!
//! An entry's type never changes, so one call for each would do. But an entry can be deleted and made
//! anew between two lists, so no type is trusted for ever.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use crate::aws_auth::{AccessEntry, AccessFacts, EntryType, principal_id};

const TRUSTED_FOR: Duration = Duration::from_mins(30);
/// Spreads the calls out, since most entries are first described at the same moment.
const MOST_EXPIRED_AT_ONCE: usize = 10;
/// Up to this many entries, all are described, so that their types are known before a mapping needs
/// them.
const FEW_ENTRIES: usize = 25;

/// The types of the access entries, by each principal's ARN, as EKS lists it.
#[derive(Default)]
pub struct KnownTypes(BTreeMap<String, Listed>);

/// One access entry.
#[derive(Default)]
struct Listed {
    entry_type: Option<EntryType>,
    /// When EKS was last asked. None if it is to be asked.
    asked: Option<Instant>,
}

impl KnownTypes {
    /// Starts a reading, which asks again about the entries with these [`principal_id`]s, about those
    /// that could not be described, and about a few that have been trusted for long.
    pub fn start_reading(
        &mut self,
        principals: Vec<String>,
        doubted: &BTreeSet<String>,
        now: Instant,
    ) {
        let mut earlier = std::mem::take(&mut self.0);
        let mut expired = 0;
        for arn in principals {
            let mut listed = earlier.remove(&arn).unwrap_or_default();
            let has_expired = listed
                .asked
                .is_some_and(|asked| now.duration_since(asked) >= TRUSTED_FOR);
            expired += usize::from(has_expired);
            if listed.entry_type.is_none()
                || doubted.contains(&principal_id(&arn))
                || (has_expired && expired <= MOST_EXPIRED_AT_ONCE)
            {
                listed.asked = None;
            }
            self.0.insert(arn, listed);
        }
    }

    /// The ARNs to describe now, if those with the `wanted` [`principal_id`]s matter.
    pub fn due(&self, wanted: &BTreeSet<String>) -> Vec<String> {
        let matters = |arn: &str, listed: &Listed| {
            self.0.len() <= FEW_ENTRIES
                || listed.entry_type.is_some()
                || wanted.contains(&principal_id(arn))
        };
        let due = self
            .0
            .iter()
            .filter(|(arn, listed)| listed.asked.is_none() && matters(arn, listed));
        due.map(|(arn, _)| arn.clone()).collect()
    }

    /// `entry_type` is None if the call failed. A type that was known before then stays.
    pub(super) fn add(&mut self, arn: &str, entry_type: Option<EntryType>, now: Instant) {
        let listed = self.0.entry(arn.to_owned()).or_default();
        listed.entry_type = entry_type.or(listed.entry_type.take());
        listed.asked = Some(now);
    }

    pub(super) fn remove(&mut self, arn: &str) {
        self.0.remove(arn);
    }

    pub fn add_to(&self, facts: &mut AccessFacts) {
        for (arn, listed) in &self.0 {
            match listed.entry_type.clone() {
                Some(entry_type) => facts.add_entry(AccessEntry::new(arn, entry_type)),
                None => facts.add_undescribed_entry(arn),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::AuthenticationMode;

    #[test]
    fn a_failed_call_leaves_the_type_that_was_known() {
        let mut known = KnownTypes::default();
        for answer in [Some(EntryType::Standard), None] {
            known.add("role/a", answer, Instant::now());
        }
        let mut facts = AccessFacts::new(AuthenticationMode::ApiAndConfigMap);
        known.add_to(&mut facts);
        assert_eq!(
            facts.entry_for("role/a").unwrap().entry_type,
            EntryType::Standard
        );
    }

    #[test]
    fn only_wanted_entries_are_described_and_old_types_again_a_few_at_a_time() {
        let start = Instant::now();
        let principals: Vec<String> = (0..100).map(|number| format!("role/{number}")).collect();
        let wanted = principals[..30]
            .iter()
            .map(|arn| principal_id(arn))
            .collect();
        let mut known = KnownTypes::default();
        for (now, expected) in [
            (start, 30),
            (start + TRUSTED_FOR / 2, 0),
            (start + TRUSTED_FOR, 10),
        ] {
            known.start_reading(principals.clone(), &BTreeSet::new(), now);
            let due = known.due(&wanted);
            assert_eq!(due.len(), expected);
            for arn in due {
                known.add(&arn, Some(EntryType::Standard), now);
            }
        }
    }
}
