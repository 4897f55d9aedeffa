//! What is known of one item: what queued it, and its attempts.

use backroom_engine::store::items;
use backroom_engine::{ActivityResult, Attempt, ErrorKind, NewItem, enqueue};
use backroom_model::operations::GetItem;
use backroom_testkit::TestDatabase;

use crate::support::*;

#[tokio::test]
async fn an_item_knows_the_role_or_the_item_that_queued_it() {
    async fn pass_on(payload: serde_json::Value, mut attempt: Attempt) -> ActivityResult {
        enqueue(attempt.transaction().await, "q", NewItem::new(&payload)?).await?;
        Ok(())
    }
    let idle = "threads = 1\n[queue_processor.q]\nactivity = 'a'\nenabled = false";
    let in_sql = TestDatabase::with_sql("select backroom.enqueue('q', $1)", idle).await;
    let in_rust = TestDatabase::with_rust(idle).await;
    for db in [&in_sql, &in_rust] {
        db.queue_numbered(200, 0).await;
        let origin = details(db, 1).await.item.unwrap().origin.unwrap();
        assert!(origin.starts_with(&format!("role:{}", db.name)), "{origin}");
    }
    let _nodes =
        (in_sql.node().start().await.unwrap(), in_rust.node().activity("a", pass_on).start().await.unwrap());
    for db in [&in_sql, &in_rust] {
        db.until_count("backroom.ready_items where origin = 'item:p/' || (payload ->> 'n')", 200).await;
    }
    assert!(
        in_sql.count("backroom.history where cardinality(ids) > 1").await > 0,
        "none shared a transaction"
    );
}

#[tokio::test]
async fn a_processed_item_keeps_its_failed_attempts() {
    async fn third_time(_: serde_json::Value, mut attempt: Attempt) -> ActivityResult {
        attempt.log(format!("try {}", attempt.number()));
        if attempt.number() < 3 { Err("not yet".into()) } else { Ok(()) }
    }
    let db = TestDatabase::with_rust("initial_delay = '0s'").await;
    let id = queue(&db, "{}", Some("k")).await;
    let _node = db.node().activity("a", third_time).start().await.unwrap();
    db.until_drained().await;
    let known = details(&db, id).await;
    assert_eq!((known.item, known.processed.unwrap().log), (None, vec!["try 3".to_owned()]));
    assert_eq!(Vec::from_iter(known.history.iter().map(|failed| &*failed.log[0])), ["try 2", "try 1"]);
    for id in [0, -1, 99, i64::MAX, i64::MIN] {
        let missing = items::get(&mut *db.connection().await, &GetItem { processor: "p".into(), id }).await;
        assert_eq!(missing.unwrap_err().kind, ErrorKind::NotFound);
    }
}
