//! Running now, cancelling, disabling and dropping.

use backroom_engine::ErrorKind;
use backroom_engine::store::single_rules;

use super::*;
use RunStatus::*;

#[tokio::test]
async fn run_now_works_while_disabled_and_says_why_when_it_cannot() {
    let (db, gate) = gated(&format!("{EACH_SECOND}\nenabled = false")).await;
    let _without_the_activity = node(&db, "x").await;
    assert!(try_run_now(&db).await.unwrap_err().message.contains("no working BackgroundProcessing node"));
    let _node = gate.on(db.node().name("y")).start().await.unwrap();
    let id = run_now(&db).await;
    assert!(try_run_now(&db).await.unwrap_err().message.contains("an earlier run has not ended"));
    gate.open();
    let run = until_status(&db, id, Succeeded).await;
    assert_eq!(
        (run.started_by.as_deref(), run.node.as_deref(), runs(&db).await.len()),
        (Some("cli:test"), Some("y"), 1)
    );
}

#[tokio::test]
async fn cancelling_ends_a_waiting_run_and_stops_a_running_one() {
    let (db, gate) = gated(&format!("{FAR_OFF}\noverlap = 'wait'\nmax_attempts = 5")).await;
    let _node = gate.on(db.node()).start().await.unwrap();
    let [first, second, third] = [run_now(&db).await, run_now(&db).await, run_now(&db).await];
    gate.until_held(1).await;
    for id in [second, first] {
        assert_eq!(cancel(&db, Some(id)).await.unwrap(), [id]);
        assert_eq!(error(&until_status(&db, id, Cancelled).await), "an operator cancelled it");
    }
    gate.until_held(2).await;
    assert_eq!(cancel(&db, None).await.unwrap(), [third]);
    until_status(&db, third, Cancelled).await;
    assert_eq!(cancel(&db, None).await.unwrap_err().kind, ErrorKind::NotFound);
    assert_eq!(db.count("backroom.schedulers where failures > 0").await, 0);
}

#[tokio::test]
async fn disabling_skips_the_runs_that_wait_and_lets_the_one_that_started_go_on() {
    let (db, gate) = gated(&format!("{EACH_SECOND}\noverlap = 'wait'")).await;
    let _node = gate.on(db.node()).start().await.unwrap();
    gate.until_held(1).await;
    until_at_least(&db, "backroom.runs where status = 'waiting'", 1).await;
    set_enabled(&db, false).await;
    gate.open();
    until_ended(&db).await;
    assert_eq!(
        (error(&runs(&db).await.pop().unwrap()), db.count("seen").await),
        ("the scheduler was disabled", 1)
    );
}

#[tokio::test]
async fn a_dropped_scheduler_retries_nothing_and_is_forgotten_after_a_week() {
    let (db, gate) = gated(&format!("{FAR_OFF}\nmax_attempts = 5\ninitial_delay = '1h'")).await;
    let _node = gate.on(db.node()).start().await.unwrap();
    run_now(&db).await;
    gate.until_held(1).await;
    single_rules::drop_rule(&mut *db.connection().await, RuleKind::JobScheduler, "j").await.unwrap();
    db.run("drop table seen").await;
    gate.open();
    db.until_count("backroom.runs where status = 'failed'", 1).await;
    assert_eq!(try_run_now(&db).await.unwrap_err().kind, ErrorKind::NotFound);
    db.run("update backroom.schedulers set planned_up_to = now() - interval '8 days'").await;
    db.until_count("backroom.runs", 0).await;
}
