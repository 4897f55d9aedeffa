//! Items of one key run one at a time and in order, and no key delays another.

use backroom_engine::store::items;
use backroom_model::ItemState;
use backroom_model::operations::ListItems;
use backroom_testkit::TestDatabase;

use crate::support::*;

#[tokio::test]
async fn followers_say_what_blocks_them_and_run_in_order_after_a_requeue() {
    let db = TestDatabase::with_sql(RECORD_UNLESS_BAD, "max_attempts = 1").await;
    let node = db.node().start().await.unwrap();
    let head = queue(&db, r#"{"n": 1, "bad": true}"#, Some("k")).await;
    queue(&db, r#"{"n": 2}"#, Some("k")).await;
    queue(&db, r#"{"n": 0}"#, Some("other")).await;
    db.until_count("backroom.delayed_items", 1).await;
    db.until_count("seen", 1).await;
    node.shutdown().await;
    // With no node to park it, this one is still in the ready table.
    queue(&db, r#"{"n": 3}"#, Some("k")).await;

    assert_eq!(db.count(&format!("backroom.items where state = 'blocked' and blocked_by = {head}")).await, 2);
    let request = ListItems { processor: "p".into(), state: ItemState::Blocked, ..Default::default() };
    let listed = items::find(&mut *db.connection().await, &(&request).into()).await.unwrap().items;
    assert_eq!(listed.iter().map(|item| item.blocked_by).collect::<Vec<_>>(), [Some(head); 2]);
    let figures = db.figures().await;
    assert_eq!((figures.ready, figures.blocked, broken_item(&db, head).await.blocks), (0, 2, 2));

    edit_and_requeue(&db, head, r#"{"n": 1}"#).await;
    queue(&db, r#"{"n": 4}"#, Some("k")).await;
    let _node = db.node().start().await.unwrap();
    db.until_drained().await;
    assert_eq!(seen(&db).await, [0, 1, 2, 3, 4]);
    assert_nothing_left_behind(&db).await;
}

#[tokio::test]
async fn a_retry_blocks_its_key() {
    let db = TestDatabase::with_sql(RECORD_UNLESS_BAD, "").await;
    let _node = db.node().start().await.unwrap();
    let head = queue(&db, r#"{"bad": true}"#, Some("k")).await;
    queue(&db, "{}", Some("k")).await;
    db.until_count(&format!("backroom.delayed_states where state = 'blocked' and blocked_by = {head}"), 1)
        .await;
    assert_eq!((db.figures().await.scheduled, db.count("seen").await), (1, 0));
}

#[tokio::test]
async fn other_keys_pass_a_broken_head_with_many_followers() {
    let db = TestDatabase::with_sql(RECORD_UNLESS_BAD, "max_attempts = 1").await;
    let head = queue(&db, r#"{"bad": true}"#, Some("k0")).await;
    db.queue_numbered(5_000, 1).await;
    queue(&db, "{}", Some("other")).await;
    let _node = db.node().start().await.unwrap();
    db.until_count("seen", 1).await;
    db.until_state("blocked", 5_000).await;

    assert_eq!(remove(&db, &[head]).await, 1);
    db.until_drained().await;
    db.assert_once_each_in_key_order(5_001).await;
    assert_nothing_left_behind(&db).await;
}

#[tokio::test]
async fn other_keys_pass_a_stuck_item_with_many_followers() {
    let (db, gate) = (TestDatabase::with_rust("threads = 2").await, Gate::default());
    queue(&db, r#"{"n": 0, "key": "k0", "hold": true}"#, Some("k0")).await;
    db.queue_numbered(1_000, 1).await;
    queue(&db, r#"{"n": -1}"#, Some("other")).await;
    let _node = gate.on(db.node()).start().await.unwrap();
    db.until_count("seen", 1).await;
    assert_eq!(seen(&db).await, [-1]);

    gate.open();
    db.until_drained().await;
    db.assert_once_each_in_key_order(1_002).await;
}

#[tokio::test]
async fn an_item_with_a_time_joins_its_key_when_it_falls_due() {
    let db = TestDatabase::with_sql(RECORD, "").await;
    db.run(r#"select backroom.enqueue('p', '{"n": 2}', key => 'k', run_at => now() + '1h')"#).await;
    queue(&db, r#"{"n": 1}"#, Some("k")).await;
    // It falls due while no node is there to make it ready.
    db.run("update backroom.delayed_items set run_at = now()").await;
    queue(&db, r#"{"n": 3}"#, Some("k")).await;
    assert_eq!((db.figures().await.ready, db.count("backroom.items where state = 'ready'").await), (3, 3));

    let _node = db.node().start().await.unwrap();
    db.until_drained().await;
    assert_eq!(seen(&db).await, [1, 2, 3]);
}

#[tokio::test]
async fn a_hundred_thousand_followers_of_a_broken_head_leave_the_line() {
    let db = TestDatabase::with_sql(RECORD_UNLESS_BAD, "max_attempts = 1").await;
    queue(&db, r#"{"bad": true}"#, Some("k0")).await;
    db.queue_numbered(100_000, 1).await;
    db.queue_numbered(1_000, 0).await;
    let _node = db.node().start().await.unwrap();
    db.until_count("seen", 1_000).await;
    db.until_count("backroom.ready_items", 0).await;
    assert_eq!(db.count("backroom.items where state = 'blocked'").await, 100_000);
}
