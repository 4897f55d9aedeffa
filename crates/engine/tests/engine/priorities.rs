//! Priorities, and partitions that run one item at a time.

use backroom_engine::{NewItem, Priority, enqueue};
use backroom_testkit::{TestDatabase, until_equal};

use crate::support::*;

#[tokio::test]
async fn high_passes_a_backlog_and_low_is_not_starved() {
    let (db, gate) = (TestDatabase::with_rust("threads = 1").await, Gate::default());
    db.run(
        r#"select backroom.enqueue('p', '{"n": 0, "hold": true}');
           select backroom.enqueue('p', '{"n": 2}') from generate_series(1, 600);
           select backroom.enqueue('p', '{"n": 3}', priority => 'low') from generate_series(1, 10)"#,
    )
    .await;
    let _node = gate.on(db.node()).start().await.unwrap();
    gate.until_held(1).await;
    db.run(r#"select backroom.enqueue('p', '{"n": 1}', priority => 'high') from generate_series(1, 200)"#)
        .await;
    after_heartbeats(&db, 4).await;
    gate.open();
    db.until_drained().await;
    let first = &seen(&db).await[1..=130];
    assert_eq!([1, 2, 3].map(|n| first.iter().filter(|seen| **seen == n).count()), [90, 30, 10]);
    assert!(db.try_run("select backroom.enqueue('p', '1', priority => 'urgent')").await.is_err());
}

#[tokio::test]
async fn an_item_keeps_its_priority_and_its_order_through_blocking_and_a_requeue() {
    let db = TestDatabase::with_sql(RECORD_UNLESS_BAD, "max_attempts = 1").await;
    let node = db.node().start().await.unwrap();
    let mut heads = Vec::new();
    for priority in [Priority::High, Priority::Low] {
        for n in 0..80 {
            let payload = serde_json::json!({"n": n, "key": priority.as_str(), "bad": n == 0});
            let item = NewItem::new(&payload).unwrap().key(priority.as_str()).priority(priority);
            heads.extend(enqueue(db.pool(), "p", item).await.unwrap().filter(|_| n == 0));
        }
    }
    db.until_count("backroom.delayed_items", 158).await;
    node.shutdown().await;
    for (n, head) in heads.into_iter().enumerate() {
        edit_and_requeue(&db, head, &format!("{{\"n\": {n}}}")).await;
    }
    assert_eq!(
        db.value::<Vec<i64>>("select array_agg(position >> 60 order by id) from backroom.ready_items").await,
        [-1, 1]
    );
    let _node = db.node().start().await.unwrap();
    db.until_drained().await;
    db.assert_once_each_in_key_order(160).await;
}

#[tokio::test]
async fn partition_ordering_caps_the_threads_and_reports_the_idle_ones() {
    let (db, gate) =
        (TestDatabase::with_rust("ordering = 'partition'\npartitions = 7").await, Gate::default());
    db.run(r#"select backroom.enqueue('p', '{"hold": true}') from generate_series(1, 200)"#).await;
    let mut nodes = Vec::new();
    for _ in 0..3 {
        nodes.push(gate.on(db.node()).start().await.unwrap());
    }
    gate.until_held(7).await;
    after_heartbeats(&db, 8).await;
    assert_eq!(gate.held(), 7);
    let threads = async || db.figures().await;
    until_equal("threads", ("7/7".to_owned(), 8), async || {
        (threads().await.threads_text(), threads().await.idle_threads)
    })
    .await;
    gate.open();
    db.until_drained().await;
}

#[tokio::test]
async fn the_partition_count_changes_while_items_flow() {
    let db = TestDatabase::with_sql(&format!("{RECORD}; select pg_sleep(0.002)"), "").await;
    let _nodes = (db.node().start().await.unwrap(), db.node().start().await.unwrap());
    db.queue_numbered(3_000, 50).await;
    for (partitions, seen) in [(7, 300), (64, 900), (3, 1_500), (11, 2_100)] {
        db.apply(&format!(
            "[queue_processor.p]\nactivity = 'a'\nordering = 'partition'\npartitions = {partitions}"
        ))
        .await;
        backroom_testkit::until("progress", async || db.count("seen").await >= seen).await;
    }
    db.until_drained().await;
    db.assert_once_each_in_key_order(3_000).await;
}

#[tokio::test]
async fn a_busy_partition_does_not_keep_the_others_from_being_read() {
    let (db, gate) =
        (TestDatabase::with_rust("ordering = 'partition'\npartitions = 2").await, Gate::default());
    queue(&db, r#"{"hold": true}"#, None).await;
    db.queue_numbered(1_200, 400).await;
    let others = db
        .count(
            "backroom.ready_items where slot % 2 <> (select slot % 2 from backroom.ready_items where id = 1)",
        )
        .await;
    let _node = gate.on(db.node()).start().await.unwrap();
    db.until_count("seen", others).await;
    gate.open();
    db.until_drained().await;
    db.assert_once_each_in_key_order(1_201).await;
}

#[tokio::test]
async fn a_crowded_high_key_does_not_wait_for_a_low_backlog() {
    let db = TestDatabase::with_rust("").await;
    db.run("select backroom.enqueue('p', '{}', case n when 1 then 'k' end, priority => 'low') from generate_series(1, 1000) n").await;
    db.run(STAND_IN_OWNER).await;
    db.run("select backroom.enqueue('p', '{}', 'k', priority => 'high') from generate_series(1, 40)").await;
    db.run("select backroom.park_items(1, array(select position from backroom.ready_items where key = 'k'))")
        .await;
    db.run("select backroom.release_keys(1, 1, -1, '{9999, 9999, 256}', '{}', 32, 10)").await;
    let released = "select array[count(*) filter (where position < 0), count(*) filter (where position > 0)]
                    from backroom.ready_items where key = 'k'";
    assert_eq!(db.value::<Vec<i64>>(released).await, [31, 1], "and its own low item is not starved");
}
