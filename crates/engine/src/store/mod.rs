//! All of the engine's SQL. The public modules hold the bodies of operations, which run on the
//! caller's connection, inside its transaction.

pub mod alert_channels;
pub mod alerts;
pub mod apply;
pub mod attachments;
pub mod bulk;
mod case_loops;
pub(crate) mod case_rules;
pub mod causes;
pub mod charts;
pub mod data_flows;
pub mod enqueue;
mod finding;
pub mod history;
pub mod items;
pub(crate) mod leases;
pub mod listener_rules;
pub(crate) mod locks;
pub mod log_levels;
pub mod nodes;
pub(crate) mod outcomes;
pub mod overrides;
pub mod paging;
pub mod processors;
pub(crate) mod reading;
pub(crate) mod reports;
pub mod rules;
pub(crate) mod runs;
pub mod schedulers;
pub mod schedules;
pub mod single_rules;
pub mod traces;

use backroom_model::Result;
use sqlx::PgExecutor;

use crate::explain;

/// Tells this installation from any other.
pub async fn installation_id(executor: impl PgExecutor<'_>) -> Result<String> {
    sqlx::query_scalar("select id from backroom.installation").fetch_one(executor).await.map_err(explain)
}
