//! AMQP's framing, on one channel.

use backroom_model::{Error, Result};
use fe2o3_amqp_types::definitions;
use fe2o3_amqp_types::performatives::{Close, Detach, End, Performative};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio_util::bytes::{Buf, BytesMut};

use super::value::Reader;
use crate::broker::Wait;
use crate::broker::line::Line;
use crate::broker::target::{Target, refusal};
use crate::wire::{PATIENCE, trouble};

pub(super) const MAX_FRAME: u32 = 128 << 10;
pub(super) const EMPTY_FRAME: &[u8] = &[0, 0, 0, 8, 2, 0, 0, 0];

#[derive(Clone, Copy)]
pub(super) enum Layer {
    Amqp = 0,
    Sasl = 1,
}

pub(super) struct Frames {
    pub line: Line,
    password: String,
}

impl Frames {
    pub async fn connect(target: &Target) -> Result<Self> {
        Ok(Self { line: Line::connect(target).await?, password: target.password().to_owned() })
    }

    pub async fn greet(&mut self, layer: Layer) -> Result<()> {
        let greeting = match layer {
            Layer::Amqp => b"AMQP\0\x01\0\0",
            Layer::Sasl => b"AMQP\x03\x01\0\0",
        };
        self.line.send(greeting).await?;
        while self.line.received.len() < greeting.len() {
            self.line.fill(Wait::Yes).await?;
        }
        if self.line.received.split_to(greeting.len()) != greeting[..] {
            return Err(trouble(
                "the server does not speak AMQP 1.0 with SASL: check the scheme and port in server",
            ));
        }
        Ok(())
    }

    pub async fn send(&mut self, layer: Layer, body: &(impl Serialize + Sync)) -> Result<()> {
        self.line.send(&encode(layer, body)?).await
    }

    /// The next frame that is not a heart-beat, with the bytes that follow its performative.
    pub async fn read<T: DeserializeOwned>(&mut self, wait: Wait) -> Result<Option<(T, BytesMut)>> {
        loop {
            match split_frame(&mut self.line.received)? {
                Some(frame) if frame.is_empty() => {}
                Some(mut frame) => {
                    let mut reader = Reader::new(&frame);
                    reader.value().map_err(garbled)?;
                    let length = frame.len() - reader.rest.len();
                    return Ok(Some((
                        serde_amqp::from_slice(&frame.split_to(length)).map_err(garbled)?,
                        frame,
                    )));
                }
                None if self.line.fill(wait).await? => {}
                None => return Ok(None),
            }
        }
    }

    /// Fails when the broker ends the link, the session or the connection. `doing` completes "cannot …".
    pub async fn next(&mut self, doing: &str, wait: Wait) -> Result<Option<(Performative, BytesMut)>> {
        match self.read(wait).await? {
            Some((
                Performative::Detach(Detach { error, .. })
                | Performative::End(End { error })
                | Performative::Close(Close { error }),
                _,
            )) => Err(refusal(
                doing,
                &error.map_or("goodbye, with no reason".to_owned(), describe),
                &self.password,
            )),
            frame => Ok(frame),
        }
    }

    /// Waits for the first frame of which `pick` makes something.
    pub async fn expect<T>(&mut self, doing: &str, pick: impl Fn(Performative) -> Option<T>) -> Result<T> {
        let reply = async {
            loop {
                if let Some(reply) = self.next(doing, Wait::Yes).await?.and_then(|(frame, _)| pick(frame)) {
                    return Ok(reply);
                }
            }
        };
        let late = || trouble(format!("cannot {doing}: no answer in {} seconds", PATIENCE.as_secs()));
        tokio::time::timeout(PATIENCE, reply).await.map_err(|_| late())?
    }
}

pub(super) fn encode(layer: Layer, body: &impl Serialize) -> Result<Vec<u8>> {
    let body = serde_amqp::to_vec(body).map_err(Error::internal)?;
    let size = u32::try_from(body.len() + 8).map_err(Error::internal)?;
    Ok([&size.to_be_bytes()[..], &[2, layer as u8, 0, 0], &body].concat())
}

fn split_frame(received: &mut BytesMut) -> Result<Option<BytesMut>> {
    let Some(&[a, b, c, d, words]) = received.first_chunk() else { return Ok(None) };
    let (size, head) = (u32::from_be_bytes([a, b, c, d]) as usize, 4 * usize::from(words));
    if size > MAX_FRAME as usize || !(8..=size).contains(&head) {
        return Err(garbled("its size is wrong"));
    }
    Ok((received.len() >= size).then(|| {
        received.advance(head);
        received.split_to(size - head)
    }))
}

fn garbled(cause: impl std::fmt::Display) -> Error {
    trouble(format!("the broker sent an AMQP frame that cannot be read: {cause}"))
}

fn describe(error: definitions::Error) -> String {
    error.description.unwrap_or_else(|| format!("{:?}", error.condition))
}
