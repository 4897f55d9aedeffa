//! Removing, cancelling and putting off items that a node holds, and switching off while one waits.

use backroom_engine::store::bulk;
use backroom_model::operations::StartBulkAction;
use backroom_model::{BulkVerb, ItemState};
use backroom_testkit::{TestDatabase, until};

use crate::support::*;

#[tokio::test]
async fn a_held_item_does_not_start_and_a_running_one_is_stopped() {
    for (verb, state) in
        [(BulkVerb::Remove, "removed"), (BulkVerb::Cancel, "broken"), (BulkVerb::Reschedule, "scheduled")]
    {
        let (db, gate) = (TestDatabase::with_rust("").await, Gate::default());
        for payload in [r#"{"hold": true}"#, r#"{"n": 2}"#, r#"{"n": 3}"#] {
            queue(&db, payload, Some("k")).await;
        }
        let _node = gate.on(db.node()).start().await.unwrap();
        gate.until_held(1).await;
        db.until_count("backroom.running_items", 1).await;
        assert!(details(&db, 1).await.running.is_some());
        let run_at = (verb == BulkVerb::Reschedule).then(|| "1h".to_owned());
        assert_eq!(
            act(&db, StartBulkAction { run_at, ..on_ids(verb, ItemState::Ready, &[1, 2]) }).await.count,
            2
        );

        db.until_count("seen", 1).await;
        db.until_count("backroom.blocked_keys", 0).await;
        assert_eq!((seen(&db).await, gate.held()), (vec![3], 1), "{verb:?}");
        for id in [1, 2] {
            assert_eq!(details(&db, id).await.item.unwrap().state.as_str(), state);
        }
    }
}

#[tokio::test]
async fn a_retry_keeps_its_key_blocked_until_it_is_removed() {
    let db = TestDatabase::with_sql(RECORD_UNLESS_BAD, "").await;
    for payload in [r#"{"bad": true}"#, r#"{"n": 2}"#, r#"{"n": 3}"#, r#"{"n": 4}"#] {
        queue(&db, payload, Some("k")).await;
    }
    let _node = db.node().start().await.unwrap();
    db.until_count("backroom.delayed_items", 4).await;
    act(&db, on_all(BulkVerb::RunNow, ItemState::Scheduled)).await;
    db.until_count("backroom.delayed_items where attempts = 2 and not parked", 1).await;
    act(&db, on_all(BulkVerb::Cancel, ItemState::Scheduled)).await;
    act(&db, on_ids(BulkVerb::Cancel, ItemState::Blocked, &[3])).await;
    assert_eq!(
        requeue(&db, backroom_model::ItemFilter { search: Some("id:3".into()), ..Default::default() }).await,
        1
    );
    after_heartbeats(&db, 3).await;
    assert_eq!((details(&db, 1).await.blocks, db.count("seen").await), (3, 0));

    assert_eq!(act(&db, on_all(BulkVerb::Remove, ItemState::Broken)).await.released, 3);
    db.until_drained().await;
    assert_eq!(seen(&db).await, [2, 3, 4]);
    assert_nothing_left_behind(&db).await;
}

#[tokio::test]
async fn a_slice_that_has_not_committed_holds_up_no_heartbeat() {
    let db = TestDatabase::with_sql(RECORD, "rate_limit = '50/s'").await;
    db.run("select backroom.enqueue('p', '1', run_at => now() + '1h')").await;
    let mut slice = db.pool().begin().await.unwrap();
    bulk::start(&mut slice, &on_all(BulkVerb::Remove, ItemState::Scheduled), "cli:test").await.unwrap();
    db.queue_numbered(20, 0).await;
    let _node = db.node().start().await.unwrap();
    db.until_count("seen", 20).await;
}

#[tokio::test]
async fn keys_keep_their_order_and_nothing_deadlocks_while_items_are_taken() {
    let db = TestDatabase::with_sql(RECORD_UNLESS_BAD, "max_attempts = 1").await;
    db.run(
        "select backroom.enqueue_many('p', array_agg(json_build_object('n', n, 'key', n % 40, 'bad', n % 7 = 0) order by n),
             keys => array_agg((n % 40)::text order by n))
         from generate_series(1, 2100) n",
    )
    .await;
    let _nodes = (db.node().start().await.unwrap(), db.node().start().await.unwrap());
    let filter = Some(backroom_model::ItemFilter { search: Some("n > 1500".into()), ..Default::default() });
    until("all have gone", async || {
        requeue(&db, Default::default()).await;
        act(&db, StartBulkAction { filter: filter.clone(), ..on_all(BulkVerb::Remove, ItemState::Blocked) })
            .await;
        act(&db, on_all(BulkVerb::Remove, ItemState::Broken)).await;
        db.count("backroom.items").await == 0
    })
    .await;
    db.assert_once_each_in_key_order(2100 - db.count("backroom.removed_items").await).await;
    assert_eq!(db.count("backroom.current_totals where waiting <> 0 or broken <> 0").await, 0);
    assert_nothing_left_behind(&db).await;
}

/// The second item waits for a lock that the test holds, and then the operator steps in.
async fn starts_after_waiting_for_a_lock(removes: bool) -> usize {
    let rules = "[activity.a]\nrust = true\nlock = 'l'\n[queue_processor.p]\nactivity = 'a'";
    let (db, gate) = (TestDatabase::with_rules(rules).await, Gate::default());
    let _node = gate.on(db.node()).start().await.unwrap();
    let mut holder = db.pool().begin().await.unwrap();
    sqlx::query("insert into backroom.locks select 'l', id, 0 from backroom.nodes")
        .execute(&mut *holder)
        .await
        .unwrap();
    queue(&db, r#"{"hold": true}"#, None).await;
    db.until_count("pg_stat_activity where datname = current_database() and wait_event = 'transactionid'", 1)
        .await;
    if removes {
        assert_eq!(act(&db, on_all(BulkVerb::Remove, ItemState::Ready)).await.count, 1);
    } else {
        set_enabled(&db, false).await;
    }
    after_heartbeats(&db, 3).await;
    holder.rollback().await.unwrap();
    until("it has ended", async || {
        gate.held() > 0 || db.count("backroom.leases where busy_threads > 0").await == 0
    })
    .await;
    gate.held()
}

#[tokio::test]
async fn no_attempt_starts_after_a_wait_for_a_lock_once_it_is_unwanted() {
    assert_eq!(
        [starts_after_waiting_for_a_lock(false).await, starts_after_waiting_for_a_lock(true).await],
        [0, 0]
    );
}

#[tokio::test]
async fn no_attempt_starts_after_a_wait_for_the_rate_once_it_is_disabled() {
    let (db, gate) = (TestDatabase::with_rust("rate_limit = '10/s'\nthreads = 50").await, Gate::default());
    db.run(r#"select backroom.enqueue('p', '{"hold": true}') from generate_series(1, 50)"#).await;
    let _node = gate.on(db.node().lease(std::time::Duration::from_secs(10))).start().await.unwrap();
    until("some have started", async || gate.held() >= 3).await;
    set_enabled(&db, false).await;
    db.until_count("backroom.leases where processor_id = 1 and accepts", 0).await;
    let started = gate.held();
    after_heartbeats(&db, 4).await;
    assert_eq!(gate.held(), started);
    gate.open();
    db.until_count("backroom.leases where processor_id = 1", 0).await;
    assert_eq!(db.figures().await.ready, 50 - started as u64);
}

#[tokio::test]
async fn an_item_that_fails_after_the_one_before_it_was_restored_blocks_its_key() {
    let (db, gate) = (TestDatabase::with_rust("max_attempts = 1").await, Gate::default());
    db.run("alter table seen add check (payload -> 'bad' is null)").await;
    for payload in [r#"{"bad": true}"#, r#"{"bad": true, "hold": true}"#, r#"{"n": 3}"#] {
        queue(&db, payload, Some("k")).await;
    }
    let _node = gate.on(db.node()).start().await.unwrap();
    db.until_count("backroom.delayed_items", 2).await;
    remove(&db, &[1]).await;
    gate.until_held(1).await;
    act(&db, on_ids(BulkVerb::Restore, ItemState::Removed, &[1])).await;
    gate.open();
    db.until_state("broken", 2).await;
    assert_eq!(details(&db, 3).await.item.unwrap().blocked_by, Some(2));
    for id in [1, 2] {
        edit_and_requeue(&db, id, &format!(r#"{{"n": {id}}}"#)).await;
    }
    db.until_drained().await;
    assert_eq!(seen(&db).await.last(), Some(&3));
}
