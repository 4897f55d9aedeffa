//! Acting on many items at once, and the causes by which broken ones are grouped.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::text::{counted, thousands};
use crate::{ItemState, Rate};

/// Matches the items that meet every condition given. An empty filter matches all.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ItemFilter {
    /// As [`crate::Search`] reads it.
    pub search: Option<String>,
    pub cause: Option<i64>,
    pub key: Option<String>,
    pub error_contains: Option<String>,
    pub broken_before: Option<DateTime<Utc>>,
    /// The bulk action that removed them.
    pub removal: Option<i64>,
}

named! {
    pub enum BulkVerb {
        Requeue = "requeue",
        /// Changes one place in each payload.
        Change = "change",
        RunNow = "run_now",
        Reschedule = "reschedule",
        /// Breaks items that are waiting or running.
        Cancel = "cancel",
        Remove = "remove",
        Restore = "restore",
    }
}

impl BulkVerb {
    pub fn applies_to(self, state: ItemState) -> bool {
        use ItemState::{Blocked, Broken, Ready, Removed, Scheduled};
        match self {
            Self::Requeue | Self::Change => state == Broken,
            Self::RunNow => state == Scheduled,
            Self::Reschedule => matches!(state, Ready | Scheduled),
            Self::Cancel => matches!(state, Ready | Scheduled | Blocked),
            Self::Remove => state != Removed,
            Self::Restore => state == Removed,
        }
    }

    /// As an order, while it goes on, and when it is done.
    pub fn words(self) -> [&'static str; 3] {
        match self {
            Self::Requeue => ["Requeue", "Requeueing", "Requeued"],
            Self::Change => ["Change", "Changing", "Changed"],
            Self::RunNow => ["Run", "Making ready", "Made ready"],
            Self::Reschedule => ["Reschedule", "Rescheduling", "Rescheduled"],
            Self::Cancel => ["Cancel", "Cancelling", "Cancelled"],
            Self::Remove => ["Remove", "Removing", "Removed"],
            Self::Restore => ["Restore", "Restoring", "Restored"],
        }
    }
}

named! {
    pub enum BulkStatus {
        Running = "running",
        Paused = "paused",
        Finished = "finished",
        Cancelled = "cancelled",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BulkAction {
    pub id: i64,
    pub action: BulkVerb,
    /// Null for all.
    pub processor: Option<String>,
    pub state: ItemState,
    pub rate: Option<Rate>,
    /// Whether it is a change that requeues what it changes.
    pub requeues_too: bool,
    pub status: BulkStatus,
    /// Why it is paused.
    pub problem: Option<String>,
    pub started_by: String,
    pub started_at: DateTime<Utc>,
    /// Of the `total` items that might match, it has looked at `searched` and acted on `count`.
    pub total: u64,
    pub searched: u64,
    pub count: u64,
    /// Items that had moved on, or that a change did not fit.
    pub skipped: u64,
    /// Items that are broken, because a newer item has their unique key.
    pub duplicates: u64,
    /// Blocked items that a removal has let go.
    pub released: u64,
    /// Whether it is a removal whose items are still kept.
    pub can_undo: bool,
}

impl BulkAction {
    pub fn is_open(&self) -> bool {
        matches!(self.status, BulkStatus::Running | BulkStatus::Paused)
    }

    /// From 0 to 100.
    pub fn percent(&self) -> u64 {
        match self.status {
            BulkStatus::Finished => 100,
            _ => (self.searched * 100 / self.total.max(1)).min(99),
        }
    }

    pub fn describe(&self) -> String {
        let ([_, going, done], items) = (self.action.words(), counted(self.count, "item"));
        let done = if self.requeues_too { "Changed and requeued" } else { done };
        let mut text = match self.status {
            BulkStatus::Running => format!("{going} in the background: {} so far.", thousands(self.count)),
            BulkStatus::Paused => {
                format!("{done} {items}, and paused: {}.", self.problem.as_deref().unwrap_or_default())
            }
            BulkStatus::Finished => format!("{done} {items}."),
            BulkStatus::Cancelled => format!("{done} {items}, and was stopped."),
        };
        let skipped = match self.action {
            BulkVerb::Change => "the change does not fit, or makes no difference".to_owned(),
            _ => format!("not {} there", self.state.as_str()),
        };
        for (count, verb, cause) in [
            (self.released, "Released", "blocked behind them no longer"),
            (self.duplicates, "Left", "broken, since a newer item has the unique key"),
            (self.skipped, "Skipped", &skipped),
        ] {
            if count > 0 {
                text += &format!(" {verb} {}: {cause}.", counted(count, "item"));
            }
        }
        text
    }
}

/// The broken items of a processor whose errors differ only in ids, numbers and times.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cause {
    pub id: i64,
    pub processor: String,
    /// The error, with `#` for what differs.
    pub pattern: String,
    pub count: u64,
    pub first_seen_at: DateTime<Utc>,
    pub last_seen_at: DateTime<Utc>,
    /// How many broke in each five minutes of the last two hours, oldest first.
    pub trend: Vec<u64>,
    /// The id of one of them, and the start of its error.
    pub example: Option<i64>,
    pub example_error: Option<String>,
}
