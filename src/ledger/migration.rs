//! Bringing a document of format 1 or 2 up to format 3, and removing what now counts as secret.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::caller::caller_name;
use super::tally::{Counts, Row, Tally};
use super::{AuthLedger, Records};
use crate::k8s::fieldpath::Path;
use crate::k8s::secret::{is_secret_path, redact_text};
use crate::policy::Mode;
use crate::policy::rule::Rule;

/// A document of the ledger.
pub trait Migrate: DeserializeOwned {
    /// The document as formats 1 and 2 have it.
    type Old: DeserializeOwned;

    fn migrate(old: Self::Old) -> Self;
}

impl Migrate for Records {
    type Old = Self;

    fn migrate(mut records: Self) -> Self {
        for record in records.values_mut() {
            for baseline in &mut Arc::make_mut(record).baselines {
                baseline.redact();
                baseline.doubt_left_out_fields();
            }
        }
        records
    }
}

impl Migrate for AuthLedger {
    type Old = Self;

    fn migrate(mut ledger: Self) -> Self {
        ledger.history.redact(false);
        ledger
    }
}

/// The tally of formats 1 and 2, which keeps some rules apart from the others.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OldTally {
    rows: Vec<Row>,
    evicted: u64,
    hours: BTreeMap<i64, BTreeMap<Rule, Counts>>,
    modes: BTreeMap<Rule, Mode>,
    owners: Option<Vec<String>>,
    writers: Vec<(String, u64)>,
    later_rules: BTreeMap<Rule, RulePart>,
}

/// All that an old tally holds of one such rule.
#[derive(Default, Deserialize)]
#[serde(default)]
struct RulePart {
    rows: Vec<Row>,
    hours: BTreeMap<i64, Counts>,
    mode: Option<Mode>,
}

impl Migrate for Tally {
    type Old = OldTally;

    fn migrate(old: OldTally) -> Self {
        let mut tally = Self {
            rows: old.rows,
            evicted: old.evicted,
            hours: old.hours,
            modes: old.modes,
            owners: old.owners,
            writers: old.writers,
            ..Self::default()
        };
        for (rule, part) in old.later_rules {
            tally.rows.extend(part.rows);
            for (hour, counts) in part.hours {
                tally.hours.entry(hour).or_default().insert(rule, counts);
            }
            tally.modes.extend(part.mode.map(|mode| (rule, mode)));
        }
        for row in &mut tally.rows {
            // Format 1 has a row for each session of a role.
            let caller = caller_name(&row.key.user);
            if caller != row.key.user {
                row.caller.add_session(&row.key.user);
                row.key.user = caller;
            }
            if may_quote_a_secret(row) {
                row.hide_values();
            }
        }
        tally.join_rows();
        tally
    }
}

/// A row has sentences, not values. A value that was cut short may have lost the name of its secret,
/// or the `@` after it. So may a changed line. A list, or a text with escapes, cannot be read as it
/// stands either.
fn may_quote_a_secret(row: &Row) -> bool {
    let is_secret_field = Path::parse(&row.key.path).is_none_or(|path| is_secret_path(&path));
    let has_secret = |text: &str| {
        text.starts_with("lines ")
            || text.contains("...")
            || text.contains(['[', '\\'])
            || redact_text(text) != text
    };
    is_secret_field || row.quoted_values().into_iter().any(has_secret)
}
