//! What `unlock`, `lock` and `release` print.

use jiff::Timestamp;

use super::prose::list_first;
use crate::k8s::object::ObjectRef;
use crate::text::printable::printable;

const MANAGERS_SHOWN: usize = 10;
/// How the guard's warnings start.
const GUARD_PREFIX: &str = "fieldguard: ";

pub fn unlocked(kind: &str, name: &str, until: Timestamp) -> String {
    format!("{kind} {} is unlocked until {until}\n", printable(name))
}

pub fn locked(kind: &str, name: &str) -> String {
    format!("{kind} {} is locked\n", printable(name))
}

pub fn released(kind: &str, name: &str, manager: &str) -> String {
    let name = printable(name);
    let manager = printable(manager);
    format!("{kind} {name} is released by {manager} until it writes again\n")
}

pub fn released_deletion(object: &ObjectRef) -> String {
    format!(
        "{} is released, and may stay deleted\n",
        printable(&object.to_string())
    )
}

/// The warning for the release of a manager that the object does not list, which may be a
/// misspelling.
pub fn unlisted_manager(manager: &str, listed: &[String]) -> String {
    let listed = list_first(listed, MANAGERS_SHOWN);
    format!(
        "managedFields have no entry for {manager}, so check the name. Only the ledger may still \
         record it as an owner. The entries are: {listed}"
    )
}

/// `others` are the add-ons that the cluster has.
pub fn no_such_addon(name: &str, others: &[String]) -> String {
    let name = printable(name);
    match others {
        [] => format!("EKS manages no object of {name}, or of any other add-on"),
        _ => format!(
            "EKS manages no object of {name}; it has {}",
            printable(&others.join(", "))
        ),
    }
}

/// A warning from the API server, less the name that the command puts before it anyway.
pub fn warning(text: &str) -> &str {
    text.trim_start_matches(GUARD_PREFIX)
}
