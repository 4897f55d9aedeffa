//! Counting time on a business calendar.

use std::collections::HashSet;
use std::time::Duration;

use backroom_model::{CalendarRule, Hours, Moment, Result, Weekdays, WorkSpan};
use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, TimeDelta, Utc};

use crate::Zone;

/// The default has every hour, in UTC.
#[derive(Clone, Debug, Default)]
pub struct Calendar(Option<Working>);

#[derive(Clone, Debug)]
struct Working {
    zone: Zone,
    days: Weekdays,
    hours: Hours,
    holidays: HashSet<NaiveDate>,
}

impl Calendar {
    /// A sum that has not ended after so many days ends there.
    const HORIZON: usize = 366 * 100;

    pub fn new(rule: &CalendarRule) -> Result<Self> {
        let holidays = rule.holidays.iter().map(|date| date.0).collect();
        Ok(Self(Some(Working {
            zone: Zone::named(&rule.zone)?,
            days: rule.days,
            hours: rule.hours.clone(),
            holidays,
        })))
    }

    /// How much working time a span is.
    pub fn length(&self, span: WorkSpan) -> Duration {
        span.length(self.0.as_ref().map_or(Duration::from_secs(86_400), |working| working.hours.length()))
    }

    /// The first instant by which that much working time has passed since `from`.
    pub fn add(&self, from: DateTime<Utc>, span: WorkSpan) -> DateTime<Utc> {
        let mut left = TimeDelta::from_std(self.length(span)).unwrap_or_default();
        let Some(working) = self.0.as_ref().filter(|_| !left.is_zero()) else { return from + left };
        let mut reached = from;
        // A part that a clock change has moved may reach into the next date.
        for date in
            (working.zone.local(from).date_naive() - TimeDelta::days(1)).iter_days().take(Self::HORIZON)
        {
            for (start, end) in working.parts_of(date) {
                let start = start.max(reached);
                if start + left <= end {
                    return start + left;
                }
                left -= (end - start).max(TimeDelta::zero());
                reached = reached.max(end);
            }
        }
        reached
    }

    pub fn instant(&self, moment: Moment) -> DateTime<Utc> {
        match (moment, &self.0) {
            (Moment::Exact(time), _) => time,
            (Moment::Local(time), Some(working)) => working.instant(time),
            (Moment::Local(time), None) => time.and_utc(),
        }
    }
}

impl Working {
    fn parts_of(&self, date: NaiveDate) -> impl Iterator<Item = (DateTime<Utc>, DateTime<Utc>)> {
        let is_working = self.days.has(date.weekday()) && !self.holidays.contains(&date);
        let at =
            move |seconds: u32| self.instant(NaiveDateTime::from(date) + TimeDelta::seconds(seconds.into()));
        self.hours.parts().iter().filter(move |_| is_working).map(move |(from, to)| (at(*from), at(*to)))
    }

    /// As for a schedule: a time that the clock skips moves on by the gap, and one that it repeats is the first.
    fn instant(&self, time: NaiveDateTime) -> DateTime<Utc> {
        let found =
            self.zone.first(time.and_utc() - TimeDelta::days(2), true, |from| (from <= time).then_some(time));
        found.map_or(time.and_utc(), |due| due.at)
    }
}
