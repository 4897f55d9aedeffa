//! SQL activities, and that sharing a transaction does not show.

use backroom_testkit::TestDatabase;

use crate::support::*;

async fn drain(db: &TestDatabase, items: u32, broken: i64) {
    db.queue_numbered(items, 0).await;
    let _node = db.node().start().await.unwrap();
    db.until_count("backroom.items where state <> 'broken'", 0).await;
    assert_eq!(db.count("backroom.items").await, broken);
}

#[tokio::test]
async fn bad_items_use_up_no_attempt_of_those_that_share_their_transaction() {
    let statement = "insert into seen (payload) values ($1) returning 1 / (($1 ->> 'n')::int % 500)";
    let db = TestDatabase::with_sql(statement, "max_attempts = 1").await;
    drain(&db, 3_000, 6).await;
    db.assert_once_each_in_key_order(2_994).await;
    assert_eq!(db.figures().await.processed, 2_994);
    assert!(db.count("(select distinct xmin::text from seen) transactions").await < 2_994, "some did share");
}

#[tokio::test]
async fn no_setting_or_role_reaches_the_next_item() {
    let db = TestDatabase::with_sql("select", "").await;
    let statement = format!(
        "insert into seen (payload) values (to_jsonb(coalesce(current_setting('shop.clerk', true), '')));
         set local shop.clerk = 'local'; set search_path = pg_catalog; set role {}_app",
        db.name
    );
    db.apply(&format!("[activity.a]\nsql = '''{statement}'''")).await;
    drain(&db, 500, 0).await;
    assert_eq!(db.count("seen where payload = '\"\"'").await, 500);
}

#[tokio::test]
async fn a_connection_keeps_what_a_pooler_has_set_for_it() {
    let db = TestDatabase::with_sql("select", "").await;
    db.run(
        "set application_name = 'pooled'; set timezone = 'Asia/Tokyo';
         select backroom.run_sql('select', array['{}'], null, 'p', array[1::bigint]);
         insert into seen (payload)
         values (to_jsonb(current_setting('application_name') || ' ' || current_setting('timezone')))",
    )
    .await;
    assert_eq!(db.count("seen where payload = '\"pooled Asia/Tokyo\"'").await, 1);
}

#[tokio::test]
async fn a_deferred_constraint_is_checked_at_the_end_of_each_item() {
    // Each item but the last makes its parent after its child. Item 250 leaves that to item 251.
    let statement = "insert into child values (($1 ->> 'n')::int);
        insert into parent select n from generate_series(($1 ->> 'n')::int - 1, ($1 ->> 'n')::int) n
        where ($1 ->> 'n')::int <> 250 on conflict do nothing";
    let db = TestDatabase::with_sql(statement, "max_attempts = 1\nthreads = 1").await;
    db.run("create table parent (n int primary key); create table child (n int references parent initially deferred)").await;
    drain(&db, 300, 1).await;
    assert!(error_of(&db, 250).await.contains("violates foreign key constraint"));
    assert_eq!(db.count("child").await, 299);
}

#[tokio::test]
async fn a_temporary_table_starts_empty_for_each_item() {
    let statement = "create temp table if not exists scratch (n int) on commit delete rows;
        insert into scratch values (1); insert into seen (payload) select to_jsonb(count(*)) from scratch";
    let db = TestDatabase::with_sql(statement, "threads = 1").await;
    drain(&db, 50, 0).await;
    assert_eq!(db.count("seen where payload = '1'").await, 50);
}

#[tokio::test]
async fn a_waiting_item_does_not_hold_up_those_that_shared_with_it() {
    let statement =
        "insert into seen (payload) select $1 from pg_advisory_xact_lock_shared(($1 ->> 'n')::int)";
    let db = TestDatabase::with_sql(statement, "max_attempts = 1").await;
    let mut holder = db.pool().begin().await.unwrap();
    sqlx::query("select pg_advisory_xact_lock(700)").execute(&mut *holder).await.unwrap();
    db.queue_numbered(1_000, 0).await;
    let _node = db.node().start().await.unwrap();
    db.until_count("seen", 999).await;
    holder.commit().await.unwrap();
    db.until_drained().await;
    db.assert_once_each_in_key_order(1_000).await;
}

#[tokio::test]
async fn an_activity_cannot_end_its_transaction() {
    let db = TestDatabase::with_sql(&format!("{RECORD}; commit"), "max_attempts = 1").await;
    drain(&db, 1, 1).await;
    assert_eq!(db.count("seen").await, 0);
}
