//! Taking messages over STOMP 1.2.
//!
//! ActiveMQ sends a MapMessage with no body unless the subscription asks for a transformation. When it
//! does ask, ActiveMQ drops the connection at every ObjectMessage that it cannot load, which would
//! block the queue for good. So the subscription changes with what it meets: see [`Mode`].

mod connection;
mod dialect;
mod frame;
mod map;
mod read;

use std::collections::{HashSet, VecDeque};
use std::time::Duration;

use backroom_model::Result;
use tokio::time::{sleep, timeout};

use super::message::Message;
use super::target::Target;
use super::{PREFETCH, Wait};
use crate::wire::trouble;
use connection::Connection;
use dialect::Dialect;
use frame::encode;

/// So many messages in a row must survive the transformation before it runs at full speed.
const STEPS: u32 = 50;
/// After this, another consumer is taken to have the message that was asked for again.
const PROBE: Duration = Duration::from_secs(3);

pub(super) struct Consumer {
    target: Target,
    connection: Connection,
    mode: Mode,
    /// The id of the last message that came with no body, until the transformation delivers something.
    suspect: Option<String>,
    /// The suspects at which the transformation failed. They may come again behind other messages.
    hopeless: HashSet<String>,
    /// The frame that answers each, once it is committed.
    unacknowledged: VecDeque<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    /// Until a message comes with no body, which is then left with the broker and asked for again.
    Plain,
    /// Transformed, and selecting that message alone, so that a dropped connection points to it
    /// whatever other consumers do. A topic goes without: a new selector would empty its subscription.
    Probing,
    /// Transformed, one at a time, so that a dropped connection wastes nothing.
    Stepping { taken: u32 },
    /// Transformed, until the connection is dropped.
    Transforming,
}

impl Consumer {
    pub async fn start(mut target: Target) -> Result<Self> {
        if !target.is_topic() {
            // Several nodes may read one queue. The id only makes a new connection wait for the last.
            target.client_id = format!("{}_{:08x}", target.client_id, fastrand::u32(..));
        }
        let connection = Connection::open(&target).await?;
        let (hopeless, unacknowledged) = Default::default();
        let mut consumer =
            Self { target, connection, mode: Mode::Plain, suspect: None, hopeless, unacknowledged };
        consumer.subscribe(Mode::Plain).await?;
        Ok(consumer)
    }

    /// The subscription changes only in a call that waits, when all before it has been acknowledged.
    pub async fn receive(&mut self, wait: Wait) -> Result<Option<Message>> {
        loop {
            let received = match (wait, self.mode) {
                (Wait::Yes, Mode::Stepping { taken: STEPS.. }) => Err(Mode::Transforming),
                (Wait::Yes, Mode::Probing) if self.suspect.is_none() => Err(Mode::Stepping { taken: 0 }),
                (Wait::Yes, Mode::Probing) => timeout(PROBE, self.connection.message(wait))
                    .await
                    .map_err(|_| Mode::Stepping { taken: 0 }),
                _ => Ok(self.connection.message(wait).await),
            };
            let frame = match received {
                Ok(Ok(Some(frame))) => frame,
                Ok(Ok(None)) => return Ok(None),
                Ok(Err(_)) if self.mode != Mode::Plain && wait == Wait::Yes => {
                    self.change_to(Mode::Plain).await?;
                    continue;
                }
                Ok(Err(error)) => return Err(error),
                Err(next_mode) => {
                    self.suspect = None;
                    self.connection.close().await;
                    self.change_to(next_mode).await?;
                    continue;
                }
            };
            let id = frame.header("message-id");
            let may_be_a_map = self.connection.dialect == Dialect::ActiveMq && read::has_no_body(&frame);
            match &mut self.mode {
                Mode::Plain if may_be_a_map && id.is_some_and(|id| !self.hopeless.remove(id)) => {
                    if wait == Wait::No {
                        self.connection.put_back(frame);
                        return Ok(None);
                    }
                    self.suspect = id.map(str::to_owned);
                    self.connection.close().await;
                    let mode =
                        if self.target.is_topic() { Mode::Stepping { taken: 0 } } else { Mode::Probing };
                    self.change_to(mode).await?;
                    continue;
                }
                Mode::Stepping { taken } => (*taken, self.suspect) = (*taken + 1, None),
                Mode::Probing => self.suspect = None,
                Mode::Plain | Mode::Transforming => {}
            }
            let ack = frame
                .header("ack")
                .ok_or_else(|| trouble("the broker sent a message that cannot be acknowledged"))?;
            // ActiveMQ has the only copy of its body, and moves what is refused to its dead-letter queue.
            self.unacknowledged.push_back(encode(if may_be_a_map { "NACK" } else { "ACK" }, &[("id", ack)]));
            return Ok(Some(read::message(frame, self.connection.dialect)));
        }
    }

    async fn change_to(&mut self, mode: Mode) -> Result<()> {
        self.reconnect().await?;
        let subscribed = self.subscribe(mode).await;
        if subscribed.is_ok() || mode == Mode::Plain {
            return subscribed;
        }
        // The transformation can drop the connection even before the receipt is sent.
        self.reconnect().await?;
        self.subscribe(Mode::Plain).await
    }

    async fn reconnect(&mut self) -> Result<()> {
        let mut opened = Connection::open(&self.target).await;
        // The client id is refused until the broker has taken back the last connection's messages.
        for pause in [5, 20, 100, 500, 2000] {
            if opened.is_err() {
                sleep(Duration::from_millis(pause)).await;
                opened = Connection::open(&self.target).await;
            }
        }
        self.connection = opened?;
        Ok(())
    }

    pub async fn acknowledge(&mut self, count: usize) -> Result<()> {
        let frames: String = self.unacknowledged.drain(..count).collect();
        if matches!(self.mode, Mode::Stepping { taken: STEPS.. }) {
            // The broker would send one more, and put it behind the others when the subscription
            // changes. Better that this one comes twice: its id makes that harmless.
            return Ok(());
        }
        let sent = self.connection.line.send(frames.as_bytes()).await;
        // `receive` deals with a connection that the transformation has dropped.
        if self.mode == Mode::Plain { sent } else { Ok(()) }
    }

    async fn subscribe(&mut self, mode: Mode) -> Result<()> {
        self.mode = mode;
        if mode == Mode::Plain {
            // Those that other consumers take would pile up.
            if self.hopeless.len() > 10 * PREFETCH as usize {
                self.hopeless.clear();
            }
            self.hopeless.extend(self.suspect.take());
        }
        let Self { connection, target, suspect, .. } = self;
        let dialect = connection.dialect;
        dialect.check(target, &connection.product)?;
        let prefetch = if matches!(mode, Mode::Stepping { .. }) { 1 } else { PREFETCH }.to_string();
        let destination = dialect.destination(target);
        let only_suspect =
            format!("JMSMessageID = '{}'", suspect.as_deref().unwrap_or_default().replace('\'', "''"));
        let mut headers = dialect.subscription(target, &prefetch);
        headers.push(("destination", &destination));
        if mode == Mode::Probing {
            headers.retain(|(name, _)| *name != "selector");
            headers.push(("selector", &only_suspect));
        }
        if mode != Mode::Plain {
            // The JSON form does not tell the text "12" from the number.
            headers.push(("transformation", map::TRANSFORMATION));
        }
        connection.ask(&format!("subscribe to {}", target.name), "SUBSCRIBE", &headers).await
    }
}

/// Gives the broker's name, and what was found.
pub(super) async fn test(target: &Target) -> Result<(String, String)> {
    let mut connection = Connection::open(target).await?;
    let (dialect, name) = (connection.dialect, &target.name);
    dialect.check(target, &connection.product)?;
    let found = if dialect == Dialect::ActiveMq && !target.is_topic() {
        let destination = dialect.destination(target);
        let mut headers = dialect.subscription(target, "1");
        headers.extend([("destination", destination.as_str()), ("browser", "true")]);
        connection.ask(&format!("browse {name}"), "SUBSCRIBE", &headers).await?;
        format!("the queue {name} can be read")
    } else {
        format!("{name} was not checked, as that takes a subscription")
    };
    connection.close().await;
    Ok((connection.product, found))
}
