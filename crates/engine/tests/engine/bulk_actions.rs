//! Bulk actions: previews, changes, undoing, pacing, and going on through a restart.

use backroom_engine::store::bulk;
use backroom_model::operations::{PayloadChange, ResumeBulkAction, StartBulkAction};
use backroom_model::{BulkStatus, BulkVerb, ErrorKind, ItemFilter, ItemState};
use backroom_testkit::TestDatabase;

use crate::support::*;

async fn with_broken(statement: &str, count: u32) -> TestDatabase {
    let db = TestDatabase::with_sql(statement, "max_attempts = 1").await;
    db.queue_numbered(count, 0).await;
    assert_eq!(act(&db, on_all(BulkVerb::Cancel, ItemState::Ready)).await.count, u64::from(count));
    db
}

/// Ready, scheduled, blocked and broken, which must agree with the rows.
async fn counts(db: &TestDatabase) -> [u64; 4] {
    let figures = db.figures().await;
    for state in ItemState::UNFINISHED {
        let rows = db.count(&format!("backroom.items where state = '{}'", state.as_str())).await;
        assert_eq!(figures.count(state), rows as u64, "{state:?}");
    }
    assert!(!figures.estimated);
    ItemState::UNFINISHED.map(|state| figures.count(state))
}

#[tokio::test]
async fn counts_stay_exact_through_every_move() {
    use {BulkVerb::*, ItemState::*};
    const ALL: u64 = 10_500;
    let db = TestDatabase::with_sql("select 1", "").await;
    db.queue_numbered(ALL as u32, 500).await;
    let later = StartBulkAction { run_at: Some("1h".into()), ..on_all(Reschedule, Ready) };
    for (turn, (request, expected)) in [
        (later, [0, ALL, 0, 0]),
        (on_all(Remove, Scheduled), [0; 4]),
        (on_all(Restore, Removed), [0, ALL, 0, 0]),
        (on_all(RunNow, Scheduled), [ALL, 0, 0, 0]),
        (on_all(Cancel, Ready), [0, 0, 0, ALL]),
        (on_all(Remove, Broken), [0; 4]),
        (on_all(Restore, Removed), [0, 0, 0, ALL]),
        (on_all(Requeue, Broken), [ALL, 0, 0, 0]),
    ]
    .into_iter()
    .enumerate()
    {
        let action = act(&db, request).await;
        assert_eq!(
            [action.total, action.searched, action.count, action.skipped],
            [ALL, ALL, ALL, 0],
            "{action:?}"
        );
        if turn % 3 == 0 {
            db.run("select backroom.roll_up()").await;
        }
        assert_eq!(counts(&db).await, expected, "{action:?}");
    }
    let _node = db.node().start().await.unwrap();
    db.until_drained().await;
    assert_eq!((counts(&db).await, db.figures().await.processed), ([0; 4], ALL));
}

#[tokio::test]
async fn a_removal_says_what_it_releases_and_is_undone_once() {
    let db = TestDatabase::with_sql(RECORD_UNLESS_BAD, "max_attempts = 1").await;
    let head = queue(&db, r#"{"n": 1, "bad": true}"#, Some("k")).await;
    queue(&db, r#"{"n": 2}"#, Some("k")).await;
    let node = db.node().start().await.unwrap();
    db.until_count("backroom.delayed_items", 1).await;
    node.shutdown().await;
    queue(&db, r#"{"n": 3}"#, Some("k")).await;
    let (before, request) = (details(&db, head).await, on_all(BulkVerb::Remove, ItemState::Broken));

    let preview = bulk::preview(&mut *db.connection().await, &request).await.unwrap();
    assert_eq!((preview.count, preview.releases, counts(&db).await), (1, 2, [0, 0, 2, 1]));
    let removal = act(&db, request).await;
    assert_eq!((removal.count, removal.released, removal.can_undo), (1, 2, true));
    assert_eq!(details(&db, head).await.item.unwrap().state, ItemState::Removed);

    let undo = async || bulk::undo(&mut *db.connection().await, removal.id, "cli:test").await;
    assert_eq!(undo().await.unwrap().count, 1);
    assert_eq!(undo().await.unwrap_err().kind, ErrorKind::Conflict);
    assert_eq!((details(&db, head).await, counts(&db).await), (before, [0, 0, 2, 1]));
    let _node = db.node().start().await.unwrap();
    db.until_count("backroom.delayed_items", 2).await;
    edit_and_requeue(&db, head, r#"{"n": 1}"#).await;
    db.until_drained().await;
    assert_eq!(seen(&db).await, [1, 2, 3]);
    assert_nothing_left_behind(&db).await;
}

#[tokio::test]
async fn a_removal_frees_a_unique_key_and_its_undoing_does_not_take_it_back() {
    let db = TestDatabase::with_sql(RECORD, "").await;
    let queue_both = "select backroom.enqueue_many('p', '{1, 2}'::text[], unique_keys => '{a, b}')";
    db.run(queue_both).await;
    let removal = act(&db, on_all(BulkVerb::Remove, ItemState::Ready)).await;
    let twin: i64 = db.value("select backroom.enqueue('p', '3', unique_key => 'a')").await;
    let undone = bulk::undo(&mut *db.connection().await, removal.id, "cli:test").await.unwrap();
    assert_eq!((undone.count, undone.duplicates), (1, 1));
    assert!(error_of(&db, 1).await.contains(&format!("item {twin} has its unique key")));
    db.run(queue_both).await;
    assert_eq!(counts(&db).await, [2, 0, 0, 1]);
}

#[tokio::test]
async fn a_change_is_previewed_keeps_its_digits_and_skips_what_it_does_not_fit() {
    let db = TestDatabase::with_sql(RECORD, "").await;
    let large = format!(r#"{{"a": {{"b": 1}}, "pad": "{}"}}"#, "x".repeat(9000));
    for payload in [r#"{"a": {"b": 1}, "n": 1.10}"#, "7", &large, r#"{"a": {"b": 9007199254740993}}"#] {
        queue(&db, payload, None).await;
    }
    act(&db, on_all(BulkVerb::Cancel, ItemState::Ready)).await;
    let change = |path: &str, value: Option<&str>, requeue| StartBulkAction {
        change: Some(PayloadChange {
            unset: value.is_none(),
            path: path.into(),
            value: value.map(|text| text.parse().unwrap()),
            requeue,
        }),
        ..on_all(BulkVerb::Change, ItemState::Broken)
    };
    let request = change("a.b", Some("9007199254740993"), false);
    let examples = bulk::preview(&mut *db.connection().await, &request).await.unwrap().examples;
    assert_eq!(Vec::from_iter(examples.iter().map(|example| example.after.is_some())), [true, false, true]);
    let action = act(&db, request).await;
    assert_eq!((action.count, action.skipped), (2, 2));
    let first = details(&db, 1).await;
    assert_eq!(first.item.unwrap().payload.unwrap().as_str(), r#"{"a": {"b": 9007199254740993}, "n": 1.10}"#);
    assert!(first.original_payload.is_some());

    assert_eq!(act(&db, change("pad", None, true)).await.count, 1);
    assert_eq!((counts(&db).await, db.count("backroom.large_payloads").await), ([1, 0, 0, 3], 0));
    assert_eq!(act(&db, change("a", Some("null"), false)).await.count, 2);
    assert_eq!(details(&db, 4).await.item.unwrap().payload.unwrap().as_str(), r#"{"a": null}"#);
}

#[tokio::test]
async fn a_paced_requeue_pauses_when_its_items_fail_again() {
    let db = with_broken("select 1 / 0", 2000).await;
    let _node = db.node().start().await.unwrap();
    let request =
        StartBulkAction { rate: "20/s".parse().ok(), ..on_all(BulkVerb::Requeue, ItemState::Broken) };
    let id = begin(&db, &request).await.id;
    let paused = finish(&db, id).await;
    assert!(paused.status == BulkStatus::Paused && paused.describe().contains("failed again"), "{paused:?}");

    bulk::resume(&mut *db.connection().await, &ResumeBulkAction { id, ignore_failures: true }).await.unwrap();
    db.until_count(&format!("backroom.bulk_actions where count > {} + 40", paused.count), 1).await;
    let cancelled = bulk::cancel(&mut *db.connection().await, id).await.unwrap();
    // A slow machine can only make it later.
    assert_eq!(db.count("backroom.bulk_actions where count > 10 + 20 * extract(epoch from ended_at - started_at) and id > 1").await, 0);
    db.until_count("backroom.failed_attempts", cancelled.count as i64).await;
    assert_eq!((cancelled.status, finish(&db, id).await), (BulkStatus::Cancelled, cancelled));
}

#[tokio::test]
async fn a_requeue_outlives_its_node_and_takes_each_item_once() {
    let db = with_broken("select 1", 30_000).await;
    db.apply("[activity.a]\nrust = true").await;
    let node = async || {
        let fail = async |_: serde_json::Value, _| Err("an operator cancelled it".into());
        db.node().activity("a", fail).start().await.unwrap()
    };
    let filter = Some(ItemFilter { search: Some("error:cancelled".into()), ..Default::default() });
    let id = begin(&db, &StartBulkAction { filter, ..on_all(BulkVerb::Requeue, ItemState::Broken) }).await.id;

    // The node is stopped in the middle of a slice, which waits for this row.
    let mut holder = db.pool().begin().await.unwrap();
    sqlx::query("select from backroom.broken_items where id = 30000 for update")
        .execute(&mut *holder)
        .await
        .unwrap();
    let first = node().await;
    db.until_count("pg_stat_activity where datname = current_database() and wait_event = 'transactionid' and query like '%requeue%'", 1).await;
    backroom_testkit::until("some broke again", async || db.count("backroom.failed_attempts").await > 0)
        .await;
    first.shutdown().await;
    holder.rollback().await.unwrap();
    assert!(bulk::get(&mut *db.connection().await, id).await.unwrap().is_open());

    let _second = node().await;
    db.until_count("backroom.bulk_actions where status = 'finished' and count = 30000", 2).await;
    db.until_count("backroom.broken_items", 30_000).await;
    assert_eq!(db.count("backroom.failed_attempts").await, 30_000);
    assert_eq!(db.count("(select distinct item_id from backroom.failed_attempts) failed").await, 30_000);
    assert_eq!(counts(&db).await, [0, 0, 0, 30_000]);
}

#[tokio::test]
async fn what_cannot_be_done_is_refused_at_the_start() {
    let db = with_broken(RECORD, 1).await;
    let until = |time: &str| StartBulkAction {
        run_at: Some(time.into()),
        ..on_all(BulkVerb::Reschedule, ItemState::Ready)
    };
    let paced = StartBulkAction { rate: "1/s".parse().ok(), ..on_all(BulkVerb::Remove, ItemState::Broken) };
    for request in [on_all(BulkVerb::Requeue, ItemState::Ready), paced, until("soon"), until("99999999999y")]
    {
        let error = bulk::start(&mut *db.connection().await, &request, "cli:test").await.unwrap_err();
        assert_eq!(error.kind, ErrorKind::Invalid, "{request:?}");
    }
}
