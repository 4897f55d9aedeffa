//! A queue processor's state and figures.

use serde::{Deserialize, Serialize};

use crate::{ItemState, Override, QueueProcessorRule};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum QueueProcessorState {
    Running,
    Disabled,
    /// An operator has paused its data flow on all nodes.
    Stopped,
    /// Its activity cannot be reached, and it is probing for its return.
    Paused,
    /// Its rule set no longer declares it. It is listed while it has items.
    Dropped,
    /// It is enabled, but no live node has its node type and its activity.
    NoNode,
}

impl QueueProcessorState {
    pub const ALL: [Self; 6] =
        [Self::Running, Self::Disabled, Self::Stopped, Self::Paused, Self::Dropped, Self::NoNode];

    pub fn label(self) -> &'static str {
        match self {
            Self::Running => "Running",
            Self::Disabled => "Disabled",
            Self::Stopped => "Stopped",
            Self::Paused => "Paused",
            Self::Dropped => "Dropped",
            Self::NoNode => "No node",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct QueueProcessor {
    pub name: String,
    pub state: QueueProcessorState,
    /// The rule in force: as declared, with any override on top.
    pub rule: QueueProcessorRule,
    pub overrides: Vec<Override>,
    pub rule_set: Option<String>,
    /// The names of the nodes on which it is stopped.
    pub stopped_on: Vec<String>,
    pub ready: u64,
    pub scheduled: u64,
    pub blocked: u64,
    pub broken: u64,
    pub processed: u64,
    /// Whether more than [`Self::COUNT_CAP`] items wait, and their split into states is an estimate.
    pub estimated: bool,
    pub oldest_ready_seconds: Option<f64>,
    pub nodes: u32,
    /// The threads of all its nodes, as far as its limits allow.
    pub threads: u32,
    pub busy_threads: u32,
    /// Threads that `ordering = "partition"` leaves with no partition to run.
    pub idle_threads: u32,
    /// Items processed a second, over the last 10 to 20 seconds.
    pub rate: f64,
    /// Items processed in each of the last thirty periods of ten seconds, oldest first.
    pub recent: Vec<u64>,
    /// The start of the newest broken item's error.
    pub last_error: Option<String>,
    /// While it is paused, the error that its probes get.
    pub outage: Option<String>,
}

impl QueueProcessor {
    pub const COUNT_CAP: u64 = 100_000;

    pub fn count(&self, state: ItemState) -> u64 {
        match state {
            ItemState::Ready => self.ready,
            ItemState::Scheduled => self.scheduled,
            ItemState::Blocked => self.blocked,
            ItemState::Broken => self.broken,
            ItemState::Removed => 0,
        }
    }

    pub fn is_estimate(&self, state: ItemState) -> bool {
        self.estimated && state != ItemState::Broken && self.count(state) >= Self::COUNT_CAP / 10
    }

    /// A count as people read it. An estimate starts with `~`.
    pub fn count_text(&self, state: ItemState) -> String {
        format!(
            "{}{}",
            if self.is_estimate(state) { "~" } else { "" },
            crate::text::thousands(self.count(state))
        )
    }

    /// Threads in use, and threads in the cluster, as in `3/10`.
    pub fn threads_text(&self) -> String {
        format!("{}/{}", self.busy_threads, self.threads)
    }
}
