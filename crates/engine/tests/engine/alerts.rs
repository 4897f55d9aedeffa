//! Each kind of alert is raised, and clears by itself.

use backroom_engine::store::{alerts, nodes, processors};
use backroom_model::operations::SetAlertThreshold;
use backroom_model::{AlertKind, BulkVerb, ItemState};
use backroom_testkit::{TestDatabase, until, until_equal};

use crate::support::*;

pub async fn set(db: &TestDatabase, kind: AlertKind, threshold: &str) {
    let request = SetAlertThreshold { kind, rule: None, enabled: None, threshold: Some(threshold.into()) };
    alerts::set_threshold(&mut *db.connection().await, &request).await.unwrap();
}

async fn message(db: &TestDatabase, kind: AlertKind) -> Option<String> {
    let open = nodes::overview(&mut *db.connection().await).await.unwrap().alerts;
    open.into_iter().find(|alert| alert.kind == kind).map(|alert| alert.message)
}

pub async fn until_raised(db: &TestDatabase, kind: AlertKind, words: &str) {
    let expected = Some(words.to_owned());
    let found = |text: String| if text.contains(words) { words.to_owned() } else { text };
    until_equal(kind.as_str(), expected, async || message(db, kind).await.map(found)).await;
}

pub async fn until_cleared(db: &TestDatabase, kind: AlertKind) {
    until_equal(kind.as_str(), None, async || message(db, kind).await).await;
}

#[tokio::test]
async fn a_slow_item_and_a_backlog_that_is_old_and_growing() {
    let (db, gate) = (TestDatabase::with_rust("threads = 1").await, Gate::default());
    let kinds = [AlertKind::SlowItem, AlertKind::OldBacklog, AlertKind::GrowingBacklog];
    set(&db, AlertKind::SlowItem, "1s").await;
    set(&db, AlertKind::OldBacklog, "1s").await;
    queue(&db, r#"{"hold": true}"#, None).await;
    db.queue_numbered(199, 0).await;
    db.run(
        "insert into backroom.measurements
         select 1, 10, backroom.period_of(now()) - ago * interval '10s', 0, 0, 0, 0, 100 - ago, 0 from generate_series(1, 70) ago",
    )
    .await;
    let _node = gate.on(db.node()).start().await.unwrap();
    for (kind, words) in kinds.into_iter().zip(["Item 1 of \"p\"", "has waited", "to 200 items"]) {
        until_raised(&db, kind, words).await;
    }
    gate.open();
    for kind in kinds {
        until_cleared(&db, kind).await;
    }
}

#[tokio::test]
async fn a_new_cause_and_a_rising_broken_count() {
    let db = TestDatabase::with_sql("select 1 / 0", "max_attempts = 1").await;
    db.queue_numbered(25, 0).await;
    let _node = db.node().start().await.unwrap();
    until_raised(&db, AlertKind::NewCause, "25 items broke in \"p\": division by zero").await;
    until_raised(&db, AlertKind::RisingBroken, "25 items").await;

    let kind = AlertKind::RisingBroken;
    let off = SetAlertThreshold { kind, rule: Some("p".into()), enabled: Some(false), threshold: None };
    alerts::set_threshold(&mut *db.connection().await, &off).await.unwrap();
    until_cleared(&db, kind).await;
    act(&db, on_all(BulkVerb::Remove, ItemState::Broken)).await;
    until_cleared(&db, AlertKind::NewCause).await;
}

#[tokio::test]
async fn a_processor_left_stopped_comes_back_as_the_same_alert() {
    let db = TestDatabase::with_sql(RECORD, "").await;
    set(&db, AlertKind::LeftStopped, "2s").await;
    let _node = db.node().start().await.unwrap();
    for stop in [true, false, true] {
        processors::set_stopped(&mut *db.connection().await, "p", None, stop).await.unwrap();
        match stop {
            true => until_raised(&db, AlertKind::LeftStopped, "has been stopped").await,
            false => until_cleared(&db, AlertKind::LeftStopped).await,
        }
    }
    assert_eq!(db.count("backroom.alert_notices").await, 1);
}

#[tokio::test]
async fn a_lost_node_and_no_node_for_a_rule() {
    let db = TestDatabase::with_sql(RECORD, "node_type = 'Far'").await;
    set(&db, AlertKind::NoNode, "1s").await;
    db.run("insert into backroom.nodes (name, node_types, connection_name, expires_at) values ('far', '{Far}', 'far', now())").await;
    let _node = db.node().start().await.unwrap();
    until_raised(&db, AlertKind::LostNode, "Node \"far\" (Far)").await;
    until_raised(&db, AlertKind::NoNode, "No Far node").await;
    let _replacement = db.node().node_types(["Far"]).start().await.unwrap();
    until_cleared(&db, AlertKind::LostNode).await;
    until_cleared(&db, AlertKind::NoNode).await;
}

#[tokio::test]
async fn an_outage() {
    let db = TestDatabase::with_sql("select call()", "pause_on_outage = true").await;
    let call = async |body| {
        db.run(&format!(
            "create or replace function call() returns void language plpgsql as $$ begin {body} end $$"
        ))
        .await
    };
    call("raise 'no route' using errcode = '08001';").await;
    set(&db, AlertKind::Outage, "1s").await;
    db.queue_numbered(20, 0).await;
    let _node = db.node().start().await.unwrap();
    until_raised(&db, AlertKind::Outage, "no route").await;
    call("").await;
    until_cleared(&db, AlertKind::Outage).await;
}

#[tokio::test]
async fn an_old_transaction_is_named() {
    let db = TestDatabase::with_sql(RECORD, "").await;
    set(&db, AlertKind::OldTransaction, "1s").await;
    let _node = db.node().start().await.unwrap();
    let mut open = db.pool().begin().await.unwrap();
    sqlx::raw_sql("set local application_name = 'report'; select pg_current_xact_id()")
        .execute(&mut *open)
        .await
        .unwrap();
    until_raised(&db, AlertKind::OldTransaction, &format!("role \"{}\", application \"report\"", db.name))
        .await;
    open.rollback().await.unwrap();
    until_cleared(&db, AlertKind::OldTransaction).await;
}

#[tokio::test]
async fn no_threshold_that_is_accepted_stops_the_survey() {
    let db = TestDatabase::with_sql("select 1 / 0", "max_attempts = 1").await;
    db.queue_numbered(200, 0).await;
    db.run(
        "select backroom.cancel_items(1, '{1}'); insert into backroom.lost_nodes values ('n', '{}', now(), now())",
    )
    .await;
    db.run(STAND_IN_OWNER).await;
    for threshold in ["0s", "1ms", "366days", "4294967295"] {
        for kind in AlertKind::ALL {
            let request =
                SetAlertThreshold { kind, rule: None, enabled: None, threshold: Some(threshold.into()) };
            drop(alerts::set_threshold(&mut *db.connection().await, &request).await);
        }
        db.run("select backroom.roll_up(), backroom.survey()").await;
    }
    until("they are listed", async || {
        alerts::list_thresholds(&mut *db.connection().await, &Default::default()).await.is_ok()
    })
    .await;
}
