//! A schedule in plain words.

use std::fmt;

use backroom_model::{Day, NthWeekday, Weekdays};
use chrono::{NaiveTime, Weekday};

use crate::Timetable;
use crate::dates::{Dates, InMonth};
use crate::timetable::Pattern;

impl fmt::Display for Timetable {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let zone = self.zone.name();
        match &self.pattern {
            Pattern::StartUp => out.write_str("At start-up"),
            Pattern::Every(seconds) => {
                let units = [(86_400, "day"), (3_600, "hour"), (60, "minute")];
                let (length, unit) =
                    units.into_iter().find(|(length, _)| seconds % length == 0).unwrap_or((1, "second"));
                out.write_str(&every((seconds / length) as u32, unit))?;
                // With a zone, "every day" reads as a local time, which only a start date makes it.
                let is_of_utc = length == 86_400 && self.schedule.start_date.is_none();
                out.write_str(if is_of_utc { " at 00:00 (UTC)" } else { "" })
            }
            Pattern::Calendar(days, time) => write!(out, "{} at {} ({zone})", dates(*days), clock(*time)),
            Pattern::Cron(cron) => write!(out, "{} ({zone})", cron.describe().trim_end_matches('.')),
        }?;
        self.schedule.start_date.iter().try_for_each(|date| write!(out, ", from {}", date.0))?;
        self.schedule.end_date.iter().try_for_each(|date| write!(out, ", until {}", date.0))
    }
}

fn every(count: u32, unit: &str) -> String {
    if count == 1 { format!("Every {unit}") } else { format!("Every {count} {unit}s") }
}

fn clock(time: NaiveTime) -> String {
    String::from(backroom_model::ClockTime(time))
}

fn dates(dates: Dates) -> String {
    match dates {
        Dates::Days(interval, Weekdays::ALL) => every(interval, "day"),
        Dates::Days(1, days) | Dates::Weeks(1, days) => format!("Every {}", weekdays(days)),
        Dates::Days(interval, days) => {
            format!("{}, if it is a {},", every(interval, "day"), weekdays(days).replace(" and ", " or "))
        }
        Dates::Weeks(interval, days) => format!("{} on each {}", every(interval, "week"), weekdays(days)),
        Dates::Months(interval, day) => format!("{} on the {}", every(interval, "month"), in_month(day)),
        Dates::Years(interval, number, day) => {
            format!("{} on the {} of {}", every(interval, "year"), in_month(day), month(number))
        }
    }
}

fn weekdays(days: Weekdays) -> String {
    let names: Vec<&str> = days.iter().map(weekday).collect();
    match (days, names.split_last()) {
        (Weekdays::ALL, _) => "day".to_owned(),
        (Weekdays::WORKING, _) => "weekday".to_owned(),
        (_, Some((last, others @ [_, ..]))) => format!("{} and {last}", others.join(", ")),
        _ => names.concat(),
    }
}

fn in_month(day: InMonth) -> String {
    match day {
        InMonth::Day(Day(-1)) => "last day".to_owned(),
        InMonth::Day(Day(day @ (1 | 21 | 31))) => format!("{day}st"),
        InMonth::Day(Day(day @ (2 | 22))) => format!("{day}nd"),
        InMonth::Day(Day(day @ (3 | 23))) => format!("{day}rd"),
        InMonth::Day(Day(day)) => format!("{day}th"),
        InMonth::Weekday(NthWeekday { n, weekday: day }) => format!("{} {}", n.word(), weekday(day.0)),
    }
}

fn weekday(day: Weekday) -> &'static str {
    backroom_model::WEEKDAY_NAMES[day.num_days_from_monday() as usize]
}

pub(crate) fn month(number: u32) -> &'static str {
    chrono::Month::try_from(number as u8).map_or("", |month| month.name())
}
