//! Schedulers in rules files, and overrides of them.

use backroom_engine::store::rules::export;
use backroom_engine::{parse_rules, write_rules};
use serde_json::{Value, json};

use super::*;

#[tokio::test]
async fn dates_and_times_need_no_quotes_and_an_export_applies_as_no_change() {
    let keys = "parameters = { days = 7, to = ['a'] }\ntimeout = '90s'
        [job_scheduler.j.schedule]\nfrequency = 'Monthly'\nnth_weekday = { n = 2, weekday = 'sunday' }
        local_time = 02:30:00\nzone = 'america/new_york'\nstart_date = 2030-01-31";
    let db = with(NOTE_DUE, keys).await;
    assert_eq!(
        schedulers::get(&mut *db.connection().await, "j").await.unwrap().rule["schedule"],
        json!({
            "frequency": "monthly", "nth_weekday": {"n": 2, "weekday": "SU"}, "local_time": "02:30",
            "zone": "America/New_York", "start_date": "2030-01-31",
        })
    );
    let exported =
        write_rules(&export(&mut *db.connection().await, &Default::default()).await.unwrap()).unwrap();
    for same in [exported, rules(NOTE_DUE, keys)] {
        assert_eq!(db.apply(&same).await, [""; 0]);
    }
}

#[test]
fn errors_name_the_file_the_line_and_the_field() {
    for (keys, expected) in [
        (
            "schedule = { frequency = 'daily', local_time = '25:00' }",
            "jobs.toml:5: local_time: \"25:00\" will not do",
        ),
        (
            "schedule = { cron = '@daily', zon = 'UTC' }",
            "jobs.toml:5: unknown key \"zon\". Did you mean \"zone\"?",
        ),
        ("schedule = 'daily'", "jobs.toml:5: schedule: "),
        ("schedule.every = '1s'\noverlap = 'queue'", "jobs.toml:6: overlap: "),
        (
            "schedule = { cron = '@daily', zone = 'Pariss' }",
            "jobs.toml:5: job scheduler \"j\": schedule.zone: ",
        ),
        ("schedule.every = '0s'", "jobs.toml:3: job scheduler \"j\": schedule.every: "),
        (
            "schedule.every = '1s'\nparameters.from = 2030-01-01",
            "jobs.toml:3: job scheduler \"j\": parameters ",
        ),
        ("", "jobs.toml:3: job scheduler \"j\": schedule: give exactly one"),
    ] {
        let error = parse_rules(&rules(NOTE_DUE, keys), "jobs.toml").unwrap_err().message;
        assert!(error.starts_with(expected), "{error}");
    }
}

#[tokio::test]
async fn an_override_of_the_schedule_holds_until_it_is_reset() {
    let db = with(NOTE_DUE, FAR_OFF).await;
    let _node = node(&db, "x").await;
    let set = async |values: Value| {
        let (connection, values) = (&mut *db.connection().await, values.as_object().unwrap());
        overrides::override_rule(connection, RuleKind::JobScheduler, "j", values, (&None, None)).await
    };
    for wrong in [
        json!({"schedule": {"cron": "0 0 30 2 *"}}),
        json!({"timeout": "0s"}),
        json!({"threads": 1}),
        json!({"activity": "a"}),
    ] {
        assert!(set(wrong).await.is_err());
    }
    assert_eq!(set(json!({"schedule": {"every": "1s"}})).await.unwrap().overrides.len(), 1);
    until_at_least(&db, "seen", 1).await;
    overrides::reset(&mut *db.connection().await, RuleKind::JobScheduler, "j", Some(&["schedule".into()]))
        .await
        .unwrap();
    db.until_count("backroom.schedulers where next_due = '2900-01-01 00:00Z'", 1).await;
}

#[tokio::test]
async fn it_follows_its_activity_from_rust_to_sql() {
    let db = with("rust = true", EACH_SECOND).await;
    let _node = node(&db, "x").await;
    after_heartbeats(&db, 6).await;
    assert_eq!(db.count("backroom.runs").await, 0);
    db.apply(&format!("[activity.a]\n{NOTE_DUE}")).await;
    until_at_least(&db, "seen", 1).await;
}
