//! What passes between a flow and the database.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::Slots;
use crate::watch::Traced;

/// Names an item for as long as it stays ready.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Ticket {
    pub position: i64,
    pub id: i64,
    pub slot: Slots,
    pub key: Option<Arc<str>>,
}

impl Ticket {
    /// A position is a number from the sequence, with the priority above these bits.
    pub const NUMBER_BITS: u32 = 60;

    pub fn number(&self) -> i64 {
        self.position & ((1 << Self::NUMBER_BITS) - 1)
    }

    /// 0 for high, 1 for normal and 2 for low.
    pub fn priority(&self) -> usize {
        ((self.position >> Self::NUMBER_BITS) + 1) as usize
    }
}

/// A row of `ready_items`.
#[derive(Debug)]
pub(crate) struct Item {
    pub ticket: Ticket,
    /// `None` when it was too large for its read. It is then fetched as the item starts.
    pub payload: Option<String>,
    pub size: u32,
    pub attempts: u32,
    pub revision: u32,
    pub unfinished: u32,
    /// It was retried, requeued or released, so its turn has come even though its key is blocked.
    pub has_place: bool,
    pub key_is_blocked: bool,
    pub access_group: Option<Arc<str>>,
    pub activity: Option<Arc<str>>,
    /// The case whose lock its attempts hold.
    pub holds: Option<Arc<str>>,
    /// This node lacks its activity, and another has it.
    pub is_for_a_peer: bool,
    /// The seconds for which it had been ready, and when that was.
    pub waited: (f32, Instant),
}

impl Item {
    pub fn waited_by(&self, moment: Instant) -> f32 {
        self.waited.0 + moment.saturating_duration_since(self.waited.1).as_secs_f32()
    }
}

#[derive(Clone)]
pub(crate) struct ReadRequest {
    pub processor: i32,
    pub priority: usize,
    pub slots: Slots,
    pub cursor: i64,
    pub limit: usize,
}

/// An attempt that succeeded.
pub(crate) struct Done {
    pub ticket: Ticket,
    pub took: Duration,
    pub log: Vec<String>,
    /// How long the history keeps it, if at all.
    pub keep_for: Option<Duration>,
    pub traced: Option<Box<Traced>>,
}

/// An attempt that did not succeed, as `fail_items` takes it.
#[derive(Serialize)]
pub(crate) struct Failed {
    #[serde(flatten)]
    pub ticket: Ticket,
    pub error: String,
    pub log: Vec<String>,
    /// The seconds until the next attempt. `None` breaks the item.
    pub delay: Option<f64>,
    /// Present when it uses no attempt: the seconds for which that may go on.
    pub max_wait: Option<f64>,
    /// Whether the rule has the later items of its key wait for one that failed.
    pub rule_blocks: bool,
    #[serde(skip)]
    pub is_unreachable: bool,
    #[serde(skip)]
    pub traced: Option<Box<Traced>>,
}

impl Failed {
    pub fn may_block(&self) -> bool {
        self.rule_blocks || self.max_wait.is_some()
    }
}

/// Outcomes that are written together.
#[derive(Default)]
pub(crate) struct Batch {
    pub done: Vec<Done>,
    pub failed: Vec<Failed>,
    pub parked: Vec<Ticket>,
}

impl Batch {
    pub fn take_traced(&mut self) -> impl Iterator<Item = Box<Traced>> {
        let failed = self.failed.iter_mut().map(|item| &mut item.traced);
        self.done.iter_mut().map(|item| &mut item.traced).chain(failed).filter_map(Option::take)
    }

    pub fn is_empty(&self) -> bool {
        self.done.is_empty() && self.failed.is_empty() && self.parked.is_empty()
    }
}

/// What the database must know to release parked items without passing an earlier one.
pub(crate) struct Release {
    pub slots: Slots,
    /// One for each priority.
    pub cursors: [i64; 3],
    pub busy_keys: Vec<String>,
}
