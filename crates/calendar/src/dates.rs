//! The dates on which a calendar schedule runs.

use backroom_model::{Day, NthWeekday, Weekdays};
use chrono::{Datelike, Days, NaiveDate};

/// Intervals count from here when there is no start date. It is a Monday.
pub(crate) const USUAL_START: NaiveDate = NaiveDate::from_ymd_opt(2001, 1, 1).expect("it is a date");
/// Any pattern that has a date has one within this many of its periods, as the calendar repeats.
const MOST_PERIODS: usize = 4800;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Dates {
    /// Every so many days or weeks, on those of these weekdays.
    Days(u32, Weekdays),
    Weeks(u32, Weekdays),
    Months(u32, InMonth),
    /// With the month, from 1.
    Years(u32, u32, InMonth),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum InMonth {
    Day(Day),
    Weekday(NthWeekday),
}

impl Dates {
    /// The first from `from` on, with intervals counted from the period that holds `start`.
    pub fn first(self, start: NaiveDate, from: NaiveDate) -> Option<NaiveDate> {
        let (day, week) = (
            |date: NaiveDate| date.num_days_from_ce(),
            |date: NaiveDate| (date.num_days_from_ce() - 1).div_euclid(7),
        );
        let month = |date: NaiveDate| date.year() * 12 + date.month0() as i32;
        let periods = |first: i32, now: i32, interval: u32| {
            (now + (first - now).rem_euclid(interval as i32)..).step_by(interval as usize).take(MOST_PERIODS)
        };
        let is_wanted = |date: &NaiveDate| *date >= from;
        match self {
            Self::Days(interval, weekdays) => periods(day(start), day(from), interval)
                .filter_map(NaiveDate::from_num_days_from_ce_opt)
                .find(|date| weekdays.has(date.weekday())),
            Self::Weeks(interval, weekdays) => periods(week(start), week(from), interval)
                .flat_map(|week| week * 7 + 1..=week * 7 + 7)
                .filter_map(NaiveDate::from_num_days_from_ce_opt)
                .find(|date| is_wanted(date) && weekdays.has(date.weekday())),
            Self::Months(interval, day) => periods(month(start), month(from), interval)
                .filter_map(|month| day.of(month.div_euclid(12), month.rem_euclid(12) as u32 + 1))
                .find(is_wanted),
            Self::Years(interval, month, day) => periods(start.year(), from.year(), interval)
                .filter_map(|year| day.of(year, month))
                .find(is_wanted),
        }
    }
}

impl InMonth {
    fn of(self, year: i32, month: u32) -> Option<NaiveDate> {
        let first = NaiveDate::from_ymd_opt(year, month, 1)?;
        let last = first.with_day(first.num_days_in_month().into())?;
        match self {
            Self::Day(day) => Some(day.number().and_then(|day| first.with_day(day)).unwrap_or(last)),
            Self::Weekday(NthWeekday { n, weekday }) => match n.number() {
                Some(n) => NaiveDate::from_weekday_of_month_opt(year, month, weekday.0, n as u8),
                None => last.checked_sub_days(Days::new(last.weekday().days_since(weekday.0).into())),
            },
        }
    }
}
