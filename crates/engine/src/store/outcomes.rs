//! The statements that record what became of items.

use std::collections::HashMap;

use sqlx::PgConnection;
use sqlx::types::Json;

use crate::flow::{Batch, Done, RELEASE_SHARE, Release};

/// Records items as processed. Returns false if some item already had an outcome, in which case an
/// activity's own transaction must not commit.
pub(crate) async fn complete(
    connection: &mut PgConnection,
    node: i64,
    processor: i32,
    done: &[Done],
) -> sqlx::Result<bool> {
    let has_keys = done.iter().any(|item| item.ticket.key.is_some());
    let logs: HashMap<i64, &[String]> = done
        .iter()
        .filter(|item| !item.log.is_empty())
        .map(|item| (item.ticket.id, item.log.as_slice()))
        .collect();
    let completed: i32 = sqlx::query_scalar("select backroom.complete_items($1, $2, $3, $4, $5, $6, $7, $8)")
        .bind(node)
        .bind(processor)
        .bind(done.iter().map(|item| item.ticket.position).collect::<Vec<_>>())
        .bind(done.last().and_then(|item| item.keep_for).map(|age| age.as_secs_f64()))
        .bind(done.iter().map(|item| item.ticket.id).collect::<Vec<_>>())
        .bind(has_keys.then(|| done.iter().map(|item| item.ticket.key.as_deref()).collect::<Vec<_>>()))
        .bind(done.iter().map(|item| item.took.as_secs_f32()).collect::<Vec<_>>())
        .bind(Json(logs))
        .fetch_one(connection)
        .await?;
    Ok(completed as usize == done.len())
}

/// Writes a batch. Returns false if some item already had an outcome.
pub(crate) async fn settle(
    connection: &mut PgConnection,
    node: i64,
    processor: i32,
    batch: &Batch,
) -> sqlx::Result<bool> {
    let agreed = batch.done.is_empty() || complete(connection, node, processor, &batch.done).await?;
    if batch.failed.is_empty() && batch.parked.is_empty() {
        return Ok(agreed);
    }
    let failed: i32 = sqlx::query_scalar("select backroom.settle_items($1, $2, $3, $4)")
        .bind(node)
        .bind(processor)
        .bind(Json(&batch.failed))
        .bind(batch.parked.iter().map(|ticket| ticket.position).collect::<Vec<_>>())
        .fetch_one(connection)
        .await?;
    Ok(agreed && failed as usize == batch.failed.len())
}

/// Returns whether more keys may be due.
pub(crate) async fn release_keys(
    connection: &mut PgConnection,
    node: i64,
    processor: i32,
    release: &Release,
) -> sqlx::Result<bool> {
    const MOST_KEYS: i32 = 500;
    let seen: i32 = sqlx::query_scalar("select backroom.release_keys($1, $2, $3, $4, $5, $6, $7)")
        .bind(node)
        .bind(processor)
        .bind(release.slots.0)
        .bind(release.cursors)
        .bind(&release.busy_keys)
        .bind(RELEASE_SHARE as i32)
        .bind(MOST_KEYS)
        .fetch_one(connection)
        .await?;
    Ok(seen == MOST_KEYS)
}

/// Writes attempts down before they start (`change` is 1), or takes them back (-1).
/// Returns whether any of the items is still ready.
pub(crate) async fn count_unfinished(
    connection: &mut PgConnection,
    processor: i32,
    positions: &[i64],
    change: i32,
) -> sqlx::Result<bool> {
    let statement = "update backroom.ready_items set unfinished = greatest(0, unfinished + $3)
                     where ctid = any (backroom.ready_rows($1, $2))";
    let query = sqlx::query(statement).bind(processor).bind(positions).bind(change);
    Ok(query.execute(connection).await?.rows_affected() > 0)
}
