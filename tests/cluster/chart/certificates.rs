//! The built-in CA, and a certificate of one's own.

use jiff::Timestamp;

use super::{assert_enforces, ca_bundle, install, uninstall_and_wipe};
use crate::kubelet::Pods;
use crate::lab::*;
use crate::story::{play, stories};

#[test]
fn the_api_server_trusts_the_pods_whatever_becomes_of_their_certificates() {
    let stories = stories![
        no_call_fails_across_renewals_of_the_certificate_and_the_ca,
        an_upgrade_by_helm_3_keeps_the_guard_trusted,
        a_deleted_ca_is_put_back,
        a_secret_of_ones_own_can_replace_the_built_in_ca,
        doctor_names_a_secret_from_the_wrong_ca,
    ];
    let lab = Lab::start();
    play(stories, |story| {
        uninstall_and_wipe(&lab);
        story(&lab);
    });
}

/// Certificates that are renewed, and so looked after, many times a minute.
fn install_short_lived(lab: &Lab) {
    let lifetimes = "tls.builtin.certLifetime=9s,tls.builtin.caLifetime=36s";
    install(
        lab,
        "helm3",
        &format!("--set policy.mode=enforce,{lifetimes}"),
    );
}

fn no_call_fails_across_renewals_of_the_certificate_and_the_ca(lab: &Lab) {
    install_short_lived(lab);
    let pods = Pods::start(lab);
    lab.stop_counting_reviews();
    let first_ca_expiry = pods.guards[0].metric(r#"certificate_expiry_timestamp_seconds "ca""#);
    let mut bundles = vec![ca_bundle(lab)];
    while Timestamp::now().as_second() < first_ca_expiry as i64 + 4 {
        // Calls side by side make the API server open new connections, and so see new certificates.
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| assert_enforces(lab));
            }
        });
        bundles.push(ca_bundle(lab));
        bundles.dedup();
    }
    assert_eq!(bundles.len(), 3, "the first CA, then both, then the second");
    for guard in &pods.guards {
        assert!(guard.metric("certificate_reloads_total success") >= 4.0);
    }
    assert_eq!(pods.metric("errors_total tls_handshake"), 0.0);
}

fn an_upgrade_by_helm_3_keeps_the_guard_trusted(lab: &Lab) {
    install_short_lived(lab);
    let _pods = Pods::start(lab);
    install(lab, "helm3", "--set policy.mode=enforce,replicaCount=3");
    assert_enforces(lab);
}

fn a_deleted_ca_is_put_back(lab: &Lab) {
    install_short_lived(lab);
    let _pods = Pods::start(lab);
    lab.kubectl(ADMIN, "-n fieldguard delete secret fieldguard-ca")
        .succeeded();
    let url = "/api/v1/namespaces/fieldguard/secrets/fieldguard-ca";
    wait_for("the CA to be put back", || lab.get(url).ok);
    assert_enforces(lab);
}

/// Makes a new CA and certificate in `folder`, and puts the certificate in the Secret `own`.
fn store_own_certificate(lab: &Lab, folder: &str) {
    let make_certs = repository().join("certs/make-certs");
    lab.sh(&format!("{} {folder}", make_certs.display()))
        .succeeded();
    let store = format!(
        "kubectl -n fieldguard create secret tls own --cert {folder}/tls.crt \
         --key {folder}/tls.key --dry-run=client -o yaml | kubectl apply -f -"
    );
    lab.sh(&store).succeeded();
}

fn install_trusting(lab: &Lab, folder: &str, more_flags: &str) {
    let flags = format!(
        "--set policy.mode=enforce,tls.source=secret,tls.secret.name=own \
         --set-file tls.secret.caBundle={folder}/ca.crt {more_flags}"
    );
    install(lab, "helm", &flags);
}

/// The steps are those of docs/reference/chart.md.
fn a_secret_of_ones_own_can_replace_the_built_in_ca(lab: &Lab) {
    install(lab, "helm", "");
    drop(Pods::start(lab));

    store_own_certificate(lab, "own");
    lab.kubectl(ADMIN, "delete validatingwebhookconfiguration fieldguard")
        .succeeded();
    install_trusting(lab, "own", r#"--set-json 'policy.namespaces=["*"]'"#);
    let pods = Pods::start(lab);
    assert_enforces(lab);
    wait_for("every namespace to be watched", || {
        pods.metric("ledger_stale") == 0.0
    });
}

fn doctor_names_a_secret_from_the_wrong_ca(lab: &Lab) {
    store_own_certificate(lab, "right");
    install_trusting(lab, "right", "");
    store_own_certificate(lab, "wrong");
    lab.sh("fieldguard doctor")
        .prints(1, &["would not trust Secret own"]);
}
