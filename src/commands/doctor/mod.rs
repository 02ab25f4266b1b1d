//! Whether an installed guard is really in the path of writes, and why not if it is not.

mod addons;
mod diagnosis;
mod observations;
#[cfg(test)]
mod tests;

use std::time::Duration;

pub use addons::AddonsDiagnosis;
pub use diagnosis::{
    CertificateDiagnosis, Diagnosis, DiagnosisStatus, ModeDiagnosis, NamespacesDiagnosis,
    ReachabilityDiagnosis, RegistrationDiagnosis, ResourcesDiagnosis, SelectorsDiagnosis,
    ServiceDiagnosis,
};
use jiff::Timestamp;
pub use observations::{
    Observations, Registration, SecretState, SelectorsEffect, Service, ServiceName, ServiceState,
    TlsSecret, UnguardedResources,
};

use crate::k8s::canary::CanaryReply;
use crate::policy::Mode;

/// What the API server takes for a webhook that sets no `timeoutSeconds`.
pub const DEFAULT_TIMEOUT_SECONDS: i32 = 10;
/// The chart's timeout.
const LONGEST_GOOD_TIMEOUT_SECONDS: i32 = 3;
/// A call that took this share of the webhook's timeout is taken to have run into it.
const TIMED_OUT_SHARE: f32 = 0.9;

/// One diagnosis for each check that can be made, in the order of a write's way to the guard.
pub fn diagnose(seen: &Observations) -> Vec<Diagnosis> {
    let is_reached = seen.answer().is_some();
    let addons = seen.addons.clone().map(Diagnosis::Addons);
    let mut diagnoses = Vec::new();
    match &seen.registration {
        Some(registration) => {
            diagnoses.push(Diagnosis::Registration(check_registration(registration)));
            let certificate = check_certificate(registration, seen.now);
            diagnoses.push(Diagnosis::Certificate(certificate));
            if let Some(service) = &registration.service {
                diagnoses.push(Diagnosis::Service(check_service(service, is_reached)));
            }
        }
        None if is_reached => {
            diagnoses.push(Diagnosis::Registration(RegistrationDiagnosis::NotTheCharts));
        }
        // That explains all the rest, but for the add-ons, which are worth checking before an install.
        None => {
            return [Diagnosis::Registration(RegistrationDiagnosis::Missing)]
                .into_iter()
                .chain(addons)
                .collect();
        }
    }
    diagnoses.push(Diagnosis::Reachability(check_reachability(seen)));
    if let Some(answer) = seen.answer() {
        diagnoses.push(Diagnosis::Mode(check_mode(answer)));
    }
    diagnoses.extend(
        seen.unwatched
            .clone()
            .map(check_namespaces)
            .map(Diagnosis::Namespaces),
    );
    let resources = seen.resources.clone().map(check_resources);
    diagnoses.extend(resources.map(Diagnosis::Resources));
    let selectors = seen.selectors.clone().map(check_selectors);
    diagnoses.extend(selectors.map(Diagnosis::Selectors));
    diagnoses.extend(addons);
    diagnoses.extend(seen.overrides.iter().cloned().map(Diagnosis::Override));
    diagnoses.extend(seen.unread_objects.clone().map(Diagnosis::OverridesUnknown));
    diagnoses
}

/// Whether reading the TLS Secret could tell anything. A call that got through has proved it, and
/// an empty or expired `caBundle` trusts no Secret.
pub fn needs_secret(ca_expiry: Option<Timestamp>, is_reached: bool, now: Timestamp) -> bool {
    !is_reached && ca_expiry.is_some_and(|expiry| now <= expiry)
}

fn check_registration(registration: &Registration) -> RegistrationDiagnosis {
    let name = registration.name.clone();
    let timeout_seconds = registration.timeout_seconds;
    if !registration.fails_open {
        RegistrationDiagnosis::FailsClosed { name }
    } else if timeout_seconds > LONGEST_GOOD_TIMEOUT_SECONDS {
        RegistrationDiagnosis::LongTimeout {
            name,
            timeout_seconds,
        }
    } else {
        RegistrationDiagnosis::FailsOpen {
            name,
            timeout_seconds,
        }
    }
}

fn check_certificate(registration: &Registration, now: Timestamp) -> CertificateDiagnosis {
    let Some(expiry) = registration.ca_expiry else {
        return CertificateDiagnosis::EmptyBundle;
    };
    if expiry < now {
        return CertificateDiagnosis::Expired { expiry };
    }
    let Some(TlsSecret {
        name: secret,
        state,
    }) = registration.secret.clone()
    else {
        return CertificateDiagnosis::Valid { expiry };
    };
    match state {
        SecretState::Matches => CertificateDiagnosis::Valid { expiry },
        SecretState::Unreadable { error } => CertificateDiagnosis::SecretUnreadable {
            expiry,
            secret,
            error,
        },
        SecretState::Unverified { error } => {
            CertificateDiagnosis::SecretUnverified { secret, error }
        }
        SecretState::OtherCa => CertificateDiagnosis::SecretHoldsOtherCa { secret },
    }
}

fn check_service(seen: &Service, is_reached: bool) -> ServiceDiagnosis {
    let service = seen.name.clone();
    match seen.state.clone() {
        ServiceState::Unreadable { error } => ServiceDiagnosis::Unreadable { error },
        ServiceState::Missing => ServiceDiagnosis::Missing { service },
        ServiceState::Present { ready_pods, .. } => match ready_pods {
            Err(error) => ServiceDiagnosis::PodsUnreadable { error },
            Ok(0) if is_reached => ServiceDiagnosis::Answers { service },
            Ok(0) => ServiceDiagnosis::NoReadyPod { service },
            Ok(pods) => ServiceDiagnosis::Ready { service, pods },
        },
    }
}

fn check_reachability(seen: &Observations) -> ReachabilityDiagnosis {
    let round_trip = match &seen.canary {
        Ok(round_trip) => round_trip,
        Err(error) => {
            return ReachabilityDiagnosis::NotTried {
                namespace: seen.namespace.clone(),
                error: error.clone(),
            };
        }
    };
    let took = round_trip.took;
    if round_trip.answer.is_some() {
        return ReachabilityDiagnosis::Reached { took };
    }
    // The API server hides a failed call when it fails open, but the time that it took tells the
    // two causes apart.
    match &seen.registration {
        Some(registration) if took >= read_timeout(registration).mul_f32(TIMED_OUT_SHARE) => {
            let port = read_port(registration);
            ReachabilityDiagnosis::TimedOut { took, port }
        }
        _ => ReachabilityDiagnosis::FailedAtOnce,
    }
}

fn read_timeout(registration: &Registration) -> Duration {
    Duration::from_secs(registration.timeout_seconds.unsigned_abs().into())
}

fn read_port(registration: &Registration) -> Option<i32> {
    match registration.service.as_ref()?.state {
        ServiceState::Present { port, .. } => port,
        ServiceState::Unreadable { .. } | ServiceState::Missing => None,
    }
}

fn check_mode(answer: &CanaryReply) -> ModeDiagnosis {
    if answer.mode == Mode::Disabled.name() {
        ModeDiagnosis::Disabled(answer.clone())
    } else {
        ModeDiagnosis::Active(answer.clone())
    }
}

fn check_namespaces(unwatched: Result<Vec<String>, String>) -> NamespacesDiagnosis {
    match unwatched {
        Ok(namespaces) if namespaces.is_empty() => NamespacesDiagnosis::AllWatched,
        Ok(namespaces) => NamespacesDiagnosis::Unwatched(namespaces),
        Err(error) => NamespacesDiagnosis::Unknown { error },
    }
}

fn check_resources(resources: Result<UnguardedResources, String>) -> ResourcesDiagnosis {
    match resources {
        Ok(seen) if !seen.unregistered.is_empty() => {
            ResourcesDiagnosis::Unregistered(seen.unregistered)
        }
        Ok(seen) if !seen.undefined.is_empty() => ResourcesDiagnosis::Undefined(seen.undefined),
        Ok(_) => ResourcesDiagnosis::AllRegistered,
        Err(error) => ResourcesDiagnosis::Unknown { error },
    }
}

fn check_selectors(effect: Result<SelectorsEffect, String>) -> SelectorsDiagnosis {
    match effect {
        Ok(seen) if !seen.unselected.is_empty() => SelectorsDiagnosis::Hide(seen.unselected),
        Ok(seen) => match seen.only_in {
            Some(namespaces) => SelectorsDiagnosis::HideNothingIn(namespaces),
            None => SelectorsDiagnosis::HideNothing,
        },
        Err(error) => SelectorsDiagnosis::Unknown { error },
    }
}
