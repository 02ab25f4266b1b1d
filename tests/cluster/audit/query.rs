//! What `--audit-query` prints, run with the real AWS CLI against a stand-in for CloudWatch Logs. That applies
//! the query's regular expressions with grep, and takes only the names from a filter pattern.

use std::sync::Arc;

use serde_json::json;
use tiny_http::{Response, Server};

use super::*;

const LONGEST_PATTERN: usize = 1024;

fn filter_by_pattern(events: &[String], pattern: &str) -> Vec<String> {
    assert!(
        pattern.len() <= LONGEST_PATTERN && pattern.starts_with('{') && pattern.ends_with('}'),
        "{pattern}"
    );
    let is_match = |event: &&String| {
        let event: Value = serde_json::from_str(event).unwrap();
        pattern.contains(&format!("$.verb={}", event["verb"]))
            && pattern.contains(&format!("$.objectRef.name={}", event["objectRef"]["name"]))
    };
    events.iter().filter(is_match).cloned().collect()
}

fn filter_by_query(events: &[String], query: &str) -> Vec<String> {
    let mut text = events.join("\n");
    for test in query.split(" and @message ").skip(1) {
        let (operator, expression) = test.split_once(" /").unwrap();
        let flags = if operator == "like" { "-E" } else { "-Ev" };
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        text = run(
            isolated("grep")
                .args([flags, expression.trim_end_matches('/')])
                .arg(file.path()),
            "",
        )
        .body;
    }
    text.lines().map(str::to_owned).collect()
}

fn serve(server: &Server, class: &str, events: &[String]) {
    let mut results = Vec::new();
    for mut request in server.incoming_requests() {
        let target = request
            .headers()
            .iter()
            .find(|header| header.field.equiv("X-Amz-Target"))
            .unwrap()
            .value
            .to_string();
        let body: Value = serde_json::from_reader(request.as_reader()).unwrap();
        assert_eq!(
            body.get("logGroupName")
                .unwrap_or(&json!("/aws/eks/lab/cluster")),
            "/aws/eks/lab/cluster"
        );
        let answer = match (target.rsplit('.').next().unwrap(), class) {
            ("DescribeLogGroups", _) => json!({"logGroups": [{"logGroupClass": class}]}),
            ("FilterLogEvents", "STANDARD") => {
                let found = filter_by_pattern(events, body["filterPattern"].as_str().unwrap());
                json!({"events": found.iter().map(|event| json!({"message": event})).collect::<Value>()})
            }
            ("StartQuery", _) => {
                results = filter_by_query(events, body["queryString"].as_str().unwrap());
                json!({"queryId": "1"})
            }
            ("GetQueryResults", _) => {
                json!({"status": "Complete", "results": results.iter().map(|event| json!([{"field": "@message", "value": event}])).collect::<Value>()})
            }
            other => panic!("{other:?}"),
        };
        request
            .respond(Response::from_string(answer.to_string()))
            .unwrap();
    }
}

fn documented_search_for_eks() -> &'static str {
    let mut lines = include_str!("../../../docs/guides/first-run.md").lines();
    lines.find(|line| line.starts_with("grep ")).unwrap()
}

#[test]
fn the_printed_commands_fetch_all_that_is_needed_in_both_log_classes() {
    let stage = Stage::start();
    let lab = &stage.lab;
    for number in 0..30 {
        let object = config_map(
            "kube-system",
            &format!("one-of-many-objects-{number}"),
            json!({"a": "b"}),
        );
        lab.apply(&object, "eks", EKS).succeeded();
    }
    stage.kubectl(CAROL, &set_variable("AWS_VPC_ENI_MTU=1500"));
    stage.kubectl("bob", "scale deploy/coredns --replicas 5");
    let events = stage.read_events();
    lab.file("log", &events.join("\n"));
    let expected = stage.list_findings("--audit-log log");
    assert_eq!(
        expected,
        [
            "certain replicas bob",
            &format!("certain AWS_VPC_ENI_MTU {CAROL}")
        ]
    );

    let script = stage.scan("--audit-query --cluster lab").succeeded().body;
    let afterwards = script
        .lines()
        .find_map(|line| line.strip_prefix("#   fieldguard scan"))
        .unwrap();
    for class in ["STANDARD", "INFREQUENT_ACCESS"] {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let (own_server, own_events) = (server.clone(), events.clone());
        std::thread::spawn(move || serve(&own_server, class, &own_events));
        let mut shell = Eks::start().shell(lab, &format!("rm -rf audit\n{script}"));
        run(
            shell.env(
                "AWS_ENDPOINT_URL",
                format!("http://{}", server.server_addr()),
            ),
            "",
        )
        .succeeded();
        server.unblock();
        assert_eq!(stage.list_findings(afterwards), expected, "{class}");
        let fetched = lab
            .sh("cat audit/* | grep -c auditID")
            .body
            .trim()
            .parse::<usize>()
            .unwrap();
        assert!(fetched < events.len() / 4, "{fetched} of {}", events.len());
        let usernames = lab.sh(documented_search_for_eks()).succeeded().body;
        assert_eq!(usernames.trim(), EKS, "{class}");
    }
    stage
        .scan("--audit-query --cluster lab --context unreachable")
        .prints(0, &["aws-auth", "over the last 90 days"]);
}
