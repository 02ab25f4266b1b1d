//! The facts of a finding on one field.

use jiff::Timestamp;
use serde::Serialize;
use strum::Display;

use crate::addons::{ConfigurationKey, Offer, Offers};
use crate::k8s::fieldpath::Change;
use crate::k8s::value::FieldValue;
use crate::ledger::Writer;

/// A field's value before and after.
#[derive(Debug, Clone)]
pub struct ValueChange {
    pub old: FieldValue,
    pub new: FieldValue,
}

impl From<&Change<'_>> for ValueChange {
    fn from(Change { path, old, new }: &Change) -> Self {
        let is_one_item = path.is_item() && !old.is_repeated();
        Self {
            old: if is_one_item {
                FieldValue::Item
            } else {
                FieldValue::new(path, old)
            },
            new: FieldValue::new(path, new),
        }
    }
}

/// What there is to say of the owner's own value of an edited field.
#[derive(Debug, Clone, PartialEq)]
pub enum OwnersValue {
    /// The owner's value is not stated: it is the value before the write, or must not be shown.
    Unstated,
    /// An earlier edit took the field, and the ledger has the value.
    Remembered(FieldValue),
    /// The owner wrote while no guard was watching, and an edit then took the field.
    NeverSeen,
}

/// How an addition to a pod template can stop the pods.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum WorkloadChange {
    /// The change limits where the pods may run.
    Placement,
    /// A container runs another program.
    Command,
    /// A further container comes with a command.
    NewContainer,
}

/// The supported way to get what an edit was after, or to be rid of its traces.
#[derive(Debug, Clone)]
pub enum Remedy {
    /// Update the add-on with these configuration values. There is at least one.
    SetValues(Offers),
    /// EKS will always set the field, but these keys pick its value.
    UseKeys(Vec<ConfigurationKey>),
    /// The field has this key, which does not take the value.
    ValueRefused(ConfigurationKey),
    /// This key may have added the item, but cannot change or remove one of the add-on's own.
    KeyOnlyAdds(ConfigurationKey),
    /// These keys bear on the field, but no values can be derived for them. There is at least one.
    SeeKeys(Vec<ConfigurationKey>),
    /// The field has these keys, but not in the add-on's version.
    KeysNotInVersion(Vec<ConfigurationKey>),
    /// The field is an image, which goes with the add-on's version.
    ChangeVersion,
    /// The field is the annotation in which EKS puts the add-on's IAM role.
    ChangeRole,
    /// The catalogue knows the add-on, and no key for the field.
    NoKey,
    /// The catalogue does not know the add-on, so there may be a key.
    LookForKey,
    /// The owner is not EKS, and applies from a source of its own.
    ChangeOwnersSource,
    /// Writing an autoscaler's present count into the configuration would pin it.
    LeaveToAutoscaler,
    /// No pod runs, which neither a key nor PRESERVE should make last.
    ScaleUp,
    /// Take the field out of the second holder's `managedFields` entry.
    DropOwnership,
    /// Nothing need be done, unless the owner turns out to set the field.
    WaitAndSee,
    /// Have the owner apply once by force.
    RestoreOwnership,
    /// Have the owner create the object again, or release it.
    Recreate,
}

impl Remedy {
    pub fn offers(&self) -> &[Offer] {
        let Self::SetValues(offers) = self else {
            return &[];
        };
        &offers.offers
    }

    /// The keys that may bear on the field, though no value could be derived for them.
    pub fn keys(&self) -> &[ConfigurationKey] {
        if let Self::KeyOnlyAdds(key) = self {
            return std::slice::from_ref(key);
        }
        let Self::SeeKeys(keys) = self else {
            return &[];
        };
        keys
    }
}

/// How a stored object differs from what its owner applied.
#[derive(Debug, Clone)]
pub struct Drift {
    pub kind: DriftKind,
    pub certainty: Certainty,
    pub origin: DriftOrigin,
    /// Who holds the field now, besides the owner. For a deleted object, the user who deleted it.
    pub holder: Option<Holder>,
    /// Who made the edit, if the ledger knows.
    pub writer: Option<Writer>,
    /// The manager that the writer used, if that is not the holder.
    pub writers_manager: Option<String>,
    /// Known only with the ledger.
    pub owners_value: Option<FieldValue>,
    /// None if the drift is not that of one field.
    pub value: Option<FieldValue>,
    pub remedy: Remedy,
}

/// What the owner's next apply would meet, the worst first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum DriftKind {
    /// The whole object is gone.
    Deleted,
    /// Another manager holds the field, with a value that is not the owner's.
    Conflict,
    /// The record of ownership was wiped, or went with an object that was replaced.
    Stripped,
    /// The owner's field is gone.
    Removed,
    /// Another manager holds the owner's field, with the same value.
    Shared,
    /// A field was set manually, though the add-on has a key for it.
    Unmanaged,
}

/// How sure it is that the owner sets the field.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Certainty {
    Certain,
    /// There is a reason to believe so.
    Likely,
    /// Nothing shows whether it does.
    Possible,
}

/// How another manager came to hold a field. Only an edit can be a violation.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DriftOrigin {
    /// The other manager wrote to the owner's object.
    Edit,
    /// The owner's last apply went round its edit, as an update with PRESERVE does.
    Preserved,
    /// The other manager installed the object before the owner adopted it. The field that it holds is
    /// harmless: it is shared, a default, or that manager's own bookkeeping.
    Installation,
    /// The other manager installed the object with this field, which the owner has not set since.
    InstallersChoice,
    /// The other manager created the object that is there now, in which the owner holds nothing.
    Replacement,
}

impl DriftOrigin {
    pub fn is_first_installer(self) -> bool {
        matches!(self, Self::Installation | Self::InstallersChoice)
    }
}

/// A manager that holds a field, and when it last wrote anything.
#[derive(Debug, Clone)]
pub struct Holder {
    pub manager: String,
    pub time: Option<Timestamp>,
}
