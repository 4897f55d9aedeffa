//! Checking a schedule, with errors that name its fields.

use backroom_model::{Day, Error, Frequency, Result, Schedule, Weekdays};
use chrono::{DateTime, Datelike, NaiveDate};

use crate::dates::{Dates, InMonth};
use crate::timetable::Pattern;
use crate::{Timetable, Zone};

fn refusal(field: &str, problem: impl std::fmt::Display) -> Error {
    Error::invalid(format!("schedule.{field}: {problem}"))
}

impl Timetable {
    pub fn new(given: &Schedule) -> Result<Self> {
        let zone =
            Zone::named(given.zone.as_deref().unwrap_or("UTC")).map_err(|error| refusal("zone", error))?;
        let pattern = pattern(given)?;
        let schedule =
            Schedule { zone: given.zone.as_ref().map(|_| zone.name().to_owned()), ..given.clone() };
        Ok(Self { schedule, zone, pattern })
    }

    /// Also refuses a schedule that has no run at all. One whose runs are all past is accepted, so that
    /// a rules file does not stop applying one day.
    pub fn checked(given: &Schedule) -> Result<Self> {
        let timetable = Self::new(given)?;
        if matches!(timetable.pattern, Pattern::StartUp) || timetable.next(DateTime::UNIX_EPOCH).is_some() {
            return Ok(timetable);
        }
        Err(match (given.end_date, &given.cron) {
            (Some(_), _) => {
                refusal("end_date", "it never runs, as no due time lies between its start and its end")
            }
            (None, Some(_)) => refusal("cron", "it never runs, as no date has such a day in such a month"),
            (None, None) => refusal("interval", "it never runs, as none of its periods has such a day"),
        })
    }
}

fn pattern(given: &Schedule) -> Result<Pattern> {
    const DATED: &str = "zone start_date end_date";
    let only = |kind: &str, allowed: &[&str]| {
        let is_extra =
            |field: &&str| !allowed.iter().flat_map(|fields| fields.split(' ')).any(|known| known == *field);
        given
            .fields()
            .find(is_extra)
            .map_or(Ok(()), |field| Err(refusal(field, format!("{kind} schedule does not take it"))))
    };
    let (frequency, start) = match (given.frequency, given.every, &given.cron) {
        (Some(Frequency::StartUp), None, None) => {
            return only("a start-up", &["frequency"]).map(|()| Pattern::StartUp);
        }
        (None, Some(every), None) if every.0.as_secs() == 0 || every.0.subsec_nanos() != 0 => {
            return Err(refusal("every", "it must be a whole number of seconds, and at least one"));
        }
        (None, Some(every), None) => {
            return only("an every", &["every", DATED]).map(|()| Pattern::Every(every.0.as_secs() as i64));
        }
        (None, None, Some(text)) => {
            only("a cron", &["cron", DATED])?;
            let cron = crate::cron::parse(text).map_err(|problem| refusal("cron", problem))?;
            return Ok(Pattern::Cron(Box::new(cron)));
        }
        (Some(frequency), None, None) => (frequency, given.start_date.map(|date| date.0)),
        _ => return Err(Error::invalid("schedule: give exactly one of frequency, every and cron")),
    };
    let own = match frequency {
        Frequency::Monthly => "day_of_month nth_weekday",
        Frequency::Yearly => "day_of_month nth_weekday month",
        _ => "weekdays",
    };
    only(&format!("a {}", frequency.as_str()), &["frequency interval local_time", DATED, own])?;
    let time =
        given.local_time.ok_or_else(|| refusal("local_time", "say at what time it runs, as in \"09:00\""))?;
    let interval = given.interval.map_or(1, |interval| interval.0);
    // What is left out is as on the start date.
    let dates = match frequency {
        Frequency::Weekly => {
            let weekdays = given.weekdays.or(start.map(|start| Weekdays::only(start.weekday())));
            Dates::Weeks(
                interval,
                weekdays.ok_or_else(|| {
                    refusal("weekdays", "say on which days it runs, as in [\"MO\", \"TH\"]")
                })?,
            )
        }
        Frequency::Monthly => Dates::Months(interval, in_month(given, start)?),
        Frequency::Yearly => {
            let month = given.month.map(|month| month.0).or(start.map(|start| start.month()));
            let (month, day) = (
                month.ok_or_else(|| refusal("month", "say in which month it runs"))?,
                in_month(given, start)?,
            );
            if let InMonth::Day(day) = day
                && let Some(day) =
                    day.number().filter(|day| NaiveDate::from_ymd_opt(2000, month, *day).is_none())
            {
                return Err(refusal(
                    "day_of_month",
                    format!("there is no {day} {}. For its last day, use -1", crate::words::month(month)),
                ));
            }
            Dates::Years(interval, month, day)
        }
        Frequency::Daily | Frequency::StartUp => {
            Dates::Days(interval, given.weekdays.unwrap_or(Weekdays::ALL))
        }
    };
    Ok(Pattern::Calendar(dates, time.0))
}

fn in_month(given: &Schedule, start: Option<NaiveDate>) -> Result<InMonth> {
    match (given.day_of_month, given.nth_weekday, start) {
        (Some(day), None, _) => Ok(InMonth::Day(day)),
        (None, Some(weekday), _) => Ok(InMonth::Weekday(weekday)),
        (None, None, Some(start)) => Ok(InMonth::Day(Day(start.day() as i32))),
        _ => Err(refusal("day_of_month", "give either it or nth_weekday")),
    }
}
