//! The bytes to and from a broker, and the heart-beats that show each end to be alive.
//!
//! It reads only on demand. Whatever else the broker has been allowed to send waits in the socket and
//! in the broker, so a large prefetch of large messages costs no memory here.

use std::sync::Arc;
use std::time::Duration;

use backroom_model::Result;
use futures::FutureExt;
use tokio::io::{AsyncReadExt, AsyncWriteExt, ReadHalf, WriteHalf};
use tokio::sync::Mutex;
use tokio::task::coop::unconstrained;
use tokio::time::{sleep, timeout};
use tokio_util::bytes::BytesMut;
use tokio_util::task::AbortOnDropHandle;

use super::target::Target;
use super::{BATCH_BYTES, Wait};
use crate::wire::{self, PATIENCE, Wire, in_time, trouble};

/// How often a broker is asked to show that it is alive.
pub(super) const BEAT: Duration = Duration::from_secs(10);
const CHUNK: usize = 64 << 10;

pub(super) struct Line {
    pub received: BytesMut,
    /// A broker that sends nothing for this long is taken for dead.
    pub silence: Duration,
    reader: ReadHalf<Wire>,
    writer: Arc<Mutex<WriteHalf<Wire>>>,
    _beating: Option<AbortOnDropHandle<()>>,
}

impl Line {
    pub async fn connect(target: &Target) -> Result<Self> {
        let (reader, writer) = tokio::io::split(wire::connect(&target.address, &target.rule).await?);
        let writer = Arc::new(Mutex::new(writer));
        Ok(Self { received: BytesMut::new(), silence: PATIENCE, reader, writer, _beating: None })
    }

    /// A task sends them, as nobody calls the source while its processor is far behind.
    pub fn beat(&mut self, beat: &'static [u8], every: Duration) {
        let writer = Arc::downgrade(&self.writer);
        self._beating = Some(AbortOnDropHandle::new(tokio::spawn(async move {
            loop {
                sleep(every.max(Duration::from_millis(50))).await;
                let Some(writer) = writer.upgrade() else { return };
                if write(&writer, beat).await.is_err() {
                    return;
                }
            }
        })));
    }

    /// Adds to `received`, and says whether it did. Only a call that waits reports a lost connection,
    /// so that what came before the loss is not wasted.
    pub async fn fill(&mut self, wait: Wait) -> Result<bool> {
        self.received.reserve(CHUNK);
        let read = self.reader.read_buf(&mut self.received);
        if wait == Wait::No {
            return Ok(matches!(unconstrained(read).now_or_never(), Some(Ok(1..))));
        }
        match timeout(self.silence, read).await {
            Ok(Ok(1..)) => Ok(true),
            Ok(Ok(0)) => Err(trouble("the broker closed the connection")),
            Ok(Err(cause)) => Err(trouble(format!("the connection to the broker was lost: {cause}"))),
            Err(_) => {
                Err(trouble(format!("the broker has been silent for {} seconds", self.silence.as_secs())))
            }
        }
    }

    pub async fn send(&mut self, bytes: &[u8]) -> Result<()> {
        let Self { received, reader, writer, .. } = self;
        // A broker that is stuck writing to us may not read until we do.
        let make_room = async {
            while received.len() < 4 * BATCH_BYTES {
                received.reserve(CHUNK);
                let Ok(1..) = reader.read_buf(received).await else { break };
            }
            std::future::pending().await
        };
        tokio::select! {
            biased;
            sent = in_time("write to the broker", write(writer, bytes)) => sent,
            never = make_room => never,
        }
    }
}

async fn write(writer: &Mutex<WriteHalf<Wire>>, bytes: &[u8]) -> std::io::Result<()> {
    let mut writer = writer.lock().await;
    writer.write_all(bytes).await?;
    writer.flush().await
}
