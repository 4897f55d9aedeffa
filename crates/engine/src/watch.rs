//! Watching a rule's attempts, for traces and raised log levels. An unwatched attempt touches none of it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use backroom_model::{AttemptOutcome, LogLevel};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};

/// The target of the lines that a raised level adds.
pub const RAISED_LOG_TARGET: &str = "backroom::raised";
/// What a node keeps for a trace between two reports, of successes and again of failures.
const MOST_EVENTS: usize = 250;
const MOST_LINES: usize = 20;

/// Who is watching a rule, as `backroom.watch_of` gives it.
#[derive(Deserialize)]
pub struct Watch {
    rule: String,
    traces: Vec<Order>,
    level: LogLevel,
}

#[derive(Deserialize)]
struct Order {
    id: i64,
    key: Option<String>,
    failures_only: bool,
}

/// What an attempt did, and when. A step lasts until the next begins.
#[derive(Clone)]
pub struct Timeline {
    started: Instant,
    pub(crate) steps: Vec<(Instant, String)>,
    pub(crate) log: Vec<(Instant, String)>,
}

impl Default for Timeline {
    fn default() -> Self {
        Self { started: Instant::now(), steps: Vec::new(), log: Vec::new() }
    }
}

impl Timeline {
    pub fn step(&mut self, name: impl Into<String>) {
        self.steps.push((Instant::now(), name.into()));
    }

    pub fn log(&mut self, line: String) {
        self.log.push((Instant::now(), line));
    }
}

/// Begins a step, if the attempt is watched.
pub(crate) fn step(timeline: &mut Option<Timeline>, name: impl FnOnce() -> String) {
    if let Some(timeline) = timeline {
        timeline.step(name());
    }
}

/// How an attempt ended.
pub(crate) struct Ended {
    pub item: i64,
    pub key: Option<Arc<str>>,
    pub attempt: u32,
    pub waited: f32,
    pub outcome: AttemptOutcome,
    pub error: Option<String>,
    pub shared_with: usize,
}

/// An attempt that some traces have room for, until its outcome has committed.
pub(crate) struct Traced {
    traces: Vec<i64>,
    timeline: Timeline,
    ended: Ended,
}

#[derive(Default)]
pub(crate) struct Collected {
    events: Vec<(Instant, Value)>,
    /// Successes, and failures.
    admitted: [usize; 2],
    pub left_out: u64,
}

impl Collected {
    /// A node's clock may be wrong, so events carry their age and the database dates them.
    pub fn to_json(&self) -> Value {
        let dated = |(started, event): &(Instant, Value)| {
            let mut event = event.clone();
            event["age"] = started.elapsed().as_secs_f64().into();
            event
        };
        self.events.iter().map(dated).collect()
    }
}

/// A node's events that have not been written, by trace.
#[derive(Default)]
pub(crate) struct Tracer(Mutex<HashMap<i64, Collected>>);

impl Tracer {
    /// Logs an attempt, and returns it if a trace wants it.
    pub fn note(&self, watch: &Watch, timeline: &Timeline, ended: Ended) -> Option<Box<Traced>> {
        let is_failure = ended.outcome != AttemptOutcome::Processed;
        if watch.level >= if is_failure { LogLevel::Failures } else { LogLevel::Attempts } {
            log(watch, timeline, &ended);
        }
        let is_wanted = |order: &&Order| {
            (is_failure || !order.failures_only)
                && order.key.as_deref().is_none_or(|key| Some(key) == ended.key.as_deref())
        };
        let has_room = |order: &&Order| {
            let mut traces = self.0.lock();
            let collected = traces.entry(order.id).or_default();
            collected.admitted[usize::from(is_failure)] += 1;
            let has_room = collected.admitted[usize::from(is_failure)] <= MOST_EVENTS;
            collected.left_out += u64::from(!has_room);
            has_room
        };
        let traces: Vec<i64> =
            watch.traces.iter().filter(is_wanted).filter(has_room).map(|order| order.id).collect();
        (!traces.is_empty()).then(|| Box::new(Traced { traces, timeline: timeline.clone(), ended }))
    }

    /// Ends its last step, which is the commit.
    pub fn finish(&self, traced: Traced) {
        let Traced { traces, timeline: Timeline { started, steps, log }, ended } = traced;
        let since = |moment: Instant| moment.saturating_duration_since(started).as_secs_f64();
        let ends = steps.iter().skip(1).map(|step| step.0).chain([Instant::now()]);
        let step = |((start, name), end): (&(Instant, String), Instant)| json!({ "name": name, "start": since(*start), "seconds": since(end) - since(*start) });
        let earlier = log.len().saturating_sub(MOST_LINES);
        let note = (earlier > 0).then(|| (0.0, format!("({earlier} earlier lines are left out)")));
        let lines = log.into_iter().skip(earlier).map(|(at, line)| (since(at), line));
        let event = json!({
            "item": ended.item, "key": ended.key, "attempt": ended.attempt, "waited": ended.waited.max(0.0),
            "outcome": ended.outcome, "error": ended.error, "shared_with": ended.shared_with,
            "steps": steps.iter().zip(ends).map(step).collect::<Value>(),
            "log": note.into_iter().chain(lines).collect::<Vec<_>>(),
        });
        for trace in traces {
            self.0.lock().entry(trace).or_default().events.push((started, event.clone()));
        }
    }

    pub fn take(&self) -> HashMap<i64, Collected> {
        std::mem::take(&mut self.0.lock())
    }

    /// Counts events that could not be written as left out.
    pub fn lose(&self, trace: i64, lost: &Collected) {
        self.0.lock().entry(trace).or_default().left_out += lost.left_out + lost.events.len() as u64;
    }
}

/// Users' text goes in fields, which the log quotes and escapes.
fn log(watch: &Watch, timeline: &Timeline, ended: &Ended) {
    let (rule, item) = (watch.rule.as_str(), ended.item);
    for (_, line) in timeline.log.iter().filter(|_| watch.level == LogLevel::Attempts) {
        tracing::info!(target: RAISED_LOG_TARGET, rule, item, line, "an activity logged");
    }
    tracing::info!(
        target: RAISED_LOG_TARGET, rule, item, key = ended.key.as_deref(), attempt = ended.attempt, outcome = ended.outcome.as_str(),
        seconds = timeline.started.elapsed().as_secs_f64(), error = ended.error, "an attempt ended"
    );
}
