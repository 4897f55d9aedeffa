//! RabbitMQ, over both protocols.

use backroom_model::ListenerKind;
use backroom_sources::{Sameness, read_mended};
use backroom_test_brokers::{Ids, RabbitMq};
use fe2o3_amqp::types::messaging::{AmqpValue, ApplicationProperties, Header, Message, Properties};
use fe2o3_amqp::types::primitives::{Binary, OrderedMap, Timestamp, Value as Amqp};
use serde_json::{Value, json};

use crate::listener::{Listener, key, next, payload, set_aside, take};

#[tokio::test]
async fn rabbitmq() {
    let mut broker = RabbitMq::start().await;
    headers_and_bodies_come_whole(&broker).await;
    large_messages_make_small_batches(&broker).await;
    virtual_hosts_are_not_confused(&broker).await;
    for (queue, rule) in [("over-amqp", broker.rule()), ("over-stomp", broker.stomp_rule())] {
        broker.declare(queue).await;
        redeliveries_are_known(&broker, queue, &rule).await;
        what_cannot_work_is_refused(queue, &rule).await;
    }
    a_restart_loses_nothing(&mut broker).await;
}

async fn headers_and_bodies_come_whole(broker: &RabbitMq) {
    broker.declare("kinds").await;
    let properties = Properties::builder()
        .message_id(7_u64)
        .correlation_id("c-1".to_owned())
        .reply_to("/queues/answers")
        .subject("order")
        .creation_time(Timestamp::from_milliseconds(1_800_000_000_123))
        .group_id("customer-7".to_owned());
    let lines = Amqp::List(vec![Amqp::Ulong(u64::MAX), Amqp::Bool(true), Amqp::Null]);
    let order = Message::builder()
        .header(Header { priority: 6.into(), ..Header::default() })
        .properties(properties.build())
        .application_properties(ApplicationProperties::builder().insert("tries", -3).build())
        .value(Amqp::Map(OrderedMap::from_iter([("lines".into(), lines)])));
    let deep = (0..101).fold(Amqp::Null, |inner, _| Amqp::List(vec![inner]));
    let plain = |value| Message::builder().body(AmqpValue(value)).build();
    broker.send("kinds", vec![order.build(), plain(deep), plain(Amqp::Null), plain("[1]".into())]).await;
    let typed = |content_type: &str, bytes: &[u8]| {
        let properties = Properties::builder().content_type(content_type).build();
        Message::builder().properties(properties).data(Binary::from(bytes)).build()
    };
    let java = typed("application/x-java-serialized-object", b"\xac\xed\0\x05");
    broker
        .send(
            "kinds",
            vec![java, typed("text/plain", b"\xe9"), typed("text/plain; charset=ISO-8859-1", b"\xe9")],
        )
        .await;

    let mut source = Listener::new(broker.rule(), json!({"queue": "/queues/kinds"})).connect().await.unwrap();
    let arrivals = take(&mut source, 7).await;
    let headers = json!({
        "message_id": "7", "correlation_id": "c-1", "reply_to": "/queues/answers", "type": "order", "priority": 6,
        "timestamp": "2027-01-15T08:00:00.123Z", "destination": "/queues/kinds", "group": "customer-7",
    });
    let expected =
        json!({"body": {"lines": [u64::MAX, true, null]}, "headers": headers, "properties": {"tries": -3}});
    assert_eq!((payload(&arrivals[0]), key(&arrivals[0])), (expected, Some("customer-7")));
    for (at, words) in [(1, "nested"), (2, "no body"), (4, "Java"), (5, "utf-8")] {
        assert!(set_aside(&arrivals[at]).0.contains(words), "{:?}", arrivals[at]);
    }
    assert_eq!(set_aside(&arrivals[5]).1["body_base64"], "6Q==");
    assert_eq!((&payload(&arrivals[3])["body"], &payload(&arrivals[6])["body"]), (&json!([1]), &json!("é")));
}

async fn large_messages_make_small_batches(broker: &RabbitMq) {
    broker.declare("large").await;
    broker.send_texts("large", Ids::With, [5 << 20, 4 << 20, 1].map(|size| "x".repeat(size))).await;
    let mut source = Listener::new(broker.rule(), json!({"queue": "large"})).connect().await.unwrap();
    assert_eq!(payload(&take(&mut source, 1).await[0])["body"].as_str().unwrap().len(), 5 << 20);
    take(&mut source, 2).await;
}

async fn virtual_hosts_are_not_confused(broker: &RabbitMq) {
    let server = broker.rule()["server"].as_str().unwrap().to_owned();
    let at =
        |host| Listener::new(broker.rule(), json!({"queue": "kinds", "server": format!("{server}/{host}")}));
    at("%2F").test().await.unwrap();
    at("elsewhere").refusal().await;
}

async fn redeliveries_are_known(broker: &RabbitMq, queue: &str, rule: &Value) {
    let listener = Listener::new(rule.clone(), json!({"queue": queue}));
    let mut source = listener.connect().await.unwrap();
    for (ids, first, again) in [
        (Ids::With, Sameness::Certain, Sameness::Certain),
        (Ids::Without, Sameness::Coincidence, Sameness::Possible),
    ] {
        broker.send_texts(queue, ids, ["same".to_owned()]).await;
        listener.test().await.unwrap();
        let before = next(&mut source).await.remove(0);
        drop(source);
        source = listener.connect().await.unwrap();
        let after = take(&mut source, 1).await.remove(0);
        assert_eq!((before.sameness, after.sameness, before.digest), (first, again, after.digest));
        assert_eq!(read_mended(ListenerKind::Jms, &after.kept).is_ok(), again == Sameness::Possible);
    }
    // More than the prefetch, so acknowledgements must work.
    broker.send_texts(queue, Ids::With, (0..3500).map(|number| format!("[{number}]"))).await;
    assert_eq!(payload(&take(&mut source, 3500).await[3499])["body"], json!([3499]));
}

async fn what_cannot_work_is_refused(queue: &str, rule: &Value) {
    let selecting = Listener::new(rule.clone(), json!({"queue": queue, "selector": "region = 'north'"}));
    for refusal in [selecting.refusal().await, selecting.test().await.unwrap_err().message] {
        assert!(refusal.contains("would ignore the selector"), "{refusal}");
    }
    let refusal = Listener::new(rule.clone(), json!({"queue": "mistyped"})).refusal().await;
    assert!(refusal.contains("no queue 'mistyped'"), "{refusal}");
    let mut stranger = Listener::new(rule.clone(), json!({"queue": queue}));
    stranger.password = "hunter2";
    let refusal = stranger.refusal().await;
    assert!(refusal.starts_with("cannot sign in") && !refusal.contains("hunter2"), "{refusal}");
}

async fn a_restart_loses_nothing(broker: &mut RabbitMq) {
    broker.declare("kept").await;
    broker.send_texts("kept", Ids::With, (0..10).map(|number| number.to_string())).await;
    let listener = Listener::new(broker.rule(), json!({"queue": "kept"}));
    let mut source = listener.connect().await.unwrap();
    let before = next(&mut source).await;
    broker.restart().await;
    while source.next().await.is_ok() {}
    assert_eq!(take(&mut listener.reconnect().await, 10).await[0].digest, before[0].digest);
}
