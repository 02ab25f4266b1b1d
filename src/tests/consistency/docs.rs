//! The docs against the binary.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use strum::IntoEnumIterator;

use crate::addons::Catalogue;
use crate::daemon::metrics::Metrics;
use crate::ledger::tally::Tally;
use crate::ledger::{AuthLedger, Baseline, Deletions, Records};
use crate::policy::Policy;
use crate::policy::rule::Rule;
use crate::sources::cluster::store::Index;

const MONITORING: &str = include_str!("../../../docs/reference/monitoring.md");

#[test]
fn the_documented_policy_fits_the_reader_and_the_schema() {
    let (_, from_example) = include_str!("../../../docs/reference/policy.md")
        .split_once("```yaml\n")
        .unwrap();
    let (example, _) = from_example.split_once("```").unwrap();
    let policy = Policy::parse(example.as_bytes(), &Catalogue::built_in()).unwrap();
    assert_eq!(policy.owners.len(), 1);
    let schema = jsonschema::validator_for(&Policy::schema()).unwrap();
    schema
        .validate(&serde_saphyr::from_str(example).unwrap())
        .unwrap();
    assert!(!schema.is_valid(&json!({"rules": {"owned-feild": "warn"}})));
}

#[test]
fn every_rule_is_documented_under_its_one_name() {
    for rule in Rule::iter() {
        assert_eq!(json!(rule), rule.id());
        assert!(
            include_str!("../../../docs/reference/rules.md").contains(&format!("| `{rule}` |")),
            "{rule}"
        );
    }
}

#[test]
fn every_metric_is_documented() {
    let metrics = Metrics::new();
    metrics.for_cluster();
    metrics.for_canary();
    metrics.for_aws();
    let names = metrics.list_names();
    let without_series = "fieldguard_drift_fields".to_owned();
    assert!(names.contains(&without_series) && !metrics.render().contains(&without_series));
    for name in names {
        let name = name.strip_prefix("fieldguard_").unwrap();
        assert!(MONITORING.contains(&format!("`{name}`")), "{name}");
    }
}

#[test]
fn every_alert_has_a_runbook() {
    let lines = include_str!("../../../charts/fieldguard/monitoring/alerts.yaml").lines();
    for alert in lines.filter_map(|line| line.trim().strip_prefix("- alert: ")) {
        let runbooks = include_str!("../../../docs/guides/runbooks.md");
        assert!(runbooks.contains(&format!("## {alert}\n")), "{alert}");
    }
}

/// What would be stored after reading `stored` as a `T`.
fn stored_again<T: Serialize + DeserializeOwned>(stored: &Value) -> Value {
    json!(serde_json::from_str::<T>(&stored.to_string()).unwrap())
}

#[test]
fn the_examples_of_the_ledger_are_in_its_stored_form() {
    let blocks = include_str!("../../../docs/internals/ledger-format.md").split("```json\n");
    let examples: Vec<Value> = blocks
        .skip(1)
        .map(|block| serde_json::from_str(block.split_once("```").unwrap().0).unwrap())
        .collect();
    let [index, page, edits, baseline, deletions, aws_auth, tally] = &examples[..] else {
        panic!("the page has {} examples", examples.len());
    };
    assert_eq!(stored_again::<Index>(index), *index);
    assert_eq!(stored_again::<Deletions>(deletions), *deletions);
    assert_eq!(stored_again::<Records>(page), *page);
    assert_eq!(stored_again::<Vec<crate::ledger::FieldEdit>>(edits), *edits);
    assert_eq!(stored_again::<Baseline>(baseline), *baseline);
    assert_eq!(stored_again::<AuthLedger>(aws_auth), *aws_auth);
    assert_eq!(stored_again::<Tally>(tally), *tally);
}
