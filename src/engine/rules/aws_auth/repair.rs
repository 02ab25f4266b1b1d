//! Which writes are repairs. In an outage the owner's pipeline may be out of reach, and whoever is
//! there must be able to end it.

use std::collections::HashSet;

use strum::VariantNames;

use super::AuthCase;
use crate::aws_auth::{Altered, Difference, Mapping, Problem, ProblemKind};
use crate::policy::AuthKey;
use crate::policy::rule::Rule;
use crate::text::spelling::nearest;

/// Whether `difference`, which is all that the write does to `key`, is a repair.
pub(super) fn is_repair(auth: &AuthCase, key: AuthKey, difference: &Difference) -> bool {
    let mend = TextRepair::new(auth, key);
    // The memory of what EKS had added outlasts the history.
    let was_added_by_eks =
        |mapping: &Mapping| mapping.is_node() && auth.memory.dropped.contains_key(&mapping.id());
    let is_fair_gain = |mapping: &Mapping| {
        mend.uncovers_entries || was_added_by_eks(mapping) || auth.is_put_back(&mapping.id())
    };
    let is_fair_change =
        |altered: &Altered| mend.explains(altered, auth) || auth.is_put_back(&altered.after.id());
    let only_mends_or_puts_back = || {
        difference.gained.iter().all(is_fair_gain) && difference.altered.iter().all(is_fair_change)
    };
    difference.lost.is_empty() && (ends_lockout(auth, difference) || only_mends_or_puts_back())
}

/// What a write mends in the text of one key. Nothing, if it also brings a new fault there.
#[derive(Default)]
struct TextRepair {
    /// Whether a fault hid entries, which the write then seems to add.
    uncovers_entries: bool,
    /// The ids of the mappings that were misread.
    misread: HashSet<String>,
    /// The ids of those that had taken in another entry's fields, for want of a dash.
    run_together: HashSet<String>,
}

impl TextRepair {
    fn new(auth: &AuthCase, key: AuthKey) -> Self {
        let breaks_key = |problem: &Problem| {
            let meant_key = nearest(&problem.key, AuthKey::VARIANTS.iter().copied());
            problem.rule() == Rule::AwsAuthInvalid && meant_key == Some(key.name())
        };
        let mut mend = Self::default();
        // The faults in a key that was unreadable were there before, only hidden.
        let was_unreadable = auth.before.unreadable_keys.contains(&key);
        if !was_unreadable && auth.introduced.iter().any(|problem| breaks_key(problem)) {
            return mend;
        }
        for problem in auth.mended.iter().filter(|problem| breaks_key(problem)) {
            let id = problem.mapping_id();
            if matches!(problem.kind, ProblemKind::FieldReplaced { .. }) {
                mend.run_together.extend(id.clone());
                mend.uncovers_entries = true;
            }
            mend.uncovers_entries |= id.is_none();
            mend.misread.extend(id);
        }
        mend
    }

    /// A mended mapping may lose something only by becoming what the text already said.
    fn explains(&self, Altered { after, .. }: &Altered, auth: &AuthCase) -> bool {
        let id = after.id();
        let is_weakened = || auth.losses.iter().any(|lost| lost.before.id() == id);
        let was_shadowed = || {
            let mut entries = auth.before.entries.iter();
            entries.any(|entry| entry.grants_same(after) && entry.id() == id)
        };
        self.misread.contains(&id)
            && (self.run_together.contains(&id) || !is_weakened() || was_shadowed())
    }
}

/// Whether the write lets nodes in when none could join. It may add other mappings too, as a whole
/// earlier version does.
fn ends_lockout(auth: &AuthCase, difference: &Difference) -> bool {
    let could_join = auth
        .before
        .access()
        .into_values()
        .any(Mapping::lets_nodes_join);
    let mends_a_node =
        |altered: &Altered| altered.before.is_node() && altered.after.lets_nodes_join();
    let has_a_node =
        !difference.altered.is_empty() || difference.gained.iter().any(Mapping::is_node);
    !could_join && has_a_node && difference.altered.iter().all(mends_a_node)
}
