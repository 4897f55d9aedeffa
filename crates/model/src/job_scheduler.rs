//! A job scheduler's state, its runs, and the times that schedules give.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{FailedAttempt, Override};

named! {
    pub enum JobSchedulerState {
        Enabled = "enabled",
        Disabled = "disabled",
        /// No working node has its node type and its activity.
        NoNode = "no_node",
        /// Its schedule has no further run.
        Ended = "ended",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobScheduler {
    pub name: String,
    pub state: JobSchedulerState,
    /// The [`crate::JobSchedulerRule`] in force. As JSON, it keeps the reading of schedules out of the wasm.
    pub rule: Value,
    pub overrides: Vec<Override>,
    pub rule_set: Option<String>,
    /// Its schedule in plain words.
    pub description: String,
    pub next_run_at: Option<DateTime<Utc>>,
    /// The ids of the runs that are going on.
    pub running: Vec<i64>,
    /// How many runs in a row have failed.
    pub failures: u32,
    /// The last fifteen, newest first.
    pub recent: Vec<RecentRun>,
    /// Of the remembered runs that ran to an end, how many succeeded and how many did not. Lists leave it out.
    pub results: Option<(u64, u64)>,
}

impl JobScheduler {
    /// The newest recent run that has ended. Skipped ones come last, or they would hide a slow failure.
    pub fn last_result(&self) -> Option<&RecentRun> {
        let ended = || {
            self.recent.iter().filter(|run| !matches!(run.status, RunStatus::Waiting | RunStatus::Running))
        };
        ended().find(|run| run.status != RunStatus::Skipped).or_else(|| ended().next())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecentRun {
    pub id: i64,
    pub due_at: DateTime<Utc>,
    pub status: RunStatus,
    pub seconds: Option<f64>,
    pub error: Option<String>,
}

named! {
    pub enum RunStatus {
        /// For a node, an earlier run or a retry.
        Waiting = "waiting",
        Running = "running",
        Succeeded = "succeeded",
        Failed = "failed",
        Cancelled = "cancelled",
        /// Its node went away, and it is not run again.
        Lost = "lost",
        Skipped = "skipped",
        Missed = "missed",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobRun {
    pub id: i64,
    pub due_at: DateTime<Utc>,
    pub status: RunStatus,
    pub node: Option<String>,
    /// Null unless a person asked for it.
    pub started_by: Option<String>,
    /// These are of its last attempt.
    pub started_at: Option<DateTime<Utc>>,
    pub seconds: Option<f64>,
    pub log: Vec<String>,
    /// Its last error, or why it did not run.
    pub error: Option<String>,
    /// While it waits: when it may start, unless it is behind another run.
    pub starts_at: Option<DateTime<Utc>>,
    /// Its last ten earlier attempts, newest first.
    pub history: Vec<FailedAttempt>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SchedulePreview {
    pub runs: Vec<DateTime<Utc>>,
    /// The same on the clock of the schedule's `zone`, and whether a clock change has moved each.
    pub local: Vec<String>,
    pub moved: Vec<bool>,
    pub zone: String,
    pub description: String,
}

/// Which schedulers run in each of the coming periods.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ScheduleTimeline {
    /// The start of the first period, and the seconds in each.
    pub from: DateTime<Utc>,
    pub step: u32,
    /// For each period, how many schedulers have a run in it.
    pub counts: Vec<u64>,
    /// The first hundred schedulers that have a run, each with the numbers of its periods.
    pub rows: Vec<(String, Vec<u32>)>,
    /// The five moments at which the most fall due together.
    pub pile_ups: Vec<PileUp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PileUp {
    pub at: DateTime<Utc>,
    pub count: u64,
    /// The first five.
    pub names: Vec<String>,
}
