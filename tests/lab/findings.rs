//! Reading the findings out of a denial or out of warnings, as a user reads them.

/// What a denial says of itself, after the API server's own words.
const DENIAL: &str = "denied the request: fieldguard:";
const WARNING_ONLY: &str = " (warning only)";

/// How the lines of a denial start that follow its findings.
const EXPLANATIONS: [&str; 8] = [
    "Owner:",
    "Impact:",
    "Fix:",
    "configurationValues:",
    "(The values are",
    "(Values that look like secrets",
    "To go ahead anyway:",
    "A valid unlock:",
];

/// One line of an answer's list of findings, either as it was read or as a test expects it.
#[derive(Debug)]
pub enum Finding {
    /// `[rule] what`: a reason for a denial, or a warning on a write that passed.
    Listed(Line),
    /// `[rule] what (warning only)`: part of a denial, but not its reason.
    WarningOnly(Line),
    /// `and N more findings`.
    More(usize),
    /// A warning of the guard's that names no rule. No test can expect one.
    Unrecognised(String),
}

/// A rule, and what it says of a write, without the owner, the impact and the fix.
#[derive(Debug)]
pub struct Line {
    rule: String,
    what: String,
}

impl Line {
    fn new(rule: &str, what: &str) -> Self {
        Self {
            rule: rule.to_owned(),
            what: what.to_owned(),
        }
    }
}

/// Expects a finding of `rule` that names `subject`: a whole path, ARN or object.
pub fn finding(rule: &str, subject: &str) -> Finding {
    Finding::Listed(Line::new(rule, subject))
}

/// As [`finding`], for one that a denial marks "(warning only)".
pub fn warning_only(rule: &str, subject: &str) -> Finding {
    Finding::WarningOnly(Line::new(rule, subject))
}

/// Expects the line that counts the findings left out.
pub fn more_findings(count: usize) -> Finding {
    Finding::More(count)
}

/// Whether `found` holds the `expected` findings, in order, and no others.
pub fn are_exactly(found: &[Finding], expected: &[Finding]) -> bool {
    let mut pairs = found.iter().zip(expected);
    found.len() == expected.len() && pairs.all(|(found, expected)| meets(found, expected))
}

fn meets(found: &Finding, expected: &Finding) -> bool {
    match (found, expected) {
        (Finding::Listed(line), Finding::Listed(wanted))
        | (Finding::WarningOnly(line), Finding::WarningOnly(wanted)) => {
            line.rule == wanted.rule && names(&line.what, &wanted.what)
        }
        (Finding::More(count), Finding::More(wanted)) => count == wanted,
        _ => false,
    }
}

/// Only whole words count, so that `.data.a` is found neither in `.data.ab` nor in `.data.a.b`.
fn names(what: &str, subject: &str) -> bool {
    let subject = words(subject);
    assert!(!subject.is_empty(), "an expected finding needs a subject");
    words(what).windows(subject.len()).any(|run| run == subject)
}

fn words(text: &str) -> Vec<&str> {
    text.split_whitespace()
        .map(|word| word.trim_end_matches([':', ',']))
        .collect()
}

pub fn is_a_denial(message: &str) -> bool {
    // OpenTofu may have wrapped the line at any space.
    let unwrapped: Vec<&str> = message.split_whitespace().collect();
    unwrapped.join(" ").contains(DENIAL)
}

/// The findings of a denial, whatever a client has put around it and wherever it wrapped it.
pub fn in_denial(message: &str) -> Vec<Finding> {
    let lines = unwrapped_lines(message);
    let findings = lines.iter().filter_map(|line| denial_line(line));
    findings.collect()
}

/// Joins each line to the one before, unless it starts as the guard's own lines do.
fn unwrapped_lines(message: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for line in message.lines().map(str::trim) {
        let starts_anew = split_rule(line).is_some()
            || line.starts_with("... and ")
            || EXPLANATIONS.iter().any(|start| line.starts_with(start));
        match lines.last_mut() {
            Some(previous) if !starts_anew => *previous = format!("{previous} {line}"),
            _ => lines.push(line.to_owned()),
        }
    }
    lines
}

fn denial_line(line: &str) -> Option<Finding> {
    if let Some(count) = line.strip_prefix("... ").and_then(count_left_out) {
        return Some(more_findings(count));
    }
    let (rule, what) = split_rule(line)?;
    Some(match what.strip_suffix(WARNING_ONLY) {
        Some(what) => warning_only(rule, what),
        None => finding(rule, what),
    })
}

/// The findings among the guard's warnings. Those of the API server itself are passed over.
pub fn in_warnings(warnings: &[String]) -> Vec<Finding> {
    warnings
        .iter()
        .filter_map(|warning| warning.strip_prefix("fieldguard: "))
        .filter_map(warning_line)
        .collect()
}

fn warning_line(line: &str) -> Option<Finding> {
    let Some((rule, text)) = split_rule(line) else {
        return Some(Finding::Unrecognised(line.to_owned()));
    };
    if text.starts_with("Fix: ") || text.starts_with("allowed by the unlock ") {
        return None;
    }
    if let Some(count) = count_left_out(text) {
        return Some(more_findings(count));
    }
    // The owner and the impact follow on the same line.
    let what = text.split_once("; ").map_or(text, |(what, _)| what);
    Some(finding(rule, what))
}

/// Splits `[rule] text`.
fn split_rule(line: &str) -> Option<(&str, &str)> {
    let (rule, text) = line.strip_prefix('[')?.split_once(']')?;
    let is_a_rule = rule
        .bytes()
        .all(|byte| byte.is_ascii_lowercase() || byte == b'-');
    let stands_alone = text.is_empty() || text.starts_with(' ');
    (is_a_rule && stands_alone).then_some((rule, text.trim_start()))
}

/// The N of `and N more findings`.
fn count_left_out(text: &str) -> Option<usize> {
    let (count, _) = text.strip_prefix("and ")?.split_once(" more finding")?;
    count.parse().ok()
}
