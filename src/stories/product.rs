//! The one place where stories call the product.

use std::fmt::Write;
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;

use crate::aws_auth::Reading;
use crate::engine::decision::{self, Action};
use crate::engine::scan::{Inventory, Scan, StoredObject};
use crate::ledger::tally::Tally;
use crate::ledger::{AuthMemory, Known, Ledger, Record};
use crate::model::json::Document;
use crate::policy::{Mode, Policy};
use crate::render::report::{ClusterReport, Report};
use crate::render::{self as output, Paint};
use crate::sources::review::Request;

/// A policy, and the ledger if a guard is watching.
pub struct Product {
    policy: Policy,
    pub ledger: Option<Ledger>,
}

/// What the guard made of one review.
pub struct Answer {
    /// Each as `action severity rule path`.
    pub findings: Vec<String>,
    pub is_denied: bool,
    pub error: Option<String>,
    /// The denial or the warnings, and what only logs and Events show.
    pub said: String,
}

fn stored(object: &Value) -> StoredObject {
    crate::sources::dump::objects(&object.to_string())
        .unwrap()
        .remove(0)
}

impl Product {
    pub fn new(policy: &str) -> Self {
        Self {
            policy: Policy::parse(policy.as_bytes(), crate::addons::catalogue()).unwrap(),
            ledger: None,
        }
    }

    pub fn cap_at_warn(&mut self) {
        self.policy.max_mode = Some(Mode::Warn);
    }

    pub fn start_ledger(&mut self) {
        self.ledger = Some(Ledger::default());
    }

    pub fn see(&mut self, object: &Value, now: Timestamp) {
        let Some(ledger) = &mut self.ledger else {
            return;
        };
        let (stored, policy) = (stored(object), &self.policy);
        stored
            .with_object(|object| {
                let uid = object.uid().into_owned();
                let previous = ledger.records.remove(&uid);
                let record = Record::after(previous.as_deref(), &stored.target, object, policy)?;
                ledger
                    .records
                    .extend(record.map(|record| (uid, Arc::new(record))));
                if stored.target.is_aws_auth() {
                    let auth = &mut ledger.aws_auth;
                    let reading = Reading::of_object(object.json);
                    let memory = AuthMemory::after(
                        auth.memory.as_deref(),
                        object,
                        &reading,
                        &policy.aws_auth,
                    );
                    auth.memory = Some(Arc::new(memory));
                    auth.history.note(Some(object), now);
                }
                Ok(())
            })
            .unwrap();
    }

    pub fn see_deleted(&mut self, object: &Value, now: Timestamp) {
        let Some(ledger) = &mut self.ledger else {
            return;
        };
        ledger
            .records
            .remove(object["metadata"]["uid"].as_str().unwrap());
        if stored(object).target.is_aws_auth() {
            ledger.aws_auth.memory = None;
            ledger.aws_auth.history.note(None, now);
        }
    }

    /// `current` is the stored object, which a guard that watches has in its cache.
    pub fn answer(&self, review: &Value, current: Option<&Value>, now: Timestamp) -> Answer {
        let text = review.to_string();
        let document = Document::parse(&text).unwrap();
        let request = Request::read(document.root()).unwrap();
        let known = self.ledger.as_ref().map(|ledger| Known {
            record: ledger
                .records
                .get(request.object_uid().unwrap_or_default().as_ref())
                .cloned(),
            aws_auth: ledger.aws_auth.memory.clone(),
            parent: current.map(|object| object.to_string().into()),
        });
        let verdict = decision::decide(&request, &self.policy, &known.unwrap_or_default(), now);
        let mut said = said_in(&decision::respond(&request, &verdict, &self.policy));
        let mut findings = Vec::new();
        for judged in &verdict.findings {
            let finding = &judged.finding;
            findings.push(format!(
                "{} {} {} {}",
                judged.action.name(),
                finding.severity.name(),
                finding.rule,
                finding.printed_path()
            ));
            if judged.action != Action::Denied {
                writeln!(said, "Recorded for {}: {}", finding.addon, finding.what).unwrap();
                writeln!(
                    said,
                    "  owner: {:?}, values: {:?}",
                    finding.owner, finding.values
                )
                .unwrap();
                writeln!(
                    said,
                    "  impact: {}\n  fix: {}",
                    finding.effect,
                    judged.standalone_fix()
                )
                .unwrap();
            }
        }
        for notice in &verdict.notices {
            writeln!(said, "Event {}: {}", notice.kind.names()[2], notice.text).unwrap();
        }
        Answer {
            findings,
            is_denied: !verdict.allowed(),
            error: verdict.error.clone(),
            said,
        }
    }

    fn inventory(&self, objects: &[Value]) -> Inventory {
        Inventory {
            source: "prod".to_owned(),
            objects: objects.iter().map(stored).collect(),
            ledger: self.ledger.clone(),
            policy: self.policy.clone(),
            ..Inventory::default()
        }
    }

    /// What a scan finds, each as `severity rule kind certainty path`, and its words.
    pub fn inspect(&self, objects: &[Value], now: Timestamp) -> (Vec<String>, String) {
        let scan: Value = serde_json::from_str(&self.scan(objects, "json", now)).unwrap();
        let scan = &scan["clusters"][0];
        assert_eq!(scan["failures"], serde_json::json!([]));
        let mut findings = Vec::new();
        let mut said = String::new();
        for finding in scan["findings"].as_array().unwrap() {
            let text = |key: &str| finding[key].as_str().unwrap_or("-");
            findings.push(
                ["severity", "rule", "drift", "certainty", "path"]
                    .map(text)
                    .join(" "),
            );
            for key in [
                "addon", "message", "fix", "manager", "time", "before", "after",
            ] {
                writeln!(said, "{key:>7}: {}", text(key)).unwrap();
            }
        }
        for addon in scan["addons"].as_array().unwrap() {
            if !addon["configurationValues"].is_null() {
                writeln!(said, " values: {}", addon["configurationValues"]).unwrap();
            }
        }
        (findings, said)
    }

    /// The output of `scan -o FORMAT` over this cluster.
    pub fn scan(&self, objects: &[Value], format: &str, now: Timestamp) -> String {
        render_scans(&[Scan::of(&self.inventory(objects), now)], format, now)
    }

    /// The same over a fleet: this cluster, and one that cannot be reached.
    pub fn scan_fleet(&self, objects: &[Value], format: &str, now: Timestamp) -> String {
        let unreachable = Scan::failed("stage".to_owned(), "cannot use this cluster".to_owned());
        render_scans(
            &[Scan::of(&self.inventory(objects), now), unreachable],
            format,
            now,
        )
    }

    /// The output of `report -o FORMAT` over this cluster, and one that cannot be reached.
    pub fn report(&self, objects: &[Value], tally: &Tally, format: &str, now: Timestamp) -> String {
        let clusters = vec![
            ClusterReport::of(&self.inventory(objects), tally, 168, now),
            ClusterReport::failed("stage".to_owned(), "cannot use this cluster".to_owned()),
        ];
        let report = Report {
            generated: now,
            window_hours: 168,
            clusters,
        };
        match format {
            "text" => output::report_text::render(&report, Paint(false)),
            "json" => serde_json::to_string_pretty(&report).unwrap(),
            "html" => output::report_html::render(&report).unwrap(),
            other => panic!("no format {other}"),
        }
    }

    /// The output of `aws-auth restore` for the newest revision.
    pub fn restore(&self) -> String {
        let newest = self
            .ledger
            .as_ref()
            .unwrap()
            .aws_auth
            .history
            .0
            .last()
            .unwrap();
        output::aws_auth_text::manifest(newest.data.as_ref().unwrap())
    }
}

fn render_scans(scans: &[Scan], format: &str, now: Timestamp) -> String {
    match format {
        "text" => output::scan_text::render(scans, Paint(false)),
        "json" => format!("{:#}", output::scan_json::render(scans)),
        "sarif" => format!("{:#}", output::scan_sarif::render(scans, false)),
        "markdown" => output::scan_markdown::render(scans),
        "policy-report" => output::scan_policy_report::render(scans, now).unwrap(),
        other => panic!("no format {other}"),
    }
}

/// What the writer sees of the webhook's response.
fn said_in(response: &str) -> String {
    let review: Value = serde_json::from_str(response).unwrap();
    let response = &review["response"];
    let mut said = String::new();
    if let Some(denial) = response["status"]["message"].as_str() {
        writeln!(said, "{denial}").unwrap();
    }
    for warning in response["warnings"].as_array().into_iter().flatten() {
        writeln!(said, "Warning: {}", warning.as_str().unwrap()).unwrap();
    }
    said
}
