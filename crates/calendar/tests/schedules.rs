//! Due times, against public samples, clock changes and a slow reference.

use std::io::Write;

use backroom_calendar::Timetable;
use backroom_model::Schedule;
use chrono::{DateTime, TimeDelta, Timelike, Utc};
use serde_json::{Value, json};

fn read(schedule: Value) -> Result<Timetable, String> {
    let schedule: Schedule = serde_json::from_value(schedule).map_err(|cause| cause.to_string())?;
    Timetable::checked(&schedule).map_err(|error| error.message)
}

/// The next runs on the local clock, with a star on those that are moved.
fn local(schedule: Value, after: &str, count: usize) -> Vec<String> {
    let timetable = read(schedule).unwrap();
    let show = |due: backroom_calendar::Due| {
        format!(
            "{}{}",
            &timetable.zone().local(due.at).to_rfc3339()[5..],
            if due.is_moved { "*" } else { "" }
        )
    };
    timetable.after(after.parse().unwrap()).take(count).map(show).collect()
}

#[test]
fn the_samples_match() {
    let Ok(text) = std::fs::read_to_string(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../../shared/samples/schedules.json"
    )) else {
        // Unlike `eprintln!`, this shows when the test passes.
        return std::io::stderr().write_all(b"skipped: the sample schedules are not here\n").unwrap();
    };
    let samples: Value = text.parse().unwrap();
    let cases = samples["cases"].as_array().unwrap();
    assert!(!cases.is_empty());
    for case in cases {
        let timetable = read(case["schedule"].clone()).unwrap();
        let runs: Vec<_> = timetable
            .after(case["after"].as_str().unwrap().parse().unwrap())
            .take(6)
            .map(|due| due.at)
            .collect();
        assert_eq!(json!(runs), case["expected"], "{}: {timetable}", case["id"]);
    }
}

#[test]
fn a_skipped_time_runs_once_and_later() {
    let (zone, eve) = ("America/New_York", "2027-03-13T12:00:00Z");
    for schedule in [
        json!({"frequency": "daily", "local_time": "02:30", "zone": zone}),
        json!({"cron": "30 2 * * *", "zone": zone}),
    ] {
        assert_eq!(local(schedule, eve, 2), ["03-14T03:30:00-04:00*", "03-15T02:30:00-04:00"]);
    }
    assert_eq!(
        local(json!({"cron": "10,30 2,3 * * *", "zone": zone}), eve, 3),
        ["03-14T03:10:00-04:00", "03-14T03:30:00-04:00", "03-15T02:10:00-04:00"]
    );
    assert_eq!(
        local(json!({"frequency": "daily", "local_time": "03:10", "zone": zone}), eve, 1),
        ["03-14T03:10:00-04:00"]
    );
}

#[test]
fn a_repeated_hour_runs_a_fixed_time_once_and_a_frequent_one_throughout() {
    let (zone, eve) = ("America/New_York", "2027-11-07T04:00:00Z");
    for schedule in [
        json!({"frequency": "daily", "local_time": "01:30", "zone": zone}),
        json!({"cron": "30 1 * * *", "zone": zone}),
    ] {
        assert_eq!(local(schedule, eve, 2), ["11-07T01:30:00-04:00", "11-08T01:30:00-05:00"]);
    }
    for schedule in [json!({"cron": "* * * * *", "zone": zone}), json!({"every": "1m"})] {
        let start: DateTime<Utc> = eve.parse().unwrap();
        assert!(
            read(schedule)
                .unwrap()
                .after(start)
                .zip(1..300)
                .all(|(due, minutes)| due.at == start + TimeDelta::minutes(minutes))
        );
    }
}

#[test]
fn a_short_month_is_clamped_and_dates_bound_every_kind() {
    let month_end = json!({"frequency": "monthly", "day_of_month": 31, "local_time": "9:00"});
    assert_eq!(local(month_end, "2027-02-01T00:00:00Z", 2), ["02-28T09:00:00+00:00", "03-31T09:00:00+00:00"]);
    for mut schedule in [
        json!({"every": "1d"}),
        json!({"cron": "@daily"}),
        json!({"frequency": "daily", "local_time": "0:00"}),
    ] {
        for (field, value) in
            [("zone", "asia/tokyo"), ("start_date", "2030-05-01"), ("end_date", "2030-05-02")]
        {
            schedule[field] = value.into();
        }
        assert_eq!(
            local(schedule, "2027-01-01T00:00:00Z", 5),
            ["05-01T00:00:00+09:00", "05-02T00:00:00+09:00"]
        );
    }
}

#[test]
fn cron_takes_whole_names() {
    let runs = local(json!({"cron": "0 9 * March sunday,Monday"}), "2027-01-01T00:00:00Z", 3);
    assert_eq!(runs, ["03-01T09:00:00+00:00", "03-07T09:00:00+00:00", "03-08T09:00:00+00:00"]);
}

#[test]
fn what_people_type_is_understood_and_said_back() {
    for (schedule, words) in [
        (
            json!({"frequency": "Weekly", "weekdays": ["sunday", "MON", "Thurs"], "local_time": "9:00", "zone": "europe/paris"}),
            "Every Monday, Thursday and Sunday at 09:00 (Europe/Paris)",
        ),
        (
            json!({"frequency": "daily", "weekdays": "mon-fri", "local_time": "5:30 PM", "zone": "america/new york"}),
            "Every weekday at 17:30 (America/New_York)",
        ),
        (
            json!({"frequency": "monthly", "interval": "3", "day_of_month": "last", "local_time": "12am"}),
            "Every 3 months on the last day at 00:00 (UTC)",
        ),
        (
            json!({"frequency": "yearly", "month": "nov", "nth_weekday": {"n": "fourth", "weekday": "TH"}, "local_time": "06:00:30"}),
            "Every year on the fourth Thursday of November at 06:00:30 (UTC)",
        ),
        (json!({"every": "1d", "zone": "Europe/Paris"}), "Every day at 00:00 (UTC)"),
        (json!({"frequency": "start-up"}), "At start-up"),
        (json!({"every": "90s", "end_date": "2020-01-01"}), "Every 90 seconds, until 2020-01-01"),
    ] {
        let timetable = read(schedule).unwrap();
        assert_eq!(timetable.to_string(), words);
        assert_eq!(read(json!(timetable.schedule())).unwrap().schedule(), timetable.schedule());
    }
}

#[test]
fn what_cannot_work_is_refused_by_field() {
    let at_nine = |mut schedule: Value| {
        schedule["local_time"] = "09:00".into();
        schedule
    };
    for (schedule, cause) in [
        (
            json!({"cron": "@daily", "zone": "Europe/Pari"}),
            "schedule.zone: there is no zone named \"Europe/Pari\". Did you mean \"Europe/Paris\"?",
        ),
        (json!({"cron": "@daily", "zone": "berlin"}), "Did you mean \"Europe/Berlin\"?"),
        (
            at_nine(json!({"frequency": "yearly", "month": 2, "day_of_month": 30})),
            "schedule.day_of_month: there is no 30 February",
        ),
        (json!({"cron": "0 0 30 2 *"}), "schedule.cron: it never runs"),
        (json!({"cron": "0-99999999999 * * * *"}), "schedule.cron:"),
        (json!({"cron": "*/0 * * * *"}), "schedule.cron:"),
        (json!({"cron": "*/90 * * * *"}), "schedule.cron: the minute's step is 90"),
        (json!({"cron": "@daily", "zone": "PST"}), "Use a name such as"),
        (json!("0 9 * * *"), "{ cron = "),
        (json!({"every": "0s"}), "schedule.every:"),
        (at_nine(json!({"frequency": "daily", "interval": 0})), "interval is a whole number from 1"),
        (at_nine(json!({"frequency": "daily", "interval": 7, "weekdays": ["TU"]})), "it never runs"),
        (
            at_nine(
                json!({"frequency": "weekly", "weekdays": ["MO"], "start_date": "2030-01-01", "end_date": "2030-01-03"}),
            ),
            "schedule.end_date: it never runs",
        ),
        (
            at_nine(json!({"frequency": "daily", "day_of_month": 3})),
            "schedule.day_of_month: a daily schedule does not take it",
        ),
        (json!({"frequency": "daily", "local_time": "25:00"}), "local_time is"),
        (json!({"frequency": "daily", "every": "1h"}), "exactly one of"),
    ] {
        let error = read(schedule).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn frequent_crons_agree_with_looking_at_the_clock_each_minute() {
    let mut random = fastrand::Rng::with_seed(5);
    let changes = [
        ("Europe/Berlin", "2027-03-28"),
        ("Europe/Berlin", "2027-10-31"),
        ("Australia/Lord_Howe", "2027-10-03"),
        ("America/Havana", "2027-11-07"),
    ];
    for (zone, date) in changes.into_iter().cycle().take(40) {
        let (step, hours) = (random.u32(1..40), [random.u32(0..4), random.u32(0..24)]);
        let timetable =
            read(json!({"cron": format!("*/{step} {},{} * * *", hours[0], hours[1]), "zone": zone})).unwrap();
        let start = format!("{date}T00:00:00Z").parse::<DateTime<Utc>>().unwrap()
            - TimeDelta::minutes(random.i64(0..2000));
        let minutes = (1..=3000).map(|minutes| start + TimeDelta::minutes(minutes));
        let expected: Vec<_> = minutes
            .filter(|at| {
                hours.contains(&timetable.zone().local(*at).hour())
                    && timetable.zone().local(*at).minute().is_multiple_of(step)
            })
            .collect();
        assert_eq!(
            Vec::from_iter(timetable.after(start).take(expected.len()).map(|due| due.at)),
            expected,
            "{timetable} after {start}"
        );
        let most = random.usize(1..9);
        assert_eq!(
            timetable.last(most, start, start + TimeDelta::minutes(3000)),
            expected[expected.len().saturating_sub(most)..]
        );
    }
}
