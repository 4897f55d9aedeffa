//! Trying again what was set aside. Records, mail and messages are read at once, and files by a node.

use backroom_engine::explain;
use backroom_model::operations::{MendSetAside, RetrySetAside};
use backroom_model::{Error, ErrorKind, FileFormat, ListenerRule, Result, Retried, SetAsideKind};
use serde_json::Value;
use sqlx::postgres::PgRow;
use sqlx::{PgConnection, Row};

use super::intake::{self, Candidate, Counts, Target, column, item_of};
use super::{files, listeners, set_aside};
use crate::intake::clean;

/// What one call deals with.
const MOST: usize = 100_000;
const SLICE: usize = 1000;
const SLICE_BYTES: i64 = 32 << 20;
const LARGEST_TEXT: usize = 16 << 20;

struct Kept {
    id: i64,
    arrival: i64,
    what: SetAsideKind,
    line: Option<i64>,
    format: Option<FileFormat>,
    bytes: Option<Vec<u8>>,
    is_edited: bool,
    /// By this call.
    is_changed: bool,
}

pub async fn retry(connection: &mut PgConnection, request: &RetrySetAside) -> Result<Retried> {
    let (listener, rule) = listeners::find(connection, &request.listener).await?;
    let replacement =
        match (request.find.as_deref().filter(|find| !find.is_empty()), request.replace_with.as_deref()) {
            (None, Some(with)) if !with.is_empty() => {
                return Err(Error::invalid("replace_with needs the text to find"));
            }
            (find, with) => find.map(|find| (find, with.unwrap_or_default())),
        };
    let ids = set_aside::matching(connection, listener, &request.filter).await?;
    let mut retried = Retried { left: ids.len().saturating_sub(MOST) as u64, ..Retried::default() };
    let (target, mut rest) =
        (Target { listener, name: &request.listener, rule: &rule, node: "" }, &ids[..ids.len().min(MOST)]);
    while !rest.is_empty() {
        let (mut slice, passed) = load(connection, listener, &rest[..rest.len().min(SLICE)]).await?;
        rest = &rest[passed..];
        if let Some((find, with)) = replacement {
            slice.iter_mut().try_for_each(|kept| kept.replace(&rule, find, with))?;
        }
        try_again(connection, target, slice, &mut retried).await?;
    }
    Ok(retried)
}

pub async fn mend(connection: &mut PgConnection, request: &MendSetAside) -> Result<Retried> {
    let (listener, rule) = listeners::find(connection, &request.listener).await?;
    set_aside::kept(connection, listener, request.id).await?;
    let ((mut slice, _), mut retried) =
        (load(connection, listener, &[request.id]).await?, Retried::default());
    slice.iter_mut().try_for_each(|kept| kept.edit(request.text.len(), || request.text.clone()))?;
    try_again(
        connection,
        Target { listener, name: &request.listener, rule: &rule, node: "" },
        slice,
        &mut retried,
    )
    .await?;
    Ok(retried)
}

/// Locks the first of these, as many as fit. Also returns how many of the ids it has dealt with.
async fn load(connection: &mut PgConnection, listener: i32, ids: &[i64]) -> Result<(Vec<Kept>, usize)> {
    let query = sqlx::query_scalar(
        "select count(*) from (
             select sum((select length(kept) from backroom.set_aside where id = given.id)) over (order by place) as bytes
             from unnest($1::bigint[]) with ordinality given (id, place)
         ) sized where bytes > $2 is not true",
    );
    let fitting: i64 =
        query.bind(ids).bind(SLICE_BYTES).fetch_one(&mut *connection).await.map_err(explain)?;
    let ids = &ids[..fitting.max(1) as usize];
    let query = sqlx::query(
        "select id, arrival_id, what, line, format, kept, is_edited from backroom.set_aside
         where listener_id = $1 and id = any ($2) order by arrival_id, id for update skip locked",
    );
    let rows = query.bind(listener).bind(ids).fetch_all(connection).await.map_err(explain)?;
    Ok((rows.iter().map(Kept::from_row).collect::<Result<_>>()?, ids.len()))
}

impl Kept {
    fn from_row(row: &PgRow) -> Result<Self> {
        Ok(Self {
            id: row.try_get(0).map_err(explain)?,
            arrival: row.try_get(1).map_err(explain)?,
            what: row.try_get::<&str, _>(2).map_err(explain)?.parse()?,
            line: row.try_get(3).map_err(explain)?,
            format: row.try_get::<Option<&str>, _>(4).map_err(explain)?.map(str::parse).transpose()?,
            bytes: row.try_get(5).map_err(explain)?,
            is_edited: row.try_get(6).map_err(explain)?,
            is_changed: false,
        })
    }

    fn edit(&mut self, size: usize, text: impl FnOnce() -> String) -> Result<()> {
        if size > LARGEST_TEXT {
            return Err(Error::new(ErrorKind::TooLarge, "the mended text may have at most 16 MiB"));
        }
        (self.bytes, self.is_changed) = (Some(text().into_bytes()), true);
        Ok(())
    }

    fn replace(&mut self, rule: &ListenerRule, find: &str, with: &str) -> Result<()> {
        let text = self
            .bytes
            .as_deref()
            .and_then(|bytes| set_aside::text_of(rule, self.what, self.is_edited, bytes))
            .unwrap_or_default();
        match text.matches(find).count() {
            0 => Ok(()),
            found => {
                self.edit(text.len() - found * find.len() + found * with.len(), || text.replace(find, with))
            }
        }
    }

    async fn read(&self, connection: &mut PgConnection, rule: &ListenerRule) -> Result<Candidate> {
        let bytes = self.bytes.as_deref().unwrap_or_default();
        Ok(match (self.what, self.format) {
            (SetAsideKind::Record, Some(format)) => {
                backroom_records::read_mended(rule, format, &String::from_utf8_lossy(bytes))
                    .and_then(|good| item_of(rule, &good.payload, good.key))
            }
            (SetAsideKind::Record, None) => {
                let key = rule
                    .key
                    .as_ref()
                    .and_then(|key| serde_json::from_slice::<Value>(bytes).ok()?.get(key).cloned());
                item_of(
                    rule,
                    &String::from_utf8_lossy(bytes),
                    key.map(|key| key.as_str().map_or_else(|| key.to_string(), str::to_owned)),
                )
            }
            _ => match backroom_sources::read_mended(rule.kind, bytes) {
                Ok(content) => {
                    let earlier =
                        sqlx::query("delete from backroom.attachments where owner = 'arrival:' || $1")
                            .bind(self.arrival);
                    earlier.execute(&mut *connection).await.map_err(explain)?;
                    intake::with_attachments(connection, rule, self.arrival, &content).await?
                }
                Err(reason) => Err(reason),
            },
        })
    }
}

async fn try_again(
    connection: &mut PgConnection,
    target: Target<'_>,
    slice: Vec<Kept>,
    retried: &mut Retried,
) -> Result<()> {
    let mut results: Vec<Option<Result<i64, String>>> = Vec::new();
    // The records of one file share an origin.
    for group in
        slice.chunk_by(|a, b| a.what == b.what && (a.what != SetAsideKind::Record || a.arrival == b.arrival))
    {
        if group[0].what == SetAsideKind::File {
            results.extend(group.iter().map(|_| None));
            retried.files += group.len() as u64;
            continue;
        }
        let (file, mut candidates) =
            ((group[0].what == SetAsideKind::Record).then_some(group[0].arrival), Vec::new());
        for kept in group {
            candidates.push(kept.read(connection, target.rule).await?);
        }
        let queued = intake::queue_candidates(connection, target, &target.origin(file), candidates).await?;
        if let Some(file) = file {
            let items = queued
                .iter()
                .zip(group)
                .filter_map(|(id, kept)| Some((*id.as_ref().ok()?, kept.line?)))
                .unzip();
            files::add_items(connection, target, file, &items, false).await?;
        }
        results.extend(queued.into_iter().map(Some));
    }
    let items = column(&results, |result| result.as_ref()?.as_ref().ok().copied());
    let reasons = column(&results, |result| result.as_ref()?.as_ref().err().map(|reason| clean(reason)));
    let query =
        sqlx::query("select backroom.settle_retries($1, $2, $3, $4, $5)").bind(target.rule.processor());
    let query = query.bind(column(&slice, |kept| kept.id)).bind(&items).bind(&reasons);
    query
        .bind(column(&slice, |kept| kept.bytes.as_deref().filter(|_| kept.is_changed)))
        .execute(&mut *connection)
        .await
        .map_err(explain)?;
    let queued = items.iter().flatten().count();
    retried.queued += queued as u64;
    retried.refused += reasons.iter().flatten().count() as u64;
    retried.first_reason = retried.first_reason.take().or_else(|| reasons.into_iter().flatten().next());
    intake::count(connection, target.listener, Counts { items: queued, ..Counts::default() }).await
}
