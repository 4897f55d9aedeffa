//! Times how fast what waits in a mailbox or a broker becomes items. No node runs those.

use std::time::Instant;

use backroom_engine::Node;
use backroom_listeners::Listeners;
use backroom_test_brokers::{ActiveMq, Ids, Jms, RabbitMq};
use backroom_test_mail::{Dovecot, mail};
use backroom_testkit::TestDatabase;
use serde_json::{Value, json};

const BODY: &str = r#"{"order": {n}, "customer": "customer-{n}", "country": "DE", "total": 12.5, "note": "an ordinary order"}"#;

async fn rate(mut keys: Value, queue: Option<&str>, count: u32) -> String {
    keys["queue_processor"] = "p".into();
    queue.into_iter().for_each(|queue| keys["queue"] = queue.into());
    let listener = toml::to_string(&json!({ "listener": { "l": keys } })).expect("a rule is TOML");
    let db = TestDatabase::with_sql("select 1", &format!("enabled = false\n{listener}")).await;
    let node = Node::builder(&db.database)
        .secret(backroom_test_mail::PASSWORD_SECRET, backroom_test_mail::PASSWORD)
        .secret(backroom_test_brokers::SECRET, backroom_test_brokers::PASSWORD);
    let started = Instant::now();
    let node = Listeners::default().add_to(node).start().await.expect("the node starts");
    db.until_count(&format!("backroom.listeners where items = {count}"), 1).await;
    let seconds = started.elapsed().as_secs_f64();
    node.shutdown().await;
    format!(" {:.0}/s |", f64::from(count) / seconds)
}

#[tokio::main]
async fn main() {
    let mut rows = ["Dovecot | 1,000", "ActiveMQ, STOMP | 20,000", "RabbitMQ, AMQP | 20,000"]
        .map(|start| format!("| {start} |"));
    for scale in [1, 10] {
        let dovecot = Dovecot::start();
        (0..1000 * scale as usize).for_each(|number| dovecot.deliver(mail(number)));
        rows[0] += &rate(dovecot.rule_keys(), None, 1000 * scale).await;
        drop(dovecot);

        let (activemq, count) = (ActiveMq::start().await, 20_000 * scale);
        activemq.send("queue://orders", Jms::text(BODY), count).await;
        rows[1] += &rate(activemq.rule(), Some("orders"), count).await;
        drop(activemq);

        let rabbitmq = RabbitMq::start().await;
        rabbitmq.declare("orders").await;
        rabbitmq
            .send_texts("orders", Ids::With, (0..count).map(|n| BODY.replace("{n}", &n.to_string())))
            .await;
        rows[2] += &rate(rabbitmq.rule(), Some("orders"), count).await;
    }
    println!("| Source | Size | At that size | At ten times it |\n|---|--:|--:|--:|\n{}", rows.join("\n"));
}
