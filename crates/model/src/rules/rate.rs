//! A rate, written as `100/s` or `5/10m`.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Rate {
    count: u32,
    period: Span,
}

impl Rate {
    /// The time from one start to the next.
    pub fn interval(self) -> Duration {
        self.period.0 / self.count
    }
}

impl std::str::FromStr for Rate {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = || {
            let (count, period) = text.split_once('/')?;
            let one =
                if period.trim().starts_with(|letter: char| letter.is_ascii_digit()) { "" } else { "1" };
            let count = count.trim().parse().ok().filter(|count| *count > 0)?;
            Some(Self { count, period: format!("{one}{}", period.trim()).parse().ok()? })
        };
        // The database counts in microseconds.
        let rate = parse().filter(|rate| rate.interval() >= Duration::from_micros(10));
        rate.ok_or_else(|| format!("{text:?} is not a rate such as \"100/s\" or \"5/10m\", up to 100000/s"))
    }
}

impl TryFrom<String> for Rate {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Rate> for String {
    fn from(rate: Rate) -> Self {
        match rate.period.to_string().as_str() {
            period @ ("1s" | "1m" | "1h") => format!("{}/{}", rate.count, &period[1..]),
            period => format!("{}/{period}", rate.count),
        }
    }
}
