//! What a listener of any kind has as it runs: its rule, its status, and the room in its queue.

use std::sync::Arc;
use std::time::{Duration, Instant};

use backroom_engine::{Timeline, Watch, explain};
use backroom_model::text::{counted, cut};
use backroom_model::{AttemptOutcome, Error, ErrorKind, ListenerNodeState, ListenerRule, Result};
use parking_lot::Mutex;
use sqlx::PgConnection;

use crate::store::intake::{self, Target};
use crate::store::supervising::Order;
use crate::supervisor::Shared;

const DATABASE_PATIENCE: Duration = Duration::from_secs(120);
const ROOM_PERIOD: Duration = Duration::from_millis(500);

/// What the task and its supervisor share.
#[derive(Default)]
pub(crate) struct Status {
    pub state: ListenerNodeState,
    pub detail: String,
    pub connected_at: Option<Instant>,
    pub watch: Option<Arc<Watch>>,
}

pub(crate) struct Intake {
    pub shared: Arc<Shared>,
    pub id: i32,
    pub name: String,
    pub rule: Arc<ListenerRule>,
    status: Arc<Mutex<Status>>,
    /// How many more items the processor may be given, and until when that is believed.
    room: (i64, Instant),
}

impl Intake {
    pub fn new(shared: Arc<Shared>, order: &Order, status: Arc<Mutex<Status>>) -> Result<Self> {
        let rule = ListenerRule::deserialize(&order.rule)
            .map_err(|cause| Error::invalid(format!("this node cannot read its rule: {cause}")))?;
        Ok(Self {
            shared,
            id: order.id,
            name: order.name.clone(),
            rule: Arc::new(rule),
            status,
            room: (0, Instant::now()),
        })
    }

    pub fn target(&self) -> Target<'_> {
        Target { listener: self.id, name: &self.name, rule: &self.rule, node: self.shared.host.name() }
    }

    pub fn say(&self, state: ListenerNodeState, detail: &str) {
        let mut status = self.status.lock();
        (status.state, status.detail) = (state, clean(detail));
        if status.connected_at.is_none() {
            status.connected_at = Some(Instant::now());
            self.shared.changed.notify_one();
        }
    }

    /// Tells whoever is watching how an arrival ended.
    pub fn note(&self, timeline: &Timeline, arrival: (i64, &str), reason: Option<&str>) {
        let outcome = if reason.is_some() { AttemptOutcome::Broken } else { AttemptOutcome::Processed };
        if let Some(watch) = &self.status.lock().watch {
            self.shared.host.note(watch, timeline, arrival, outcome, reason.map(clean));
        }
    }

    /// Runs statements that each commit by themselves.
    pub async fn call<T>(&self, work: impl AsyncFnOnce(&mut PgConnection) -> Result<T>) -> Result<T> {
        let call = async { work(&mut *self.shared.pool.acquire().await.map_err(explain)?).await };
        within(DATABASE_PATIENCE, "the database", call).await
    }

    /// Whether the processor is near enough to be given more. If not, the status says so.
    pub async fn has_room(&mut self) -> Result<bool> {
        if self.room.0 <= 0 || self.room.1 <= Instant::now() {
            let processor = self.rule.processor().to_owned();
            let backlog =
                self.call(async move |connection| intake::backlog(connection, &processor).await).await?;
            self.room = (i64::from(self.rule.max_backlog) - backlog, Instant::now() + ROOM_PERIOD);
            if self.room.0 <= 0 {
                let (processor, waiting) = (self.rule.processor(), counted(backlog.unsigned_abs(), "item"));
                self.say(
                    ListenerNodeState::Waiting,
                    &format!(
                        "\"{processor}\" has {waiting} waiting, and max_backlog is {}",
                        self.rule.max_backlog
                    ),
                );
            }
        }
        Ok(self.room.0 > 0)
    }

    pub async fn until_room(&mut self) -> Result<()> {
        while !self.has_room().await? {
            tokio::time::sleep(ROOM_PERIOD / 2).await;
        }
        Ok(())
    }

    pub fn use_room(&mut self, items: usize) {
        self.room.0 -= items as i64;
    }
}

pub(crate) async fn within<T>(
    patience: Duration,
    what: &str,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    let silent = |_| {
        Error::new(ErrorKind::Unavailable, format!("{what} gave no answer in {} seconds", patience.as_secs()))
    };
    tokio::time::timeout(patience, work).await.map_err(silent)?
}

/// Text from outside, as the database is sure to take it.
pub(crate) fn clean(text: &str) -> String {
    cut(text, 2000).replace('\0', "\u{fffd}")
}
