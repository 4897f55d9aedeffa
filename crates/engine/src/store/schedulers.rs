//! Job schedulers and their runs, as operators see and steer them.

use backroom_calendar::Timetable;
use backroom_model::operations::{CancelRuns, CreateJobScheduler, ListJobSchedulers, ListRuns, RunIds};
use backroom_model::{
    Error, ErrorKind, JobRun, JobScheduler, JobSchedulerState, Page, Result, RuleKind, Rules, RunStatus,
    Schedule,
};
use chrono::{DateTime, Utc};
use serde::Deserialize;
use sqlx::PgConnection;
use sqlx::types::Json;

use super::{paging, rules, single_rules};
use crate::explain;

async fn id_of(connection: &mut PgConnection, name: &str) -> Result<i32> {
    let query = sqlx::query_scalar("select id from backroom.schedulers where name = $1 and not dropped");
    match query.bind(name).fetch_optional(&mut *connection).await.map_err(explain)? {
        Some(id) => Ok(id),
        None => Err(rules::unknown(connection, RuleKind::JobScheduler, name).await),
    }
}

/// As `backroom.find_schedulers` takes them.
pub(super) fn words(search: Option<&str>) -> Vec<String> {
    search.unwrap_or_default().split_whitespace().take(20).map(str::to_lowercase).collect()
}

/// Adds what needs the calendar.
fn complete(mut scheduler: JobScheduler, now: DateTime<Utc>) -> JobScheduler {
    match Schedule::deserialize(&scheduler.rule["schedule"])
        .map_err(Error::internal)
        .and_then(|schedule| Timetable::new(&schedule))
    {
        Ok(timetable) => {
            scheduler.description = timetable.to_string();
            scheduler.next_run_at = timetable
                .next(now)
                .map(|due| due.at)
                .filter(|_| scheduler.state != JobSchedulerState::Disabled);
            if scheduler.state == JobSchedulerState::Enabled
                && scheduler.next_run_at.is_none()
                && timetable.schedule().end_date.is_some()
            {
                scheduler.state = JobSchedulerState::Ended;
            }
        }
        Err(error) => scheduler.description = format!("This node cannot read its schedule: {error}"),
    }
    scheduler
}

pub async fn list(connection: &mut PgConnection, request: &ListJobSchedulers) -> Result<Page<JobScheduler>> {
    let query = sqlx::query_scalar(
        "select backroom.describe_scheduler(scheduler) from backroom.find_schedulers($1, $2, $3) scheduler",
    );
    let query =
        query.bind(words(request.search.as_deref())).bind(request.cursor.as_deref().unwrap_or_default());
    let page =
        paging::fetch(connection, query, request.limit, |scheduler: &JobScheduler| scheduler.name.clone())
            .await?;
    let now = page.as_of;
    Ok(page.map(|scheduler| complete(scheduler, now)))
}

pub async fn get(connection: &mut PgConnection, name: &str) -> Result<JobScheduler> {
    let query = sqlx::query_as(
        "select backroom.describe_scheduler(scheduler), now(), succeeded, failed from backroom.schedulers scheduler, (
             select count(*) filter (where status = 'succeeded'), count(*) filter (where status in ('failed', 'lost'))
             from backroom.runs where scheduler_id = $1
         ) results (succeeded, failed)
         where id = $1",
    );
    let (Json(scheduler), now, succeeded, failed): (Json<JobScheduler>, _, i64, i64) =
        query.bind(id_of(connection, name).await?).fetch_one(connection).await.map_err(explain)?;
    Ok(JobScheduler {
        results: Some((succeeded.unsigned_abs(), failed.unsigned_abs())),
        ..complete(scheduler, now)
    })
}

pub async fn create(connection: &mut PgConnection, request: &CreateJobScheduler) -> Result<JobScheduler> {
    let CreateJobScheduler { scheduler: name, mut rule, sql, http } = request.clone();
    let activity = single_rules::own_activity(&name, &mut rule.activity, sql, http);
    single_rules::create(
        connection,
        &Rules { activity, job_scheduler: [(name.clone(), rule)].into(), ..Rules::default() },
    )
    .await?;
    get(connection, &name).await
}

pub async fn run_now(connection: &mut PgConnection, name: &str, by: &str) -> Result<RunIds> {
    let query = sqlx::query_as(
        "select case when exists (select from backroom.nodes_for(scheduler)) then
                 backroom.add_runs(scheduler, backroom.rule_of(scheduler), clock_timestamp(), false, $2)
             end, node_type
         from (select * from backroom.schedulers where id = $1 for update) scheduler, pg_notify('backroom', 'changed')",
    );
    let (ids, node_type): (Option<Vec<i64>>, String) =
        query.bind(id_of(connection, name).await?).bind(by).fetch_one(connection).await.map_err(explain)?;
    let problem = match ids {
        None => format!("no working {node_type} node has its activity"),
        Some(ids) if ids.is_empty() => "an earlier run has not ended. Wait for it, or cancel it".to_owned(),
        Some(ids) => return Ok(RunIds { ids }),
    };
    Err(Error::new(ErrorKind::Conflict, format!("\"{name}\" cannot run now: {problem}")))
}

pub async fn cancel(connection: &mut PgConnection, request: &CancelRuns) -> Result<RunIds> {
    let query = sqlx::query_scalar("select backroom.cancel_runs($1, $2)")
        .bind(id_of(connection, &request.scheduler).await?);
    let ids: Vec<i64> = query.bind(request.id).fetch_one(connection).await.map_err(explain)?;
    if ids.is_empty() {
        let which = request.id.map(|id| format!(" {id}")).unwrap_or_default();
        return Err(Error::not_found(format!(
            "\"{}\" has no run{which} that is waiting or going on",
            request.scheduler
        )));
    }
    Ok(RunIds { ids })
}

pub async fn runs(connection: &mut PgConnection, request: &ListRuns) -> Result<Page<JobRun>> {
    let cursor = match request.cursor.as_deref() {
        Some(cursor) => {
            cursor.split_once('.').map(|(time, id)| (Some(time), Some(id))).ok_or_else(paging::malformed)?
        }
        None => (None, None),
    };
    let query = sqlx::query_scalar(
        "select to_json(run) from backroom.shown_runs run
         where scheduler_id = $1 and ($2::bigint is null or id = $2) and ($3::text is null or node = $3) and ($4::text is null or status = $4)
             and ($5::timestamptz is null or (due_at, id) < ($5, $6))
         order by due_at desc, id desc limit $7",
    );
    let query = query
        .bind(id_of(connection, &request.scheduler).await?)
        .bind(request.id)
        .bind(&request.node)
        .bind(request.status.map(RunStatus::as_str));
    let query = query
        .bind(paging::number(cursor.0)?.and_then(DateTime::from_timestamp_micros))
        .bind(paging::number(cursor.1)?);
    paging::fetch(connection, query, request.limit, |run: &JobRun| {
        format!("{}.{}", run.due_at.timestamp_micros(), run.id)
    })
    .await
}
