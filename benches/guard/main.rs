//! `make bench`: the figures of docs/internals/performance.md. All load stays on loopback and is bounded.

#[path = "../../tests/lab/mod.rs"]
mod lab;

mod abuse;
mod api;
mod audit;
mod churn;
mod cost;
mod floor;
mod inputs;
mod ledger;
mod load;
mod memory;
mod opa;
mod population;
mod recorder;
mod registration;
mod scale;
mod scaling;
mod size;
mod soak;
mod table;
mod targets;

use std::process::ExitCode;

const PARTS: [(&str, fn()); 12] = [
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
    ("inputs", inputs::run),
    ("audit", audit::run),
];

fn main() -> ExitCode {
    let wanted: Vec<String> = std::env::args()
        .skip(1)
        .filter(|argument| argument != "--bench")
        .collect();
    if let [command, address] = wanted.as_slice()
        && command == floor::COMMAND
    {
        floor::serve(address).unwrap();
    }
    for (name, run) in PARTS {
        if wanted.is_empty() || wanted.iter().any(|part| part == name) {
            println!("\n## {name}\n");
            if std::panic::catch_unwind(run).is_err() {
                targets::report(format!("the part `{name}` did not finish"), false);
            }
        }
    }
    let missed = targets::missed();
    if missed.is_empty() {
        return ExitCode::SUCCESS;
    }
    println!("\n## Missed\n\n- {}", missed.join("\n- "));
    ExitCode::FAILURE
}
