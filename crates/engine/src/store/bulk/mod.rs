//! Bulk actions: starting, listing, stopping and undoing them. `step` does the work.

mod preview;
mod step;

use backroom_model::operations::{ListBulkActions, ResumeBulkAction, StartBulkAction};
use backroom_model::{
    BulkAction, BulkVerb, Error, ErrorKind, ItemFilter, ItemState, Page, PayloadPath, Result, Span,
};
use chrono::{DateTime, Datelike, NaiveDateTime, Utc};
use serde_json::json;
use sqlx::PgConnection;
use sqlx::types::Json;

pub use preview::preview;
pub use step::advance;

use super::finding::Wanted;
use super::paging;
use crate::explain;

pub async fn start(connection: &mut PgConnection, request: &StartBulkAction, by: &str) -> Result<BulkAction> {
    let (wanted, now) = (checked(connection, request).await?, paging::now(connection).await?);
    let mut stored = request.clone();
    stored.run_at =
        request.run_at.as_deref().map(|text| time(text, now)).transpose()?.map(|time| time.to_rfc3339());
    // What breaks from now on was not what the operator chose.
    if let Some(filter) = stored.filter.as_mut().filter(|_| request.state == ItemState::Broken) {
        filter.broken_before = Some(filter.broken_before.map_or(now, |time| time.min(now)));
    }
    let StartBulkAction { action, processor, state, rate, .. } = request;
    let id = sqlx::query_scalar(
        "insert into backroom.bulk_actions (request, about, started_by, total, last_position, watched)
         select $1::json, $2, $3, $4, last_value, case when $5 then '{}'::bigint[] end from backroom.positions returning id",
    )
    .bind(serde_json::to_string(&stored).map_err(Error::internal)?)
    .bind(json!({ "action": action, "processor": processor, "state": state, "rate": rate, "requeues_too": request.change.as_ref().is_some_and(|change| change.requeue) }))
    .bind(by)
    .bind(wanted.total(connection).await? as i64)
    .bind(rate.is_some())
    .fetch_one(&mut *connection)
    .await
    .map_err(explain)?;
    step::step(connection, id).await?;
    get(connection, id).await
}

async fn checked(connection: &mut PgConnection, request: &StartBulkAction) -> Result<Wanted> {
    let StartBulkAction { action, processor, state, ids, filter, rate, run_at, change } = request;
    let requeues = *action == BulkVerb::Requeue || change.as_ref().is_some_and(|change| change.requeue);
    let problem = if ids.is_some() == filter.is_some() {
        "choose the items: give either ids or a filter (an empty one means all)".to_owned()
    } else if filter
        .iter()
        .flat_map(|filter| [&filter.search, &filter.error_contains])
        .flatten()
        .any(|text| text.trim().is_empty())
    {
        "the text to look for is empty, and would match every item".to_owned()
    } else if change.as_ref().is_some_and(|change| change.value.is_some() == change.unset) {
        "a change needs either a value or unset".to_owned()
    } else if !action.applies_to(*state) {
        format!("{} does not apply to {} items", action.as_str(), state.as_str())
    } else if rate.is_some() && !requeues {
        "only a requeue takes a rate".to_owned()
    } else if run_at.is_some() != (*action == BulkVerb::Reschedule) {
        "reschedule needs a run_at, and no other action takes one".to_owned()
    } else if change.is_some() != (*action == BulkVerb::Change) {
        "the action change needs a change, and no other takes one".to_owned()
    } else {
        change.as_ref().map(|change| change.path.parse::<PayloadPath>()).transpose()?;
        run_at.as_deref().map(|text| time(text, DateTime::UNIX_EPOCH)).transpose()?;
        return Wanted::new(
            connection,
            processor.as_deref(),
            *state,
            ids.clone(),
            filter.clone().unwrap_or_default(),
        )
        .await;
    };
    Err(Error::invalid(problem))
}

fn time(text: &str, now: DateTime<Utc>) -> Result<DateTime<Utc>> {
    let text = text.trim();
    let in_utc = || NaiveDateTime::parse_from_str(text.strip_suffix("UTC")?.trim(), "%F %R").ok();
    let time = text
        .parse()
        .ok()
        .or_else(|| Some(in_utc()?.and_utc()))
        .or_else(|| Some(now + text.parse::<Span>().ok()?.0));
    time.filter(|time| time.year() < 10_000).ok_or_else(|| {
        Error::invalid("give a length of time up to a year, such as 2h, or a time with its zone, as in 2030-01-31 09:00 UTC or 2030-01-31T09:00:00+01:00")
    })
}

pub async fn get(connection: &mut PgConnection, id: i64) -> Result<BulkAction> {
    let query = sqlx::query_scalar("select shown from backroom.shown_bulk_actions where id = $1").bind(id);
    let found: Option<Json<BulkAction>> = query.fetch_optional(connection).await.map_err(explain)?;
    found.map(|action| action.0).ok_or_else(|| Error::not_found(format!("there is no bulk action {id}")))
}

pub async fn list(connection: &mut PgConnection, request: &ListBulkActions) -> Result<Page<BulkAction>> {
    let query = sqlx::query_scalar(
        "select shown from backroom.shown_bulk_actions where id < $1 order by id desc limit $2",
    );
    let query = query.bind(paging::before(request.cursor.as_deref())?);
    paging::fetch(connection, query, request.limit, |action: &BulkAction| action.id.to_string()).await
}

pub async fn cancel(connection: &mut PgConnection, id: i64) -> Result<BulkAction> {
    let statement = "update backroom.bulk_actions set status = 'cancelled', ended_at = now() where id = $1 and ended_at is null";
    sqlx::query(statement).bind(id).execute(&mut *connection).await.map_err(explain)?;
    get(connection, id).await
}

pub async fn resume(connection: &mut PgConnection, request: &ResumeBulkAction) -> Result<BulkAction> {
    let query = sqlx::query(
        "update backroom.bulk_actions
         set status = 'running', problem = null, watched = case when not $2 and watched is not null then '{}'::bigint[] end
         where id = $1 and status = 'paused'",
    );
    query.bind(request.id).bind(request.ignore_failures).execute(&mut *connection).await.map_err(explain)?;
    get(connection, request.id).await
}

pub async fn undo(connection: &mut PgConnection, id: i64, by: &str) -> Result<BulkAction> {
    let removal = cancel(connection, id).await?;
    if !removal.can_undo {
        return Err(Error::new(ErrorKind::Conflict, "only a removal can be undone, once and within a day"));
    }
    let query = sqlx::query("update backroom.bulk_actions set is_undone = true where id = $1");
    query.bind(id).execute(&mut *connection).await.map_err(explain)?;
    let filter = Some(ItemFilter { removal: Some(id), ..Default::default() });
    start(
        connection,
        &StartBulkAction {
            filter,
            ..StartBulkAction::new(BulkVerb::Restore, removal.processor, ItemState::Removed)
        },
        by,
    )
    .await
}
