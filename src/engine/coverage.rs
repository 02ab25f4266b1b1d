//! Which namespaces with an add-on the installed guard does not watch.

use std::collections::BTreeSet;

use crate::ledger::Ledger;
use crate::model::glob::any_glob;

/// `watched` are the patterns of the installed policy. For a guard that the chart did not install
/// there are none to read, and its ledger shows where it has been. With neither, no guard is there.
pub fn unwatched_namespaces(
    with_addons: &BTreeSet<String>,
    watched: Option<&[String]>,
    ledger: Option<&Ledger>,
) -> Vec<String> {
    let is_watched = |namespace: &str| match (watched, ledger) {
        (Some(patterns), _) => any_glob(patterns, namespace),
        (None, Some(ledger)) => {
            let mut records = ledger.records.values();
            records.any(|record| record.object.namespace == namespace)
        }
        (None, None) => true,
    };
    with_addons
        .iter()
        .filter(|namespace| !namespace.is_empty() && !is_watched(namespace))
        .cloned()
        .collect()
}
