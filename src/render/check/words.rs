//! Where a planned change is, and why it fails or cannot be judged.

use crate::addons::SchemaFault;
use crate::commands::check::{ClusterId, Doubt, Outcome, Place, ServerRefusal, Tool};
use crate::k8s::server::FieldConflict;
use crate::render::names;
use crate::render::prose::some_of;
use crate::text::unknown;

pub const NAMES_SHOWN: usize = 10;
const CONFLICTS_SHOWN: usize = 5;

/// `plan.json: aws_eks_addon.cni`, `stack.yaml:12: Cni` or `all.yaml:3`.
pub fn of_place(place: &Place) -> String {
    let line = place
        .line
        .map(|line| format!(":{line}"))
        .unwrap_or_default();
    let address = place.address.as_ref().map(|address| format!(": {address}"));
    format!("{}{line}{}", place.file, address.unwrap_or_default())
}

pub fn address_of(place: &Place) -> String {
    place.address.clone().unwrap_or_else(|| of_place(place))
}

pub fn subject_of(outcome: &Outcome) -> String {
    let subject = &outcome.subject;
    if unknown::is_in(&subject.kind) {
        "an object that is not known yet".to_owned()
    } else if subject.is_addon() {
        format!("the add-on {}", subject.name)
    } else {
        subject.to_string()
    }
}

pub fn of_conflicts(conflicts: &[FieldConflict]) -> String {
    let spell = |conflict: &FieldConflict| {
        format!(
            "\"{}\" on {}",
            names::manager(&conflict.manager),
            conflict.path
        )
    };
    some_of(
        &Vec::from_iter(conflicts.iter().map(spell)),
        CONFLICTS_SHOWN,
    )
}

pub fn of_failure(failure: &ServerRefusal, outcome: &Outcome) -> String {
    let place = &outcome.place;
    match failure {
        ServerRefusal::AlreadyExists if outcome.subject.is_addon() => format!(
            "EKS has the add-on already, so the create fails. Import it into {}.",
            address_of(place)
        ),
        ServerRefusal::AlreadyExists => format!(
            "The object already exists, so the create fails. Import it into {}, or manage \
             only a part of it, as kubernetes_config_map_v1_data does.",
            address_of(place)
        ),
        ServerRefusal::BadValues(faults) => {
            let spell = |fault: &SchemaFault| format!(" {}: {}.", fault.key, fault.message);
            let details: String = faults.iter().take(NAMES_SHOWN).map(spell).collect();
            format!("The values do not fit the add-on's schema, so EKS refuses them.{details}")
        }
        ServerRefusal::Conflicts(conflicts) => format!(
            "The apply is not forced, and conflicts with {}. Any finding here is what the \
             guard would say if it were.",
            of_conflicts(conflicts)
        ),
    }
}

fn of_cluster(cluster: &ClusterId) -> String {
    let parts = [
        ("", &cluster.name),
        ("in ", &cluster.region),
        ("of account ", &cluster.account),
    ];
    let known = parts
        .into_iter()
        .filter_map(|(lead, part)| Some(format!("{lead}{}", part.as_ref()?)));
    Vec::from_iter(known).join(" ")
}

fn of_unresolved(names: &[String], place: &Place, consequence: &str) -> String {
    let listed = some_of(names, NAMES_SHOWN);
    match place.tool {
        Tool::CloudFormation => {
            format!("Unresolved: {listed}, {consequence}. Pass --resolve NAME=VALUE for each.")
        }
        _ => format!(
            "Known only after apply: {listed}, {consequence}. Apply what that comes from \
             first (-target), or leave this resource out with --skip."
        ),
    }
}

pub fn of_doubt(doubt: &Doubt, outcome: &Outcome) -> String {
    match doubt {
        Doubt::Unresolved(names) => {
            of_unresolved(names, &outcome.place, "on which the verdict depends")
        }
        Doubt::UnknownObject(names) => of_unresolved(
            names,
            &outcome.place,
            "so the object could be a guarded one",
        ),
        Doubt::NotThere => {
            "It is not in the cluster or dump that was read. Check against the cluster that \
         this is for, or a whole dump of it."
                .to_owned()
        }
        Doubt::OtherCluster { planned, read } => format!(
            "It is for the cluster {}, and the one that was read is {}. Pick another with \
             --context, or leave this resource out with --skip.",
            of_cluster(planned),
            of_cluster(read)
        ),
        Doubt::NewCluster(name) => format!(
            "It is for the cluster {name}, which this plan creates, and so not for the one that \
         was read. Leave it out with --skip."
        ),
        Doubt::ObjectsNotRecognised => {
            "None of its objects was recognised, and `fieldguard scan` shows edits to objects \
         of EKS's that may be its own. --aws tells its namespace."
                .to_owned()
        }
        Doubt::UnreadableValues => {
            "Its configuration values are not a map in JSON or YAML.".to_owned()
        }
        Doubt::Unreadable(cause) => format!("It cannot be read: {cause}."),
    }
}
