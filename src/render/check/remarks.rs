//! What `check` could and could not see.

use super::words::{NAMES_SHOWN, address_of, of_conflicts};
use crate::commands::check::Remark;
use crate::render::names;
use crate::render::prose::{count, some_of};

pub fn words_of(remark: &Remark) -> String {
    match remark {
        Remark::Skipped(addresses) => {
            format!("Left out by --skip: {}.", some_of(addresses, NAMES_SHOWN))
        }
        Remark::TypesNotJudged(types) => format!(
            "Resources of these types were not judged, though they can write to a cluster: {}.",
            some_of(types, NAMES_SHOWN)
        ),
        Remark::NoNamespace { objects, namespace } => format!(
            "Taken to be in {namespace}: {} with no namespace. --default-namespace picks another.",
            count(*objects, "manifest")
        ),
        Remark::AwsAuthNotJudged { place, references } => format!(
            "aws-auth was not judged, since {} refers to {}. Pass --resolve LOGICAL_ID=ARN \
             for each.",
            address_of(place),
            some_of(references, NAMES_SHOWN)
        ),
        Remark::TakenAsNew(object) => format!(
            "{object} was not found, and so is judged as a new object. A resource that manages \
         only a part of it fails unless it is there by then."
        ),
        Remark::NotSentAgain(place) => format!(
            "{} has the manifest that was last applied, so CloudFormation does not send it. \
             Its findings are violations at its next change.",
            address_of(place)
        ),
        Remark::NeedsForce { place, conflicts } => format!(
            "{} needs --force-conflicts, since it conflicts with {}.",
            address_of(place),
            of_conflicts(conflicts)
        ),
        Remark::AddonCreatedToo { place, addon } => format!(
            "{} was judged against its object as it is now. Once the add-on {addon} is \
             created, more of that is EKS's.",
            address_of(place)
        ),
        Remark::AddonMayExist(place) => format!(
            "{} creates an add-on whose objects EKS holds already. If EKS still has the \
             add-on, that fails, and it has to be imported. --aws tells.",
            address_of(place)
        ),
        Remark::ValuesUnknown(place) => format!(
            "The values of {} are not known yet. No edit depends on them, but they may drop \
             existing ones.",
            address_of(place)
        ),
        Remark::CurrentValuesUnknown => {
            "A template does not show the values that an add-on has now. With --aws, any that \
         it would drop are named."
                .to_owned()
        }
        Remark::NotInDump(objects) => format!(
            "The dump lacks {}. If the cluster has them, their edits were not seen.",
            some_of(
                &Vec::from_iter(objects.iter().map(names::as_eks_prints)),
                NAMES_SHOWN
            )
        ),
        Remark::InNoRelease(object) => format!(
            "{object} is in no Helm release, so Helm refuses to write it without --take-ownership."
        ),
        Remark::NestedStacks => {
            "A nested stack is judged only if its own template is passed too.".to_owned()
        }
        Remark::NoLedger => {
            "With no ledger, which an installed guard keeps, a field that an earlier edit took \
         or removed is not known to be its owner's."
                .to_owned()
        }
        Remark::GuardKnowsMore => {
            "The installed guard reads AWS. Pass --aws, so that this knows the same access \
         entries and node roles."
                .to_owned()
        }
    }
}
