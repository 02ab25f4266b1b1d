//! Charts, installed and upgraded with Helm 3, with Helm 4, and with Terraform's Helm provider.

use fastrand::Rng;
use serde_json::json;

use super::{POLICY, Referee, scene};
use crate::configuration::Configuration;
use crate::differential::seed;
use crate::edits::edit_roles;
use crate::lab::*;

const RELEASES: usize = 8;
const STEPS: usize = 4;

/// Writes a chart of one object: the Corefile, or else aws-auth.
fn write_chart(lab: &Lab, is_corefile: bool, rng: &mut Rng) {
    let mut object = aws_auth(scene::aws_auth_data(rng));
    if is_corefile {
        object = addon("ConfigMap");
        let key = rng.choice(["Corefile", "more"]).unwrap();
        object["data"][key] = json!(rng.u8(..).to_string());
    }
    lab.file(
        "chart/Chart.yaml",
        &format!(
            "{{apiVersion: v2, name: chart, version: 1.0.{}}}",
            rng.u16(..)
        ),
    );
    let text = serde_saphyr::to_string(&object).unwrap();
    lab.file(
        "chart/templates/object.yaml",
        &text.replace("{{", r#"{{"{{"}}"#),
    );
}

/// Installs several releases, and takes each through some upgrades and manual edits.
fn try_releases(
    wanted: &[&str],
    mut deploy: impl FnMut(&mut Referee, &str, usize, bool, &mut Rng),
) {
    let lab = Lab::start();
    let guard = lab.connected_guard(POLICY);
    let mut rng = Rng::with_seed(seed());
    let mut referee = Referee::new(&lab, &guard);
    for number in 0..RELEASES {
        lab.reset();
        let is_corefile = number % 4 == 3;
        if number % 4 == 2 {
            edit_roles(&lab, SCENERY, &[node("nodes")]).succeeded();
        }
        for step in 0..STEPS {
            if step == 2 && !is_corefile {
                edit_roles(&lab, SCENERY, &[node("nodes"), node("mine")]).succeeded();
            }
            lab.wait_for_guards();
            write_chart(&lab, is_corefile, &mut rng);
            deploy(
                &mut referee,
                &format!("release-{number}"),
                step,
                step > 0,
                &mut rng,
            );
        }
    }
    referee.finish(wanted);
}

fn deploy_with(helm: &str, referee: &mut Referee, release: &str, flags: &str) {
    let lab = referee.lab;
    let server_side = if helm == "helm" { "--server-side" } else { "" };
    let checked = lab.sh(&format!(
        "{helm} template {release} chart | fieldguard check -o json --policy policy.yaml --field-manager helm {server_side} {flags}"
    ));
    let upgrade = || {
        lab.sh(&format!(
            "{helm} upgrade --install {release} chart -n kube-system {flags}"
        ))
    };
    let chart = std::fs::read_to_string(lab.folder().join("chart/templates/object.yaml")).unwrap();
    referee.compare(&format!("{release} {flags} {chart}"), checked, upgrade);
}

#[test]
fn helm_3_does_what_was_foretold() {
    try_releases(
        &["passes", "refused", "fails"],
        |referee, release, _, takes_ownership, _| {
            deploy_with(
                "helm3",
                referee,
                release,
                if takes_ownership {
                    "--take-ownership"
                } else {
                    ""
                },
            );
        },
    );
}

#[test]
fn helm_4_does_what_was_foretold() {
    try_releases(
        &["passes", "refused", "fails"],
        |referee, release, step, takes_ownership, _| {
            let flags = [
                ("--take-ownership", takes_ownership),
                ("--force-conflicts", step == 3),
            ];
            let flags: Vec<_> = flags
                .into_iter()
                .filter(|(_, is_on)| *is_on)
                .map(|(flag, _)| flag)
                .collect();
            deploy_with("helm", referee, release, &flags.join(" "));
        },
    );
}

#[test]
fn the_helm_provider_does_what_was_foretold() {
    let states = tempfile::tempdir().unwrap();
    try_releases(
        &["passes", "refused"],
        |referee, release, step, takes_ownership, rng| {
            let lab = referee.lab;
            let configuration = Configuration::new(lab);
            let state = format!("-state {}/{release}", states.path().display());
            let resource = json!({"name": release, "namespace": "kube-system", "chart": lab.folder().join("chart"), "take_ownership": takes_ownership, "upgrade_install": true});
            configuration.declare(json!({"helm_release": {"this": resource}}));
            let flags = if step == 3 && rng.bool() {
                "-destroy"
            } else {
                ""
            };
            // The provider's own dry run may refuse the chart, and there is then no plan to check.
            if configuration.plan(&format!("{state} {flags}")).ok {
                let checked =
                    configuration.sh("fieldguard check plan.json -o json --policy ../policy.yaml");
                let apply = || configuration.tofu(&format!("apply -no-color {state} plan"));
                referee.compare(&format!("{release} step {step} {flags}"), checked, apply);
                configuration.tofu(&format!("untaint {state} helm_release.this"));
            }
        },
    );
}
