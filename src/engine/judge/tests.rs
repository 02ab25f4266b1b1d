//! The engine with nothing around it: no review, and a catalogue of the test's own.

use jiff::Timestamp;
use serde_json::json;

use super::*;
use crate::addons::Catalogue;
use crate::k8s::object::ObjectRef;
use crate::k8s::write::User;
use crate::policy::Policy;
use crate::policy::rule::Rule;
use crate::text::json::Document;

/// A ConfigMap whose key `level` is EKS's.
fn config_map(level: &str) -> String {
    let fields = json!({"f:data": {"f:level": {}}});
    let entry = json!({"manager": "eks", "operation": "Apply", "fieldsV1": fields});
    json!({"metadata": {"managedFields": [entry]}, "data": {"level": level}}).to_string()
}

#[test]
fn a_write_needs_no_admission_review_and_the_catalogue_is_a_value() {
    let old = config_map("1");
    let new = config_map("2");
    let old = Document::parse(&old).unwrap();
    let new = Document::parse(&new).unwrap();
    let write = Write {
        target: ObjectRef::config_map("kube-system", "settings"),
        operation: Operation::Update {
            old: old.root(),
            new: new.root(),
        },
        user: User::named("alice"),
        field_manager: None,
        is_dry_run: false,
    };
    let mut catalogue = Catalogue::built_in();
    catalogue.addons[0].objects.push("settings".to_owned());
    let context = Context {
        policy: &Policy::default(),
        catalogue: &catalogue,
        ledger: None,
        aws_access: None,
        now: Timestamp::UNIX_EPOCH,
    };

    let verdict = judge(&write, context);
    let [Decision { finding, .. }] = verdict.findings() else {
        panic!("{verdict:?}");
    };
    assert_eq!(finding.rule, Rule::OwnedField);
    assert!(finding.path.as_ref().unwrap().is(&["data", "level"]));
    assert_eq!(finding.addon, catalogue.addons[0].name);
}
