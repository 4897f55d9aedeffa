//! Reading, editing, requeueing and removing broken items.

use backroom_model::operations::{
    Affected, BrokenFilter, EditBrokenItem, Edited, GetBrokenItem, RemoveBrokenItems, RequeueBrokenItems,
};
use backroom_model::{BrokenItem, Error, FailedAttempt, Item, Result};
use sqlx::PgConnection;
use sqlx::types::Json;

use super::processors;
use crate::explain;

fn not_broken(processor: &str, id: i64) -> Error {
    Error::not_found(format!(
        "\"{processor}\" has no broken item {id}. It may have been requeued or removed."
    ))
}

pub async fn get(connection: &mut PgConnection, request: &GetBrokenItem) -> Result<BrokenItem> {
    type Found = (Json<Item>, String, Option<String>, Json<Vec<FailedAttempt>>, i64);
    let found: Option<Found> = sqlx::query_as(
        "select to_json(item), backroom.payload_of(item.id, item.payload)::text,
             (select payload::text from backroom.original_payloads where item_id = item.id),
             (
                 select coalesce(json_agg(attempt), '[]')
                 from (select * from backroom.failed_attempts where item_id = item.id order by id desc limit 100) attempt
             ),
             (select count(*) from backroom.delayed_items where processor_id = $1 and key = item.key and parked)
                 + (select count(*) from backroom.ready_items where processor_id = $1 and key = item.key and item.key is not null)
         from backroom.broken_states item where processor_id = $1 and id = $2",
    )
    .bind(processors::id_of(connection, &request.processor).await?)
    .bind(request.id)
    .fetch_optional(&mut *connection)
    .await
    .map_err(explain)?;
    let (item, payload, original, history, blocks) =
        found.ok_or_else(|| not_broken(&request.processor, request.id))?;
    Ok(BrokenItem {
        item: Item { payload: Some(payload.parse()?), ..item.0 },
        original_payload: original.as_deref().map(str::parse).transpose()?,
        history: history.0,
        blocks: blocks.unsigned_abs(),
    })
}

pub async fn edit(connection: &mut PgConnection, request: &EditBrokenItem) -> Result<Edited> {
    let processor = processors::id_of(connection, &request.processor).await?;
    let changed: Option<bool> = sqlx::query_scalar("select backroom.edit_broken_item($1, $2, $3)")
        .bind(processor)
        .bind(request.id)
        .bind(request.payload.as_str())
        .fetch_one(&mut *connection)
        .await
        .map_err(explain)?;
    let changed = changed.ok_or_else(|| not_broken(&request.processor, request.id))?;
    if request.requeue
        && act(connection, REQUEUE, &request.processor, Some(&[request.id]), None).await?.duplicates > 0
    {
        let message =
            "a newer item has its unique key, so nothing was changed: wait for that one, or remove this one";
        return Err(Error::new(backroom_model::ErrorKind::Conflict, message));
    }
    Ok(Edited { changed })
}

const REQUEUE: &str =
    "select * from backroom.requeue_broken_items($1, backroom.match_broken_items($1, $2, $3, $4, $5))";
const REMOVE: &str =
    "select * from backroom.remove_broken_items($1, backroom.match_broken_items($1, $2, $3, $4, $5))";

pub async fn requeue(connection: &mut PgConnection, request: &RequeueBrokenItems) -> Result<Affected> {
    act(connection, REQUEUE, &request.processor, request.ids.as_deref(), request.filter.as_ref()).await
}

pub async fn remove(connection: &mut PgConnection, request: &RemoveBrokenItems) -> Result<Affected> {
    act(connection, REMOVE, &request.processor, request.ids.as_deref(), request.filter.as_ref()).await
}

async fn act(
    connection: &mut PgConnection,
    statement: &'static str,
    processor: &str,
    ids: Option<&[i64]>,
    filter: Option<&BrokenFilter>,
) -> Result<Affected> {
    if ids.is_some() == filter.is_some() {
        return Err(Error::invalid("choose the items: give either ids or a filter (an empty one means all)"));
    }
    let filter = filter.cloned().unwrap_or_default();
    let (count, duplicates): (i64, i64) = sqlx::query_as(statement)
        .bind(processors::id_of(connection, processor).await?)
        .bind(ids)
        .bind(filter.key)
        .bind(filter.error_contains)
        .bind(filter.broken_before)
        .fetch_one(connection)
        .await
        .map_err(explain)?;
    Ok(Affected { count: count.unsigned_abs(), duplicates: duplicates.unsigned_abs() })
}
