//! Seeing and removing what listeners have set aside. `retrying` puts it back.

use backroom_engine::explain;
use backroom_engine::store::{attachments, paging};
use backroom_model::operations::{
    Chunk, DownloadSetAside, ListSetAside, RemoveSetAside, RemovedSetAside, SetAsideFilter,
};
use backroom_model::{Error, ListenerRule, Page, Result, SetAside, SetAsideKind};
use sqlx::PgConnection;

use super::listeners;

const LARGEST_TEXT: u64 = 1 << 20;

/// The ids of those that match.
pub(super) async fn matching(
    connection: &mut PgConnection,
    listener: i32,
    filter: &SetAsideFilter,
) -> Result<Vec<i64>> {
    // Those that have just been refused again come last, so that each call gets further.
    let query =
        sqlx::query_scalar("select id from backroom.find_set_aside($1, $2, $3, $4) order by tried_at, id");
    query
        .bind(listener)
        .bind(filter.id)
        .bind(filter.arrival)
        .bind(&filter.search)
        .fetch_all(connection)
        .await
        .map_err(explain)
}

/// What is kept of it, as an operator reads and edits it.
pub(super) fn text_of(
    rule: &ListenerRule,
    what: SetAsideKind,
    is_edited: bool,
    kept: &[u8],
) -> Option<String> {
    match what {
        SetAsideKind::File if !is_edited => backroom_records::text_of(rule, kept),
        _ => String::from_utf8(kept.to_vec()).ok(),
    }
}

pub async fn list(connection: &mut PgConnection, request: &ListSetAside) -> Result<Page<SetAside>> {
    let query = sqlx::query_scalar(
        "select json_build_object(
             'id', own.id, 'at', own.at, 'what', what, 'arrival', arrival_id, 'title', title, 'line', line, 'reason', reason,
             'size', length(kept), 'is_retrying', what = 'file' and state = 'reading'
         )
         from (select * from backroom.find_set_aside($1, $2, $3, $4) where id < $5 order by id desc limit $6) own
         join backroom.arrivals arrival on arrival.id = arrival_id order by own.id desc",
    );
    let (listener, rule) = listeners::find(connection, &request.listener).await?;
    let query = query.bind(listener).bind(request.id).bind(request.arrival).bind(&request.search);
    let query = query.bind(paging::before(request.cursor.as_deref())?);
    let mut page =
        paging::fetch(connection, query, request.limit, |one: &SetAside| one.id.to_string()).await?;
    let query = sqlx::query_scalar::<_, i64>("select count(*) from backroom.find_set_aside($1, $2, $3, $4)")
        .bind(listener);
    let query = query.bind(request.id).bind(request.arrival).bind(&request.search);
    page.searched = Some(query.fetch_one(&mut *connection).await.map_err(explain)?.unsigned_abs());
    if let Some(one) = page
        .items
        .first_mut()
        .filter(|one| request.id.is_some() && one.size.is_some_and(|size| size <= LARGEST_TEXT))
    {
        let (_, is_edited, kept) = kept(connection, listener, one.id).await?;
        one.text = text_of(&rule, one.what, is_edited, &kept);
    }
    Ok(page)
}

/// A name for it as a file, whether it has been edited, and its bytes.
pub(super) async fn kept(
    connection: &mut PgConnection,
    listener: i32,
    id: i64,
) -> Result<(String, bool, Vec<u8>)> {
    let query = sqlx::query_as(
        "select case what when 'file' then title when 'mail' then own.id || '.eml' else own.id || '.' || coalesce(format, 'json') end, is_edited, kept
         from backroom.set_aside own join backroom.arrivals arrival on arrival.id = arrival_id
         where own.listener_id = $1 and own.id = $2 and kept is not null",
    );
    let found = query.bind(listener).bind(id).fetch_optional(connection).await.map_err(explain)?;
    found.ok_or_else(|| Error::not_found(format!("nothing is kept as {id}. It may have been retried or removed, and a large file is only in its folder.")))
}

pub async fn download(connection: &mut PgConnection, request: &DownloadSetAside) -> Result<Chunk> {
    let (listener, _) = listeners::find(connection, &request.listener).await?;
    kept(connection, listener, request.id).await.map(|(name, _, kept)| attachments::chunk_of(name, &kept))
}

pub async fn remove(connection: &mut PgConnection, request: &RemoveSetAside) -> Result<RemovedSetAside> {
    let (listener, _) = listeners::find(connection, &request.listener).await?;
    let ids = matching(connection, listener, &request.filter).await?;
    let query = sqlx::query_scalar("select backroom.remove_set_aside($1)").bind(ids);
    let removed: i64 = query.fetch_one(connection).await.map_err(explain)?;
    Ok(RemovedSetAside { removed: removed.unsigned_abs() })
}
