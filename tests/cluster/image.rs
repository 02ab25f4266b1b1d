//! The Dockerfile's final stage, around the static debug binary that `make test` builds. It needs
//! no base image. `make bench ONLY=size` checks the size of the real one.

use crate::chart;
use crate::lab::*;

const DOCKERFILE: &str = include_str!("../../Dockerfile");

/// The buildah command, with its storage in the lab's folder.
fn buildah(lab: &Lab) -> String {
    let folder = lab.folder().display();
    format!("buildah --storage-driver vfs --root {folder}/storage --runroot {folder}/run")
}

/// Builds the image `guard`.
fn build_image(lab: &Lab) {
    let final_stage = &DOCKERFILE[DOCKERFILE.rfind("FROM scratch").unwrap()..];
    let from_local_files = final_stage.replace("--from=build /", "");
    lab.file("image/Dockerfile", &from_local_files);
    lab.file("image/etc/ssl/certs/ca-certificates.crt", &lab.authority);
    let binary = lab.folder().join("image/fieldguard");
    std::fs::copy(tool("fieldguard-static"), binary).unwrap();
    let build = format!("{} bud --isolation chroot -t guard image", buildah(lab));
    lab.sh(&build).succeeded();
}

/// Runs the image with the chart's service account, mounted where a pod finds it.
fn start_as_a_pod(lab: &Lab, eks: &Eks) -> Guard {
    lab.file("account/token", &lab.token_of("fieldguard", "fieldguard"));
    lab.file("account/ca.crt", &lab.authority);
    lab.file("account/namespace", "fieldguard");
    lab.sh("chmod -R a+rX account").succeeded();

    let buildah = buildah(lab);
    lab.sh(&format!("{buildah} from --pull-never --name pod guard"))
        .succeeded();
    let address = free_address();
    let ops = free_address();
    let as_flag = |(name, value)| format!("--env {name}={value}");
    let aws_variables = eks
        .environment()
        .into_iter()
        .map(as_flag)
        .collect::<Vec<_>>()
        .join(" ");
    let mut command = lab.shell(&format!(
        "exec {buildah} run --isolation chroot \
         -v $PWD/account:/var/run/secrets/kubernetes.io/serviceaccount:ro \
         --env KUBERNETES_SERVICE_HOST=127.0.0.1 --env KUBERNETES_SERVICE_PORT={} \
         {aws_variables} \
         pod -- /fieldguard serve --listen {address} --ops-listen {ops} --aws --cluster {CLUSTER}",
        lab.port
    ));
    let process = Process::start(&mut command, lab.folder().join("pod.log"));
    Guard::around(process, address, ops).ready()
}

#[test]
fn the_image_is_not_root_and_joins_a_cluster_as_a_pod() {
    assert!(DOCKERFILE.contains("-C target-feature=+crt-static"));
    let lab = Lab::start();
    build_image(&lab);
    let inspect = format!("{} inspect --type image guard", buildah(&lab));
    let config = lab.sh(&inspect).json()["OCIv1"]["config"].take();
    assert_eq!(config["User"], "65532:65532");
    assert_eq!(config["Entrypoint"][0], "/fieldguard");

    chart::install(&lab, "helm", "");
    let eks = Eks::start();
    let mut guard = start_as_a_pod(&lab, &eks);
    // AWS is not read unless the image has CA certificates where the SDK looks for them.
    guard.wait_for_metric("aws_stale", 0.0);
    guard.wait_for_metric("ledger_leader", 1.0);
    assert_eq!(guard.metric("ledger_objects"), addons().len() as f64);
    let answer = guard.answer(&review("alice", "a", "b"));
    let warning = answer["warnings"][0].as_str().unwrap();
    assert!(warning.contains("[owned-field] .data.Corefile"), "{answer}");

    guard.process.terminate();
    wait_for("the container to stop", || guard.get("/healthz").code == 0);
}
