//! What a command read from a cluster or dump, and what it could not.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::audit::AuditNote;
use super::connection_flags::ConnectionFlags;
use super::coverage::Unselected;
use crate::addons::Catalogue;
use crate::aws_auth::{AccessFacts, Reading};
use crate::eks::installed::InstalledAddon;
use crate::eks::versions::Published;
use crate::engine::Context;
use crate::k8s::object::{ObjectRef, StoredObject, Unreadable};
use crate::k8s::resource_name::ResourceName;
use crate::ledger::{Ledger, Override, Writer};
use crate::policy::{Mode, Policy};

/// What was read from one cluster or dump.
#[derive(Debug, Default)]
pub struct Inventory {
    /// The name of the context or the file.
    pub source: String,
    pub flags: ConnectionFlags,
    /// What EKS says of its add-ons. Empty without `--aws`.
    pub installed_addons: Vec<InstalledAddon>,
    pub published: Published,
    /// Such as `1.34`. None unless a verdict or a table needs it.
    pub kubernetes_version: Option<String>,
    /// What EKS says of who can sign in. None without `--aws`, or if nothing depends on it.
    pub aws_access: Option<AccessFacts>,
    pub objects: Vec<StoredObject>,
    /// For a dump, the kinds of which it has any object, of interest or not.
    pub dumped_kinds: Option<BTreeSet<String>>,
    pub ledger: Option<Ledger>,
    /// Whether an audit log has added to `ledger`.
    pub has_audit_log: bool,
    /// The unlocks and releases that were seen being set. They are read only if any object has one.
    pub overrides: Vec<Override>,
    pub policy: Policy,
    /// False if `policy` is only the default, since none was given or is installed.
    pub has_policy: bool,
    /// The patterns of the namespaces that the installed policy watches.
    pub watched_namespaces: Option<Vec<String>>,
    /// The chart's `maxMode`.
    pub installed_cap: Option<Mode>,
    pub failures: Vec<Failure>,
    pub notes: Vec<Note>,
}

impl Inventory {
    /// Whether this is a dump that leaves out the object's kind, so that the cluster may have the object.
    /// That can be told only of the kinds of which every cluster has some.
    pub fn may_lack(&self, object: &ObjectRef) -> bool {
        const IN_EVERY_CLUSTER: [&str; 3] = ["ConfigMap", "Service", "ServiceAccount"];
        let lacks_kind = |kinds: &BTreeSet<String>| !kinds.contains(&object.kind);
        IN_EVERY_CLUSTER.contains(&object.kind.as_str())
            && self.dumped_kinds.as_ref().is_some_and(lacks_kind)
    }

    /// Makes it a failure that the guard's ledger or policy could not be read, since its verdicts
    /// depend on both.
    pub fn insist_on_what_the_guard_has(&mut self) {
        self.notes.retain(|note| {
            self.failures.push(match note {
                Note::LedgerFault(message) => Failure::Source(message.clone()),
                Note::PolicyForbidden { namespace } => Failure::PolicyForbidden(namespace.clone()),
                _ => return true,
            });
            false
        });
    }

    /// Empty if there is no aws-auth.
    pub fn read_aws_auth(&self) -> Result<Reading, Unreadable> {
        Reading::from_stored(
            self.objects
                .iter()
                .find(|stored| stored.target.is_aws_auth()),
        )
    }

    /// None unless the ledger's last version of aws-auth is the one that was read.
    pub fn find_aws_auth_writer(&self) -> Option<&Writer> {
        let last = self.ledger.as_ref()?.aws_auth.history.0.last()?;
        let stored = self
            .objects
            .iter()
            .find(|stored| stored.target.is_aws_auth())?;
        let is_current =
            stored.with_object(|object| Ok(object.resource_version() == last.resource_version));
        last.writer.as_ref().filter(|_| is_current.unwrap_or(false))
    }

    pub fn add_writer_to(&self, open: Override) -> Override {
        let recorded = self
            .overrides
            .iter()
            .rfind(|recorded| recorded.is_same_as(&open));
        // The annotation with the reason may have been changed since, by someone else.
        recorded.cloned().unwrap_or(open)
    }

    pub fn is_dump(&self) -> bool {
        self.notes.iter().any(|note| matches!(note, Note::OnlyDump))
    }

    pub fn installed_addon(&self, addon: &str) -> Option<&InstalledAddon> {
        let mut installed_addons = self.installed_addons.iter();
        installed_addons.find(|installed| installed.name == addon)
    }

    pub fn context<'a>(&'a self, catalogue: &'a Catalogue, now: Timestamp) -> Context<'a> {
        Context {
            policy: &self.policy,
            catalogue,
            ledger: self.ledger.as_ref(),
            aws_access: self.aws_access.as_ref(),
            now,
        }
    }
}

/// Something that could not be read. A scan with any is never clean.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Failure {
    /// An error of the source, with its message.
    #[error("{0}")]
    Source(String),
    #[error("cannot read {object}: {reason}")]
    Object { object: ObjectRef, reason: String },
    #[error(
        "no guard has ever run here, or its ledger is in another namespace (give that with -n), \
         so there is no data to report on. Install the chart in audit or warn mode, check it with \
         `fieldguard doctor`, and come back after a week of normal work"
    )]
    NoGuard,
    #[error(
        "the installed policy in namespace {0}; grant permission to list its ConfigMaps, or pass \
         --policy"
    )]
    PolicyForbidden(String),
    #[error(
        "which fields EKS sets in {0}. AWS says that this add-on is installed, but none of its \
         objects has the field manager `eks`, so the guard protects nothing there. Check that the \
         context and --cluster name the same cluster, and look at the objects with `kubectl get \
         --show-managed-fields -o yaml`. If the add-on has no object of a guarded kind, set its \
         mode to `disabled` under `addons` in the policy"
    )]
    Unprotected(String),
}

impl Failure {
    pub fn is_no_guard(&self) -> bool {
        matches!(self, Self::NoGuard)
    }
}

/// Something to know about what a scan could see.
#[derive(Debug, Clone)]
pub enum Note {
    OnlyDump,
    /// The policy is the one in this ConfigMap.
    InstalledPolicy {
        namespace: String,
        name: String,
    },
    /// If a policy is installed in this namespace, the reader has no right to it.
    PolicyForbidden {
        namespace: String,
    },
    /// The reader may not list these kinds everywhere, so only these namespaces were scanned for them.
    OnlyPolicysNamespaces {
        kinds: Vec<String>,
        namespaces: Vec<String>,
    },
    /// These namespaces have an add-on, and the installed guard does not watch them.
    Unwatched(Vec<String>),
    /// These namespaces have objects of the policy's owners, and the installed guard does not watch them.
    OwnersUnwatched(Vec<String>),
    /// A guard has run in this namespace, and no webhook configuration calls it now.
    Unregistered(String),
    /// `maxMode` caps every mode of the guard at this one.
    Capped(Mode),
    Unselected(Unselected),
    /// What the webhook configuration's selectors hide could not be found out. With the source's own message.
    SelectorsUnknown(String),
    /// The policy's `resources` has these, and the cluster has not.
    UndefinedKinds(Vec<ResourceName>),
    /// The policy ignores or disables this many findings.
    Hidden(usize),
    /// The stored ledger could not be read. With the source's own message.
    LedgerFault(String),
    /// A guard found this document of the ledger lost, and has rebuilt it.
    LedgerLoss {
        name: String,
        noticed: Timestamp,
    },
    /// There is a ledger, but edits may be older than it.
    LedgerMayBeYoung,
    NoLedger,
    /// Some edits have no known writer.
    NoWriter(ConnectionFlags),
    Audit(AuditNote),
    /// No owner holds anything in these objects of known add-ons.
    Unowned(Vec<ObjectRef>),
    /// EKS holds nothing in any object of these add-ons.
    SelfManaged(BTreeSet<String>, ConnectionFlags),
    /// EKS reports this of an add-on, in its own words.
    Unhealthy {
        addon: String,
        code: String,
        message: String,
    },
    /// The cluster runs this version of Kubernetes, which is past the one that was asked about.
    PastUpgrade(String),
    /// The cluster runs this version of Kubernetes, and needs several upgrades to reach the one that was
    /// asked about.
    SeveralUpgrades(String),
    /// EKS has this add-on, and none of the objects could be told to be its own.
    NotFound(String),
    Expired {
        entry: PolicyEntry,
        reason: Option<String>,
        at: Timestamp,
    },
}

impl Note {
    pub fn is_unregistered(&self) -> bool {
        matches!(self, Self::Unregistered(_))
    }
}

/// An entry of the policy that can expire.
#[derive(Debug, Clone, Copy, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum PolicyEntry {
    Ignore,
    Exemption,
}
