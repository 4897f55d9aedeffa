//! The work that a run queues: its processors, its items, and the tables that they leave marks in.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Processor {
    Sql,
    /// A Rust activity that works in the item's transaction.
    Rust,
    /// A Rust activity with no transaction, which appends to a file as if it called another system.
    Outside,
    /// As `Rust`, with few attempts, so that an item which aborts its process soon breaks.
    Fragile,
}

impl Processor {
    pub const ALL: [Self; 4] = [Self::Sql, Self::Rust, Self::Outside, Self::Fragile];
    /// Those that have work throughout a run.
    pub const BUSY: [Self; 3] = [Self::Sql, Self::Rust, Self::Outside];

    pub fn name(self) -> &'static str {
        match self {
            Self::Sql => "sql",
            Self::Rust => "rust",
            Self::Outside => "outside",
            Self::Fragile => "fragile",
        }
    }
}

/// A payload.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Item {
    /// Unique in a run, and rising within a key.
    pub n: i64,
    /// No two processors or producers share one.
    pub key: Option<String>,
    /// How long a Rust activity goes on after its effect, so that faults land in between.
    pub millis: u64,
    pub fails_once: bool,
    pub aborts: bool,
}

/// No constraint here may refuse a doubled effect, or it would hide one.
pub const SCHEMA: &str = "
    create table batches (first bigint not null);
    create table effects (turn bigserial, n bigint not null, key text, previous bigint);
    create index on effects (key, n);
    create table ticks (due_at timestamptz not null);
    create function take_effect(n bigint, key text) returns bigint language sql as $$
        insert into effects (n, key, previous)
        values ($1, $2, (select max(effects.n) from effects where effects.key = $2))
        returning turn
    $$";

/// A turn is never taken twice, so the SQL activity's failures pass. The busy processors have
/// attempts to spare, as the default three would rightly break an item that three faults cut off.
pub const RULES: &str = r#"
    [activity.in-sql]
    sql = "select 1 / (take_effect(($1 ->> 'n')::bigint, $1 ->> 'key') % 500 > 0)::int"

    [queue_processor]
    sql = { activity = "in-sql", max_attempts = 100, initial_delay = "20ms", delay_factor = 1.0 }
    rust = { activity = "in-transaction", max_attempts = 100, initial_delay = "20ms", delay_factor = 1.0 }
    outside = { activity = "outside", max_attempts = 100, initial_delay = "20ms", delay_factor = 1.0 }
    fragile = { activity = "in-transaction" }

    # It goes on after its effect, so that faults land in between.
    [activity.tick]
    sql = "insert into ticks values (backroom.due_at()); select pg_sleep(0.3)"

    # It makes up for every due time, so that no one record stands for several.
    [job_scheduler.tick]
    activity = "tick"
    schedule = { every = "1s" }
    overlap = "alongside"
    missed = "each"
    max_backlog = 1000
    history_runs = 10000
"#;

/// The job scheduler in [`RULES`], and how many of its runs are remembered.
pub const SCHEDULER: &str = "tick";
pub const REMEMBERED_RUNS: usize = 10_000;

/// The file that the `Outside` activity appends to, in the run's folder.
pub const CALLS: &str = "calls";
