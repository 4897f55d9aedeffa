//! Nodes, their health, and what they are running.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

named! {
    pub enum NodeState {
        Working = "working",
        /// It starts nothing new, and is finishing what it has.
        Draining = "draining",
        Drained = "drained",
        /// Its lease ran out before it signed off.
        Lost = "lost",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NodeStatus {
    pub name: String,
    pub state: NodeState,
    pub node_types: Vec<String>,
    pub version: String,
    /// When it joined, or was lost.
    pub since: DateTime<Utc>,
    pub busy_threads: u32,
    pub threads: u32,
    /// When it said what follows.
    pub reported_at: Option<DateTime<Utc>>,
    pub loops: Vec<LoopHealth>,
    /// The twenty that have run for longest, of those that have run for over a second.
    pub running: Vec<RunningItem>,
    /// Likewise the runs of job schedulers, each with the scheduler's name as its `processor`.
    pub runs: Vec<RunningItem>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LoopHealth {
    pub name: String,
    /// How long it has been failing, if it is.
    pub failing_seconds: Option<f64>,
    /// The length of its last run of failures, and how long ago that ended.
    pub last_gap: Option<(f64, f64)>,
    pub last_error: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunningItem {
    pub processor: String,
    pub id: i64,
    pub key: Option<String>,
    pub node: String,
    pub started_at: DateTime<Utc>,
}
