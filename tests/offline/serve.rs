use std::io::{Read, Write};
use std::process::Stdio;
use std::time::Duration;

use serde_json::json;

use crate::lab::*;

fn start(arguments: &[&str]) -> (tempfile::TempDir, String, Guard) {
    let folder = tempfile::tempdir().unwrap();
    let authority = make_certificates(folder.path(), Signer::SeparateCa);
    let guard = Guard::start(folder.path(), free_port(), arguments);
    (folder, authority, guard)
}

#[test]
fn bad_input_is_refused_with_its_reason_or_allowed_with_a_warning() {
    let (_folder, _, guard) = start(&["--mode", "enforce"]);
    guard
        .post("{\"kind\":")
        .prints(400, &["invalid JSON at byte"]);
    guard
        .post("{}")
        .prints(400, &["kind must be AdmissionReview"]);
    guard
        .post(&review("a", "1", "2").to_string().replace("review-1", ""))
        .prints(400, &["request.uid"]);
    guard
        .post(&"[".repeat(100_000))
        .prints(400, &["nested deeper than 512"]);
    guard
        .post(&format!("[{}0]", "[0],".repeat(1 << 20)))
        .prints(400, &["objects and lists"]);
    guard
        .post(&" ".repeat((8 << 20) + 1))
        .prints(413, &["8 MiB"]);
    assert_eq!(
        guard.answer(&review("a", &"1".repeat(3 << 20), &"2".repeat(3 << 20)))["allowed"],
        false
    );
    let large = guard.answer(&review("a", "1", &"2".repeat(9000)));
    assert!(
        large["status"]["message"]
            .as_str()
            .unwrap()
            .contains("`fieldguard fix coredns`"),
        "{large}"
    );

    for fields in [
        json!("text"),
        json!({"x:1": {}}),
        json!({"f:data": 1}),
        json!({"f:data": {"k:{nonsense}": {}}}),
    ] {
        let mut broken = review("a", "1", "2");
        broken["request"]["oldObject"]["metadata"]["managedFields"][0]["fieldsV1"] = fields;
        let answer = guard.answer(&broken);
        assert!(
            answer["allowed"] == true
                && answer["warnings"][0]
                    .as_str()
                    .unwrap()
                    .contains("allowed unchecked"),
            "{answer}"
        );
    }
    assert_eq!(
        ["bad_request", "too_large", "unjudged"]
            .map(|kind| guard.metric(&format!("errors_total {kind}"))),
        [5.0, 1.0, 4.0]
    );
}

#[test]
fn check_prints_the_webhooks_exact_answer_and_each_finding_is_logged() {
    let (_folder, _, guard) = start(&["--mode", "enforce"]);
    let body = review("mallory\n\u{1b}[31m\"", "1", "2\r\n\u{1b}[0m").to_string();
    let answer = guard.post(&body);
    assert_eq!(
        fieldguard(&["check", "-", "--mode", "enforce", "-o", "json"], &body)
            .prints(1, &[])
            .body
            .trim(),
        answer.body
    );
    let response = &answer.json()["response"];
    assert_eq!(
        (
            &response["uid"],
            &response["status"]["code"],
            &response["auditAnnotations"]
        ),
        (
            &json!("review-1"),
            &json!(403),
            &json!({"rules": "owned-field"})
        )
    );
    wait_for("the log", || guard.log_lines("finding").len() == 1);
    let line = &guard.log_lines("finding")[0];
    assert_eq!(
        (&line["user"], &line["path"], &line["action"]),
        (
            &json!(r#"mallory\n\u001b[31m""#),
            &json!(".data.Corefile"),
            &json!("denied")
        )
    );
    assert!(!guard.get("/metrics").body.contains("mallory"));
    fieldguard(
        &["check", "-", "--mode", "enforce", "--max-mode", "warn"],
        &body,
    )
    .prints(1, &["allowed\nWarning: fieldguard: [owned-field]"]);
}

#[tokio::test]
async fn http2_is_served() {
    let (_folder, authority, guard) = start(&[]);
    let https = hyper_rustls::HttpsConnectorBuilder::new()
        .with_tls_config(tls_config(&authority))
        .https_only()
        .enable_http2()
        .build();
    let client = hyper_util::client::legacy::Client::builder(hyper_util::rt::TokioExecutor::new())
        .build(https);
    let request = hyper::Request::post(format!("https://{}/validate", guard.address))
        .body(review("a", "1", &"2".repeat(1 << 20)).to_string());
    let response = client.request(request.unwrap()).await.unwrap();
    assert_eq!(
        (response.version(), response.status().as_u16()),
        (hyper::Version::HTTP_2, 200)
    );
}

#[test]
fn a_mounted_policy_is_followed_and_a_bad_one_keeps_the_last_good() {
    let volume = tempfile::tempdir().unwrap();
    let link = |target: &str, name: &str| {
        std::os::unix::fs::symlink(target, volume.path().join(name)).unwrap()
    };
    let swap = |version: &str, policy: &str| {
        std::fs::create_dir(volume.path().join(version)).unwrap();
        std::fs::write(volume.path().join(version).join("policy.yaml"), policy).unwrap();
        link(version, "..data_tmp");
        std::fs::rename(
            volume.path().join("..data_tmp"),
            volume.path().join("..data"),
        )
        .unwrap();
    };
    swap("1", "mode: warn");
    link("..data/policy.yaml", "policy.yaml");
    let file = volume.path().join("policy.yaml").display().to_string();
    let (_folder, _, guard) = start(&["--policy", &file]);
    let is_allowed = || guard.answer(&review("a", "1", "2"))["allowed"] == true;
    swap("2", "\u{feff}mode: enforce\r\n");
    wait_within(5.0, "enforce", || !is_allowed());
    swap("3", "mode: enforse");
    guard.wait_for_metric("policy_reloads_total failure", 1.0);
    assert!(!is_allowed() && guard.metric("policy_valid") == 0.0);
    fieldguard(&["serve", "--policy", &file], "").prints(2, &["line 1", "did you mean `enforce`"]);
    swap("4", "mode: audit");
    wait_within(5.0, "audit", || {
        is_allowed() && guard.metric("policy_valid") == 1.0
    });
}

#[test]
fn a_changed_certificate_is_served_and_a_bad_pair_is_not() {
    let (folder, first, guard) = start(&[]);
    let trusts = |authority: &str| tls_stream(&guard.address, authority).is_ok();
    let second = make_certificates(folder.path(), Signer::SeparateCa);
    wait_within(5.0, "the new certificate", || trusts(&second));
    assert!(!trusts(&first));
    std::fs::write(
        folder.path().join("tls.key"),
        rcgen::KeyPair::generate().unwrap().serialize_pem(),
    )
    .unwrap();
    guard.wait_for_metric("certificate_reloads_total failure", 1.0);
    assert!(trusts(&second));
}

#[test]
fn sigterm_finishes_the_review_under_way() {
    let (_folder, authority, mut guard) = start(&["--shutdown-delay", "1s"]);
    let body = review("a", "1", "2").to_string();
    let mut stream = tls_stream(&guard.address, &authority).unwrap();
    write!(
        stream,
        "POST /validate HTTP/1.1\r\nHost: x\r\nContent-Length: {}\r\n\r\n{}",
        body.len(),
        &body[..10]
    )
    .unwrap();
    guard.process.signal("TERM");
    wait_for("readiness to fail", || guard.get("/readyz").code == 503);
    wait_for("the port to close", || {
        std::net::TcpStream::connect(&guard.address).is_err()
    });
    stream.write_all(&body.as_bytes()[10..]).unwrap();
    let mut answer = String::new();
    let _ = stream.read_to_string(&mut answer);
    assert!(
        answer.starts_with("HTTP/1.1 200") && answer.contains("[owned-field]"),
        "{answer}"
    );
    assert!(guard.process.child.wait().unwrap().success());
}

#[test]
fn with_no_certificate_and_a_blocked_log_pipe_it_still_answers() {
    let (address, ops) = (
        format!("127.0.0.1:{}", free_port()),
        format!("127.0.0.1:{}", free_port()),
    );
    let mut command = isolated(binary());
    command
        .arg("serve")
        .env("FIELDGUARD_LISTEN", &address)
        .env("FIELDGUARD_OPS_LISTEN", &ops)
        .stdout(Stdio::piped());
    let mut guard = Guard::around(Process::adopt(command.spawn().unwrap()), address, ops).ready();
    let noisy = review(&"u".repeat(250), "1", "2");
    wait_for("the log's buffer to fill", || {
        (0..300).for_each(|_| assert_eq!(guard.answer(&noisy)["allowed"], true));
        guard.metric("errors_total log_dropped") > 0.0
    });
    assert!(guard.process.terminate().success());
}

#[test]
fn silent_and_trickling_clients_are_cut_off_and_crowd_nobody_out() {
    let (_folder, authority, guard) = start(&[]);
    let hold = |sent: String| {
        let mut stream = tls_stream(&guard.address, &authority).unwrap();
        stream.write_all(sent.as_bytes()).unwrap();
        stream
    };
    let large = format!(
        "POST /validate HTTP/1.1\r\nHost: x\r\nContent-Length: 8000000\r\n\r\n{}",
        " ".repeat(200_000)
    );
    let mut held = [
        String::new(),
        "POST /validate HT".to_owned(),
        large.clone(),
        large,
    ]
    .map(hold);
    std::thread::sleep(Duration::from_millis(500));
    guard.post(&" ".repeat(6 << 20)).prints(503, &["in flight"]);
    assert_eq!(guard.answer(&review("a", "1", "2"))["allowed"], true);
    let answers = held.each_mut().map(|stream| {
        let mut answer = [0; 12];
        let outcome = stream.read(&mut answer);
        assert!(
            !outcome
                .as_ref()
                .is_err_and(|error| error.kind() == std::io::ErrorKind::WouldBlock),
            "still open"
        );
        String::from_utf8_lossy(&answer[..outcome.unwrap_or(0)]).into_owned()
    });
    assert_eq!(answers, ["", "", "HTTP/1.1 408", "HTTP/1.1 408"]);
    guard
        .post(&" ".repeat(6 << 20))
        .prints(400, &["invalid JSON"]);
}
