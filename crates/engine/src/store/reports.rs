//! The statements by which a node says how it is doing, and does the upkeep for all.

use std::time::Duration;

use backroom_model::LoopHealth;
use serde::{Deserialize, Serialize};
use serde_json::json;
use sqlx::PgConnection;
use sqlx::types::Json;

use crate::flow::Slots;
use crate::histogram::Histogram;
use crate::watch::Collected;

/// A row of `flow_reports`.
#[derive(Serialize)]
pub(crate) struct FlowReport {
    pub processor: i32,
    pub slots: Slots,
    pub front: i64,
    pub oldest: Option<f32>,
    pub rates: Vec<f32>,
    pub running: Vec<Running>,
    pub outage: Option<String>,
}

#[derive(Serialize)]
pub(crate) struct Running {
    pub id: i64,
    pub key: Option<std::sync::Arc<str>>,
    pub seconds: f64,
}

/// A processor's attempts on one node, since the last of these.
#[derive(Default, Serialize)]
pub(crate) struct Timings {
    pub processor_id: i32,
    pub failed: u64,
    pub waits: Histogram,
    pub runs: Histogram,
    /// The attempts that succeeded, and their seconds.
    pub timed: u64,
    pub seconds: f64,
}

#[derive(Deserialize)]
pub(crate) struct Chores {
    pub has_bulk_actions: bool,
    pub has_messages: bool,
}

pub(crate) async fn report(
    connection: &mut PgConnection,
    node: i64,
    loops: &[LoopHealth],
    flows: &[FlowReport],
) -> sqlx::Result<Chores> {
    let query = sqlx::query_scalar("select backroom.report($1, $2)")
        .bind(node)
        .bind(json!({ "loops": loops, "flows": flows }));
    query.fetch_one(connection).await.map(|Json(chores)| chores)
}

pub(crate) async fn keep_up(
    connection: &mut PgConnection,
    timings: &[Timings],
    survey_period: Duration,
) -> sqlx::Result<()> {
    let query = sqlx::query("select backroom.keep_up($1, make_interval(secs => $2))").bind(Json(timings));
    query.bind(survey_period.as_secs_f64()).execute(connection).await.map(drop)
}

pub(crate) async fn add_trace_events(
    connection: &mut PgConnection,
    trace: i64,
    node: &str,
    collected: &Collected,
) -> sqlx::Result<()> {
    let query = sqlx::query("select backroom.add_trace_events($1, $2, $3, $4)").bind(trace).bind(node);
    query.bind(collected.to_json()).bind(collected.left_out as i64).execute(connection).await.map(drop)
}
