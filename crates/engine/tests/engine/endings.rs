//! Failing for good, coming back later, time-outs, cancelling, and letting a key continue.

use std::time::Duration;

use backroom_engine::store::items;
use backroom_engine::{ActivityResult, Attempt, ComeBackLater, FailedForGood};
use backroom_model::operations::CancelItem;
use backroom_testkit::TestDatabase;

use crate::support::*;

const SLEEPING: &str = "pg_stat_activity where datname = current_database() and wait_event = 'PgSleep'";

async fn end_as_told(told: String, mut attempt: Attempt) -> ActivityResult {
    match told.as_str() {
        "BR001" => Err(FailedForGood("no".into()).into()),
        "BR002" => Err(ComeBackLater { after: Duration::from_millis(100), reason: "no".into() }.into()),
        _ => Ok(sqlx::query("select pg_sleep(600)").execute(attempt.transaction().await).await.map(drop)?),
    }
}

/// The same activity in SQL and in Rust: it ends as its payload says, or else sleeps in a query.
async fn both_kinds(keys: &str, activity_keys: &str) -> [(TestDatabase, backroom_engine::Node); 2] {
    let start = async |kind: &str| {
        let db = TestDatabase::with_rules(&format!(
            "[activity.a]\n{kind}\n{activity_keys}\n[queue_processor.p]\nactivity = 'a'\n{keys}"
        ))
        .await;
        db.run(
            "create function end_as_told(told text) returns void language plpgsql as $$ begin
                 if told like 'BR%' then raise exception 'no' using errcode = told, hint = '100ms'; end if;
                 perform pg_sleep(600);
             end $$",
        )
        .await;
        let node = if kind.starts_with("rust") { db.node().activity("a", end_as_told) } else { db.node() };
        (node.start().await.unwrap(), db)
    };
    [start("rust = true").await, start("sql = \"select end_as_told($1 #>> '{}')\"").await]
        .map(|(node, db)| (db, node))
}

#[tokio::test]
async fn failing_for_good_breaks_at_once_and_coming_back_later_ends_at_the_age_limit() {
    for (db, _node) in both_kinds("max_wait = '1s'", "").await {
        assert_eq!(broken_item(&db, queue(&db, "\"BR001\"", None).await).await.history.len(), 1);

        let broken = broken_item(&db, queue(&db, "\"BR002\"", None).await).await;
        assert!(
            broken.item.unwrap().error.unwrap().starts_with("it has waited for longer than max_wait: no")
        );
        assert_eq!(broken.history.iter().map(|attempt| attempt.number).collect::<Vec<_>>(), [1, 0]);
        assert!((broken.history[0].failed_at - broken.history[1].failed_at).num_seconds() >= 1);
    }
}

#[tokio::test]
async fn a_time_out_is_a_failed_attempt_and_stops_the_query() {
    for (db, _node) in both_kinds("max_attempts = 2\ninitial_delay = '0s'", "timeout = '500ms'").await {
        let broken = broken_item(&db, queue(&db, "\"sleep\"", None).await).await;
        assert_eq!(
            broken.history.iter().map(|attempt| &*attempt.error).collect::<Vec<_>>(),
            ["it timed out after 500ms"; 2]
        );
        db.until_count(SLEEPING, 0).await;
    }
}

#[tokio::test]
async fn cancelling_stops_the_query_and_breaks_only_that_item() {
    for (db, _node) in both_kinds("", "").await {
        let (id, _other) = (queue(&db, "\"sleep\"", None).await, queue(&db, "\"sleep\"", None).await);
        db.until_count(SLEEPING, 2).await;
        let cancel = async || {
            items::cancel(&mut *db.connection().await, &CancelItem { processor: "p".into(), id }).await
        };
        cancel().await.unwrap();
        assert_eq!(error_of(&db, id).await, "an operator cancelled it");
        db.until_count(SLEEPING, 1).await;
        assert!(cancel().await.is_err());
        db.until_count("backroom.cancellations", 0).await;
    }
}

#[tokio::test]
async fn with_on_failure_continue_a_key_goes_on_without_its_failed_items() {
    let statement = "insert into seen (payload) values ($1) returning 1 / (($1 ->> 'n')::int % 32)";
    let db = TestDatabase::with_sql(
        statement,
        "on_failure = 'continue'\nmax_attempts = 2\ninitial_delay = '10ms'",
    )
    .await;
    db.queue_numbered(640, 1).await;
    let _node = db.node().start().await.unwrap();
    db.until_count("backroom.items where state <> 'broken'", 0).await;
    db.assert_once_each_in_key_order(620).await;
    db.until_count("backroom.blocked_keys", 0).await;
}

#[tokio::test]
async fn with_continue_a_key_waits_for_an_item_that_comes_back_later_until_that_breaks() {
    for (db, _node) in both_kinds("on_failure = 'continue'\nmax_wait = '500ms'", "").await {
        let (first, second) =
            (queue(&db, "\"BR002\"", Some("k")).await, queue(&db, "\"BR001\"", Some("k")).await);
        assert!(
            broken_item(&db, first).await.item.unwrap().broken_at
                < broken_item(&db, second).await.item.unwrap().broken_at
        );
    }
}

#[tokio::test]
async fn waiting_for_a_connection_is_no_part_of_the_time_out() {
    let rules = format!(
        "[activity.a]\nsql = '{RECORD}'\ntimeout = '1s'\n[queue_processor.p]\nactivity = 'a'\nmax_attempts = 1
         [activity.hog]\nsql = 'select pg_sleep(2)'\n[queue_processor.q]\nactivity = 'hog'"
    );
    let db = TestDatabase::with_rules(&rules).await;
    let _node = db.node().activity_connections(1).start().await.unwrap();
    db.run("select backroom.enqueue('q', '1')").await;
    db.until_count(SLEEPING, 1).await;
    queue(&db, "1", None).await;
    db.until_drained().await;
}
