//! Each diagnosis beside its near miss. Every case is a healthy installation with one change.

use jiff::SignedDuration;

use super::diagnosis::Check;
use super::*;
use crate::commands::coverage::Unselected;
use crate::k8s::canary::RoundTrip;
use crate::k8s::object::ObjectRef;

const NOW: Timestamp = Timestamp::constant(1_800_000_000, 0);
const NEXT_YEAR: Timestamp = Timestamp::constant(1_831_536_000, 0);
const QUICK: Duration = Duration::from_millis(12);
const PORT: Option<i32> = Some(9443);

fn healthy() -> Observations {
    Observations {
        addons: None,
        overrides: Vec::new(),
        unread_objects: None,
        registration: Some(Registration {
            name: "fieldguard".into(),
            fails_open: true,
            timeout_seconds: 3,
            ca_expiry: Some(NEXT_YEAR),
            secret: None,
            service: Some(Service {
                name: service(),
                state: present(Ok(2)),
            }),
        }),
        namespace: "ops".into(),
        canary: answered("warn"),
        unwatched: None,
        resources: None,
        selectors: None,
        now: NOW,
    }
}

fn service() -> ServiceName {
    ServiceName {
        namespace: "ops".into(),
        name: "guard".into(),
    }
}

fn present(ready_pods: Result<usize, String>) -> ServiceState {
    let port = PORT;
    ServiceState::Present { port, ready_pods }
}

fn answer(mode: &str) -> CanaryReply {
    CanaryReply {
        cap: None,
        mode: mode.into(),
        version: Some("1.0".into()),
    }
}

fn answered(mode: &str) -> Result<RoundTrip, String> {
    Ok(RoundTrip {
        answer: Some(answer(mode)),
        took: QUICK,
    })
}

fn unanswered(took: Duration) -> Result<RoundTrip, String> {
    Ok(RoundTrip { answer: None, took })
}

fn error() -> String {
    "forbidden".into()
}

fn registration(seen: &mut Observations) -> &mut Registration {
    seen.registration.as_mut().unwrap()
}

#[track_caller]
fn assert_diagnosed(seen: &Observations, expected: Diagnosis, status: DiagnosisStatus) {
    let mut diagnoses = diagnose(seen);
    diagnoses.retain(|diagnosis| diagnosis.check() == expected.check());
    assert_eq!(expected.status(), status, "{expected:?}");
    assert_eq!(diagnoses, [expected]);
}

fn checks(seen: &Observations) -> Vec<Check> {
    diagnose(seen).iter().map(Diagnosis::check).collect()
}

#[test]
fn only_the_checks_that_can_be_made_are_listed() {
    use Check::{Certificate, Mode, Reachability, Registration, Service};
    let mut seen = healthy();
    assert_eq!(
        checks(&seen),
        [Registration, Certificate, Service, Reachability, Mode]
    );

    registration(&mut seen).service = None;
    seen.canary = unanswered(QUICK);
    assert_eq!(checks(&seen), [Registration, Certificate, Reachability]);

    seen.registration = None;
    assert_eq!(checks(&seen), [Registration]);

    seen.canary = answered("warn");
    assert_eq!(checks(&seen), [Registration, Reachability, Mode]);
}

#[test]
fn a_registration_must_fail_open_and_soon() {
    use RegistrationDiagnosis::{FailsClosed, FailsOpen, LongTimeout};
    let name = || "fieldguard".to_owned();
    for (fails_open, timeout_seconds, expected, status) in [
        (
            true,
            3,
            FailsOpen {
                name: name(),
                timeout_seconds: 3,
            },
            DiagnosisStatus::Ok,
        ),
        (
            true,
            4,
            LongTimeout {
                name: name(),
                timeout_seconds: 4,
            },
            DiagnosisStatus::Warning,
        ),
        (
            false,
            3,
            FailsClosed { name: name() },
            DiagnosisStatus::Failed,
        ),
        (
            false,
            4,
            FailsClosed { name: name() },
            DiagnosisStatus::Failed,
        ),
    ] {
        let mut seen = healthy();
        registration(&mut seen).fails_open = fails_open;
        registration(&mut seen).timeout_seconds = timeout_seconds;
        assert_diagnosed(&seen, Diagnosis::Registration(expected), status);
    }
}

#[test]
fn a_registration_is_missing_only_if_no_guard_answers() {
    use RegistrationDiagnosis::{Missing, NotTheCharts};
    for (canary, expected, status) in [
        (answered("warn"), NotTheCharts, DiagnosisStatus::Warning),
        (unanswered(QUICK), Missing, DiagnosisStatus::Failed),
        (Err(error()), Missing, DiagnosisStatus::Failed),
    ] {
        let seen = Observations {
            registration: None,
            canary,
            ..healthy()
        };
        assert_diagnosed(&seen, Diagnosis::Registration(expected), status);
    }
}

#[test]
fn a_ca_is_valid_to_its_last_second_and_only_then_is_the_secret_read() {
    use CertificateDiagnosis::{EmptyBundle, Expired, Valid};
    let past = NOW - SignedDuration::from_secs(1);
    for (ca_expiry, expected, status) in [
        (Some(NOW), Valid { expiry: NOW }, DiagnosisStatus::Ok),
        (
            Some(past),
            Expired { expiry: past },
            DiagnosisStatus::Failed,
        ),
        (None, EmptyBundle, DiagnosisStatus::Failed),
    ] {
        let mut seen = healthy();
        registration(&mut seen).ca_expiry = ca_expiry;
        assert_diagnosed(&seen, Diagnosis::Certificate(expected), status);
        assert_eq!(
            needs_secret(ca_expiry, false, NOW),
            status == DiagnosisStatus::Ok
        );
        assert!(!needs_secret(ca_expiry, true, NOW));
    }
}

#[test]
fn a_secret_fails_only_if_it_was_read_and_does_not_match() {
    use CertificateDiagnosis::{SecretHoldsOtherCa, SecretUnreadable, SecretUnverified, Valid};
    let expiry = NEXT_YEAR;
    let secret = || "tls".to_owned();
    for (state, expected, status) in [
        (SecretState::Matches, Valid { expiry }, DiagnosisStatus::Ok),
        (
            SecretState::Unreadable { error: error() },
            SecretUnreadable {
                expiry,
                secret: secret(),
                error: error(),
            },
            DiagnosisStatus::Warning,
        ),
        (
            SecretState::Unverified { error: error() },
            SecretUnverified {
                secret: secret(),
                error: error(),
            },
            DiagnosisStatus::Failed,
        ),
        (
            SecretState::OtherCa,
            SecretHoldsOtherCa { secret: secret() },
            DiagnosisStatus::Failed,
        ),
    ] {
        let mut seen = healthy();
        seen.canary = unanswered(QUICK);
        let name = secret();
        registration(&mut seen).secret = Some(TlsSecret { name, state });
        assert_diagnosed(&seen, Diagnosis::Certificate(expected), status);
    }
}

#[test]
fn a_service_needs_a_ready_pod_or_an_answer() {
    use ServiceDiagnosis::{Answers, Missing, NoReadyPod, PodsUnreadable, Ready, Unreadable};
    let reached = || answered("warn");
    let silent = || unanswered(QUICK);
    for (state, canary, expected, status) in [
        (
            present(Ok(1)),
            silent(),
            Ready {
                service: service(),
                pods: 1,
            },
            DiagnosisStatus::Ok,
        ),
        (
            present(Ok(0)),
            silent(),
            NoReadyPod { service: service() },
            DiagnosisStatus::Failed,
        ),
        (
            present(Ok(0)),
            reached(),
            Answers { service: service() },
            DiagnosisStatus::Ok,
        ),
        (
            present(Err(error())),
            silent(),
            PodsUnreadable { error: error() },
            DiagnosisStatus::Warning,
        ),
        (
            ServiceState::Missing,
            silent(),
            Missing { service: service() },
            DiagnosisStatus::Failed,
        ),
        (
            ServiceState::Unreadable { error: error() },
            silent(),
            Unreadable { error: error() },
            DiagnosisStatus::Warning,
        ),
    ] {
        let mut seen = Observations {
            canary,
            ..healthy()
        };
        let name = service();
        registration(&mut seen).service = Some(Service { name, state });
        assert_diagnosed(&seen, Diagnosis::Service(expected), status);
    }
}

#[test]
fn the_time_that_silence_took_tells_its_cause() {
    use ReachabilityDiagnosis::{FailedAtOnce, NotTried, Reached, TimedOut};
    let early = Duration::from_millis(2690);
    let late = Duration::from_millis(2710);
    let not_tried = NotTried {
        namespace: "ops".into(),
        error: error(),
    };
    for (canary, timeout_seconds, expected, status) in [
        (
            answered("warn"),
            3,
            Reached { took: QUICK },
            DiagnosisStatus::Ok,
        ),
        (unanswered(early), 3, FailedAtOnce, DiagnosisStatus::Failed),
        (
            unanswered(late),
            3,
            TimedOut {
                took: late,
                port: PORT,
            },
            DiagnosisStatus::Failed,
        ),
        (unanswered(late), 4, FailedAtOnce, DiagnosisStatus::Failed),
        (Err(error()), 3, not_tried, DiagnosisStatus::Failed),
    ] {
        let mut seen = Observations {
            canary,
            ..healthy()
        };
        registration(&mut seen).timeout_seconds = timeout_seconds;
        assert_diagnosed(&seen, Diagnosis::Reachability(expected), status);
    }
}

#[test]
fn only_a_disabled_guard_is_warned_of() {
    use ModeDiagnosis::{Active, Disabled};
    for (mode, expected, status) in [
        (
            "disabled",
            Disabled(answer("disabled")),
            DiagnosisStatus::Warning,
        ),
        ("audit", Active(answer("audit")), DiagnosisStatus::Ok),
        ("shadow", Active(answer("shadow")), DiagnosisStatus::Ok),
    ] {
        let canary = answered(mode);
        let seen = Observations {
            canary,
            ..healthy()
        };
        assert_diagnosed(&seen, Diagnosis::Mode(expected), status);
    }
}

#[test]
fn an_add_on_in_a_namespace_that_is_not_watched_is_a_warning() {
    let elsewhere = vec!["amazon-cloudwatch".to_owned()];
    for (unwatched, expected, status) in [
        (
            Ok(Vec::new()),
            NamespacesDiagnosis::AllWatched,
            DiagnosisStatus::Ok,
        ),
        (
            Ok(elsewhere.clone()),
            NamespacesDiagnosis::Unwatched(elsewhere),
            DiagnosisStatus::Warning,
        ),
        (
            Err(error()),
            NamespacesDiagnosis::Unknown { error: error() },
            DiagnosisStatus::Warning,
        ),
    ] {
        let mut seen = healthy();
        seen.unwatched = Some(unwatched);
        assert_diagnosed(&seen, Diagnosis::Namespaces(expected), status);
    }
}

#[test]
fn selectors_are_sound_only_if_a_whole_search_found_nothing_hidden() {
    use SelectorsDiagnosis::{Hide, HideNothing, HideNothingIn, Unknown};
    let searched = || vec!["kube-system".to_owned()];
    let hidden = || Unselected {
        by_labels: vec![ObjectRef::aws_auth()],
        ..Unselected::default()
    };
    let in_part = |unselected| SelectorsEffect {
        unselected,
        only_in: Some(searched()),
    };
    for (effect, expected, status) in [
        (
            Ok(SelectorsEffect::default()),
            HideNothing,
            DiagnosisStatus::Ok,
        ),
        (
            Ok(in_part(Unselected::default())),
            HideNothingIn(searched()),
            DiagnosisStatus::Warning,
        ),
        (
            Ok(in_part(hidden())),
            Hide(hidden()),
            DiagnosisStatus::Warning,
        ),
        (
            Err(error()),
            Unknown { error: error() },
            DiagnosisStatus::Warning,
        ),
    ] {
        let mut seen = healthy();
        seen.selectors = Some(effect);
        assert_diagnosed(&seen, Diagnosis::Selectors(expected), status);
    }
}
