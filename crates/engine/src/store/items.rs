//! Listing items, reading all that is known of one, and editing or cancelling it.

use std::time::Duration;

use backroom_model::operations::{
    CancelItem, Cancelling, EditBrokenItem, Edited, ExportItems, FindItems, GetItem, ListHistory,
};
use backroom_model::{
    Error, ErrorKind, FailedAttempt, Item, ItemDetails, ItemFilter, Page, Result, RunningItem,
};
use sqlx::postgres::PgRow;
use sqlx::types::Json;
use sqlx::{AssertSqlSafe, PgConnection, Row};

use super::finding::{Columns, Scan, Wanted, with_pinned_plans};
use super::{history, paging, processors};
use crate::explain;

/// With `payload` as text, what [`item_of`] needs from one of the views of states, named `item`.
pub(super) const COLUMNS: &str = "processor_id, (select name from backroom.processors where id = processor_id) as processor,
    id, state, key, queued_at, run_at, attempts, size, options, blocked_by, broken_at, error, cause, removed_at, origin";

pub(super) fn item_of(row: &PgRow) -> Result<Item> {
    let read = || {
        Ok(Item {
            id: row.try_get("id")?,
            processor: row.try_get("processor")?,
            state: row
                .try_get::<&str, _>("state")?
                .parse()
                .map_err(|cause| sqlx::Error::Decode(Box::new(cause)))?,
            key: row.try_get("key")?,
            queued_at: row.try_get("queued_at")?,
            run_at: row.try_get("run_at")?,
            attempts: row.try_get::<i32, _>("attempts")?.unsigned_abs(),
            size: row.try_get::<i32, _>("size")?.unsigned_abs(),
            payload: None,
            options: row.try_get::<Json<_>, _>("options")?.0,
            blocked_by: row.try_get("blocked_by")?,
            broken_at: row.try_get("broken_at")?,
            error: row.try_get("error")?,
            cause: row.try_get("cause")?,
            removed_at: row.try_get("removed_at")?,
            origin: row.try_get("origin")?,
        })
    };
    let payload: Option<&str> = row.try_get("payload").map_err(explain)?;
    Ok(Item { payload: payload.map(str::parse).transpose()?, ..read().map_err(explain)? })
}

pub async fn find(connection: &mut PgConnection, request: &FindItems) -> Result<Page<Item>> {
    page(connection, request, Columns::Listed).await
}

/// The next of the items to export, with their whole payloads.
pub async fn export(connection: &mut PgConnection, request: &ExportItems) -> Result<Page<Item>> {
    let ExportItems { processor, state, search, cause, cursor, .. } = request.clone();
    page(
        connection,
        &FindItems { processor, state, search, cause, cursor, limit: Some(1000) },
        Columns::Whole,
    )
    .await
}

async fn page(connection: &mut PgConnection, request: &FindItems, columns: Columns) -> Result<Page<Item>> {
    let filter = ItemFilter { search: request.search.clone(), cause: request.cause, ..Default::default() };
    let wanted = Wanted::new(connection, request.processor.as_deref(), request.state, None, filter).await?;
    let (most, patience) = (paging::limit(request.limit)? as usize, Duration::from_millis(300));
    let scan = Scan { wanted: &wanted, columns, most, patience, last_position: None };
    let found = scan.run(connection, request.cursor.as_deref()).await?;
    let items = found.rows.iter().map(item_of).collect::<Result<_>>()?;
    Ok(Page {
        items,
        next: found.next,
        as_of: paging::now(connection).await?,
        searched: Some(found.searched),
    })
}

pub async fn get(connection: &mut PgConnection, request: &GetItem) -> Result<ItemDetails> {
    let GetItem { processor: name, id } = request;
    // One statement, so that an item which is moving between tables is seen in one of them.
    let statement = format!(
        "select {COLUMNS}, backroom.payload_of(id, payload)::text as payload,
             (select payload::text from backroom.original_payloads where item_id = item.id) as original,
             (select backroom.attempts_of(item.id, 100)) as history,
             backroom.count_blocked_behind($1, array[id], array[key]) as blocks,
             (select to_json(running) from backroom.running_items running where running.id = item.id and state = 'ready' limit 1) as running
         from backroom.find_item($1, $2) item"
    );
    let query =
        sqlx::query(AssertSqlSafe(statement)).bind(processors::id_of(connection, name).await?).bind(id);
    let mut pinned = with_pinned_plans(connection).await.map_err(explain)?;
    let row = query.fetch_optional(&mut *pinned).await.map_err(explain)?;
    pinned.rollback().await.map_err(explain)?;
    let query = sqlx::query_scalar("select backroom.source_of($1)").bind(id);
    let source: Option<Json<_>> = query.fetch_one(&mut *connection).await.map_err(explain)?;
    let source = source.map(|source| source.0);
    let Some(row) = row else {
        return Ok(ItemDetails { source, ..processed(connection, request).await? });
    };
    let original: Option<&str> = row.try_get("original").map_err(explain)?;
    Ok(ItemDetails {
        item: Some(item_of(&row)?),
        processed: None,
        running: row
            .try_get::<Option<Json<RunningItem>>, _>("running")
            .map_err(explain)?
            .map(|running| running.0),
        original_payload: original.map(str::parse).transpose()?,
        history: row.try_get::<Json<Vec<FailedAttempt>>, _>("history").map_err(explain)?.0,
        blocks: row.try_get::<i64, _>("blocks").map_err(explain)?.unsigned_abs(),
        source,
    })
}

async fn processed(
    connection: &mut PgConnection,
    GetItem { processor, id }: &GetItem,
) -> Result<ItemDetails> {
    let request = ListHistory { processor: processor.clone(), id: Some(*id), ..Default::default() };
    let gone = "If there was one, it was processed and has left the history, or was removed over a day ago.";
    let listed = history::with_failures(connection, &request).await?.items.pop();
    let listed =
        listed.ok_or_else(|| Error::not_found(format!("\"{processor}\" has no item {id}. {gone}")))?;
    Ok(ItemDetails {
        item: None,
        processed: Some(listed.item),
        running: None,
        original_payload: None,
        history: listed.failures,
        blocks: 0,
        source: None,
    })
}

pub async fn edit(connection: &mut PgConnection, request: &EditBrokenItem) -> Result<Edited> {
    let EditBrokenItem { processor: name, id, payload, requeue } = request;
    let processor = processors::id_of(connection, name).await?;
    let query = sqlx::query_scalar("select backroom.edit_broken_item($1, $2, $3)").bind(processor).bind(id);
    let changed: Option<bool> =
        query.bind(payload.as_str()).fetch_one(&mut *connection).await.map_err(explain)?;
    let not_broken = || {
        Error::not_found(format!("\"{name}\" has no broken item {id}. It may have been requeued or removed."))
    };
    let changed = changed.ok_or_else(not_broken)?;
    let query = sqlx::query_scalar("select duplicates > 0 from backroom.requeue_items($1, array[$2])");
    if *requeue && query.bind(processor).bind(id).fetch_one(connection).await.map_err(explain)? {
        let message =
            "a newer item has its unique key, so nothing was changed: wait for that one, or remove this one";
        return Err(Error::new(ErrorKind::Conflict, message));
    }
    Ok(Edited { changed })
}

pub async fn cancel(connection: &mut PgConnection, request: &CancelItem) -> Result<Cancelling> {
    let CancelItem { processor, id } = request;
    // The lock makes an outcome that is being written come first, or else see this row.
    let statement = "insert into backroom.cancellations
        select processor_id, id from backroom.ready_items
        where ctid = any (backroom.ready_rows($1, backroom.positions_of(array[$2]))) and id + 0 = $2 for key share
        on conflict (processor_id, item_id) do update set item_id = excluded.item_id
        returning pg_notify('backroom', 'changed')";
    let query = sqlx::query(statement).bind(processors::id_of(connection, processor).await?).bind(id);
    match query.execute(connection).await.map_err(explain)?.rows_affected() {
        0 => Err(Error::not_found(format!("\"{processor}\" has no item {id} that is running or ready"))),
        _ => Ok(Cancelling { id: *id }),
    }
}
