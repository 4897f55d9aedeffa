//! Sending alerts and the heartbeat, to real servers on loopback.

use std::sync::Arc;

use axum::http::{HeaderMap, StatusCode};
use backroom_engine::store::alert_channels;
use backroom_model::Sends;
use backroom_model::operations::AddAlertChannel;
use backroom_testkit::TestDatabase;
use parking_lot::Mutex;
use serde_json::Value;

use crate::smtp_server::SmtpServer;
use crate::support::*;

/// Each request's idempotency key and body.
type Received = Arc<Mutex<Vec<(String, Value)>>>;

/// It refuses its second request.
async fn receiver() -> (String, Received) {
    let (listener, received) =
        (tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap(), Received::default());
    let (url, log) = (format!("http://{}/", listener.local_addr().unwrap()), received.clone());
    let handler = async move |headers: HeaderMap, body: String| {
        let mut log = log.lock();
        log.push((headers["idempotency-key"].to_str().unwrap().to_owned(), body.parse().unwrap()));
        if log.len() == 2 { StatusCode::BAD_GATEWAY } else { StatusCode::OK }
    };
    tokio::spawn(
        axum::serve(listener, axum::Router::new().route("/", axum::routing::post(handler))).into_future(),
    );
    (url, received)
}

async fn add(db: &TestDatabase, sends: Sends, http: Option<String>) {
    let mut transaction = db.pool().begin().await.unwrap();
    alert_channels::add(&mut transaction, &AddAlertChannel { activity: "out".into(), sends, http })
        .await
        .unwrap();
    transaction.commit().await.unwrap();
}

async fn until_channel(db: &TestDatabase, condition: &str) {
    db.until_count(&format!("backroom.alert_channels where {condition}"), 1).await;
}

async fn pass_a_minute(db: &TestDatabase) {
    db.run("update backroom.alert_channels set next_at = now(), last_sent_at = null").await;
}

#[tokio::test]
async fn a_webhook_gets_alerts_together_once_and_again_after_a_failure() {
    let (db, (url, received)) =
        (TestDatabase::with_sql("select 1 / ($1::text)::int", "max_attempts = 1").await, receiver().await);
    let _nodes = (db.node().start().await.unwrap(), db.node().start().await.unwrap());
    add(&db, Sends::Alerts, Some(url)).await;
    until_channel(&db, "last_sent_at is not null").await;
    db.run("select backroom.enqueue_many('p', '{0, true}'::text[])").await;
    db.until_count("backroom.alert_notices", 2).await;
    pass_a_minute(&db).await;
    until_channel(&db, "last_error like '%502%'").await;
    pass_a_minute(&db).await;
    until_channel(&db, "last_sent_at is not null and last_error is null").await;

    pass_a_minute(&db).await;
    after_heartbeats(&db, 8).await;
    remove(&db, &db.value::<Vec<i64>>("select array(select id from backroom.broken_items)").await).await;
    db.until_count("backroom.alerts where cleared_at is not null", 2).await;
    db.run("update backroom.alerts set cleared_at = now() - interval '6 minutes'").await;
    until_channel(&db, "last_sent_at is not null").await;

    let received = received.lock();
    let subjects =
        received.iter().map(|(_, body)| body["subject"].as_str().unwrap().replace("Backroom: ", ""));
    assert_eq!(
        Vec::from_iter(subjects),
        ["alerts will be sent here", "2 new alerts", "2 new alerts", "2 alerts cleared"]
    );
    assert!(received[1].0 == received[2].0 && received[2].0 != received[3].0);
}

#[tokio::test]
async fn the_heartbeat_goes_out_each_minute() {
    let (db, (url, received)) = (TestDatabase::with_sql(RECORD, "").await, receiver().await);
    let _nodes = (db.node().start().await.unwrap(), db.node().start().await.unwrap());
    add(&db, Sends::Heartbeat, Some(url)).await;
    for condition in ["last_sent_at is not null", "last_error is not null"] {
        until_channel(&db, condition).await;
        pass_a_minute(&db).await;
    }
    until_channel(&db, "last_error is null").await;
    assert_eq!(
        Vec::from_iter(received.lock().iter().map(|(_, body)| body["subject"].clone())),
        ["Backroom: is running"; 3]
    );
}

#[tokio::test]
async fn an_alert_is_sent_by_email() {
    let mut smtp = SmtpServer::start("off").await;
    let letter = "from = 'backroom@shop.example'\nto = 'ops@shop.example'\nsubject = '{{ subject }}'\ntext = '{{ text }}'";
    let rules = format!("max_attempts = 1\n[activity.out.email]\n{}{letter}", smtp.server);
    let db = TestDatabase::with_sql("do $$ begin raise E'two\\nlines'; end $$", &rules).await;
    let _node = db.node().start().await.unwrap();
    add(&db, Sends::Alerts, None).await;
    assert!(smtp.next_message().await.to_string().contains("alerts will be sent here"));
    until_channel(&db, "last_sent_at is not null").await;
    queue(&db, "{}", None).await;
    pass_a_minute(&db).await;
    until_channel(&db, "last_sent_at is not null or last_error is not null").await;
    let listed = alert_channels::list(&mut *db.connection().await, &Default::default()).await.unwrap();
    assert_eq!(listed.items[0].last_error, None);
    let message = smtp.next_message().await.to_string();
    assert!(message.contains("1 item broke") && message.contains("try one item"), "{message}");
}
