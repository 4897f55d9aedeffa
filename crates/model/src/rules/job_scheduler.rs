//! The rule of a job scheduler.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::retries::{factor, fraction, from_one_to};
use super::{QueueProcessorRule, Retries, Schedule, Span};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct JobSchedulerRule {
    pub activity: String,
    pub description: Option<String>,
    pub group: Option<String>,
    pub enabled: bool,
    pub node_type: String,
    pub runs_on: RunsOn,
    pub schedule: Schedule,
    /// The payload of each run.
    pub parameters: Map<String, Value>,
    /// The database role that the activity's transaction runs as.
    pub access_group: Option<String>,
    pub overlap: Overlap,
    pub missed: Missed,
    /// How many runs may wait, or go on, beside the first.
    #[serde(deserialize_with = "from_one_to::<_, 1000>")]
    pub max_backlog: u32,
    /// How long an attempt may take. Without it, the activity's own time-out holds, if it has one.
    pub timeout: Option<Span>,
    #[serde(deserialize_with = "from_one_to::<_, 1_000_000>")]
    pub max_attempts: u32,
    pub initial_delay: Span,
    #[serde(deserialize_with = "factor")]
    pub delay_factor: f64,
    pub max_delay: Span,
    #[serde(deserialize_with = "fraction")]
    pub jitter: f64,
    /// How many runs are remembered.
    #[serde(deserialize_with = "from_one_to::<_, 10_000>")]
    pub history_runs: u32,
}

named! {
    pub enum RunsOn {
        One = "one",
        All = "all",
    }
}

named! {
    /// What becomes of a run that falls due while an earlier one has not ended.
    pub enum Overlap {
        Skip = "skip",
        Wait = "wait",
        Alongside = "alongside",
    }
}

named! {
    /// What becomes of the runs that fell due while no node was up.
    pub enum Missed {
        Once = "once",
        Skip = "skip",
        Each = "each",
    }
}

impl Default for JobSchedulerRule {
    fn default() -> Self {
        let QueueProcessorRule { node_type, initial_delay, delay_factor, max_delay, jitter, .. } =
            QueueProcessorRule::default();
        Self {
            activity: String::new(),
            description: None,
            group: None,
            enabled: true,
            node_type,
            runs_on: RunsOn::One,
            schedule: Schedule::default(),
            parameters: Map::new(),
            access_group: None,
            overlap: Overlap::Skip,
            missed: Missed::Once,
            max_backlog: 10,
            timeout: None,
            max_attempts: 1,
            initial_delay,
            delay_factor,
            max_delay,
            jitter,
            history_runs: 200,
        }
    }
}

impl JobSchedulerRule {
    /// How long after its due time a run may keep coming back later, or waiting for a lock.
    pub const MAX_WAIT: Duration = Duration::from_secs(86_400);

    pub fn new(activity: impl Into<String>, schedule: Schedule) -> Self {
        Self { activity: activity.into(), schedule, ..Self::default() }
    }

    pub fn retries(&self) -> Retries {
        let Self { max_attempts, initial_delay, delay_factor, max_delay, jitter, .. } = *self;
        Retries { max_attempts, initial_delay, delay_factor, max_delay, jitter }
    }
}
