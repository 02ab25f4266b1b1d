//! Looking at an installed guard for `doctor`: its webhook configuration, what that refers to, and a canary.

use jiff::Timestamp;
use k8s_openapi::api::admissionregistration::v1::{
    ServiceReference, ValidatingWebhook, ValidatingWebhookConfiguration,
};
use k8s_openapi::api::core::v1 as core;
use k8s_openapi::api::discovery::v1::{Endpoint, EndpointSlice};
use kube::api::ListParams;
use kube::{Api, Client, ResourceExt};
use rustls::client::danger::ServerCertVerifier;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};

use super::installation::{Installation, is_registered, registrations};
use super::selectors::Selectors;
use super::{canary, discovery, elsewhere, inventory};
use crate::addons::Catalogue;
use crate::commands::coverage::unwatched_namespaces;
use crate::commands::doctor::{
    DEFAULT_TIMEOUT_SECONDS, Observations, Registration, SecretState, SelectorsEffect, Service,
    ServiceName, ServiceState, TlsSecret, UnguardedResources, needs_secret,
};
use crate::commands::inventory::Note;
use crate::k8s::kinds::Kind;
use crate::k8s::resource_name::ResourceName;
use crate::policy::Policy;
use crate::sources::cluster::client::{CallError, ContextClient, call};
use crate::sources::tls::{CA_CERTIFICATES_KEY, Validity, certificates_in, verifier_trusting};

/// On the webhook configuration, set by the chart: the Secret that holds the CA or the serving certificate.
const SECRET_ANNOTATION: &str = "fieldguard.dev/tls-secret";
/// Where a Secret of type `kubernetes.io/tls` holds its certificate and chain.
const SERVING_CERTIFICATE_KEY: &str = "tls.crt";
/// On an EndpointSlice: the Service that it belongs to.
const SERVICE_NAME_LABEL: &str = "kubernetes.io/service-name";

/// Fails only if registrations cannot be read. Any other failure is itself an observation.
///
/// With no name, the webhook configuration is found by the chart's label. With no namespace, the canary goes
/// to that of the webhook configuration's Service.
pub async fn observe(
    cluster: &ContextClient,
    registration_name: Option<&str>,
    namespace: Option<&str>,
    catalogue: &Catalogue,
) -> Result<Observations, CallError> {
    let client = &cluster.client;
    let webhook = find_webhook(client, registration_name).await?;
    let service = webhook.as_ref().and_then(Webhook::service);
    let namespace = namespace.or(service.map(|service| service.namespace.as_str()));
    let installation = Installation::find(client, namespace).await;
    let namespace = installation.namespace.clone();
    let canary = canary::send(client, &namespace).await;
    let (policy, unwatched) = match installation.policy(catalogue).await {
        Ok(installed) => {
            let policy = installed.map(|installed| installed.policy);
            let unwatched = find_unwatched(client, &installation, policy.as_ref()).await;
            (policy, unwatched)
        }
        // A policy that cannot be read is named in the check of the namespaces.
        Err(error) => (None, Err(error.into())),
    };

    let mut seen = Observations {
        registration: None,
        namespace,
        canary: canary.map_err(|error| error.to_string()),
        unwatched: unwatched.map_err(|error| format!("{error:#}")).transpose(),
        resources: None,
        selectors: None,
        addons: None,
        overrides: Vec::new(),
        unread_objects: None,
        now: Timestamp::now(),
    };
    if let Some(webhook) = webhook {
        if let Some(policy) = policy.filter(|policy| !policy.resources.is_empty()) {
            let resources = observe_resources(client, &policy, &webhook).await;
            seen.resources = Some(resources.map_err(|error| error.to_string()));
        }
        if let Some(selectors) = Selectors::new(&webhook.spec) {
            let effect = observe_selectors(cluster, &installation, &selectors, catalogue).await;
            seen.selectors = Some(effect.map_err(|error| error.to_string()));
        }
        seen.registration = Some(observe_registration(client, &webhook, &seen).await);
    }
    Ok(seen)
}

async fn find_unwatched(
    client: &Client,
    installation: &Installation,
    policy: Option<&Policy>,
) -> anyhow::Result<Option<Vec<String>>> {
    let watched = policy.map(Policy::watched_namespaces);
    let ledger = installation.ledger().await.ledger;
    if watched.is_none() && ledger.is_none() {
        return Ok(None);
    }
    let with_addons = elsewhere::namespaces_with_addons(client, &Kind::built_in()).await?;
    Ok(Some(unwatched_namespaces(
        &with_addons,
        watched.as_deref(),
        ledger.as_ref(),
    )))
}

async fn observe_resources(
    client: &Client,
    policy: &Policy,
    webhook: &Webhook,
) -> Result<UnguardedResources, CallError> {
    let discovered = discovery::discover(client, &policy.resources).await?;
    let rules = webhook.spec.rules.as_deref().unwrap_or_default();
    let unregistered = discovered
        .kinds
        .iter()
        .filter(|kind| !is_registered(rules, &kind.group, &kind.plural))
        .map(ResourceName::new);
    Ok(UnguardedResources {
        unregistered: unregistered.collect(),
        undefined: discovered.undefined,
    })
}

/// Finds the guarded objects as a scan does.
async fn observe_selectors(
    cluster: &ContextClient,
    installation: &Installation,
    selectors: &Selectors,
    catalogue: &Catalogue,
) -> anyhow::Result<SelectorsEffect> {
    let client = &cluster.client;
    let mut found = inventory::read_guard(cluster, installation, None, catalogue).await;
    let kinds = inventory::guarded_kinds(&mut found, client).await;
    inventory::add_objects(&mut found, client, &kinds, catalogue).await;
    found.insist_on_what_the_guard_has();
    if let Some(failure) = found.failures.pop() {
        return Err(failure.into());
    }
    let only_in = found.notes.iter().find_map(|note| match note {
        Note::OnlyPolicysNamespaces { namespaces, .. } => Some(namespaces.clone()),
        _ => None,
    });
    Ok(SelectorsEffect {
        unselected: selectors.find_unselected(client, &found, catalogue).await?,
        only_in,
    })
}

/// The first webhook of a webhook configuration. Any other is the canary's.
struct Webhook {
    registration_name: String,
    secret_name: Option<String>,
    spec: ValidatingWebhook,
}

impl Webhook {
    fn from_first(registration: ValidatingWebhookConfiguration) -> Option<Self> {
        Some(Self {
            registration_name: registration.name_any(),
            secret_name: registration.annotations().get(SECRET_ANNOTATION).cloned(),
            spec: registration.webhooks?.into_iter().next()?,
        })
    }

    fn service(&self) -> Option<&ServiceReference> {
        self.spec.client_config.service.as_ref()
    }

    fn ca_bundle(&self) -> Vec<CertificateDer<'static>> {
        let pem = self.spec.client_config.ca_bundle.as_ref();
        pem.map(|pem| certificates_in(&pem.0)).unwrap_or_default()
    }
}

async fn find_webhook(client: &Client, name: Option<&str>) -> Result<Option<Webhook>, CallError> {
    let registration = match name {
        Some(name) => call(Api::all(client.clone()).get_opt(name)).await?,
        None => registrations(client).await?.into_iter().next(),
    };
    Ok(registration.and_then(Webhook::from_first))
}

async fn observe_registration(
    client: &Client,
    webhook: &Webhook,
    so_far: &Observations,
) -> Registration {
    let spec = &webhook.spec;
    let bundle = webhook.ca_bundle();
    let mut registration = Registration {
        name: webhook.registration_name.clone(),
        fails_open: spec.failure_policy.as_deref() == Some("Ignore"),
        timeout_seconds: spec.timeout_seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS),
        ca_expiry: bundle.iter().filter_map(read_expiry).max(),
        secret: None,
        service: None,
    };
    // A webhook that is called by URL has no namespace to look in.
    let Some(service) = webhook.service() else {
        return registration;
    };
    let is_reached = so_far.answer().is_some();
    if let Some(name) = &webhook.secret_name
        && needs_secret(registration.ca_expiry, is_reached, so_far.now)
    {
        registration.secret = Some(TlsSecret {
            name: name.clone(),
            state: compare_secret(client, name, service, &bundle).await,
        });
    }
    registration.service = Some(observe_service(client, service).await);
    registration
}

fn read_expiry(certificate: &CertificateDer) -> Option<Timestamp> {
    let validity = Validity::new(certificate).ok()?;
    Timestamp::from_second(validity.not_after).ok()
}

async fn compare_secret(
    client: &Client,
    name: &str,
    service: &ServiceReference,
    bundle: &[CertificateDer<'_>],
) -> SecretState {
    let secrets = Api::<core::Secret>::namespaced(client.clone(), &service.namespace);
    let data = match call(secrets.get(name)).await {
        Ok(secret) => secret.data.unwrap_or_default(),
        Err(error) => {
            let error = error.to_string();
            return SecretState::Unreadable { error };
        }
    };
    let certificates_at = |key: &str| {
        let pem = data.get(key);
        pem.map(|pem| certificates_in(&pem.0)).unwrap_or_default()
    };
    if let Some((leaf, chain)) = certificates_at(SERVING_CERTIFICATE_KEY).split_first() {
        return match verify(leaf, chain, bundle, service) {
            Ok(()) => SecretState::Matches,
            Err(error) => SecretState::Unverified {
                error: error.to_string(),
            },
        };
    }
    // The built-in CA stores no serving certificate, since each replica signs its own.
    let authorities = certificates_at(CA_CERTIFICATES_KEY);
    if authorities.iter().any(|ca| bundle.contains(ca)) {
        SecretState::Matches
    } else {
        SecretState::OtherCa
    }
}

/// Verifies a serving certificate as the API server would when it calls the Service.
fn verify(
    leaf: &CertificateDer,
    chain: &[CertificateDer],
    bundle: &[CertificateDer],
    service: &ServiceReference,
) -> anyhow::Result<()> {
    // Go trusts a certificate that is itself in the bundle, which rustls would refuse.
    if bundle.contains(leaf) {
        return Ok(());
    }
    let verifier = verifier_trusting(bundle)?;
    let name = ServerName::try_from(format!("{}.{}.svc", service.name, service.namespace))?;
    verifier.verify_server_cert(leaf, chain, &name, &[], UnixTime::now())?;
    Ok(())
}

async fn observe_service(client: &Client, reference: &ServiceReference) -> Service {
    let name = ServiceName {
        namespace: reference.namespace.clone(),
        name: reference.name.clone(),
    };
    let services = Api::<core::Service>::namespaced(client.clone(), &name.namespace);
    let state = match call(services.get_opt(&name.name)).await {
        Ok(Some(service)) => {
            let ready_pods = count_ready_pods(client, &name).await;
            ServiceState::Present {
                port: first_port(&service),
                ready_pods: ready_pods.map_err(|error| error.to_string()),
            }
        }
        Ok(None) => ServiceState::Missing,
        Err(error) => ServiceState::Unreadable {
            error: error.to_string(),
        },
    };
    Service { name, state }
}

fn first_port(service: &core::Service) -> Option<i32> {
    let ports = service.spec.as_ref()?.ports.as_ref()?;
    Some(ports.first()?.port)
}

async fn count_ready_pods(client: &Client, service: &ServiceName) -> Result<usize, CallError> {
    let api = Api::<EndpointSlice>::namespaced(client.clone(), &service.namespace);
    let selector = format!("{SERVICE_NAME_LABEL}={}", service.name);
    let slices = call(api.list(&ListParams::default().labels(&selector))).await?;
    let endpoints = slices.iter().flat_map(|slice| &slice.endpoints);
    Ok(endpoints.filter(|endpoint| is_ready(endpoint)).count())
}

/// Kubernetes takes an endpoint that does not say to be ready.
fn is_ready(endpoint: &Endpoint) -> bool {
    let conditions = endpoint.conditions.as_ref();
    conditions.and_then(|conditions| conditions.ready) != Some(false)
}
