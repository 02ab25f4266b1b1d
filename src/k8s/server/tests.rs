//! The corners that random edits on a real API server seldom reach.

use serde_json::{Value, json};

use super::*;
use crate::k8s::object::ObjectRef;

fn after(old: Option<&Value>, method: Method, manager: &str, manifest: Value) -> Written {
    let stored = old.map(|old| StoredObject {
        target: ObjectRef::default(),
        json: old.to_string().into(),
    });
    let request = Request {
        method,
        manifest: &manifest,
        last_manifest: None,
        manager,
        time: Timestamp::UNIX_EPOCH,
    };
    write(stored.as_ref(), request).unwrap()
}

fn widget(spec: Value) -> Value {
    json!({"apiVersion": "example.test/v1", "kind": "Widget", "metadata": {"name": "a"}, "spec": spec})
}

#[test]
fn quantities_are_spelled_as_they_are_stored() {
    for (written, stored) in [
        ("0.1", "100m"),
        ("1000m", "1"),
        (".5Gi", "512Mi"),
        ("1024Mi", "1Gi"),
        ("1073741824", "1073741824"),
        ("1000", "1k"),
        ("0.5Ki", "512"),
        ("0Mi", "0"),
    ] {
        assert_eq!(canonical_quantity(written).unwrap(), stored, "{written}");
    }
    for other in ["", "Mi", "1e3", "-1", "1x", &"9".repeat(40)] {
        assert_eq!(canonical_quantity(other), None, "{other}");
    }
}

#[test]
fn a_custom_resources_shape_is_read_from_its_managed_fields() {
    let mut old =
        widget(json!({"parts": [{"id": "a", "size": 1}], "whole": {"x": 1}, "open": {"x": 1}}));
    let held = json!({"f:spec": {
        "f:parts": {r#"k:{"id":"a"}"#: {".": {}, "f:id": {}, "f:size": {}}},
        "f:whole": {},
        "f:open": {"f:x": {}},
    }});
    old["metadata"]["managedFields"] =
        json!([{"manager": "owner", "operation": "Apply", "fieldsV1": held}]);
    let added = json!({"parts": [{"id": "b"}], "whole": {"y": 2}, "open": {"y": 2}});
    let written = after(Some(&old), Method::Apply, "other", widget(added));
    assert_eq!(
        written.object["spec"],
        json!({"parts": [{"id": "a", "size": 1}, {"id": "b"}], "whole": {"y": 2}, "open": {"x": 1, "y": 2}})
    );
    let conflict = FieldConflict {
        manager: "owner".to_owned(),
        path: Path::from_fields(&["spec", "whole"]),
    };
    assert_eq!(written.conflicts, [conflict]);
}

#[test]
fn an_unknown_key_leaves_its_whole_list_in_doubt() {
    let container = json!({"name": "c", "image": "?", "env": [{"name": "?"}], "args": ["a", "?"]});
    let object = json!({"apiVersion": "apps/v1", "kind": "DaemonSet", "containers": [container]});
    let paths = paths_of_texts(&object, |text| text.contains('?'));
    assert_eq!(
        paths.iter().map(ToString::to_string).collect::<Vec<_>>(),
        ["args", "env", "image"].map(|name| format!(r#".containers[name="c"].{name}"#))
    );
}

#[test]
fn a_manifest_of_any_form_is_written_or_named() {
    let old = after(None, Method::Apply, "owner", widget(json!({"a": [1]}))).object;
    for method in [Method::Apply, Method::ClientSideApply, Method::MergePatch] {
        let mut odd = widget(json!("text"));
        odd["metadata"]["annotations"] = json!([1]);
        assert_eq!(
            after(Some(&old), method, "other", odd).object["spec"],
            "text"
        );
        let request = Request {
            method,
            manifest: &json!({"metadata": 1}),
            last_manifest: None,
            manager: "other",
            time: Timestamp::UNIX_EPOCH,
        };
        assert!(
            write(None, request)
                .unwrap_err()
                .to_string()
                .contains("not a map")
        );
    }
}
