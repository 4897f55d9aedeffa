//! Traces and raised log levels: looking closely at a rule for a while.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::RuleKind;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trace {
    pub id: i64,
    pub kind: RuleKind,
    pub name: String,
    pub key: Option<String>,
    pub failures_only: bool,
    pub started_by: String,
    pub started_at: DateTime<Utc>,
    pub ends_at: DateTime<Utc>,
    /// Null while it runs.
    pub ended_by: Option<TraceEnd>,
    pub events: u64,
    /// Attempts that it matched and had no room for.
    pub left_out: u64,
}

named! {
    pub enum TraceEnd {
        Time = "time",
        Size = "size",
        Operator = "operator",
    }
}

named! {
    pub enum AttemptOutcome {
        Processed = "processed",
        Retrying = "retrying",
        /// It comes back later, and used no attempt.
        Later = "later",
        Broken = "broken",
    }
}

/// One attempt. Its times are seconds from `started_at`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TraceEvent {
    pub number: u64,
    pub node: String,
    pub started_at: DateTime<Utc>,
    pub item: i64,
    pub key: Option<String>,
    pub attempt: u32,
    /// How long it had been ready.
    pub waited: f64,
    pub steps: Vec<TraceStep>,
    pub log: Vec<(f64, String)>,
    pub outcome: AttemptOutcome,
    pub error: Option<String>,
    /// How many other items shared its transaction, and so its steps.
    pub shared_with: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TraceStep {
    pub name: String,
    pub start: f64,
    pub seconds: f64,
}

named! {
    #[derive(Default, PartialOrd, Ord)]
    pub enum LogLevel {
        /// Only the node's own trouble.
        #[default]
        Normal = "normal",
        /// Also each failed attempt.
        Failures = "failures",
        /// Also each attempt that succeeds, and the lines that activities log.
        Attempts = "attempts",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LogCategory {
    /// A kind of rule, or one rule as `KIND/NAME`.
    pub category: String,
    pub level: LogLevel,
    pub until: Option<DateTime<Utc>>,
}
