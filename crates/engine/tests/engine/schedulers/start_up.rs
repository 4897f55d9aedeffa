//! Start-up schedules.

use super::*;

const AT_START_UP: &str = "schedule.frequency = 'startup'";

async fn assert_runs(db: &TestDatabase, count: i64) {
    db.until_count("seen", count).await;
    after_heartbeats(db, 4).await;
    assert_eq!(db.count("backroom.runs").await, count);
}

#[tokio::test]
async fn it_runs_when_the_first_node_starts_and_not_in_a_rolling_restart() {
    let db = with(NOTE_DUE, AT_START_UP).await;
    let (x, y, z) = tokio::join!(node(&db, "x"), node(&db, "y"), node(&db, "z"));
    assert_runs(&db, 1).await;
    let mut nodes = Vec::new();
    for old in [x, y, z] {
        let name = old.name().to_owned();
        old.shutdown().await;
        nodes.push(node(&db, &name).await);
    }
    assert_runs(&db, 1).await;
    for node in nodes {
        node.shutdown().await;
    }
    let _node = node(&db, "x").await;
    assert_runs(&db, 2).await;
}

#[tokio::test]
async fn it_runs_after_a_crash_and_a_restart_within_the_lease() {
    let db = with(NOTE_DUE, AT_START_UP).await;
    node(&db, "x").await.shutdown().await;
    db.run(
        "delete from backroom.runs; delete from seen; update backroom.schedulers set started_up_at = now();
         select backroom.join_cluster('x', '{BackgroundProcessing}', '1h', '{}', '', false);
         update backroom.nodes set connection_name = ''",
    )
    .await;
    // A later start-up of another type must not hide this one.
    let _node = node(&db, "x").await;
    let _other = db.node().node_types(["Other"]).start().await.unwrap();
    assert_runs(&db, 0).await;
    db.run("update backroom.nodes set expires_at = now() where beat = 0").await;
    assert_runs(&db, 1).await;
}

#[tokio::test]
async fn joining_again_after_a_lost_lease_is_no_start_up() {
    for runs_on in ["one", "all"] {
        let db = with(NOTE_DUE, &format!("{AT_START_UP}\nruns_on = '{runs_on}'")).await;
        let _node = node(&db, "x").await;
        db.until_count("seen", 1).await;
        db.run("delete from backroom.nodes").await;
        db.until_count("backroom.nodes", 1).await;
        assert_runs(&db, 1).await;
    }
}

#[tokio::test]
async fn under_all_it_runs_as_each_node_starts() {
    let db = with(NOTE_DUE, &format!("{AT_START_UP}\nruns_on = 'all'")).await;
    let (_x, y) = tokio::join!(node(&db, "x"), node(&db, "y"));
    assert_runs(&db, 2).await;
    y.shutdown().await;
    let _y = node(&db, "y").await;
    assert_runs(&db, 3).await;
    assert_eq!(db.count("backroom.runs where node = 'y'").await, 2);
}

#[tokio::test]
async fn a_new_one_is_due_when_the_next_node_starts() {
    let db = TestDatabase::with_rules("").await;
    let _x = node(&db, "x").await;
    db.apply(&rules(NOTE_DUE, AT_START_UP)).await;
    assert_runs(&db, 0).await;
    let _y = node(&db, "y").await;
    assert_runs(&db, 1).await;
    assert_eq!(
        db.count("backroom.runs run join backroom.nodes own on name = 'y' and own.started_at = due_at").await,
        1
    );
}
