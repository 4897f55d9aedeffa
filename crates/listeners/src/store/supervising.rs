//! What a node is to do with each listener, and what it says of them.

use std::sync::Arc;

use backroom_engine::Watch;
use backroom_model::ListenerRule;
use chrono::{DateTime, Utc};
use serde_json::Value;
use sqlx::types::Json;
use sqlx::{PgPool, Row};

#[derive(Default)]
pub(crate) struct Order {
    pub id: i32,
    pub name: String,
    pub rule: Value,
    pub is_off: bool,
    pub restarts: i32,
    /// Only while someone may be waiting for the answer.
    pub test_asked_at: Option<DateTime<Utc>>,
    pub watch: Option<Json<Arc<Watch>>>,
}

pub(crate) async fn orders(pool: &PgPool, node: i64) -> sqlx::Result<Vec<Order>> {
    let query = sqlx::query(
        "select listener.id, listener.name, in_force,
             stopped or in_force -> 'enabled' = 'false' or node.name in (table backroom.drained_nodes), restarts,
             case when test_asked_at > now() - interval '1 minute' then test_asked_at end, backroom.watch_of(kind, listener.name)
         from backroom.listeners listener join backroom.rules rule on kind = 'listener' and rule.name = listener.name and not dropped
         join backroom.nodes node on node.id = $1 and in_force ->> 'node_type' = any (node_types)",
    );
    let order = |row: sqlx::postgres::PgRow| {
        Ok(Order {
            id: row.try_get(0)?,
            name: row.try_get(1)?,
            rule: row.try_get(2)?,
            is_off: row.try_get(3)?,
            restarts: row.try_get(4)?,
            test_asked_at: row.try_get(5)?,
            watch: row.try_get(6)?,
        })
    };
    query.bind(node).try_map(order).fetch_all(pool).await
}

/// Returns the listeners that the node now holds.
pub(crate) async fn report(pool: &PgPool, node: i64, report: &Value) -> sqlx::Result<Vec<i32>> {
    sqlx::query_scalar("select backroom.report_listeners($1, $2)")
        .bind(node)
        .bind(report)
        .fetch_one(pool)
        .await
}

/// Returns where to go on from, if there may be more to forget.
pub(crate) async fn trim(pool: &PgPool, order: &Order, after: i64) -> sqlx::Result<Option<i64>> {
    let Ok(rule) = ListenerRule::deserialize(&order.rule) else { return Ok(None) };
    let query = sqlx::query_scalar(
        "select case when pg_try_advisory_xact_lock(1650553709, $1)
             then backroom.trim_arrivals($1, $2, make_interval(secs => $3), make_interval(secs => $4), $5) end",
    );
    let query =
        query.bind(order.id).bind(i64::from(rule.history_arrivals)).bind(rule.history_age.0.as_secs_f64());
    query.bind(rule.duplicates_within.0.as_secs_f64()).bind(after).fetch_one(pool).await
}
