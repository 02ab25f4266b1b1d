//! The chart and the docs repeat some of what is built in. These tests keep them equal.

use serde_json::{Value, json};
use strum::IntoEnumIterator;

use crate::daemon::metrics::Metrics;
use crate::model::kinds::Kind;
use crate::model::rule::Rule;
use crate::policy::{EXEMPT_PREFIX, EXEMPT_USERS, Policy};

#[test]
fn the_chart_registers_the_kinds_users_and_objects_that_are_built_in() {
    let chart: Value =
        serde_saphyr::from_str(include_str!("../../charts/fieldguard/guarded.yaml")).unwrap();
    assert_eq!(
        (&chart["exemptPrefix"], &chart["exemptUsers"]),
        (&json!(EXEMPT_PREFIX), &json!(EXEMPT_USERS))
    );
    assert_eq!(
        chart["addonObjects"],
        json!(
            crate::addons::catalogue()
                .addons
                .iter()
                .flat_map(|it| &it.objects)
                .collect::<Vec<_>>()
        )
    );
    for (section, is_namespaced) in [("namespaced", true), ("clusterScoped", false)] {
        let each = |rule: &Value| {
            rule["resources"]
                .as_array()
                .unwrap()
                .iter()
                .map(|it| json!([rule["apiGroups"][0], it]))
                .collect::<Vec<_>>()
        };
        let listed: Vec<Value> = chart[section]
            .as_array()
            .unwrap()
            .iter()
            .flat_map(each)
            .collect();
        let kinds = Kind::built_in()
            .into_iter()
            .filter(|kind| kind.is_namespaced == is_namespaced);
        assert_eq!(
            listed,
            kinds
                .map(|kind| json!([kind.group, kind.plural]))
                .collect::<Vec<_>>()
        );
    }
}

#[test]
fn the_values_schema_holds_the_policy_schema() {
    let values: Value =
        serde_json::from_str(include_str!("../../charts/fieldguard/values.schema.json")).unwrap();
    let policy = Policy::schema();
    assert_eq!(
        values["definitions"], policy["definitions"],
        "copy it from `fieldguard schema`"
    );
    assert_eq!(
        values["properties"]["policy"]["properties"], policy["properties"],
        "copy it from `fieldguard schema`"
    );
}

#[test]
fn the_documented_policy_fits_the_reader_and_the_schema() {
    let example = include_str!("../../docs/policy.md")
        .split("```yaml\n")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    assert_eq!(
        Policy::parse(example.as_bytes(), crate::addons::catalogue())
            .unwrap()
            .owners
            .len(),
        1
    );
    let schema = jsonschema::validator_for(&Policy::schema()).unwrap();
    schema
        .validate(&serde_saphyr::from_str(example).unwrap())
        .unwrap();
    assert!(!schema.is_valid(&json!({"rules": {"owned-feild": "warn"}})));
}

#[test]
fn every_rule_metric_and_alert_is_documented() {
    for rule in Rule::iter() {
        assert_eq!(json!(rule), rule.id());
        assert!(
            include_str!("../../docs/rules.md").contains(&format!("| `{rule}` |")),
            "{rule}"
        );
    }
    let (metrics, docs) = (Metrics::new(), include_str!("../../docs/monitoring.md"));
    let _exported = (
        metrics.for_cluster(),
        metrics.for_canary(),
        metrics.follow(&Policy::default()),
    );
    for name in metrics
        .render()
        .lines()
        .filter_map(|line| line.strip_prefix("# TYPE fieldguard_")?.split(' ').next())
    {
        assert!(docs.contains(&format!("`{name}`")), "{name}");
    }
    let alerts = include_str!("../../charts/fieldguard/monitoring/alerts.yaml").lines();
    for alert in alerts.filter_map(|line| line.trim().strip_prefix("- alert: ")) {
        assert!(docs.contains(&format!("### {alert}\n")), "{alert}");
    }
}
