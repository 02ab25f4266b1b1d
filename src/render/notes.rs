//! What a scan could and could not see.

use std::collections::BTreeSet;

use super::names;
use super::prose::some_of;
use crate::engine::scan::Note;

const OBJECTS_SHOWN: usize = 8;

pub fn words_of(note: &Note) -> String {
    match note {
        Note::OnlyDump => "Only the objects in the dump were scanned.".to_owned(),
        Note::InstalledPolicy { namespace, name } => {
            format!("The policy is the installed one, from ConfigMap {namespace}/{name}.")
        }
        Note::LedgerFault(message) => message.clone(),
        Note::LedgerMayBeYoung => {
            "An edit older than the ledger shows only if it left half an item \
            or has a configuration key."
                .to_owned()
        }
        Note::NoLedger => {
            "With no ledger, EKS's own values are unknown: a removed field cannot be \
            seen, nor a whole field with no configuration key, and a field put back by hand still \
            shows."
                .to_owned()
        }
        Note::Unowned(objects) => {
            let sorted: BTreeSet<String> = objects.iter().map(names::as_eks_prints).collect();
            let objects = some_of(&Vec::from_iter(sorted), OBJECTS_SHOWN);
            format!("EKS holds no field of {objects}: self-managed, or wholly taken over.")
        }
        Note::Expired { entry, reason, at } => {
            let reason = reason
                .as_ref()
                .map(|reason| format!(" ({reason})"))
                .unwrap_or_default();
            format!("The policy's {entry}{reason} expired at {at} and no longer applies.")
        }
    }
}
