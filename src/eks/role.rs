//! The IAM role to send with an update, since one that is not sent again is dropped.

use super::installed::InstalledAddon;
use crate::addons::Addon;
use crate::engine::fields::ROLE_ANNOTATION;
use crate::k8s::fieldpath::Path;
use crate::k8s::object::{Holders, StoredObject};
use crate::policy::EKS;

/// An add-on's role, and how it is known.
#[derive(Debug, Clone, PartialEq)]
pub enum AddonRole {
    /// The role as EKS describes it.
    Described(String),
    /// The role from the annotation of the add-on's ServiceAccount.
    Annotated(String),
    /// Someone changed that annotation, so that the pods no longer use the role that EKS describes.
    Edited {
        annotated: String,
        described: String,
    },
    None,
    /// There is no description, and no ServiceAccount that tells.
    Unknown,
}

/// A ServiceAccount's annotation.
struct Annotation {
    role: String,
    is_of_eks: bool,
}

impl AddonRole {
    /// Going by the add-on's own `objects` alone.
    pub fn in_cluster(addon: &Addon, objects: &[&StoredObject]) -> Self {
        let accounts = service_accounts(addon, objects);
        let may_have_one = addon.is_inferred || addon.service_account.is_some();
        match list_annotations(&accounts).as_slice() {
            [] if accounts.is_empty() && may_have_one => Self::Unknown,
            [] => Self::None,
            [only] => Self::Annotated(only.role.clone()),
            _ => Self::Unknown,
        }
    }

    pub fn as_described(
        installed: &InstalledAddon,
        addon: &Addon,
        objects: &[&StoredObject],
    ) -> Self {
        let annotations = list_annotations(&service_accounts(addon, objects));
        match (installed.role.as_deref(), annotations.as_slice()) {
            (Some(described), [only]) if !only.is_of_eks && only.role != described => {
                Self::Edited {
                    annotated: only.role.clone(),
                    described: described.to_owned(),
                }
            }
            (Some(described), _) => Self::Described(described.to_owned()),
            // An update that left the role out has failed, and the pods still have it. On an active
            // add-on, the annotation is from its values.
            (None, [only]) if only.is_of_eks && !installed.is_active() => {
                Self::Annotated(only.role.clone())
            }
            (None, _) => Self::None,
        }
    }

    /// Whether the add-on's own `objects` show that EKS has a role for it.
    pub fn is_set_by_eks(addon: &Addon, objects: &[&StoredObject]) -> bool {
        let annotations = list_annotations(&service_accounts(addon, objects));
        annotations.iter().any(|annotation| annotation.is_of_eks)
    }

    pub fn arn(&self) -> Option<&str> {
        match self {
            Self::Described(arn) | Self::Annotated(arn) | Self::Edited { annotated: arn, .. } => {
                Some(arn)
            }
            Self::None | Self::Unknown => None,
        }
    }
}

/// The one that takes the role or, if the catalogue does not say, all of them.
fn service_accounts<'o>(addon: &Addon, objects: &[&'o StoredObject]) -> Vec<&'o StoredObject> {
    let may_take_role = |stored: &&StoredObject| {
        let named = addon.service_account.as_ref();
        stored.target.kind == "ServiceAccount"
            && named.is_none_or(|name| *name == stored.target.name)
    };
    objects.iter().copied().filter(may_take_role).collect()
}

/// Lists each annotated role. If EKS has set any annotation, the others do not count.
fn list_annotations(accounts: &[&StoredObject]) -> Vec<Annotation> {
    let mut found: Vec<_> = accounts
        .iter()
        .filter_map(|stored| read_annotation(stored))
        .collect();
    if found.iter().any(|annotation| annotation.is_of_eks) {
        found.retain(|annotation| annotation.is_of_eks);
    }
    found.sort_by(|left, right| left.role.cmp(&right.role));
    found.dedup_by(|later, earlier| later.role == earlier.role);
    found
}

fn read_annotation(account: &StoredObject) -> Option<Annotation> {
    let path = Path::from_fields(&["metadata", "annotations", ROLE_ANNOTATION]);
    let annotation = account.with_object(|object| {
        let role = object
            .annotation(ROLE_ANNOTATION)
            .filter(|role| !role.is_empty());
        Ok(role.map(|role| Annotation {
            role: role.into_owned(),
            is_of_eks: Holders::new(EKS.entries_in(object)).hold(&path),
        }))
    });
    annotation.ok()?
}
