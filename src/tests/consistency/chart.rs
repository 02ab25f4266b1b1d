//! The chart against the binary.

use serde_json::{Value, json};

use crate::addons::Catalogue;
use crate::k8s::kinds::Kind;
use crate::k8s::resource_name::ResourceName;
use crate::policy::{CHART_KEYS, EXEMPT_PREFIX, EXEMPT_ROLE, EXEMPT_USERS, Policy};

fn guarded() -> Value {
    serde_saphyr::from_str(include_str!("../../../charts/fieldguard/guarded.yaml")).unwrap()
}

#[test]
fn the_chart_exempts_the_same_users() {
    assert_eq!(guarded()["exemptPrefix"], EXEMPT_PREFIX);
    assert_eq!(guarded()["exemptRole"], EXEMPT_ROLE);
    assert_eq!(guarded()["exemptUsers"], json!(EXEMPT_USERS));
}

#[test]
fn the_chart_names_the_objects_that_are_known_by_name() {
    let catalogue = Catalogue::built_in();
    let objects = catalogue
        .addons
        .iter()
        .filter(|addon| addon.is_known_by_name)
        .flat_map(|addon| addon.objects.clone());
    assert_eq!(guarded()["addonObjects"], objects.collect::<Value>());
}

#[test]
fn the_chart_registers_the_kinds_that_are_watched() {
    for (section, is_namespaced) in [("namespaced", true), ("clusterScoped", false)] {
        let mut registered = Vec::new();
        for rule in guarded()[section].as_array().unwrap() {
            let plurals = rule["resources"].as_array().unwrap().iter();
            registered.extend(plurals.map(|plural| json!([rule["apiGroups"][0], plural])));
        }
        let kinds = Kind::built_in()
            .into_iter()
            .filter(|kind| kind.is_namespaced == is_namespaced);
        assert_eq!(
            registered,
            kinds
                .map(|kind| json!([kind.group, kind.plural]))
                .collect::<Vec<_>>()
        );
    }
}

#[test]
fn the_chart_refuses_the_kinds_that_are_never_guarded() {
    let name_for = |kind: &Kind| ResourceName::new(kind).to_string();
    let names = Kind::never_guarded().iter().map(name_for);
    assert_eq!(guarded()["neverGuarded"], names.collect::<Value>());
}

#[test]
fn the_values_schema_holds_the_policy_schema() {
    const CURE: &str = "copy it from `fieldguard schema`";
    let values = include_str!("../../../charts/fieldguard/values.schema.json");
    let values: Value = serde_json::from_str(values).unwrap();
    let policy = Policy::schema();
    assert_eq!(values["definitions"], policy["definitions"], "{CURE}");
    assert_eq!(
        values["properties"]["policy"]["properties"], policy["properties"],
        "{CURE}"
    );
}

#[test]
fn a_values_file_is_known_by_the_charts_keys() {
    let values = include_str!("../../../charts/fieldguard/values.yaml");
    let parsed: serde_json::Map<String, Value> = serde_saphyr::from_str(values).unwrap();
    let known = CHART_KEYS.into_iter().filter(|key| *key != "global");
    assert_eq!(parsed.keys().collect::<Vec<_>>(), known.collect::<Vec<_>>());
    // Helm lays a values file over these, which the commands need not do as long as they are the defaults.
    assert_eq!(
        Policy::parse(values.as_bytes(), &Catalogue::built_in()).unwrap(),
        Policy::default()
    );
}

#[test]
fn the_chart_has_the_binarys_version() {
    let chart = include_str!("../../../charts/fieldguard/Chart.yaml");
    let chart: Value = serde_saphyr::from_str(chart).unwrap();
    for key in ["version", "appVersion"] {
        assert_eq!(chart[key], env!("CARGO_PKG_VERSION"), "{key}");
    }
}
