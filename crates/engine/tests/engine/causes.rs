//! Grouping broken items by cause.

use backroom_engine::store::{causes, items};
use backroom_model::operations::{FindItems, ListCauses};
use backroom_model::{Cause, ItemFilter, ItemState};
use backroom_testkit::TestDatabase;

use crate::support::*;

#[tokio::test]
async fn errors_that_differ_only_in_ids_numbers_and_times_are_one_cause() {
    let db = TestDatabase::with_sql(RECORD, "").await;
    for (first, second, are_one) in [
        ("order 7 is late by 1.5 s", "order 81234 is late by -20 s", true),
        (
            "no user 0b9f6c1e-aaaa-4bbb-8ccc-123456789abc",
            "no user ffffffff-aaaa-bbbb-cccc-abcdefabcdef",
            true,
        ),
        ("expired at 2030-01-31T09:00:00Z", "expired at 2031-12-01 10:11:12.5+01", true),
        ("due Mon, 3 Feb 2030 10:00:00 GMT", "due Tue, 14 Mar 2031 11:00:01 GMT", true),
        ("a@b.example bounced", "c.d+e@f.example bounced", true),
        ("Key (country)=(UK) is missing", "Key (country)=(DE) is missing", true),
        (r"C:\é\7", r"C:\é\8", true),
        ("HTTP 500 Internal: x", "HTTP 503 Internal: x", false),
        ("Key (country)=(UK) is missing", "Key (city)=(UK) is missing", false),
    ] {
        let query =
            sqlx::query_scalar::<_, bool>("select backroom.cause_of(1, $1) = backroom.cause_of(1, $2)");
        assert_eq!(query.bind(first).bind(second).fetch_one(db.pool()).await.unwrap(), are_one, "{first}");
    }
}

#[tokio::test]
async fn causes_are_counted_listed_and_requeued() {
    let db =
        TestDatabase::with_sql("select 1 / (($1 ->> 'n')::int % 3), ($1 ->> 'key')::int", "max_attempts = 1")
            .await;
    db.queue_numbered(30, 30).await;
    let node = db.node().start().await.unwrap();
    db.until_count("backroom.totals where broken = 30", 1).await;
    node.shutdown().await;
    let list = async |cursor| {
        causes::list(
            &mut *db.connection().await,
            &ListCauses { cursor, limit: Some(1), ..Default::default() },
        )
        .await
        .unwrap()
    };
    let first = list(None).await;
    let second = list(first.next).await;
    let (large, small) = (&first.items[0], &second.items[0]);
    let shape =
        |cause: &Cause| (cause.count, cause.trend.len(), cause.trend.iter().sum::<u64>(), cause.example);
    assert_eq!([shape(large), shape(small)], [(20, 24, 20, Some(29)), (10, 24, 10, Some(30))]);
    assert_eq!((&*small.pattern, &second.next), ("division by zero", &None));

    let request = FindItems { state: ItemState::Broken, cause: Some(small.id), ..Default::default() };
    let listed = items::find(&mut *db.connection().await, &request).await.unwrap().items;
    assert!(listed.iter().map(|item| item.id).eq((1..=10).map(|n| n * 3)));
    assert_eq!(requeue(&db, ItemFilter { cause: Some(large.id), ..Default::default() }).await, 20);
    let left = list(None).await;
    assert_eq!((left.items[0].id, left.next), (small.id, None));
}
