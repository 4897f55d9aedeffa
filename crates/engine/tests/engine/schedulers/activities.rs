//! What a run's activity is told, and how it can end.

use axum::http::HeaderMap;
use backroom_engine::store::traces;
use backroom_engine::{ActivityResult, Attempt};
use backroom_model::AttemptOutcome;
use backroom_model::operations::{ListTraceEvents, StartTrace};
use chrono::{DateTime, Utc};
use serde_json::{Value, json};

use super::*;
use RunStatus::*;

/// Starts a node, and has it make one run.
async fn run_once(db: &TestDatabase, status: RunStatus) -> JobRun {
    let _node = node(db, "x").await;
    until_status(db, run_now(db).await, status).await
}

fn block(body: &str) -> String {
    format!("sql = '''do $$ begin {body} end $$\n'''")
}

#[tokio::test]
async fn a_failure_is_rolled_back_retried_and_traced() {
    let activity = block("insert into seen default values; raise notice 'so far'; perform 1 / 0;");
    let db = with(&activity, &format!("{FAR_OFF}\nmax_attempts = 3\ninitial_delay = '0s'")).await;
    let request = StartTrace { name: "job_scheduler/j".into(), ..Default::default() };
    let trace = traces::start(&mut *db.connection().await, &request, "cli:test").await.unwrap();
    let _node = node(&db, "x").await;
    let run = until_status(&db, run_now(&db).await, Failed).await;
    assert!(error(&run).contains("division by zero") && run.log[0].contains("so far"), "{run:?}");
    assert_eq!(Vec::from_iter(run.history.iter().map(|attempt| attempt.number)), [2, 1]);
    assert_eq!(db.count("seen").await, 0);

    db.until_count("backroom.trace_events", 3).await;
    let request = ListTraceEvents { id: trace.id, ..Default::default() };
    let mut events = traces::events(&mut *db.connection().await, &request).await.unwrap().items;
    events.sort_by_key(|event| event.attempt);
    assert_eq!(
        Vec::from_iter(events.iter().map(|event| (event.item, event.outcome))),
        [AttemptOutcome::Retrying, AttemptOutcome::Retrying, AttemptOutcome::Broken].map(|it| (run.id, it))
    );
}

#[tokio::test]
async fn the_retry_after_attempt_ten_thousand_waits_for_the_ceiling() {
    let db = with("sql = 'select 1 / 0'", &format!("{FAR_OFF}\nmax_attempts = 20000")).await;
    db.run("insert into backroom.runs (scheduler_id, due_at, target, status, start_after, attempts) values (1, now(), '', 'waiting', now(), 9999)").await;
    let _node = node(&db, "x").await;
    db.until_count("backroom.runs where attempts = 10000 and start_after - now() between '23h' and '24h'", 1)
        .await;
}

#[tokio::test]
async fn coming_back_later_uses_no_attempt() {
    let activity =
        block("if nextval('tries') < 3 then raise 'not yet' using errcode = 'BR002', hint = '1ms'; end if;");
    let db = with(&activity, FAR_OFF).await;
    db.run("create sequence tries").await;
    let run = run_once(&db, Succeeded).await;
    assert_eq!(
        Vec::from_iter(run.history.iter().map(|attempt| (attempt.number, &*attempt.error))),
        [(0, "not yet"); 2]
    );
}

#[tokio::test]
async fn a_lock_lets_one_run_in_at_a_time() {
    let keys = format!("{FAR_OFF}\noverlap = 'alongside'\nparameters.hold = true");
    let (db, gate) = (with("rust = true\nlock = 'ledger'", &keys).await, Gate::default());
    let _node = gate.on(db.node()).start().await.unwrap();
    run_now(&db).await;
    gate.until_held(1).await;
    let second = run_now(&db).await;
    db.until_count("backroom.runs where error like 'the lock \"ledger\" is held by %'", 1).await;
    assert_eq!(gate.held(), 1);
    gate.open();
    until_status(&db, second, Succeeded).await;
    db.until_count("backroom.locks", 0).await;
}

#[tokio::test]
async fn a_time_out_of_its_rule_or_its_activity_stops_it() {
    let slow = "sql = 'insert into seen (payload) select $1 from pg_sleep(600)'";
    for (own, rules) in [("timeout = '100ms'", ""), ("timeout = '1h'", "timeout = '100ms'")] {
        let db = with(&format!("{slow}\n{own}"), &format!("{FAR_OFF}\n{rules}")).await;
        assert_eq!(error(&run_once(&db, Failed).await), "it timed out after 100ms");
        db.until_count("pg_stat_activity where datname = current_database() and wait_event = 'PgSleep'", 0)
            .await;
    }
}

#[tokio::test]
async fn sql_gets_its_parameters_its_due_time_and_its_access_group() {
    let activity =
        "sql = 'insert into seen (payload) values (jsonb_build_array($1, current_user, backroom.due_at()))'";
    let db = TestDatabase::with_rules("").await;
    let group = format!("{}_app", db.name);
    db.apply(&rules(activity, &format!("{FAR_OFF}\nparameters.days = 7\naccess_group = '{group}'"))).await;
    assert!(error(&run_once(&db, Failed).await).contains("permission denied for table seen"));
    db.until_count("backroom.nodes", 0).await;
    db.run(&format!("grant insert on seen to {group}")).await;
    let run = run_once(&db, Succeeded).await;
    let told: (Value, String, DateTime<Utc>) =
        serde_json::from_value(db.value("select payload from seen").await).unwrap();
    assert_eq!(told, (json!({"days": 7}), group, run.due_at));
    assert!(db.value::<bool>("select backroom.due_at() is null").await);
}

#[tokio::test]
async fn rust_and_http_are_told_the_due_time() {
    async fn tell(parameters: Value, attempt: Attempt) -> ActivityResult {
        Err(format!("{parameters} {}", attempt.due_at().unwrap()).into())
    }
    let db = with("rust = true", &format!("{FAR_OFF}\nparameters.n = 1")).await;
    let rust = db.node().activity("a", tell).start().await.unwrap();
    let run = until_status(&db, run_now(&db).await, Failed).await;
    assert_eq!(error(&run), format!("{{\"n\":1}} {}", run.due_at));
    rust.shutdown().await;

    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    db.apply(&rules(&format!("http = 'http://{}/'", listener.local_addr().unwrap()), FAR_OFF)).await;
    let (sender, mut told) = tokio::sync::mpsc::unbounded_channel();
    let handler = async move |headers: HeaderMap| sender.send(headers["backroom-due-at"].clone()).unwrap();
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(handler)).into_future());
    let run = run_once(&db, Succeeded).await;
    assert_eq!(told.recv().await.unwrap().to_str().unwrap().parse(), Ok(run.due_at));
}

#[tokio::test]
async fn the_items_that_it_queues_name_it_as_their_origin() {
    let keys = format!("{FAR_OFF}\n[queue_processor.p]\nactivity = 'a'\nenabled = false");
    let db = with("sql = \"select backroom.enqueue('p', '{}')\"", &keys).await;
    let run = run_once(&db, Succeeded).await;
    assert_eq!(
        db.value::<String>("select origin from backroom.ready_items").await,
        format!("run:j/{}", run.id)
    );
}
