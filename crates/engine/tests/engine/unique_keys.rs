//! Unique keys drop a duplicate of an unfinished item.

use backroom_engine::{Database, NewItem, enqueue, enqueue_many};
use backroom_model::{BulkVerb, ItemState};
use backroom_testkit::TestDatabase;
use futures::future::join_all;
use serde_json::json;

use crate::support::*;

fn item(unique_key: &str, is_bad: bool) -> NewItem {
    NewItem::new(&json!({"bad": is_bad})).unwrap().unique_key(unique_key)
}

#[tokio::test]
async fn fifty_transactions_make_one_item_and_each_can_tell() {
    let db = TestDatabase::with_sql(RECORD, "").await;
    let pools = join_all((0..5).map(|_| Database::connect(&db.url))).await;
    let produce = async |n: usize| {
        let mut transaction = pools[n % 5].as_ref().unwrap().pool().begin().await.unwrap();
        // Half name the keys in the other order, which must not deadlock.
        let keys = if n.is_multiple_of(2) { ["a", "b"] } else { ["b", "a"] };
        let ids = enqueue_many(&mut *transaction, "p", &keys.map(|key| item(key, false))).await.unwrap();
        if !n.is_multiple_of(3) {
            return 0;
        }
        transaction.commit().await.unwrap();
        ids.iter().flatten().count()
    };
    assert_eq!(join_all((1..=50).map(produce)).await.iter().sum::<usize>(), 2);
    assert_eq!(db.count("backroom.items").await, 2);
    assert!(db.value::<bool>("select backroom.enqueue('p', '1', unique_key => 'a') is null").await);

    let _node = db.node().start().await.unwrap();
    db.until_drained().await;
    let ids = enqueue_many(db.pool(), "p", &[item("a", false), item("a", false)]).await.unwrap();
    assert!(matches!(ids[..], [Some(_), None]), "{ids:?}");
}

#[tokio::test]
async fn a_requeued_item_that_meets_a_newer_twin_says_so_and_the_rest_go_on() {
    let db = TestDatabase::with_sql(RECORD_UNLESS_BAD, "max_attempts = 1").await;
    let ids = enqueue_many(db.pool(), "p", &[item("a", true), item("b", true)]).await.unwrap();
    let node = db.node().start().await.unwrap();
    db.until_state("broken", 2).await;
    node.shutdown().await;
    let twin = enqueue(db.pool(), "p", item("a", false)).await.unwrap().unwrap();

    let affected = act(&db, on_all(BulkVerb::Requeue, ItemState::Broken)).await;
    assert_eq!((affected.count, affected.duplicates), (1, 1));
    assert_eq!(
        error_of(&db, ids[0].unwrap()).await,
        format!("it was not requeued, because item {twin} has its unique key")
    );
    assert_eq!(enqueue(db.pool(), "p", item("b", false)).await.unwrap(), None);
}
