//! Awkward payloads, errors and numbers.

use backroom_engine::{ActivityResult, Attempt, ErrorKind, NewItem, Payload, enqueue, enqueue_many};
use backroom_testkit::TestDatabase;

use crate::support::*;

fn item(json: &str) -> NewItem {
    json.parse::<Payload>().unwrap().into()
}

#[tokio::test]
async fn an_error_with_nul_and_megabytes_is_cleaned_cut_and_recorded() {
    async fn fail(_: Payload, _: Attempt) -> ActivityResult {
        Err(format!("a\0b{}", "é".repeat(2 << 20)).into())
    }
    let db = TestDatabase::with_rust("max_attempts = 1").await;
    let _node = db.node().activity("a", fail).start().await.unwrap();
    let error = error_of(&db, queue(&db, "1", None).await).await;
    assert!(error.starts_with("a\u{fffd}bé") && error.ends_with('…'), "{error}");
    assert_eq!(error.chars().count(), 2001);
}

#[tokio::test]
async fn what_jsonb_cannot_hold_is_refused_and_its_lookalike_is_not() {
    let db = TestDatabase::with_sql(RECORD, "").await;
    let deep = "[".repeat(200_000) + &"]".repeat(200_000);
    for (payload, cause) in [
        (r#""\u0000""#, r"\u0000"),
        (r#""\ud800""#, "surrogate"),
        ("1e999999", "overflows"),
        (&deep, "depth"),
    ] {
        let refusal = enqueue_many(db.pool(), "p", &[item("1"), item(payload)]).await.unwrap_err();
        assert_eq!((refusal.kind, refusal.index), (ErrorKind::Invalid, Some(1)), "{refusal}");
        assert!(refusal.message.contains(cause), "{refusal}");
    }
    enqueue(db.pool(), "p", item(r#""\\u0000""#)).await.unwrap();
    let _node = db.node().start().await.unwrap();
    db.until_drained().await;
    assert_eq!(db.value::<String>("select string_agg(payload #>> '{}', ' ') from seen").await, r"\u0000");
}

#[tokio::test]
async fn long_numbers_come_through_breaking_editing_and_running_unchanged() {
    let db = TestDatabase::with_sql(RECORD_UNLESS_BAD, "max_attempts = 1").await;
    let _node = db.node().start().await.unwrap();
    let numbers = "[9007199254740993, 0.12345678901234567890123456789, 123456789012345678901234567890]";
    let id =
        enqueue(db.pool(), "p", item(&format!(r#"{{"bad": true, "v": {numbers}}}"#))).await.unwrap().unwrap();
    let shown = broken_item(&db, id).await.item.unwrap().payload.unwrap();
    edit_and_requeue(&db, id, &shown.as_str().replace("true", "false")).await;
    db.until_drained().await;
    assert_eq!(db.value::<String>("select payload ->> 'v' from seen").await, numbers);
}

#[tokio::test]
async fn payloads_up_to_the_limit_run_beside_small_ones() {
    let db = TestDatabase::with_sql(RECORD_UNLESS_BAD, "max_attempts = 1").await;
    let sized = |size: usize| format!("\"{}\"", "x".repeat(size - 2));
    let sizes = [10, 8192, 8193, 16 << 20];
    enqueue_many(db.pool(), "p", &sizes.map(|size| item(&sized(size)))).await.unwrap();
    let id = queue(&db, &format!(r#"{{"bad": true, "pad": {}}}"#, sized(100_000)), Some("k")).await;
    assert_eq!(db.count("backroom.items where payload is null").await, 0);

    let _node = db.node().start().await.unwrap();
    assert!(broken_item(&db, id).await.item.unwrap().payload.unwrap().as_str().len() > 100_000);
    edit_and_requeue(&db, id, &sized(5)).await;
    db.until_drained().await;
    let lengths: Vec<i32> = db.value("select array(select length(payload::text) from seen order by 1)").await;
    assert_eq!(lengths, [5, 10, 8192, 8193, 16 << 20]);
    assert_nothing_left_behind(&db).await;
}

#[tokio::test]
async fn ids_and_counters_pass_two_to_the_31st() {
    let db = TestDatabase::with_sql(RECORD_UNLESS_BAD, "max_attempts = 1").await;
    db.run(
        "select setval('backroom.positions', 2147483640);
         update backroom.totals set processed = 2147483640;
         alter table backroom.failed_attempts alter id restart 4294967296;
         alter table backroom.nodes alter id restart 4294967296",
    )
    .await;
    let _node = db.node().start().await.unwrap();
    db.queue_numbered(20, 3).await;
    let id = queue(&db, r#"{"bad": true}"#, Some("k")).await;
    assert_eq!(broken_item(&db, id).await.history.len(), 1);
    edit_and_requeue(&db, id, "{}").await;
    db.until_drained().await;
    assert_eq!((id, db.figures().await.processed), (2_147_483_661, 2_147_483_661));
}

#[tokio::test]
async fn a_large_payload_reaches_a_rust_activity_whole() {
    let db = TestDatabase::with_rust("").await;
    let payload = format!("\"{}\"", (0..400_000).map(|n| format!("{n}é")).collect::<Vec<_>>().concat());
    queue(&db, &payload, None).await;
    let _node = db.node().activity("a", record).start().await.unwrap();
    db.until_drained().await;
    assert!(db.value::<String>("select payload::text from seen").await == payload);
}
