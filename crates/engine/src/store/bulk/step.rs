//! One slice of a bulk action. Its changes and its cursor commit together.

use std::time::Duration;

use backroom_model::operations::StartBulkAction;
use backroom_model::{BulkVerb, Error, ErrorKind, ItemState, PayloadPath, Result};
use sqlx::postgres::PgRow;
use sqlx::{Connection, PgConnection, Row};

use crate::explain;
use crate::store::finding::{Columns, Scan, Wanted};

const SLICE: usize = 10_000;
/// Each of these is several statements.
const SLICE_OF_CHANGES: usize = 1000;
const PACED_STEP: Duration = Duration::from_millis(250);
/// A paced requeue looks at up to this many items of each step, and remembers ten steps' worth.
const WATCHED_EACH_STEP: usize = 20;

#[derive(sqlx::FromRow)]
struct Stored {
    request: String,
    last_position: i64,
    cursor: Option<String>,
    watched: i64,
    failed_again: i64,
}

#[derive(Default, sqlx::FromRow)]
#[sqlx(default)]
struct Effect {
    count: i64,
    duplicates: i64,
    released: i64,
}

/// Does a slice of the action that has waited longest, or of the one with this `id`, in a transaction
/// of its own. Returns how long it is until there is more to do, if any action is running.
pub async fn advance(connection: &mut PgConnection, id: Option<i64>) -> Result<Option<Duration>> {
    let mut transaction = connection.begin().await.map_err(explain)?;
    let query = sqlx::query_scalar(
        "select id from backroom.bulk_actions where status = 'running' and next_step_at <= now() and id = coalesce($1, id)
         order by next_step_at limit 1 for update skip locked",
    );
    let due: Option<i64> = query.bind(id).fetch_optional(&mut *transaction).await.map_err(explain)?;
    if let Some(id) = due {
        let mut attempt = transaction.begin().await.map_err(explain)?;
        match step(&mut attempt, id).await {
            Ok(()) => attempt.commit().await.map_err(explain)?,
            Err(error) if error.kind == ErrorKind::Unavailable => return Err(error),
            // Trying again would fail again, and hold up the other actions.
            Err(error) => {
                attempt.rollback().await.map_err(explain)?;
                pause(&mut transaction, id, &error.message).await?;
            }
        }
    }
    transaction.commit().await.map_err(explain)?;
    let query = sqlx::query_scalar(
        "select date_part('epoch', min(next_step_at) - now()) from backroom.bulk_actions
         where status = 'running' and id = coalesce($1, id)",
    );
    let seconds: Option<f64> = query.bind(id).fetch_one(connection).await.map_err(explain)?;
    // If it was due and not to be had, another node is at it.
    let least = if due.is_some() { 0.0 } else { 0.2 };
    Ok(seconds.map(|seconds| Duration::from_secs_f64(seconds.clamp(least, 1.0))))
}

async fn pause(connection: &mut PgConnection, id: i64, problem: &str) -> Result<()> {
    let query = sqlx::query("update backroom.bulk_actions set status = 'paused', problem = $2 where id = $1");
    query.bind(id).bind(problem.trim_end_matches('.')).execute(connection).await.map(drop).map_err(explain)
}

/// The caller has locked the action.
pub(super) async fn step(connection: &mut PgConnection, id: i64) -> Result<()> {
    let query = sqlx::query_as(
        "select request::text, last_position, cursor, coalesce(cardinality(watched), 0)::bigint as watched, (
             select count(*) from unnest(watched) item where exists (
                 select from backroom.failed_attempts where item_id = item and number > 0 and failed_at > started_at offset 0
             )
         ) as failed_again
         from backroom.bulk_actions where id = $1",
    );
    let Stored { request, last_position, cursor, watched, failed_again } =
        query.bind(id).fetch_one(&mut *connection).await.map_err(explain)?;
    if failed_again >= 3 && failed_again * 10 >= watched {
        return pause(
            connection,
            id,
            &format!("{failed_again} of the last {watched} that were looked at failed again"),
        )
        .await;
    }
    let request: StartBulkAction = serde_json::from_str(&request).map_err(Error::internal)?;
    let (processor, filter) = (request.processor.as_deref(), request.filter.clone().unwrap_or_default());
    let wanted = Wanted::new(connection, processor, request.state, request.ids.clone(), filter).await?;
    let gap = request.rate.map_or(Duration::ZERO, |rate| rate.interval());
    let most = if request.action == BulkVerb::Change { SLICE_OF_CHANGES } else { SLICE };
    let most = if gap.is_zero() { most } else { most.min(PACED_STEP.div_duration_f64(gap).ceil() as usize) };
    let scan = Scan {
        wanted: &wanted,
        columns: Columns::Ids,
        most,
        patience: Duration::from_millis(200),
        last_position: Some(last_position),
    };
    let found = scan.run(connection, cursor.as_deref()).await?;

    let mut sum = Effect::default();
    for (processor, ids, keys) in by_processor(&found.rows)? {
        // A requeue changes no gate.
        if !matches!(request.action, BulkVerb::Requeue | BulkVerb::Change) && keys.iter().any(Option::is_some)
        {
            let query = sqlx::query("select backroom.lock_gates($1, $2)").bind(processor).bind(keys);
            query.execute(&mut *connection).await.map_err(explain)?;
        }
        let Effect { count, duplicates, released } = act(connection, id, &request, processor, ids).await?;
        sum = Effect {
            count: sum.count + count,
            duplicates: sum.duplicates + duplicates,
            released: sum.released + released,
        };
    }
    let sample = found.rows.iter().step_by(found.rows.len().div_ceil(WATCHED_EACH_STEP).max(1));
    sqlx::query(
        "update backroom.bulk_actions
         set cursor = $2, searched = searched + $3, count = count + $4, duplicates = duplicates + $5, released = released + $6,
             -- An id that was asked for and not found is skipped too.
             skipped = case when $2 is null and $10 then total - count - duplicates else skipped + $7 end - $4 - $5,
             watched = case when watched is not null then ($8 || watched)[:200] end,
             next_step_at = greatest(next_step_at, now() - interval '0.1 s') + make_interval(secs => $9),
             status = case when $2 is null then 'finished' else status end, ended_at = case when $2 is null then now() end
         where id = $1",
    )
    .bind(id)
    .bind(&found.next)
    .bind(found.searched as i64)
    .bind(sum.count)
    .bind(sum.duplicates)
    .bind(sum.released)
    .bind(found.rows.len() as i64)
    .bind(sample.map(|row| row.get("id")).collect::<Vec<i64>>())
    .bind(gap.as_secs_f64() * found.rows.len() as f64)
    .bind(request.ids.is_some())
    .execute(connection)
    .await
    .map(drop)
    .map_err(explain)
}

/// A processor, with some of its items' ids and keys.
type Part<'a> = (i32, Vec<i64>, Vec<Option<&'a str>>);

pub(super) fn by_processor(rows: &[PgRow]) -> Result<Vec<Part<'_>>> {
    let mut parts: Vec<Part<'_>> = Vec::new();
    for row in rows {
        let processor = row.try_get("processor_id").map_err(explain)?;
        let (id, key) = (row.try_get("id").map_err(explain)?, row.try_get("key").map_err(explain)?);
        match parts.last_mut().filter(|part| part.0 == processor) {
            Some((_, ids, keys)) => {
                ids.push(id);
                keys.push(key);
            }
            None => parts.push((processor, vec![id], vec![key])),
        }
    }
    Ok(parts)
}

async fn act(
    connection: &mut PgConnection,
    action: i64,
    request: &StartBulkAction,
    processor: i32,
    ids: Vec<i64>,
) -> Result<Effect> {
    let on = |statement: &'static str| sqlx::query_as(statement).bind(processor).bind(&ids);
    let query = match (request.action, &request.change) {
        (_, Some(change)) => on(match change.requeue {
            true => "select * from backroom.requeue_items($1, backroom.change_items($1, $2, $3, $4))",
            false => "select cardinality(backroom.change_items($1, $2, $3, $4))::bigint as count",
        })
        .bind(change.path.parse::<PayloadPath>()?.as_texts())
        .bind(change.value.as_ref().map(|value| value.as_str())),
        (BulkVerb::Requeue | BulkVerb::Change, None) => on("select * from backroom.requeue_items($1, $2)"),
        (BulkVerb::RunNow | BulkVerb::Reschedule, _) => {
            on("select backroom.reschedule_items($1, $2, $3::timestamptz) as count").bind(&request.run_at)
        }
        (BulkVerb::Cancel, _) => on("select backroom.cancel_items($1, $2) as count"),
        (BulkVerb::Remove, _) => on("select * from backroom.remove_items($1, $2, $3, $4)")
            .bind(request.state == ItemState::Broken)
            .bind(action),
        (BulkVerb::Restore, _) => on("select * from backroom.restore_items($1, $2)"),
    };
    query.fetch_one(connection).await.map_err(explain)
}
