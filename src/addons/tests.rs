//! Each type of the catalogue, with the values that it offers for an edit.

use serde_json::{Value, json};

use super::*;
use crate::model::fieldpath::{Cursor, Path};
use crate::model::json::Document;
use crate::model::object::ObjectRef;

const POD: &str = ".spec.template.spec";

/// The values for the field at `path` of `object`, which is `KIND/NAME`.
fn offered(object: &str, path: &str, body: &Value) -> Value {
    let (kind, name) = object.split_once('/').unwrap();
    let target = ObjectRef {
        kind: kind.to_owned(),
        name: name.to_owned(),
        ..ObjectRef::default()
    };
    let text = body.to_string();
    let document = Document::parse(&text).unwrap();
    let mut cursor = Cursor::new(document.root());
    let path = Path::parse(path).unwrap();
    let field = EditedField {
        path: &path,
        before: None,
        after: cursor.at(&path).value(),
    };
    let catalogue = Catalogue::built_in();
    let settings = catalogue.settings_of(&target).unwrap();
    configuration_values(&settings.offers_for(field, &mut cursor).offers)
}

fn pod(spec: Value) -> Value {
    json!({"spec": {"template": {"spec": spec}}})
}

#[test]
fn a_value_is_offered_in_the_keys_own_type_or_not_at_all() {
    let windows = |text: &str| {
        let body = json!({"data": {"warm-ip-target": text}});
        offered("ConfigMap/amazon-vpc-cni", ".data.warm-ip-target", &body)
    };
    assert_eq!(windows("3"), json!({"warmWindowsIPTarget": 3}));
    assert_eq!(windows("three"), json!({}));

    let traffic = |word: &str| {
        let body = json!({"spec": {"trafficDistribution": word}});
        offered("Service/kube-dns", ".spec.trafficDistribution", &body)
    };
    assert_eq!(
        traffic("PreferClose"),
        json!({"trafficDistribution": "PreferClose"})
    );
    assert_eq!(traffic("Anywhere"), json!({}));
}

#[test]
fn an_edit_inside_a_map_offers_the_whole_map() {
    let body = pod(json!({"dnsConfig": {"searches": ["a"], "nameservers": ["b"]}}));
    let values = offered(
        "DaemonSet/ebs-csi-node",
        &format!("{POD}.dnsConfig.searches"),
        &body,
    );
    assert_eq!(
        values["node"]["dnsConfig"],
        json!({"searches": ["a"], "nameservers": ["b"]})
    );
}

#[test]
fn only_a_variable_that_is_not_built_in_is_appended() {
    let set = |name: &str| {
        let container = json!({"name": "ebs-plugin", "env": [{"name": name, "value": "1"}]});
        let path = format!(r#"{POD}.containers[name="ebs-plugin"].env[name="{name}"].value"#);
        offered(
            "DaemonSet/ebs-csi-node",
            &path,
            &pod(json!({"containers": [container]})),
        )
    };
    assert_eq!(
        set("MINE"),
        json!({"node": {"env": [{"name": "MINE", "value": "1"}]}})
    );
    assert_eq!(set("CSI_ENDPOINT"), json!({}));
}

#[test]
fn a_flag_is_offered_if_it_is_not_the_usual_one() {
    let args = [
        "--enable-network-policy",
        "--log-level=debug",
        "--unknown=1",
    ];
    let body = pod(json!({"containers": [{"name": "aws-eks-nodeagent", "args": args}]}));
    let path = format!(r#"{POD}.containers[name="aws-eks-nodeagent"].args"#);
    assert_eq!(
        offered("DaemonSet/aws-node", &path, &body),
        json!({"enableNetworkPolicy": "true"})
    );
}

#[test]
fn merging_keeps_other_keys_and_joins_variables_by_name() {
    let variable = |name: &str, value: &str| json!({"name": name, "value": value});
    let mut values = json!({"node": {"env": [variable("A", "1"), variable("B", "1")]}, "x": 1});
    let offer = Offer {
        key: ConfigurationKey(vec!["node".to_owned(), "env".to_owned()]),
        value: json!([variable("B", "2"), variable("C", "2")]),
    };
    offer.merge_into(&mut values);
    let joined = [variable("A", "1"), variable("B", "2"), variable("C", "2")];
    assert_eq!(values, json!({"node": {"env": joined}, "x": 1}));
}
