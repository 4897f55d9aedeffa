//! Working time: known answers, and properties on seeded calendars around clock changes.

use std::time::Duration;

use backroom_calendar::{Calendar, Zone};
use backroom_model::{CalendarRule, WorkSpan};
use chrono::{DateTime, Datelike, TimeDelta, Timelike, Utc};
use serde_json::{Value, json};

fn rule(keys: Value) -> CalendarRule {
    serde_json::from_value(keys).unwrap()
}

fn minutes(count: u64) -> WorkSpan {
    WorkSpan { days: 0, rest: Duration::from_secs(count * 60) }
}

#[test]
fn known_answers() {
    let paris = Calendar::new(&rule(json!({ "zone": "Europe/Paris", "holidays": ["2027-03-29"] }))).unwrap();
    for (from, span, expected) in [
        ("2027-01-05T15:15:00+01:00", "3h", "2027-01-06T10:15:00+01:00"),
        ("2027-01-05T09:00:00+01:00", "8h", "2027-01-05T17:00:00+01:00"),
        ("2027-01-09T12:00:00+01:00", "1m", "2027-01-11T09:01:00+01:00"),
        ("2027-01-09T12:00:00+01:00", "0s", "2027-01-09T12:00:00+01:00"),
        ("2027-01-05T15:15:00+01:00", "24h", "2027-01-08T15:15:00+01:00"),
        // Over a weekend with a clock change, and Easter Monday.
        ("2027-03-26T15:15:00+01:00", "1d", "2027-03-30T15:15:00+02:00"),
    ] {
        assert_eq!(
            paris.add(from.parse().unwrap(), span.parse().unwrap()),
            expected.parse::<DateTime<Utc>>().unwrap(),
            "{from} + {span}"
        );
    }
    assert_eq!(paris.instant("2027-07-01".parse().unwrap()).to_rfc3339(), "2027-06-30T22:00:00+00:00");
    assert_eq!(Calendar::default().add(DateTime::UNIX_EPOCH, "1d 1h".parse().unwrap()).timestamp(), 90_000);
}

fn any_rule(random: &mut fastrand::Rng, hours: &[&str]) -> CalendarRule {
    let zones = [
        "Europe/Paris",
        "America/New_York",
        "Australia/Lord_Howe",
        "America/Santiago",
        "Asia/Kathmandu",
        "Africa/Cairo",
    ];
    let holidays: Vec<String> =
        (0..20).map(|_| format!("2027-{:02}-{:02}", random.u8(3..12), random.u8(1..29))).collect();
    let (zone, days, hours) =
        (random.choice(zones), random.choice(["Mon-Fri", "Sun-Thu", "Mon-Sun", "Sun"]), random.choice(hours));
    rule(json!({ "zone": zone, "days": days, "hours": hours, "holidays": holidays }))
}

fn any_start(random: &mut fastrand::Rng) -> DateTime<Utc> {
    let before_a_change =
        random.choice(["03-11", "03-25", "04-01", "04-27", "09-02", "10-01", "10-28", "11-04"]).unwrap();
    format!("2027-{before_a_change}T00:00:00Z").parse::<DateTime<Utc>>().unwrap()
        + TimeDelta::minutes(random.i64(0..5000))
}

#[test]
fn a_sum_is_what_counting_each_minute_gives() {
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..150 {
        let rule = any_rule(&mut random, &["09:00-17:00", "08:30-12:00, 13:15-18:00", "00:00-24:00"]);
        let (zone, from, count) =
            (Zone::named(&rule.zone).unwrap(), any_start(&mut random), random.usize(1..1500));
        let is_working = |minute: &DateTime<Utc>| {
            let local = zone.local(*minute);
            let is_in_hours = rule
                .hours
                .parts()
                .iter()
                .any(|(from, to)| (*from..*to).contains(&local.num_seconds_from_midnight()));
            is_in_hours
                && rule.days.has(local.weekday())
                && rule.holidays.iter().all(|day| day.0 != local.date_naive())
        };
        let last =
            (0..).map(|minute| from + TimeDelta::minutes(minute)).filter(is_working).nth(count - 1).unwrap();
        assert_eq!(
            Calendar::new(&rule).unwrap().add(from, minutes(count as u64)),
            last + TimeDelta::minutes(1),
            "{rule:?} {from} + {count}"
        );
    }
}

#[test]
fn sums_add_up_and_keep_their_order_even_with_hours_inside_a_clock_change() {
    let mut random = fastrand::Rng::with_seed(8);
    for _ in 0..1000 {
        let rule = any_rule(
            &mut random,
            &["02:30-03:15", "01:30-02:30, 02:45-04:00", "00:30-01:00, 23:30-24:00", "09:00-17:00"],
        );
        let (calendar, from, first, second) =
            (Calendar::new(&rule).unwrap(), any_start(&mut random), random.u64(0..600), random.u64(1..600));
        let (half_way, end) =
            (calendar.add(from, minutes(first)), calendar.add(from, minutes(first + second)));
        assert_eq!(calendar.add(half_way, minutes(second)), end, "{rule:?} {from} + {first} + {second}");
        assert!(
            from <= half_way && half_way < end && end - from >= TimeDelta::minutes((first + second) as i64)
        );
        assert!(calendar.add(from + TimeDelta::minutes(random.i64(0..3000)), minutes(first + second)) >= end);
    }
}
