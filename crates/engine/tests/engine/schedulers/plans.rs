//! Work does not grow with the number of schedulers, whatever the statistics say.

use backroom_engine::parse_rules;
use backroom_engine::store::apply::apply;
use backroom_model::operations::ApplyMode;
use sqlx::PgConnection;

use super::*;
use crate::plans::rows_read;

const MANY: i64 = 10_000;
const TABLES: [&str; 3] = ["schedulers", "runs", "rules"];
/// A node's calls when it is idle, and for one run.
const CALLS: [&str; 7] = [
    "select backroom.run_orders(1)",
    "select backroom.keep_up('[]', '0s'), backroom.survey()",
    "select backroom.start_up(1, true)",
    "select backroom.rule_of(it) from backroom.first_schedulers(1, 100) it",
    "select backroom.add_runs(it, backroom.rule_of(it), clock_timestamp(), true) from first",
    "select backroom.plan_and_claim(1, '[]', '{}', 100)",
    "select backroom.end_run(currval('backroom.positions'), 1, 'succeeded', null, '[]', null, false)",
];

/// Rolls back, and names the calls that read much of a table.
async fn wasteful_calls(connection: &mut PgConnection) -> Vec<String> {
    let mut wasteful = Vec::new();
    sqlx::raw_sql("begin").execute(&mut *connection).await.unwrap();
    for call in CALLS {
        let before = rows_read(connection, &TABLES).await;
        sqlx::raw_sql(call).execute(&mut *connection).await.unwrap();
        for ((table, before), after) in TABLES.iter().zip(before).zip(rows_read(connection, &TABLES).await) {
            wasteful
                .extend((after - before > 500).then(|| format!("{call} read {} of {table}", after - before)));
        }
    }
    sqlx::raw_sql("rollback").execute(connection).await.unwrap();
    wasteful
}

#[tokio::test]
async fn ten_thousand_are_applied_in_one_pass_and_no_call_reads_them_all() {
    let db = with(NOTE_DUE, FAR_OFF).await;
    db.run(
        "select backroom.join_cluster('n', '{BackgroundProcessing}', '1h', '{}', '', true);
         update backroom.schedulers set next_due = '2900-01-01';
         create table first as select it from backroom.schedulers it",
    )
    .await;
    // This stands for a node's first look. An update would leave old index entries, which count as read.
    db.run(
        "create function put_off() returns trigger language plpgsql as $$ begin new.next_due := '2900-01-01'; return new; end $$;
         create trigger put_off before insert on backroom.schedulers for each row when (new.activity = 'a') execute function put_off()",
    )
    .await;
    for table in TABLES {
        db.run(&format!(
            "alter table backroom.{table} set (autovacuum_enabled = false); analyze backroom.{table}"
        ))
        .await;
    }
    let mut connection = db.connection().await;
    // Plans are kept from the sixth call on.
    for _ in 0..6 {
        wasteful_calls(&mut connection).await;
    }

    // A third each are disabled, wait for their time, and are overdue for want of their activity.
    let kinds = ["activity = 'a', enabled = false", "activity = 'a'", "activity = 'elsewhere'"];
    let lines =
        (0..MANY).zip(kinds.iter().cycle()).map(|(n, keys)| format!("s{n} = {{ {keys}, {FAR_OFF} }}\n"));
    let text = format!(
        "rule_set = 'many'\nactivity.elsewhere.rust = true\n[job_scheduler]\n{}",
        String::from_iter(lines)
    );
    sqlx::raw_sql("begin").execute(&mut *connection).await.unwrap();
    apply(&mut connection, &parse_rules(&text, "many").unwrap(), ApplyMode::Apply).await.unwrap();
    let read = rows_read(&mut connection, &TABLES).await;
    assert!(read.iter().all(|rows| *rows < 5 * MANY), "{read:?}");
    sqlx::raw_sql("commit").execute(&mut *connection).await.unwrap();
    db.run(
        "insert into backroom.runs (scheduler_id, due_at, target, status, ended_at)
         select id, now(), '', 'succeeded', now() from backroom.schedulers",
    )
    .await;
    let mut wasteful = wasteful_calls(&mut connection).await;
    db.run("analyze").await;
    wasteful.extend(wasteful_calls(&mut connection).await);
    assert!(wasteful.is_empty(), "{wasteful:#?}");
}

#[tokio::test]
async fn a_thousand_that_are_due_together_each_run_once() {
    let lines = (0..1000).map(|n| format!("s{n} = {{ activity = 'a', parameters.n = {n}, schedule = {{ every = '1day', end_date = 2020-01-02 }} }}\n"));
    let text = format!(
        "activity.a.sql = '{}'\n[job_scheduler]\n{}",
        crate::support::RECORD,
        String::from_iter(lines)
    );
    let db = TestDatabase::with_rules(&text).await;
    db.run("update backroom.schedulers set planned_up_to = '2020-01-01 00:00Z'").await;
    let _nodes = tokio::join!(node(&db, "x"), node(&db, "y"), node(&db, "z"));
    db.until_count("backroom.runs where status = 'succeeded'", 1000).await;
    db.assert_once_each_in_key_order(1000).await;
}
