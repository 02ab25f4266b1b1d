//! Seeded property tests, and the corners that a real API server is slow to reach.

use std::sync::Arc;

use fastrand::Rng;
use serde_json::{Value, json};

use super::*;
use crate::ledger::Record;
use crate::model::object::ObjectRef;

fn object(name: &str, data: Value, claims: &[(&str, &str, &str, &[&str])]) -> Value {
    let entry = |(manager, operation, time, keys): &(&str, &str, &str, &[&str])| {
        let fields: Value = keys
            .iter()
            .map(|key| (format!("f:{key}"), json!({})))
            .collect();
        json!({"manager": manager, "operation": operation, "time": format!("1970-01-01T00:00:{time}Z"), "fieldsV1": {"f:data": fields}})
    };
    json!({"metadata": {"name": name, "namespace": "kube-system", "uid": "u", "managedFields": claims.iter().map(entry).collect::<Vec<_>>()}, "data": data})
}

/// Under enforce, a minute after 1970.
fn with_verdict<T>(
    old: &Value,
    new: &Value,
    known: &Known,
    read: impl FnOnce(&Request, &Verdict, &Policy) -> T,
) -> T {
    let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
        "uid": "1", "kind": {"kind": "ConfigMap"}, "operation": "UPDATE", "userInfo": {"username": "alice"}, "oldObject": old, "object": new}})
    .to_string();
    let (document, policy) = (
        Document::parse(&review).unwrap(),
        Policy {
            mode: Mode::Enforce,
            ..Policy::default()
        },
    );
    let request = Request::read(document.root()).unwrap();
    read(
        &request,
        &decide(
            &request,
            &policy,
            known,
            Timestamp::from_second(60).unwrap(),
        ),
        &policy,
    )
}

fn findings(old: &Value, new: &Value, known: &Known) -> Vec<String> {
    let brief = |it: &Judged| {
        format!(
            "{} {} {}",
            it.action.name(),
            it.finding.rule,
            it.finding.printed_path()
        )
    };
    with_verdict(old, new, known, |_, verdict, _| {
        verdict.findings.iter().map(brief).collect()
    })
}

fn having_seen(versions: &[&Value]) -> Known {
    let target = ObjectRef {
        name: "a".into(),
        ..ObjectRef::aws_auth()
    };
    let see = |earlier: Option<Record>, version: &&Value| {
        let text = version.to_string();
        Record::after(
            earlier.as_ref(),
            &target,
            &Object::read(Document::parse(&text).unwrap().root()).unwrap(),
            &Policy::default(),
        )
        .unwrap()
    };
    Known {
        record: versions.iter().fold(None, see).map(Arc::new),
        ..Known::default()
    }
}

#[test]
fn a_lagging_watch_gives_no_wrong_answer() {
    let applied = object(
        "a",
        json!({"x": "eks", "y": "1"}),
        &[("eks", "Apply", "01", &["x", "y"])],
    );
    let edited = |x: &str, y: &str, time: &str| {
        object(
            "a",
            json!({"x": x, "y": y}),
            &[
                ("eks", "Apply", time, &["y"]),
                ("me", "Update", "09", &["x"]),
            ],
        )
    };
    let behind = having_seen(&[&applied]);
    assert_eq!(
        findings(&edited("1", "1", "01"), &edited("2", "1", "01"), &behind),
        ["denied owned-field .data.x"]
    );
    assert_eq!(
        findings(&edited("1", "1", "01"), &edited("eks", "1", "01"), &behind),
        [""; 0]
    );
    // EKS has applied again without x: a second later, or within the same second.
    for time in ["02", "01"] {
        assert_eq!(
            findings(&edited("1", "2", time), &edited("2", "2", time), &behind),
            [""; 0]
        );
    }
    // EKS gave up a shared field, which changes no value and so no time.
    let given_up = having_seen(&[&applied, &edited("eks", "1", "01")]);
    assert_eq!(
        findings(
            &edited("eks", "1", "01"),
            &edited("2", "1", "01"),
            &given_up
        ),
        [""; 0]
    );

    let stripped = object("a", applied["data"].clone(), &[]);
    assert_eq!(
        findings(&stripped, &applied, &having_seen(&[&applied, &stripped])),
        [""; 0],
        "putting the entry back is a repair"
    );
    assert_eq!(
        findings(&stripped, &applied, &Known::default()),
        ["denied ownership-tamper .metadata.managedFields"]
    );
}

#[test]
fn an_unlock_needs_both_annotations_and_a_time_within_reach() {
    for (until, reason, action) in [
        ("1970-01-01T01:00:00Z", "why", "warned"),
        ("1970-01-01T03:00:00+02:00", "why", "warned"),
        ("1970-01-01T01:00:00Z", " ", "denied"),
        ("1970-01-01T00:00:59Z", "why", "denied"),
        ("1970-01-03T00:00:00Z", "why", "denied"),
        ("tomorrow", "why", "denied"),
    ] {
        let version = |x: &str| {
            let mut version = object("a", json!({"x": x}), &[("eks", "Apply", "01", &["x"])]);
            version["metadata"]["annotations"] = json!({"fieldguard.dev/unlock-until": until, "fieldguard.dev/unlock-reason": reason});
            version
        };
        assert_eq!(
            findings(&version("1"), &version("2"), &Known::default()),
            [format!("{action} owned-field .data.x")],
            "{until}"
        );
    }
}

#[test]
fn a_denial_lists_twenty_findings_and_counts_the_rest() {
    let keys: Vec<String> = (0..700)
        .map(|key| format!("k{key}\n{}", "é".repeat(200)))
        .collect();
    let keys: Vec<&str> = keys.iter().map(String::as_str).collect();
    let version = |value: &str| {
        object(
            "a",
            keys.iter().map(|key| (*key, value)).collect(),
            &[("eks", "Apply", "01", &keys)],
        )
    };
    with_verdict(
        &version("1"),
        &version("2"),
        &Known::default(),
        |request, verdict, policy| {
            let denial = denial(request, verdict, policy);
            assert_eq!(
                (
                    denial.matches("\n[owned-field] .data.k").count(),
                    denial.lines().count()
                ),
                (20, 26)
            );
            assert!(denial.contains("and 680 more findings"));
            let warned = verdict
                .findings
                .iter()
                .map(|it| Judged {
                    action: Action::Warned,
                    ..it.clone()
                })
                .collect();
            let warnings = warnings(&Verdict {
                findings: warned,
                ..Verdict::default()
            });
            assert!(
                warnings
                    .iter()
                    .all(|it| it.len() <= 256 && !it.contains('\n'))
                    && warnings.concat().len() < 4096
            );
        },
    );
}

#[test]
fn mending_a_misread_mapping_passes_whoever_does_it() {
    let entry = |groups: &str| {
        format!(
            "- rolearn: arn:aws:iam::111122223333:role/a\n  username: system:node:a\n  groups:\n{groups}"
        )
    };
    let version = |text: String, manager: &str, operation: &str| {
        object(
            "aws-auth",
            json!({"mapRoles": text}),
            &[(manager, operation, "01", &["mapRoles"])],
        )
    };
    let broken = version(
        entry("  - system:nodes\n  - a\n    - b\n"),
        "Terraform",
        "Apply",
    );
    let mended = version(
        entry("  - system:nodes\n  - a\n  - b\n"),
        "kubectl-edit",
        "Update",
    );
    assert_eq!(
        findings(&broken, &mended, &Known::default()),
        ["warned aws-auth-key .data.mapRoles"]
    );
}

/// The same mappings in a style picked at random.
fn restyle(mappings: &[Value], rng: &mut Rng) -> String {
    let mut mappings = mappings.to_vec();
    mappings.extend(rng.choice(mappings.clone()).filter(|_| rng.bool()));
    rng.shuffle(&mut mappings);
    if rng.u8(..5) == 0 {
        return if rng.bool() {
            json!(mappings).to_string()
        } else {
            format!("{:#}", json!(mappings)).replace("  ", "\t")
        };
    }
    let indent = " ".repeat(rng.usize(..5));
    let mut text = rng
        .choice(["", "---\n", "# note\n", "\u{feff}---\n"])
        .unwrap()
        .to_owned();
    for (position, mapping) in mappings.iter().enumerate() {
        let is_flow = rng.u8(..4) == 0;
        let mut fields = Vec::new();
        for (name, value) in mapping.as_object().unwrap() {
            let mut scalar = |value: &Value| match (rng.u8(..4), value.as_str().unwrap()) {
                (0, text) => format!("'{text}'"),
                (1, text) if !is_flow && !text.starts_with('{') && text != "no" => text.to_owned(),
                (2, text) if name == "rolearn" => json!(text.to_uppercase()).to_string(),
                _ => value.to_string(),
            };
            let mut items: Vec<String> = value
                .as_array()
                .map_or_else(Vec::new, |items| items.iter().map(&mut scalar).collect());
            let written = if value.is_string() {
                scalar(value)
            } else {
                String::new()
            };
            rng.shuffle(&mut items);
            let written = match value {
                Value::String(_) => written,
                _ if is_flow => format!("[{}]", items.join(", ")),
                _ => items
                    .iter()
                    .map(|item| format!("\n{indent}  - {item}"))
                    .collect(),
            };
            fields.push(format!(
                "{}: {written}",
                if rng.bool() {
                    name.to_uppercase()
                } else {
                    name.clone()
                }
            ));
        }
        rng.shuffle(&mut fields);
        text += &match is_flow {
            true => format!("{indent}- <<: &m{position} {{{}}}\n", fields.join(", ")),
            false => format!(
                "{indent}- {}\n",
                fields.join(&format!(" # note\n{indent}  "))
            ),
        };
    }
    if rng.bool() {
        text.replace('\n', "\r\n")
    } else {
        text
    }
}

#[test]
fn the_same_mappings_in_any_style_give_no_finding() {
    for seed in 0..1500 {
        let mut rng = Rng::with_seed(seed);
        let mapping = |position: usize| {
            let name = rng
                .choice([
                    "system:node:{{EC2PrivateDNSName}}",
                    "{{SessionName}}",
                    "no",
                    "eks:old",
                    "ann",
                ])
                .unwrap();
            let groups: Vec<&str> = ["system:nodes", "system:masters", "no", "a b"]
                .into_iter()
                .filter(|_| rng.bool())
                .collect();
            let path = if rng.u8(..6) == 0 { "team/" } else { "" };
            json!({"rolearn": format!("arn:aws:iam::111122223333:role/{path}r{position}"), "username": name, "groups": groups})
        };
        let mappings: Vec<Value> = (0..1 + seed as usize % 6).map(mapping).collect();
        let mut version = |managers: [(&str, &str); 2]| {
            let (manager, operation) = rng.choice(managers).unwrap();
            object(
                "aws-auth",
                json!({"mapRoles": restyle(&mappings, &mut rng)}),
                &[(manager, operation, "01", &["mapRoles"])],
            )
        };
        let (old, new) = (
            version([("Terraform", "Apply"), ("vpcLambda", "Update")]),
            version([("eksctl", "Update"), ("other", "Apply")]),
        );
        assert_eq!(
            findings(&old, &new, &Known::default()),
            [""; 0],
            "seed {seed}: {old:#} {new:#}"
        );
    }
}
