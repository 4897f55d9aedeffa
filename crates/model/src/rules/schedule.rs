//! A schedule as it is written. Its parts are read as people type them, and kept in one spelling.

use chrono::{NaiveDate, NaiveTime, Timelike, Weekday};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Span;

pub const WEEKDAY_NAMES: [&str; 7] =
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
const ORDINALS: [&str; 5] = ["first", "second", "third", "fourth", "fifth"];

macro_rules! schedule {
    ($($(#[$note:meta])* $field:ident: $kind:ty,)*) => {
        /// It has one of `frequency`, `every` and `cron`. The calendar crate checks how its fields go together.
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields, expecting = "a schedule such as { every = \"90s\" } or { cron = \"0 9 * * *\" }")]
        pub struct Schedule {
            $($(#[$note])* #[serde(skip_serializing_if = "Option::is_none")] pub $field: Option<$kind>,)*
        }

        impl Schedule {
            /// The names of those that are given.
            pub fn fields(&self) -> impl Iterator<Item = &'static str> {
                [$(self.$field.as_ref().map(|_| stringify!($field))),*].into_iter().flatten()
            }
        }
    };
}

schedule! {
    frequency: Frequency,
    every: Span,
    cron: String,
    interval: Interval,
    weekdays: Weekdays,
    day_of_month: Day,
    nth_weekday: NthWeekday,
    month: Month,
    local_time: ClockTime,
    /// The default is UTC.
    zone: String,
    /// Local dates, both included.
    start_date: Date,
    end_date: Date,
}

impl Schedule {
    pub fn every(period: std::time::Duration) -> Self {
        Self { every: Some(Span(period)), ..Self::default() }
    }

    pub fn cron(expression: impl Into<String>, zone: impl Into<String>) -> Self {
        Self { cron: Some(expression.into()), zone: Some(zone.into()), ..Self::default() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NthWeekday {
    pub n: Nth,
    pub weekday: DayOfWeek,
}

/// Declares a part of a schedule: how it is read from text in lower case, how it is written, and what to say otherwise.
macro_rules! part {
    ($kind:item, $name:ident, $written:ty, $read:expr, $write:expr, $cure:literal) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        $kind

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                let (text, read): (String, fn(&str) -> Option<Self>) = (as_text(&Value::deserialize(from)?), $read);
                read(&text).ok_or_else(|| serde::de::Error::custom(format!("{:?} will not do: {}", crate::text::cut(&text, 40), $cure)))
            }
        }

        impl Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                let write: fn(Self) -> $written = $write;
                write(*self).serialize(out)
            }
        }
    };
}

pub(super) fn as_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.trim().to_lowercase(),
        Value::Array(parts) => parts.iter().map(as_text).collect::<Vec<_>>().join(","),
        // TOML gives a date or a time without quotes as a table of one text.
        Value::Object(fields) if fields.len() == 1 => fields.values().map(as_text).collect(),
        other => other.to_string(),
    }
}

part!(
    pub enum Frequency {
        StartUp,
        Daily,
        Weekly,
        Monthly,
        Yearly,
    },
    Frequency,
    &'static str,
    |text| [Self::StartUp, Self::Daily, Self::Weekly, Self::Monthly, Self::Yearly]
        .into_iter()
        .find(|known| known.as_str() == text.replace(['-', '_', ' '], "")),
    Self::as_str,
    "frequency is startup, daily, weekly, monthly or yearly. For a shorter period, use every"
);
part!(
    pub struct Interval(pub u32);,
    Interval,
    u32,
    |text| text.parse().ok().filter(|count| (1..=1000).contains(count)).map(Self),
    |interval| interval.0,
    "interval is a whole number from 1 to 1000"
);
part!(
    /// From 1, or -1 for the last.
    pub struct Day(pub i32);,
    Day,
    i32,
    |text| place(text, 31).map(Self),
    |day| day.0,
    "day_of_month is from 1 to 31, or -1 for the last"
);
part!(
    /// From 1, or -1 for the last.
    pub struct Nth(pub i32);,
    Nth,
    i32,
    |text| place(text, 5).map(Self),
    |nth| nth.0,
    "n is from 1 to 5, or -1 for the last"
);
part!(
    pub struct Month(pub u32);,
    Month,
    u32,
    |text| {
        let by_name = || {
            (1..=12).find(|month| {
                chrono::Month::try_from(*month as u8).is_ok_and(|month| starts(month.name(), text, 3))
            })
        };
        text.parse().ok().filter(|month| (1..=12).contains(month)).or_else(by_name).map(Self)
    },
    |month| month.0,
    "month is a name, or from 1 to 12"
);
part!(
    pub struct DayOfWeek(pub Weekday);,
    DayOfWeek,
    String,
    |text| weekday(text).map(Self),
    |day| code(day.0),
    "a weekday is a name such as \"MO\" or \"Monday\""
);
part!(
    /// A bit for each, from Monday.
    pub struct Weekdays(u8);,
    Weekdays,
    Vec<String>,
    Self::read,
    |days| days.iter().map(code).collect(),
    "weekdays are names such as [\"MO\", \"TH\"], or \"Mon-Fri\""
);
part!(
    pub struct ClockTime(pub NaiveTime);,
    ClockTime,
    String,
    |text| clock_time(text).map(Self),
    String::from,
    "local_time is a time of day such as \"09:00\" or \"5:30 pm\""
);
part!(
    pub struct Date(pub NaiveDate);,
    Date,
    String,
    |text| text
        .replace('/', "-")
        .parse()
        .ok()
        .filter(|date| (1970..3000).contains(&chrono::Datelike::year(date)))
        .map(Self),
    |date| date.0.to_string(),
    "a date is one that exists, written as 2030-01-31"
);

impl Frequency {
    pub fn as_str(self) -> &'static str {
        ["startup", "daily", "weekly", "monthly", "yearly"][self as usize]
    }
}

impl Day {
    /// `None` for the last.
    pub fn number(self) -> Option<u32> {
        self.0.try_into().ok()
    }
}

impl Nth {
    /// `None` for the last.
    pub fn number(self) -> Option<u32> {
        self.0.try_into().ok()
    }

    pub fn word(self) -> &'static str {
        self.number().and_then(|n| ORDINALS.get((n as usize).checked_sub(1)?)).unwrap_or(&"last")
    }
}

impl Weekdays {
    pub const ALL: Self = Self(0b111_1111);
    pub const WORKING: Self = Self(0b1_1111);

    pub fn only(day: Weekday) -> Self {
        Self(1 << day.num_days_from_monday())
    }

    pub fn has(self, day: Weekday) -> bool {
        self.0 & Self::only(day).0 != 0
    }

    pub fn iter(self) -> impl Iterator<Item = Weekday> {
        (0..7).filter_map(|number| Weekday::try_from(number).ok()).filter(move |day| self.has(*day))
    }

    fn read(text: &str) -> Option<Self> {
        let text = text.replace('–', "-").replace(" - ", "-").replace(" to ", "-").replace(" and ", ",");
        let days = |part: &str| match (part, part.split_once('-').unwrap_or((part, part))) {
            ("weekday" | "weekdays", _) => Some(Self::WORKING.0),
            ("weekend" | "weekends", _) => Some(Self::ALL.0 & !Self::WORKING.0),
            (_, (first, last)) => {
                let (first, last) = (weekday(first)?, weekday(last)?);
                Some(
                    Self::ALL
                        .iter()
                        .filter(|day| day.days_since(first) <= last.days_since(first))
                        .map(|day| Self::only(day).0)
                        .sum(),
                )
            }
        };
        let all = text
            .split([',', ' ', ';'])
            .filter(|part| !part.is_empty())
            .try_fold(0, |all, part| Some(all | days(part)?));
        all.filter(|all| *all != 0).map(Self)
    }
}

impl From<ClockTime> for String {
    fn from(ClockTime(time): ClockTime) -> Self {
        let seconds = if time.second() == 0 { Self::new() } else { format!(":{:02}", time.second()) };
        format!("{:02}:{:02}{seconds}", time.hour(), time.minute())
    }
}

fn starts(name: &str, text: &str, shortest: usize) -> bool {
    text.len() >= shortest && name.to_lowercase().starts_with(text.trim_end_matches('.'))
}

fn weekday(text: &str) -> Option<Weekday> {
    let text = text
        .strip_suffix('s')
        .filter(|singular| singular.ends_with("day"))
        .unwrap_or(text)
        .trim_end_matches('.');
    Weekday::try_from(WEEKDAY_NAMES.iter().position(|name| starts(name, text, 2))? as u8).ok()
}

fn code(day: Weekday) -> String {
    WEEKDAY_NAMES[day.num_days_from_monday() as usize][..2].to_uppercase()
}

/// As in `2`, `2nd`, `second`, `last` or `-1`.
fn place(text: &str, most: i32) -> Option<i32> {
    let digits = ["st", "nd", "rd", "th"].iter().find_map(|ending| text.strip_suffix(ending)).unwrap_or(text);
    let by_word = || {
        if text == "last" {
            Some(-1)
        } else {
            (1..).zip(ORDINALS).find(|(_, word)| *word == text).map(|(place, _)| place)
        }
    };
    digits.parse().ok().or_else(by_word).filter(|place| *place == -1 || (1..=most).contains(place))
}

pub(super) fn clock_time(text: &str) -> Option<NaiveTime> {
    let text = text.replace(' ', "").replace(".m.", "m");
    let half = [("am", 0), ("pm", 12)]
        .into_iter()
        .find_map(|(ending, hours)| Some((text.strip_suffix(ending)?, hours)));
    let parts: Vec<&str> = half.map_or(text.as_str(), |half| half.0).split([':', '.']).collect();
    // TOML would give 9.30 without quotes as 9.3.
    let number = |index: usize| {
        parts
            .get(index)
            .map_or(Some(0), |part| part.parse::<u32>().ok().filter(|_| index == 0 || part.len() == 2))
    };
    let hour = match half {
        Some((_, hours)) => number(0).filter(|hour| (1..=12).contains(hour))? % 12 + hours,
        None => number(0).filter(|_| parts.len() > 1)?,
    };
    NaiveTime::from_hms_opt(hour, number(1)?, number(2)?).filter(|_| parts.len() <= 3)
}
