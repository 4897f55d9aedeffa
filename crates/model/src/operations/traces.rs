//! Operations on traces and log categories.

use serde::{Deserialize, Serialize};

use super::{About, Chunk, Operation, Subject};
use crate::Permission::{Operate, Read};
use crate::text::counted;
use crate::{AttemptOutcome, LogCategory, LogLevel, Page, Span, Trace, TraceEvent};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StartTrace {
    /// A rule as `KIND/NAME`, or a queue processor's name alone.
    #[serde(alias = "processor")]
    pub name: String,
    pub key: Option<String>,
    #[serde(default)]
    pub failures_only: bool,
    /// The default is ten minutes.
    pub duration: Option<Span>,
}

impl Operation for StartTrace {
    type Reply = Trace;
    const ABOUT: About = About::post("start-trace", Operate, "/traces");

    fn summary(&self, trace: &Trace) -> String {
        format!("Started trace {} of \"{}\".", trace.id, trace.name)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StopTrace {
    pub id: i64,
}

impl Operation for StopTrace {
    type Reply = Trace;
    const ABOUT: About = About::post("stop-trace", Operate, "/traces/{id}/stop");

    fn summary(&self, trace: &Trace) -> String {
        format!("Stopped trace {}, with {}.", trace.id, counted(trace.events, "event"))
    }
}

listing!(
    /// Newest first.
    ListTraces => Trace, About::get("list-traces", Read, "/traces")
);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GetTrace {
    pub id: i64,
}

impl Operation for GetTrace {
    type Reply = Trace;
    const ABOUT: About = About::get("get-trace", Read, "/traces/{id}");
}

listing!(
    /// Newest first.
    ListTraceEvents {
        id: i64,
        /// Part of the item's id, key, node, error, steps or log.
        search: Option<String>,
        outcome: Option<AttemptOutcome>,
    } => TraceEvent, About::get("list-trace-events", Read, "/traces/{id}/events")
);

/// A trace's events as JSON Lines, oldest first.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExportTrace {
    pub id: i64,
    pub cursor: Option<String>,
}

impl Operation for ExportTrace {
    type Reply = Chunk;
    const ABOUT: About = About::download("export-trace", Read, "/traces/{id}/export");
}

listing!(
    /// Each kind of rule that logs, and each single rule whose level is raised.
    ListLogCategories => LogCategory, About::get("list-log-categories", Read, "/log-categories")
);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SetLogLevel {
    pub category: String,
    pub level: LogLevel,
    /// The default is an hour.
    pub duration: Option<Span>,
}

impl Operation for SetLogLevel {
    type Reply = LogCategory;
    const ABOUT: About = About::post("set-log-level", Operate, "/log-categories");

    fn summary(&self, set: &LogCategory) -> String {
        match set.until {
            Some(until) => {
                format!(
                    "All nodes log the {} of {} until {} UTC.",
                    set.level.as_str(),
                    set.category,
                    until.to_rfc3339().get(..16).unwrap_or_default().replace('T', " ")
                )
            }
            None => format!("The log level of {} is normal.", set.category),
        }
    }

    fn subject(&self) -> Option<Subject> {
        Some(Subject::new("log_category", &self.category))
    }
}
