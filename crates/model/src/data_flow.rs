//! A queue processor's live run: its stages, nodes and partitions, and what holds it back.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::text::{counted, cut};
use crate::{Ordering, QueueProcessor, QueueProcessorState};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DataFlow {
    /// Scheduled items that have failed before, counted up to 100,000.
    pub retrying: u64,
    /// Items or attempts a second, over the last half minute.
    pub queued_rate: f64,
    pub processed_rate: f64,
    pub failed_rate: f64,
    pub broken_rate: f64,
    pub run: Option<Run>,
    pub nodes: Vec<Share>,
    pub partitions: Vec<Share>,
    /// Whether backlogs and keys come from a sample of the oldest items.
    pub is_sampled: bool,
    pub lag: Option<Lag>,
    /// The newest twenty.
    pub events: Vec<Event>,
}

/// A time for which some node has had the processor without a break.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub started_at: DateTime<Utc>,
    pub ended_at: Option<DateTime<Utc>>,
    pub processed: u64,
    pub average_seconds: Option<f64>,
}

/// The part of a data flow that one node has, or that one partition is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Share {
    pub node: Option<String>,
    pub partitions: Vec<u32>,
    pub busy_threads: u32,
    pub threads: u32,
    /// Ready and blocked items.
    pub backlog: u64,
    pub rate: f64,
    /// The keys with the most of that backlog.
    pub keys: Vec<CrowdedKey>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CrowdedKey {
    pub key: String,
    pub items: u64,
    /// Its items wait for one that failed, and not for a thread.
    pub is_blocked: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub at: DateTime<Utc>,
    pub actor: Option<String>,
    pub text: String,
}

/// How a data flow that is behind stands.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lag {
    pub limit: Limit,
    /// What limits it, and what would help.
    pub advice: String,
    /// Null when it is not gaining.
    pub catch_up_seconds: Option<f64>,
}

named! {
    pub enum Limit {
        NoNode = "no_node",
        Halted = "halted",
        RateLimit = "rate_limit",
        OneKey = "one_key",
        Partitions = "partitions",
        MaxConcurrency = "max_concurrency",
        Threads = "threads",
        Database = "database",
    }
}

impl DataFlow {
    /// An item that has waited this long is behind.
    const BEHIND_SECONDS: f64 = 5.0;

    pub fn find_lag(&self, processor: &QueueProcessor) -> Option<Lag> {
        processor.oldest_ready_seconds.filter(|seconds| *seconds >= Self::BEHIND_SECONDS)?;
        let keys =
            || self.partitions.iter().flat_map(|partition| &partition.keys).filter(|key| !key.is_blocked);
        let backlog = processor.ready.max(keys().map(|key| key.items).sum());
        let has_room = processor.busy_threads < processor.threads;
        // The age of an item that is running is no lag.
        if processor.state == QueueProcessorState::Running && backlog <= processor.busy_threads.into() {
            return None;
        }
        let crowded = keys().max_by_key(|key| key.items).filter(|key| has_room && key.items * 2 >= backlog);
        let (limit, advice) = self.limit(processor, crowded);
        let gain = self.processed_rate + self.broken_rate - self.queued_rate;
        let is_gaining = processor.state == QueueProcessorState::Running && gain > 0.0;
        Some(Lag { limit, advice, catch_up_seconds: is_gaining.then(|| backlog as f64 / gain) })
    }

    fn limit(&self, processor: &QueueProcessor, crowded: Option<&CrowdedKey>) -> (Limit, String) {
        let (rule, threads) = (&processor.rule, counted(processor.threads.into(), "thread"));
        let has_room = processor.busy_threads < processor.threads;
        let starts = self.processed_rate + self.failed_rate;
        // Under a slow limit, half a minute may hold no start at all.
        let reached = rule.rate_limit.filter(|rate| (starts + 0.1) * rate.interval().as_secs_f64() >= 0.7);
        match (processor.state, reached, crowded) {
            (QueueProcessorState::NoNode, ..) => (
                Limit::NoNode,
                format!("No node can run it. Start a {} node that has its activity.", rule.node_type),
            ),
            (QueueProcessorState::Running, Some(rate), _) => (
                Limit::RateLimit,
                format!("Its rate limit of {} holds it back. Raise rate_limit.", String::from(rate)),
            ),
            (QueueProcessorState::Running, None, Some(key)) => {
                let cause =
                    "has most of the backlog, and its items run one at a time. More threads will not help";
                (Limit::OneKey, format!("The key \"{}\" {cause}.", cut(&key.key, 60)))
            }
            (QueueProcessorState::Running, ..)
                if rule.ordering == Ordering::Partition
                    && (has_room || processor.threads >= rule.partitions) =>
            {
                let cure = "Raise partitions, or order by key";
                (
                    Limit::Partitions,
                    format!(
                        "Each of its {} runs one item at a time. {cure}.",
                        counted(rule.partitions.into(), "partition")
                    ),
                )
            }
            (QueueProcessorState::Running, ..) if has_room => {
                let cause = "It has free threads, so it waits for the database, or for a few keys.";
                (Limit::Database, cause.to_owned())
            }
            (QueueProcessorState::Running, ..)
                if rule.max_concurrency.is_some_and(|most| processor.threads >= most.get().into()) =>
            {
                (
                    Limit::MaxConcurrency,
                    format!("The cluster may use {threads}, and all are busy. Raise max_concurrency."),
                )
            }
            (QueueProcessorState::Running, ..) => {
                (Limit::Threads, format!("It has {threads}, and all are busy. Raise threads, or add a node."))
            }
            (state, ..) => {
                (Limit::Halted, format!("It is {}, so nothing runs.", state.label().to_lowercase()))
            }
        }
    }
}

named! {
    #[derive(Default)]
    pub enum ChartRange {
        FiveMinutes = "5m",
        #[default]
        Hour = "1h",
        SixHours = "6h",
        Day = "1d",
        Week = "7d",
        Month = "30d",
    }
}

impl ChartRange {
    /// In seconds: the whole, and one point.
    pub fn span_and_step(self) -> (u32, u32) {
        [(300, 10), (3_600, 60), (21_600, 300), (86_400, 1_200), (604_800, 7_200), (2_592_000, 43_200)]
            [self as usize]
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Chart {
    /// The start of the first period, and the seconds in each.
    pub from: DateTime<Utc>,
    pub step: u32,
    pub series: Vec<Series>,
    /// What operators did in that time, up to the newest 100.
    pub changes: Vec<Event>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Series {
    pub name: String,
    /// Null where nothing is known.
    pub values: Vec<Option<f64>>,
}
