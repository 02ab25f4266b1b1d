//! The installer's download path, against a file server on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Command;

use crate::lab::*;

#[test]
fn official_archives_are_installed_only_if_their_checksums_match() {
    let folder = tempfile::tempdir().unwrap();
    let sh = |script: &str| {
        run(
            Command::new("sh")
                .current_dir(&folder)
                .args(["-ec", script]),
            "",
        )
    };
    sh(r#"mkdir site etcd-release && cd site
          for name in kube-apiserver kubectl ../etcd-release/etcd; do printf '#!/bin/sh\necho I am %s\n' $name > $name; done
          chmod +x ../etcd-release/etcd
          for name in kube-apiserver kubectl; do sha256sum $name | cut -d' ' -f1 > $name.sha256; done
          for arch in amd64 arm64; do tar -czf etcd-v3.5.21-linux-$arch.tar.gz -C .. etcd-release; done
          sha256sum *.gz > SHA256SUMS"#)
    .succeeded();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, site) = (listener.local_addr().unwrap(), folder.path().join("site"));
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: Vec<String> = BufReader::new(&stream)
                .lines()
                .map(Result::unwrap)
                .take_while(|line| !line.is_empty())
                .collect();
            let body = std::fs::read(
                site.join(
                    head[0]
                        .split(' ')
                        .nth(1)
                        .unwrap()
                        .rsplit('/')
                        .next()
                        .unwrap(),
                ),
            )
            .unwrap();
            let _ = stream.write_all(
                &[
                    format!("HTTP/1.0 200 OK\r\nContent-Length: {}\r\n\r\n", body.len()).as_bytes(),
                    &body,
                ]
                .concat(),
            );
        }
    });
    let install = |name: &str, assets: &str| {
        sh(&format!(
            "no_proxy='*' KUBEBUILDER_ASSETS={assets} FIELDGUARD_CONDA=none FIELDGUARD_MIRROR=http://{address} FIELDGUARD_CACHE=$PWD/{name}-cache \
             FIELDGUARD_TOOLS=$PWD/{name} {}/tests/install-tools control-plane; {name}/kubectl; {name}/etcd",
            repository().display()
        ))
    };
    install("good", "").prints(0, &["I am kubectl", "I am ../etcd-release/etcd"]);
    sh("echo tampered >> site/kubectl").succeeded();
    install("bad", "").prints(1, &["kubectl does not match its published checksum"]);
    assert!(!folder.path().join("bad/kubectl").exists());
    assert!(
        !install("given", "good")
            .prints(0, &["I am kubectl"])
            .message
            .contains("downloading")
    );
}
