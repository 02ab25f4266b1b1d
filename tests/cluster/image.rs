//! The Dockerfile's final stage, around the static debug binary that `make test` builds. It needs no
//! base image. `make bench ONLY=size` checks the size of the real one.

use crate::lab::*;

#[test]
fn the_image_is_not_root_and_joins_a_cluster_as_a_pod() {
    let lab = Lab::start();
    let dockerfile = include_str!("../../Dockerfile");
    assert!(dockerfile.contains("-C target-feature=+crt-static"));
    lab.file(
        "image/Dockerfile",
        &dockerfile[dockerfile.rfind("FROM scratch").unwrap()..]
            .replace("--from=build /fieldguard", "fieldguard"),
    );
    std::fs::copy(
        tool("fieldguard-static"),
        lab.folder().join("image/fieldguard"),
    )
    .unwrap();
    let buildah = format!(
        "buildah --storage-driver vfs --root {0}/storage --runroot {0}/run",
        lab.folder().display()
    );
    lab.sh(&format!("{buildah} bud --isolation chroot -t guard image && {buildah} from --pull-never --name pod guard"))
        .succeeded();
    let config = lab
        .sh(&format!("{buildah} inspect --type image guard"))
        .json()["OCIv1"]["config"]
        .take();
    assert_eq!(
        (config["User"].as_str(), config["Entrypoint"][0].as_str()),
        (Some("65532:65532"), Some("/fieldguard"))
    );

    lab.sh(&format!(
        "helm install fieldguard {}/charts/fieldguard -n fieldguard",
        repository().display()
    ))
    .succeeded();
    for (name, content) in [
        ("token", lab.token_of("fieldguard", "fieldguard")),
        ("ca.crt", lab.authority.clone()),
        ("namespace", "fieldguard".into()),
    ] {
        lab.file(&format!("account/{name}"), &content);
    }
    let (address, ops) = (
        format!("127.0.0.1:{}", free_port()),
        format!("127.0.0.1:{}", free_port()),
    );
    let serve = format!(
        "chmod -R a+rX account && exec {buildah} run --isolation chroot -v $PWD/account:/var/run/secrets/kubernetes.io/serviceaccount:ro \
         --env KUBERNETES_SERVICE_HOST=127.0.0.1 --env KUBERNETES_SERVICE_PORT={} pod -- /fieldguard serve --listen {address} --ops-listen {ops}",
        lab.port
    );
    let mut guard = Guard::around(
        Process::start(&mut lab.shell(&serve), lab.folder().join("pod.log")),
        address,
        ops,
    )
    .ready();
    guard.wait_for_metric("ledger_leader", 1.0);
    assert_eq!(guard.metric("ledger_objects"), addons().len() as f64);
    assert!(
        guard.answer(&review("alice", "a", "b"))["warnings"][0]
            .as_str()
            .unwrap()
            .contains("[owned-field] .data.Corefile")
    );
    guard.process.terminate();
    wait_for("the container to stop", || guard.get("/healthz").code == 0);
}
