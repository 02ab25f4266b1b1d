//! The canary: a dry-run write that proves that the API server reaches the guard. A webhook that
//! fails open gives no other sign when it is not reached.

use std::time::Duration;

/// A guard answers the dry-run create of a ConfigMap with this name with a warning.
pub const NAME: &str = "fieldguard-canary";
/// That warning starts so, and goes on as in ` mode=warn version=1.0.0`.
pub const ANSWER_PREFIX: &str = "fieldguard: canary reached";

/// What came of one canary that the API server took.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RoundTrip {
    /// None if no guard answered.
    pub answer: Option<Greeting>,
    pub took: Duration,
}

/// What a guard says of itself.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Greeting {
    /// Its global mode. This is text, since another release may have modes that this one lacks.
    pub mode: String,
    pub version: Option<String>,
}

impl Greeting {
    /// None if the warning is about something else.
    pub fn parse(warning: &str) -> Option<Self> {
        let fields = warning.strip_prefix(ANSWER_PREFIX)?.trim();
        let fields = fields.strip_prefix("mode=").unwrap_or(fields);
        Some(match fields.split_once(" version=") {
            Some((mode, version)) => Self {
                mode: mode.to_owned(),
                version: Some(version.to_owned()),
            },
            None => Self {
                mode: fields.to_owned(),
                version: None,
            },
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_is_read_whatever_its_mode() {
        for (fields, mode, version) in [
            (" mode=warn version=1.0", "warn", Some("1.0")),
            (" mode=shadow version=9.0 ", "shadow", Some("9.0")),
            (" mode=audit", "audit", None),
            ("", "", None),
        ] {
            let answer = Greeting::parse(&format!("{ANSWER_PREFIX}{fields}")).unwrap();
            assert_eq!(answer.mode, mode);
            assert_eq!(answer.version.as_deref(), version);
        }
        assert_eq!(Greeting::parse("other: mode=warn version=1.0"), None);
    }
}
