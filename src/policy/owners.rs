//! Those whose fields are guarded: EKS, and any that the policy adds.

use std::sync::LazyLock;

use serde::Deserialize;

use super::presets::OwnerEntry;
use crate::k8s::object::{ManagedFieldsEntry, Object, ObjectRef};
use crate::k8s::write::{Operation, Write};
use crate::text::glob::{any_glob, glob};

/// A tool that applies objects from a source of its own, and so would undo or trip over an edit.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(from = "OwnerEntry")]
pub struct Owner {
    pub name: String,
    /// Its field manager names in `managedFields`.
    pub managers: Vec<String>,
    /// The users who may write for it.
    pub users: Vec<String>,
    /// Whether any write under one of its managers is its own, whoever makes it. A delete names no
    /// manager, and so is not judged.
    pub is_known_by_manager: bool,
    /// Where its objects are guarded and watched. None if they are guarded everywhere.
    pub namespaces: Option<Vec<String>>,
}

/// The owner that is built in. It lists no users, since those of EKS are exempt from every rule.
pub static EKS: LazyLock<Owner> = LazyLock::new(|| Owner {
    name: "eks".to_owned(),
    managers: vec!["eks".to_owned()],
    ..Owner::default()
});

impl Owner {
    pub fn is_eks(&self) -> bool {
        self.name == EKS.name
    }

    pub fn has_manager(&self, manager: &str) -> bool {
        any_glob(&self.managers, manager)
    }

    pub fn has_user(&self, username: &str) -> bool {
        any_glob(&self.users, username)
    }

    /// Whether the write is this owner's own.
    pub fn has_made(&self, write: &Write, old: Option<&Object>, new: Option<&Object>) -> bool {
        if !self.is_known_by_manager {
            return self.has_user(&write.user.name);
        }
        // A manager that only the User-Agent names shows in the entry that the write dates anew.
        let is_written = |entry: &ManagedFieldsEntry| {
            old.and_then(|old| old.counterpart(entry))
                .is_none_or(|earlier| earlier.time != entry.time)
        };
        match &write.field_manager {
            Some(manager) => self.has_manager(manager),
            None => {
                matches!(write.operation, Operation::Delete { .. })
                    || new.is_some_and(|new| self.entries_in(new).any(is_written))
            }
        }
    }

    pub(super) fn reaches(&self, namespace: &str) -> bool {
        let matches = |pattern: &String| !pattern.is_empty() && glob(pattern, namespace);
        self.namespaces
            .as_ref()
            .is_none_or(|patterns| patterns.iter().any(matches))
    }

    /// Whether this owner can own fields of the object. In aws-auth, EKS owns mappings and never
    /// fields.
    pub fn can_own(&self, target: &ObjectRef) -> bool {
        !(self.is_eks() && target.is_aws_auth())
    }

    /// This owner's entries of `managedFields`.
    pub fn entries_in<'o>(
        &self,
        object: &'o Object<'o>,
    ) -> impl Iterator<Item = &'o ManagedFieldsEntry<'o>> {
        object
            .managed_fields
            .iter()
            .filter(|entry| self.has_manager(&entry.manager))
    }

    pub fn has_entry_in(&self, object: &Object) -> bool {
        self.entries_in(object).next().is_some()
    }
}
