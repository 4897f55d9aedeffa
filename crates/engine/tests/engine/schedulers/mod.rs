//! Job schedulers. Most tests have one, `j`, whose activity is `a`.

mod activities;
mod alerts;
mod due_times;
mod nodes;
mod plans;
mod reading;
mod rules;
mod start_up;
mod steering;

use backroom_engine::store::{overrides, schedulers};
use backroom_engine::{Node, Result};
use backroom_model::operations::{CancelRuns, ListRuns};
use backroom_model::{JobRun, RuleKind, RunStatus};
use backroom_testkit::{TestDatabase, until};

use crate::support::{Gate, after_heartbeats};

const EACH_SECOND: &str = "schedule.every = '1s'";
const FAR_OFF: &str = "schedule = { every = '1h', start_date = 2900-01-01 }";
const NOTE_DUE: &str = "sql = 'insert into seen (payload) values (to_jsonb(backroom.due_at()))'";

fn rules(activity: &str, keys: &str) -> String {
    format!("[activity.a]\n{activity}\n[job_scheduler.j]\nactivity = 'a'\n{keys}")
}

async fn with(activity: &str, keys: &str) -> TestDatabase {
    TestDatabase::with_rules(&rules(activity, keys)).await
}

/// Each run waits at the gate.
async fn gated(keys: &str) -> (TestDatabase, Gate) {
    (with("rust = true", &format!("parameters.hold = true\n{keys}")).await, Gate::default())
}

async fn node(db: &TestDatabase, name: &str) -> Node {
    db.node().name(name).start().await.unwrap()
}

async fn try_run_now(db: &TestDatabase) -> Result<Vec<i64>> {
    let mut transaction = db.pool().begin().await.unwrap();
    let ids = schedulers::run_now(&mut transaction, "j", "cli:test").await?.ids;
    transaction.commit().await.unwrap();
    Ok(ids)
}

async fn run_now(db: &TestDatabase) -> i64 {
    try_run_now(db).await.unwrap()[0]
}

async fn cancel(db: &TestDatabase, id: Option<i64>) -> Result<Vec<i64>> {
    let request = CancelRuns { scheduler: "j".into(), id };
    schedulers::cancel(&mut *db.connection().await, &request).await.map(|runs| runs.ids)
}

async fn set_enabled(db: &TestDatabase, enabled: bool) {
    let connection = &mut *db.connection().await;
    overrides::set_enabled(connection, RuleKind::JobScheduler, "j", enabled, (&None, None)).await.unwrap();
}

/// Oldest first.
async fn runs(db: &TestDatabase) -> Vec<JobRun> {
    let request = ListRuns { scheduler: "j".into(), limit: Some(1000), ..Default::default() };
    schedulers::runs(&mut *db.connection().await, &request).await.unwrap().items.into_iter().rev().collect()
}

async fn until_status(db: &TestDatabase, id: i64, status: RunStatus) -> JobRun {
    db.until_count(&format!("backroom.runs where id = {id} and status = '{}'", status.as_str()), 1).await;
    runs(db).await.into_iter().find(|run| run.id == id).unwrap()
}

async fn until_at_least(db: &TestDatabase, rows: &str, least: i64) {
    until(rows, async || db.count(rows).await >= least).await;
}

async fn until_ended(db: &TestDatabase) {
    db.until_count("backroom.runs where ended_at is null", 0).await;
}

/// Disables it, and lets its runs end.
async fn stop(db: &TestDatabase) {
    set_enabled(db, false).await;
    until_ended(db).await;
}

fn error(run: &JobRun) -> &str {
    run.error.as_deref().unwrap_or_default()
}
