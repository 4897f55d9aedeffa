//! The health of nodes, and draining them.

use backroom_engine::store::nodes;
use backroom_model::{NodeState, NodeStatus};
use backroom_testkit::{TestDatabase, until, until_equal};

use crate::support::*;

async fn north(db: &TestDatabase) -> NodeStatus {
    nodes::list(&mut *db.connection().await, &Default::default()).await.unwrap().items.remove(0)
}

#[tokio::test]
async fn health_shows_the_gap_of_a_killed_listen_connection() {
    let db = TestDatabase::with_sql(RECORD, "").await;
    let _node = db.node().name("north").start().await.unwrap();
    let listening = "pg_stat_activity where datname = current_database() and query = 'listen backroom' and state = 'idle'";
    db.until_count(listening, 1).await;
    db.run(&format!("select pg_terminate_backend(pid) from {listening}")).await;
    until("the gap shows", async || {
        north(&db).await.loops.iter().any(|health| {
            health.name.starts_with("listening")
                && health.last_gap.is_some()
                && health.failing_seconds.is_none()
        })
    })
    .await;
    db.until_count(listening, 1).await;
}

#[tokio::test]
async fn a_drained_node_finishes_its_items_and_starts_no_more() {
    let (db, gate) = (TestDatabase::with_rust("").await, Gate::default());
    let _north = gate.on(db.node().name("north")).start().await.unwrap();
    let held = queue(&db, r#"{"hold": true}"#, None).await;
    until("it is listed", async || north(&db).await.running.iter().any(|item| item.id == held)).await;
    let south = gate.on(db.node().name("south")).start().await.unwrap();
    let drain =
        async |name, is_drained| nodes::set_drained(&mut *db.connection().await, name, is_drained).await;
    assert!(drain("west", true).await.is_err());
    drain("north", true).await.unwrap();
    db.until_count("backroom.leases where node_id = 1 and accepts", 0).await;
    db.queue_numbered(100, 0).await;
    db.until_count("seen", 100).await;
    assert_eq!(
        (north(&db).await.state, db.count("backroom.history where node = 'north'").await),
        (NodeState::Draining, 0)
    );
    gate.open();
    until_equal("its state", NodeState::Drained, async || north(&db).await.state).await;

    south.shutdown().await;
    drain("north", false).await.unwrap();
    queue(&db, "{}", None).await;
    db.until_drained().await;
    assert_eq!((north(&db).await.state, gate.held()), (NodeState::Working, 1));
}
