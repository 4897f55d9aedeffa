//! The audit log.

use std::collections::BTreeMap;

use backroom_engine::explain;
use backroom_engine::store::paging;
use backroom_model::operations::ListAudit;
use backroom_model::{Actor, AuditEntry, Page, Payload, Result};
use sqlx::PgConnection;

const LARGEST_REQUEST: usize = 256 << 10;

pub(crate) async fn record(
    connection: &mut PgConnection,
    actor: &Actor,
    operation: &str,
    allowed: bool,
    summary: &str,
    request: &str,
) -> Result<()> {
    let statement = "insert into backroom.audit (actor, operation, allowed, summary, request)
                     values ($1, $2, $3, $4, $5::json)";
    let query = sqlx::query(statement).bind(actor.to_string()).bind(operation).bind(allowed).bind(summary);
    query.bind(abridge(request)?.as_str()).execute(connection).await.map(drop).map_err(explain)
}

/// Leaves out the payload, which is the application's data, and any field that would not fit.
fn abridge(request: &str) -> Result<Payload> {
    let mut fields: BTreeMap<String, Payload> = serde_json::from_str(request).unwrap_or_default();
    let mut room = LARGEST_REQUEST;
    fields.retain(|name, value| {
        let left = room.checked_sub(name.len() + value.as_str().len()).filter(|_| name != "payload");
        left.inspect(|left| room = *left).is_some()
    });
    Payload::new(&fields)
}

pub(crate) async fn list(connection: &mut PgConnection, request: &ListAudit) -> Result<Page<AuditEntry>> {
    let query = sqlx::query_scalar(
        "select to_json(audit) from backroom.audit where id < $1 order by id desc limit $2",
    )
    .bind(paging::number(request.cursor.as_deref())?.unwrap_or(i64::MAX));
    paging::fetch(connection, query, request.limit, |entry: &AuditEntry| entry.id.to_string()).await
}
