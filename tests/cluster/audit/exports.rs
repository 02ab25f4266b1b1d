//! The shapes in which people get the log out of CloudWatch.

use serde_json::json;

use super::*;

const TIME: &str = "2030-01-01T00:00:00.000Z";

fn as_lines(events: &[String], describe: impl Fn(&String) -> String) -> String {
    events.iter().map(|event| describe(event) + "\n").collect()
}

fn as_filtered(events: &[String]) -> Value {
    json!({"events": events.iter().map(|event| json!({"timestamp": 1, "message": event})).collect::<Value>(), "searchedLogStreams": []})
}

fn as_results(events: &[String]) -> Value {
    let rows = events.iter().map(|event| json!([{"field": "@timestamp", "value": TIME}, {"field": "@message", "value": event}]));
    json!({"results": rows.collect::<Value>(), "statistics": {"recordsMatched": events.len() as f64}, "status": "Complete"})
}

fn list_shapes(events: &[String]) -> Vec<(&'static str, Vec<u8>)> {
    let raw = as_lines(events, String::clone);
    let parse = |event: &String| serde_json::from_str::<Value>(event).unwrap();
    let filtered = format!("{:#}", as_filtered(events));
    let mut shapes = [
        (
            "repeated, with Windows's line ends",
            format!("\u{feff}{raw}{raw}").replace('\n', "\r\n"),
        ),
        ("filter-log-events", filtered.clone()),
        (
            "its text output",
            as_lines(events, |event| {
                format!("EVENTS\t1\t1\tkube-apiserver-audit-0\t{event}\t1")
            }),
        ),
        ("its messages alone", json!(events).to_string()),
        (
            "one item on each line",
            as_lines(events, |event| json!({"message": event}).to_string()),
        ),
        (
            "tail",
            as_lines(events, |event| {
                format!("{TIME} kube-apiserver-audit-0 {event}")
            }),
        ),
        ("get-query-results", as_results(events).to_string()),
        (
            "the console's CSV",
            "@timestamp,@message\n".to_owned()
                + &as_lines(events, |event| {
                    format!("{TIME},\"{}\"", event.replace('"', "\"\""))
                }),
        ),
        (
            "the console's JSON",
            format!(
                "{:#}",
                events
                    .iter()
                    .map(|event| json!({"@message": parse(event)}))
                    .collect::<Value>()
            ),
        ),
        (
            "through jq",
            as_lines(events, |event| format!("{:#}", parse(event))),
        ),
    ]
    .map(|(name, text)| (name, text.into_bytes()))
    .to_vec();
    shapes.push((
        "from PowerShell",
        format!("\u{feff}{filtered}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect(),
    ));
    shapes
}

#[test]
fn every_shape_gives_the_same_and_a_broken_file_names_its_cause() {
    let stage = Stage::start();
    let lab = &stage.lab;
    stage.kubectl("bob", &set_variable("AWS_VPC_ENI_MTU=1400"));
    stage.kubectl(CAROL, &set_variable("AWS_VPC_ENI_MTU=1500"));
    let mut events = stage.read_events();
    events.retain(|event| event.contains("kube-system"));
    lab.file("log", &events.join("\n"));
    let expected = stage
        .scan("--audit-log log")
        .prints(1, &[CAROL, r#""9001" -> "1500""#])
        .body;

    fastrand::Rng::with_seed(1).shuffle(&mut events);
    for (shape, bytes) in list_shapes(&events) {
        std::fs::write(lab.folder().join("export"), bytes).unwrap();
        for command in [
            "fieldguard scan --audit-log export",
            "gzip < export | fieldguard scan --audit-log -",
        ] {
            let scan = lab.sh(command);
            assert_eq!(scan.body, expected, "{shape}: {}", scan.message);
        }
    }
    let like_s3 = "mkdir -p s3/a s3/b && echo ok > s3/aws-logs-write-test && head -n 9 log | gzip > s3/b/0.gz && tail -n +10 log | gzip > s3/a/0.gz";
    lab.sh(like_s3).succeeded();
    for paths in ["s3", "s3/a/0.gz s3/b/0.gz"] {
        assert_eq!(stage.scan(&format!("--audit-log {paths}")).body, expected);
    }

    lab.sh(": > s3/a/1.json && fieldguard scan --audit-log s3")
        .prints(2, &["1.json is empty"]);

    lab.file(
        "cut",
        &format!(
            "{}\n{}[Truncated...]\n",
            events.join("\n"),
            &events[0][..300]
        ),
    );
    stage
        .scan("--audit-log cut")
        .prints(1, &[CAROL, "1 event of the audit log could not be read"]);
    let with = |mut export: Value, key: &str, value: Value| {
        export[key] = value;
        export.to_string()
    };
    for (text, cause) in [
        (String::new(), "has no audit event: it is empty"),
        (
            as_filtered(&[]).to_string(),
            "has no audit event: it is empty",
        ),
        (
            "time=1 level=info msg=\"access granted\"".to_owned(),
            "only other text",
        ),
        (addon("DaemonSet").to_string(), "only other text"),
        (
            with(as_filtered(&events), "NextToken", json!("a")),
            "it has a NextToken",
        ),
        (
            with(as_results(&events), "status", json!("Running")),
            "status is Running",
        ),
        (
            with(
                as_results(&events),
                "statistics",
                json!({"recordsMatched": 99999.0}),
            ),
            "matched 99999 events",
        ),
        (
            as_filtered(&events).to_string()[..9000].to_owned(),
            "its JSON ends too soon",
        ),
    ] {
        lab.file("broken", &text);
        stage
            .scan("--audit-log log broken")
            .prints(2, &["broken", cause]);
    }
    lab.sh("gzip < log | head -c 3000 | fieldguard scan --audit-log -")
        .prints(2, &["cut short"]);
}
