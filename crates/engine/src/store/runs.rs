//! The statements by which a node plans, claims and ends runs.

use chrono::{DateTime, Utc};
use serde::Deserialize;
use serde_json::Value;
use sqlx::PgConnection;
use sqlx::types::Json;

use crate::scheduler::Plan;
use crate::watch::Watch;

#[derive(Deserialize)]
pub(crate) struct RunOrders {
    /// The seconds until there is something for this node to do, if that is soon.
    pub due_in: Option<f64>,
    pub cancelled: Vec<i64>,
    /// The last of each node type.
    pub start_ups: Vec<DateTime<Utc>>,
}

/// A scheduler that needs looking at.
#[derive(sqlx::FromRow)]
pub(crate) struct Due {
    pub id: i32,
    pub name: String,
    pub planned_up_to: DateTime<Utc>,
    pub rule: Value,
    pub now: DateTime<Utc>,
}

#[derive(Deserialize)]
pub(crate) struct Claimed {
    pub id: i64,
    start: i32,
    pub attempts: u32,
    pub due_at: DateTime<Utc>,
    /// The seconds since then.
    pub late: f64,
    pub scheduler: String,
    pub rule: Value,
    pub activity: Value,
    pub watch: Option<Watch>,
}

/// As `backroom.end_run` takes it.
#[derive(Default)]
pub(crate) struct Ending {
    pub outcome: &'static str,
    pub error: Option<String>,
    pub log: Vec<String>,
    pub delay: Option<f64>,
    pub uses_attempt: bool,
}

pub(crate) async fn start_up(connection: &mut PgConnection, node: i64, is_first: bool) -> sqlx::Result<()> {
    sqlx::query("select backroom.start_up($1, $2)")
        .bind(node)
        .bind(is_first)
        .execute(connection)
        .await
        .map(drop)
}

pub(crate) async fn due(connection: &mut PgConnection, node: i64, most: i32) -> sqlx::Result<Vec<Due>> {
    let statement = "select id, name, planned_up_to, backroom.rule_of(scheduler) as rule, now()
        from backroom.first_schedulers($1, $2) scheduler where next_due <= now()";
    sqlx::query_as(statement).bind(node).bind(most).fetch_all(connection).await
}

/// Also returns whether any of the plans was recorded.
pub(crate) async fn plan_and_claim(
    connection: &mut PgConnection,
    node: i64,
    plans: &[Plan],
    known: &[i64],
    most: i32,
) -> sqlx::Result<(bool, Vec<Claimed>, RunOrders)> {
    let query =
        sqlx::query_as("select * from backroom.plan_and_claim($1, $2, $3, $4)").bind(node).bind(Json(plans));
    let (has_planned, Json(claimed), Json(orders)) =
        query.bind(known).bind(most).fetch_one(connection).await?;
    Ok((has_planned, claimed, orders))
}

/// Returns false if this start has had its outcome.
pub(crate) async fn end(connection: &mut PgConnection, run: &Claimed, ending: &Ending) -> sqlx::Result<bool> {
    let query = sqlx::query_scalar("select backroom.end_run($1, $2, $3, $4, $5, $6, $7)")
        .bind(run.id)
        .bind(run.start)
        .bind(ending.outcome);
    query
        .bind(&ending.error)
        .bind(Json(&ending.log))
        .bind(ending.delay)
        .bind(ending.uses_attempt)
        .fetch_one(connection)
        .await
}
