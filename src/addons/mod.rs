//! What is known about EKS add-ons: their objects, and the configuration key of each field that has one.

mod catalogue;
mod offers;

use std::sync::LazyLock;

pub use catalogue::{Addon, Settings};
pub use offers::{Offers, configuration_values, merge};

use crate::model::object::{Object, ObjectRef};
use crate::model::printable::brief;

/// The name under which findings on aws-auth are grouped.
pub const AWS_AUTH: &str = "aws-auth";
/// An add-on that neither the catalogue nor its labels name.
pub const UNKNOWN: &str = "other";

static CATALOGUE: LazyLock<Vec<Addon>> = LazyLock::new(|| {
    catalogue::read(include_str!("catalogue.yaml")).expect("the built-in catalogue is tested")
});

pub fn all() -> &'static [Addon] {
    &CATALOGUE
}

/// Every name that is built in.
pub fn names() -> impl Iterator<Item = &'static str> {
    all()
        .iter()
        .map(|addon| addon.name.as_str())
        .chain([AWS_AUTH, UNKNOWN])
}

pub fn by_object_name(target: &ObjectRef) -> Option<&'static Addon> {
    let in_place = matches!(target.namespace.as_str(), "" | "kube-system");
    all()
        .iter()
        .find(|addon| in_place && addon.objects.contains(&target.name))
}

/// The add-on that an object of EKS's belongs to. Labels name one that the catalogue lacks.
pub fn name_of(target: &ObjectRef, object: &Object) -> String {
    if let Some(addon) = by_object_name(target) {
        return addon.name.clone();
    }
    let keys = [
        "eks.amazonaws.com/component",
        "app.kubernetes.io/name",
        "k8s-app",
    ];
    let labels: Vec<_> = keys
        .iter()
        .filter_map(|key| object.label(key))
        .filter(|label| !label.is_empty())
        .collect();
    match all().iter().find(|addon| {
        labels
            .iter()
            .any(|label| addon.labels.iter().any(|known| known == label))
    }) {
        Some(addon) => addon.name.clone(),
        None => labels
            .first()
            .map_or(UNKNOWN.to_owned(), |label| brief(label, 63)),
    }
}

pub fn settings_of(target: &ObjectRef) -> Option<&'static Settings> {
    by_object_name(target)?
        .settings
        .iter()
        .find(|settings| settings.kind == target.kind && settings.name == target.name)
}
