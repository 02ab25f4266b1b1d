//! What `check` could and could not see.

use super::describe::{NAMES_SHOWN, describe_conflicts, format_address};
use crate::commands::check::{Acceptance, CheckNote};
use crate::render::names;
use crate::render::prose::{count, list_first};
use crate::text::printable::brief;

fn name_acceptance(entry: &Acceptance) -> String {
    format!(
        "{} ({})",
        brief(&entry.fingerprint, 64),
        brief(&entry.reason, 60)
    )
}

pub fn describe(note: &CheckNote) -> String {
    match note {
        CheckNote::Skipped(addresses) => {
            format!(
                "Left out by --skip: {}.",
                list_first(addresses, NAMES_SHOWN)
            )
        }
        CheckNote::NoNamespace { objects, namespace } => format!(
            "Assumed to be in {namespace}: {} with no namespace. --default-namespace picks another.",
            count(*objects, "manifest")
        ),
        CheckNote::TakenAsNew(object) => {
            format!("{object} was not found, so it is checked as a new object.")
        }
        CheckNote::NotSentAgain(declaration) => format!(
            "{} has the manifest that was last applied, so CloudFormation does not send it. \
             Its findings are violations at its next change.",
            format_address(declaration)
        ),
        CheckNote::NeedsForce {
            declaration,
            conflicts,
        } => format!(
            "{} needs --force-conflicts, since it conflicts with {}.",
            format_address(declaration),
            describe_conflicts(conflicts)
        ),
        CheckNote::ValuesUnknown(declaration) => format!(
            "The values of {} are not known yet. No edit depends on them, but they may drop \
             existing ones.",
            format_address(declaration)
        ),
        CheckNote::CurrentValuesUnknown => {
            "A template does not show the values that an add-on has now. Pass --aws to list the \
             values that it would drop."
                .to_owned()
        }
        CheckNote::NotInDump(objects) => format!(
            "The dump lacks {}. If the cluster has them, their edits were not seen.",
            list_first(
                &objects.iter().map(names::as_eks_prints).collect::<Vec<_>>(),
                NAMES_SHOWN
            )
        ),
        CheckNote::UnusedAcceptances(entries) => {
            let entries: Vec<_> = entries.iter().map(name_acceptance).collect();
            format!(
                "These entries of --accept match nothing: {}.",
                entries.join(", ")
            )
        }
        CheckNote::ExpiredAcceptance(entry) => format!(
            "The entry {} of --accept has expired.",
            name_acceptance(entry)
        ),
        CheckNote::CannotBeAccepted(entry) => {
            format!(
                "The entry {} of --accept has no effect, since its change would fail.",
                name_acceptance(entry)
            )
        }
        CheckNote::NoLedger => {
            "There is no ledger, which only an installed guard keeps. So the owner of a field \
             that an earlier edit changed or removed is unknown."
                .to_owned()
        }
        CheckNote::GuardKnowsMore => {
            "The installed guard reads AWS. Pass --aws, so that `check` knows the same access \
             entries and node roles."
                .to_owned()
        }
    }
}
