//! `make bench`: the figures of docs/performance.md. All load stays on loopback and is bounded.

#[path = "../../tests/lab/mod.rs"]
mod lab;

mod abuse;
mod api;
mod churn;
mod cost;
mod ledger;
mod load;
mod opa;
mod population;
mod recorder;
mod registration;
mod scale;
mod scaling;
mod size;
mod soak;
mod table;
mod unpack;

use std::process::ExitCode;

const PARTS: [(&str, fn()); 10] = [
    ("size", size::run),
    ("cost", cost::run),
    ("api", api::run),
    ("registration", registration::run),
    ("scaling", scaling::run),
    ("ledger", ledger::run),
    ("churn", churn::run),
    ("scale", scale::run),
    ("abuse", abuse::run),
    ("soak", soak::run),
];

fn main() -> ExitCode {
    let wanted: Vec<String> = std::env::args()
        .skip(1)
        .filter(|argument| argument != "--bench")
        .collect();
    // The floor is this same program, started again as a server.
    if wanted.first().is_some_and(|first| first == "serve") {
        return fieldguard::run_as_floor();
    }
    unpack::rewrite_binary();
    for (name, run) in PARTS {
        if wanted.is_empty() || wanted.iter().any(|part| part == name) {
            println!("\n## {name}\n");
            run();
        }
    }
    ExitCode::SUCCESS
}
