//! The readers of what other programs have logged: an audit log, and the error of a failed update.

use jiff::Timestamp;

use super::{CATALOGUE, context};
use crate::commands::audit::{self, Collector, aws_auth};
use crate::commands::inventory::Inventory;
use crate::commands::scan::Scan;
use crate::k8s::object::{ObjectRef, StoredObject};
use crate::render::Output;
use crate::render::scan::{ScanFormat, render};
use crate::sources::{audit_log, conflict_message};

/// The object that the seeds' last event leaves.
const LIVE: &str = r#"{"metadata":{"uid":"d","resourceVersion":"4","generation":3,"managedFields":[
    {"manager":"eks","operation":"Apply","time":"2030-01-01T00:00:01Z","fieldsV1":{"f:spec":{"f:paused":{}}}},
    {"manager":"k9s","operation":"Update","time":"2030-01-01T00:00:02Z","fieldsV1":{"f:spec":{"f:minReadySeconds":{}}}}
    ]},"spec":{"replicas":0,"minReadySeconds":2,"paused":true}}"#;

/// Any log is replayed or refused, and nobody's name in it puts a control character into a scan.
pub fn audit_log(bytes: &[u8]) {
    let [group, kind, namespace, name] =
        ["apps", "Deployment", "kube-system", "coredns"].map(str::to_owned);
    let target = ObjectRef {
        group,
        kind,
        namespace,
        name,
    };
    let mut inventory = Inventory {
        objects: vec![StoredObject {
            target,
            json: LIVE.into(),
        }],
        ..Inventory::default()
    };
    let Ok(log) = audit_log::read_slice(bytes, Collector::for_inventory(&inventory)) else {
        return;
    };
    // This may fail, and must not panic.
    let _ = aws_auth::replay(&log.list_writes(&ObjectRef::aws_auth()), context(None));
    audit::replay_into(&mut inventory, &log, &CATALOGUE, Timestamp::UNIX_EPOCH);
    let scan = Scan::new(&inventory, &CATALOGUE, Timestamp::UNIX_EPOCH);
    assert!(scan.is_complete());
    let output = render(&[scan], ScanFormat::Markdown, None, Timestamp::UNIX_EPOCH)
        .expect("a scan can be printed");
    let (Output::Styled(text) | Output::Verbatim(text)) = output;
    assert!(!text.contains(|character: char| character.is_control() && character != '\n'));
}

/// Any message is explained, or names no conflict.
pub fn conflict_message(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let inventory = Inventory::default();
    conflict_message::read(&text).explain(None, &inventory, &CATALOGUE);
    for conflict in conflict_message::read_helm_error(&text) {
        assert!(!conflict.path.0.is_empty());
        conflict.explain(&inventory);
    }
}
