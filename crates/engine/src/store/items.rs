//! Listing a processor's unfinished items.

use backroom_model::operations::ListItems;
use backroom_model::{Item, Page, Result};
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
