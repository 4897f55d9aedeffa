//! Failed attempts, their waits, and what a broken item keeps.

use backroom_testkit::TestDatabase;

use crate::support::*;

#[tokio::test]
async fn waits_double_and_the_broken_item_keeps_each_attempt() {
    let db = TestDatabase::with_sql(RECORD_UNLESS_BAD, "max_attempts = 4").await;
    let _node = db.node().name("north").start().await.unwrap();
    let id = queue(&db, r#"{"bad": true}"#, None).await;
    for (attempt, wait) in [(1, 60), (2, 120), (3, 240)] {
        db.until_count(&format!("backroom.delayed_items where attempts = {attempt}"), 1).await;
        let query =
            "select extract(epoch from run_at - (select max(failed_at) from backroom.failed_attempts))::int
                     from backroom.items where state = 'scheduled'";
        assert_eq!(db.value::<i32>(query).await, wait);
        db.run("update backroom.delayed_items set run_at = now()").await;
    }

    let broken = broken_item(&db, id).await;
    assert_eq!(broken.item.unwrap().payload.unwrap().as_str(), r#"{"bad": true}"#);
    assert_eq!(broken.history.iter().map(|attempt| attempt.number).collect::<Vec<_>>(), [4, 3, 2, 1]);
    for attempt in broken.history {
        assert_eq!((&*attempt.node, &*attempt.error), ("north", "division by zero (SQLSTATE 22012)"));
    }
    assert_eq!(db.count("seen").await, 0, "a failed attempt's rows are rolled back");
    let figures = db.figures().await;
    assert_eq!((figures.broken, figures.processed), (1, 0));
}

#[tokio::test]
async fn a_retry_that_succeeds_leaves_nothing_behind() {
    let statement = "insert into seen (payload) values ($1) returning 1 / (turn > 2)::int";
    let db = TestDatabase::with_sql(statement, "initial_delay = '10ms'").await;
    let _node = db.node().start().await.unwrap();
    queue(&db, r#"{"n": 1}"#, Some("k")).await;
    db.until_drained().await;
    assert_eq!(db.value::<Vec<i64>>("select array_agg(turn) from seen").await, [3]);
    assert_nothing_left_behind(&db).await;
}
