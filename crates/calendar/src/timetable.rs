//! A schedule that has been checked, and its due times.

use backroom_model::Schedule;
use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, Utc};
use croner::{Cron, JobType};

use crate::Zone;
use crate::dates::{Dates, USUAL_START};

/// No schedule runs after this, which bounds every search.
const LAST_YEAR: i32 = 2999;

#[derive(Clone, Debug)]
pub struct Timetable {
    pub(crate) schedule: Schedule,
    pub(crate) zone: Zone,
    pub(crate) pattern: Pattern,
}

#[derive(Clone, Debug)]
pub(crate) enum Pattern {
    StartUp,
    /// In seconds.
    Every(i64),
    Calendar(Dates, NaiveTime),
    Cron(Box<Cron>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Due {
    pub at: DateTime<Utc>,
    /// Its local time does not exist, because the clock is set forward then.
    pub is_moved: bool,
}

impl Timetable {
    /// The schedule, with its zone as the zone data spells it.
    pub fn schedule(&self) -> &Schedule {
        &self.schedule
    }

    pub fn zone(&self) -> &Zone {
        &self.zone
    }

    /// The first that is later than `after`. A start-up schedule has none.
    pub fn next(&self, after: DateTime<Utc>) -> Option<Due> {
        let from = DateTime::from_timestamp_secs(after.timestamp().max(0) + 1)
            .filter(|from| from.year() <= LAST_YEAR)?;
        let start = self.schedule.start_date.map(|date| date.0.and_time(NaiveTime::MIN));
        let is_in_time = |date: NaiveDate| {
            date.year() <= LAST_YEAR && self.schedule.end_date.is_none_or(|end| date <= end.0)
        };
        let within = |first_from: &dyn Fn(NaiveDateTime) -> Option<NaiveDateTime>, is_fixed: bool| {
            // A start far ahead need not be walked to one clock change at a time.
            let from = start.map_or(from, |start| from.max(start.and_utc() - TimeDelta::days(2)));
            self.zone.first(from, is_fixed, |from| {
                first_from(start.map_or(from, |start| from.max(start))).filter(|time| is_in_time(time.date()))
            })
        };
        match &self.pattern {
            Pattern::StartUp => None,
            Pattern::Every(seconds) => {
                let midnight = |start: NaiveDateTime| {
                    self.zone.first(start.and_utc() - TimeDelta::days(2), true, |from| Some(from.max(start)))
                };
                let first = start.and_then(midnight).map_or(0, |due| due.at.timestamp());
                let periods = ((from.timestamp() - first).max(0) + seconds - 1) / seconds;
                let at = DateTime::from_timestamp_secs(first + periods * seconds)?;
                (self.schedule.end_date.is_none() || is_in_time(self.zone.local(at).date_naive()))
                    .then_some(Due { at, is_moved: false })
            }
            Pattern::Calendar(dates, time) => {
                let first_from = |from: NaiveDateTime| {
                    let date = if from.time() <= *time { from.date() } else { from.date().succ_opt()? };
                    Some(dates.first(start.map_or(USUAL_START, |start| start.date()), date)?.and_time(*time))
                };
                within(&first_from, true)
            }
            Pattern::Cron(cron) => within(
                &|from| cron.find_next_occurrence(&from, true).ok(),
                cron.determine_job_type() == JobType::FixedTime,
            ),
        }
    }

    pub fn after(&self, after: DateTime<Utc>) -> impl Iterator<Item = Due> {
        let mut last = after;
        std::iter::from_fn(move || self.next(last).inspect(|due| last = due.at))
    }

    /// The last `most` due times after `after` and up to `until`, oldest first, however many came before them.
    pub fn last(&self, most: usize, after: DateTime<Utc>, until: DateTime<Utc>) -> Vec<DateTime<Utc>> {
        let since = |from: DateTime<Utc>, most: usize| {
            self.after(from).map(|due| due.at).take_while(|at| *at <= until).take(most).collect::<Vec<_>>()
        };
        // The latest moment that still has more than `most` after it is found by halving.
        let (mut early, mut late) = (after, until);
        loop {
            let mut found = since(early, most * 2 + 2);
            if found.len() < most * 2 + 2 {
                return found.split_off(found.len().saturating_sub(most));
            }
            let middle = early + (late - early) / 2;
            if since(middle, most).len() == most { early = middle } else { late = middle }
        }
    }
}
