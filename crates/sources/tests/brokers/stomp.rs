//! What real brokers do not do on demand, from a scripted STOMP server.

use backroom_model::Result;
use backroom_sources::Source;
use backroom_test_brokers::{PASSWORD, SECRET, USER};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use crate::listener::{Listener, payload, set_aside, take};

const WELCOME: &str = "CONNECTED\nversion:1.2\nheart-beat:1000,1000\n\n\0RECEIPT\nreceipt-id:SUBSCRIBE\n\n\0";

async fn connect(script: &str, keys: Value) -> (Result<Source>, TcpStream) {
    let socket = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let server = format!("stomp://{}", socket.local_addr().unwrap());
    let rule = json!({"kind": "jms", "server": server, "user": USER, "password": SECRET, "queue": "q"});
    let listener = Listener::new(rule, keys);
    tokio::join!(listener.connect(), async {
        let mut peer = socket.accept().await.unwrap().0;
        peer.write_all(script.as_bytes()).await.unwrap();
        peer
    })
}

#[tokio::test]
async fn it_beats_notices_silence_and_leaves_nothing_behind() {
    let (source, mut peer) = connect(WELCOME, json!({})).await;
    let mut source = source.unwrap();
    tokio::time::pause();
    assert!(source.next().await.unwrap_err().message.contains("silent for 30 seconds"));
    drop(source);
    let mut heard = String::new();
    peer.read_to_string(&mut heard).await.unwrap();
    assert!(heard.ends_with("\0\n\n\n\n\n") || heard.ends_with("\0\n\n\n\n\n\n"), "{heard:?}");
    assert_eq!(tokio::runtime::Handle::current().metrics().num_alive_tasks(), 0);
}

#[tokio::test]
async fn a_password_that_the_broker_quotes_is_hidden() {
    let (source, _peer) =
        connect(&format!("ERROR\nmessage:bad frame\n\npasscode:{PASSWORD}\0"), json!({})).await;
    assert_eq!(
        source.err().unwrap().message,
        "cannot sign in: the broker says: bad frame: passcode:[secret]"
    );
}

#[tokio::test]
async fn an_unknown_broker_is_not_trusted_with_a_selector() {
    let (source, _peer) = connect(WELCOME, json!({"selector": "n > 1"})).await;
    assert!(source.err().unwrap().message.contains("not known to honour a selector"));
}

#[tokio::test]
async fn what_the_database_would_refuse_does_not_block_the_next() {
    let (source, mut peer) = connect(WELCOME, json!({})).await;
    let mut source = source.unwrap();
    let (huge, deep) = ("x".repeat(18 << 20), "[".repeat(5000) + &"]".repeat(5000));
    let group = format!("JMSXGroupID:{}\n", "g".repeat(1001));
    let frames = [("", huge.as_str()), (&group, "a"), ("", &deep)]
        .map(|(headers, body)| format!("MESSAGE\nack:1\n{headers}\n{body}\0"))
        .concat();
    let (sent, arrivals) = tokio::join!(peer.write_all(frames.as_bytes()), take(&mut source, 3));
    sent.unwrap();
    let (reason, kept) = set_aside(&arrivals[0]);
    assert!(reason.contains("16 MiB") && kept["body_base64"].as_str().unwrap().len() == 24 << 20);
    assert!(set_aside(&arrivals[1]).0.contains("cannot be a key"));
    assert_eq!(payload(&arrivals[2])["body"], deep);
}
