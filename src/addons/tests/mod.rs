//! Each type of the catalogue, with the values that it offers for an edit.

mod adoption;
mod charts;
mod parts;

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::*;
use crate::k8s::fieldpath::{Cursor, Path};
use crate::k8s::object::ObjectRef;
use crate::text::json::Document;

const POD: &str = ".spec.template.spec";

/// `object` is `KIND/NAME`. It is in CloudWatch's namespace, since only that add-on minds.
fn find_settings(object: &str) -> &'static Settings {
    static CATALOGUE: LazyLock<Catalogue> = LazyLock::new(Catalogue::built_in);
    let (kind, name) = object.split_once('/').unwrap();
    let target = ObjectRef {
        kind: kind.to_owned(),
        namespace: "amazon-cloudwatch".to_owned(),
        name: name.to_owned(),
        ..ObjectRef::default()
    };
    CATALOGUE.find_settings(&target).unwrap()
}

/// The offers for the field at `path` of `body`, which was `before` if that is known.
fn offers_for(object: &str, path: &str, before: Option<Value>, body: &Value) -> Offers {
    let text = body.to_string();
    let document = Document::parse(&text).unwrap();
    let earlier_text = before.map(|before| before.to_string());
    let earlier = earlier_text
        .as_ref()
        .map(|text| Document::parse(text).unwrap());
    let mut cursor = Cursor::new(document.root());
    let path = Path::parse(path).unwrap();
    let field = EditedField {
        path: &path,
        before: earlier.as_ref().map(Document::root),
        after: cursor.at(&path).value(),
    };
    find_settings(object).offers_for(field, &mut cursor)
}

fn offered(object: &str, path: &str, body: &Value) -> Value {
    values_of(&offers_for(object, path, None, body))
}

fn values_of(offers: &Offers) -> Value {
    configuration_values(&offers.offers)
}

fn conflicts(offers: &Offers) -> bool {
    offers.caveats.iter().any(Caveat::conflicts_with_edit)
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

#[test]
fn merging_keeps_the_arguments_that_are_there() {
    let mut values = json!({"extraArgs": ["--a=1", "--zone", "x", "--zone=y", "--b", "2"]});
    let offer = Offer {
        key: ConfigurationKey::from_dotted("extraArgs"),
        value: json!(["--c=3", "--zone=z", "--zone=w"]),
    };
    offer.merge_into(&mut values);
    let joined = ["--a=1", "--zone=z", "--zone=w", "--b", "2", "--c=3"];
    assert_eq!(values, json!({"extraArgs": joined}));
}

#[test]
fn every_list_that_only_appends_is_joined_when_merged_and_no_other() {
    use super::value_type::NamedType::{AddedArguments, AddedItems, AddedVariables, List};
    let catalogue = Catalogue::built_in();
    let objects = catalogue.addons.iter().flat_map(|addon| &addon.settings);
    for setting in objects.flat_map(Settings::all) {
        let is_joined = values::ItemKey::in_list_at(&setting.key).is_some();
        let mut appending = [AddedArguments, AddedItems, AddedVariables].into_iter();
        if appending.any(|named| setting.value_type.is(named)) {
            assert!(is_joined, "{}", setting.key);
        }
        assert!(
            !(setting.value_type.is(List) && is_joined),
            "{}",
            setting.key
        );
    }
}

#[test]
fn no_two_add_ons_claim_one_name_and_each_has_the_objects_of_its_settings() {
    let catalogue = Catalogue::built_in();
    let mut names = std::collections::BTreeSet::new();
    for addon in &catalogue.addons {
        for name in addon.objects.iter().chain(&addon.objects_in_namespace) {
            assert!(names.insert(name), "{name}");
        }
        assert!(
            addon
                .service_account
                .iter()
                .all(|name| addon.objects.contains(name))
        );
        for object in addon.settings.iter().map(Settings::usual_object) {
            let found = catalogue.addon_in_usual_place(&object);
            assert_eq!(
                found.map(|found| &found.name),
                Some(&addon.name),
                "{object}"
            );
        }
    }
}
