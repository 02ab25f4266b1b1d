//! Ten times the input, in each direction in which it can grow.

use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};

use crate::lab::*;
use crate::load::{Load, Verdict, request};
use crate::memory::{Peak, Sampler};
use crate::table::{print_head, print_row};

/// One way for a review to grow.
struct Direction {
    name: &'static str,
    /// The smaller of the two sizes.
    count: usize,
    /// Makes a review of a given size, which the guard denies.
    review_with: fn(usize) -> Value,
}

const DIRECTIONS: [Direction; 3] = [
    Direction {
        name: "env items",
        count: 100,
        review_with: variables,
    },
    Direction {
        name: "managers",
        count: 100,
        review_with: managers,
    },
    Direction {
        name: "aws-auth mappings",
        count: 500,
        review_with: mappings,
    },
];

/// EKS owns this many variables, and the write changes the last.
fn variables(count: usize) -> Value {
    let mut review = review("alice", "", "");
    let fields = json!({".": {}, "f:name": {}, "f:value": {}});
    let owned: Value = (0..count)
        .map(|number| (format!(r#"k:{{"name":"V{number}"}}"#), fields.clone()))
        .collect();
    for side in ["oldObject", "object"] {
        let object = &mut review["request"][side];
        object["env"] = (0..count)
            .map(|number| json!({"name": format!("V{number}"), "value": "1"}))
            .collect();
        object["metadata"]["managedFields"][0]["fieldsV1"] = json!({"f:env": owned});
    }
    review["request"]["object"]["env"][count - 1]["value"] = json!("2");
    review
}

/// This many managers besides EKS hold a key each.
fn managers(count: usize) -> Value {
    let mut review = review("alice", "1", "2");
    let entry = |number| {
        json!({
            "manager": format!("m{number}"),
            "operation": "Apply",
            "fieldsV1": {"f:data": {format!("f:k{number}"): {}}},
        })
    };
    for side in ["oldObject", "object"] {
        let entries = review["request"][side]["metadata"]["managedFields"].as_array_mut();
        entries.unwrap().extend((0..count).map(entry));
    }
    review
}

/// aws-auth maps this many people, and the write drops its one node mapping.
fn mappings(count: usize) -> Value {
    let mut review = review("alice", "", "");
    let mut entries: Vec<Value> = (0..count)
        .map(|number| role(&format!("r{number}"), "developers"))
        .collect();
    review["request"]["name"] = json!("aws-auth");
    review["request"]["object"] = map_roles(&entries);
    entries.push(node("nodes"));
    review["request"]["oldObject"] = map_roles(&entries);
    review
}

/// What a fresh guard needs for one review, sent over and over.
struct Need {
    median_ms: f64,
    peak: Peak,
}

impl Need {
    fn measure(review: &Value, folder: &Path, authority: &str) -> Self {
        let guard = Guard::start(folder, free_port(), &["--mode", "enforce"]);
        let load = Load {
            address: &guard.address,
            authority,
            request: &request("/validate", &review.to_string()),
            expected: Verdict::Denied,
            connections: 1,
            duration: Duration::from_secs(2),
        };
        let memory = Sampler::start(&guard.process);
        let times = load.run();
        Self {
            median_ms: times.p50_ms(),
            peak: memory.peak(),
        }
    }
}

pub fn run() {
    let folder = tempfile::tempdir().unwrap();
    let authority = make_certificates(folder.path(), Signer::SeparateCa);
    print_head(&["input", "median time", "ratio", "peak memory"]);
    for direction in DIRECTIONS {
        let need_at = |count| {
            let review = (direction.review_with)(count);
            Need::measure(&review, folder.path(), &authority)
        };
        let count = direction.count;
        let small = need_at(count);
        let large = need_at(count * 10);
        print_row(&[
            format!("{count} to {} {}", count * 10, direction.name),
            format!("{:.2} to {:.2} ms", small.median_ms, large.median_ms),
            format!("{:.1}", large.median_ms / small.median_ms),
            format!("{} to {}", small.peak, large.peak),
        ]);
    }
}
