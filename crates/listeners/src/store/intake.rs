//! The one way in for every kind: queueing items, setting the rest aside, and counting both.
//! The caller's transaction commits these together with its record of what was taken.

use std::collections::BTreeMap;

use backroom_engine::store::{
    attachments,
    enqueue::{enqueue_as, enqueue_own},
};
use backroom_engine::{NewItem, explain};
use backroom_model::text::cut;
use backroom_model::{
    Attachment, Error, FileFormat, ItemFor, ListenerKind, ListenerRule, Result, SetAsideKind,
};
use backroom_sources::Content;
use sqlx::{Connection, PgConnection};

use crate::intake::clean;

/// A listener, and the node that is taking its arrivals.
#[derive(Clone, Copy)]
pub(crate) struct Target<'a> {
    pub listener: i32,
    pub name: &'a str,
    pub rule: &'a ListenerRule,
    pub node: &'a str,
}

impl Target<'_> {
    /// The items of a file also say which, so that its `after_file` can wait for them.
    pub fn origin(&self, file: Option<i64>) -> String {
        format!("listener:{}{}", self.name, file.map(|id| format!("/{id}")).unwrap_or_default())
    }
}

/// An item, or why it cannot be one.
pub(crate) type Candidate = Result<NewItem, String>;

pub(crate) fn item_of(rule: &ListenerRule, payload: &str, key: Option<String>) -> Candidate {
    if key.as_ref().is_some_and(|key| key.len() > 1000 || key.contains('\0')) {
        return Err("a key may have at most 1000 bytes, and no NUL".to_owned());
    }
    if rule.case_type.is_some() && (payload.len() > 8 << 20 || !payload.trim_start().starts_with('{')) {
        return Err("a case's data must be a JSON object of up to 8 MiB".to_owned());
    }
    let payload: backroom_model::Payload = payload.parse().map_err(|error: Error| error.message)?;
    Ok(NewItem { key, activity: rule.activity.clone(), ..payload.into() })
}

/// Stores what is attached to a mail or a file, and lists it in the payload.
pub(crate) async fn with_attachments(
    connection: &mut PgConnection,
    rule: &ListenerRule,
    arrival: i64,
    content: &Content,
) -> Result<Candidate> {
    let Some(start) = content
        .payload
        .strip_suffix('}')
        .filter(|_| matches!(rule.kind, ListenerKind::Email | ListenerKind::File))
    else {
        return Ok(item_of(rule, &content.payload, content.key.clone()));
    };
    let mut stored: Vec<Attachment> = Vec::new();
    for file in &content.attachments {
        let (name, content_type) = (clean(&file.name), clean(&file.content_type));
        stored.push(
            attachments::add(connection, &format!("arrival:{arrival}"), &name, &content_type, &file.content)
                .await?,
        );
    }
    let listed = serde_json::to_string(&stored).map_err(Error::internal)?;
    Ok(item_of(rule, &format!("{start},\"attachments\":{listed}}}"), content.key.clone()))
}

/// Queues those that the database takes, in order. Gives each one's id, or why it was refused.
pub(crate) async fn queue(
    connection: &mut PgConnection,
    target: Target<'_>,
    origin: &str,
    items: &[NewItem],
) -> Result<Vec<Result<i64, String>>> {
    if items.is_empty() {
        return Ok(Vec::new());
    }
    let mut attempt = connection.begin().await.map_err(explain)?;
    match enqueue(&mut attempt, target.rule, origin, items).await {
        Ok(ids) => {
            return attempt
                .commit()
                .await
                .map(|()| ids.into_iter().flatten().map(Ok).collect())
                .map_err(explain);
        }
        Err(error) if error.index.is_some() => attempt.rollback().await.map_err(explain)?,
        Err(error) => return Err(error),
    }
    let payloads: Vec<&str> = items.iter().map(|item| item.payload.as_str()).collect();
    let query = sqlx::query_as("select number - 1, reason from backroom.refusals($1)").bind(payloads);
    let mut refused: BTreeMap<i32, String> =
        query.fetch_all(&mut *connection).await.map_err(explain)?.into_iter().collect();
    let others: Vec<NewItem> = (0..)
        .zip(items)
        .filter(|(index, _)| !refused.contains_key(index))
        .map(|(_, item)| item.clone())
        .collect();
    let mut ids = enqueue(connection, target.rule, origin, &others).await?.into_iter().flatten();
    Ok((0..items.len() as i32)
        .map(|index| refused.remove(&index).map_or_else(|| Ok(ids.next().unwrap_or_default()), Err))
        .collect())
}

async fn enqueue(
    connection: &mut PgConnection,
    rule: &ListenerRule,
    origin: &str,
    items: &[NewItem],
) -> Result<Vec<Option<i64>>> {
    let Some(case_type) = &rule.case_type else {
        return enqueue_as(connection, Some(origin), rule.processor(), items).await;
    };
    let openings = items.iter().map(|item| opening(rule, case_type, item)).collect::<Result<Vec<_>>>()?;
    enqueue_own(connection, origin, rule.processor(), &openings).await
}

/// The item that opens a case with this one's payload as its data. The mails of a thread keep their order.
fn opening(rule: &ListenerRule, case_type: &str, item: &NewItem) -> Result<NewItem> {
    let (is_mail, data) = (rule.kind == ListenerKind::Email, item.payload.as_str());
    let thread = is_mail
        .then(|| {
            serde_json::from_str::<serde_json::Value>(data).ok()?["thread_id"].as_str().map(|id| cut(id, 200))
        })
        .flatten();
    let (case_type, has_attachments) =
        (serde_json::Value::from(case_type), is_mail || rule.item_for == ItemFor::File);
    let payload = format!(
        r#"{{"do":"open","type":{case_type},"is_mail":{is_mail},"has_attachments":{has_attachments},"data":{data}}}"#
    );
    Ok(NewItem {
        key: thread.or_else(|| item.key.clone()),
        ..payload.parse::<backroom_model::Payload>()?.into()
    })
}

/// As [`queue`], where some are known to be refused already.
pub(crate) async fn queue_candidates(
    connection: &mut PgConnection,
    target: Target<'_>,
    origin: &str,
    candidates: Vec<Candidate>,
) -> Result<Vec<Result<i64, String>>> {
    let mut items = Vec::new();
    let known: Vec<Result<(), String>> =
        candidates.into_iter().map(|candidate| candidate.map(|item| items.push(item))).collect();
    let mut queued = queue(connection, target, origin, &items).await?.into_iter();
    Ok(known
        .into_iter()
        .filter_map(|known| known.map_or_else(|reason| Some(Err(reason)), |()| queued.next()))
        .collect())
}

pub(crate) struct Refused {
    pub arrival: i64,
    pub what: SetAsideKind,
    pub line: Option<i64>,
    /// For a record, the format of `kept`. Without one, that is a payload.
    pub format: Option<FileFormat>,
    pub reason: String,
    pub kept: Option<Vec<u8>>,
}

pub(crate) async fn set_aside(
    connection: &mut PgConnection,
    listener: i32,
    refused: &[Refused],
) -> Result<()> {
    if refused.is_empty() {
        return Ok(());
    }
    let query = sqlx::query(
        "insert into backroom.set_aside (listener_id, arrival_id, what, line, format, reason, kept)
         select $1, * from unnest($2::bigint[], $3::text[], $4::bigint[], $5::text[], $6::text[], $7::bytea[])",
    );
    let query = query
        .bind(listener)
        .bind(column(refused, |one| one.arrival))
        .bind(column(refused, |one| one.what.as_str()))
        .bind(column(refused, |one| one.line))
        .bind(column(refused, |one| one.format.map(FileFormat::as_str)))
        .bind(column(refused, |one| clean(&one.reason)))
        .bind(column(refused, |one| one.kept.as_deref()));
    query.execute(connection).await.map(drop).map_err(explain)
}

pub(crate) fn column<'a, Row, T>(rows: &'a [Row], value: impl Fn(&'a Row) -> T) -> Vec<T> {
    rows.iter().map(value).collect()
}

#[derive(Default)]
pub(crate) struct Counts<'a> {
    pub arrivals: usize,
    pub items: usize,
    pub set_aside: usize,
    pub repeats: usize,
    pub position: Option<&'a str>,
}

/// It locks the listener's row, so it comes last.
pub(crate) async fn count(connection: &mut PgConnection, listener: i32, counts: Counts<'_>) -> Result<()> {
    let query = sqlx::query("select backroom.count_intake($1, $2, $3, $4, $5, $6)").bind(listener);
    let numbers = [counts.arrivals, counts.items, counts.set_aside, counts.repeats];
    let query = numbers.into_iter().fold(query, |query, number| query.bind(number as i64));
    query.bind(counts.position).execute(connection).await.map(drop).map_err(explain)
}

/// How many of a processor's items are ready, scheduled or blocked.
pub(crate) async fn backlog(connection: &mut PgConnection, processor: &str) -> Result<i64> {
    let query = sqlx::query_scalar(
        "select waiting from backroom.current_totals where processor_id = (select id from backroom.processors where name = $1 and not dropped)",
    );
    let waiting = query.bind(processor).fetch_optional(connection).await.map_err(explain)?;
    waiting.ok_or_else(|| Error::not_found(format!("there is no queue processor named \"{processor}\"")))
}
