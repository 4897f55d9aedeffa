//! Broken items, grouped by cause.

use backroom_model::operations::ListCauses;
use backroom_model::{Cause, Page, Result};
use sqlx::PgConnection;

use super::{paging, processors};

pub async fn list(connection: &mut PgConnection, request: &ListCauses) -> Result<Page<Cause>> {
    if let Some(name) = &request.processor {
        processors::id_of(connection, name).await?;
    }
    let (count, id) = match request.cursor.as_deref() {
        Some(cursor) => {
            cursor.split_once('.').ok_or_else(paging::malformed).map(|(count, id)| (Some(count), Some(id)))?
        }
        None => (None, None),
    };
    let query = sqlx::query_scalar(
        "select json_build_object(
             'id', cause, 'processor', name, 'pattern', pattern, 'count', items, 'first_seen_at', first_at, 'last_seen_at', last_at,
             'example', example.id, 'example_error', left(example.error, 400),
             'trend', array(
                 select coalesce((select items from backroom.cause_trends where cause = listed.cause and period = start), 0)
                 from generate_series(backroom.period_of(now(), 300) - interval '115 minutes', now(), '5 minutes') start
             )
         )
         from (
             select cause.*, name from backroom.current_causes cause join backroom.processors on id = processor_id
             where ($1::text is null or name = $1) and ($2::bigint is null or cause = $2) and (items, cause) < ($3, $4)
             order by items desc, cause desc limit $5
         ) listed
         cross join backroom.newest_of_cause(cause) example order by items desc, cause desc",
    );
    let query = query
        .bind(&request.processor)
        .bind(request.id)
        .bind(paging::before(count)?)
        .bind(paging::before(id)?);
    paging::fetch(connection, query, request.limit, |cause: &Cause| format!("{}.{}", cause.count, cause.id))
        .await
}
