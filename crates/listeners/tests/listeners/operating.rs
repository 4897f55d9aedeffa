//! Stopping, taking over, slowing down, testing, tracing and alerts.

use backroom_engine::store::{alerts, traces};
use backroom_listeners::store::listeners::Command;
use backroom_model::operations::{ListAlerts, ListTraceEvents, StartTrace};
use backroom_model::{AlertKind, AttemptOutcome, ListenerState};
use backroom_testkit::{until, until_equal};
use serde_json::json;

use crate::support::{Folder, numbered};

async fn until_alerts(it: &Folder, expected: &[AlertKind]) -> Vec<String> {
    let open =
        async || alerts::list(&mut *it.db.connection().await, &ListAlerts::default()).await.unwrap().items;
    until_equal("alerts", expected.to_vec(), async || open().await.iter().map(|alert| alert.kind).collect())
        .await;
    open().await.into_iter().map(|alert| alert.message).collect()
}

#[tokio::test]
async fn it_pauses_at_a_full_queue_and_another_node_goes_on_from_the_checkpoint() {
    let it = Folder::new("max_backlog = 3000\nkey = 'key'\nfields.n.type = 'integer'").await;
    it.db.run("update backroom.data_flows set stopped = true").await;
    it.put("a.csv", numbered(9000));
    let first = it.builder().name("a").start().await.unwrap();
    it.until_it_says("\"p\" has 4,000 items waiting").await;
    let _second = it.builder().name("b").start().await.unwrap();
    it.db.until_count("backroom.listener_reports where state = 'standby'", 1).await;
    // The file goes on under the rule that it began under.
    it.change(json!({ "skip_lines": 5 })).await.unwrap();
    it.command(Command::Restart).await;
    first.shutdown().await;
    it.db.run("update backroom.data_flows set stopped = false; select backroom.publish_change()").await;
    it.until_filed(1).await;
    it.db.until_drained().await;
    it.db.assert_once_each_in_key_order(9000).await;
    assert_eq!(it.arrivals().await[0].node, "b");
}

#[tokio::test]
async fn a_stopped_listener_takes_nothing_and_can_be_tested() {
    let it = Folder::new("").await;
    assert_eq!(it.listener().await.state, ListenerState::NoNode);
    let _node = it.start().await;
    it.command(Command::Stop).await;
    it.db.until_count("backroom.listener_reports where state = 'off'", 1).await;
    it.put("a.csv", "n\n1\n");
    it.command(Command::Test).await;
    until("the test", async || it.listener().await.nodes[0].test.is_some()).await;
    let listener = it.listener().await;
    let test = listener.nodes[0].test.as_ref().unwrap();
    assert!(test.passed && test.result.ends_with("has 1 matching file"), "{test:?}");
    assert_eq!((listener.state, listener.arrivals), (ListenerState::Stopped, 0));
    it.command(Command::Start).await;
    it.until_filed(1).await;
}

#[tokio::test]
async fn a_folder_that_the_node_has_not_allowed_is_left_alone() {
    let it = Folder::new("").await;
    let private = it.root.path().join("private");
    std::fs::create_dir(&private).unwrap();
    std::fs::write(private.join("a.csv"), "n\n1\n").unwrap();
    std::os::unix::fs::symlink(&private, it.path("link")).unwrap();
    it.db.run("update backroom.alert_thresholds set threshold = 0 where kind = 'failing_listener'").await;
    it.change(json!({ "directory": private })).await.unwrap();
    let _node = it.start().await;
    for directory in [private.clone(), it.path("../private"), it.path("link")] {
        it.change(json!({ "directory": directory })).await.unwrap();
        it.until_it_says(&format!("does not allow the folder {}", directory.display())).await;
    }
    until_alerts(&it, &[AlertKind::FailingListener]).await;
    assert_eq!((it.listener().await.state, private.read_dir().unwrap().count()), (ListenerState::Failing, 1));

    let _other = backroom_listeners::Listeners::default()
        .allow_folder(&private)
        .add_to(it.db.node())
        .name("b")
        .start()
        .await
        .unwrap();
    it.until_filed(1).await;
    until_alerts(&it, &[]).await;
}

#[tokio::test]
async fn silence_and_what_is_set_aside_raise_alerts() {
    let it = Folder::new("expect_every = '1h 30m'").await;
    let _node = it.start().await;
    it.db.run("update backroom.listeners set switched_at = now() - interval '2 hours'").await;
    assert_eq!(
        until_alerts(&it, &[AlertKind::SilentListener]).await,
        ["Nothing has arrived at \"l\" for 2 h, and it expects something every 1h 30m."]
    );
    it.take("a.pdf", "x").await;
    assert!(until_alerts(&it, &[AlertKind::SetAside]).await[0].starts_with("\"l\" has set 1 aside"));
}

#[tokio::test]
async fn a_trace_has_the_steps_of_each_arrival() {
    let it = Folder::new("").await;
    let mut connection = it.db.connection().await;
    let trace = traces::start(
        &mut connection,
        &StartTrace { name: "listener/l".into(), ..Default::default() },
        "cli:test",
    )
    .await
    .unwrap();
    let _node = it.start().await;
    it.take("a.csv", "n,m\n1,1\n2\n").await;
    it.take("a.csv", "n,m\n1,1\n2\n").await;
    it.db.until_count("backroom.trace_events", 2).await;
    let events = traces::events(&mut connection, &ListTraceEvents { id: trace.id, ..Default::default() })
        .await
        .unwrap()
        .items;
    assert_eq!(
        (events[0].outcome, events[1].outcome, events[1].key.as_deref()),
        (AttemptOutcome::Broken, AttemptOutcome::Processed, Some("a.csv"))
    );
    assert_eq!(events[1].steps.last().unwrap().name, "Queueing of 2 records");
    assert!(events[1].log.iter().any(|(_, line)| line.starts_with("Line 3: ")), "{:?}", events[1].log);
}
