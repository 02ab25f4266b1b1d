//! What `--audit-log` needs for a log of 1 GB.

use std::fs::File;
use std::io::{BufWriter, Write};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::inputs::measure;
use crate::lab::*;
use crate::targets;

const LOG_BYTES: usize = 1_000_000_000;
const MOST_SECONDS: f64 = 60.0;
const MOST_MIB: f64 = 256.0;

/// The logs are a real API server's events, repeated with new ids and earlier times. In one they are as it
/// logged them, and in the other all are writes of aws-node, none of which can be skipped unread.
pub fn run() {
    let lab = Lab::start_with_audit_log();
    lab.kubectl("carol", SET_POD_ENI).succeeded();
    lab.kubectl(
        ADMIN,
        "get ds,deploy,cm,svc -o json --show-managed-fields > dump.json",
    )
    .succeeded();
    let log = std::fs::read_to_string(lab.folder().join(AUDIT_LOG)).unwrap();
    let all: Vec<Value> = log
        .lines()
        .filter_map(|line| serde_json::from_str(line).ok())
        .collect();
    let is_write =
        |event: &&Value| event["verb"] == "patch" && event["objectRef"]["name"] == "aws-node";
    let writes: Vec<Value> = all.iter().filter(is_write).cloned().collect();
    for (mix, events, is_export) in [
        ("all kinds of event", &all, false),
        ("only writes", &writes, false),
        ("only writes, as one JSON document", &writes, true),
    ] {
        write_log(
            &File::create(lab.folder().join("large")).unwrap(),
            events,
            is_export,
        );
        let (peak, seconds) = measure(lab.folder(), "scan -f dump.json --audit-log large");
        let output = std::fs::read_to_string(lab.folder().join("output")).unwrap();
        assert!(output.contains("by carol"), "{output}");
        targets::at_most(&format!("1 GB of {mix}"), seconds, MOST_SECONDS, "s");
        targets::at_most("its memory, resident", peak.resident, MOST_MIB, "MiB");
    }
}

/// The real events come last. Each copy is of an earlier object of the same name.
fn write_log(file: &File, events: &[Value], is_export: bool) {
    let texts: Vec<_> = events.iter().map(Value::to_string).collect();
    let copies = LOG_BYTES / texts.concat().len();
    let mut out = BufWriter::new(file);
    let mut separator = if is_export { r#"{"events":["# } else { "" };
    for copy in (0..=copies).rev() {
        for (event, text) in events.iter().zip(&texts) {
            let time = event["stageTimestamp"].as_str().unwrap();
            let earlier =
                time.parse::<Timestamp>().unwrap() - SignedDuration::from_mins(copy as i64);
            let mut text = text.replace(time, &earlier.to_string());
            if copy > 0 {
                text = text
                    .replace(r#""auditID":""#, &format!(r#""auditID":"{copy}-"#))
                    .replace(r#""uid":""#, r#""uid":"earlier-"#);
            }
            let item = if is_export {
                json!({"message": text}).to_string()
            } else {
                text
            };
            writeln!(out, "{separator}{item}").unwrap();
            separator = if is_export { "," } else { "" };
        }
    }
    writeln!(out, "{}", if is_export { "]}" } else { "" }).unwrap();
}
