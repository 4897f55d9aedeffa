//! A length of time, written as `90s` or `1h 30m`.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Written", into = "String")]
pub struct Span(pub Duration);

/// A bare number is read too, only to say that it needs a unit.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a length of time in quotes, such as \"30s\", \"5m\" or \"2h\"")]
enum Written {
    Text(String),
    Number(f64),
}

const LONGEST: Duration = Duration::from_secs(366 * 86_400);

impl TryFrom<Written> for Span {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        match written {
            Written::Text(text) => text.parse(),
            Written::Number(number) => Err(format!("{number} needs a unit and quotes: \"{number}s\"")),
        }
    }
}

impl std::str::FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // The parser would read "5M" as five months.
        match humantime::parse_duration(&text.to_lowercase()) {
            Ok(length) if length <= LONGEST => Ok(Self(length)),
            Ok(_) => Err(format!("{text:?} is too long: the most is a year")),
            Err(_) => Err(format!("{text:?} is not a length of time such as \"30s\", \"5m\" or \"2h\"")),
        }
    }
}

impl fmt::Display for Span {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        humantime::format_duration(self.0).fmt(out)
    }
}

impl From<Span> for String {
    fn from(span: Span) -> Self {
        span.to_string()
    }
}
