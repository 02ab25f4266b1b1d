//! `report`, and its page in headless Chromium.

use std::process::Command;

use serde_json::{Value, json};

use crate::lab::*;

const MARKUP: &str = r#"<img src=x onerror="document.title='ran'"></script><b id=injected>"#;

/// Runs `script` in the page, and returns what it returns.
fn in_browser(lab: &Lab, page: &str, width: u32, script: &str) -> Value {
    let probe = format!(
        "<script>document.body.textContent = 'RESULT' + btoa(JSON.stringify((() => {{ {script} }})()))</script></body>"
    );
    // Chromium's window has a least width, so the page itself is narrowed.
    let file = lab.file(
        "page.html",
        &page
            .replace("<body>", &format!("<body style='width:{width}px'>"))
            .replace("</body>", &probe),
    );
    let exists = |name: &&str| Command::new(name).arg("--version").output().is_ok();
    let mut browser = Command::new(
        ["chromium", "chromium-browser", "google-chrome"]
            .into_iter()
            .find(exists)
            .expect("Chromium is missing; install it"),
    );
    browser.args("--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync".split(' '));
    if lab.sh("id -u").body.trim() == "0" {
        browser.arg("--no-sandbox");
    }
    browser
        .arg(format!(
            "--user-data-dir={}/chromium",
            lab.folder().display()
        ))
        .args([
            "--window-size=1300,900",
            "--dump-dom",
            &format!("file://{file}"),
        ]);
    let dom = run(&mut browser, "").succeeded().body;
    let encoded = dom
        .split_once(">RESULT")
        .unwrap_or_else(|| panic!("{dom}"))
        .1
        .split(['<', '\n'])
        .next()
        .unwrap();
    serde_json::from_slice(
        &base64::Engine::decode(&base64::prelude::BASE64_STANDARD, encoded).unwrap(),
    )
    .unwrap()
}

#[test]
fn the_report_names_whom_enforce_would_block_and_keeps_their_text_as_text() {
    let lab = Lab::start();
    lab.sh("fieldguard report")
        .prints(0, &["No guard has recorded anything"]);
    let empty = lab.sh("fieldguard report -o html").body;
    assert_eq!(
        in_browser(
            &lab,
            &empty,
            1200,
            "return document.querySelector('.empty').innerText.includes('fieldguard doctor')"
        ),
        true
    );

    let _guard = lab.connected_guard("mode: warn");
    lab.update(
        &config_map("kube-system", "coredns", json!({"Corefile": MARKUP})),
        "k9s",
        MARKUP,
    )
    .warned("owned-field", ".data.Corefile");
    lab.kubectl("alice", SET_POD_ENI)
        .warned("owned-field", POD_ENI);
    lab.apply(
        &aws_auth(json!({"mapRoles": [node("nodes"), role("dev", MARKUP)]})),
        "Terraform",
        "ci",
    )
    .silent();
    lab.apply(
        &aws_auth(json!({"mapRoles": [role("dev", MARKUP)]})),
        "Terraform",
        "ci",
    )
    .warned("aws-auth-lockout", &arn("role/nodes"));
    let cluster = || lab.sh("fieldguard report -o json").json()["clusters"][0].take();
    wait_for("the tally and history", || {
        cluster()["blocked"].as_array().unwrap().len() == 3
            && cluster()["awsAuth"]["history"][1].is_object()
    });
    let report = cluster();
    assert_eq!(
        (
            &report["rules"][0]["standing"],
            &report["rules"][1]["standing"]
        ),
        (&json!("would-block"), &json!("too-early"))
    );
    assert_eq!(report["awsAuth"]["mappings"][0]["addedBy"], "Terraform");
    lab.sh("fieldguard report").prints(
        1,
        &[
            "alice: 1 time",
            "- \"false\"",
            "+ \"true\"",
            r#"{users: ["alice"], rules: [owned-field]"#,
        ],
    );

    let page = lab
        .sh("fieldguard report -o html --all-contexts")
        .prints(2, &["Not read"])
        .body;
    let script = "
        const shown = (selector) => [...document.querySelectorAll(selector)].filter((it) => it.checkVisibility());
        const choose = (id, value) => Object.assign(document.getElementById(id), {value}).dispatchEvent(new Event('input', {bubbles: true}));
        const seen = {title: document.title, injected: shown('img, #injected').length, users: shown('.user').map((it) => it.textContent).sort(),
            inDiff: shown('.drift .added').some((it) => it.textContent.includes('<img')), loaded: performance.getEntriesByType('resource').length,
            bars: shown('rect.blocking').filter((it) => it.height.baseVal.value > 0).length > 0,
            overflows: document.body.scrollWidth > document.body.clientWidth};
        choose('rule', 'aws-auth-lockout');
        seen.byRule = [shown('.user').map((it) => it.textContent), shown('figure').map((it) => it.dataset.chart)];
        choose('rule', ''); choose('search', 'ALICE');
        seen.bySearch = shown('.user').map((it) => it.textContent);
        choose('cluster', '2');
        seen.byCluster = shown('h2').map((it) => it.textContent);
        const background = () => getComputedStyle(document.body).backgroundColor, before = background();
        document.getElementById('theme').click();
        return {...seen, themed: background() !== before};";
    for width in [1200, 375] {
        assert_eq!(
            in_browser(&lab, &page, width, script),
            json!({
            "title": "fieldguard report", "injected": 0, "users": [MARKUP, "alice", "ci"], "inDiff": true, "loaded": 0, "bars": true, "overflows": false,
            "byRule": [["ci"], ["aws-auth-lockout"]], "bySearch": ["alice"], "byCluster": ["unreachable"], "themed": true})
        );
    }
}
