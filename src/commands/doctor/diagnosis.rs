//! All that `doctor` can conclude, and how grave each conclusion is.

use std::time::Duration;

use jiff::Timestamp;

use super::{AddonsDiagnosis, ServiceName};
use crate::commands::coverage::Unselected;
use crate::k8s::canary::CanaryReply;
use crate::k8s::resource_name::ResourceName;
use crate::ledger::{Override, OverrideKind};

/// The questions that `doctor` asks, in order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Check {
    Registration,
    Certificate,
    Service,
    Reachability,
    Mode,
    Namespaces,
    Resources,
    Selectors,
    Addons,
    Override,
}

/// How a check went.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum DiagnosisStatus {
    Ok,
    /// Worth a look, or not examined.
    Warning,
    /// Writes go unguarded, or the guard could get in their way.
    Failed,
}

/// The outcome of one check, with its facts.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Diagnosis {
    Registration(RegistrationDiagnosis),
    Certificate(CertificateDiagnosis),
    Service(ServiceDiagnosis),
    Reachability(ReachabilityDiagnosis),
    Mode(ModeDiagnosis),
    Namespaces(NamespacesDiagnosis),
    Resources(ResourcesDiagnosis),
    Selectors(SelectorsDiagnosis),
    Addons(AddonsDiagnosis),
    Override(Override),
    /// Some guarded objects could not be read, for this reason.
    OverridesUnknown(String),
}

impl Diagnosis {
    pub fn check(&self) -> Check {
        match self {
            Self::Registration(_) => Check::Registration,
            Self::Certificate(_) => Check::Certificate,
            Self::Service(_) => Check::Service,
            Self::Reachability(_) => Check::Reachability,
            Self::Mode(_) => Check::Mode,
            Self::Namespaces(_) => Check::Namespaces,
            Self::Resources(_) => Check::Resources,
            Self::Selectors(_) => Check::Selectors,
            Self::Addons(_) => Check::Addons,
            Self::Override(_) | Self::OverridesUnknown(_) => Check::Override,
        }
    }

    pub fn status(&self) -> DiagnosisStatus {
        match self {
            Self::Registration(registration) => registration.status(),
            Self::Certificate(certificate) => certificate.status(),
            Self::Service(service) => service.status(),
            Self::Reachability(reachability) => reachability.status(),
            Self::Mode(mode) => mode.status(),
            Self::Namespaces(NamespacesDiagnosis::AllWatched) => DiagnosisStatus::Ok,
            Self::Namespaces(_) => DiagnosisStatus::Warning,
            Self::Resources(resources) => resources.status(),
            Self::Selectors(selectors) => selectors.status(),
            Self::Addons(addons) => addons.status(),
            // A release is meant to last.
            Self::Override(Override {
                kind: OverrideKind::Release { .. },
                ..
            }) => DiagnosisStatus::Ok,
            Self::Override(_) | Self::OverridesUnknown(_) => DiagnosisStatus::Warning,
        }
    }
}

/// Whether the guard is registered, and in a way that cannot make it the outage.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum RegistrationDiagnosis {
    FailsOpen {
        name: String,
        timeout_seconds: i32,
    },
    /// The webhook fails open, but only after a long wait.
    LongTimeout {
        name: String,
        timeout_seconds: i32,
    },
    FailsClosed {
        name: String,
    },
    /// None was found, yet a guard answers.
    NotTheCharts,
    Missing,
}

impl RegistrationDiagnosis {
    fn status(&self) -> DiagnosisStatus {
        match self {
            Self::FailsOpen { .. } => DiagnosisStatus::Ok,
            Self::LongTimeout { .. } | Self::NotTheCharts => DiagnosisStatus::Warning,
            Self::FailsClosed { .. } | Self::Missing => DiagnosisStatus::Failed,
        }
    }
}

/// Whether the API server can trust the guard. Each `expiry` is that of the last CA in `caBundle`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum CertificateDiagnosis {
    Valid {
        expiry: Timestamp,
    },
    /// The bundle is valid, but may not be the one for the guard's certificate.
    SecretUnreadable {
        expiry: Timestamp,
        secret: String,
        error: String,
    },
    EmptyBundle,
    Expired {
        expiry: Timestamp,
    },
    /// The Secret's serving certificate does not verify against the bundle.
    SecretUnverified {
        secret: String,
        error: String,
    },
    SecretHoldsOtherCa {
        secret: String,
    },
}

impl CertificateDiagnosis {
    fn status(&self) -> DiagnosisStatus {
        match self {
            Self::Valid { .. } => DiagnosisStatus::Ok,
            Self::SecretUnreadable { .. } => DiagnosisStatus::Warning,
            Self::EmptyBundle
            | Self::Expired { .. }
            | Self::SecretUnverified { .. }
            | Self::SecretHoldsOtherCa { .. } => DiagnosisStatus::Failed,
        }
    }
}

/// Whether there is a pod behind the webhook configuration's Service.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ServiceDiagnosis {
    Ready {
        service: ServiceName,
        pods: usize,
    },
    /// The Service lists no ready pod, yet a guard answers.
    Answers {
        service: ServiceName,
    },
    Unreadable {
        error: String,
    },
    PodsUnreadable {
        error: String,
    },
    NoReadyPod {
        service: ServiceName,
    },
    Missing {
        service: ServiceName,
    },
}

impl ServiceDiagnosis {
    fn status(&self) -> DiagnosisStatus {
        match self {
            Self::Ready { .. } | Self::Answers { .. } => DiagnosisStatus::Ok,
            Self::Unreadable { .. } | Self::PodsUnreadable { .. } => DiagnosisStatus::Warning,
            Self::NoReadyPod { .. } | Self::Missing { .. } => DiagnosisStatus::Failed,
        }
    }
}

/// What became of the canary.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ReachabilityDiagnosis {
    Reached {
        took: Duration,
    },
    /// The API server waited out the webhook's timeout: a hung guard, or dropped packets.
    TimedOut {
        took: Duration,
        port: Option<i32>,
    },
    /// The API server gave up early: a refused connection, or a failed handshake.
    FailedAtOnce,
    /// The API server did not take the canary.
    NotTried {
        namespace: String,
        error: String,
    },
}

impl ReachabilityDiagnosis {
    fn status(&self) -> DiagnosisStatus {
        match self {
            Self::Reached { .. } => DiagnosisStatus::Ok,
            Self::TimedOut { .. } | Self::FailedAtOnce | Self::NotTried { .. } => {
                DiagnosisStatus::Failed
            }
        }
    }
}

/// Whether the guard that answered judges anything.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ModeDiagnosis {
    /// Any mode but `disabled`, even one that this release does not know.
    Active(CanaryReply),
    Disabled(CanaryReply),
}

impl ModeDiagnosis {
    fn status(&self) -> DiagnosisStatus {
        match self {
            Self::Active(CanaryReply { cap: None, .. }) => DiagnosisStatus::Ok,
            Self::Active(_) | Self::Disabled(_) => DiagnosisStatus::Warning,
        }
    }
}

/// Whether the guard watches every namespace that has an add-on.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum NamespacesDiagnosis {
    AllWatched,
    Unwatched(Vec<String>),
    Unknown { error: String },
}

/// Whether writes to the kinds under the policy's `resources` reach the guard.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ResourcesDiagnosis {
    AllRegistered,
    /// These resources are not registered. They have the names that the policy should use.
    Unregistered(Vec<ResourceName>),
    Undefined(Vec<ResourceName>),
    Unknown {
        error: String,
    },
}

impl ResourcesDiagnosis {
    fn status(&self) -> DiagnosisStatus {
        match self {
            Self::AllRegistered => DiagnosisStatus::Ok,
            Self::Undefined(_) | Self::Unknown { .. } => DiagnosisStatus::Warning,
            Self::Unregistered(_) => DiagnosisStatus::Failed,
        }
    }
}

/// Whether the webhook configuration's selectors keep writes to a guarded object from the guard.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum SelectorsDiagnosis {
    HideNothing,
    /// The selectors hide nothing in these namespaces, and no others could be searched.
    HideNothingIn(Vec<String>),
    Hide(Unselected),
    Unknown {
        error: String,
    },
}

impl SelectorsDiagnosis {
    /// Hiding is what a selector is set for, so it does not fail `helm test`.
    fn status(&self) -> DiagnosisStatus {
        match self {
            Self::HideNothing => DiagnosisStatus::Ok,
            Self::HideNothingIn(_) | Self::Hide(_) | Self::Unknown { .. } => {
                DiagnosisStatus::Warning
            }
        }
    }
}
