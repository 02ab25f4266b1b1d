//! What `doctor` sees of an installation, as plain data. Each `error` is in the words of whatever
//! failed.

use jiff::Timestamp;

use super::AddonsDiagnosis;
use crate::commands::coverage::Unselected;
use crate::k8s::canary::{CanaryReply, RoundTrip};
use crate::k8s::resource_name::ResourceName;
use crate::ledger::Override;

/// All that one run of `doctor` saw.
#[derive(Debug, Clone)]
pub struct Observations {
    /// None if there is none, or if it has no webhook.
    pub registration: Option<Registration>,
    /// Where the canary was sent.
    pub namespace: String,
    /// An error if the API server did not take the canary at all.
    pub canary: Result<RoundTrip, String>,
    /// The namespaces with an add-on that the guard does not watch. None if it has neither an
    /// installed policy nor a ledger to tell by.
    pub unwatched: Option<Result<Vec<String>, String>>,
    /// None unless there is a webhook configuration, and an installed policy that has `resources`.
    pub resources: Option<Result<UnguardedResources, String>>,
    /// None unless the webhook configuration has a selector.
    pub selectors: Option<Result<SelectorsEffect, String>>,
    /// None without `--aws`.
    pub addons: Option<AddonsDiagnosis>,
    /// The unlocks and releases that are in force.
    pub overrides: Vec<Override>,
    /// Why some guarded objects could not be read.
    pub unread_objects: Option<String>,
    /// The time by which expiry is judged.
    pub now: Timestamp,
}

impl Observations {
    /// None unless the canary reached a guard.
    pub fn answer(&self) -> Option<&CanaryReply> {
        self.canary.as_ref().ok()?.answer.as_ref()
    }
}

/// The kinds under the policy's `resources` whose writes cannot reach the guard.
#[derive(Debug, Clone, Default)]
pub struct UnguardedResources {
    /// The cluster has these, and the webhook configuration has not. Each is by its plural.
    pub unregistered: Vec<ResourceName>,
    pub undefined: Vec<ResourceName>,
}

/// What a search of the cluster found that the webhook configuration's selectors hide.
#[derive(Debug, Clone, Default)]
pub struct SelectorsEffect {
    pub unselected: Unselected,
    /// The namespaces that were searched, if the reader may not list them all.
    pub only_in: Option<Vec<String>>,
}

/// A ValidatingWebhookConfiguration, by its first webhook, and what that refers to.
#[derive(Debug, Clone)]
pub struct Registration {
    pub name: String,
    /// Whether `failurePolicy` is `Ignore`.
    pub fails_open: bool,
    pub timeout_seconds: i32,
    /// When the last CA in `caBundle` expires. None if it holds none that can be read.
    pub ca_expiry: Option<Timestamp>,
    /// None if none is named, or if it was not [worth a look](super::needs_secret).
    pub secret: Option<TlsSecret>,
    /// None if the webhook is called by URL.
    pub service: Option<Service>,
}

/// The Secret that holds the guard's CA or its serving certificate.
#[derive(Debug, Clone)]
pub struct TlsSecret {
    pub name: String,
    pub state: SecretState,
}

/// How a Secret compares with `caBundle`.
#[derive(Debug, Clone)]
pub enum SecretState {
    Unreadable {
        error: String,
    },
    /// The Secret's certificate verifies, or one of its CAs is in the bundle.
    Matches,
    /// The Secret has a serving certificate, which does not verify.
    Unverified {
        error: String,
    },
    /// The Secret has no serving certificate, and no CA that is in the bundle.
    OtherCa,
}

/// The Service that the API server calls.
#[derive(Debug, Clone)]
pub struct Service {
    pub name: ServiceName,
    pub state: ServiceState,
}

/// A Service's identity, shown as `NAMESPACE/NAME`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ServiceName {
    pub namespace: String,
    pub name: String,
}

impl std::fmt::Display for ServiceName {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}/{}", self.namespace, self.name)
    }
}

/// What was found under a Service's name.
#[derive(Debug, Clone)]
pub enum ServiceState {
    Unreadable {
        error: String,
    },
    Missing,
    Present {
        /// The Service's first port.
        port: Option<i32>,
        /// An error if its EndpointSlices could not be listed.
        ready_pods: Result<usize, String>,
    },
}
