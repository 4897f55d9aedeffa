//! Runs whose node dies, freezes, shuts down or is drained.

use std::time::Duration;

use backroom_engine::store::nodes;

use super::*;
use RunStatus::*;

/// A node that claims a run and then says nothing. Returns the run.
async fn start_on_stand_in(db: &TestDatabase) -> i64 {
    let node: i64 = db
        .value("select backroom.join_cluster('gone', '{BackgroundProcessing}', '1h', '{}', '', true)")
        .await;
    let id = run_now(db).await;
    db.run(&format!("select backroom.claim_runs({node}, '{{}}', 1)")).await;
    id
}

const DIE: &str = "update backroom.nodes set expires_at = now() where name = 'gone'";

#[tokio::test]
async fn a_frozen_node_s_run_is_run_again_and_its_late_outcome_is_refused() {
    let db = with(NOTE_DUE, FAR_OFF).await;
    let id = start_on_stand_in(&db).await;
    let succeed = format!("select backroom.end_run({id}, 1, 'succeeded', null, '[]', null, false)");
    // It froze just before its commit, with the run locked.
    let mut frozen = db.pool().begin().await.unwrap();
    sqlx::raw_sql(sqlx::AssertSqlSafe(format!(
        "set local application_name = 'frozen'; insert into seen default values; {succeed}"
    )))
    .execute(&mut *frozen)
    .await
    .unwrap();
    db.run(&format!("update backroom.nodes set connection_name = 'frozen'; {DIE}")).await;
    let _node = node(&db, "x").await;
    let run = until_status(&db, id, Succeeded).await;
    assert_eq!(run.history[0].error, "node \"gone\" went away during the run");
    assert!(frozen.commit().await.is_err() && !db.value::<bool>(&succeed).await);
    assert_eq!(db.count("seen").await, 1);
}

#[tokio::test]
async fn a_run_is_lost_with_the_one_node_that_it_was_for_or_with_its_third() {
    for (keys, losses) in [("runs_on = 'all'", 0), ("", 2)] {
        let db = with(NOTE_DUE, &format!("{FAR_OFF}\n{keys}")).await;
        let id = start_on_stand_in(&db).await;
        db.run(&format!("update backroom.runs set losses = {losses}; {DIE}")).await;
        let _node = node(&db, "x").await;
        assert!(error(&until_status(&db, id, Lost).await).contains("went away"));
    }
}

#[tokio::test]
async fn a_node_that_was_taken_for_dead_has_its_effect_once() {
    let (db, gate) = gated(FAR_OFF).await;
    let _node = gate.on(db.node()).start().await.unwrap();
    let id = run_now(&db).await;
    gate.until_held(1).await;
    db.run("delete from backroom.nodes").await;
    gate.until_held(2).await;
    gate.open();
    assert_eq!((until_status(&db, id, Succeeded).await.history.len(), db.count("seen").await), (1, 1));
}

#[tokio::test]
async fn shutdown_waits_for_a_run_that_has_no_time_out() {
    let (db, gate) = gated(FAR_OFF).await;
    let node = gate.on(db.node()).start().await.unwrap();
    let id = run_now(&db).await;
    gate.until_held(1).await;
    let shutdown = tokio::spawn(node.shutdown());
    after_heartbeats(&db, 12).await;
    gate.open();
    shutdown.await.unwrap();
    assert!(until_status(&db, id, Succeeded).await.history.is_empty());
}

#[tokio::test]
async fn a_run_that_outlasts_the_grace_time_goes_to_another_node_without_an_attempt() {
    let (db, gate) = gated(FAR_OFF).await;
    let leaving = gate.on(db.node().grace(Duration::from_millis(50))).start().await.unwrap();
    let id = run_now(&db).await;
    gate.until_held(1).await;
    leaving.shutdown().await;
    gate.open();
    let _node = gate.on(db.node()).start().await.unwrap();
    until_status(&db, id, Succeeded).await;
    assert_eq!((db.count("backroom.runs where attempts = 0").await, db.count("seen").await), (1, 1));
}

#[tokio::test]
async fn a_drained_node_finishes_its_run_and_starts_no_more() {
    for (runs_on, status, on) in [("one", Succeeded, "y"), ("all", Missed, "x")] {
        let (db, gate) = gated(&format!("{FAR_OFF}\noverlap = 'wait'\nruns_on = '{runs_on}'")).await;
        let _x = gate.on(db.node().name("x")).start().await.unwrap();
        let [first, second] = [run_now(&db).await, run_now(&db).await];
        gate.until_held(1).await;
        nodes::set_drained(&mut *db.connection().await, "x", true).await.unwrap();
        let listed =
            nodes::list(&mut *db.connection().await, &Default::default()).await.unwrap().items.remove(0);
        assert_eq!((listed.state, listed.runs[0].id), (backroom_model::NodeState::Draining, first));
        let _y = gate.on(db.node().name("y")).start().await.unwrap();
        gate.open();
        assert_eq!(until_status(&db, first, Succeeded).await.node.as_deref(), Some("x"));
        assert_eq!(until_status(&db, second, status).await.node.as_deref(), Some(on));
    }
}
