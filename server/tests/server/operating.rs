//! Finding and mending items, tracing, and watching the cluster, from the command line.

use backroom_testkit::{TestDatabase, until};
use nix::sys::signal::Signal;
use serde_json::Value;

use crate::support::*;

const CHECKED: &str =
    "insert into seen (payload) values ($1) returning 1 / ($1 ->> 'fixed' is not null)::int";

async fn run(backroom: &Backroom, line: &str) -> String {
    backroom.output(&line.split(' ').collect::<Vec<_>>()).await
}

async fn json(backroom: &Backroom, line: &str) -> Value {
    run(backroom, line).await.parse().unwrap()
}

#[tokio::test]
async fn many_items_are_found_exported_and_acted_on_with_no_node_running() {
    let db = TestDatabase::with_sql(CHECKED, "").await;
    let backroom = Backroom::on(&db);
    db.queue_numbered(12_000, 0).await;
    assert_eq!(run(&backroom, "queue-processor cancel p --all").await, "Cancelled 12,000 items.");
    let cause = &json(&backroom, "queue-processor causes --json").await["items"][0];
    assert_eq!((&cause["count"], &cause["pattern"]), (&12_000.into(), &"an operator cancelled it".into()));
    assert_eq!(
        json(&backroom, "queue-processor broken-items --search n=11999 --json").await["items"][0]["id"],
        11_999
    );
    assert_eq!(
        run(&backroom, "queue-processor export p --state broken --format csv").await.lines().count(),
        1 + 12_000
    );

    let removal = "queue-processor remove p --search n>10";
    assert_eq!(
        run(&backroom, &format!("{removal} --dry-run")).await,
        "It would remove 11,990 items, and release 0 blocked items."
    );
    assert_eq!(
        run(&backroom, removal).await,
        "Removed 11,990 items. `backroom bulk-action undo 2` brings them back."
    );
    assert_eq!(run(&backroom, "bulk-action undo 2").await, "Restored 11,990 items.");
    let change = format!(
        "queue-processor change p --cause {} --search n<=3 --path fixed --value 9007199254740993 --requeue",
        cause["id"]
    );
    assert_eq!(run(&backroom, &change).await, "Changed and requeued 3 items.");
    assert_eq!(
        run(&backroom, "queue-processor reschedule p 1 --state ready --run-at 2h").await,
        "Rescheduled 1 item."
    );
    assert_eq!(json(&backroom, "queue-processor item p 1").await["item"]["state"], "scheduled");
    run(&backroom, "queue-processor run-now p --all").await;

    let _node = backroom.serve(&[]).await;
    db.until_count("seen where payload -> 'fixed' = '9007199254740993'", 3).await;
}

#[tokio::test]
async fn a_requeue_over_rest_outlives_its_node_and_takes_each_item_once() {
    let db = TestDatabase::with_sql(CHECKED, "max_attempts = 1").await;
    let backroom = Backroom::on(&db);
    db.queue_numbered(25_000, 0).await;
    run(&backroom, "queue-processor cancel p --all").await;
    let token = run(&backroom, "token create t --role operator").await;
    // This holds the action up in its second slice.
    let mut holder = db.pool().begin().await.unwrap();
    sqlx::query("select from backroom.broken_items where id = 15000 for update")
        .execute(&mut *holder)
        .await
        .unwrap();

    let server = backroom.serve(&["--node-type", "WebUser"]).await;
    let request = server.post("/api/v1/queue-processors/p/broken-items/requeue").bearer_auth(&token);
    let started: Value =
        request.body(r#"{"filter": {}}"#).send().await.unwrap().text().await.unwrap().parse().unwrap();
    assert_eq!((&started["status"], &started["total"]), (&"running".into(), &25_000.into()));
    db.until_count("pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'", 1)
        .await;
    server.signal(Signal::SIGKILL);
    // Those that were requeued break again.
    run(&backroom, "queue-processor cancel p --all").await;
    holder.rollback().await.unwrap();

    let _server = backroom.serve(&["--node-type", "WebUser"]).await;
    db.until_count("backroom.bulk_actions where id = 2 and status = 'finished' and count = 25000", 1).await;
    let figures = db.figures().await;
    assert_eq!((figures.broken, figures.ready), (10_000, 15_000));
}

#[tokio::test]
async fn a_processor_is_created_traced_alerted_on_and_drained() {
    let db = TestDatabase::with_rules("").await;
    let backroom = Backroom::on(&db);
    backroom.output(&["queue-processor", "create", "p", "max_attempts=1", "--sql", CHECKED]).await;
    assert_eq!(run(&backroom, "trace start p --failures-only").await, "Started trace 1 of \"p\".");
    let _node = backroom.serve(&["--node-name", "north"]).await;
    let id = run(&backroom, "enqueue p {}").await;
    until("the event", async || run(&backroom, "trace events 1").await.contains("division by zero")).await;
    assert_eq!(json(&backroom, "trace export 1").await["item"].to_string(), id);
    until("the alert", async || run(&backroom, "alert list").await.contains("1 item broke in \"p\"")).await;
    run(&backroom, "alert set new-cause --enabled false").await;
    until("no alert", async || json(&backroom, "overview").await["open_alerts"] == 0).await;
    assert_eq!(json(&backroom, "queue-processor data-flow p").await["nodes"][0]["node"], "north");

    assert!(run(&backroom, "node drain north --wait").await.ends_with("It is safe to stop."));
    assert_eq!(db.count("backroom.leases").await, 0);
    run(&backroom, "node resume north").await;
    db.until_owners(1).await;
    assert_eq!(
        json(&backroom, "audit --search drain-node --json").await["items"][0]["changes"][0]["after"],
        true
    );
}

#[tokio::test]
async fn a_schedule_is_previewed_declared_and_run() {
    let db = TestDatabase::with_rules("").await;
    let backroom = Backroom::on(&db);
    let (token, server) = (run(&backroom, "token create t --role observer").await, backroom.serve(&[]).await);
    let body = r#"{"schedule": {"frequency": "monthly", "day_of_month": 31, "local_time": "9:00", "month": null},
        "after": "2027-02-01T00:00:00Z", "count": 2}"#;
    let preview =
        server.post("/api/v1/schedules/preview").bearer_auth(token).body(body).send().await.unwrap();
    let preview: Value = preview.text().await.unwrap().parse().unwrap();
    assert_eq!(preview["runs"], serde_json::json!(["2027-02-28T09:00:00Z", "2027-03-31T09:00:00Z"]));
    let schedule = r#"{ cron = "30 2 * * *", zone = "europe/berlin" }"#;
    let gap = backroom
        .output(&["job-scheduler", "preview", schedule, "--after", "2027-03-27T12:00:00Z", "--count", "1"])
        .await;
    assert!(gap.ends_with("2027-03-28T03:30:00+02:00  moved by a clock change"), "{gap}");

    backroom
        .output(&[
            "job-scheduler",
            "create",
            "s",
            "schedule={ every = \"1h\" }",
            "enabled=false",
            "--sql",
            CHECKED,
        ])
        .await;
    let failed = backroom.run(&["job-scheduler", "run", "s", "--wait"], b"").await;
    assert!(failed.code == 1 && failed.err.contains("division by zero"), "{}", failed.err);
    run(&backroom, "job-scheduler override s parameters={fixed=true}").await;
    assert!(run(&backroom, "job-scheduler run s --wait").await.contains("succeeded"));
    assert_eq!(json(&backroom, "job-scheduler show s").await["results"], serde_json::json!([1, 1]));
    assert_eq!(db.count("seen").await, 1);
}
