//! Items that take their process or their connection down with them.

use std::process::Stdio;
use std::time::Duration;

use backroom_engine::{ActivityResult, Attempt, Database, Node, Payload};
use backroom_testkit::TestDatabase;

use crate::support::*;

const CHILD_DATABASE: &str = "BACKROOM_TEST_CHILD_DATABASE";

async fn record_or_die(payload: Payload, attempt: Attempt) -> ActivityResult {
    let is_poison = payload.as_str() == "\"poison\"";
    // The neighbours are still running when it strikes.
    tokio::time::sleep(Duration::from_millis(if is_poison { 100 } else { 300 })).await;
    if is_poison {
        std::process::exit(1);
    }
    record(payload, attempt).await
}

#[tokio::test]
async fn an_item_that_kills_its_process_breaks_and_its_neighbours_do_not() {
    // The test runs itself again as the node that dies.
    if let Ok(url) = std::env::var(CHILD_DATABASE) {
        let node = Node::builder(&Database::connect(&url).await.unwrap()).lease(Duration::from_secs(1));
        let _node = node.activity("a", record_or_die).start().await.unwrap();
        return tokio::time::sleep(Duration::from_secs(60)).await;
    }
    let db = TestDatabase::with_rust("max_attempts = 2").await;
    let poison = queue(&db, "\"poison\"", None).await;
    db.queue_numbered(4, 0).await;
    let mut child = tokio::process::Command::new(std::env::current_exe().unwrap());
    child
        .arg("an_item_that_kills_its_process")
        .env(CHILD_DATABASE, &db.url)
        .stdout(Stdio::null())
        .kill_on_drop(true);
    let restart = async {
        loop {
            child.status().await.unwrap();
        }
    };
    tokio::select! {
        () = restart => {}
        () = async { db.until_state("broken", 1).await; db.until_count("backroom.items", 1).await } => {}
    }
    assert!(error_of(&db, poison).await.contains("died during each of the last 2 attempts"));
    db.assert_once_each_in_key_order(4).await;
}

#[tokio::test]
async fn an_item_that_ends_its_own_connection_breaks_and_its_neighbours_do_not() {
    let statement = "insert into seen (payload) values ($1); select pg_terminate_backend(pg_backend_pid()) where $1 ->> 'n' = '40'";
    let db = TestDatabase::with_sql(statement, "max_attempts = 1").await;
    db.queue_numbered(100, 0).await;
    let _node = db.node().start().await.unwrap();
    assert!(error_of(&db, 40).await.contains("database connection died"));
    db.until_count("backroom.items", 1).await;
    db.assert_once_each_in_key_order(99).await;
}

#[tokio::test]
async fn suspects_that_wait_their_turn_hold_no_thread() {
    let (db, gate) = (TestDatabase::with_rust("threads = 2").await, Gate::default());
    db.run(r#"select backroom.enqueue('p', '{"hold": true}') from generate_series(1, 3)"#).await;
    db.run("update backroom.ready_items set unfinished = 1").await;
    queue(&db, "{}", None).await;
    let _node = gate.on(db.node()).start().await.unwrap();
    db.until_count("seen", 1).await;
    gate.until_held(1).await;
    gate.open();
    db.until_drained().await;
}
