//! An item exists if and only if the transaction that queued it committed.

use backroom_engine::{Database, ErrorKind, NewItem, enqueue, enqueue_many};
use backroom_model::QueueProcessorState;
use backroom_testkit::TestDatabase;
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn an_item_follows_its_transaction_and_waits_for_a_node() {
    let db = TestDatabase::with_sql(RECORD, "").await;
    for n in [1, 2] {
        let mut transaction = db.pool().begin().await.unwrap();
        enqueue(&mut *transaction, "p", NewItem::new(&json!({"n": n})).unwrap()).await.unwrap();
        if n == 1 { transaction.rollback().await } else { transaction.commit().await }.unwrap();
    }
    let figures = db.figures().await;
    assert_eq!((figures.state, figures.ready), (QueueProcessorState::NoNode, 1));

    let _node = db.node().start().await.unwrap();
    db.until_drained().await;
    assert_eq!(seen(&db).await, [2]);
    assert_eq!(db.figures().await.processed, 1);
}

#[tokio::test]
async fn sql_takes_a_literal_json_or_jsonb_singly_and_in_bulk() {
    let db = TestDatabase::with_sql(RECORD, "").await;
    db.run(
        r#"select backroom.enqueue('p', '{"n": 1}'), backroom.enqueue('p', '{"n": 2}'::json),
               backroom.enqueue('p', '{"n": 3}'::jsonb, key => 'k', run_at => now() + '1h');
           select backroom.enqueue_many('p', array_agg(to_jsonb(staged))) from (values (4), (5)) staged (n);
           select backroom.enqueue_many('p', array_agg(to_json(staged))) from seen staged"#,
    )
    .await;
    let listed: String =
        db.value("select string_agg(concat(payload ->> 'n', left(state, 1), key), ' ' order by id) from backroom.items").await;
    assert_eq!(listed, "1r 2r 3sk 4r 5r");
}

#[tokio::test]
async fn a_late_commit_is_found_by_polling_alone() {
    let db = TestDatabase::with_sql(RECORD, "").await;
    let _node = db.node().without_listening().start().await.unwrap();
    let mut slow = db.pool().begin().await.unwrap();
    enqueue(&mut *slow, "p", NewItem::new(&json!({"n": 1})).unwrap()).await.unwrap();
    for (n, payload) in [(1, r#"{"n": 2}"#), (2, r#"{"n": 3}"#)] {
        queue(&db, payload, None).await;
        db.until_count("seen", n).await;
    }
    slow.commit().await.unwrap();
    // Within far fewer heartbeats than the minute after which the sweep would find it.
    after_heartbeats(&db, 12).await;
    assert_eq!(seen(&db).await, [2, 3, 1]);
}

#[tokio::test]
async fn a_delayed_processor_needs_a_time_and_keeps_to_it() {
    let db = TestDatabase::with_sql(
        "insert into seen (payload) values (to_jsonb(clock_timestamp()))",
        "when = 'delayed'",
    )
    .await;
    let refusal = enqueue(db.pool(), "p", NewItem::new(&1).unwrap()).await.unwrap_err();
    assert!(refusal.kind == ErrorKind::Invalid && refusal.message.contains("needs a run_at"), "{refusal}");

    let _node = db.node().start().await.unwrap();
    let due: String = db.value("select (now() + '1s')::text").await;
    db.run(&format!("select backroom.enqueue('p', '1', run_at => '{due}'), backroom.enqueue('p', '2', run_at => now() + '1h')")).await;
    db.until_count("seen", 1).await;
    assert_eq!(db.count(&format!("seen where (payload #>> '{{}}')::timestamptz >= '{due}'")).await, 1);
    assert_eq!(db.figures().await.scheduled, 1);
}

#[tokio::test]
async fn a_refused_batch_names_the_cause_and_queues_nothing() {
    let db = TestDatabase::with_sql(RECORD, "").await;
    let good = NewItem::new(&1).unwrap();
    let large = NewItem::new(&"x".repeat(16 << 20)).unwrap();
    let cases = [
        ("nobody", good.clone(), ErrorKind::NotFound, "no queue processor named \"nobody\""),
        (
            "p",
            large,
            ErrorKind::TooLarge,
            "payload 2 was refused: it has 16777218 bytes, and the limit is 16 MiB",
        ),
        ("p", good.clone().key("k".repeat(1001)), ErrorKind::Invalid, "a key may have at most 1000 bytes"),
    ];
    for (processor, item, kind, cause) in cases {
        let refusal = enqueue_many(db.pool(), processor, &[good.clone(), item]).await.unwrap_err();
        assert!(refusal.kind == kind && refusal.message.contains(cause), "{refusal:?}");
    }
    for call in [
        "enqueue('p', '{oops')",
        "enqueue('p', null::json)",
        "enqueue_many('p', array['1'], keys => '{a,b}')",
    ] {
        assert!(db.try_run(&format!("select backroom.{call}")).await.is_err(), "{call}");
    }
    assert_eq!(db.count("backroom.items").await, 0);
}

#[tokio::test]
async fn one_grant_lets_a_role_queue_and_do_nothing_else() {
    let db = TestDatabase::with_sql(RECORD, "").await;
    let as_app =
        async |statement: &str| db.try_run(&format!("set local role {}_app; {statement}", db.name)).await;
    assert!(as_app("select backroom.enqueue('p', '1')").await.is_err());

    db.run(&format!("grant execute on all functions in schema backroom to {}_app", db.name)).await;
    as_app("select backroom.enqueue('p', '1'), backroom.enqueue_many('p', array['2'::jsonb])").await.unwrap();
    for statement in [
        "table backroom.items",
        "table backroom.tokens",
        "select backroom.complete_items(1, 1, '{1}')",
        "select backroom.create_case('t')",
        "select backroom.update_case('T-1', '{}')",
        "select backroom.advance_case('T-1')",
        "select backroom.send_case_back('T-1', 's')",
        "select backroom.resolve_case('T-1')",
    ] {
        let refusal = as_app(statement).await.unwrap_err().to_string();
        assert!(refusal.contains("permission denied"), "{statement}: {refusal}");
    }
    assert_eq!(db.count("backroom.items").await, 2);
    let privileged = "select string_agg(proname, ' ' order by proname) from pg_proc where pronamespace = 'backroom'::regnamespace and prosecdef";
    assert_eq!(
        db.value::<String>(privileged).await,
        "advance_case create_case enqueue_many resolve_case send_case_back update_case"
    );
}

#[tokio::test]
async fn many_may_migrate_at_once_and_the_script_does_the_same() {
    let db = TestDatabase::empty().await;
    for migrated in futures::future::join_all((0..8).map(|_| db.database.migrate())).await {
        migrated.unwrap();
    }
    let scripted = TestDatabase::empty().await;
    scripted.run(&Database::migration_script()).await;
    scripted.database.migrate().await.unwrap();
    for rows in ["backroom.migrations", "pg_proc where pronamespace = 'backroom'::regnamespace"] {
        assert_eq!(scripted.count(rows).await, db.count(rows).await);
    }
    assert_eq!(db.count("pg_tables where schemaname = 'public'").await, 0);
}
