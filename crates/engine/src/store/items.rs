//! Listing a processor's unfinished items, and cancelling one.

use backroom_model::operations::{CancelItem, Cancelling, ListItems};
use backroom_model::{Error, Item, Page, Result};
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
    .bind(paging::number(request.cursor.as_deref())?.unwrap_or(0));
    let page = paging::fetch(connection, query, request.limit, |row: &Listed| row.turn.to_string()).await?;
    let item_of = |row: Listed| Item { payload: row.item.payload.filter(|_| row.has_payload), ..row.item };
    Ok(Page { items: page.items.into_iter().map(item_of).collect(), next: page.next, as_of: page.as_of })
}

pub async fn cancel(connection: &mut PgConnection, request: &CancelItem) -> Result<Cancelling> {
    let CancelItem { processor, id } = request;
    // An item's position is never below its id, and running items are at the head of the line.
    let statement = "insert into backroom.cancellations
         select processor_id, position from backroom.ready_items where processor_id = $1 and position >= $2 and id = $2
         order by position limit 1
         on conflict (processor_id, position) do update set position = excluded.position
         returning pg_notify('backroom', 'changed')";
    let query = sqlx::query(statement).bind(processors::id_of(connection, processor).await?).bind(id);
    match query.execute(connection).await.map_err(crate::explain)?.rows_affected() {
        0 => Err(Error::not_found(format!("\"{processor}\" has no item {id} that is running or ready"))),
        _ => Ok(Cancelling { id: *id }),
    }
}
