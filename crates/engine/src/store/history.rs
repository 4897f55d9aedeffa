//! Recently processed items.

use backroom_model::operations::ListHistory;
use backroom_model::{FailedAttempt, Page, ProcessedItem, Result};
use serde::Deserialize;
use sqlx::PgConnection;

use super::{paging, processors};

#[derive(Deserialize)]
pub(super) struct Listed {
    /// The batch's id in the high bits, and the place within it in the low twenty.
    turn: i64,
    pub failures: Vec<FailedAttempt>,
    #[serde(flatten)]
    pub item: ProcessedItem,
}

pub async fn list(connection: &mut PgConnection, request: &ListHistory) -> Result<Page<ProcessedItem>> {
    Ok(with_failures(connection, request).await?.map(|row| row.item))
}

pub(super) async fn with_failures(
    connection: &mut PgConnection,
    request: &ListHistory,
) -> Result<Page<Listed>> {
    let query = sqlx::query_scalar(
        "select json_build_object(
             'turn', turn, 'id', id, 'key', key, 'seconds', seconds, 'processed_at', processed_at, 'node', node,
             'log', coalesce(logs -> id::text, '[]'), 'failures', coalesce(failures -> id::text, '[]')
         )
         from (
             select batch.id << 20 | item.number as turn, item.id, item.key, item.seconds, processed_at, node, logs,
                 case when $2::bigint is not null then failures end as failures
             from backroom.history batch
             cross join unnest(ids, keys, batch.seconds) with ordinality as item (id, key, seconds, number)
             where processor_id = $1 and expires_at > now()
                 and batch.id <= $4 >> 20 and batch.id << 20 | item.number < $4
                 and ($2 is null or $2 = any (ids)) and ($2 is null or item.id = $2)
                 and ($3::text is null or $3 = any (keys)) and ($3 is null or item.key = $3)
             order by batch.id desc, item.number desc limit $5
         ) listed"
    )
    .bind(processors::id_of(connection, &request.processor).await?)
    .bind(request.id)
    .bind(&request.key)
    .bind(paging::before(request.cursor.as_deref())?);
    paging::fetch(connection, query, request.limit, |row: &Listed| row.turn.to_string()).await
}
