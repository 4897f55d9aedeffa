//! Leases and hand-overs.

use std::time::Duration;

use backroom_testkit::TestDatabase;

use crate::support::*;

const HOLD: &str = r#"{"n": 1, "hold": true}"#;

#[tokio::test]
async fn a_healthy_item_runs_once_through_ten_leases_and_a_hand_over() {
    let (db, gate) = (TestDatabase::with_rust("partitions = 1\nthreads = 1").await, Gate::default());
    let node = || gate.on(db.node().lease(Duration::from_secs(1))).start();
    let _first = node().await.unwrap();
    queue(&db, HOLD, Some("k")).await;
    queue(&db, r#"{"n": 2}"#, Some("k")).await;
    queue(&db, r#"{"n": 0}"#, None).await;
    gate.until_held(1).await;

    // The only partition must move for the second node to reach the item without a key.
    let _second = node().await.unwrap();
    db.until_count("seen", 1).await;
    db.until_count("backroom.nodes where started_at < now() - interval '10 seconds'", 2).await;
    assert_eq!(seen(&db).await, [0]);
    gate.open();
    db.until_drained().await;
    assert_eq!((seen(&db).await, gate.held()), (vec![0, 1, 2], 1));
}

#[tokio::test]
async fn threads_multiply_by_nodes_whatever_the_partitions() {
    let (db, gate) = (TestDatabase::with_rust("partitions = 1\nthreads = 3").await, Gate::default());
    db.run(&format!("select backroom.enqueue('p', '{HOLD}') from generate_series(1, 20)")).await;
    let mut nodes = Vec::new();
    for _ in 0..3 {
        nodes.push(gate.on(db.node()).start().await.unwrap());
    }
    gate.until_held(9).await;
    gate.open();
    db.until_drained().await;
    assert_eq!((gate.held(), db.count("seen").await), (20, 20));
}

#[tokio::test]
async fn shutdown_hands_over_at_once_and_keeps_beating_while_an_item_finishes() {
    let (db, gate) = (TestDatabase::with_rust("").await, Gate::default());
    let leaving = gate.on(db.node()).start().await.unwrap();
    queue(&db, HOLD, Some("k")).await;
    gate.until_held(1).await;
    let _staying = gate.on(db.node()).start().await.unwrap();
    let shutdown = tokio::spawn(leaving.shutdown());

    db.until_count("backroom.leases where processor_id = 1 and slots = -1 and node_id = 2", 1).await;
    queue(&db, r#"{"n": 2}"#, Some("k")).await;
    queue(&db, r#"{"n": 0}"#, None).await;
    db.until_count("backroom.nodes where started_at < now() - interval '5 seconds'", 2).await;
    assert!(!shutdown.is_finished());
    gate.open();
    shutdown.await.unwrap();
    db.until_drained().await;
    assert_eq!((seen(&db).await, gate.held(), db.count("backroom.nodes").await), (vec![0, 1, 2], 1, 1));
}

#[tokio::test]
async fn an_item_that_outlasts_the_grace_time_is_handed_back_without_an_attempt() {
    let statement = "insert into seen (payload) select $1 from pg_advisory_xact_lock_shared(1)";
    let db = TestDatabase::with_sql(statement, "max_attempts = 1").await;
    let mut holder = db.pool().begin().await.unwrap();
    sqlx::query("select pg_advisory_xact_lock(1)").execute(&mut *holder).await.unwrap();
    queue(&db, "1", None).await;
    // As after a node's death, when attempts are written down before they start.
    db.run("update backroom.data_flows set careful_until = now() + '1h'").await;
    let waiting = "pg_stat_activity where datname = current_database() and wait_event = 'advisory' and query like '%run_sql%'";

    let node = db.node().grace(Duration::from_millis(50)).start().await.unwrap();
    db.until_count(waiting, 1).await;
    node.shutdown().await;
    db.until_count(waiting, 0).await;
    assert_eq!(db.count("backroom.ready_items where attempts = 0 and unfinished = 0").await, 1);

    holder.commit().await.unwrap();
    let _node = db.node().start().await.unwrap();
    db.until_drained().await;
    assert_eq!(db.count("seen").await, 1);
}

#[tokio::test]
async fn a_node_that_was_taken_for_dead_records_nothing_and_joins_again() {
    let (db, gate) = (TestDatabase::with_rust("").await, Gate::default());
    let _node = gate.on(db.node()).start().await.unwrap();
    queue(&db, HOLD, None).await;
    gate.until_held(1).await;
    db.run("delete from backroom.nodes").await;
    gate.open();
    db.until_drained().await;
    assert_eq!((db.count("seen").await, db.figures().await.processed), (1, 1));
    assert_eq!(db.count("backroom.nodes where id = 2").await, 1);
}

#[tokio::test]
async fn an_earlier_item_of_its_key_waits_for_one_that_was_handed_over() {
    let (db, gate) = (TestDatabase::with_rust("").await, Gate::default());
    let leaving = gate.on(db.node()).start().await.unwrap();
    let mut slow = db.pool().begin().await.unwrap();
    sqlx::query(r#"select backroom.enqueue('p', '{"n": 2}', key => 'k')"#).execute(&mut *slow).await.unwrap();
    queue(&db, HOLD, Some("k")).await;
    gate.until_held(1).await;
    slow.commit().await.unwrap();

    let _staying = gate.on(db.node()).start().await.unwrap();
    let shutdown = tokio::spawn(leaving.shutdown());
    db.until_count("backroom.leases where processor_id = 1 and slots = -1 and node_id = 2", 1).await;
    after_heartbeats(&db, 4).await;
    gate.open();
    shutdown.await.unwrap();
    db.until_drained().await;
    assert_eq!(seen(&db).await, [1, 2]);
}

#[tokio::test]
async fn a_node_releases_no_key_in_slots_that_it_has_not_yet_read() {
    let db = TestDatabase::with_rust("").await;
    db.queue_numbered(3, 1).await;
    db.run(&format!("{STAND_IN_OWNER}; select backroom.park_items(1, '{{2, 3}}')")).await;
    for (read_slots, keys) in [(0, 0), (-1, 1)] {
        let release =
            format!("select backroom.release_keys(1, 1, {read_slots}, '{{99,99,99}}', '{{}}', 32, 10)");
        assert_eq!(db.value::<i32>(&release).await, keys);
    }
}
