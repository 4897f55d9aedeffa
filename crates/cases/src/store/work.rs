//! Worklists and workbaskets.

use backroom_engine::explain;
use backroom_engine::store::paging;
use backroom_model::operations::{ListNotices, ListWork, ListWorklists};
use backroom_model::{CaseNotice, Error, OpenStep, Page, Result, Worklist};
use sqlx::PgConnection;
use sqlx::types::Json;

/// The one that a request names, or else its caller.
fn holder_of<'a>(given: Option<&'a str>, by: &'a str) -> Result<&'a str> {
    let holder = Some(given.unwrap_or(by))
        .filter(|holder| holder.starts_with("user:") || holder.starts_with("workbasket:"));
    holder.ok_or_else(|| Error::invalid("give a holder: user:NAME or workbasket:NAME"))
}

pub async fn lists(connection: &mut PgConnection, request: &ListWorklists) -> Result<Page<Worklist>> {
    let query = sqlx::query_scalar(
        "select json_build_object('holder', name, 'count', count) from backroom.current_tallies
         where kind = 'work' and count > 0 and ($1::text is null or (name like 'user:%', name) > ($1 like 'user:%', $1))
         order by name like 'user:%', name limit $2",
    );
    paging::fetch(connection, query.bind(&request.cursor), request.limit, |list: &Worklist| {
        list.holder.clone()
    })
    .await
}

pub async fn list(connection: &mut PgConnection, request: &ListWork, by: &str) -> Result<Page<OpenStep>> {
    let cursor = request.cursor.as_deref().map_or(Ok(vec![1, i64::from(i32::MAX), 0]), |cursor| {
        cursor
            .split('.')
            .map(str::parse)
            .collect::<Result<Vec<_>, _>>()
            .ok()
            .filter(|parts| parts.len() == 3)
            .ok_or_else(paging::malformed)
    })?;
    let query = sqlx::query_scalar(
        "select backroom.describe_step(step) from backroom.work_of($1, $2[1] = 1, $2[2]::integer, $2[3], $3) step",
    );
    let query = query.bind(holder_of(request.holder.as_deref(), by)?).bind(cursor);
    paging::fetch(connection, query, request.limit, |step: &OpenStep| {
        format!("{}.{}.{}", u8::from(step.is_ready), step.urgency, step.id)
    })
    .await
}

pub async fn notices(
    connection: &mut PgConnection,
    request: &ListNotices,
    by: &str,
) -> Result<Page<CaseNotice>> {
    let query = sqlx::query_scalar(
        "select json_build_object('id', id, 'at', at, 'case', case_id, 'text', text) from backroom.case_notices
         where holder = lower($1) and id < $2 order by id desc limit $3",
    );
    let query = query
        .bind(holder_of(request.holder.as_deref(), by)?)
        .bind(paging::before(request.cursor.as_deref())?);
    paging::fetch(connection, query, request.limit, |notice: &CaseNotice| notice.id.to_string()).await
}

/// The caller holds the case's lock.
pub(crate) async fn hand_over(
    connection: &mut PgConnection,
    step: i64,
    holder: &str,
    by: &str,
) -> Result<()> {
    sqlx::query("select backroom.hand_over($1, $2, $3)")
        .bind(step)
        .bind(holder)
        .bind(by)
        .execute(connection)
        .await
        .map(drop)
        .map_err(explain)
}

pub(crate) async fn take_next(
    connection: &mut PgConnection,
    holder: &str,
    workbaskets: Option<&[String]>,
    by: &str,
) -> Result<Option<OpenStep>> {
    let query = sqlx::query_scalar("select backroom.take_next_work($1, $2, $3)")
        .bind(holder)
        .bind(workbaskets)
        .bind(by);
    query
        .fetch_one(connection)
        .await
        .map(|step: Option<Json<OpenStep>>| step.map(|step| step.0))
        .map_err(explain)
}
