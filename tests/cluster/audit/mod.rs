//! `--audit-log`, with the log of a real API server under EKS's audit policy.

mod aws_auth;
mod edits;
mod exports;
mod query;

use std::cell::Cell;
use std::io::{Read, Seek, SeekFrom};

use serde_json::Value;

use crate::lab::*;
use crate::story::{Story, play};

const CAROL: &str = "arn:aws:sts::111122223333:assumed-role/oncall/carol";

/// A cluster with no guard, and the part of its log that one story has written.
struct Stage {
    lab: Lab,
    start: Cell<u64>,
}

fn play_all(stories: &[Story<Stage>]) {
    let stage = Stage::start();
    play(stories, |story| {
        stage.start.set(
            std::fs::metadata(stage.lab.folder().join(AUDIT_LOG))
                .unwrap()
                .len(),
        );
        stage.lab.reset();
        story(&stage);
    });
}

impl Stage {
    fn start() -> Self {
        Self {
            lab: Lab::start_with_audit_log(),
            start: Cell::new(0),
        }
    }

    fn kubectl(&self, user: &str, arguments: &str) {
        self.lab.kubectl(user, arguments).succeeded();
    }

    /// The events so far. One is logged after its answer is sent, so this waits for that of a later request.
    fn read_events(&self) -> Vec<String> {
        let marker = format!("marker-{}", fastrand::u64(..));
        self.lab.get(&format!("/api/v1/namespaces/{marker}"));
        let mut text = String::new();
        wait_for("the audit log", || {
            let mut log = std::fs::File::open(self.lab.folder().join(AUDIT_LOG)).unwrap();
            log.seek(SeekFrom::Start(self.start.get())).unwrap();
            text.clear();
            log.read_to_string(&mut text).unwrap();
            text.contains(&marker) && text.ends_with('\n')
        });
        text.lines().map(str::to_owned).collect()
    }

    /// Saves the events that are wanted as `log`.
    fn save(&self, is_wanted: impl Fn(&str) -> bool) {
        let events: Vec<_> = self
            .read_events()
            .into_iter()
            .filter(|event| is_wanted(event))
            .collect();
        self.lab.file("log", &events.join("\n"));
    }

    fn scan(&self, flags: &str) -> Outcome {
        self.lab.sh(&format!("fieldguard scan {flags}"))
    }

    /// Each finding as `CERTAINTY PATH USER`, where the path is cut down to its last name.
    fn list_findings(&self, flags: &str) -> Vec<String> {
        let scan = self.scan(&format!("-o json {flags}")).json();
        let describe = |finding: &Value| {
            let text = |value: &Value| value.as_str().unwrap_or("nobody").to_owned();
            let path = text(&finding["path"])
                .replace("\"].value", "")
                .replace("\"]", "");
            let name = path.rsplit(['.', '"']).next().unwrap_or_default();
            format!(
                "{} {name} {}",
                text(&finding["certainty"]),
                text(&finding["writer"]["user"])
            )
        };
        scan["clusters"][0]["findings"]
            .as_array()
            .unwrap()
            .iter()
            .map(describe)
            .collect()
    }
}

fn set_variable(assignment: &str) -> String {
    format!("set env ds/aws-node -c aws-node {assignment}")
}
