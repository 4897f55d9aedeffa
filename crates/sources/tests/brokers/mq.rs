//! What is sent to IBM MQ, and to AMQP brokers that are not at hand, as fe2o3-amqp's acceptor sees it.

use std::sync::mpsc::{Receiver, channel};

use backroom_sources::Source;
use backroom_test_brokers::{PASSWORD, SECRET, USER};
use fe2o3_amqp::Sender;
use fe2o3_amqp::acceptor::{
    ConnectionAcceptor, LinkAcceptor, LinkEndpoint, ListenerConnectionHandle, ListenerSessionHandle,
    SaslPlainMechanism, SessionAcceptor,
};
use fe2o3_amqp::types::messaging::{TerminusDurability, TerminusExpiryPolicy};
use fe2o3_amqp::types::performatives::Attach;
use fe2o3_amqp::types::primitives::Symbol;
use futures::FutureExt;
use serde_json::{Value, json};
use tokio::io::{DuplexStream, copy_bidirectional, join};
use tokio::net::{TcpListener, TcpStream};
use tokio_util::io::InspectReader;

use crate::listener::{Listener, next, payload};

struct Peer {
    /// What the source sent up to its `open`.
    opening: String,
    attach: Attach,
    sender: Sender,
    _session: ListenerSessionHandle,
    connection: ListenerConnectionHandle,
}

/// The acceptor does not show the `open` that it got, so this copies what the source sends.
fn relay(socket: TcpStream, near: DuplexStream) -> Receiver<Vec<u8>> {
    let (copies, heard) = channel();
    let (reader, writer) = socket.into_split();
    let reader = InspectReader::new(reader, move |bytes| _ = copies.send(bytes.to_vec()));
    tokio::spawn(async move { copy_bidirectional(&mut join(reader, writer), &mut { near }).await });
    heard
}

async fn connect(keys: Value) -> (Source, Peer) {
    let socket = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let server = format!("amqp://{}", socket.local_addr().unwrap());
    let listener = Listener::new(json!({"server": server, "user": USER, "password": SECRET}), keys);
    let accept = async {
        let (near, far) = tokio::io::duplex(1 << 16);
        let heard = relay(socket.accept().await.unwrap().0, near);
        let acceptor = ConnectionAcceptor::builder().container_id("QM1");
        let acceptor = acceptor.sasl_acceptor(SaslPlainMechanism::new(USER, PASSWORD)).build();
        let mut connection = acceptor.accept(far).await.unwrap();
        let opening = String::from_utf8_lossy(&heard.try_iter().flatten().collect::<Vec<_>>()).into_owned();
        let mut session = SessionAcceptor::new().accept(&mut connection).await.unwrap();
        let attach = session.next_incoming_attach().await.unwrap();
        let link = LinkAcceptor::new().accept_incoming_attach(attach.clone(), &mut session).await.unwrap();
        let LinkEndpoint::Sender(sender) = link else { panic!("the source wants to send") };
        Peer { opening, attach, sender, _session: session, connection }
    };
    let (source, peer) = tokio::join!(listener.connect(), accept);
    (source.unwrap(), peer)
}

#[tokio::test]
async fn a_queue_is_asked_for_as_ibm_documents_and_accepted_only_when_acknowledged() {
    let (mut source, mut peer) = connect(json!({"kind": "mq", "queue": "DEV.QUEUE.1"})).await;
    assert!(peer.opening.contains("backroom%2Dshop%2Dorders"));
    let asked = peer.attach.source.as_ref().unwrap();
    assert_eq!((peer.attach.name.as_str(), asked.address.as_deref()), ("DEV.QUEUE.1", Some("DEV.QUEUE.1")));
    assert_eq!(asked.capabilities.as_ref().unwrap().0, [Symbol::from("queue")]);
    assert!(asked.distribution_mode.is_none() && asked.filter.is_none());

    let mut outcome = Box::pin(peer.sender.send_batchable("hello").await.unwrap());
    assert_eq!(payload(&next(&mut source).await[0])["body"], "hello");
    assert!((&mut outcome).now_or_never().is_none());
    source.acknowledge().await.unwrap();
    assert!(outcome.await.unwrap().is_accepted());
    assert!(peer.connection.next_incoming_session().now_or_never().is_none());
}

#[tokio::test]
async fn a_subscription_is_durable_and_not_ended_by_a_drop() {
    let (source, mut peer) = connect(json!({"kind": "jms", "topic": "news", "selector": "n > 1"})).await;
    assert!(peer.opening.contains("backroom-shop-orders"));
    let asked = peer.attach.source.as_ref().unwrap();
    assert_eq!(peer.attach.name, "orders");
    assert_eq!(
        (&asked.durable, &asked.expiry_policy),
        (&TerminusDurability::UnsettledState, &TerminusExpiryPolicy::Never)
    );
    assert!(format!("{:?}", asked.filter).contains("n > 1"));
    drop(source);
    let ending = format!("{:?}", peer.sender.on_detach().await);
    assert!(ending.contains("Stopped"), "a closing detach would unsubscribe: {ending}");
}
