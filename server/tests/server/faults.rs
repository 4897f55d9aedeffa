//! Nodes that are killed, frozen and stopped as real processes.

use backroom_testkit::{TestDatabase, until};
use nix::sys::signal::Signal;

use crate::support::*;

/// Each item takes a shared lock on its number, so a test can hold the run at a chosen item.
const RECORD_WHEN_FREE: &str =
    "insert into seen (payload) select $1 from pg_advisory_xact_lock_shared(($1 ->> 'n')::int)";
const WAITING: &str = "pg_stat_activity where datname = current_database() and wait_event = 'advisory' and query like '%run_sql%'";

async fn hold(db: &TestDatabase, item: i32) -> sqlx::PgTransaction<'static> {
    let mut holder = db.pool().begin().await.unwrap();
    sqlx::query("select pg_advisory_xact_lock($1)").bind(item).execute(&mut *holder).await.unwrap();
    holder
}

#[tokio::test]
async fn killing_either_of_two_nodes_leaves_one_row_for_each_item_in_key_order() {
    for victim in [0, 1] {
        let db = TestDatabase::with_sql(RECORD_WHEN_FREE, "").await;
        let nodes = [Backroom::on(&db).serve(&[]).await, Backroom::on(&db).serve(&[]).await];
        db.until_owners(2).await;
        // However fast the machine is, the run cannot be over before the kill.
        let holder = hold(&db, 12_000).await;
        db.queue_numbered(20_000, 100).await;
        until("the run is under way", async || db.count("seen").await >= 3_000).await;
        nodes[victim].signal(Signal::SIGKILL);
        assert!(db.count("seen").await < 20_000);
        holder.commit().await.unwrap();

        db.until_drained().await;
        db.assert_once_each_in_key_order(20_000).await;
        assert_eq!(db.figures().await.processed, 20_000);
    }
}

#[tokio::test]
async fn a_frozen_node_neither_blocks_its_successor_nor_repeats_an_effect() {
    let statement = format!("update counter set n = n + 1; {RECORD_WHEN_FREE}");
    let db = TestDatabase::with_sql(&statement, "threads = 1\nmax_attempts = 1").await;
    db.run("create table counter as select 0 as n").await;
    let holder = hold(&db, 1).await;
    db.queue_numbered(200, 3).await;
    let frozen = Backroom::on(&db).serve(&[]).await;
    db.until_count(WAITING, 1).await;
    // It is frozen in a transaction that has locked the counter, which every item needs.
    frozen.signal(Signal::SIGSTOP);
    holder.commit().await.unwrap();

    let _successor = Backroom::on(&db).serve(&[]).await;
    db.until_drained().await;
    frozen.signal(Signal::SIGCONT);
    db.until_owners(2).await;
    db.assert_once_each_in_key_order(200).await;
    assert_eq!((db.value::<i32>("select n from counter").await, db.figures().await.processed), (200, 200));
}

#[tokio::test]
async fn sigterm_hands_over_at_once_and_lets_the_running_item_finish() {
    let db = TestDatabase::with_sql(RECORD_WHEN_FREE, "").await;
    let holder = hold(&db, 1).await;
    db.queue_numbered(1, 0).await;
    // With this lease, nothing in the test can come from a lease running out.
    let leaving = Backroom::on(&db).serve(&["--lease", "1h"]).await;
    db.until_count(WAITING, 1).await;
    let _staying = Backroom::on(&db).serve(&[]).await;
    leaving.signal(Signal::SIGTERM);

    db.until_count("backroom.leases where processor_id = 1 and node_id = 2 and slots = -1", 1).await;
    db.run(r#"select backroom.enqueue('p', '{"n": 2}')"#).await;
    db.until_count("seen", 1).await;
    assert_eq!(db.count(WAITING).await, 1);
    holder.commit().await.unwrap();
    assert_eq!(leaving.exit_code().await, Some(0));
    db.assert_once_each_in_key_order(2).await;
    assert_eq!(db.count("backroom.nodes").await, 1);
}
