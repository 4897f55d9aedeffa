//! The audit log.

use std::collections::{BTreeMap, BTreeSet};

use backroom_engine::explain;
use backroom_engine::store::paging;
use backroom_model::operations::{ListAudit, Subject};
use backroom_model::{Actor, AuditEntry, Change, Page, Payload, Result};
use serde_json::{Map, Value};
use sqlx::PgConnection;
use sqlx::types::Json;

const LARGEST_REQUEST: usize = 256 << 10;

/// What was asked for, and what came of it.
#[derive(Default)]
pub(crate) struct Entry<'a> {
    pub operation: &'a str,
    pub is_refused: bool,
    pub summary: &'a str,
    pub request: &'a str,
    pub changes: Vec<Change>,
}

pub(crate) async fn record(connection: &mut PgConnection, actor: &Actor, entry: Entry<'_>) -> Result<()> {
    let Entry { operation, is_refused, summary, request, changes } = entry;
    let statement = "insert into backroom.audit (actor, operation, allowed, summary, request, changes)
        values ($1, $2, $3, $4, $5::json, $6::json)";
    let query =
        sqlx::query(statement).bind(actor.to_string()).bind(operation).bind(!is_refused).bind(summary);
    let (request, changes) = (abridge(request)?, Payload::new(&changes)?);
    query.bind(request.as_str()).bind(changes.as_str()).execute(connection).await.map(drop).map_err(explain)
}

/// Keeps others from changing the subject until the transaction ends, so that what differs afterwards is this change.
pub(crate) async fn state_of(
    connection: &mut PgConnection,
    subject: Option<&Subject>,
) -> Result<Map<String, Value>> {
    let Some(Subject { kind, name }) = subject else { return Ok(Map::new()) };
    let lock = sqlx::query("select pg_advisory_xact_lock(1650553708, hashtext($1 || lower($2)))")
        .bind(kind)
        .bind(name);
    lock.execute(&mut *connection).await.map_err(explain)?;
    let query = sqlx::query_scalar("select coalesce(backroom.state_of($1, $2), '{}')").bind(kind).bind(name);
    query.fetch_one(connection).await.map(|Json(state)| state).map_err(explain)
}

pub(crate) fn differences(
    subject: &Subject,
    before: &Map<String, Value>,
    after: &Map<String, Value>,
) -> Vec<Change> {
    let change = |key: &String| {
        let [before, after] = [before, after].map(|state| state.get(key).cloned().unwrap_or_default());
        let subject = format!("{} {}", subject.kind.replace('_', " "), subject.name);
        (before != after).then(|| Change { subject, key: key.clone(), before, after })
    };
    before.keys().chain(after.keys()).collect::<BTreeSet<_>>().into_iter().filter_map(change).collect()
}

/// Adds to the life-cycle events of rules.
pub(crate) async fn mark(
    connection: &mut PgConnection,
    actor: &Actor,
    events: Vec<(Subject, String)>,
) -> Result<()> {
    let (kinds, names, texts): (Vec<&str>, Vec<String>, Vec<String>) =
        events.into_iter().map(|(subject, text)| (subject.kind, subject.name, text)).collect();
    let query = sqlx::query(
        "insert into backroom.events (actor, kind, name, text) select $1, * from unnest($2, $3, $4)",
    );
    query
        .bind(actor.to_string())
        .bind(kinds)
        .bind(names)
        .bind(texts)
        .execute(connection)
        .await
        .map(drop)
        .map_err(explain)
}

/// Leaves out the application's data, a webhook's address, which is as good as a secret, and any field
/// that would not fit.
fn abridge(request: &str) -> Result<Payload> {
    let mut fields: BTreeMap<String, Payload> = serde_json::from_str(request).unwrap_or_default();
    let mut room = LARGEST_REQUEST;
    fields.retain(|name, value| {
        let left = room.checked_sub(name.len() + value.as_str().len()).filter(|_| {
            !matches!(
                name.as_str(),
                "payload" | "data" | "base64" | "note" | "text" | "find" | "replace_with" | "http"
            )
        });
        left.inspect(|left| room = *left).is_some()
    });
    Payload::new(&fields)
}

pub(crate) async fn list(connection: &mut PgConnection, request: &ListAudit) -> Result<Page<AuditEntry>> {
    let query = sqlx::query_scalar(
        "select to_json(audit) from backroom.audit
         where id < $1 and (cardinality($2::text[]) = 0 or concat_ws(' ', actor, operation, summary, request, changes) ilike all ($2))
         order by id desc limit $3",
    );
    let pattern =
        |word: &str| format!("%{}%", word.replace('\\', r"\\").replace('%', r"\%").replace('_', r"\_"));
    let words: Vec<String> =
        request.search.as_deref().unwrap_or_default().split_whitespace().take(20).map(pattern).collect();
    let query = query.bind(paging::before(request.cursor.as_deref())?).bind(words);
    paging::fetch(connection, query, request.limit, |entry: &AuditEntry| entry.id.to_string()).await
}
