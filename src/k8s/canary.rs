//! The canary: a dry-run write that proves that the API server reaches the guard. A webhook that
//! fails open gives no other sign when it is not reached.

use std::time::Duration;

/// A guard answers the dry-run create of a ConfigMap with this name with a warning.
pub const NAME: &str = "fieldguard-canary";
/// The start of the guard's warning, which goes on as in ` mode=warn version=1.0.0`. A capped guard
/// adds ` maxMode=warn`.
pub const ANSWER_PREFIX: &str = "fieldguard: canary reached";

/// What came of one canary that the API server took.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RoundTrip {
    /// None if no guard answered.
    pub answer: Option<CanaryReply>,
    pub took: Duration,
}

/// What a guard says of itself.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CanaryReply {
    /// The guard's global mode. This is text, since another release may have modes that this one
    /// lacks.
    pub mode: String,
    pub version: Option<String>,
    /// The mode at which `maxMode` caps all others.
    pub cap: Option<String>,
}

impl CanaryReply {
    /// None if the warning is about something else.
    pub fn parse(warning: &str) -> Option<Self> {
        let fields = warning.strip_prefix(ANSWER_PREFIX)?;
        let field = |key: &str| {
            let mut words = fields.split_whitespace();
            words
                .find_map(|word| word.strip_prefix(key))
                .map(str::to_owned)
        };
        Some(Self {
            mode: field("mode=").unwrap_or_default(),
            version: field("version="),
            cap: field("maxMode="),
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
            let answer = CanaryReply::parse(&format!("{ANSWER_PREFIX}{fields}")).unwrap();
            assert_eq!(answer.mode, mode);
            assert_eq!(answer.version.as_deref(), version);
        }
        assert_eq!(CanaryReply::parse("other: mode=warn version=1.0"), None);
    }
}
