//! The installer's download path, against a file server on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;

use crate::lab::*;

/// Fills `site` with stand-ins for the official releases, which only print their names.
const MAKE_RELEASES: &str = r#"
mkdir site etcd-release && cd site
for name in kube-apiserver kubectl ../etcd-release/etcd; do
    printf '#!/bin/sh\necho I am %s\n' $name > $name
done
chmod +x ../etcd-release/etcd
for name in kube-apiserver kubectl; do
    sha256sum $name | cut -d' ' -f1 > $name.sha256
done
for arch in amd64 arm64; do
    tar -czf etcd-v3.5.21-linux-$arch.tar.gz -C .. etcd-release
done
sha256sum *.gz > SHA256SUMS
"#;

/// A server of those releases, and a folder to install them in.
struct Mirror {
    folder: tempfile::TempDir,
    address: SocketAddr,
}

impl Mirror {
    fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mirror = Self {
            folder: tempfile::tempdir().unwrap(),
            address: listener.local_addr().unwrap(),
        };
        mirror.sh(MAKE_RELEASES).succeeded();
        let site = mirror.folder.path().join("site");
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                serve_file(stream, &site);
            }
        });
        mirror
    }

    fn sh(&self, script: &str) -> Outcome {
        let mut shell = Command::new("sh");
        run(shell.current_dir(&self.folder).args(["-ec", script]), "")
    }

    /// Installs the control plane into `target`, and then runs its kubectl and its etcd.
    /// `assets` is a folder that already has them, or empty.
    fn install(&self, target: &str, assets: &str) -> Outcome {
        let installer = repository().join("tests/install-tools");
        self.sh(&format!(
            "no_proxy='*' KUBEBUILDER_ASSETS={assets} FIELDGUARD_CONDA=none \
             FIELDGUARD_MIRROR=http://{} FIELDGUARD_CACHE=$PWD/{target}-cache \
             FIELDGUARD_TOOLS=$PWD/{target} {} control-plane; \
             {target}/kubectl; {target}/etcd",
            self.address,
            installer.display()
        ))
    }
}

/// Answers with the file that the last part of the request's path names.
fn serve_file(mut stream: TcpStream, site: &Path) {
    let lines = BufReader::new(&stream).lines().map(Result::unwrap);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let path = head[0].split(' ').nth(1).unwrap();
    let name = path.rsplit('/').next().unwrap();
    let body = std::fs::read(site.join(name)).unwrap();
    let length = body.len();
    write!(
        stream,
        "HTTP/1.0 200 OK\r\nContent-Length: {length}\r\n\r\n"
    )
    .unwrap();
    stream.write_all(&body).unwrap();
}

#[test]
fn official_archives_are_installed() {
    Mirror::start()
        .install("tools", "")
        .prints(0, &["I am kubectl", "I am ../etcd-release/etcd"]);
}

#[test]
fn a_download_that_fails_its_checksum_is_not_installed() {
    let mirror = Mirror::start();
    mirror.sh("echo tampered >> site/kubectl").succeeded();
    mirror
        .install("tools", "")
        .prints(1, &["kubectl does not match its published checksum"]);
    assert!(!mirror.folder.path().join("tools/kubectl").exists());
}

#[test]
fn given_assets_are_used_with_no_download() {
    let mirror = Mirror::start();
    mirror.install("assets", "").prints(0, &["downloading"]);
    let outcome = mirror
        .install("tools", "assets")
        .prints(0, &["I am kubectl"]);
    assert!(!outcome.message.contains("downloading"));
}
