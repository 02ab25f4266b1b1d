//! Which writes are repairs. In an outage the owner's pipeline may be out of reach, and whoever is
//! there must be able to end it.

use std::collections::{HashMap, HashSet};

use strum::VariantNames;

use super::AuthCase;
use crate::aws_auth::{Difference, Mapping, Problem};
use crate::model::rule::Rule;
use crate::model::spelling::nearest;
use crate::policy::AuthKey;

/// Whether `difference`, which is all that the write does to `key`, is a repair.
pub(super) fn is_repair(auth: &AuthCase, key: AuthKey, difference: &Difference) -> bool {
    difference.lost.is_empty()
        && (mends_text(auth, key) || ends_lockout(auth, difference) || restores(auth, difference))
}

/// Whether the write mends a fault in `key`, or a misspelling of it, and harms nothing else there.
fn mends_text(auth: &AuthCase, key: AuthKey) -> bool {
    let breaks_key = |problem: &&Problem| {
        let meant_key = nearest(&problem.key, AuthKey::VARIANTS.iter().copied());
        problem.rule() == Rule::AwsAuthInvalid && meant_key == Some(key.name())
    };
    // The faults in a key that was unreadable were there before, only hidden.
    let was_unreadable = auth.before.unreadable_keys.contains(&key);
    let brings_new_fault = !was_unreadable && auth.introduced.iter().any(breaks_key);

    let mended: Vec<&Problem> = auth.mended.iter().copied().filter(breaks_key).collect();
    let mended_ids: HashSet<String> = mended
        .iter()
        .filter_map(|problem| problem.mapping_id())
        .collect();
    let weakens_another = auth
        .losses
        .iter()
        .any(|lost| lost.before.key == key && !mended_ids.contains(&lost.before.id()));
    !mended.is_empty() && !brings_new_fault && !weakens_another
}

/// Whether the write lets nodes in when none could join. It may add other mappings too, as a
/// whole earlier version does.
fn ends_lockout(auth: &AuthCase, difference: &Difference) -> bool {
    let old_access = auth.before.access();
    let mut altered = difference.altered.iter().map(|altered| &altered.after);
    let mut written = difference.gained.iter().chain(altered.clone());
    !old_access.into_values().any(Mapping::lets_nodes_join)
        && written.any(Mapping::lets_nodes_join)
        && altered.all(Mapping::lets_nodes_join)
}

/// Whether the write only puts mappings back.
fn restores(auth: &AuthCase, difference: &Difference) -> bool {
    // The memory of what EKS had added outlasts the history.
    let was_added_by_eks =
        |mapping: &Mapping| mapping.is_node() && auth.memory.dropped.contains_key(&mapping.id());
    let mut gained = difference.gained.iter();
    let mut altered = difference.altered_from();
    gained.all(|mapping| was_added_by_eks(mapping) || auth.puts_back(mapping))
        && altered.all(|mapping| auth.puts_back(mapping))
}

/// The ids of the node and protected mappings that regain what the history shows them to have had.
pub(super) fn ids_put_back(auth: &AuthCase) -> HashSet<String> {
    let Some(history) = auth.case.context.auth_history() else {
        return HashSet::new();
    };
    let old_access = auth.before.access();
    let mut candidates: HashMap<String, &Mapping> = auth.after.access();
    candidates.retain(|id, mapping| {
        let regains = old_access
            .get(id)
            .is_none_or(|present| mapping.is_weakened_by(present));
        regains && (mapping.is_node() || auth.policy.protects(&mapping.arn))
    });
    if candidates.is_empty() {
        return HashSet::new();
    }

    let is_put_back = |earlier: &Mapping| {
        let id = earlier.id();
        let present = old_access.get(&id).copied();
        let was_vital = earlier.is_node() || auth.policy.protects(&earlier.arn);
        let later = candidates.get(&id);
        was_vital && later.is_some_and(|later| goes_back_to(earlier, present, later))
    };
    let earlier_forms = history.forms_of(&candidates.keys().cloned().collect());
    let put_back = earlier_forms.into_iter().filter(is_put_back);
    put_back.map(|mapping| mapping.id()).collect()
}

/// Whether `later` grants all that `earlier` did, and besides that only groups that it has at present.
fn goes_back_to(earlier: &Mapping, present: Option<&Mapping>, later: &Mapping) -> bool {
    let mut further_groups = later.groups.difference(&earlier.groups);
    later.username == earlier.username
        && later.groups.is_superset(&earlier.groups)
        && further_groups.all(|group| present.is_some_and(|present| present.groups.contains(group)))
}
