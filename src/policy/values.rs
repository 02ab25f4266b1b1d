//! The single values of a policy: modes, times, durations and path patterns.

use std::fmt::{self, Display, Formatter};
use std::str::FromStr;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp, civil};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{EnumIter, IntoStaticStr};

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
    EnumIter,
    IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Mode {
    Disabled,
    Audit,
    Warn,
    Enforce,
}

impl Mode {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// An RFC 3339 time, or a date, which means its start in UTC.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Expiry(#[schemars(with = "String")] pub Timestamp);

/// The value of `expires:` with nothing after it. It has always passed, so its entry matches nothing.
impl Default for Expiry {
    fn default() -> Self {
        Self(Timestamp::MIN)
    }
}

impl Expiry {
    pub fn is_empty(self) -> bool {
        self == Self::default()
    }

    pub fn has_passed(self, now: Timestamp) -> bool {
        self.0 <= now
    }
}

impl TryFrom<String> for Expiry {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        // A time with no zone would also parse as a date, and silently lose its hours.
        let is_date_alone = text.len() == "2027-01-31".len();
        let time = if is_date_alone {
            start_of_day(&text)
        } else {
            text.parse()
        };
        time.map(Self)
            .map_err(|_| format!("{text:?} is not a time; write it as 2027-01-31T00:00:00Z"))
    }
}

fn start_of_day(date: &str) -> Result<Timestamp, jiff::Error> {
    let date: civil::Date = date.parse()?;
    Ok(date.to_zoned(TimeZone::UTC)?.timestamp())
}

/// A length of time, such as `90m`, `24h` or `7d`.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Duration(#[schemars(with = "String")] pub SignedDuration);

impl Duration {
    /// A century, which no sum with a time of today can overflow.
    const LONGEST: SignedDuration = SignedDuration::from_hours(100 * 365 * 24);

    pub fn to_std(self) -> std::time::Duration {
        self.0.unsigned_abs()
    }
}

impl FromStr for Duration {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let span = text.parse::<Span>();
        match span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours())) {
            Ok(length) if !length.is_negative() && length <= Self::LONGEST => Ok(Self(length)),
            _ => Err(format!(
                "{text:?} is not a duration; write it as 90m, 24h or 7d"
            )),
        }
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
        const EXAMPLE: &str = r#".spec.template.spec.containers[name="aws-node"].image"#;
        let mut names = pattern.split("[name=").skip(1);
        let error = if !pattern.starts_with(['.', '*']) {
            "must start with a dot"
        } else if pattern.matches('[').count() != pattern.matches(']').count() {
            "has an unclosed bracket"
        } else if names.any(|name| !name.starts_with(['"', '*'])) {
            "must have double quotes around each name"
        } else {
            return Ok(Self(pattern));
        };
        Err(format!("the path `{pattern}` {error}, as in {EXAMPLE}"))
    }
}
