//! Limits for the whole cluster, and named locks.

use backroom_engine::store::items;
use backroom_model::operations::CancelItem;
use backroom_testkit::{TestDatabase, until_equal};

use crate::support::*;

#[tokio::test]
async fn max_concurrency_holds_across_nodes_and_follows_a_change() {
    let (db, gate) = (TestDatabase::with_rust("threads = 3\nmax_concurrency = 4").await, Gate::default());
    db.run(r#"select backroom.enqueue('p', '{"hold": true}') from generate_series(1, 60)"#).await;
    let mut nodes = Vec::new();
    for _ in 0..3 {
        nodes.push(gate.on(db.node()).start().await.unwrap());
    }
    gate.until_held(4).await;
    after_heartbeats(&db, 6).await;
    assert_eq!(gate.held(), 4);

    db.apply("[queue_processor.p]\nactivity = 'a'\nthreads = 3\nmax_concurrency = 7").await;
    gate.until_held(7).await;
    until_equal("threads", "7/7".to_owned(), async || db.figures().await.threads_text()).await;
    gate.open();
    db.until_drained().await;
}

#[tokio::test]
async fn a_rate_limit_holds_across_nodes_with_keys() {
    let db = TestDatabase::with_sql(RECORD, "rate_limit = '50/s'\nmax_concurrency = 8").await;
    let _nodes = (db.node().start().await.unwrap(), db.node().start().await.unwrap());
    db.until_owners(2).await;
    db.run("alter table seen add at timestamptz default clock_timestamp(); create table began as select now() as at").await;
    db.queue_numbered(150, 30).await;
    db.until_drained().await;
    db.assert_once_each_in_key_order(150).await;
    // A slow machine can only make each later.
    let early = "(select seen.at - began.at as after, row_number() over (order by seen.at) - 1 as n from seen, began) runs
                 where after < n * interval '20ms' - interval '5ms'";
    assert_eq!(db.count(early).await, 0);
}

#[tokio::test]
async fn a_lock_is_held_across_processors_and_nodes_and_waiting_uses_no_attempt() {
    let rules = "[activity.a]\nrust = true\nlock = 'ledger'
        [queue_processor.p]\nactivity = 'a'\nmax_attempts = 1
        [queue_processor.impatient]\nactivity = 'a'\nmax_wait = '1s'";
    let (db, gate) = (TestDatabase::with_rules(rules).await, Gate::default());
    let _holder = gate.on(db.node().name("north")).start().await.unwrap();
    let first = queue(&db, r#"{"hold": true}"#, None).await;
    gate.until_held(1).await;
    let _other = gate.on(db.node()).start().await.unwrap();
    db.queue_numbered(6, 2).await;
    db.run("select backroom.enqueue('impatient', '{}')").await;

    db.until_state("broken", 1).await;
    let error: String = db.value("select error from backroom.broken_items").await;
    assert!(error.ends_with(&format!("the lock \"ledger\" is held by item {first} on north")), "{error}");
    assert_eq!(db.count("seen").await, 0);
    gate.open();
    db.until_count("backroom.items", 1).await;
    db.assert_once_each_in_key_order(7).await;
    db.until_count("backroom.locks", 0).await;
}

#[tokio::test]
async fn setting_max_concurrency_starts_no_running_item_again() {
    let (db, gate) = (TestDatabase::with_rust("").await, Gate::default());
    let _nodes = (gate.on(db.node()).start().await.unwrap(), gate.on(db.node()).start().await.unwrap());
    db.run(r#"select backroom.enqueue('p', '{"hold": true}', n::text) from generate_series(1, 10) n"#).await;
    gate.until_held(10).await;
    db.apply("[queue_processor.p]\nactivity = 'a'\nmax_concurrency = 7").await;
    after_heartbeats(&db, 8).await;
    gate.open();
    db.until_drained().await;
    assert_eq!(gate.held(), 10);
}

#[tokio::test]
async fn a_stuck_key_reserves_none_of_the_rate() {
    let (db, gate) = (TestDatabase::with_rust("rate_limit = '20/s'").await, Gate::default());
    db.run(r#"select backroom.enqueue('p', '{"hold": true}', 'k') from generate_series(1, 10)"#).await;
    let _node = gate.on(db.node()).start().await.unwrap();
    gate.until_held(1).await;
    after_heartbeats(&db, 4).await;
    let reserved = async || {
        db.value::<String>("select next_start::text from backroom.data_flows where processor_id = 1").await
    };
    let before = reserved().await;
    after_heartbeats(&db, 4).await;
    assert_eq!(reserved().await, before);
    gate.open();
    db.until_drained().await;
}

#[tokio::test]
async fn a_cancellation_follows_an_item_that_waits_for_a_lock() {
    let rules = "[activity.a]\nrust = true\nlock = 'l'\n[queue_processor.p]\nactivity = 'a'";
    let (db, gate) = (TestDatabase::with_rules(rules).await, Gate::default());
    let _node = gate.on(db.node()).start().await.unwrap();
    queue(&db, r#"{"hold": true}"#, None).await;
    gate.until_held(1).await;
    let request = CancelItem { processor: "p".into(), id: queue(&db, "{}", None).await };
    after_heartbeats(&db, 1).await;
    backroom_testkit::until("it is ready", async || {
        items::cancel(&mut *db.connection().await, &request).await.is_ok()
    })
    .await;
    assert_eq!(error_of(&db, request.id).await, "an operator cancelled it");
}
