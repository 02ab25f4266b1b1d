//! The lab's own assertions, each of which must fail when it should.

use serde_json::json;

use crate::lab::*;
use crate::story::{failure_of, play_on, stories};

/// `assertion` fails, and for this reason.
#[track_caller]
fn assert_fails(reason: &str, assertion: impl FnOnce() -> Outcome) {
    let message = failure_of(assertion).expect("the assertion passed");
    assert!(message.contains(reason), "{message}");
}

const WRONG_FINDINGS: &str = "wanted the findings";

/// A denial with these lines, as kubectl prints it.
fn denial(lines: &[&str]) -> Outcome {
    let message = format!(
        "error: failed to patch: admission webhook \"lab\" denied the request: \
         fieldguard: refused to change ConfigMap kube-system/app.\n{}\n  \
         Impact: .data.z would be lost.\n\
         To go ahead anyway: fieldguard unlock configmap/app\n",
        lines.join("\n")
    );
    Outcome {
        code: 1,
        message,
        ..Outcome::default()
    }
}

/// A write that passed with these warnings from the guard.
fn warnings(lines: &[&str]) -> Outcome {
    let warnings = lines.iter().map(|line| format!("fieldguard: {line}"));
    Outcome {
        ok: true,
        warnings: warnings.collect(),
        ..Outcome::default()
    }
}

const FIELD: &str = r#"[owned-field] .data.a: "1" -> "2""#;
const REPLICAS: &str = "[replicas] .spec.replicas: 2 -> 0";

/// Both take the same finding lines, so most tests cover both.
const ANSWERS: [Answer; 2] = [
    Answer {
        with_lines: denial,
        assert: Outcome::denied_with,
    },
    Answer {
        with_lines: warnings,
        assert: Outcome::warned_with,
    },
];

/// A way for the guard to list findings, and the assertion for it.
struct Answer {
    with_lines: fn(&[&str]) -> Outcome,
    assert: fn(Outcome, &[Finding]) -> Outcome,
}

impl Answer {
    #[track_caller]
    fn meets(&self, lines: &[&str], expected: &[Finding]) -> Outcome {
        (self.assert)((self.with_lines)(lines), expected)
    }

    #[track_caller]
    fn does_not_meet(&self, lines: &[&str], expected: &[Finding]) {
        assert_fails(WRONG_FINDINGS, || self.meets(lines, expected));
    }
}

#[test]
fn a_rule_is_tied_to_its_own_path() {
    for answer in ANSWERS {
        let right = [
            finding("owned-field", ".data.a"),
            finding("replicas", ".spec.replicas"),
        ];
        let crossed = [
            finding("owned-field", ".spec.replicas"),
            finding("replicas", ".data.a"),
        ];
        answer.meets(&[FIELD, REPLICAS], &right);
        answer.does_not_meet(&[FIELD, REPLICAS], &crossed);
        answer.does_not_meet(&[FIELD], &[finding("shared-field", ".data.a")]);
    }
}

#[test]
fn an_extra_or_a_missing_finding_fails() {
    assert_fails(WRONG_FINDINGS, || {
        denial(&[FIELD, REPLICAS]).denied("owned-field", ".data.a")
    });
    assert_fails(WRONG_FINDINGS, || {
        warnings(&[FIELD, REPLICAS]).warned("owned-field", ".data.a")
    });
    for answer in ANSWERS {
        let both = [
            finding("owned-field", ".data.a"),
            finding("replicas", ".spec.replicas"),
        ];
        answer.does_not_meet(&[FIELD], &both);
    }
}

#[test]
fn a_part_of_a_path_is_not_the_path() {
    for answer in ANSWERS {
        for part in [".data", ".a", "data.a"] {
            answer.does_not_meet(&[FIELD], &[finding("owned-field", part)]);
        }
    }
}

#[test]
fn a_path_in_the_explanation_is_not_the_findings() {
    assert_fails(WRONG_FINDINGS, || {
        denial(&[FIELD]).denied("owned-field", ".data.z")
    });
    assert_fails(WRONG_FINDINGS, || {
        warnings(&[&format!("{FIELD}; .data.z would be lost")]).warned("owned-field", ".data.z")
    });
}

#[test]
fn a_warning_in_a_denial_must_be_expected_as_one() {
    let lines = [FIELD, "[replicas] .spec.replicas: 2 -> 3 (warning only)"];
    let field = || finding("owned-field", ".data.a");
    denial(&lines).denied_with(&[field(), warning_only("replicas", ".spec.replicas")]);
    assert_fails(WRONG_FINDINGS, || denial(&lines).denied_with(&[field()]));
    assert_fails(WRONG_FINDINGS, || {
        denial(&lines).denied_with(&[field(), finding("replicas", ".spec.replicas")])
    });
}

#[test]
fn findings_that_were_left_out_must_be_expected_by_number() {
    let counts = [
        "... and 2 more findings.",
        "[owned-field] and 2 more findings",
    ];
    let field = || finding("owned-field", ".data.a");
    for (answer, count) in ANSWERS.iter().zip(counts) {
        answer.meets(&[FIELD, count], &[field(), more_findings(2)]);
        answer.does_not_meet(&[FIELD, count], &[field(), more_findings(3)]);
        answer.does_not_meet(&[FIELD, count], &[field()]);
    }
}

#[test]
fn a_denial_is_read_however_it_was_wrapped() {
    let wrapped = || {
        let mut outcome = denial(&[FIELD, "[replicas] .spec.replicas: 2 -> 3 (warning only)"]);
        outcome.message = outcome
            .message
            .replace("denied the", "denied\nthe")
            .replace("] ", "]\n")
            .replace("warning only", "warning\nonly");
        outcome
    };
    wrapped().denied_with(&[
        finding("owned-field", ".data.a"),
        warning_only("replicas", ".spec.replicas"),
    ]);
    assert_fails(WRONG_FINDINGS, || {
        wrapped().denied("owned-field", ".data.a")
    });
}

#[test]
fn a_fix_and_an_unlock_are_not_findings() {
    let fix = "[owned-field] Fix: put .data.a back";
    let unlock = "[owned-field] allowed by the unlock that ends at noon: .data.a is urgent";
    warnings(&[FIELD, fix, unlock]).warned("owned-field", ".data.a");
    assert_fails(WRONG_FINDINGS, || {
        warnings(&[fix, unlock]).warned("owned-field", ".data.a")
    });
}

#[test]
fn a_warning_with_no_rule_is_never_expected() {
    let unchecked = "this write was allowed unchecked: internal error";
    assert_fails(WRONG_FINDINGS, || {
        warnings(&[FIELD, unchecked]).warned("owned-field", ".data.a")
    });
}

#[test]
fn a_denial_a_warning_and_silence_do_not_pass_for_each_other() {
    assert_fails("wanted a denial", || {
        warnings(&[FIELD]).denied("owned-field", ".data.a")
    });
    assert_fails("wanted the write to pass", || {
        denial(&[FIELD]).warned("owned-field", ".data.a")
    });
    assert_fails("wanted silence", || denial(&[FIELD]).silent());
    assert_fails("wanted silence", || warnings(&[FIELD]).silent());
}

#[test]
fn another_webhooks_denial_is_not_the_guards() {
    let mut outcome = denial(&[FIELD]);
    outcome.message = outcome.message.replace("fieldguard: ", "other: ");
    assert_fails("wanted a denial", || {
        outcome.denied("owned-field", ".data.a")
    });
}

#[test]
fn silence_counts_only_if_a_guard_was_reached() {
    let stories = stories![
        with_no_guard_nothing_is_known,
        a_reviewed_write_is_silent_and_nothing_else,
        a_write_that_the_registration_leaves_out_is_not_silent,
        a_canary_is_not_a_review,
        a_warning_that_the_client_hides_is_not_silence,
    ];
    play_on(&Lab::start(), stories);
}

fn fair_write(lab: &Lab) -> Outcome {
    let own = config_map("default", "own", json!({"a": "1"}));
    lab.apply(&own, "k9s", "alice")
}

fn with_no_guard_nothing_is_known(lab: &Lab) {
    assert_fails("no guard was counting", || fair_write(lab).silent());
    assert_fails("no guard was counting", || fair_write(lab).never_reviewed());
    assert_fails("no call to a webhook", || {
        lab.fails_open(|| fair_write(lab))
    });
}

fn a_reviewed_write_is_silent_and_nothing_else(lab: &Lab) {
    let _guard = lab.guard("mode: enforce");
    fair_write(lab).silent();
    assert_fails("reached a guard", || fair_write(lab).never_reviewed());
    assert_fails("no call to a webhook", || {
        lab.fails_open(|| fair_write(lab))
    });
}

fn a_write_that_the_registration_leaves_out_is_not_silent(lab: &Lab) {
    let _guard = lab.guard("mode: enforce");
    let label = || lab.kubectl("alice", "label --overwrite namespace platform team=net");
    // An earlier write's review must not count for a later one.
    fair_write(lab).silent();
    assert_fails("never reached a guard", || label().silent());
    label().never_reviewed();
}

fn a_canary_is_not_a_review(lab: &Lab) {
    let _guard = lab.guard("mode: enforce");
    let canary = "create cm fieldguard-canary -n fieldguard --dry-run=server 2>&1";
    let outcome = lab.kubectl(ADMIN, canary).prints(0, &["canary reached"]);
    assert_fails("never reached a guard", || outcome.silent());
}

fn a_warning_that_the_client_hides_is_not_silence(lab: &Lab) {
    let _guard = lab.guard("mode: warn");
    let outcome = lab.kubectl("alice", &format!("{SET_POD_ENI} 2>/dev/null"));
    assert_fails("had something to say", || outcome.silent());
}
