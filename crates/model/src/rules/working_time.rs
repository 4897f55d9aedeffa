//! Working hours, lengths of working time, and dates, as rules and cases write them.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, Timelike, Utc};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::schedule::{as_text, clock_time};
use super::{ClockTime, Span};
use crate::text::cut;

/// Declares a value that is written as text, though TOML may give it as a list, a number or a date.
macro_rules! written_as_text {
    ($($kind:ty),*) => {$(
        impl<'de> Deserialize<'de> for $kind {
            fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                as_text(&Value::deserialize(from)?).parse().map_err(serde::de::Error::custom)
            }
        }

        impl Serialize for $kind {
            fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                out.collect_str(self)
            }
        }
    )*};
}

written_as_text!(Hours, WorkSpan, Moment);

/// The parts of a working day, in order, as seconds from midnight.
#[derive(Clone, Debug, PartialEq)]
pub struct Hours(Vec<(u32, u32)>);

impl Default for Hours {
    fn default() -> Self {
        Self(vec![(9 * 3600, 17 * 3600)])
    }
}

impl Hours {
    pub fn parts(&self) -> &[(u32, u32)] {
        &self.0
    }

    pub fn length(&self) -> Duration {
        Duration::from_secs(self.0.iter().map(|(from, to)| u64::from(to - from)).sum())
    }
}

impl FromStr for Hours {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let seconds = |time: &str| {
            clock_time(&time.replace("24:00", "0:00")).map(|time| time.num_seconds_from_midnight())
        };
        let part = |part: &str| {
            let (from, to) = part.split_once('-')?;
            Some((seconds(from)?, if to.trim() == "24:00" { 86_400 } else { seconds(to)? }))
        };
        let parts: Option<Vec<_>> =
            text.replace('–', "-").replace(" to ", "-").split(',').map(part).collect();
        let is_in_order = |parts: &Vec<(u32, u32)>| {
            parts.iter().all(|(from, to)| from < to)
                && parts.iter().flat_map(|part| [part.0, part.1]).is_sorted()
        };
        parts.filter(is_in_order).map(Self).ok_or_else(|| {
            format!("{:?} gives no working hours: write them in order within one day, as in \"09:00-12:00, 13:00-17:00\"", cut(text, 60))
        })
    }
}

impl fmt::Display for Hours {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let time = |seconds: u32| {
            NaiveTime::from_num_seconds_from_midnight_opt(seconds, 0)
                .map_or_else(|| "24:00".to_owned(), |time| ClockTime(time).into())
        };
        out.write_str(
            &self
                .0
                .iter()
                .map(|(from, to)| format!("{}-{}", time(*from), time(*to)))
                .collect::<Vec<_>>()
                .join(", "),
        )
    }
}

/// A length of time whose days stay apart from its hours: on a calendar, `1d` is a working day and `24h` is three.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct WorkSpan {
    pub days: u32,
    pub rest: Duration,
}

impl WorkSpan {
    const MOST_DAYS: u32 = 3660;

    pub fn length(self, day: Duration) -> Duration {
        day * self.days + self.rest
    }
}

impl FromStr for WorkSpan {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let unfit = || {
            format!(
                "{:?} is not a length of time in days, hours, minutes or seconds, such as \"2d\" or \"4h 30m\"",
                cut(text, 40)
            )
        };
        let (number, after) =
            text.split_at(text.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(text.len()));
        let days = ["days", "day", "d"].into_iter().find_map(|unit| after.trim_start().strip_prefix(unit));
        let (days, rest) = days
            .map_or(Ok((0, text)), |rest| number.parse().map(|days| (days, rest.trim())))
            .map_err(|_| unfit())?;
        if days > Self::MOST_DAYS {
            return Err(format!("{text:?} is too long: the most is {} days", Self::MOST_DAYS));
        }
        // A week or a month has no one number of working days.
        let has_long_unit = rest
            .split(|letter: char| !letter.is_alphabetic())
            .any(|unit| unit.starts_with(['d', 'w', 'y']) || unit.starts_with("mo"));
        match rest.parse::<Span>() {
            _ if rest.is_empty() && !text.is_empty() => Ok(Self { days, rest: Duration::ZERO }),
            Ok(Span(rest)) if !has_long_unit => Ok(Self { days, rest }),
            _ => Err(unfit()),
        }
    }
}

impl fmt::Display for WorkSpan {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hours = self.rest.as_secs() / 3600;
        let small = self.rest - Duration::from_secs(hours * 3600);
        let parts = [
            (self.days > 0, format!("{}d", self.days)),
            (hours > 0, format!("{hours}h")),
            (!small.is_zero() || *self == Self::default(), Span(small).to_string()),
        ];
        out.write_str(
            &parts
                .into_iter()
                .filter_map(|(is_shown, part)| is_shown.then_some(part))
                .collect::<Vec<_>>()
                .join(" "),
        )
    }
}

/// A date and time as ISO 8601 writes it. Without an offset it is on a calendar's clock, and a date alone is its midnight.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    Exact(DateTime<Utc>),
    Local(NaiveDateTime),
}

impl FromStr for Moment {
    type Err = String;

    fn from_str(given: &str) -> Result<Self, String> {
        let text = given.trim().to_uppercase().replace(" UTC", "Z").replacen(' ', "T", 1);
        let exact =
            |format| DateTime::parse_from_str(&text, format).ok().map(|time| Self::Exact(time.to_utc()));
        let local = |format| NaiveDateTime::parse_from_str(&text, format).ok().map(Self::Local);
        let found = ["%FT%T%.f%#z", "%FT%R%#z"]
            .into_iter()
            .find_map(exact)
            .or_else(|| ["%FT%T%.f", "%FT%R"].into_iter().find_map(local));
        let found = found.or_else(|| text.parse::<NaiveDate>().ok().map(|date| Self::Local(date.into())));
        let has_whole_year = text.split('-').next().is_some_and(|year| year.len() == 4 && year < "9000");
        found.filter(|_| has_whole_year).ok_or_else(|| {
            format!("{:?} is not a date such as 2030-01-31 or 2030-01-31T09:00:00Z", cut(given, 40))
        })
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exact(time) => write!(out, "{time:?}"),
            Self::Local(time) => write!(out, "{time:?}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn days_stay_apart_from_hours() {
        for (given, written) in
            [("24h", "24h"), ("1 day 90m", "1d 1h 30m"), ("0s", "0s"), ("2d", "2d"), ("500ms", "500ms")]
        {
            assert_eq!(given.parse::<WorkSpan>().unwrap().to_string(), written);
        }
        assert!(
            ["1w", "4h 1d", "5", "", "3months", "99999d"]
                .iter()
                .all(|text| text.parse::<WorkSpan>().is_err())
        );
    }

    #[test]
    fn hours_are_in_order_within_a_day() {
        assert_eq!(
            "9am to 12:00, 13:00–24:00".parse::<Hours>().unwrap().to_string(),
            "09:00-12:00, 13:00-24:00"
        );
        assert!(
            ["", "09:00-09:00", "22:00-06:00", "09:00-13:00,12:00-17:00"]
                .iter()
                .all(|text| text.parse::<Hours>().is_err())
        );
    }

    #[test]
    fn a_date_is_read_only_where_it_is_certain() {
        for (given, written) in [
            ("2030-01-31", "2030-01-31T00:00:00"),
            ("2030-01-31 09:30", "2030-01-31T09:30:00"),
            ("2030-01-31 09:30:00.5+01", "2030-01-31T08:30:00.500Z"),
            ("2030-01-31t09:30z", "2030-01-31T09:30:00Z"),
        ] {
            assert_eq!(given.parse::<Moment>().unwrap().to_string(), written);
        }
        assert!(
            ["01/02/2030", "30-01-31", "2030-02-30", "soon"]
                .iter()
                .all(|text| text.parse::<Moment>().is_err())
        );
    }
}
