//! Figures that have a target. A miss is remembered, and fails the run only at its end.

use std::sync::Mutex;

static MISSED: Mutex<Vec<String>> = Mutex::new(Vec::new());

pub fn at_most(what: &str, measured: f64, limit: f64, unit: &str) {
    let line = format!("{what}: {measured:.1} {unit}; the target is at most {limit}");
    report(line, measured <= limit);
}

pub fn at_least(what: &str, measured: f64, limit: f64, unit: &str) {
    let line = format!("{what}: {measured:.1} {unit}; the target is at least {limit}");
    report(line, measured >= limit);
}

pub fn report(line: String, is_met: bool) {
    println!("- {line}{}", if is_met { "" } else { " (MISSED)" });
    if !is_met {
        MISSED.lock().unwrap().push(line);
    }
}

pub fn missed() -> Vec<String> {
    MISSED.lock().unwrap().clone()
}
