//! ActiveMQ Classic over STOMP, with a Java JMS sender.

use std::collections::HashSet;

use backroom_sources::Sameness;
use backroom_test_brokers::{ActiveMq, Jms};
use serde_json::json;

use crate::listener::{Listener, key, next, payload, set_aside, take, text};

#[tokio::test]
async fn activemq() {
    let mut broker = ActiveMq::start().await;
    headers_and_bodies_come_whole(&broker).await;
    maps_are_read_and_objects_block_nothing(&broker, "queue").await;
    maps_are_read_and_objects_block_nothing(&broker, "topic").await;
    a_subscription_outlives_its_connection_and_selects(&broker).await;
    a_test_takes_nothing_and_names_what_is_wrong(&broker).await;
    a_restart_loses_nothing_and_changes_no_digest(&mut broker).await;
}

async fn headers_and_bodies_come_whole(broker: &ActiveMq) {
    let order = Jms::text(r#"{"total": 12345678901234567890.10}"#)
        .group("customer:7")
        .property("note", "a:b\\c\né")
        .header("correlation_id", "c-1")
        .header("type", "order")
        .header("reply_to", "queue://answers");
    let lone_group = Jms::text("{oops").property("JMSXGroupID", "hidden");
    for message in [order, lone_group, Jms::bytes(b"\0\xff"), Jms::bytes(b"[1]"), Jms::bytes(b"")] {
        broker.send("queue://kinds", message, 1).await;
    }
    let mut source = Listener::new(broker.rule(), json!({"queue": "kinds"})).connect().await.unwrap();
    let arrivals = take(&mut source, 5).await;
    assert!(text(&arrivals[0]).starts_with(r#"{"body":{"total": 12345678901234567890.10},"#));
    let first = payload(&arrivals[0]);
    let time = first["headers"]["timestamp"].as_str().unwrap();
    assert!(time.starts_with("20") && time.ends_with('Z'), "{time}");
    let headers = json!({
        "message_id": arrivals[0].title, "correlation_id": "c-1", "reply_to": "/queue/answers", "type": "order",
        "timestamp": time, "priority": 4, "destination": "/queue/kinds", "group": "customer:7",
    });
    assert_eq!((&first["headers"], &first["properties"]), (&headers, &json!({"note": "a:b\\c\né"})));
    assert_eq!((key(&arrivals[0]), arrivals[0].sameness), (Some("customer:7"), Sameness::Certain));
    assert_eq!(key(&arrivals[1]), None, "the docs say that ActiveMQ keeps this group to itself");
    assert_eq!(payload(&arrivals[1])["body"], "{oops");
    assert!(text(&arrivals[2]).starts_with(r#"{"body_base64":"AP8=","#));
    assert_eq!((&payload(&arrivals[3])["body"], &payload(&arrivals[4])["body"]), (&json!([1]), &json!("")));
}

async fn maps_are_read_and_objects_block_nothing(broker: &ActiveMq, kind: &str) {
    let mut source = Listener::new(broker.rule(), json!({kind: "maps"})).connect().await.unwrap();
    let map = Jms::map(&[
        ("code", "string", "12"),
        ("note", "string", " <é&\r\n"),
        ("n", "long", "{n}"),
        ("rate", "double", "1.5"),
        ("paid", "boolean", "true"),
        ("seal", "bytes", "00ff"),
    ]);
    let (object, last) = (Jms::object(), Jms::text("last"));
    for (message, copies) in
        [(&object, 2), (&map, 1), (&object, 1), (&map, 80), (&object, 1), (&map, 1), (&last, 1)]
    {
        broker.send(&format!("{kind}://maps"), message.clone(), copies).await;
    }
    // A dropped connection may bring a message twice.
    let (mut seen, mut arrivals) = (HashSet::new(), Vec::new());
    while arrivals.len() < 87 {
        arrivals.extend(next(&mut source).await.into_iter().filter(|arrival| seen.insert(arrival.digest)));
        source.acknowledge().await.unwrap();
    }
    let (read, unread): (Vec<_>, Vec<_>) = arrivals.iter().partition(|arrival| arrival.content.is_ok());
    assert_eq!(unread.len(), 4);
    let (reason, kept) = set_aside(unread[0]);
    assert!(reason.contains("never reached") && kept["body"].is_null());
    let bodies: Vec<_> = read.iter().map(|arrival| payload(arrival)["body"].take()).collect();
    let entries =
        |n| json!({"code": "12", "note": " <é&\r\n", "n": n, "rate": 1.5, "paid": true, "seal": "AP8="});
    let maps = [0].into_iter().chain(0..80).chain([0]).map(entries);
    assert_eq!(bodies, maps.chain([json!("last")]).collect::<Vec<_>>());
    if kind == "queue" {
        let mut dead =
            Listener::new(broker.rule(), json!({"queue": "ActiveMQ.DLQ"})).connect().await.unwrap();
        let (_, kept_there) = set_aside(&next(&mut dead).await[0]);
        assert_eq!(kept_there["headers"]["message_id"], kept["headers"]["message_id"]);
    }
}

async fn a_subscription_outlives_its_connection_and_selects(broker: &ActiveMq) {
    let keys = json!({"topic": "news", "subscription": "north", "selector": "region = 'a:north'"});
    let listener = Listener::new(broker.rule(), keys);
    let running = listener.reconnect().await;
    assert!(listener.test().await.unwrap().starts_with("signed in to ActiveMQ"));
    drop(running);
    for region in ["south", "a:north"] {
        broker.send("topic://news", Jms::text(region).property("region", region), 1).await;
    }
    assert_eq!(payload(&take(&mut listener.reconnect().await, 1).await[0])["body"], "a:north");
}

async fn a_test_takes_nothing_and_names_what_is_wrong(broker: &ActiveMq) {
    broker.send("queue://tested", Jms::text("still here"), 1).await;
    let mut listener = Listener::new(broker.rule(), json!({"queue": "tested"}));
    assert!(listener.test().await.unwrap().ends_with("the queue tested can be read"));
    take(&mut listener.connect().await.unwrap(), 1).await;
    listener.password = "hunter2";
    let refusal = listener.refusal().await;
    assert!(refusal.starts_with("cannot sign in") && !refusal.contains("hunter2"), "{refusal}");
    let unfit = Listener::new(broker.rule(), json!({"queue": "tested", "selector": "a = = 1"}));
    assert!(unfit.test().await.unwrap_err().message.contains("a = = 1"));
    assert!(unfit.refusal().await.contains("a = = 1"));
}

async fn a_restart_loses_nothing_and_changes_no_digest(broker: &mut ActiveMq) {
    broker.send("queue://many", Jms::text("[{n}]"), 4000).await;
    let listener = Listener::new(broker.rule(), json!({"queue": "many"}));
    let mut source = listener.connect().await.unwrap();
    let before = next(&mut source).await;
    broker.restart().await;
    while source.next().await.is_ok() {}
    let after = take(&mut listener.connect().await.unwrap(), 4000).await;
    assert!(before.iter().zip(&after).all(|(before, after)| before.digest == after.digest));
    assert!(after.iter().enumerate().all(|(number, arrival)| payload(arrival)["body"] == json!([number])));
}
