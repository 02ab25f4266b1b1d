//! The supported way to change a field of which only the path is known.

use std::collections::BTreeSet;

use super::conflicts::Conflict;
use crate::addons::{Addon, ConfigurationKey, Setting, Settings};
use crate::engine::fields::{is_image, is_role_annotation};

/// How a field that EKS sets is given another value.
#[derive(Debug, PartialEq)]
pub enum Way {
    /// These configuration keys set it.
    Keys(BTreeSet<String>),
    /// These set only parts of it, or only bear on it.
    KeysOfParts(BTreeSet<String>),
    /// It has these keys, but not in the add-on's version.
    KeysNotInVersion(BTreeSet<String>),
    Version,
    Role,
    NoKey,
    /// The catalogue does not know the add-on, so there may be a key.
    Unknown,
}

impl Way {
    pub fn to(conflict: &Conflict, addon: Option<&Addon>, settings: Option<&Settings>) -> Self {
        let Conflict { object, path } = conflict;
        if is_image(path) {
            return Self::Version;
        }
        if is_role_annotation(path) {
            return Self::Role;
        }
        let Some(addon) = addon else {
            return Self::Unknown;
        };
        let around = settings.map_or(Vec::new(), |settings| settings.around(path));
        let is_of_part = |setting: &&Setting| setting.has_own_key() && !setting.stands_alone();
        let sets_all_of_it = !around.is_empty() && !around.iter().any(is_of_part);
        let mut keys: Vec<_> = around.iter().map(|setting| setting.key.clone()).collect();
        if !sets_all_of_it {
            keys.extend(addon.keys_related_to(object, path));
        }

        let schema = addon.schema.as_ref();
        let is_in_version =
            |key: &&ConfigurationKey| schema.is_none_or(|schema| schema.has_key(key));
        let present: BTreeSet<_> = keys
            .iter()
            .filter(is_in_version)
            .map(ToString::to_string)
            .collect();
        if keys.is_empty() {
            if addon.is_inferred {
                Self::Unknown
            } else {
                Self::NoKey
            }
        } else if present.is_empty() {
            Self::KeysNotInVersion(keys.iter().map(ToString::to_string).collect())
        } else if sets_all_of_it {
            Self::Keys(present)
        } else {
            Self::KeysOfParts(present)
        }
    }
}
