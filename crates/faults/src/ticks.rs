//! What the run's job scheduler did, and reading that back. A due time is its seconds since 1970.

use anyhow::Result;
use backroom_engine::store::{overrides, schedulers};
use backroom_model::operations::ListRuns;
use backroom_model::{RuleKind, RunStatus};
use sqlx::PgConnection;

use crate::rig::until;
use crate::work::{REMEMBERED_RUNS, SCHEDULER};

#[derive(Clone, Default)]
pub struct Ticks {
    /// The engine's own records.
    pub runs: Vec<Run>,
    /// The due time of each database effect.
    pub effects: Vec<i64>,
}

#[derive(Clone, Copy)]
pub struct Run {
    pub due: i64,
    pub status: RunStatus,
    pub was_repeated: bool,
}

impl Ticks {
    /// Waits for one more effect, which shows that the scheduler still works. Then ends it.
    pub async fn stop_and_read(connection: &mut PgConnection) -> Result<Self> {
        let now: f64 =
            sqlx::query_scalar("select date_part('epoch', now())").fetch_one(&mut *connection).await?;
        until("the scheduler has run again", async || {
            let query =
                sqlx::query_scalar("select exists (select from ticks where due_at > to_timestamp($1))");
            Ok(query.bind(now).fetch_one(&mut *connection).await?)
        })
        .await?;
        overrides::set_enabled(connection, RuleKind::JobScheduler, SCHEDULER, false, (&None, None)).await?;
        until("its runs have ended", async || {
            Ok(schedulers::get(connection, SCHEDULER).await?.running.is_empty())
        })
        .await?;

        let mut runs = read_runs(connection).await?;
        runs.truncate(REMEMBERED_RUNS);
        // In a long run, the first effects have no record left to compare them with.
        let since = runs.last().filter(|_| runs.len() >= REMEMBERED_RUNS).map_or(0, |oldest| oldest.due);
        let query = sqlx::query_scalar(
            "select extract(epoch from due_at)::bigint from ticks where due_at >= to_timestamp($1)",
        );
        Ok(Self { runs, effects: query.bind(since).fetch_all(connection).await? })
    }
}

/// Newest first.
async fn read_runs(connection: &mut PgConnection) -> Result<Vec<Run>> {
    let mut request = ListRuns { scheduler: SCHEDULER.to_owned(), limit: Some(1000), ..Default::default() };
    let mut runs = Vec::new();
    loop {
        let page = schedulers::runs(connection, &request).await?;
        runs.extend(page.items.iter().map(|run| Run {
            due: run.due_at.timestamp(),
            status: run.status,
            was_repeated: !run.history.is_empty(),
        }));
        let Some(next) = page.next else { return Ok(runs) };
        request.cursor = Some(next);
    }
}
