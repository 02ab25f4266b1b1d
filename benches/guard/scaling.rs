//! Ten times the input, in each direction in which it can grow.

use serde_json::{Value, json};

use crate::lab::*;
use crate::load::{drive, percentile, request};

fn variables(count: usize) -> Value {
    let mut review = review("alice", "", "");
    let owned: Value = (0..count)
        .map(|n| {
            (
                format!(r#"k:{{"name":"V{n}"}}"#),
                json!({".": {}, "f:name": {}, "f:value": {}}),
            )
        })
        .collect();
    for (side, last) in [("oldObject", "1"), ("object", "2")] {
        let object = &mut review["request"][side];
        object["env"] = (0..count)
            .map(|n| json!({"name": format!("V{n}"), "value": if n + 1 == count { last } else { "1" }}))
            .collect();
        object["metadata"]["managedFields"][0]["fieldsV1"] = json!({"f:env": owned});
    }
    review
}

fn managers(count: usize) -> Value {
    let mut review = review("alice", "1", "2");
    let entry = |n| json!({"manager": format!("m{n}"), "operation": "Apply", "fieldsV1": {"f:data": {format!("f:k{n}"): {}}}});
    for side in ["oldObject", "object"] {
        review["request"][side]["metadata"]["managedFields"]
            .as_array_mut()
            .unwrap()
            .extend((0..count).map(entry));
    }
    review
}

fn mappings(count: usize) -> Value {
    let mut review = review("alice", "", "");
    let people: Vec<Value> = (0..count)
        .map(|n| role(&format!("r{n}"), "developers"))
        .collect();
    review["request"]["name"] = json!("aws-auth");
    review["request"]["oldObject"] =
        aws_auth(json!({"mapRoles": ([&people[..], &[node("nodes")]].concat())}));
    review["request"]["object"] = aws_auth(json!({"mapRoles": people}));
    review
}

pub fn run() {
    let folder = tempfile::tempdir().unwrap();
    let authority = make_certificates(folder.path(), Signer::SeparateCa);
    println!(
        "| input | median time | ratio | peak memory | ratio |\n| --- | --- | --- | --- | --- |"
    );
    for (name, count, make) in [
        ("env items", 100, variables as fn(usize) -> Value),
        ("managers", 100, managers),
        ("aws-auth mappings", 500, mappings),
    ] {
        let [(small, small_peak), (large, large_peak)] = [count, count * 10].map(|count| {
            let guard = Guard::start(folder.path(), free_port(), &["--mode", "enforce"]);
            let mut times = drive(
                &guard.address,
                &authority,
                &request("/validate", &make(count).to_string()),
                false,
                1,
                2.0,
            );
            (
                percentile(&mut times, 0.5) * 1e3,
                guard.process.memory("VmHWM"),
            )
        });
        let (time_ratio, memory_ratio) = (large / small, large_peak / small_peak);
        println!(
            "| {count} to {} {name} | {small:.2} to {large:.2} ms | {time_ratio:.1} | {small_peak:.1} to {large_peak:.1} MiB | {memory_ratio:.1} |",
            count * 10
        );
    }
}
