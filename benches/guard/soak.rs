//! A million mixed reviews, each from a new user and a new manager, with every answer checked.

use serde_json::{Value, json};

use crate::lab::*;
use crate::load::{CONNECTIONS, Connection, Verdict, request};
use crate::table::{print_head, print_row};

const REVIEWS: usize = 1_000_000;
const STAGES: usize = 5;
const REVIEWS_PER_STAGE: usize = REVIEWS / STAGES;

/// The end of an answer that has nothing to say.
const PLAIN_PASS: &str = r#""allowed":true}"#;

/// One kind of review, and its right answer.
struct Case {
    /// A review in which each NAME is to be replaced.
    template: String,
    verdict: Verdict,
    answer_holds: &'static str,
}

impl Case {
    /// `change` starts from the request of a violation.
    fn new(verdict: Verdict, answer_holds: &'static str, change: fn(&mut Value)) -> Self {
        let mut review = review("user-NAME", "1", "2");
        review["request"]["options"] = json!({"fieldManager": "manager-NAME"});
        change(&mut review["request"]);
        Self {
            template: review.to_string(),
            verdict,
            answer_holds,
        }
    }

    fn send(&self, connection: &mut Connection, number: usize) {
        let review = self.template.replace("NAME", &format!("n{number}"));
        let response = connection.exchange(&request("/validate", &review));
        let answer = response.unwrap().body;
        assert!(answer.contains(self.answer_holds), "{answer}");
        let is_denied = answer.contains(r#""allowed":false"#);
        assert_eq!(is_denied, self.verdict == Verdict::Denied, "{answer}");
    }
}

fn cases() -> [Case; 8] {
    use Verdict::{Allowed, Denied};
    [
        Case::new(Denied, "[owned-field] .data.Corefile", |_| {}),
        Case::new(Allowed, PLAIN_PASS, |request| {
            request["object"] = request["oldObject"].clone();
        }),
        Case::new(Allowed, PLAIN_PASS, |request| {
            request["userInfo"]["username"] = json!("eks:NAME");
        }),
        Case::new(Denied, "object labelled addon-", |request| {
            request["name"] = json!("cm-NAME");
            request["oldObject"]["metadata"]["labels"] = json!({"k8s-app": "addon-NAME"});
        }),
        Case::new(Denied, "[owned-object]", |request| {
            request["operation"] = json!("DELETE");
            request["dryRun"] = json!(true);
        }),
        Case::new(Allowed, "allowed unchecked", |request| {
            request["oldObject"]["metadata"]["managedFields"] = json!("NAME");
        }),
        Case::new(Denied, "[aws-auth-lockout]", |request| {
            write_roles(request, &[role("NAME", "a")]);
        }),
        Case::new(Allowed, PLAIN_PASS, |request| {
            write_roles(request, &[node("nodes"), role("NAME", "a")]);
        }),
    ]
}

/// Makes the request one that writes these entries over a lone node mapping.
fn write_roles(request: &mut Value, entries: &[Value]) {
    request["name"] = json!("aws-auth");
    request["oldObject"] = map_roles(&[node("nodes")]);
    request["object"] = map_roles(entries);
}

pub fn run() {
    let lab = Lab::start();
    let guard = lab.connected_guard("mode: enforce");
    let cases = cases();
    let send_share = |stage: usize, client: usize| {
        let mut connection = Connection::open(&guard.address, &lab.authority);
        let numbers = stage * REVIEWS_PER_STAGE..(stage + 1) * REVIEWS_PER_STAGE;
        for number in numbers.skip(client).step_by(CONNECTIONS) {
            // Each client goes through all the cases in turn.
            cases[number / CONNECTIONS % cases.len()].send(&mut connection, number);
        }
    };
    print_head(&["reviews", "data", "resident", "metric series"]);
    for stage in 0..STAGES {
        std::thread::scope(|scope| {
            for client in 0..CONNECTIONS {
                scope.spawn(move || send_share(stage, client));
            }
        });
        let metrics = guard.get("/metrics").body;
        let series = metrics.lines().filter(|line| !line.starts_with('#'));
        print_row(&[
            format!("{}", (stage + 1) * REVIEWS_PER_STAGE),
            format!("{:.1} MiB", guard.process.memory("RssAnon")),
            format!("{:.1} MiB", guard.process.memory("VmRSS")),
            format!("{}", series.count()),
        ]);
    }
}
