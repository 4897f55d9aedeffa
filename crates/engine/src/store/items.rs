//! Listing a processor's items, and cancelling one.

use backroom_model::operations::{CancelItem, Cancelling, ListHistory, ListItems};
use backroom_model::{Error, Item, Page, ProcessedItem, Result};
use serde::Deserialize;
use sqlx::PgConnection;

use super::{paging, processors};

#[derive(Deserialize)]
struct Listed {
    turn: i64,
    has_payload: bool,
    item: Item,
}

pub async fn list(connection: &mut PgConnection, request: &ListItems) -> Result<Page<Item>> {
    let query = sqlx::query_scalar(
        "select json_build_object('turn', turn, 'has_payload', payload is not null, 'item', item)
         from backroom.list_items($1, $2, $3, $4) item",
    )
    .bind(processors::id_of(connection, &request.processor).await?)
    .bind(request.state.as_str())
    .bind(paging::number(request.cursor.as_deref())?.unwrap_or(i64::MIN));
    let page = paging::fetch(connection, query, request.limit, |row: &Listed| row.turn.to_string()).await?;
    let item_of = |row: Listed| Item { payload: row.item.payload.filter(|_| row.has_payload), ..row.item };
    Ok(page.map(item_of))
}

pub async fn cancel(connection: &mut PgConnection, request: &CancelItem) -> Result<Cancelling> {
    let CancelItem { processor, id } = request;
    // There is no index by id, but running items are near the head of the line.
    // The lock makes an outcome that is being written come first, or else see this row.
    let statement = "insert into backroom.cancellations
         select processor_id, id from backroom.ready_items where processor_id = $1 and id = $2
         order by position limit 1 for key share
         on conflict (processor_id, item_id) do update set item_id = excluded.item_id
         returning pg_notify('backroom', 'changed')";
    let query = sqlx::query(statement).bind(processors::id_of(connection, processor).await?).bind(id);
    match query.execute(connection).await.map_err(crate::explain)?.rows_affected() {
        0 => Err(Error::not_found(format!("\"{processor}\" has no item {id} that is running or ready"))),
        _ => Ok(Cancelling { id: *id }),
    }
}

pub async fn history(connection: &mut PgConnection, request: &ListHistory) -> Result<Page<ProcessedItem>> {
    #[derive(Deserialize)]
    struct Listed {
        /// The batch's id in the high bits, and the place within it in the low twenty.
        turn: i64,
        #[serde(flatten)]
        item: ProcessedItem,
    }
    let query = sqlx::query_scalar(
        "select to_json(listed) from (
             select batch.id << 20 | item.number as turn, item.id, item.key, item.seconds, processed_at, node,
                 coalesce(logs -> item.id::text, '[]') as log
             from backroom.history batch
             cross join unnest(ids, keys, batch.seconds) with ordinality as item (id, key, seconds, number)
             where processor_id = $1 and expires_at > now() and batch.id <= $4 >> 20 and batch.id << 20 | item.number < $4
                 and ($2::bigint is null or $2 = any (ids)) and ($2 is null or item.id = $2)
                 and ($3::text is null or $3 = any (keys)) and ($3 is null or item.key = $3)
             order by batch.id desc, item.number desc limit $5
         ) listed",
    )
    .bind(processors::id_of(connection, &request.processor).await?)
    .bind(request.id)
    .bind(&request.key)
    .bind(paging::number(request.cursor.as_deref())?.unwrap_or(i64::MAX));
    let page = paging::fetch(connection, query, request.limit, |row: &Listed| row.turn.to_string()).await?;
    Ok(page.map(|row| row.item))
}
