//! Queueing from Rust. REST and the command line come through here too.

use backroom_model::{NewItem, Priority, Result};
use sqlx::PgExecutor;

use crate::explain;

/// Queues an item and returns its id, or `None` if it was dropped for its unique key. In a
/// transaction, the item exists only if that commits.
pub async fn enqueue(executor: impl PgExecutor<'_>, processor: &str, item: NewItem) -> Result<Option<i64>> {
    enqueue_many(executor, processor, &[item]).await.map(|ids| ids[0])
}

/// Queues all of the items, in order, or none of them. Returns their ids.
pub async fn enqueue_many(
    executor: impl PgExecutor<'_>,
    processor: &str,
    items: &[NewItem],
) -> Result<Vec<Option<i64>>> {
    enqueue_as(executor, None, processor, items).await
}

/// As [`enqueue_many`], saying what queued them.
pub async fn enqueue_as(
    executor: impl PgExecutor<'_>,
    origin: Option<&str>,
    processor: &str,
    items: &[NewItem],
) -> Result<Vec<Option<i64>>> {
    let statement =
        "select backroom.enqueue_many($1, $2::text[], null, null, null, null, null, $3, $4, $5, $6, $7, $8)
        from set_config('backroom.origin', coalesce($9, current_setting('backroom.origin', true), ''), true)";
    run(executor, statement, origin, processor, items).await
}

/// As [`enqueue_as`], to one of Backroom's own processors. The connection needs rights on the tables.
pub async fn enqueue_own(
    executor: impl PgExecutor<'_>,
    origin: &str,
    processor: &str,
    items: &[NewItem],
) -> Result<Vec<Option<i64>>> {
    let statement =
        "select backroom.queue_items($1, $2, null, null, null, null, null, $3, $4, $5, $6, $7, $8, '{}', $9)";
    run(executor, statement, Some(origin), processor, items).await
}

async fn run(
    executor: impl PgExecutor<'_>,
    statement: &'static str,
    origin: Option<&str>,
    processor: &str,
    items: &[NewItem],
) -> Result<Vec<Option<i64>>> {
    sqlx::query_scalar(statement)
        .bind(processor)
        .bind(items.iter().map(|item| item.payload.as_str()).collect::<Vec<_>>())
        .bind(if_any(items, |item| item.key.as_deref()))
        .bind(if_any(items, |item| item.run_at))
        .bind(if_any(items, |item| item.unique_key.as_deref()))
        .bind(if_any(items, |item| item.priority.map(Priority::as_str)))
        .bind(if_any(items, |item| item.activity.as_deref()))
        .bind(if_any(items, |item| item.access_group.as_deref()))
        .bind(origin)
        .fetch_one(executor)
        .await
        .map_err(explain)
}

/// An option of every item, or nothing to send when no item has it.
fn if_any<'a, T>(items: &'a [NewItem], option: impl Fn(&'a NewItem) -> Option<T>) -> Option<Vec<Option<T>>> {
    items.iter().any(|item| option(item).is_some()).then(|| items.iter().map(option).collect())
}
