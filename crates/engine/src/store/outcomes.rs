//! The statements that record what became of items.

use sqlx::PgConnection;

use crate::flow::{Batch, RELEASE_SHARE, Release, Ticket};

fn positions<'a>(tickets: impl IntoIterator<Item = &'a Ticket>) -> Vec<i64> {
    tickets.into_iter().map(|ticket| ticket.position).collect()
}

/// The fence of an activity's own transaction, which may commit only if this returns true.
pub(crate) async fn complete(
    connection: &mut PgConnection,
    node: i64,
    processor: i32,
    tickets: &[Ticket],
) -> sqlx::Result<bool> {
    let query = sqlx::query_scalar("select backroom.complete_items($1, $2, $3)");
    let completed: i32 =
        query.bind(node).bind(processor).bind(positions(tickets)).fetch_one(connection).await?;
    Ok(completed as usize == tickets.len())
}

/// Returns false if some item already had an outcome.
pub(crate) async fn settle(
    connection: &mut PgConnection,
    node: i64,
    processor: i32,
    batch: &Batch,
) -> sqlx::Result<bool> {
    let settled: i32 = sqlx::query_scalar("select backroom.settle_items($1, $2, $3, $4, $5)")
        .bind(node)
        .bind(processor)
        .bind(positions(&batch.done))
        .bind(sqlx::types::Json(&batch.failed))
        .bind(positions(&batch.parked))
        .fetch_one(connection)
        .await?;
    Ok(settled as usize == batch.done.len() + batch.failed.len())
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
        .bind(release.cursor)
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
