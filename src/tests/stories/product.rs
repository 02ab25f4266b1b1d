//! The one place where stories call the product.

use std::fmt::Write;
use std::sync::{Arc, LazyLock};

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::addons::Catalogue;
use crate::aws_auth::AccessFacts;
use crate::commands::aws_auth::show::AuthOverview;
use crate::commands::inventory::{Failure, Inventory};
use crate::commands::report::ClusterReport;
use crate::commands::scan::Scan;
use crate::daemon::reporting::gauge_cache::{GaugeCache, Totals};
use crate::daemon::watching::intake::{take_in, take_out};
use crate::daemon::watching::memory::Memory;
use crate::engine::Context;
use crate::engine::decision::Action;
use crate::engine::judge::{Verdict, judge};
use crate::engine::loss::Loss;
use crate::k8s::object::{ObjectRef, StoredObject};
use crate::ledger::Ledger;
use crate::ledger::tally::Tally;
use crate::policy::{Mode, Policy};
use crate::render::answer::{self, DecisionMessage};
use crate::render::events::EventText;
use crate::render::finding::printed_path;
use crate::render::{self, TextOrJson, events};
use crate::sources::review::Review;
use crate::text::json::Document;

/// Made once, since there are hundreds of stories.
pub static CATALOGUE: LazyLock<Catalogue> = LazyLock::new(Catalogue::built_in);

/// A policy, and a guard's memory if one is watching.
pub struct Product {
    pub policy: Arc<Policy>,
    pub memory: Option<Memory>,
    /// What the guard has read from AWS.
    pub aws_access: Option<Arc<AccessFacts>>,
}

/// What the guard made of one review.
pub struct Answer {
    /// Each as `action severity rule path`.
    pub findings: Vec<String>,
    pub is_denied: bool,
    /// The denial or the warnings, and what only logs and Events show.
    pub said: String,
    /// One for each finding.
    pub events: Vec<EventText>,
}

fn stored(object: &Value) -> StoredObject {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let api_version = text(&object["apiVersion"]);
    let (group, _) = api_version.split_once('/').unwrap_or_default();
    let target = ObjectRef {
        group: group.to_owned(),
        kind: text(&object["kind"]),
        namespace: text(&object["metadata"]["namespace"]),
        name: text(&object["metadata"]["name"]),
    };
    StoredObject {
        target,
        json: object.to_string().into(),
    }
}

fn unreachable_cluster() -> Failure {
    Failure::Source("cannot use this cluster".to_owned())
}

impl Product {
    pub fn new(policy: &str) -> Self {
        Self {
            policy: Arc::new(Policy::parse(policy.as_bytes(), &CATALOGUE).unwrap()),
            memory: None,
            aws_access: None,
        }
    }

    pub fn reload(&mut self, policy: &str) {
        self.policy = Self::new(policy).policy;
    }

    pub fn cap_at_warn(&mut self) {
        Arc::make_mut(&mut self.policy).max_mode = Some(Mode::Warn);
    }

    pub fn start_watching(&mut self) {
        self.memory = Some(Memory::default());
    }

    pub fn ledger(&self) -> Option<Ledger> {
        self.memory.as_ref().map(Memory::ledger)
    }

    fn context<'c>(&'c self, ledger: Option<&'c Ledger>, now: Timestamp) -> Context<'c> {
        Context {
            policy: &self.policy,
            catalogue: &CATALOGUE,
            ledger,
            aws_access: self.aws_access.as_deref(),
            now,
        }
    }

    /// A watch brings this version of an object. Returns what its last write lost.
    pub fn see(&self, object: &Value, now: Timestamp) -> Vec<Loss> {
        let Some(memory) = &self.memory else {
            return Vec::new();
        };
        let stored = stored(object);
        let context = self.context(None, now);
        let losses = stored.with_object(|object| take_in(memory, &stored, object, context));
        losses.unwrap().losses
    }

    pub fn see_deleted(&self, object: &Value, now: Timestamp) -> Vec<Loss> {
        let Some(memory) = &self.memory else {
            return Vec::new();
        };
        let gone = [object["metadata"]["uid"].as_str().unwrap().to_owned()];
        take_out(memory, &gone.into(), self.context(None, now))
    }

    /// What the gauges show. None if `cache` finds that nothing has changed.
    pub fn count(&self, cache: &mut GaugeCache, now: Timestamp) -> Option<Totals> {
        cache.retake_if_outdated(
            self.memory.as_ref()?,
            &self.policy,
            self.aws_access.clone(),
            &CATALOGUE,
            now,
        )
    }

    pub fn answer(&self, review: &Value, now: Timestamp) -> Answer {
        let text = review.to_string();
        let document = Document::parse(&text).unwrap();
        let mut review = Review::read(document.root()).unwrap();
        if let Some(memory) = &self.memory {
            memory.supply_scaled_object(&mut review.write);
        }
        let ledger = self
            .memory
            .as_ref()
            .map(|memory| memory.excerpt_for(&review.write));
        let verdict = judge(&review.write, self.context(ledger.as_ref(), now));
        assert!(matches!(verdict, Verdict::Judged(_)), "{verdict:?}");

        let answer = answer::Answer::new(&review.write, &verdict, &self.policy);
        let mut said = said_in(&answer.to_review(&review.uid));
        for item in answer
            .findings
            .iter()
            .filter(|item| item.decision.action != Action::Denied)
        {
            said += &recorded_of(item);
        }
        for notice in verdict.notices() {
            let reason = events::from_notice("", notice).reason;
            writeln!(said, "Event {reason}: {}", events::what_was_done(notice)).unwrap();
        }
        let event_of = |item| events::from_finding(&review.write.user.name, item);
        Answer {
            findings: answer.findings.iter().map(summarize).collect(),
            is_denied: verdict.is_denied(),
            events: answer.findings.iter().map(event_of).collect(),
            said,
        }
    }

    fn inventory(&self, objects: &[Value]) -> Inventory {
        Inventory {
            source: "prod".to_owned(),
            objects: objects.iter().map(stored).collect(),
            ledger: self.ledger(),
            policy: Policy::clone(&self.policy),
            ..Inventory::default()
        }
    }

    /// What a scan finds, each as `severity rule kind certainty path`, and its words.
    pub fn inspect(&self, objects: &[Value], now: Timestamp) -> (Vec<String>, String) {
        let json = self.scan(objects, render::scan::ScanFormat::Json, now);
        let scan = &serde_json::from_str::<Value>(&json).unwrap()["clusters"][0];
        assert_eq!(scan["failures"], json!([]));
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

    /// The output of `scan` over this cluster.
    pub fn scan(
        &self,
        objects: &[Value],
        format: render::scan::ScanFormat,
        now: Timestamp,
    ) -> String {
        let scans = [Scan::new(&self.inventory(objects), &CATALOGUE, now)];
        render::scan::render(&scans, format, None, now)
            .unwrap()
            .into_plain()
    }

    /// The same over a fleet: this cluster, and one that cannot be reached.
    pub fn scan_fleet(
        &self,
        objects: &[Value],
        format: render::scan::ScanFormat,
        now: Timestamp,
    ) -> String {
        let scans = [
            Scan::new(&self.inventory(objects), &CATALOGUE, now),
            Scan::failed("stage".to_owned(), unreachable_cluster()),
        ];
        render::scan::render(&scans, format, None, now)
            .unwrap()
            .into_plain()
    }

    /// The output of `report` over this cluster, and one that cannot be reached.
    pub fn report(
        &self,
        objects: &[Value],
        tally: Tally,
        format: render::report::ReportFormat,
        now: Timestamp,
    ) -> String {
        const WEEK: i64 = 7 * 24;
        let reports = vec![
            ClusterReport::new(
                &self.inventory(objects),
                tally,
                &Default::default(),
                WEEK,
                &CATALOGUE,
                now,
            ),
            ClusterReport::failed("stage".to_owned(), unreachable_cluster()),
        ];
        render::report::render(reports, format, WEEK, now)
            .unwrap()
            .into_plain()
    }

    /// The output of `aws-auth show`, and then of `aws-auth history`.
    pub fn show_and_history(&self, aws_auth: &Value, format: TextOrJson, now: Timestamp) -> String {
        let ledger = self.ledger().unwrap();
        let context = self.context(Some(&ledger), now);
        let overview = stored(aws_auth).with_object(|object| AuthOverview::new(object, context));
        let outputs = [
            render::aws_auth::overview::render(overview.unwrap(), format),
            render::aws_auth::history::render(&ledger.aws_auth.history, format),
        ];
        outputs
            .map(|output| output.unwrap().into_plain())
            .join("\n")
    }

    /// The output of `aws-auth restore` for the newest revision.
    pub fn restore(&self) -> String {
        let newest = self.ledger().unwrap().aws_auth.history.0.pop().unwrap();
        render::aws_auth::manifest::render(newest.data.unwrap()).unwrap()
    }
}

fn summarize(DecisionMessage { decision, .. }: &DecisionMessage) -> String {
    let finding = &decision.finding;
    format!(
        "{} {} {} {}",
        decision.action.name(),
        finding.severity,
        finding.rule,
        printed_path(finding)
    )
}

/// The whole of what a warning cuts short.
fn recorded_of(item: &DecisionMessage) -> String {
    let words = &item.message;
    let values = words
        .values
        .as_ref()
        .map(|values| (&values.old, &values.new));
    format!(
        "Recorded for {}: {}\n  owner: {:?}, values: {values:?}\n  impact: {}\n  fix: {}\n",
        item.decision.finding.addon,
        words.what,
        words.owner,
        words.impact,
        item.standalone_fix()
    )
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
