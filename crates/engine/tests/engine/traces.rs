//! Traces of attempts on every node.

use backroom_engine::store::traces;
use backroom_engine::{ActivityResult, Attempt};
use backroom_model::operations::{ExportTrace, ListTraceEvents, StartTrace};
use backroom_model::{AttemptOutcome, TraceEnd, TraceEvent};
use backroom_testkit::{TestDatabase, until};
use serde_json::Value;

use crate::support::*;

async fn start(db: &TestDatabase, request: StartTrace) -> i64 {
    let mut transaction = db.pool().begin().await.unwrap();
    let trace = traces::start(&mut transaction, &StartTrace { name: "p".into(), ..request }, "cli:test")
        .await
        .unwrap();
    transaction.commit().await.unwrap();
    trace.id
}

async fn events(db: &TestDatabase, id: i64, search: Option<&str>) -> Vec<TraceEvent> {
    let request =
        ListTraceEvents { id, search: search.map(Into::into), limit: Some(1000), ..Default::default() };
    traces::events(&mut *db.connection().await, &request).await.unwrap().items
}

#[tokio::test]
async fn events_come_from_every_node_with_their_steps_and_lines() {
    async fn charge(order: Value, mut attempt: Attempt) -> ActivityResult {
        attempt.step("Charge the card");
        attempt.log(format!("order {}", order["n"]));
        tokio::time::sleep(std::time::Duration::from_millis(5)).await;
        if order["n"] == 7 { Err("declined".into()) } else { Ok(()) }
    }
    let db = TestDatabase::with_rust("max_attempts = 2\ninitial_delay = '0s'\non_failure = 'continue'").await;
    let all = start(&db, StartTrace::default()).await;
    let one_key = start(&db, StartTrace { key: Some("k3".into()), ..Default::default() }).await;
    let failures = start(&db, StartTrace { failures_only: true, ..Default::default() }).await;
    let node = async |name| db.node().name(name).activity("a", charge).start().await.unwrap();
    let _nodes = (node("north").await, node("south").await);
    db.until_owners(2).await;
    db.queue_numbered(100, 50).await;
    db.until_count("backroom.trace_events", 101 + 2 + 2).await;

    assert!(
        !events(&db, all, Some("north")).await.is_empty()
            && !events(&db, all, Some("SOUTH")).await.is_empty()
    );
    assert_eq!(Vec::from_iter(events(&db, one_key, None).await.iter().map(|event| event.item)), [53, 3]);
    let mut failed = events(&db, failures, Some("declined")).await;
    failed.sort_by_key(|event| event.attempt);
    assert_eq!(
        Vec::from_iter(failed.iter().map(|event| event.outcome)),
        [AttemptOutcome::Retrying, AttemptOutcome::Broken]
    );
    let event = events(&db, all, Some("order 100")).await.remove(0);
    assert_eq!(
        Vec::from_iter(event.steps.iter().map(|step| &*step.name)),
        ["Rust function", "Charge the card", "Commit of its outcome"]
    );
    assert!(event.steps[1].seconds >= 0.005 && event.log[0].1 == "order 100", "{event:?}");

    assert_eq!(
        traces::stop(&mut *db.connection().await, all).await.unwrap().ended_by,
        Some(TraceEnd::Operator)
    );
    after_heartbeats(&db, 4).await;
    queue(&db, "{}", Some("k3")).await;
    db.until_count(&format!("backroom.trace_events where trace_id = {one_key}"), 3).await;
    let file =
        traces::export(&mut *db.connection().await, &ExportTrace { id: all, cursor: None }).await.unwrap();
    assert_eq!(file.text.lines().count(), 101);
}

#[tokio::test]
async fn a_trace_counts_what_it_leaves_out_and_ends_by_size_or_time() {
    let db = TestDatabase::with_sql(RECORD, "").await;
    let (id, nearly_full) =
        (start(&db, StartTrace::default()).await, start(&db, StartTrace::default()).await);
    db.run(&format!("update backroom.traces set events = 9990 where id = {nearly_full}")).await;
    db.queue_numbered(5000, 0).await;
    let _node = db.node().start().await.unwrap();
    let get = async |id| traces::get(&mut *db.connection().await, id).await.unwrap();
    db.until_count(&format!("backroom.traces where id = {id} and events + left_out = 5000"), 1).await;
    assert!(events(&db, id, None).await[0].steps.iter().any(|step| step.name == format!("SQL: {RECORD}")));
    let full = get(nearly_full).await;
    assert!(full.ended_by == Some(TraceEnd::Size) && full.events == 10_000 && full.left_out > 0, "{full:?}");

    let brief = start(&db, StartTrace { duration: "1s".parse().ok(), ..Default::default() }).await;
    until("it has ended", async || get(brief).await.ended_by == Some(TraceEnd::Time)).await;
}
