//! The statements by which a node joins the cluster, stays in it and leaves.

use std::collections::HashMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sqlx::PgConnection;
use sqlx::types::Json;

use crate::flow::{Slots, Ticket};

/// What a node says of one processor. It loses the lease of any that it leaves out.
#[derive(Serialize)]
pub(crate) struct Report {
    pub processor: i32,
    pub accepts: bool,
    pub uses_slots: bool,
    pub has_room: bool,
    pub busy_threads: u32,
    /// The threads that it would like.
    pub threads: u32,
    pub max_concurrency: Option<u16>,
    /// Under a rate limit, how many starts it would like, and the seconds between them.
    pub wanted_starts: u32,
    pub gap: Option<f64>,
    pub in_outage: bool,
    pub handed_over: Vec<Ticket>,
    pub gifts: Vec<Gift>,
}

#[derive(Debug, PartialEq, Serialize)]
pub(crate) struct Gift {
    pub node: i64,
    pub slots: Slots,
}

#[derive(Deserialize)]
pub(crate) struct Orders {
    pub rules_version: i64,
    pub next_due_in: Option<f64>,
    pub runs: super::runs::RunOrders,
    pub processors: HashMap<i32, Lease>,
    pub starts: HashMap<i32, Starts>,
}

/// Starts that are reserved under a rate limit, one gap apart.
#[derive(Deserialize)]
pub(crate) struct Starts {
    pub first_in: f64,
    pub count: u32,
}

#[derive(Default, Deserialize)]
pub(crate) struct Lease {
    pub slots: Slots,
    pub threads: u32,
    pub revision: i64,
    pub cancelled: Vec<i64>,
    pub careful: bool,
    pub keys_due: bool,
    pub peers: Vec<Peer>,
}

#[derive(Deserialize)]
pub(crate) struct Peer {
    pub node_id: i64,
    pub slots: Slots,
    pub accepts: bool,
    pub has_room: bool,
    pub handed_over: Vec<Ticket>,
    pub activities: Vec<String>,
}

pub(crate) async fn join(
    connection: &mut PgConnection,
    name: &str,
    node_types: &[String],
    activities: &[&str],
    lease: Duration,
    is_first: bool,
) -> sqlx::Result<i64> {
    sqlx::query_scalar("select backroom.join_cluster($1, $2, make_interval(secs => $3), $4, $5, $6)")
        .bind(name)
        .bind(node_types)
        .bind(lease.as_secs_f64())
        .bind(activities)
        .bind(env!("CARGO_PKG_VERSION"))
        .bind(is_first)
        .fetch_one(connection)
        .await
}

/// `None` means that the node was taken for dead, and its leases have gone to others.
pub(crate) async fn heartbeat(
    connection: &mut PgConnection,
    node: i64,
    number: i64,
    lease: Duration,
    may_retire: bool,
    reports: &[Report],
) -> sqlx::Result<Option<Orders>> {
    let orders: Option<Json<Orders>> =
        sqlx::query_scalar("select backroom.heartbeat($1, $2, make_interval(secs => $3), $4, $5)")
            .bind(node)
            .bind(number)
            .bind(lease.as_secs_f64())
            .bind(may_retire)
            .bind(Json(reports))
            .fetch_one(connection)
            .await?;
    Ok(orders.map(|orders| orders.0))
}

pub(crate) async fn leave(connection: &mut PgConnection, node: i64) -> sqlx::Result<()> {
    sqlx::query("select backroom.retire_node($1)").bind(node).execute(connection).await.map(drop)
}
