//! A database that misbehaves: stale statistics, being read-only, lost notifications, an old transaction.

use backroom_testkit::TestDatabase;
use sqlx::AssertSqlSafe;

use crate::support::*;

#[tokio::test]
async fn hot_statements_keep_their_plans_when_statistics_say_that_the_tables_are_empty() {
    let db = TestDatabase::with_rust("").await;
    db.run(STAND_IN_OWNER).await;
    db.run("vacuum analyze").await;
    let mut transaction = db.pool().begin().await.unwrap();
    let mut run = async |statement: String| {
        let read = "select sum(pg_stat_get_xact_tuples_returned(oid))::bigint from pg_class
                    where relnamespace = 'backroom'::regnamespace";
        let before: i64 = sqlx::query_scalar(read).fetch_one(&mut *transaction).await.unwrap();
        sqlx::raw_sql(AssertSqlSafe(statement)).execute(&mut *transaction).await.unwrap();
        sqlx::query_scalar::<_, i64>(read).fetch_one(&mut *transaction).await.unwrap() - before
    };
    // Each round takes an item through queueing, failure, a retry, parking, release and completion.
    let round = |key: &str| {
        let last = "array[currval('backroom.positions')]";
        format!(
            "select backroom.enqueue('p', '1', key => '{key}');
             select backroom.read_ready('{{1}}', '{{-1}}', '{{0}}', array[currval('backroom.positions') - 1], '{{9}}', 99, 1e9::bigint, '{{}}', '{{}}');
             select backroom.settle_items(1, 1, jsonb_build_array(jsonb_build_object(
                 'position', currval('backroom.positions'), 'error', 'e', 'delay', 0, 'rule_blocks', true
             )), '{{}}');
             select backroom.promote_due_items(9);
             select backroom.settle_items(1, 1, '[]', {last});
             select backroom.release_keys(1, 1, -1, '{{0,999999,0}}', '{{}}', 32, 9);
             select backroom.complete_items(1, 1, {last})"
        )
    };
    for warm_up in 0..8 {
        run(round(&warm_up.to_string())).await;
    }
    run("select backroom.enqueue('p', '1', key => 'k' || n, run_at => now() + n % 2 * interval '1 day')
         from generate_series(1, 6000) n;
         select backroom.fail_items('n', 1, jsonb_agg(failing))
         from (select position, 'e' as error, true as rule_blocks from backroom.ready_items limit 1000) failing"
        .to_owned())
    .await;
    let rows = run(round("last")).await;
    assert!((5..200).contains(&rows), "{rows} rows were read");
}

#[tokio::test]
async fn a_read_only_spell_uses_no_attempt() {
    let db = TestDatabase::with_sql(RECORD, "max_attempts = 1").await;
    let _node = db.node().start().await.unwrap();
    let mut connection = db.connection().await;
    let mut run = async |statement: String| {
        sqlx::raw_sql(AssertSqlSafe(statement)).execute(&mut *connection).await.unwrap()
    };
    db.until_owners(1).await;
    // This reaches new connections, such as the activities' first.
    run(format!("alter database {} set default_transaction_read_only = on", db.name)).await;
    run("select backroom.enqueue('p', n::text) from generate_series(1, 20) n".to_owned()).await;
    after_heartbeats(&db, 6).await;
    assert_eq!(db.count("backroom.items where state = 'ready'").await, 20);
    run(format!("alter database {} reset default_transaction_read_only", db.name)).await;
    db.until_drained().await;
    assert_eq!(db.count("seen").await, 20);
}

#[tokio::test]
async fn ten_nodes_start_at_once_on_an_empty_database() {
    let db = TestDatabase::empty().await;
    let rules = backroom_engine::parse_rules(
        "[activity.a]\nsql = 'select'\n[queue_processor.p]\nactivity = 'a'",
        "rules",
    );
    let starting = (0..10).map(|_| db.node().rules(rules.clone().unwrap()).start());
    let _nodes = futures::future::try_join_all(starting).await.unwrap();
    db.until_owners(10).await;
}

#[tokio::test]
async fn polling_covers_a_killed_listener_which_comes_back() {
    let db = TestDatabase::with_sql(RECORD, "").await;
    let _node = db.node().start().await.unwrap();
    let listening = "pg_stat_activity where datname = current_database() and query ilike 'listen%'";
    db.until_count(listening, 1).await;
    let killed: i32 = db.value(&format!("select pid from {listening}")).await;
    db.run(&format!("select pg_terminate_backend({killed}); select backroom.enqueue('p', '1')")).await;
    db.until_drained().await;
    db.until_count(&format!("{listening} and pid <> {killed}"), 1).await;
}

#[tokio::test]
async fn an_old_open_transaction_does_not_make_reads_go_back_over_finished_items() {
    let db = TestDatabase::with_sql("select", "").await;
    let mut old = db.pool().begin().await.unwrap();
    sqlx::query("select backroom.enqueue('p', '0')").execute(&mut *old).await.unwrap();
    let node = db.node().start().await.unwrap();
    db.until_owners(1).await;
    for round in 1..=40 {
        db.queue_numbered(100, 0).await;
        let processed = "select sum(cardinality(ids)) from backroom.history";
        backroom_testkit::until_equal("items", Some(round * 100), async || {
            db.value::<Option<i64>>(processed).await
        })
        .await;
    }
    // Its connections report their counts as they end.
    node.shutdown().await;
    let entries = "select idx_tup_read from pg_stat_user_indexes where indexrelname = 'ready_items_pkey'";
    backroom_testkit::until("the counts", async || db.value::<i64>(entries).await >= 8_000).await;
    // Reading from the start each time would pass at least 80,000 of them.
    assert!(db.value::<i64>(entries).await < 50_000);
}
