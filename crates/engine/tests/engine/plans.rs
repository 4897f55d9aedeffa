//! What the console asks for reads few rows, whatever the statistics say.

use backroom_engine::store::{bulk, causes, items};
use backroom_model::operations::{FindItems, GetItem, PayloadChange, StartBulkAction};
use backroom_model::{BulkVerb, ItemState};
use backroom_testkit::TestDatabase;
use sqlx::PgConnection;

use crate::support::*;

const EACH: i64 = 3000;
const TABLES: [&str; 5] = ["ready_items", "delayed_items", "broken_items", "removed_items", "blocked_keys"];

/// Rows and index entries that this transaction has read, for each table.
pub async fn rows_read(connection: &mut PgConnection, tables: &[&str]) -> Vec<i64> {
    let query = sqlx::query_scalar(
        "select pg_stat_get_xact_tuples_returned(relation)
             + (select sum(pg_stat_get_xact_tuples_returned(indexrelid)) from pg_index where indrelid = relation)::bigint
         from unnest($1) name, cast('backroom.' || name as regclass) relation",
    );
    query.bind(tables).fetch_all(connection).await.unwrap()
}

/// Makes each call, and names those that read much of a table.
async fn wasteful_calls(connection: &mut PgConnection) -> Vec<String> {
    use {BulkVerb::*, ItemState::*};
    let mut wasteful = Vec::new();
    macro_rules! check {
        ($what:expr, $call:expr) => {{
            let before = rows_read(connection, &TABLES).await;
            drop($call.await);
            for ((table, before), after) in
                TABLES.iter().zip(before).zip(rows_read(connection, &TABLES).await)
            {
                wasteful.extend(
                    (after - before > EACH / 2)
                        .then(|| format!("{} read {} of {table}", $what, after - before)),
                );
            }
        }};
    }
    sqlx::raw_sql("begin").execute(&mut *connection).await.unwrap();
    check!("causes", causes::list(connection, &Default::default()));
    for (part, state) in (1..).zip([Ready, Removed, Broken, Scheduled, Blocked]) {
        let id = part * EACH - 5;
        check!(format!("get {state:?}"), items::get(connection, &GetItem { processor: "p".into(), id }));
        check!(
            format!("list {state:?}"),
            items::find(connection, &FindItems { state, ..Default::default() })
        );
        for (offset, verb) in
            (0..).zip([Change, Requeue, Cancel, Remove, Restore]).filter(|(_, verb)| verb.applies_to(state))
        {
            let change = (verb == Change).then(|| PayloadChange {
                path: "n".into(),
                value: None,
                unset: true,
                requeue: true,
            });
            let request = StartBulkAction { change, ..on_ids(verb, state, &[id - offset, id - offset - 10]) };
            check!(format!("preview {verb:?} {state:?}"), bulk::preview(connection, &request));
            check!(format!("{verb:?} {state:?}"), async {
                bulk::start(connection, &request, "cli:test").await.unwrap()
            });
        }
    }
    sqlx::raw_sql("rollback").execute(connection).await.unwrap();
    wasteful
}

#[tokio::test]
async fn no_call_reads_a_whole_table_when_statistics_say_that_it_is_empty() {
    let db = TestDatabase::with_sql(RECORD, "").await;
    let mut connection = db.connection().await;
    for table in TABLES {
        db.run(&format!(
            "alter table backroom.{table} set (autovacuum_enabled = false); analyze backroom.{table}"
        ))
        .await;
    }
    // Plans are kept from the sixth call on.
    for _ in 0..6 {
        wasteful_calls(&mut connection).await;
    }
    fill(&db).await;
    let mut wasteful = wasteful_calls(&mut connection).await;

    // A drained queue has pages and no rows, and then any index looks as good as another.
    for table in TABLES.iter().chain(&["queued_batches", "ended_batches", "cause_changes"]) {
        db.run(&format!("delete from backroom.{table}")).await;
        db.run(&format!("vacuum (analyze, truncate false, index_cleanup on) backroom.{table}")).await;
    }
    db.run("select setval('backroom.positions', 1, false)").await;
    fill(&db).await;
    wasteful.extend(wasteful_calls(&mut connection).await);
    assert!(wasteful.is_empty(), "{wasteful:#?}");
}

/// Items that are ready, removed, broken, scheduled and blocked, in that order.
async fn fill(db: &TestDatabase) {
    db.queue_numbered(5 * EACH as u32, 5 * EACH as u32).await;
    let [removed, broken, scheduled, blocked] = [1, 2, 3, 4]
        .map(|part| format!("array(select generate_series(1::bigint, {EACH}) + {part} * {EACH})"));
    db.run(&format!(
        "select backroom.remove_items(1, {removed}, false, 0); select backroom.cancel_items(1, {broken});
         select backroom.reschedule_items(1, {scheduled}, now() + '1h'); select backroom.park_items(1, {blocked})"
    ))
    .await;
}
