//! A processor's charts, its data flow, and what limits it.

use backroom_engine::store::{charts, data_flows};
use backroom_model::operations::{GetChart, GetDataFlow};
use backroom_model::{
    ChartRange, CrowdedKey, DataFlow, Limit, Ordering, QueueProcessor, QueueProcessorState,
};
use backroom_testkit::{TestDatabase, until, until_equal};

use crate::support::*;

async fn flow(db: &TestDatabase) -> DataFlow {
    data_flows::get(&mut *db.connection().await, &GetDataFlow { processor: "p".into() }).await.unwrap()
}

#[tokio::test]
async fn a_run_and_its_charts_show_what_was_done() {
    let db = TestDatabase::with_sql(RECORD_UNLESS_BAD, "").await;
    assert_eq!(flow(&db).await.run, None);
    let node = db.node().name("north").start().await.unwrap();
    db.queue_numbered(100, 0).await;
    queue(&db, r#"{"bad": true}"#, None).await;
    db.until_count("backroom.totals where timed = 100 and processed = 100", 1).await;
    db.until_state("scheduled", 1).await;
    let live = flow(&db).await;
    let run = live.run.unwrap();
    assert!(run.processed == 100 && run.ended_at.is_none() && run.average_seconds.is_some(), "{run:?}");
    assert_eq!((live.retrying, live.nodes[0].partitions.len(), live.lag), (1, 20, None));
    assert!(live.partitions.iter().all(|partition| partition.node.as_deref() == Some("north")));
    node.shutdown().await;
    assert!(flow(&db).await.run.unwrap().ended_at.is_some());

    // Into periods that have ended, whose rates can be multiplied out.
    db.run(
        "create table earlier as table backroom.measurements; delete from backroom.measurements;
         insert into backroom.measurements select processor_id, step,
             period - case step when 10 then interval '2 minutes' when 300 then '40 minutes' else '1 day' end,
             queued, processed, failed, broke, backlog, oldest, waits, runs from earlier",
    )
    .await;
    for range in ChartRange::ALL {
        let chart = charts::get(&mut *db.connection().await, &GetChart { processor: "p".into(), range })
            .await
            .unwrap();
        let values = |name: &str| {
            chart.series.iter().find(|series| series.name == name).unwrap().values.iter().flatten()
        };
        let total = |name| (values(name).sum::<f64>() * f64::from(chart.step)).round();
        assert_eq!(["queued", "processed", "failed"].map(total), [101.0, 100.0, 1.0], "{range:?}");
        assert!(["backlog", "wait_p50", "run_p99"].iter().all(|name| values(name).count() > 0), "{range:?}");
    }
}

#[tokio::test]
async fn a_hot_key_is_named() {
    let (db, gate) = (TestDatabase::with_rust("").await, Gate::default());
    db.run(
        r#"select backroom.enqueue_many('p', array_fill('{"hold": true}'::text, '{3000}'), 'hot');
           update backroom.ready_items set run_at = now() - interval '1 minute'"#,
    )
    .await;
    assert_eq!(flow(&db).await.lag.unwrap().limit, Limit::NoNode);
    let _node = gate.on(db.node()).start().await.unwrap();
    gate.until_held(1).await;
    until("some are parked", async || db.count("backroom.delayed_items").await > 0).await;
    until_equal("the limit", Some(Limit::OneKey), async || flow(&db).await.lag.map(|lag| lag.limit)).await;
    let node = flow(&db).await.nodes.remove(0);
    assert_eq!(node.keys, [CrowdedKey { key: "hot".into(), items: 3000, is_blocked: false }]);
}

#[tokio::test]
async fn each_limit_is_told_apart() {
    let db = TestDatabase::with_sql(RECORD, "").await;
    let flow = DataFlow { processed_rate: 10.0, queued_rate: 5.0, ..flow(&db).await };
    let behind = QueueProcessor {
        state: QueueProcessorState::Running,
        ready: 1000,
        oldest_ready_seconds: Some(60.0),
        threads: 20,
        busy_threads: 20,
        ..db.figures().await
    };
    let limit = |change: fn(&mut QueueProcessor)| {
        let mut processor = behind.clone();
        change(&mut processor);
        flow.find_lag(&processor).map(|lag| lag.limit)
    };
    assert_eq!(flow.find_lag(&behind).unwrap().catch_up_seconds, Some(200.0));
    assert_eq!(limit(|it| it.oldest_ready_seconds = Some(1.0)), None);
    assert_eq!(limit(|it| it.ready = 20), None);
    assert_eq!(limit(|it| it.state = QueueProcessorState::NoNode), Some(Limit::NoNode));
    assert_eq!(limit(|it| it.state = QueueProcessorState::Stopped), Some(Limit::Halted));
    assert_eq!(limit(|it| it.rule.rate_limit = "10/s".parse().ok()), Some(Limit::RateLimit));
    assert_eq!(limit(|it| it.rule.rate_limit = "100/s".parse().ok()), Some(Limit::Threads));
    assert_eq!(limit(|it| it.rule.ordering = Ordering::Partition), Some(Limit::Partitions));
    assert_eq!(limit(|it| it.rule.max_concurrency = 20.try_into().ok()), Some(Limit::MaxConcurrency));
    assert_eq!(limit(|it| it.busy_threads = 3), Some(Limit::Database));
}
