//! Checks that an installed guard is really in the path of writes, and explains why if it is not.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::admissionregistration::v1::{ServiceReference, ValidatingWebhook};
use k8s_openapi::api::core::v1::{Secret, Service};
use k8s_openapi::api::discovery::v1::EndpointSlice;
use kube::api::ListParams;
use kube::{Api, Client, ResourceExt};
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::ServerCertVerifier;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use serde::Serialize;

use crate::render::prose::count;
use crate::sources::cluster::canary;
use crate::sources::cluster::client::call;
use crate::sources::cluster::inventory;
use crate::sources::tls::{Validity, certificates_in as certificates};

/// On the registration, set by the chart: the Secret that holds the CA or the serving certificate.
const SECRET_ANNOTATION: &str = "fieldguard.dev/tls-secret";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok,
    Warning,
    Failed,
}

#[derive(Debug, Serialize)]
pub struct Check {
    pub check: &'static str,
    pub status: Status,
    pub detail: String,
}

type Outcome = (Status, String);

pub async fn examine(
    client: &Client,
    registration: Option<&str>,
    namespace: Option<&str>,
) -> anyhow::Result<Vec<Check>> {
    let check = |check: &'static str, (status, detail): Outcome| Check {
        check,
        status,
        detail,
    };
    let found = match registration {
        Some(name) => call(Api::all(client.clone()).get_opt(name)).await?,
        None => inventory::registrations(client).await?.into_iter().next(),
    };
    let webhook = found
        .as_ref()
        .and_then(|found| found.webhooks.as_ref()?.first());
    let service = webhook.and_then(|webhook| webhook.client_config.service.as_ref());
    let namespace = inventory::guard_namespace(
        client,
        namespace.or(service.map(|service| service.namespace.as_str())),
    )
    .await;
    let flight = canary::send(client, &namespace).await;
    let answer = flight
        .as_ref()
        .ok()
        .and_then(|flight| flight.answer.clone());

    let mut checks = Vec::new();
    let mut port = None;
    match found.as_ref().zip(webhook) {
        Some((found, webhook)) => {
            checks.push(check(
                "registration",
                judge_registration(&found.name_any(), webhook),
            ));
            let secret = found.annotations().get(SECRET_ANNOTATION);
            checks.push(check(
                "certificate",
                judge_certificate(client, webhook, secret, answer.is_some()).await,
            ));
            if let Some(service) = service {
                checks.push(check(
                    "service",
                    judge_service(client, service, answer.is_some(), &mut port).await,
                ));
            }
        }
        None if answer.is_some() => checks.push(check(
            "registration",
            (
                Status::Warning,
                "not the chart's, so it was not examined".into(),
            ),
        )),
        None => {
            let detail = "no ValidatingWebhookConfiguration for fieldguard, so nothing is guarded; install or upgrade the chart";
            checks.push(check("registration", (Status::Failed, detail.into())));
            return Ok(checks);
        }
    }
    let timeout = Duration::from_secs(
        webhook
            .and_then(|it| it.timeout_seconds)
            .unwrap_or(10)
            .unsigned_abs()
            .into(),
    );
    let reachability = match flight {
        Ok(flight) if flight.answer.is_some() => (
            Status::Ok,
            format!(
                "a dry run reached the guard in {} ms",
                flight.took.as_millis()
            ),
        ),
        Ok(flight) => (Status::Failed, explain_silence(flight.took, timeout, port)),
        Err(error) => (
            Status::Failed,
            format!("cannot try a dry-run create of a ConfigMap in {namespace}: {error}"),
        ),
    };
    checks.push(check("reachability", reachability));
    if let Some(answer) = answer {
        let status = if answer.mode == "disabled" {
            Status::Warning
        } else {
            Status::Ok
        };
        checks.push(check(
            "mode",
            (
                status,
                match answer.version {
                    Some(version) => format!("{}, version {version}", answer.mode),
                    None => answer.mode,
                },
            ),
        ));
    }
    Ok(checks)
}

fn judge_registration(name: &str, webhook: &ValidatingWebhook) -> Outcome {
    match (
        webhook.failure_policy.as_deref(),
        webhook.timeout_seconds.unwrap_or(10),
    ) {
        (Some("Ignore"), seconds @ ..=3) => {
            (Status::Ok, format!("{name} fails open after {seconds} s"))
        }
        (Some("Ignore"), seconds) => (
            Status::Warning,
            format!("{name} lets a hung guard delay each guarded write by {seconds} s"),
        ),
        _ => (
            Status::Failed,
            format!(
                "{name} does not have failurePolicy Ignore, so a dead guard would block writes"
            ),
        ),
    }
}

async fn judge_certificate(
    client: &Client,
    webhook: &ValidatingWebhook,
    secret: Option<&String>,
    is_reached: bool,
) -> Outcome {
    let bundle = certificates(
        webhook
            .client_config
            .ca_bundle
            .as_ref()
            .map_or(&[], |bundle| &bundle.0),
    );
    let Some(expiry) = bundle
        .iter()
        .filter_map(|it| Timestamp::from_second(Validity::of(it).ok()?.not_after).ok())
        .max()
    else {
        return (
            Status::Failed,
            "caBundle is empty: no guard has started yet, or cert-manager has not injected its CA"
                .into(),
        );
    };
    if expiry < Timestamp::now() {
        return (
            Status::Failed,
            format!("every CA in caBundle has expired, the last at {expiry}"),
        );
    }
    let fine = (Status::Ok, format!("caBundle is valid until {expiry}"));
    // A call that got through has proved the rest.
    let Some((name, service)) = secret
        .zip(webhook.client_config.service.as_ref())
        .filter(|_| !is_reached)
    else {
        return fine;
    };
    let data =
        match call(Api::<Secret>::namespaced(client.clone(), &service.namespace).get(name)).await {
            Ok(secret) => secret.data.unwrap_or_default(),
            Err(error) => {
                return (
                    Status::Warning,
                    format!(
                        "{}, but Secret {name} was not compared with it: {error}",
                        fine.1
                    ),
                );
            }
        };
    let held = |key: &str| {
        data.get(key)
            .map(|pem| certificates(&pem.0))
            .unwrap_or_default()
    };
    let fault = match held("tls.crt").split_first() {
        Some((leaf, chain)) => verify(leaf, chain, &bundle, service)
            .err()
            .map(|error| error.to_string()),
        None => (!held(crate::sources::tls::CA_CERTIFICATES_KEY)
            .iter()
            .any(|ca| bundle.contains(ca)))
        .then(|| "it holds another CA".to_owned()),
    };
    fault.map_or(fine, |fault| {
        (
            Status::Failed,
            format!("the API server would not trust Secret {name}: {fault}"),
        )
    })
}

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
    let mut roots = rustls::RootCertStore::empty();
    roots.add_parsable_certificates(bundle.iter().cloned());
    let verifier =
        WebPkiServerVerifier::builder_with_provider(roots.into(), crate::sources::tls::provider())
            .build()?;
    let name = ServerName::try_from(format!("{}.{}.svc", service.name, service.namespace))?;
    Ok(verifier
        .verify_server_cert(leaf, chain, &name, &[], UnixTime::now())
        .map(drop)?)
}

async fn judge_service(
    client: &Client,
    wanted: &ServiceReference,
    is_reached: bool,
    port: &mut Option<i32>,
) -> Outcome {
    let (namespace, name) = (&wanted.namespace, &wanted.name);
    match call(Api::<Service>::namespaced(client.clone(), namespace).get_opt(name)).await {
        Ok(Some(service)) => {
            *port = service
                .spec
                .and_then(|spec| Some(spec.ports?.first()?.port))
        }
        Ok(None) => {
            return (
                Status::Failed,
                format!(
                    "Service {namespace}/{name} is gone; reinstall the chart or delete the registration"
                ),
            );
        }
        Err(error) => return (Status::Warning, format!("not examined: {error}")),
    }
    let selector = ListParams::default().labels(&format!("kubernetes.io/service-name={name}"));
    let slices =
        match call(Api::<EndpointSlice>::namespaced(client.clone(), namespace).list(&selector))
            .await
        {
            Ok(slices) => slices.items,
            Err(error) => {
                return (
                    Status::Warning,
                    format!("its pods were not examined: {error}"),
                );
            }
        };
    let ready = serde_json::to_value(slices).unwrap_or_default();
    let endpoints = ready
        .as_array()
        .into_iter()
        .flatten()
        .flat_map(|slice| slice["endpoints"].as_array())
        .flatten();
    match endpoints
        .filter(|endpoint| endpoint["conditions"]["ready"] != false)
        .count()
    {
        0 if is_reached => (Status::Ok, format!("{namespace}/{name} answers")),
        0 => (
            Status::Failed,
            format!(
                "no pod of {namespace}/{name} is ready; see `kubectl -n {namespace} get pods` and their logs"
            ),
        ),
        pods => (
            Status::Ok,
            format!("{namespace}/{name} has {}", count(pods, "ready pod")),
        ),
    }
}

/// The API server hides a failed call when it fails open, but the time that it took tells the two causes apart.
fn explain_silence(took: Duration, timeout: Duration, port: Option<i32>) -> String {
    let port = port.map_or("the webhook's port".to_owned(), |port| {
        format!("port {port}")
    });
    if took >= timeout.mul_f32(0.9) {
        return format!(
            "the call timed out after {:.1} s, so writes pass unchecked and late. The guard is hung, or packets are dropped: let the \
             cluster's security group reach {port} on the nodes, and check NetworkPolicies. With an overlay CNI the control plane \
             cannot reach pod addresses; set hostNetwork=true",
            took.as_secs_f32()
        );
    }
    "the call failed at once, so writes pass unchecked. No guard is listening, or its certificate is not trusted. With an overlay \
     CNI the API server refuses pod addresses; set hostNetwork=true. The control plane's log has the error under \"Failed calling webhook\""
        .to_owned()
}
