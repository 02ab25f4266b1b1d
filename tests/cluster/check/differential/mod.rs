//! Random plans and manifests are checked, and then really applied under enforce. The verdict must be
//! the same, and so must each finding's rule, severity and path.

mod helm;
mod manifests;
mod patches;
mod plans;
mod scene;
mod typed;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::lab::*;

const POLICY: &str = "
mode: enforce
exemptions: [{users: [trusted], rules: [owned-field]}]
ignore: [{kind: DaemonSet, keys: [app.kubernetes.io/instance]}]
awsAuth: {accessEntries: ['arn:aws:iam::*:role/migrated']}
";

/// How the API server or a provider words a failure that is not the guard's doing.
const FAILURES: [&str; 4] = [
    "Apply failed with",
    "already exists",
    "cannot be imported",
    "rejected our request",
];

/// Keeps the score of one test.
struct Referee<'a> {
    lab: &'a Lab,
    guard: &'a Guard,
    /// How often each verdict and each rule came up in the cases that agreed.
    seen: BTreeMap<String, usize>,
    disagreements: Vec<String>,
    cases: usize,
}

/// kubectl's own patch takes a port by its number alone, and so may change the other protocol's.
fn findings_in<'f>(findings: impl Iterator<Item = &'f Value>) -> BTreeSet<[String; 3]> {
    let text_of = |value: &Value| value.as_str().unwrap().replace(r#""UDP""#, r#""TCP""#);
    let summary = |finding: &Value| ["rule", "severity", "path"].map(|key| text_of(&finding[key]));
    findings.map(summary).collect()
}

impl<'a> Referee<'a> {
    fn new(lab: &'a Lab, guard: &'a Guard) -> Self {
        Self {
            lab,
            guard,
            seen: BTreeMap::new(),
            disagreements: Vec::new(),
            cases: 0,
        }
    }

    /// The log is written after the answer, and the metric before it.
    fn whole_log(&self) -> Vec<Value> {
        let counted = self.guard.metric("findings_total") as usize;
        wait_for("the log", || {
            self.guard.log_lines("finding").len() >= counted
        });
        self.guard.log_lines("finding")
    }

    /// `checked` is from `check -o json`. A write that the API server finds invalid does not count.
    fn compare(&mut self, case: &str, checked: Outcome, apply: impl FnOnce() -> Outcome) {
        let logged_before = self.whole_log().len();
        let applied = apply();
        let message = applied
            .message
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ");
        let mut log = self.whole_log().split_off(logged_before);
        // The Helm provider follows its write with a dry run of an apply.
        log.retain(|finding| finding["dry_run"] != true);
        // kubectl only warns of some refusals, and Helm gives no cause for a refused delete.
        let happened = if log.iter().any(|finding| finding["action"] == "denied") {
            "refused"
        // The Helm provider may make its change, and then trip over its own `resources`.
        } else if applied.ok || message.contains("Provider produced inconsistent result") {
            "passes"
        } else if FAILURES.iter().any(|words| message.contains(words)) {
            "fails"
        } else {
            return println!("invalid: {message:.200}");
        };
        let logged = findings_in(log.iter());
        if happened == "passes" {
            self.lab.wait_for_guards();
        }

        let report = checked.json();
        let changes = report["changes"].as_array().unwrap();
        let foretold = findings_in(
            changes
                .iter()
                .flat_map(|change| change["findings"].as_array().unwrap()),
        );
        let has_obstacle = changes
            .iter()
            .any(|change| change["obstacles"][0].is_string());
        // A write that fails may never reach the guard.
        let agrees = match happened {
            "fails" => has_obstacle && checked.code == 1,
            _ => {
                report["result"] == happened
                    && checked.code == i32::from(happened == "refused")
                    && foretold == logged
            }
        };
        self.cases += 1;
        if !agrees {
            let only_foretold: Vec<_> = foretold.difference(&logged).collect();
            let only_logged: Vec<_> = logged.difference(&foretold).collect();
            return self.disagreements.push(format!(
                "--- {case}\nforetold {} with {only_foretold:?}\nbut it {happened} with {only_logged:?}: {message:.600}",
                report["result"]
            ));
        }
        let rules: BTreeSet<_> = logged.into_iter().map(|[rule, ..]| rule).collect();
        for name in rules.into_iter().chain([happened.to_owned()]) {
            *self.seen.entry(name).or_default() += 1;
        }
    }

    /// Each of `wanted` must have come up, or the test has become too easy.
    #[track_caller]
    fn finish(self, wanted: &[&str]) {
        println!("{} cases: {:?}", self.cases, self.seen);
        assert!(
            self.disagreements.is_empty(),
            "{} of {} disagree:\n{}",
            self.disagreements.len(),
            self.cases,
            self.disagreements.join("\n")
        );
        for name in wanted {
            assert!(self.seen.contains_key(*name), "{name} never came up");
        }
    }
}
