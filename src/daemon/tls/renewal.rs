//! The job that keeps certificates current with no other dependency.
//!
//! The replicas share a list of CAs in a Secret, and each signs its own short-lived serving
//! certificate. A new CA is added at two thirds of the last one's life, and signs nothing until the
//! API server has had time to trust it.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use k8s_openapi::api::admissionregistration::v1::ValidatingWebhookConfiguration;
use k8s_openapi::api::core::v1::Secret;
use kube::api::Patch;
use kube::{Api, Client};
use serde_json::json;
use tracing::info;

use super::authority::{Authorities, Authority};
use super::certificate::{CertificateAndKey, ServingCertificate, is_due_for_renewal};
use crate::daemon::metrics::Metrics;
use crate::daemon::status::{Job, JobErrors};
use crate::sources::cluster::client::{CallError, call, patch_params, post_params};
use crate::sources::tls::Validity;

const ROUNDS_PER_LIFETIME: u32 = 20;
const SHORTEST_INTERVAL: Duration = Duration::from_millis(100);
const LONGEST_INTERVAL: Duration = Duration::from_secs(5);
const LONGEST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_TRUST_DELAY: Duration = Duration::from_secs(60);

/// How the built-in CA is set up.
pub struct AuthoritySettings {
    /// The Secret that holds the CAs.
    pub secret: String,
    /// The Service that the serving certificates are for.
    pub service: String,
    pub certificate_lifetime: Duration,
    pub authority_lifetime: Duration,
}

impl AuthoritySettings {
    fn interval(&self) -> Duration {
        let shorter_lifetime = self.certificate_lifetime.min(self.authority_lifetime);
        (shorter_lifetime / ROUNDS_PER_LIFETIME).clamp(SHORTEST_INTERVAL, LONGEST_INTERVAL)
    }

    /// How long a CA is in the webhook configuration before every API server is taken to trust it.
    fn trust_delay(&self) -> Duration {
        (self.authority_lifetime / 10).min(LONGEST_TRUST_DELAY)
    }
}

/// What is known of the certificate being served.
struct Issued {
    signer: Authority,
    validity: Validity,
}

/// Keeps the Secret, the webhook configuration's `caBundle` and this replica's certificate in step.
pub struct Renewer<'r> {
    errors: &'r JobErrors,
    metrics: &'r Metrics,
    settings: &'r AuthoritySettings,
    serving: &'r ServingCertificate,
    secrets: Api<Secret>,
    registrations: Api<ValidatingWebhookConfiguration>,
    registration_name: &'r str,
    dns_names: Vec<String>,
    authorities: Authorities,
    /// When each CA was first seen in the webhook configuration, by its certificate.
    published_at: HashMap<String, Instant>,
    issued: Option<Issued>,
}

impl<'r> Renewer<'r> {
    pub fn new(
        errors: &'r JobErrors,
        metrics: &'r Metrics,
        client: &Client,
        namespace: &str,
        settings: &'r AuthoritySettings,
        registration_name: &'r str,
        serving: &'r ServingCertificate,
    ) -> Self {
        Self {
            errors,
            metrics,
            settings,
            serving,
            secrets: Api::namespaced(client.clone(), namespace),
            registrations: Api::all(client.clone()),
            registration_name,
            dns_names: dns_names(&settings.service, namespace),
            authorities: Authorities::default(),
            published_at: HashMap::new(),
            issued: None,
        }
    }

    /// Never returns.
    pub async fn run(&mut self) {
        let interval = self.settings.interval();
        let retry = interval.min(LONGEST_RETRY);
        loop {
            let synced = self.sync().await;
            // Signing needs no API server, so renewal goes on through an outage.
            let renewed = self.renew_serving_certificate().map_err(failed);
            let succeeded = match synced {
                // Another replica wrote first, which is no fault.
                Err(error) if error.is_conflict() => false,
                synced => {
                    let outcome = synced.and(renewed);
                    self.errors.note(Job::Certificates, outcome).is_some()
                }
            };
            tokio::time::sleep(if succeeded { interval } else { retry }).await;
        }
    }

    async fn sync(&mut self) -> Result<(), CallError> {
        // Read before the Secret and patched only if unchanged, so that a slow replica cannot bring
        // back an old bundle.
        let registration = call(self.registrations.get(self.registration_name)).await;
        self.sync_secret().await?;
        self.sync_ca_bundle(registration?).await?;
        self.note_published();
        Ok(())
    }

    /// Takes the CAs from the Secret, and stores them again if it is time to add or drop one.
    async fn sync_secret(&mut self) -> Result<(), CallError> {
        let now = Timestamp::now().as_second();
        let secret = call(self.secrets.get_opt(&self.settings.secret)).await?;
        let stored = secret
            .as_ref()
            .map(Authorities::in_secret)
            .unwrap_or_default();
        // If the Secret was wiped, the CAs in use go back into it.
        let mut wanted = if stored.is_empty() {
            self.authorities.clone()
        } else {
            stored.clone()
        };
        wanted
            .rotate(self.settings.authority_lifetime, now)
            .map_err(failed)?;
        if wanted != stored {
            self.store(&wanted, secret).await?;
        }
        self.authorities = wanted;
        Ok(())
    }

    /// Writes the Secret. If replicas start together, one write wins, and the others read it in their
    /// next round.
    async fn store(
        &self,
        authorities: &Authorities,
        existing: Option<Secret>,
    ) -> Result<(), CallError> {
        let name = &self.settings.secret;
        let exists = existing.is_some();
        let mut secret = existing.unwrap_or_default();
        secret.metadata.name = Some(name.clone());
        secret.data = Some(authorities.secret_data());
        if exists {
            call(self.secrets.replace(name, &post_params(), &secret)).await?;
        } else {
            call(self.secrets.create(&post_params(), &secret)).await?;
        }
        info!(secret = name, authorities = authorities.len(), "CAs stored");
        Ok(())
    }

    /// Gives each webhook the current CAs, on condition that the webhook configuration has not changed.
    async fn sync_ca_bundle(
        &self,
        registration: ValidatingWebhookConfiguration,
    ) -> Result<(), CallError> {
        let bundle = self.authorities.ca_bundle();
        let webhooks = registration.webhooks.unwrap_or_default();
        let is_current = webhooks
            .iter()
            .all(|webhook| webhook.client_config.ca_bundle.as_ref() == Some(&bundle));
        if is_current {
            return Ok(());
        }
        let patched_webhooks: Vec<_> = webhooks
            .iter()
            .map(|webhook| json!({"name": webhook.name, "clientConfig": {"caBundle": bundle}}))
            .collect();
        let patch = Patch::Strategic(json!({
            "metadata": {"resourceVersion": registration.metadata.resource_version},
            "webhooks": patched_webhooks,
        }));
        let name = self.registration_name;
        call(self.registrations.patch(name, &patch_params(), &patch)).await?;
        info!(
            registration = name,
            authorities = self.authorities.len(),
            "caBundle updated"
        );
        Ok(())
    }

    /// Starts the clock for each CA that is new in the webhook configuration, and forgets those that left.
    fn note_published(&mut self) {
        let earlier = std::mem::take(&mut self.published_at);
        for authority in self.authorities.iter() {
            let certificate = &authority.pem.certificate;
            let since = earlier.get(certificate).copied();
            self.published_at
                .insert(certificate.clone(), since.unwrap_or_else(Instant::now));
        }
    }

    fn is_trusted(&self, authority: &Authority) -> bool {
        self.published_at
            .get(&authority.pem.certificate)
            .is_some_and(|since| since.elapsed() >= self.settings.trust_delay())
    }

    /// Signs a new one if there is none, if it is due, or if another CA should sign by now.
    fn renew_serving_certificate(&mut self) -> anyhow::Result<()> {
        let metrics = self.metrics;
        let now = Timestamp::now().as_second();
        let is_trusted = |authority: &Authority| self.is_trusted(authority);
        let Some(signer) = self.authorities.signer(is_trusted, now) else {
            return Ok(());
        };
        if let Some(newest) = self.authorities.newest() {
            metrics.certificate("ca", newest.validity);
        }
        if let Some(issued) = &self.issued
            && issued.signer == *signer
            && !is_due_for_renewal(issued.validity, now)
        {
            return Ok(());
        }
        let certificate = CertificateAndKey::new_serving(
            self.dns_names.clone(),
            self.settings.certificate_lifetime,
            Some(&signer.pem),
        )?;
        let validity = self.serving.replace(&certificate)?;
        metrics.certificate("serving", validity);
        let reloads = &metrics.certificate_reloads;
        reloads.with_label_values(&["success"]).inc();
        self.issued = Some(Issued {
            signer: signer.clone(),
            validity,
        });
        Ok(())
    }
}

fn dns_names(service: &str, namespace: &str) -> Vec<String> {
    let short_name = format!("{service}.{namespace}.svc");
    vec![format!("{short_name}.cluster.local"), short_name]
}

fn failed(error: anyhow::Error) -> CallError {
    CallError::Failed(format!("{error:#}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_certificate_has_both_names_of_its_service() {
        assert_eq!(
            dns_names("guard", "ops"),
            ["guard.ops.svc.cluster.local", "guard.ops.svc"]
        );
    }
}
