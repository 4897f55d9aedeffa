//! The four alerts about schedulers are raised, and clear by themselves.

use backroom_model::AlertKind;

use super::*;
use crate::alerts::{set, until_cleared, until_raised};

#[tokio::test]
async fn a_failed_run() {
    let db = with("sql = 'select 1 / count(*) from seen'", FAR_OFF).await;
    let _node = node(&db, "x").await;
    run_now(&db).await;
    until_raised(&db, AlertKind::FailedRun, "The last run of \"j\" failed: division by zero").await;
    db.run("insert into seen default values").await;
    run_now(&db).await;
    until_cleared(&db, AlertKind::FailedRun).await;
}

#[tokio::test]
async fn a_slow_run_and_a_late_one_behind_it() {
    let (db, gate) = gated(&format!("{FAR_OFF}\noverlap = 'wait'")).await;
    let _node = gate.on(db.node()).start().await.unwrap();
    let kinds = [AlertKind::SlowRun, AlertKind::LateRun];
    for kind in kinds {
        set(&db, kind, "1s").await;
        until_raised(&db, kind, &format!("Run {} of \"j\"", run_now(&db).await)).await;
    }
    gate.open();
    for kind in kinds {
        until_cleared(&db, kind).await;
    }
}

#[tokio::test]
async fn no_node_of_its_type_or_none_with_its_activity() {
    for keys in [
        format!("{FAR_OFF}\nnode_type = 'Far'"),
        "schedule.frequency = 'startup'\nnode_type = 'Far'".into(),
        EACH_SECOND.into(),
    ] {
        let (db, gate) = (with("rust = true", &keys).await, Gate::default());
        set(&db, AlertKind::NoSchedulerNode, "1s").await;
        let _node = node(&db, "x").await;
        until_raised(&db, AlertKind::NoSchedulerNode, "node has been able to run \"j\"").await;
        let _fit = gate.on(db.node().node_types(["Far", "BackgroundProcessing"])).start().await.unwrap();
        until_cleared(&db, AlertKind::NoSchedulerNode).await;
    }
}
