//! The reasons to believe that an owner sets a field that another manager holds now.
//!
//! A field that was taken looks just like one that was added beside the owner's own. So this goes by
//! the gap that taking it leaves, and by which fields the add-on is known to have.

use std::collections::HashMap;

use crate::engine::finding::Certainty;
use crate::engine::owned_fields::OwnedFields;
use crate::k8s::defaults::has_default;
use crate::k8s::fieldpath::{Element, Member, Path};
use crate::k8s::object::{Holders, ManagedFieldsEntry, Unreadable};

/// A list or a struct, and a field that the API server demands in it.
const REQUIRED: [(&str, &str); 12] = [
    ("configMapKeyRef", "key"),
    ("containers", "image"),
    ("exec", "command"),
    ("grpc", "port"),
    ("hostPath", "path"),
    ("httpGet", "port"),
    ("initContainers", "image"),
    ("secret", "secretName"),
    ("secretKeyRef", "key"),
    ("tcpSocket", "port"),
    ("topologySpreadConstraints", "maxSkew"),
    ("volumeMounts", "name"),
];

/// For each kind, the field without which an object does nothing.
const ESSENTIAL: [(&str, &[&str]); 7] = [
    ("ClusterRole", &["rules"]),
    ("ClusterRoleBinding", &["subjects"]),
    ("CustomResourceDefinition", &["spec", "versions"]),
    ("PodDisruptionBudget", &["spec", "selector"]),
    ("Role", &["rules"]),
    ("RoleBinding", &["subjects"]),
    ("Service", &["spec", "selector"]),
];

/// The API server makes these itself, or stores them empty, so that they are there says nothing.
const ALWAYS_STORED: [&str; 6] = [
    "emptyDir",
    "metadata",
    "resources",
    "rollingUpdate",
    "spec",
    "template",
];
/// One edit often swaps a key of these for another, which is then alone without having been taken.
const OFTEN_REPLACED: [&str; 4] = ["annotations", "labels", "limits", "requests"];
const POD_SECURITY_CONTEXT: [&str; 4] = ["spec", "template", "spec", "securityContext"];

/// Why the owner is believed to set a field, the strongest first.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Reason {
    /// The owner holds its item or struct, which is invalid without it.
    Required,
    /// The owner holds a variable's name, and no value for it.
    ValueOfItsVariable,
    /// The catalogue says that the add-on always sets it, or the object is nothing without it.
    Usual,
    /// The field's map was there before the edit, and nothing else is in it.
    AloneInItsMap,
}

impl Reason {
    pub fn certainty(self) -> Certainty {
        match self {
            Self::Required | Self::ValueOfItsVariable => Certainty::Certain,
            Self::Usual | Self::AloneInItsMap => Certainty::Likely,
        }
    }
}

/// Another manager's entry, read once.
pub(super) struct OtherManager<'a> {
    pub entry: &'a ManagedFieldsEntry<'a>,
    pub members: Vec<Member>,
    pub is_first_installer: bool,
}

/// Finds the [`Reason`] for a field, from the shape of all entries in one object.
pub(super) struct Reasons<'e, 'a> {
    owned: &'e OwnedFields<'a>,
    owner: Holders<'a>,
    /// The managers that came after the owner. An Update holds each map that it adds.
    editors: Holders<'a>,
    /// How many fields, defaults aside, other managers hold in each map.
    fields_inside: HashMap<&'e [Element], usize>,
}

impl<'e, 'a> Reasons<'e, 'a> {
    pub fn new(owned: &'e OwnedFields<'a>, others: &'e [OtherManager<'a>]) -> Self {
        let editors = others.iter().filter(|other| !other.is_first_installer);
        let mut fields_inside = HashMap::new();
        for member in others.iter().flat_map(|other| &other.members) {
            if member.is_leaf && !has_default(&member.path) {
                for above in member.path.lineage().rev().skip(1) {
                    *fields_inside.entry(above).or_default() += 1;
                }
            }
        }
        Self {
            owned,
            owner: owned.holders(),
            editors: Holders::new(editors.map(|other| other.entry)),
            fields_inside,
        }
    }

    /// The strongest reason to believe that the owner sets a leaf that only `holder` holds.
    pub fn strongest(
        &mut self,
        path: &Path,
        holder: &OtherManager,
    ) -> Result<Option<Reason>, Unreadable> {
        // Whoever creates an object holds its defaults, and the owner may well leave them out.
        if has_default(path) {
            return Ok(None);
        }
        let Some(parent) = path.parent() else {
            return Ok(None);
        };
        Ok(if self.is_required(path, &parent) {
            Some(Reason::Required)
        } else if self.is_value_of_owners_variable(path)? {
            Some(Reason::ValueOfItsVariable)
        } else if self.is_usual(path) {
            Some(Reason::Usual)
        } else if self.is_alone_in_older_map(&parent, holder) {
            Some(Reason::AloneInItsMap)
        } else {
            None
        })
    }

    /// Whether an edit added the item or the map that the field is in.
    pub fn is_in_added_map(&mut self, path: &Path) -> bool {
        path.parent()
            .is_some_and(|parent| self.editors.hold(&parent) && !self.owner.hold(&parent))
    }

    fn is_required(&mut self, path: &Path, parent: &Path) -> bool {
        let names = name_for(parent).zip(path.last_field());
        names.is_some_and(|names| REQUIRED.contains(&names))
            && (self.owner.hold(parent) || self.owner.hold_inside(parent))
    }

    /// The field is `value`, or one inside `valueFrom`.
    fn is_value_of_owners_variable(&mut self, path: &Path) -> Result<bool, Unreadable> {
        let mut above = path.lineage().map(|steps| Path(steps.to_vec()));
        let Some(item) = above.find(|above| above.is_item() && name_for(above) == Some("env"))
        else {
            return Ok(false);
        };
        let Some(owners_share) = self.owner.share_of_item(&item.0) else {
            return Ok(false);
        };
        // An edit that swaps `value` for `valueFrom` adds that map, and takes nothing.
        if item == *path || self.is_in_added_map(path) {
            return Ok(false);
        }
        let members = owners_share.members()?;
        Ok(members.iter().all(|member| member.path.is(&["name"])))
    }

    fn is_usual(&self, path: &Path) -> bool {
        let is_essential =
            |(kind, names): &(&str, &[&str])| self.owned.target.kind == *kind && path.is(names);
        let settings = self.owned.settings();
        ESSENTIAL.iter().any(is_essential)
            || settings.is_some_and(|settings| settings.is_always_set(path))
    }

    /// An apply never holds the maps that it adds, so this can be told only of an Update.
    fn is_alone_in_older_map(&mut self, map: &Path, holder: &OtherManager) -> bool {
        let is_untelling =
            |name: &str| ALWAYS_STORED.contains(&name) || OFTEN_REPLACED.contains(&name);
        let tells_nothing =
            map.is(&POD_SECURITY_CONTEXT) || map.last_field().is_none_or(is_untelling);
        let is_anyones =
            self.editors.hold(map) || self.owner.hold(map) || self.owner.hold_inside(map);
        let is_an_edit = !holder.entry.is_apply && !holder.is_first_installer;
        is_an_edit
            && !tells_nothing
            && !is_anyones
            && self.fields_inside.get(map.0.as_slice()) == Some(&1)
    }
}

/// The name of a struct, or of the list that an item is in.
fn name_for(path: &Path) -> Option<&str> {
    path.0.iter().rev().find_map(Element::field)
}
