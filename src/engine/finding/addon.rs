//! The facts of a finding on a planned change to an add-on.

use super::{Certainty, Remedy, ValueChange};
use crate::addons::SchemaError;

/// What a create, update or destroy of an add-on would do.
/// Its variants' names are in the fingerprints that users keep.
#[derive(Debug, Clone, strum::IntoStaticStr)]
pub enum AddonRisk {
    /// The call meets a field that someone else holds or has removed.
    Field {
        outcome: UpdateOutcome,
        certainty: Certainty,
        is_create: bool,
        /// The owner's value, and the present one.
        change: ValueChange,
        remedy: Remedy,
    },
    /// A create that may not overwrite meets a copy that someone else installed.
    SelfManaged,
    DropsRole {
        is_pod_identity: bool,
    },
    /// `keys` is empty if the values are sensitive.
    DropsValues {
        keys: Vec<String>,
        count: usize,
    },
    /// The add-on is destroyed with its objects.
    Destroyed {
        is_created_again: bool,
    },
    /// The add-on has left its stack's template, which does not say whether its objects are preserved.
    LeftTheStack {
        stack: String,
    },
    /// The add-on is destroyed without its objects, and created at another address.
    HandedBackAndForth,
    /// CoreDNS would run with a Corefile that lacks these plugins, which its probes need.
    MissingPlugins(Vec<&'static str>),
    /// EKS has no version of the add-on for this version of Kubernetes.
    NoVersion(String),
    /// The cluster is upgraded, and the add-on keeps a version that is not offered for it.
    VersionLeftBehind {
        version: String,
        kubernetes: String,
    },
    /// The version that an upgrade moves to refuses a value that the add-on has.
    ValueRefused {
        version: String,
        error: SchemaError,
    },
}

/// What a create or update of an add-on does to one edited field.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum UpdateOutcome {
    /// EKS sets the same value, or does not set the field.
    Kept,
    /// EKS has another value, and PRESERVE leaves the present one in place.
    Preserved,
    /// The whole call fails with ConfigurationConflict.
    Fails,
    Lost,
    /// EKS replaces the value, and nothing that anyone chose is lost.
    TakenBack,
    /// The field was removed, and EKS sets it again.
    ComesBack,
    /// The whole object was deleted, and EKS creates it again.
    Recreated,
}
