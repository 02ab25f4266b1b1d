//! A million mixed reviews, each from a user and a manager never seen before, with every answer checked.

use serde_json::{Value, json};

use crate::lab::*;
use crate::load::{CONNECTIONS, Connection, request};

const REVIEWS: usize = 1_000_000;
const STAGES: usize = 5;

/// Each review, with NAME to replace, and what its answer must hold.
fn mix() -> Vec<(String, &'static str)> {
    let with = |change: &dyn Fn(&mut Value)| {
        let mut review = review("user-NAME", "1", "2");
        review["request"]["options"] = json!({"fieldManager": "manager-NAME"});
        change(&mut review["request"]);
        review.to_string()
    };
    let auth = |request: &mut Value, after: Value| {
        (request["name"], request["oldObject"]) = (
            json!("aws-auth"),
            aws_auth(json!({"mapRoles": [node("nodes")]})),
        );
        request["object"] = aws_auth(json!({"mapRoles": after}));
    };
    vec![
        (with(&|_| {}), "[owned-field] .data.Corefile"),
        (
            with(&|it| it["object"] = it["oldObject"].clone()),
            r#""allowed":true}"#,
        ),
        (
            with(&|it| it["userInfo"]["username"] = json!("eks:NAME")),
            r#""allowed":true}"#,
        ),
        (
            with(&|it| {
                (it["name"], it["oldObject"]["metadata"]["labels"]) =
                    (json!("cm-NAME"), json!({"k8s-app": "addon-NAME"}))
            }),
            "EKS add-on addon-",
        ),
        (
            with(&|it| (it["operation"], it["dryRun"]) = (json!("DELETE"), json!(true))),
            "[owned-object]",
        ),
        (
            with(&|it| it["oldObject"]["metadata"]["managedFields"] = json!("NAME")),
            "allowed unchecked",
        ),
        (
            with(&|it| auth(it, json!([role("NAME", "a")]))),
            "[aws-auth-lockout]",
        ),
        (
            with(&|it| auth(it, json!([node("nodes"), role("NAME", "a")]))),
            r#""allowed":true}"#,
        ),
    ]
}

pub fn run() {
    let lab = Lab::start();
    let (guard, mix) = (lab.connected_guard("mode: enforce"), mix());
    println!("| reviews | resident memory | metric series |\n| --- | --- | --- |");
    for stage in 0..STAGES {
        let client = |first: usize| {
            let mut connection = Connection::open(&guard.address, &lab.authority);
            for number in (stage * REVIEWS / STAGES..(stage + 1) * REVIEWS / STAGES)
                .skip(first)
                .step_by(CONNECTIONS)
            {
                let (template, expected) = &mix[number / CONNECTIONS % mix.len()];
                let (_, answer) = connection
                    .exchange(&request(
                        "/validate",
                        &template.replace("NAME", &format!("n{number}")),
                    ))
                    .unwrap();
                assert!(
                    answer.contains(expected)
                        && answer.contains(r#""allowed":false"#) != expected.contains("allowed"),
                    "{answer}"
                );
            }
        };
        std::thread::scope(|scope| {
            (0..CONNECTIONS).for_each(|first| drop(scope.spawn(move || client(first))))
        });
        let series = guard
            .get("/metrics")
            .body
            .lines()
            .filter(|line| !line.starts_with('#'))
            .count();
        println!(
            "| {} | {:.1} MiB | {series} |",
            (stage + 1) * REVIEWS / STAGES,
            guard.process.memory("VmRSS")
        );
    }
}
