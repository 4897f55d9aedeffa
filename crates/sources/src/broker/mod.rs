//! Brokers, over AMQP 1.0 or STOMP: which protocol reads a rule, and how messages make up a batch.

mod amqp;
mod body;
mod line;
mod message;
mod stomp;
mod target;

use backroom_model::{Protocol, Result};

use crate::{Arrival, Batch, Settings};
pub(crate) use message::read_mended;
use target::Target;

const BATCH_ARRIVALS: usize = 1000;
const BATCH_BYTES: usize = 8 << 20;
/// The broker sends the next batches while one is being committed.
const PREFETCH: u32 = 3 * BATCH_ARRIVALS as u32;
/// No more than this is held of one message. ActiveMQ and IBM MQ stop at 100 MiB.
const MAX_MESSAGE: usize = 128 << 20;

pub struct Broker {
    consumer: Consumer,
    /// It did not fit into the last batch, and begins the next.
    left_over: Option<Arrival>,
    unacknowledged: usize,
}

enum Consumer {
    Amqp(Box<amqp::Consumer>),
    Stomp(Box<stomp::Consumer>),
}

/// Whether to wait for the broker, or to make do with what has arrived.
#[derive(Clone, Copy, PartialEq)]
enum Wait {
    Yes,
    No,
}

impl Broker {
    pub(crate) async fn connect(settings: Settings<'_>) -> Result<Self> {
        let target = Target::new(settings)?;
        let consumer = match target.address.protocol {
            Protocol::Stomp => Consumer::Stomp(Box::new(stomp::Consumer::start(target).await?)),
            _ => Consumer::Amqp(Box::new(amqp::Consumer::start(&target).await?)),
        };
        Ok(Self { consumer, left_over: None, unacknowledged: 0 })
    }

    pub(crate) async fn next(&mut self) -> Result<Batch> {
        let mut arrivals = Vec::new();
        let mut bytes = 0;
        while arrivals.len() < BATCH_ARRIVALS && bytes < BATCH_BYTES {
            let wait = if arrivals.is_empty() { Wait::Yes } else { Wait::No };
            let Some(arrival) = self.receive(wait).await? else { break };
            bytes += arrival.kept.len() + arrival.content.as_ref().map_or(0, |content| content.payload.len());
            if bytes > BATCH_BYTES && wait == Wait::No {
                self.left_over = Some(arrival);
            } else {
                arrivals.push(arrival);
            }
        }
        self.unacknowledged += arrivals.len();
        Ok(Batch { arrivals, position: None })
    }

    async fn receive(&mut self, wait: Wait) -> Result<Option<Arrival>> {
        if let Some(arrival) = self.left_over.take() {
            return Ok(Some(arrival));
        }
        let message = match &mut self.consumer {
            Consumer::Amqp(consumer) => consumer.receive(wait).await?,
            Consumer::Stomp(consumer) => consumer.receive(wait).await?,
        };
        Ok(message.map(message::Message::into_arrival))
    }

    pub(crate) async fn acknowledge(&mut self) -> Result<()> {
        let count = std::mem::take(&mut self.unacknowledged);
        match &mut self.consumer {
            Consumer::Amqp(consumer) => consumer.acknowledge(count).await,
            Consumer::Stomp(consumer) => consumer.acknowledge(count).await,
        }
    }
}

pub(crate) async fn test(settings: Settings<'_>) -> Result<String> {
    // A broker refuses a second connection under one id, or drops the first.
    let client_id = format!("{}_test{:08x}", settings.client_id, fastrand::u32(..));
    let target = Target::new(Settings { client_id: &client_id, ..settings })?;
    let (product, found) = match target.address.protocol {
        Protocol::Stomp => stomp::test(&target).await?,
        _ => amqp::test(&target).await?,
    };
    let who = target.login.as_ref().map_or("without a user".to_owned(), |login| format!("as {}", login.user));
    Ok(format!("signed in to {product} at {}:{} {who}; {found}", target.address.host, target.address.port))
}
