//! Signing in to a cluster, and waiting one's turn, against a stand-in that has no objects.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::lab::*;

const PLUGIN_VERSION: &str = "client.authentication.k8s.io/v1";
/// It passes for the API's versions, and for an empty list of any kind.
const NOTHING: &str = r#"{"metadata":{},"items":[],"versions":[],"serverAddressByClientCIDRs":[]}"#;

/// The head of each request so far.
type Requests = Arc<Mutex<Vec<String>>>;

/// Answers the first `throttled` requests with a 429, in plain text as the API server does.
fn stand_in(throttled: usize, retry_after: u64) -> (String, Requests) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let requests = Requests::default();
    let seen = requests.clone();
    std::thread::spawn(move || {
        for (number, stream) in listener.incoming().enumerate() {
            let mut stream = stream.unwrap();
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            seen.lock().unwrap().push(head.join("\n"));
            let (status, body) = if number < throttled {
                (429, "Too many requests, please try again later.")
            } else {
                (200, NOTHING)
            };
            let headers = format!("Retry-After: {retry_after}\r\nConnection: close");
            let _ = write!(stream, "HTTP/1.1 {status} \r\n{headers}\r\n\r\n{body}");
        }
    });
    (url, requests)
}

fn scan_as(user: Value, server: &str) -> Outcome {
    let config = json!({
        "current-context": "a",
        "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
        "clusters": [{"name": "a", "cluster": {"server": server}}],
        "users": [{"name": "a", "user": user}],
    });
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, config.to_string()).unwrap();
    fieldguard(&["scan", "--kubeconfig", file.path().to_str().unwrap()], "")
}

fn plugin(script: &str) -> Value {
    json!({"exec": {
        "apiVersion": PLUGIN_VERSION,
        "interactiveMode": "Never",
        "command": "/bin/sh",
        "args": ["-c", script],
        "env": [{"name": "TOKEN", "value": "from-plugin"}],
    }})
}

#[test]
fn a_429_is_retried_after_the_wait_that_it_asks_for_even_past_the_deadline() {
    let (server, _) = stand_in(2, 6);
    let started = Instant::now();
    scan_as(json!({}), &server).prints(0, &["No object is managed"]);
    assert!(started.elapsed() >= Duration::from_secs(12));
}

#[test]
fn after_ten_retries_a_429_is_a_failure() {
    let (server, requests) = stand_in(usize::MAX, 0);
    scan_as(json!({}), &server).prints(2, &["Too many requests"]);
    assert_eq!(requests.lock().unwrap().len(), 11);
}

#[test]
fn every_request_has_the_token_of_the_plugins_one_run() {
    let (server, requests) = stand_in(0, 0);
    let runs = tempfile::NamedTempFile::new().unwrap();
    let script = format!(
        r#"echo "$KUBERNETES_EXEC_INFO" >> {}; echo "{{\"status\": {{\"token\": \"$TOKEN\"}}}}""#,
        runs.path().display()
    );
    scan_as(plugin(&script), &server).succeeded();
    let told: Value = serde_json::from_str(&std::fs::read_to_string(runs).unwrap()).unwrap();
    assert_eq!(told["apiVersion"], PLUGIN_VERSION);
    for head in requests.lock().unwrap().iter() {
        assert!(head.contains("Bearer from-plugin"), "{head}");
    }
}

#[test]
fn a_plugin_that_fails_is_named_and_its_output_is_not_shown() {
    let (server, requests) = stand_in(0, 0);
    for (script, cause) in [
        (
            "echo s3cret; echo session expired >&2; exit 3",
            "session expired",
        ),
        ("echo s3cret", "printed no ExecCredential"),
        (
            "echo '{\"status\": {}}'",
            "neither a token nor a certificate",
        ),
    ] {
        let outcome = scan_as(plugin(script), &server).prints(2, &["plugin /bin/sh", cause]);
        assert!(!outcome.message.contains("s3cret"), "{}", outcome.message);
    }
    assert!(requests.lock().unwrap().is_empty());
}

#[test]
fn without_a_terminal_a_plugin_that_hangs_fails_its_own_context_after_a_minute() {
    let (server, _) = stand_in(0, 0);
    let context = |name: &str| json!({"name": name, "context": {"cluster": "a", "user": name}});
    let config = json!({
        "contexts": [context("stuck"), context("fine")],
        "clusters": [{"name": "a", "cluster": {"server": server}}],
        "users": [{"name": "stuck", "user": plugin("exec sleep 100")}, {"name": "fine", "user": {}}],
    });
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, config.to_string()).unwrap();
    let kubeconfig = format!("--kubeconfig={}", file.path().display());

    let started = Instant::now();
    let scan = fieldguard(&["scan", "--all-contexts", "-o=json", &kubeconfig], "");
    let took = started.elapsed().as_secs();
    assert!((60..75).contains(&took), "{took} s");
    let clusters = scan.prints(2, &["no answer in 60 s"]).json()["clusters"].take();
    assert_eq!(clusters[0]["name"], "stuck");
    assert_eq!(clusters[1]["failures"], json!([]));
}
