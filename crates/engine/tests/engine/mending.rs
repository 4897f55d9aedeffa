//! Editing, requeueing and removing broken items.

use backroom_engine::store::{bulk, items};
use backroom_model::operations::{FindItems, StartBulkAction};
use backroom_model::{BulkVerb, ItemFilter, ItemState};
use backroom_testkit::TestDatabase;

use crate::support::*;

#[tokio::test]
async fn a_requeued_item_has_fresh_attempts_its_history_and_its_original() {
    let db = TestDatabase::with_sql(RECORD_UNLESS_BAD, "max_attempts = 2\ninitial_delay = '0s'").await;
    let _node = db.node().start().await.unwrap();
    let id = queue(&db, r#"{"bad": true}"#, None).await;
    for edit in [r#"{"bad": true, "n": 1}"#, r#"{"bad": true, "n": 2}"#] {
        broken_item(&db, id).await;
        assert!(edit_and_requeue(&db, id, edit).await);
    }
    let broken = broken_item(&db, id).await;
    assert_eq!(broken.history.iter().map(|attempt| attempt.number).collect::<Vec<_>>(), [2, 1, 2, 1, 2, 1]);
    assert_eq!(broken.original_payload.unwrap().as_str(), r#"{"bad": true}"#);

    edit_and_requeue(&db, id, r#"{"n": 3}"#).await;
    db.until_drained().await;
    assert_eq!(seen(&db).await, [3]);
    assert_nothing_left_behind(&db).await;
}

#[tokio::test]
async fn ids_and_filters_touch_only_what_they_match() {
    let db = TestDatabase::with_sql("select ($1 ->> 'key')::int", "max_attempts = 1").await;
    db.queue_numbered(6, 6).await;
    let node = db.node().start().await.unwrap();
    db.until_state("broken", 6).await;
    node.shutdown().await;

    let neither = StartBulkAction::new(BulkVerb::Requeue, Some("p".into()), ItemState::Broken);
    assert!(bulk::start(&mut *db.connection().await, &neither, "cli:test").await.is_err());
    assert_eq!([remove(&db, &[]).await, remove(&db, &[1, 99]).await], [0, 1]);
    assert_eq!(requeue(&db, ItemFilter { key: Some("k2".into()), ..Default::default() }).await, 1);
    assert_eq!(
        requeue(&db, ItemFilter { error_contains: Some("\"k3\"".into()), ..Default::default() }).await,
        1
    );
    assert_eq!(
        requeue(&db, ItemFilter { broken_before: Some(Default::default()), ..Default::default() }).await,
        0
    );

    let mut request = FindItems {
        processor: Some("p".into()),
        state: ItemState::Broken,
        limit: Some(2),
        ..Default::default()
    };
    let mut pages = Vec::new();
    for _ in 0..2 {
        let page = items::find(&mut *db.connection().await, &request).await.unwrap();
        pages.push(page.items.iter().map(|item| item.id).collect::<Vec<_>>());
        request.cursor = page.next;
    }
    assert_eq!((pages, request.cursor), (vec![vec![4, 5], vec![6]], None));
    assert_eq!(requeue(&db, ItemFilter::default()).await, 3);
    assert_eq!(db.figures().await.ready, 5);
}
