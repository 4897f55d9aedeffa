//! Finding items in each state.

use backroom_engine::store::items;
use backroom_model::operations::{FindItems, StartBulkAction};
use backroom_model::{BulkVerb, ErrorKind, ItemState};
use backroom_testkit::TestDatabase;

use crate::support::*;

/// The ids on all pages.
async fn find(db: &TestDatabase, state: ItemState, search: &str, limit: u32) -> Vec<i64> {
    let mut request =
        FindItems { state, search: Some(search.into()), limit: Some(limit), ..Default::default() };
    let mut ids = Vec::new();
    loop {
        let page = items::find(&mut *db.connection().await, &request).await.unwrap();
        assert!(page.items.len() <= limit as usize && page.items.iter().all(|item| item.state == state));
        ids.extend(page.items.iter().map(|item| item.id));
        request.cursor = page.next;
        if request.cursor.is_none() {
            return ids;
        }
    }
}

#[tokio::test]
async fn each_kind_of_term_works_in_each_state() {
    let db = TestDatabase::with_sql(RECORD, "").await;
    let large =
        format!(r#"{{"customer": {{"country": "FR"}}, "n": "20", "pad": "{}needle"}}"#, "x".repeat(20_000));
    queue(
        &db,
        r#"{"customer": {"country": "DE"}, "n": 9007199254740993, "lines": [{"sku": "A"}]}"#,
        Some("north"),
    )
    .await;
    queue(&db, r#"{"customer": {"country": "de"}, "n": 9007199254740992, "paid": true}"#, Some("south"))
        .await;
    queue(&db, &large, Some("east")).await;
    let check = async |state: ItemState| {
        for (search, expected) in [
            ("", &[1, 2, 3][..]),
            ("id:3,1,99", &[1, 3]),
            ("id:1,2 id:2,3", &[2]),
            ("key:south", &[2]),
            ("key:sout", &[]),
            ("SOUT", &[2]),
            ("needle", &[3]),
            ("%", &[]),
            (r#"customer.country = "DE""#, &[1]),
            ("customer.country != DE", &[2, 3]),
            ("n = 9007199254740993", &[1]),
            ("n > 9007199254740992", &[1]),
            ("n = 20", &[3]),
            ("n < 100", &[3]),
            ("lines[0].sku = A and key:north", &[1]),
            ("paid = true", &[2]),
            (
                "error:CANCELLED",
                if matches!(state, ItemState::Broken | ItemState::Removed) { &[1, 2, 3] } else { &[] },
            ),
        ] {
            for limit in [1, 100] {
                assert_eq!(find(&db, state, search, limit).await, expected, "{search} in {state:?}");
            }
        }
    };
    check(ItemState::Ready).await;
    db.run("insert into backroom.blocked_keys select 1, key, slot, 99, false from backroom.ready_items")
        .await;
    assert!(find(&db, ItemState::Ready, "", 100).await.is_empty());
    check(ItemState::Blocked).await;
    db.run("select backroom.park_items(1, '{1, 3}')").await;
    check(ItemState::Blocked).await;
    act(&db, on_all(BulkVerb::Remove, ItemState::Blocked)).await;
    db.run("delete from backroom.blocked_keys").await;
    act(&db, on_all(BulkVerb::Restore, ItemState::Removed)).await;
    // These are due, and no node has moved them.
    check(ItemState::Ready).await;
    act(&db, StartBulkAction { run_at: Some("1h".into()), ..on_all(BulkVerb::Reschedule, ItemState::Ready) })
        .await;
    check(ItemState::Scheduled).await;
    act(&db, on_all(BulkVerb::Cancel, ItemState::Scheduled)).await;
    check(ItemState::Broken).await;
    act(&db, on_all(BulkVerb::Remove, ItemState::Broken)).await;
    check(ItemState::Removed).await;
}

#[tokio::test]
async fn retries_are_told_from_items_that_wait_for_their_time() {
    let db = TestDatabase::with_sql("select 1 / 0", "").await;
    db.run("select backroom.enqueue('p', '1', run_at => now() + '1h'), backroom.enqueue('p', '2')").await;
    let _node = db.node().start().await.unwrap();
    db.until_state("scheduled", 2).await;
    for search in ["is:retrying", "error:'by zero'", "division"] {
        assert_eq!(find(&db, ItemState::Scheduled, search, 10).await, [2], "{search}");
    }
}

#[tokio::test]
async fn pages_cross_processors_and_slices() {
    let db = TestDatabase::with_sql(RECORD, "[queue_processor.q]\nactivity = 'a'").await;
    db.queue_numbered(12_000, 0).await;
    db.run(r#"select backroom.enqueue('q', '{"n": 12000}') from generate_series(1, 3)"#).await;
    assert_eq!(find(&db, ItemState::Ready, "", 1000).await, Vec::from_iter(1..=12_003));
    assert_eq!(find(&db, ItemState::Ready, "n >= 11997", 2).await, Vec::from_iter(11_997..=12_003));
    assert_eq!(find(&db, ItemState::Ready, "id:12002,7", 1).await, [7, 12_002]);
}

#[tokio::test]
async fn a_deep_queue_that_is_being_run_is_listed_by_priority() {
    let (db, gate) = (TestDatabase::with_rust("threads = 1").await, Gate::default());
    db.queue_numbered(50, 0).await;
    let _node = gate.on(db.node()).start().await.unwrap();
    db.until_drained().await;
    db.run(
        r#"select backroom.enqueue_many('p', array_agg('{"hold": true}'::json), priorities => array_agg(
               case n when 1 then 'low' when 11000 then 'high' end order by n
           )) from generate_series(1, 11000) n"#,
    )
    .await;
    gate.until_held(1).await;
    db.until_count("backroom.queue_fronts join backroom.running_items using (processor_id)", 1).await;
    let expected: Vec<i64> = [11_050].into_iter().chain(52..11_050).chain([51]).collect();
    assert!(find(&db, ItemState::Ready, "", 1000).await == expected);
    assert_eq!(find(&db, ItemState::Ready, "id:51,11050", 10).await, [51, 11_050]);
    assert_eq!(db.figures().await.ready, 11_000);
}

#[tokio::test]
async fn bad_input_is_refused_as_such() {
    let db = TestDatabase::with_sql(RECORD, "").await;
    queue(&db, r#"{"a": 1}"#, None).await;
    let search = |text: &str| FindItems { search: Some(text.into()), ..Default::default() };
    let cursor = FindItems { cursor: Some("x".into()), ..Default::default() };
    for request in [search("a\0"), search("a = 1e999999"), search(r#"a = "\u0000""#), cursor] {
        let error = items::find(&mut *db.connection().await, &request).await.unwrap_err();
        assert_eq!(error.kind, ErrorKind::Invalid, "{request:?}: {error}");
    }
}
