//! What `doctor` prints: a sentence for each diagnosis, as text or as JSON.

use serde_json::{Value, json};

use super::prose::count;
use super::style::{green, red, yellow};
use super::{notes, overrides};
use crate::commands::doctor::{
    AddonsDiagnosis, CertificateDiagnosis, Diagnosis, DiagnosisStatus, ModeDiagnosis,
    NamespacesDiagnosis, ReachabilityDiagnosis, RegistrationDiagnosis, ResourcesDiagnosis,
    SelectorsDiagnosis, ServiceDiagnosis,
};
use crate::text::printable::printable;

const CHECK_COLUMN_WIDTH: usize = 13;

/// A line for each check.
pub fn text(diagnoses: &[Diagnosis]) -> String {
    let line = |diagnosis: &Diagnosis| {
        let status = match diagnosis.status() {
            DiagnosisStatus::Ok => green("ok  "),
            DiagnosisStatus::Warning => yellow("warn"),
            DiagnosisStatus::Failed => red("FAIL"),
        };
        let check = diagnosis.check();
        let detail = detail(diagnosis);
        format!(
            "{status}  {check:<CHECK_COLUMN_WIDTH$} {}\n",
            printable(&detail)
        )
    };
    diagnoses.iter().map(line).collect()
}

pub fn json(diagnoses: &[Diagnosis]) -> Value {
    let entry = |diagnosis: &Diagnosis| {
        json!({
            "check": diagnosis.check().to_string(),
            "status": diagnosis.status().to_string(),
            "detail": detail(diagnosis),
        })
    };
    let checks: Vec<Value> = diagnoses.iter().map(entry).collect();
    json!({"checks": checks})
}

fn detail(diagnosis: &Diagnosis) -> String {
    match diagnosis {
        Diagnosis::Registration(diagnosis) => registration(diagnosis),
        Diagnosis::Certificate(diagnosis) => certificate(diagnosis),
        Diagnosis::Service(diagnosis) => service(diagnosis),
        Diagnosis::Reachability(diagnosis) => reachability(diagnosis),
        Diagnosis::Mode(diagnosis) => mode(diagnosis),
        Diagnosis::Namespaces(diagnosis) => namespaces(diagnosis),
        Diagnosis::Resources(diagnosis) => resources(diagnosis),
        Diagnosis::Selectors(diagnosis) => selectors(diagnosis),
        Diagnosis::Addons(diagnosis) => addons(diagnosis),
        Diagnosis::Override(open) => overrides::describe(open),
        Diagnosis::OverridesUnknown(reason) => {
            format!("cannot tell whether any object is unlocked or released: {reason}")
        }
    }
}

fn addons(diagnosis: &AddonsDiagnosis) -> String {
    match diagnosis {
        AddonsDiagnosis::Protected(installed) => format!(
            "{}, each with the field manager `eks`",
            count(*installed, "installed add-on")
        ),
        AddonsDiagnosis::Unprotected(names) => format!(
            "no object of {} has the field manager `eks`, though AWS says that the add-on is installed. The guard protects nothing there",
            names.join(", ")
        ),
        AddonsDiagnosis::NotAllRead => {
            "not all were checked, since their objects could not be listed in every namespace"
                .to_owned()
        }
    }
}

fn selectors(diagnosis: &SelectorsDiagnosis) -> String {
    match diagnosis {
        SelectorsDiagnosis::HideNothing => "they hide no guarded object".to_owned(),
        SelectorsDiagnosis::HideNothingIn(namespaces) => format!(
            "they hide no guarded object in {}. The other namespaces were not checked, because \
             you have no permission to list their objects",
            namespaces.join(", ")
        ),
        SelectorsDiagnosis::Hide(unselected) => notes::unselected(unselected),
        SelectorsDiagnosis::Unknown { error } => format!("not checked: {error}"),
    }
}

fn resources(diagnosis: &ResourcesDiagnosis) -> String {
    match diagnosis {
        ResourcesDiagnosis::AllRegistered => {
            "every kind that the policy adds is registered".to_owned()
        }
        ResourcesDiagnosis::Unregistered(names) => format!(
            "writes to {} do not reach the guard. Write exactly these plurals under `resources` \
             in the chart's policy, and upgrade the release",
            names
                .iter()
                .map(ToString::to_string)
                .collect::<Vec<_>>()
                .join(", ")
        ),
        ResourcesDiagnosis::Undefined(names) => notes::undefined_kinds(names),
        ResourcesDiagnosis::Unknown { error } => format!("not checked: {error}"),
    }
}

fn namespaces(diagnosis: &NamespacesDiagnosis) -> String {
    match diagnosis {
        NamespacesDiagnosis::AllWatched => {
            "every namespace that has an add-on is watched".to_owned()
        }
        NamespacesDiagnosis::Unwatched(namespaces) => notes::unwatched(namespaces),
        NamespacesDiagnosis::Unknown { error } => format!("not checked: {error}"),
    }
}

fn registration(diagnosis: &RegistrationDiagnosis) -> String {
    use RegistrationDiagnosis::*;
    match diagnosis {
        FailsOpen {
            name,
            timeout_seconds,
        } => format!("{name} fails open after {timeout_seconds} s"),
        LongTimeout {
            name,
            timeout_seconds,
        } => {
            format!("{name} lets a hung guard delay each guarded write by {timeout_seconds} s")
        }
        FailsClosed { name } => {
            format!(
                "{name} does not have failurePolicy Ignore, so writes are blocked while the guard is down"
            )
        }
        NotTheCharts => "not from the chart, so it was not checked".to_owned(),
        Missing => "no ValidatingWebhookConfiguration for fieldguard, so nothing is guarded; \
                    install or upgrade the chart"
            .to_owned(),
    }
}

fn certificate(diagnosis: &CertificateDiagnosis) -> String {
    use CertificateDiagnosis::*;
    match diagnosis {
        Valid { expiry } => format!("caBundle is valid until {expiry}"),
        SecretUnreadable {
            expiry,
            secret,
            error,
        } => format!(
            "caBundle is valid until {expiry}, but Secret {secret} was not compared with it: \
             {error}"
        ),
        EmptyBundle => "caBundle is empty: no guard has started yet, or cert-manager has not \
                        injected its CA"
            .to_owned(),
        Expired { expiry } => format!("every CA in caBundle has expired, the last at {expiry}"),
        SecretUnverified { secret, error } => {
            format!("the API server would not trust Secret {secret}: {error}")
        }
        SecretHoldsOtherCa { secret } => {
            format!("the API server would not trust Secret {secret}: it has another CA")
        }
    }
}

fn service(diagnosis: &ServiceDiagnosis) -> String {
    use ServiceDiagnosis::*;
    match diagnosis {
        Ready { service, pods } => format!("{service} has {}", count(*pods, "ready pod")),
        Answers { service } => format!("{service} answers"),
        Unreadable { error } => format!("not examined: {error}"),
        PodsUnreadable { error } => format!("its pods were not checked: {error}"),
        NoReadyPod { service } => format!(
            "no pod of {service} is ready; see `kubectl -n {} get pods` and their logs",
            service.namespace
        ),
        Missing { service } => {
            format!(
                "Service {service} is gone; reinstall the chart or delete the webhook configuration"
            )
        }
    }
}

fn reachability(diagnosis: &ReachabilityDiagnosis) -> String {
    use ReachabilityDiagnosis::*;
    match diagnosis {
        Reached { took } => format!("a dry run reached the guard in {} ms", took.as_millis()),
        TimedOut { took, port } => {
            let seconds = took.as_secs_f32();
            let port = match port {
                Some(port) => format!("port {port}"),
                None => "the webhook's port".to_owned(),
            };
            format!(
                "the call timed out after {seconds:.1} s, so writes pass unchecked and late. \
                 The guard is hung, or packets are dropped: let the cluster's security group \
                 reach {port} on the nodes, and check NetworkPolicies. With an overlay CNI the \
                 control plane cannot reach pod addresses; set hostNetwork=true"
            )
        }
        FailedAtOnce => "the call failed at once, so writes pass unchecked. No guard is \
                         listening, or its certificate is not trusted. With an overlay CNI the \
                         API server refuses pod addresses; set hostNetwork=true. The control \
                         plane's log has the error under \"Failed calling webhook\""
            .to_owned(),
        NotTried { namespace, error } => {
            format!("cannot try a dry-run create of a ConfigMap in {namespace}: {error}")
        }
    }
}

fn mode(diagnosis: &ModeDiagnosis) -> String {
    let (ModeDiagnosis::Active(answer) | ModeDiagnosis::Disabled(answer)) = diagnosis;
    let mut words = answer.mode.clone();
    if let Some(version) = &answer.version {
        words += &format!(", version {version}");
    }
    if let Some(cap) = &answer.cap {
        words += &format!("; {}", notes::capped(cap));
    }
    words
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use insta::assert_snapshot;
    use jiff::Timestamp;

    use super::*;
    use crate::commands::doctor::ServiceName;
    use crate::k8s::canary::CanaryReply;

    /// Outside text, with a line break that must not break a line of the output.
    fn error() -> String {
        "it is \"forbidden\"\nfor alice".to_owned()
    }

    fn registrations() -> Vec<RegistrationDiagnosis> {
        use RegistrationDiagnosis::*;
        let name = || "fieldguard".to_owned();
        vec![
            FailsOpen {
                name: name(),
                timeout_seconds: 3,
            },
            LongTimeout {
                name: name(),
                timeout_seconds: 10,
            },
            FailsClosed { name: name() },
            NotTheCharts,
            Missing,
        ]
    }

    fn certificates() -> Vec<CertificateDiagnosis> {
        use CertificateDiagnosis::*;
        let expiry = Timestamp::constant(1_800_000_000, 0);
        let secret = || "guard-tls".to_owned();
        vec![
            Valid { expiry },
            SecretUnreadable {
                expiry,
                secret: secret(),
                error: error(),
            },
            EmptyBundle,
            Expired { expiry },
            SecretUnverified {
                secret: secret(),
                error: "invalid peer certificate: UnknownIssuer".to_owned(),
            },
            SecretHoldsOtherCa { secret: secret() },
        ]
    }

    fn services() -> Vec<ServiceDiagnosis> {
        use ServiceDiagnosis::*;
        let service = || ServiceName {
            namespace: "ops".to_owned(),
            name: "guard".to_owned(),
        };
        vec![
            Ready {
                service: service(),
                pods: 1,
            },
            Ready {
                service: service(),
                pods: 2,
            },
            Answers { service: service() },
            Unreadable { error: error() },
            PodsUnreadable { error: error() },
            NoReadyPod { service: service() },
            Missing { service: service() },
        ]
    }

    fn reachabilities() -> Vec<ReachabilityDiagnosis> {
        use ReachabilityDiagnosis::*;
        let took = Duration::from_millis(3012);
        vec![
            Reached {
                took: Duration::from_millis(12),
            },
            TimedOut {
                took,
                port: Some(9443),
            },
            TimedOut { took, port: None },
            FailedAtOnce,
            NotTried {
                namespace: "ops".to_owned(),
                error: error(),
            },
        ]
    }

    fn modes() -> Vec<ModeDiagnosis> {
        let answer = |mode: &str, version: Option<&str>| CanaryReply {
            mode: mode.to_owned(),
            version: version.map(str::to_owned),
            cap: None,
        };
        vec![
            ModeDiagnosis::Active(answer("warn", Some("1.0"))),
            ModeDiagnosis::Active(answer("shadow", None)),
            ModeDiagnosis::Disabled(answer("disabled", Some("1.0"))),
        ]
    }

    fn every_diagnosis() -> Vec<Diagnosis> {
        let mut all = Vec::new();
        all.extend(registrations().into_iter().map(Diagnosis::Registration));
        all.extend(certificates().into_iter().map(Diagnosis::Certificate));
        all.extend(services().into_iter().map(Diagnosis::Service));
        all.extend(reachabilities().into_iter().map(Diagnosis::Reachability));
        all.extend(modes().into_iter().map(Diagnosis::Mode));
        all
    }

    #[test]
    fn every_sentence_as_text() {
        assert_snapshot!(crate::render::Output::Styled(text(&every_diagnosis())).into_plain());
    }

    #[test]
    fn every_sentence_as_json() {
        assert_snapshot!(format!("{:#}", json(&every_diagnosis())));
    }
}
