//! The history of processed items, and log lines.

use backroom_engine::{ActivityResult, Attempt};
use backroom_model::operations::ListHistory;
use backroom_testkit::{TestDatabase, until};

use crate::support::*;

#[tokio::test]
async fn processed_items_are_found_by_id_or_key_and_paged() {
    let db =
        TestDatabase::with_sql(&format!("{RECORD}; select pg_sleep(0.02) where $1 ->> 'n' = '1'"), "").await;
    db.queue_numbered(300, 3).await;
    let _node = db.node().name("north").start().await.unwrap();
    db.until_drained().await;
    let first = history(&db, ListHistory { id: Some(1), ..Default::default() }).await.items;
    assert!(
        matches!(&first[..], [item] if item.node == "north" && item.seconds >= 0.02 && item.key.as_deref() == Some("k1"))
    );

    let by_key =
        |cursor| ListHistory { key: Some("k0".into()), limit: Some(60), cursor, ..Default::default() };
    let newer = history(&db, by_key(None)).await;
    let older = history(&db, by_key(newer.next)).await;
    let ids: Vec<i64> = newer.items.iter().chain(&older.items).map(|item| item.id).collect();
    assert_eq!((ids, older.next), ((1..=100).rev().map(|n| n * 3).collect(), None));
}

#[tokio::test]
async fn it_is_bounded_by_count_and_by_age() {
    let db = TestDatabase::with_sql(RECORD, "history_items = 5").await;
    let _node = db.node().start().await.unwrap();
    for _ in 0..3 {
        db.queue_numbered(10, 0).await;
        db.until_drained().await;
        db.until_count("backroom.ended_batches", 0).await;
    }
    let kept = history(&db, ListHistory::default()).await.items;
    assert!((5..=20).contains(&kept.len()) && kept.iter().all(|item| item.id > 10), "{kept:?}");

    let db = TestDatabase::with_sql(RECORD, "history_age = '100ms'").await;
    let _node = db.node().start().await.unwrap();
    queue(&db, "1", None).await;
    until("it has gone", async || db.count("seen").await == 1 && db.count("backroom.history").await == 0)
        .await;
}

#[tokio::test]
async fn log_lines_stay_with_their_item_even_through_a_rollback() {
    async fn note(order: serde_json::Value, mut attempt: Attempt) -> ActivityResult {
        attempt.log(format!("order {}", order["n"]));
        if order["n"] == 200 { Err("no".into()) } else { Ok(()) }
    }
    let in_sql = TestDatabase::with_sql("select note(($1 ->> 'n')::int)", "max_attempts = 1").await;
    in_sql.run("create function note(n int) returns int language plpgsql as $$ begin raise notice 'order %', n; return 1 / (n - 200); end $$").await;
    let in_rust = TestDatabase::with_rust("max_attempts = 1").await;
    let _nodes =
        (in_sql.node().start().await.unwrap(), in_rust.node().activity("a", note).start().await.unwrap());
    for db in [&in_sql, &in_rust] {
        db.queue_numbered(200, 0).await;
        assert_eq!(broken_item(db, 200).await.history[0].log, ["order 200"]);
        db.until_count("backroom.items", 1).await;
        for item in history(db, ListHistory { limit: Some(1000), ..Default::default() }).await.items {
            assert_eq!(item.log, [format!("order {}", item.id)]);
        }
    }
}
