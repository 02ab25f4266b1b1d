//! What `check` could and could not see.

use super::describe::{NAMES_SHOWN, describe_conflicts, format_address};
use crate::commands::check::CheckNote;
use crate::render::names;
use crate::render::prose::{count, list_first};

pub fn describe(remark: &CheckNote) -> String {
    match remark {
        CheckNote::Skipped(addresses) => {
            format!(
                "Left out by --skip: {}.",
                list_first(addresses, NAMES_SHOWN)
            )
        }
        CheckNote::TypesNotJudged(types) => format!(
            "Resources of these types were not judged, though they can write to a cluster: {}.",
            list_first(types, NAMES_SHOWN)
        ),
        CheckNote::NoNamespace { objects, namespace } => format!(
            "Taken to be in {namespace}: {} with no namespace. --default-namespace picks another.",
            count(*objects, "manifest")
        ),
        CheckNote::AwsAuthNotJudged {
            declaration,
            references,
        } => format!(
            "aws-auth was not judged, since {} refers to {}. Pass --resolve LOGICAL_ID=ARN \
             for each.",
            format_address(declaration),
            list_first(references, NAMES_SHOWN)
        ),
        CheckNote::TakenAsNew(object) => format!(
            "{object} was not found, and so is judged as a new object. A resource that manages \
         only a part of it fails unless it is there by then."
        ),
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
        CheckNote::AddonCreatedToo { declaration, addon } => format!(
            "{} was judged against its object as it is now. Once the add-on {addon} is \
             created, more of that is EKS's.",
            format_address(declaration)
        ),
        CheckNote::AddonMayExist(declaration) => format!(
            "{} creates an add-on whose objects EKS holds already. If EKS still has the \
             add-on, that fails, and it has to be imported. --aws tells.",
            format_address(declaration)
        ),
        CheckNote::ValuesUnknown(declaration) => format!(
            "The values of {} are not known yet. No edit depends on them, but they may drop \
             existing ones.",
            format_address(declaration)
        ),
        CheckNote::CurrentValuesUnknown => {
            "A template does not show the values that an add-on has now. With --aws, any that \
         it would drop are named."
                .to_owned()
        }
        CheckNote::NotInDump(objects) => format!(
            "The dump lacks {}. If the cluster has them, their edits were not seen.",
            list_first(
                &objects.iter().map(names::as_eks_prints).collect::<Vec<_>>(),
                NAMES_SHOWN
            )
        ),
        CheckNote::InNoRelease(object) => format!(
            "{object} is in no Helm release, so Helm refuses to write it without --take-ownership."
        ),
        CheckNote::NestedStacks => {
            "A nested stack is judged only if its own template is passed too.".to_owned()
        }
        CheckNote::NoLedger => {
            "With no ledger, which an installed guard keeps, a field that an earlier edit took \
         or removed is not known to be its owner's."
                .to_owned()
        }
        CheckNote::GuardKnowsMore => {
            "The installed guard reads AWS. Pass --aws, so that this knows the same access \
         entries and node roles."
                .to_owned()
        }
    }
}
