//! What came of a request or a command, and the assertions that tests make of it.

use serde_json::Value;

use super::findings::{self, Finding, finding};
use super::reviews::Reviews;

/// The result of a request or a command. Each assertion hands it back, so that they chain.
#[derive(Debug, Default)]
pub struct Outcome {
    pub ok: bool,
    /// The HTTP status or the exit status.
    pub code: i32,
    /// The response's body, or standard output.
    pub body: String,
    /// The API's message, or standard error.
    pub message: String,
    pub warnings: Vec<String>,
    /// What the lab's guards answered meanwhile. None if nobody was counting.
    pub reviews: Option<Reviews>,
}

impl Outcome {
    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.body) {
            Ok(json) => json,
            Err(error) => panic!("{error}: {self:?}"),
        }
    }

    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert!(self.ok, "{}\n{}", self.message, self.body);
        self
    }

    /// The status is `code`, and each text is in the body, the message or a warning.
    #[track_caller]
    pub fn prints(self, code: i32, wanted: &[&str]) -> Self {
        let missing: Vec<_> = wanted.iter().filter(|text| !self.says(text)).collect();
        assert!(
            self.code == code && missing.is_empty(),
            "wanted status {code} and {missing:?}, got {}\n{}",
            self.summary(),
            self.body
        );
        self
    }

    /// Whether standard output has the text. A scan wraps its sentences.
    pub fn has_printed(&self, text: &str) -> bool {
        let unwrapped = self.body.split_whitespace().collect::<Vec<_>>().join(" ");
        self.body.contains(text) || unwrapped.contains(text)
    }

    fn says(&self, text: &str) -> bool {
        self.has_printed(text)
            || self.message.contains(text)
            || self.warnings.iter().any(|warning| warning.contains(text))
    }

    /// The guard refused the write for one finding alone: of `rule`, and naming `subject`.
    #[track_caller]
    pub fn denied(self, rule: &str, subject: &str) -> Self {
        self.denied_with(&[finding(rule, subject)])
    }

    /// The guard refused the write, and listed these findings, in order, and no others.
    #[track_caller]
    pub fn denied_with(self, expected: &[Finding]) -> Self {
        let is_denied = !self.ok && findings::is_a_denial(&self.message);
        assert!(is_denied, "wanted a denial, got {}", self.summary());
        self.assert_findings(&findings::in_denial(&self.message), expected);
        self
    }

    /// The write passed with a warning of one finding alone: of `rule`, and naming `subject`.
    #[track_caller]
    pub fn warned(self, rule: &str, subject: &str) -> Self {
        self.warned_with(&[finding(rule, subject)])
    }

    /// The write passed with warnings of these findings, in order, and of no others.
    #[track_caller]
    pub fn warned_with(self, expected: &[Finding]) -> Self {
        assert!(self.ok, "wanted the write to pass, got {}", self.summary());
        self.assert_findings(&findings::in_warnings(&self.warnings), expected);
        self
    }

    #[track_caller]
    fn assert_findings(&self, found: &[Finding], expected: &[Finding]) {
        assert!(!expected.is_empty(), "for no finding, use `silent`");
        assert!(
            findings::are_exactly(found, expected),
            "wanted the findings {expected:?}\nfound {found:?}\nin {}",
            self.summary()
        );
    }

    /// A guard reviewed the write, and let it pass with nothing to say.
    #[track_caller]
    pub fn silent(self) -> Self {
        let outcome = self.passed_without_a_word();
        let reviews = outcome.counted_reviews();
        assert!(reviews.total > 0, "the write never reached a guard");
        assert!(
            reviews.allowed == reviews.total,
            "the guard had something to say, which the client did not show: {reviews:?}"
        );
        outcome
    }

    /// The write passed, and the API server sent no review of it to the guards, which are up.
    /// For guards that are down, there is [`Lab::fails_open`](super::Lab::fails_open).
    #[track_caller]
    pub fn never_reviewed(self) -> Self {
        let outcome = self.passed_without_a_word();
        let reviews = outcome.counted_reviews();
        assert!(reviews.total == 0, "the write reached a guard: {reviews:?}");
        outcome
    }

    #[track_caller]
    pub fn passed_without_a_word(self) -> Self {
        let is_the_guards = |warning: &String| warning.starts_with("fieldguard");
        assert!(
            self.ok && !self.warnings.iter().any(is_the_guards),
            "wanted silence, got {}",
            self.summary()
        );
        self
    }

    #[track_caller]
    fn counted_reviews(&self) -> Reviews {
        self.reviews
            .expect("no guard was counting reviews, so the write may never have reached one")
    }

    fn summary(&self) -> String {
        format!("status {}: {} {:?}", self.code, self.message, self.warnings)
    }
}
