//! What has arrived at a listener, and the items that it became.

use backroom_engine::store::paging;
use backroom_model::operations::{ListArrivalItems, ListArrivals};
use backroom_model::{Arrival, ArrivalItem, Page, Result};
use sqlx::PgConnection;

use super::listeners;

pub async fn list(connection: &mut PgConnection, request: &ListArrivals) -> Result<Page<Arrival>> {
    let query = sqlx::query_scalar(
        "select to_jsonb(arrival) || jsonb_build_object(
             'processor', (select name from backroom.processors where id = processor_id),
             'set_aside', (select count(*) from backroom.set_aside where arrival_id = arrival.id),
             'attachments', backroom.attachments_of('arrival:' || arrival.id), 'before_item', before_item, 'after_item', after_item,
             'place', work_folder || case when stage in ('reading', 'ended') then '/' when state = 'taken' then '/completed/' else '/failed/' end || folder
         )
         from (select * from backroom.arrivals where listener_id = $1 and id < $2 and id >= $3 order by id desc limit $4) arrival
         left join lateral (select * from backroom.arrived_files where arrival_id = arrival.id offset 0) file on true order by id desc",
    );
    let (listener, _) = listeners::find(connection, &request.listener).await?;
    let before = request
        .id
        .map_or_else(|| paging::before(request.cursor.as_deref()), |id| Ok(id.saturating_add(1)))?;
    let query = query.bind(listener).bind(before).bind(request.id.unwrap_or(0));
    paging::fetch(connection, query, request.limit, |arrival: &Arrival| arrival.id.to_string()).await
}

pub async fn items(connection: &mut PgConnection, request: &ListArrivalItems) -> Result<Page<ArrivalItem>> {
    let query = sqlx::query_scalar(
        "select json_build_object('id', item.id, 'line', line, 'state', coalesce(backroom.state_of_item(processor_id, item.id), 'processed'))
         from backroom.arrivals arrival cross join lateral (
             select * from (
                 select item_id as id, null::bigint as line where item_id is not null
                 union all
                 select made.* from (
                     select * from backroom.file_batches where arrival_id = $2 and last_id > $3 and item_id is null order by last_id limit $4
                 ) batch, unnest(ids, lines) made
             ) made
             where id > $3 limit $4
         ) item
         where listener_id = $1 and arrival.id = $2",
    );
    let (listener, _) = listeners::find(connection, &request.listener).await?;
    let query =
        query.bind(listener).bind(request.id).bind(paging::number(request.cursor.as_deref())?.unwrap_or(0));
    paging::fetch(connection, query, request.limit, |item: &ArrivalItem| item.id.to_string()).await
}
