//! Starting, stopping and reading traces.

use std::time::Duration;

use backroom_model::operations::{Chunk, ExportTrace, ListTraceEvents, ListTraces, StartTrace};
use backroom_model::{AttemptOutcome, Error, ErrorKind, Page, Result, RuleKind, Span, Trace, TraceEvent};
use sqlx::PgConnection;
use sqlx::types::Json;

use super::{paging, rules};
use crate::explain;

const MOST_RUNNING: i64 = 20;

/// The seconds for which a rule is watched.
pub(super) fn duration(given: Option<Span>, usual_minutes: u64) -> Result<f64> {
    match given.map_or(Duration::from_secs(usual_minutes * 60), |span| span.0).as_secs_f64() {
        seconds @ 1.0..=86_400.0 => Ok(seconds),
        _ => Err(Error::invalid("the duration must be from a second to a day")),
    }
}

pub async fn start(connection: &mut PgConnection, request: &StartTrace, by: &str) -> Result<Trace> {
    let (kind, name) = match RuleKind::of_category(&request.name) {
        Some((kind, Some(name))) => (kind, name),
        _ => (RuleKind::QueueProcessor, request.name.as_str()),
    };
    rules::check_exists(connection, kind, name).await?;
    if kind == RuleKind::JobScheduler && request.key.is_some() {
        return Err(Error::invalid("a job scheduler's runs have no key"));
    }
    if request.key.as_ref().is_some_and(|key| key.len() > 1000) {
        return Err(Error::invalid("a key may have at most 1000 bytes"));
    }
    rules::publish(connection).await?;
    let query = sqlx::query_scalar(
        "insert into backroom.traces as trace (kind, name, key, failures_only, started_by, ends_at)
         select $1, $2, $3, $4, $5, now() + make_interval(secs => $6)
         where (select count(*) from backroom.traces where ended_by is null) < $7 returning to_json(trace)",
    );
    let query = query.bind(kind.as_str()).bind(name).bind(&request.key).bind(request.failures_only).bind(by);
    let query = query.bind(duration(request.duration, 10)?).bind(MOST_RUNNING);
    let started: Option<Json<Trace>> = query.fetch_optional(connection).await.map_err(explain)?;
    let too_many =
        || Error::new(ErrorKind::Conflict, format!("{MOST_RUNNING} traces are running: stop one first"));
    started.map(|trace| trace.0).ok_or_else(too_many)
}

pub async fn stop(connection: &mut PgConnection, id: i64) -> Result<Trace> {
    let query = sqlx::query(
        "update backroom.traces set ended_by = 'operator', ends_at = now() where id = $1 and ended_by is null",
    );
    query.bind(id).execute(&mut *connection).await.map_err(explain)?;
    rules::publish(connection).await?;
    get(connection, id).await
}

pub async fn get(connection: &mut PgConnection, id: i64) -> Result<Trace> {
    let query = sqlx::query_scalar("select to_json(trace) from backroom.traces trace where id = $1").bind(id);
    let found: Option<Json<Trace>> = query.fetch_optional(connection).await.map_err(explain)?;
    found
        .map(|trace| trace.0)
        .ok_or_else(|| Error::not_found(format!("there is no trace {id}. One is kept for seven days.")))
}

pub async fn list(connection: &mut PgConnection, request: &ListTraces) -> Result<Page<Trace>> {
    let query = sqlx::query_scalar(
        "select to_json(trace) from backroom.traces trace where id < $1 order by id desc limit $2",
    );
    let query = query.bind(paging::before(request.cursor.as_deref())?);
    paging::fetch(connection, query, request.limit, |trace: &Trace| trace.id.to_string()).await
}

pub async fn events(connection: &mut PgConnection, request: &ListTraceEvents) -> Result<Page<TraceEvent>> {
    get(connection, request.id).await?;
    let query = sqlx::query_scalar(
        "select event from backroom.trace_events
         where trace_id = $1 and number < $2 and ($3::text is null or event ->> 'outcome' = $3) and (
             $4::text is null or event ->> 'item' = $4 or strpos(lower(concat_ws(
                 ' ', event ->> 'key', event ->> 'node', event ->> 'error',
                 (select string_agg(part #>> '{}', ' ') from jsonb_array_elements(
                     jsonb_path_query_array(event, '$.steps[*].name') || jsonb_path_query_array(event, '$.log[*][1]')
                 ) part)
             )), lower($4)) > 0
         )
         order by number desc limit $5",
    );
    let query = query.bind(request.id).bind(paging::before(request.cursor.as_deref())?);
    let query = query.bind(request.outcome.map(AttemptOutcome::as_str)).bind(
        request
            .search
            .as_deref()
            .map(|text| text.trim().trim_start_matches("key:").trim_start_matches("id:")),
    );
    paging::fetch(connection, query, request.limit, |event: &TraceEvent| event.number.to_string()).await
}

pub async fn export(connection: &mut PgConnection, request: &ExportTrace) -> Result<Chunk> {
    get(connection, request.id).await?;
    let query = sqlx::query_scalar(
        "select event from backroom.trace_events where trace_id = $1 and number > $2 order by number limit $3",
    );
    let query = query.bind(request.id).bind(paging::number(request.cursor.as_deref())?.unwrap_or(0));
    let page =
        paging::fetch(connection, query, Some(500), |event: &TraceEvent| event.number.to_string()).await?;
    let line =
        |event: &TraceEvent| serde_json::to_string(event).map(|line| line + "\n").map_err(Error::internal);
    let text = page.items.iter().map(line).collect::<Result<_>>()?;
    Ok(Chunk { file_name: format!("trace-{}.jsonl", request.id), text, is_base64: false, next: page.next })
}
