//! Plans, templates and manifests, from their bytes to every format.

use std::sync::LazyLock;

use jiff::Timestamp;
use serde_json::json;

use super::CATALOGUE;
use crate::commands::check::{CheckContext, CheckResult, FailOn};
use crate::commands::inventory::Inventory;
use crate::k8s::kinds::Kind;
use crate::k8s::object::{ObjectRef, StoredObject};
use crate::k8s::server::{self, Method, Request};
use crate::render::Output;
use crate::render::check::{CheckFormat, render};
use crate::sources::changes::{Files, Options};

/// CoreDNS as EKS applies it.
static CLUSTER: LazyLock<Inventory> = LazyLock::new(|| {
    let container =
        json!({"name": "coredns", "image": "a", "resources": {"limits": {"memory": "1Gi"}}});
    let manifest = json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": "coredns", "namespace": "kube-system"},
        "spec": {"replicas": 2, "template": {"spec": {"containers": [container]}}},
    });
    let request = Request {
        method: Method::Apply,
        manifest: &manifest,
        last_manifest: None,
        manager: "eks",
        time: Timestamp::UNIX_EPOCH,
    };
    let written = server::write(None, request).expect("the manifest is a map");
    let target = ObjectRef {
        group: "apps".to_owned(),
        kind: "Deployment".to_owned(),
        ..ObjectRef::config_map("kube-system", "coredns")
    };
    Inventory {
        objects: vec![StoredObject {
            target,
            json: written.object.to_string().into(),
        }],
        ..Inventory::default()
    }
});

/// Any file is refused or gets a report, in which none of its text drives a terminal.
pub fn changes(bytes: &[u8]) {
    let mut files = Files::default();
    if files
        .add_bytes("file", bytes.to_vec(), &Options::default())
        .is_err()
    {
        return;
    }
    files.changes.confine_to(&Kind::built_in(), "default");
    let check_context = CheckContext::default();
    let mut result = CheckResult::new(
        &files.changes,
        &CLUSTER,
        &check_context,
        &CATALOGUE,
        Timestamp::UNIX_EPOCH,
    );
    files
        .add_lines(&mut result.changes)
        .expect("the file was read once already");
    for format in [
        CheckFormat::Text,
        CheckFormat::Json,
        CheckFormat::Sarif,
        CheckFormat::Markdown,
    ] {
        let output = render(&result, &CLUSTER.policy, FailOn::default(), format)
            .expect("a report always renders");
        if let (CheckFormat::Markdown, Output::Verbatim(text)) = (format, output) {
            assert!(!text.contains(|letter: char| letter.is_control() && letter != '\n'));
        }
    }
}
