//! The fields of each kind of schedule, and the next runs that they give.

use backroom_model::operations::PreviewSchedule;
use backroom_model::{SchedulePreview, WEEKDAY_NAMES};
use chrono::{DateTime, Datelike, Utc};
use leptos::prelude::*;
use serde_json::Value;
use web_sys::js_sys::Date;

use crate::load::load_json;
use crate::pages::rules::{fieldset, shown};
use crate::visit::Console;
use crate::widgets::*;

/// No name is part of another, so that the style sheet can tell them apart.
const KINDS: [(&str, &str); 9] = [
    ("every", "Every so long"),
    ("daily", "Daily"),
    ("weekly", "Weekly"),
    ("month-day", "Monthly, on a day"),
    ("month-nth", "Monthly, on a weekday"),
    ("year-day", "Yearly, on a day"),
    ("year-nth", "Yearly, on a weekday"),
    ("cron", "Cron"),
    ("startup", "At start-up"),
];
const FREQUENCIES: [(&str, &str); 5] = [
    ("daily", "daily"),
    ("weekly", "weekly"),
    ("monthly", "month-day month-nth"),
    ("yearly", "year-day year-nth"),
    ("startup", "startup"),
];
const CALENDAR: &str = "daily weekly month-day month-nth year-day year-nth";
const DATED: &str = "every daily weekly month-day month-nth year-day year-nth cron";

/// Each field's label, its place in the schedule, the kinds that have it, an example, and what it means.
const FIELDS: [(&str, &str, &str, &str, &str); 12] = [
    ("Every", "every", "every", "15m", "Such as 90s, 15m or 6h"),
    ("Cron expression", "cron", "cron", "0 9 * * MON-FRI", "Minute, hour, day, month and weekday"),
    ("Month", "month", "year-day year-nth", "March", ""),
    ("Day of the month", "day_of_month", "month-day year-day", "15", "From 1 to 31, or last"),
    ("Which", "nth_weekday.n", "month-nth year-nth", "", ""),
    ("Weekday", "nth_weekday.weekday", "month-nth year-nth", "", ""),
    ("Weekdays", "weekdays", "daily weekly", "Mon-Fri", "Such as Mon-Fri, or Tue, Thu"),
    ("Time", "local_time", CALENDAR, "09:00", "On the zone's clock"),
    ("Interval", "interval", CALENDAR, "1", "2 is every second day, week, month or year"),
    ("Zone", "zone", DATED, "UTC", "Such as Europe/Paris"),
    ("First date", "start_date", DATED, "2030-01-31", "If it has one. Intervals count from it."),
    ("Last date", "end_date", DATED, "2030-12-31", "If it has one"),
];

fn kind_of(schedule: &Value) -> &str {
    let by_weekday = !schedule["nth_weekday"].is_null();
    match schedule["frequency"].as_str() {
        Some("monthly") => ["month-day", "month-nth"][usize::from(by_weekday)],
        Some("yearly") => ["year-day", "year-nth"][usize::from(by_weekday)],
        Some(frequency) => frequency,
        None if schedule["cron"].is_null() => "every",
        None => "cron",
    }
}

pub(super) fn schedule_fields(place: &str, schedule: &Value) -> AnyView {
    let pairs = |pairs: &[(&str, &str)]| {
        pairs.iter().map(|(value, label)| ((*value).to_owned(), (*label).to_owned())).collect()
    };
    let input = |(label, key, kinds, example, hint): (&str, &str, &'static str, &'static str, &str)| {
        let value = key.split('.').fold(schedule, |value, name| &value[name]);
        let value = value
            .as_array()
            .map_or_else(|| shown(value), |days| days.iter().map(shown).collect::<Vec<_>>().join(", "));
        let field = field(label, format!("{place}.schedule.{key}:optional@{kinds}"))
            .value(value)
            .example(example)
            .hint(hint);
        let control = match label {
            "Which" => field.select(pairs(&[
                ("1", "First"),
                ("2", "Second"),
                ("3", "Third"),
                ("4", "Fourth"),
                ("5", "Fifth"),
                ("-1", "Last"),
            ])),
            "Weekday" => {
                field.select(WEEKDAY_NAMES.map(|name| (name[..2].to_uppercase(), name.to_owned())).into())
            }
            _ => field.input(),
        };
        view! { <div data-kinds=kinds>{control}</div> }.into_any()
    };
    let frequency = |(value, kinds): (&'static str, &str)| {
        view! { <input type="hidden" name=format!("{place}.schedule.frequency@{kinds}") value=value /> }
            .into_any()
    };
    let kind = field("Kind", "_kind").value(kind_of(schedule)).select(pairs(&KINDS));
    fieldset(
        "Schedule",
        [kind].into_iter().chain(FIELDS.map(input)).chain(FREQUENCIES.map(frequency)).collect(),
    )
}

pub(super) fn next_runs(schedule: Signal<String>) -> AnyView {
    load_json::<PreviewSchedule>(move || format!("{{\"schedule\":{}}}", schedule.get()), 0, show)
}

fn show(preview: SchedulePreview) -> AnyView {
    let is_hydrated = Console::get().is_hydrated;
    let run = |((at, local), is_moved): ((&DateTime<Utc>, &String), &bool)| {
        let at = *at;
        view! {
            <li>
                <span class="line">{on_clock(local.get(..10).unwrap_or_default(), local.get(11..19).unwrap_or_default())}</span>
                <span class="line muted">{move || is_hydrated.get().then(|| for_reader(at))}</span>
                {is_moved.then(|| badge(Tone::Warn, "Moved by a clock change"))}
            </li>
        }
    };
    let runs = preview.runs.iter().zip(&preview.local).zip(&preview.moved).map(run).collect_view();
    let heading = match (preview.runs.is_empty(), preview.description == "At start-up") {
        (true, true) => {
            "It runs when the first node of its type starts, or on each node as that starts.".to_owned()
        }
        (true, false) => "It has no further run.".to_owned(),
        _ => format!("Next runs, in {}:", preview.zone),
    };
    view! { <p><strong>{preview.description}</strong></p> {note(heading)} <ol class="next-runs">{runs}</ol> }
        .into_any()
}

fn on_clock(date: &str, time: &str) -> String {
    let weekday =
        date.parse::<chrono::NaiveDate>().map(|date| date.weekday().to_string()).unwrap_or_default();
    format!("{weekday} {date} {}", time.strip_suffix(":00").unwrap_or(time))
}

/// Only the browser knows the reader's zone.
fn for_reader(at: DateTime<Utc>) -> String {
    let offset = Date::new(&(at.timestamp_millis() as f64).into()).get_timezone_offset();
    let local = (at - chrono::TimeDelta::minutes(offset as i64)).to_rfc3339();
    format!(
        "{} for you",
        on_clock(local.get(..10).unwrap_or_default(), local.get(11..19).unwrap_or_default())
    )
}
