//! Certificates with no other dependency.
//!
//! The replicas share a list of CAs in a Secret, and each signs its own short-lived serving certificate. A new CA is
//! added at two thirds of the last one's life, and signs nothing until the API server has had time to trust it.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use k8s_openapi::ByteString;
use k8s_openapi::api::admissionregistration::v1::ValidatingWebhookConfiguration;
use k8s_openapi::api::core::v1::Secret;
use kube::api::{ObjectMeta, Patch};
use kube::{Api, Client};
use serde_json::json;
use tracing::info;

use crate::daemon::replica::Replica;
use crate::daemon::replica::faults::Job;
use crate::daemon::tls::certificate::{BACKDATE_SECONDS, Pair, Serving};
use crate::sources::cluster::client::{CallError, call, patch_params, post_params};
use crate::sources::tls::{CERTIFICATES, validity};

const KEYS: &str = "ca.key";

pub struct AuthoritySettings {
    pub secret: String,
    pub service: String,
    pub certificate_lifetime: Duration,
    pub authority_lifetime: Duration,
}

#[derive(Clone, PartialEq)]
struct Authority {
    pair: Pair,
    validity: (i64, i64),
}

fn is_due((start, expiry): (i64, i64), now: i64) -> bool {
    now >= expiry - (expiry - start - BACKDATE_SECONDS) / 3
}

fn failed(error: anyhow::Error) -> CallError {
    CallError::Failed(format!("{error:#}"))
}

struct Renewer<'r> {
    replica: &'r Replica,
    settings: &'r AuthoritySettings,
    serving: &'r Serving,
    secrets: Api<Secret>,
    registrations: Api<ValidatingWebhookConfiguration>,
    registration: &'r str,
    names: Vec<String>,
    /// Oldest first.
    authorities: Vec<Authority>,
    /// When each CA was first seen in the registration.
    published: HashMap<String, Instant>,
    /// The signer and validity of the certificate being served.
    issued: Option<(Authority, (i64, i64))>,
}

pub async fn run(
    replica: &Replica,
    client: &Client,
    namespace: &str,
    settings: &AuthoritySettings,
    registration: &str,
    serving: &Serving,
) {
    let service = format!("{}.{namespace}.svc", settings.service);
    let mut renewer = Renewer {
        replica,
        settings,
        serving,
        secrets: Api::namespaced(client.clone(), namespace),
        registrations: Api::all(client.clone()),
        registration,
        names: vec![format!("{service}.cluster.local"), service],
        authorities: Vec::new(),
        published: HashMap::new(),
        issued: None,
    };
    let interval = (settings
        .certificate_lifetime
        .min(settings.authority_lifetime)
        / 20)
        .clamp(Duration::from_millis(100), Duration::from_secs(5));
    loop {
        let synced = renewer.sync().await;
        // Signing needs no API server, so renewal goes on through an outage.
        let issued = renewer.issue().map_err(failed);
        let is_settled = match synced {
            Err(error) if error.is_conflict() => false,
            outcome => replica
                .faults
                .note(Job::Certificates, outcome.and(issued))
                .is_some(),
        };
        tokio::time::sleep(if is_settled {
            interval
        } else {
            interval.min(Duration::from_secs(1))
        })
        .await;
    }
}

impl Renewer<'_> {
    async fn sync(&mut self) -> Result<(), CallError> {
        // Read before the Secret and patched only if unchanged, so that a slow replica cannot bring back an old bundle.
        let registration = call(self.registrations.get(self.registration)).await;
        self.sync_secret().await?;
        let registration = registration?;
        let bundle = ByteString(
            self.authorities
                .iter()
                .flat_map(|authority| authority.pair.certificate.bytes())
                .collect(),
        );
        let webhooks = registration.webhooks.unwrap_or_default();
        if webhooks
            .iter()
            .any(|webhook| webhook.client_config.ca_bundle.as_ref() != Some(&bundle))
        {
            let webhooks: Vec<_> = webhooks
                .iter()
                .map(|it| json!({"name": it.name, "clientConfig": {"caBundle": bundle}}))
                .collect();
            let patch = json!({"metadata": {"resourceVersion": registration.metadata.resource_version}, "webhooks": webhooks});
            call(self.registrations.patch(
                self.registration,
                &patch_params(),
                &Patch::Strategic(patch),
            ))
            .await?;
            info!(
                registration = self.registration,
                authorities = self.authorities.len(),
                "caBundle updated"
            );
        }
        let since = |it: &Authority| {
            (
                it.pair.certificate.clone(),
                self.published
                    .get(&it.pair.certificate)
                    .copied()
                    .unwrap_or_else(Instant::now),
            )
        };
        self.published = self.authorities.iter().map(since).collect();
        Ok(())
    }

    async fn sync_secret(&mut self) -> Result<(), CallError> {
        let (name, now) = (&self.settings.secret, Timestamp::now().as_second());
        let secret = call(self.secrets.get_opt(name)).await?;
        let stored = secret.as_ref().map(authorities_in).unwrap_or_default();
        // If the Secret was wiped, the CAs in use go back into it.
        let mut wanted = if stored.is_empty() {
            self.authorities.clone()
        } else {
            stored.clone()
        };
        wanted.retain(|authority| authority.validity.1 > now);
        if wanted
            .last()
            .is_none_or(|newest| is_due(newest.validity, now))
        {
            let pair = Pair::new_authority(self.settings.authority_lifetime).map_err(failed)?;
            wanted.push(Authority {
                validity: validity(pair.certificate.as_bytes()).map_err(failed)?,
                pair,
            });
        }
        if wanted != stored {
            let join = |half: fn(&Pair) -> &String| {
                ByteString(
                    wanted
                        .iter()
                        .flat_map(|it| half(&it.pair).bytes())
                        .collect(),
                )
            };
            let data = Some(
                [
                    (CERTIFICATES.to_owned(), join(|pair| &pair.certificate)),
                    (KEYS.to_owned(), join(|pair| &pair.key)),
                ]
                .into(),
            );
            // Of replicas that start together one write wins, and the others read it on their next round.
            match secret {
                Some(secret) => {
                    call(
                        self.secrets
                            .replace(name, &post_params(), &Secret { data, ..secret }),
                    )
                    .await?
                }
                None => {
                    let metadata = ObjectMeta {
                        name: Some(name.clone()),
                        ..Default::default()
                    };
                    call(self.secrets.create(
                        &post_params(),
                        &Secret {
                            metadata,
                            data,
                            ..Default::default()
                        },
                    ))
                    .await?
                }
            };
            info!(secret = name, authorities = wanted.len(), "CAs stored");
        }
        self.authorities = wanted;
        Ok(())
    }

    fn issue(&mut self) -> anyhow::Result<()> {
        let now = Timestamp::now().as_second();
        let settling = (self.settings.authority_lifetime / 10).min(Duration::from_secs(60));
        let is_trusted = |it: &&Authority| {
            self.published
                .get(&it.pair.certificate)
                .is_some_and(|since| since.elapsed() >= settling)
        };
        let valid = || {
            self.authorities
                .iter()
                .filter(|authority| authority.validity.1 > now)
        };
        let Some((signer, newest)) = valid()
            .rfind(is_trusted)
            .or_else(|| valid().next())
            .zip(self.authorities.last())
        else {
            return Ok(());
        };
        self.replica.metrics.certificate("ca", newest.validity);
        if self
            .issued
            .as_ref()
            .is_some_and(|(by, validity)| by == signer && !is_due(*validity, now))
        {
            return Ok(());
        }
        let pair = Pair::new_serving(
            self.names.clone(),
            self.settings.certificate_lifetime,
            Some(&signer.pair),
        )?;
        let validity = self.serving.replace(&pair)?;
        self.replica.metrics.certificate("serving", validity);
        self.replica
            .metrics
            .certificate_reloads
            .with_label_values(&["success"])
            .inc();
        self.issued = Some((signer.clone(), validity));
        Ok(())
    }
}

/// The usable CAs of a Secret, whose two keys hold PEM blocks in the same order.
fn authorities_in(secret: &Secret) -> Vec<Authority> {
    let blocks = |key: &str| -> Vec<String> {
        let text = secret
            .data
            .as_ref()
            .and_then(|data| data.get(key))
            .map(|it| String::from_utf8_lossy(&it.0))
            .unwrap_or_default();
        text.split("-----BEGIN")
            .skip(1)
            .map(|block| format!("-----BEGIN{block}"))
            .collect()
    };
    let usable = |(certificate, key)| {
        let pair = Pair { certificate, key };
        pair.load().ok()?;
        Some(Authority {
            validity: validity(pair.certificate.as_bytes()).ok()?,
            pair,
        })
    };
    blocks(CERTIFICATES)
        .into_iter()
        .zip(blocks(KEYS))
        .filter_map(usable)
        .collect()
}
