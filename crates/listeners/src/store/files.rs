//! The record of a file, from its opening to its filing. `backroom.arrived_files` describes the stages.

use backroom_engine::explain;
use backroom_model::{Duplicates, Error, FileFormat, ListenerRule, Result, SetAsideKind};
use serde_json::Value;
use sqlx::types::Json;
use sqlx::{Connection, PgConnection, Row};

use super::intake::{self, Counts, Refused, Target};
use crate::files::{Batch, Checkpoint, WorkFile};
use crate::intake::clean;

pub(crate) enum Opened {
    /// Another node is reading it.
    Elsewhere,
    Ended(i64),
    Reading(Box<Reading>),
}

pub(crate) struct Reading {
    pub arrival: i64,
    pub node: i64,
    pub rule: ListenerRule,
    pub done: Checkpoint,
    pub before_item: Option<i64>,
    /// The seconds since the reading began.
    pub age: f64,
    /// What an operator has written in its place.
    pub mended: Option<Vec<u8>>,
}

/// A file that has not been filed.
#[derive(sqlx::FromRow)]
pub(crate) struct Unfiled {
    pub folder: String,
    pub name: String,
    pub has_ended: bool,
    /// The one that last read it.
    pub node: String,
}

pub(crate) async fn unfiled(
    connection: &mut PgConnection,
    listener: i32,
    work_folder: &str,
) -> Result<Vec<Unfiled>> {
    let query = sqlx::query_as(
        "select folder, name, stage = 'ended' as has_ended, (select node from backroom.arrivals where id = arrival_id)
         from backroom.arrived_files where listener_id = $1 and stage <> 'filed' and work_folder = $2",
    );
    query.bind(listener).bind(work_folder).fetch_all(connection).await.map_err(explain)
}

pub(crate) async fn open(
    connection: &mut PgConnection,
    target: Target<'_>,
    node: i64,
    work_folder: &str,
    file: &WorkFile,
) -> Result<Opened> {
    let query = sqlx::query(
        "select arrival_id, stage, node_id = $2, rule, records_digest, records, before_item, date_part('epoch', now() - opened_at),
             (select kept from backroom.set_aside where arrival_id = file.arrival_id and what = 'file' and is_edited and digest is null)
         from backroom.open_file($1, $2, $3, $4, $5, $6, $7, $8) file",
    );
    let query = query
        .bind(target.listener)
        .bind(node)
        .bind(target.node)
        .bind(work_folder)
        .bind(&file.folder)
        .bind(&file.name);
    let row =
        query.bind(file.size as i64).bind(Json(target.rule)).fetch_one(connection).await.map_err(explain)?;
    let read = || {
        Ok(match (row.try_get(1)?, row.try_get(2)?) {
            ("reading", true) => Opened::Reading(Box::new(Reading {
                arrival: row.try_get(0)?,
                node,
                rule: row.try_get::<Json<_>, _>(3)?.0,
                done: Checkpoint {
                    digest: row.try_get(4)?,
                    records: row.try_get::<i64, _>(5)?.unsigned_abs(),
                },
                before_item: row.try_get(6)?,
                age: row.try_get(7)?,
                mended: row.try_get(8)?,
            })),
            ("reading", false) => Opened::Elsewhere,
            _ => Opened::Ended(row.try_get(0)?),
        })
    };
    read().map_err(explain)
}

/// Notes its content. Returns the earlier arrival that it repeats, if there is one, and whether that stopped part-way.
pub(crate) async fn identify(
    connection: &mut PgConnection,
    file: &Reading,
    digest: &[u8],
) -> Result<Option<(i64, bool)>> {
    let (rule, query) = (
        &file.rule,
        sqlx::query_as(
            "select * from backroom.identify_file($1, $2, $3, $4, make_interval(secs => $5)) where earlier is not null",
        ),
    );
    let query = query.bind(file.arrival).bind(digest);
    let query = query
        .bind(matches!(rule.duplicates, Duplicates::Both | Duplicates::Name))
        .bind(matches!(rule.duplicates, Duplicates::Both | Duplicates::Content));
    query.bind(rule.duplicates_within.0.as_secs_f64()).fetch_optional(connection).await.map_err(explain)
}

pub(crate) async fn explain_wait(connection: &mut PgConnection, arrival: i64, reason: &str) -> Result<()> {
    let query = sqlx::query("update backroom.arrivals set detail = $2 where id = $1 and state = 'reading'");
    query.bind(arrival).bind(clean(reason)).execute(connection).await.map(drop).map_err(explain)
}

/// Queues the file's `before_file` activity, unless that has been done. Returns its item.
pub(crate) async fn queue_before(
    connection: &mut PgConnection,
    target: Target<'_>,
    arrival: i64,
    payload: &Value,
) -> Result<i64> {
    let query = sqlx::query_scalar(
        "with file as (select before_item from backroom.arrived_files where arrival_id = $1 for update)
         update backroom.arrived_files set before_item = coalesce(file.before_item, backroom.enqueue_by_rule($2, $3, $4))
         from file where arrival_id = $1 returning arrived_files.before_item",
    );
    let query = query.bind(arrival).bind(&target.rule.before_file).bind(payload.to_string());
    query.bind(target.origin(Some(arrival))).fetch_one(connection).await.map_err(explain)
}

/// The state of an item of the standard processor, and whether it has failed. `None` once it is processed.
pub(crate) async fn standing(connection: &mut PgConnection, item: i64) -> Result<Option<(String, bool)>> {
    let query = sqlx::query_as("select state, attempts > 0 from backroom.find_item(0, $1)");
    query.bind(item).fetch_optional(connection).await.map_err(explain)
}

/// Moves the checkpoint, and with `has_ended` the stage. False if the file is no longer as this reader left it.
async fn fence(
    connection: &mut PgConnection,
    file: &Reading,
    (records, digest): (u64, &[u8]),
    has_ended: bool,
) -> Result<bool> {
    let query = sqlx::query(
        "update backroom.arrived_files set records = records + $4, records_digest = $6,
             stage = case when $5 then 'ended' else stage end, rule = case when not $5 then rule end
         where arrival_id = $1 and node_id = $2 and records = $3 and stage = 'reading'",
    );
    let query = query
        .bind(file.arrival)
        .bind(file.node)
        .bind(file.done.records as i64)
        .bind(records as i64)
        .bind(has_ended)
        .bind(digest);
    Ok(query.execute(connection).await.map_err(explain)?.rows_affected() > 0)
}

/// Commits a batch with its checkpoint. Returns whether the file is still this reader's.
pub(crate) async fn commit(
    connection: &mut PgConnection,
    target: Target<'_>,
    file: &Reading,
    batch: Batch,
    understood_as: &str,
) -> Result<bool> {
    let Batch { records, digest, mut items, lines, bad, whole, is_last } = batch;
    let mut transaction = connection.begin().await.map_err(explain)?;
    if !fence(&mut transaction, file, (records, &digest), is_last).await? {
        return Ok(false);
    }
    if let Some(whole) = &whole {
        items.push(
            intake::with_attachments(&mut transaction, target.rule, file.arrival, whole)
                .await?
                .map_err(Error::invalid)?,
        );
    }
    let refusal = |line: i64, format: Option<FileFormat>, reason: String, text: &str| Refused {
        arrival: file.arrival,
        what: SetAsideKind::Record,
        line: Some(line),
        format,
        reason,
        kept: Some(text.into()),
    };
    let mut refused: Vec<Refused> =
        bad.into_iter().map(|(line, format, bad)| refusal(line, format, bad.reason, &bad.text)).collect();
    let results = intake::queue(&mut transaction, target, &target.origin(Some(file.arrival)), &items).await?;
    let mut queued = (Vec::new(), Vec::new());
    for ((result, line), item) in results.into_iter().zip(lines).zip(&items) {
        match result {
            Ok(id) => queued.extend([(id, line)]),
            Err(reason) => refused.push(refusal(line, None, reason, item.payload.as_str())),
        }
    }
    add_items(&mut transaction, target, file.arrival, &queued, whole.is_some()).await?;
    if is_last {
        end(&mut transaction, file.arrival, "taken", understood_as, target.rule.after_file.as_deref())
            .await?;
    }
    intake::set_aside(&mut transaction, target.listener, &refused).await?;
    intake::count(
        &mut transaction,
        target.listener,
        Counts { items: queued.0.len(), set_aside: refused.len(), ..Counts::default() },
    )
    .await?;
    transaction.commit().await.map(|()| true).map_err(explain)
}

/// Notes which items, given by their ids and their lines, came from a file.
pub(crate) async fn add_items(
    connection: &mut PgConnection,
    target: Target<'_>,
    arrival: i64,
    (ids, lines): &(Vec<i64>, Vec<i64>),
    is_whole: bool,
) -> Result<()> {
    let query = sqlx::query(
        "with batch as (insert into backroom.file_batches select $1, $2[1], $2[cardinality($2)], $2, $3 where cardinality($2) > 0)
         update backroom.arrivals set items = items + cardinality($2), item_id = case when $5 then $2[1] end,
             processor_id = coalesce(processor_id, (select id from backroom.processors where name = $4))
         where id = $1",
    );
    let query = query.bind(arrival).bind(ids).bind(lines).bind(target.rule.processor()).bind(is_whole);
    query.execute(connection).await.map(drop).map_err(explain)
}

async fn end(
    connection: &mut PgConnection,
    arrival: i64,
    state: &str,
    detail: &str,
    after_file: Option<&str>,
) -> Result<()> {
    let query = sqlx::query(
        "with earlier as (delete from backroom.set_aside where arrival_id = $1 and what = 'file'),
             awaited as (update backroom.arrived_files set after_file = $4 where arrival_id = $1 and $4 is not null)
         update backroom.arrivals set state = $2, detail = $3 where id = $1",
    );
    query
        .bind(arrival)
        .bind(state)
        .bind(clean(detail))
        .bind(after_file)
        .execute(connection)
        .await
        .map(drop)
        .map_err(explain)
}

/// Sets the whole file aside. Returns whether it was still this reader's.
pub(crate) async fn refuse(
    connection: &mut PgConnection,
    listener: i32,
    file: &Reading,
    reason: &str,
    kept: Option<Vec<u8>>,
) -> Result<bool> {
    let mut transaction = connection.begin().await.map_err(explain)?;
    if !fence(&mut transaction, file, (0, &file.done.digest), true).await? {
        return Ok(false);
    }
    end(&mut transaction, file.arrival, "set_aside", reason, None).await?;
    let refused = Refused {
        arrival: file.arrival,
        what: SetAsideKind::File,
        line: None,
        format: None,
        reason: reason.to_owned(),
        kept,
    };
    intake::set_aside(&mut transaction, listener, &[refused]).await?;
    intake::count(&mut transaction, listener, Counts { set_aside: 1, ..Counts::default() }).await?;
    transaction.commit().await.map(|()| true).map_err(explain)
}

/// Whether a file that has ended was taken, and its report.
pub(crate) async fn report(connection: &mut PgConnection, arrival: i64) -> Result<(bool, String)> {
    let query = sqlx::query_as(
        "select state = 'taken', concat_ws(
             e'\\n', 'File: ' || title, 'Arrival: ' || id, 'Node: ' || node, 'Arrived: ' || to_char(at at time zone 'UTC', 'YYYY-MM-DD HH24:MI:SS UTC'),
             case when state = 'taken' then 'Taken as: ' else 'Set aside: ' end || detail, 'Items queued: ' || items, 'Records set aside: ' || bad, (
                 select string_agg(format('  Line %s: %s', line, reason), e'\\n' order by line)
                 from (select * from backroom.set_aside where arrival_id = $1 and what = 'record' order by line limit 100) first
             ), ''
         )
         from backroom.arrivals, (select count(*) as bad from backroom.set_aside where arrival_id = $1 and what = 'record') counted where id = $1",
    );
    query.bind(arrival).fetch_one(connection).await.map_err(explain)
}

/// If this commit is lost, the next look at the work folder makes it again.
pub(crate) async fn mark_filed(connection: &mut PgConnection, folder: &str) -> Result<()> {
    let query = sqlx::query(
        "update backroom.arrived_files set stage = 'filed' from set_config('synchronous_commit', 'off', true) where folder = $1 and stage = 'ended'",
    );
    query.bind(folder).execute(connection).await.map(drop).map_err(explain)
}
