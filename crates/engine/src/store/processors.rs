//! Queue processors with their figures, and enabling and disabling them.

use backroom_model::operations::{Enabled, GetQueueProcessor, ListQueueProcessors};
use backroom_model::{Error, Page, QueueProcessor, Result, RuleKind};
use sqlx::PgConnection;

use super::{paging, rules};
use crate::explain;

/// The number by which items refer to a processor.
pub(crate) async fn id_of(connection: &mut PgConnection, name: &str) -> Result<i32> {
    let query = sqlx::query_scalar("select id from backroom.processors where name = $1").bind(name);
    if let Some(id) = query.fetch_optional(&mut *connection).await.map_err(explain)? {
        return Ok(id);
    }
    let names = rules::names(connection, RuleKind::QueueProcessor).await?;
    let cure = rules::suggestion(name, names.iter().map(String::as_str), 0.8)
        .unwrap_or_else(|| " Declare it in a rules file and run `backroom apply FILE`.".to_owned());
    Err(Error::not_found(format!("there is no queue processor named \"{name}\".{cure}")))
}

pub async fn list(
    connection: &mut PgConnection,
    request: &ListQueueProcessors,
) -> Result<Page<QueueProcessor>> {
    page(connection, None, request).await
}

pub async fn get(connection: &mut PgConnection, request: &GetQueueProcessor) -> Result<QueueProcessor> {
    let id = id_of(connection, &request.processor).await?;
    let found = page(connection, Some(id), &ListQueueProcessors::default()).await?.items.pop();
    found.ok_or_else(|| Error::not_found(format!("queue processor \"{}\" has no rule", request.processor)))
}

pub async fn set_enabled(connection: &mut PgConnection, name: &str, enabled: bool) -> Result<Enabled> {
    id_of(connection, name).await?;
    rules::set_override(connection, RuleKind::QueueProcessor, name, "enabled", enabled.into()).await?;
    Ok(Enabled { enabled })
}

async fn page(
    connection: &mut PgConnection,
    only: Option<i32>,
    request: &ListQueueProcessors,
) -> Result<Page<QueueProcessor>> {
    let query = sqlx::query_scalar("select backroom.list_processors($1, $2, $3, $4)")
        .bind(only)
        .bind(request.cursor.as_deref())
        .bind(QueueProcessor::COUNT_CAP as i32);
    paging::fetch(connection, query, request.limit, |processor: &QueueProcessor| processor.name.clone()).await
}
