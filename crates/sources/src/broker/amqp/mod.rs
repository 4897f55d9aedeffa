//! Taking messages over AMQP 1.0: credit, transfers and settlement.
//!
//! The frames are fe2o3-amqp's, and the loop is ours. Its client throws away the bytes of a message that
//! it cannot decode, reads ahead as far as the credit goes, and ends a durable subscription when dropped.

mod connection;
mod frames;
mod link;
mod read;
mod value;

use std::collections::VecDeque;

use backroom_model::Result;
use fe2o3_amqp_types::definitions::Role;
use fe2o3_amqp_types::messaging::{Accepted, DeliveryState, DistributionMode};
use fe2o3_amqp_types::performatives::{Disposition, Flow, Performative};

use super::message::Message;
use super::target::Target;
use super::{MAX_MESSAGE, PREFETCH, Wait};
use crate::wire::trouble;
use connection::Connection;
use frames::{Frames, Layer, encode};
use link::{HANDLE, Link, WINDOW};

pub(super) struct Consumer {
    frames: Frames,
    link: Link,
    arriving: Delivery,
    unacknowledged: VecDeque<u32>,
}

#[derive(Default)]
struct Delivery {
    id: Option<u32>,
    bytes: Vec<u8>,
    is_cut_off: bool,
}

impl Consumer {
    pub async fn start(target: &Target) -> Result<Self> {
        let mut connection = Connection::open(target).await?;
        let link = link::attach(&mut connection, target, None).await?;
        let frames = connection.frames;
        let mut consumer =
            Self { frames, link, arriving: Delivery::default(), unacknowledged: VecDeque::new() };
        consumer.frames.send(Layer::Amqp, &consumer.credit()).await?;
        Ok(consumer)
    }

    pub async fn receive(&mut self, wait: Wait) -> Result<Option<Message>> {
        while let Some((frame, bytes)) = self.frames.next("take messages", wait).await? {
            match frame {
                Performative::Transfer(transfer) => {
                    self.link.next_transfer = self.link.next_transfer.wrapping_add(1);
                    let room = MAX_MESSAGE - self.arriving.bytes.len();
                    self.arriving.id = self.arriving.id.or(transfer.delivery_id);
                    self.arriving.bytes.extend_from_slice(&bytes[..bytes.len().min(room)]);
                    self.arriving.is_cut_off |= bytes.len() > room;
                    if transfer.more && !transfer.aborted {
                        continue;
                    }
                    self.link.deliveries = self.link.deliveries.wrapping_add(1);
                    let Delivery { id, bytes, is_cut_off } = std::mem::take(&mut self.arriving);
                    if !transfer.aborted {
                        self.unacknowledged
                            .push_back(id.ok_or_else(|| trouble("the broker sent a delivery with no id"))?);
                        return Ok(Some(read::message(&bytes, is_cut_off, &self.link.address)));
                    }
                }
                Performative::Flow(Flow { echo: true, .. }) => {}
                _ => continue,
            }
            // An aborted delivery has used up credit, and an echo asks for our state.
            self.frames.send(Layer::Amqp, &self.credit()).await?;
        }
        Ok(None)
    }

    pub async fn acknowledge(&mut self, count: usize) -> Result<()> {
        let ids: Vec<u32> = self.unacknowledged.drain(..count).collect();
        let mut frames = Vec::new();
        for run in ids.chunk_by(|one, next| one.checked_add(1) == Some(*next)) {
            let accepted = Disposition {
                role: Role::Receiver,
                first: run[0],
                last: run.last().copied(),
                settled: true,
                state: Some(DeliveryState::Accepted(Accepted {})),
                batchable: false,
            };
            frames.extend(encode(Layer::Amqp, &accepted)?);
        }
        frames.extend(encode(Layer::Amqp, &self.credit())?);
        self.frames.line.send(&frames).await
    }

    fn credit(&self) -> Flow {
        Flow {
            next_incoming_id: Some(self.link.next_transfer),
            incoming_window: WINDOW,
            next_outgoing_id: 0,
            outgoing_window: WINDOW,
            handle: Some(HANDLE),
            delivery_count: Some(self.link.deliveries),
            link_credit: Some(PREFETCH.saturating_sub(self.unacknowledged.len() as u32)),
            available: None,
            drain: false,
            echo: false,
            properties: None,
        }
    }
}

/// Gives the broker's name, and what was found.
pub(super) async fn test(target: &Target) -> Result<(String, String)> {
    let mut connection = Connection::open(target).await?;
    let found = if target.is_topic() {
        link::address(&connection, target)?;
        format!("{} was not checked, as that takes a subscription", target.name)
    } else {
        link::attach(&mut connection, target, Some(DistributionMode::Copy)).await?;
        format!("the queue {} can be read", target.name)
    };
    let product = connection.product();
    connection.close().await;
    Ok((product, found))
}
