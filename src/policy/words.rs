//! The single values of a policy: modes, times, durations and path patterns.

use std::fmt::{self, Display, Formatter};
use std::str::FromStr;

use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp, civil, tz::TimeZone};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// From the mildest to the strictest.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Disabled,
    Audit,
    Warn,
    Enforce,
}

impl Mode {
    pub const ALL: [Mode; 4] = [Self::Disabled, Self::Audit, Self::Warn, Self::Enforce];

    pub fn name(self) -> &'static str {
        match self {
            Self::Disabled => "disabled",
            Self::Audit => "audit",
            Self::Warn => "warn",
            Self::Enforce => "enforce",
        }
    }
}

/// An RFC 3339 time, or a date, which means its start in UTC.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Expiry(#[schemars(with = "String")] pub Timestamp);

impl Expiry {
    pub fn holds(expiry: Option<Self>, now: Timestamp) -> bool {
        expiry.is_none_or(|expiry| now < expiry.0)
    }
}

impl TryFrom<String> for Expiry {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let date = || {
            Some(
                text.parse::<civil::Date>()
                    .ok()?
                    .to_zoned(TimeZone::UTC)
                    .ok()?
                    .timestamp(),
            )
        };
        let time = if text.len() == "2027-01-31".len() {
            date()
        } else {
            text.parse().ok()
        };
        time.map(Self)
            .ok_or_else(|| format!("{text:?} is not a time; write it as 2027-01-31T00:00:00Z"))
    }
}

/// A length of time, such as `90m`, `24h` or `7d`.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Duration(#[schemars(with = "String")] pub SignedDuration);

impl Duration {
    pub fn to_std(self) -> std::time::Duration {
        self.0.unsigned_abs()
    }
}

impl FromStr for Duration {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const CENTURY: SignedDuration = SignedDuration::from_hours(100 * 365 * 24);
        let duration = text
            .parse::<Span>()
            .and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
        let sane = duration
            .ok()
            .filter(|duration| (SignedDuration::ZERO..=CENTURY).contains(duration));
        sane.map(Self)
            .ok_or_else(|| format!("{text:?} is not a duration; write it as 90m, 24h or 7d"))
    }
}

impl TryFrom<String> for Duration {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl Display for Duration {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "{:#}", self.0)
    }
}

/// A path as findings print it, with `*` as a wildcard.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct PathPattern(pub String);

impl TryFrom<String> for PathPattern {
    type Error = String;

    /// Refuses the usual slips, since a pattern that matches nothing gives no other sign.
    fn try_from(pattern: String) -> Result<Self, String> {
        let unquoted_name = pattern
            .split("[name=")
            .skip(1)
            .any(|rest| !rest.starts_with(['"', '*']));
        let fault = if !pattern.starts_with(['.', '*']) {
            "must start with a dot"
        } else if pattern.matches('[').count() != pattern.matches(']').count() {
            "has an unclosed bracket"
        } else if unquoted_name {
            "must have double quotes around each name"
        } else {
            return Ok(Self(pattern));
        };
        Err(format!(
            "the path `{pattern}` {fault}, as in .spec.template.spec.containers[name=\"aws-node\"].image"
        ))
    }
}
