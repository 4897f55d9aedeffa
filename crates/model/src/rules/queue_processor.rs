//! The rule of a queue processor.

use std::num::NonZeroU16;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::retries::{factor, fraction, from_one_to};
use super::{Rate, Retries, Span};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct QueueProcessorRule {
    /// Empty for the standard processor alone.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub activity: String,
    pub description: Option<String>,
    pub group: Option<String>,
    pub enabled: bool,
    pub node_type: String,
    pub when: When,
    /// How many items run at once on each node.
    #[serde(deserialize_with = "from_one_to::<_, 1000>")]
    pub threads: u32,
    #[serde(deserialize_with = "from_one_to::<_, 64>")]
    pub partitions: u32,
    pub ordering: Ordering,
    #[serde(deserialize_with = "from_one_to::<_, 1_000_000>")]
    pub max_attempts: u32,
    pub initial_delay: Span,
    #[serde(deserialize_with = "factor")]
    pub delay_factor: f64,
    /// The ceiling on a wait, unless `initial_delay` is longer.
    pub max_delay: Span,
    /// Each wait is shortened at random by up to this fraction.
    #[serde(deserialize_with = "fraction")]
    pub jitter: f64,
    /// How long an item may keep coming back later, or waiting for a lock, before it breaks.
    pub max_wait: Span,
    pub on_failure: OnFailure,
    /// How many items run at once in the whole cluster.
    pub max_concurrency: Option<NonZeroU16>,
    /// How often an attempt starts in the whole cluster.
    pub rate_limit: Option<Rate>,
    pub pause_on_outage: bool,
    /// The database role that an activity's transaction runs as, unless its item chooses another.
    pub access_group: Option<String>,
    /// Those that an item may choose.
    pub access_groups: Vec<String>,
    /// About how many processed items are remembered, and for how long.
    pub history_items: u32,
    pub history_age: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum When {
    Immediate,
    /// Each item must say when it is to run.
    Delayed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ordering {
    Key,
    /// One item of each partition at a time, in the whole cluster.
    Partition,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OnFailure {
    /// Later items of a key wait for one that is retrying or broken.
    Block,
    Continue,
}

impl Default for QueueProcessorRule {
    fn default() -> Self {
        Self {
            activity: String::new(),
            description: None,
            group: None,
            enabled: true,
            node_type: Self::DEFAULT_NODE_TYPE.to_owned(),
            when: When::Immediate,
            threads: 5,
            partitions: 20,
            ordering: Ordering::Key,
            max_attempts: 3,
            initial_delay: Span(Duration::from_secs(60)),
            delay_factor: 2.0,
            max_delay: Span(Duration::from_secs(86_400)),
            jitter: 0.0,
            max_wait: Span(Duration::from_secs(86_400)),
            on_failure: OnFailure::Block,
            max_concurrency: None,
            rate_limit: None,
            pause_on_outage: false,
            access_group: None,
            access_groups: Vec::new(),
            history_items: 100_000,
            history_age: Span(Duration::from_secs(86_400)),
        }
    }
}

impl QueueProcessorRule {
    /// The processor that always exists, and whose items name their own activities.
    pub const STANDARD: &str = "standard";
    pub const DEFAULT_NODE_TYPE: &str = "BackgroundProcessing";

    /// The default rule for an activity.
    pub fn new(activity: impl Into<String>) -> Self {
        Self { activity: activity.into(), ..Self::default() }
    }

    pub fn retries(&self) -> Retries {
        let Self { max_attempts, initial_delay, delay_factor, max_delay, jitter, .. } = *self;
        Retries { max_attempts, initial_delay, delay_factor, max_delay, jitter }
    }
}
