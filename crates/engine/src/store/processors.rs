//! Queue processors with their figures and nodes, and switching them off and on.

use backroom_model::operations::{
    Enabled, GetQueueProcessor, ListNodes, ListQueueProcessors, OverrideQueueProcessor, Stopped,
};
use backroom_model::{Error, ErrorKind, LiveNode, Page, QueueProcessor, Result, RuleKind, Span};
use sqlx::PgConnection;

use super::{overrides, paging, rules};
use crate::explain;

/// The number by which items refer to a processor.
pub(crate) async fn id_of(connection: &mut PgConnection, name: &str) -> Result<i32> {
    let query = sqlx::query_scalar("select id from backroom.processors where name = $1").bind(name);
    if let Some(id) = query.fetch_optional(&mut *connection).await.map_err(explain)? {
        return Ok(id);
    }
    Err(rules::unknown(connection, RuleKind::QueueProcessor, name).await)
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

pub async fn set_enabled(
    connection: &mut PgConnection,
    name: &str,
    enabled: bool,
    reason: Option<String>,
    expires_in: Option<Span>,
) -> Result<Enabled> {
    let values = [("enabled".to_owned(), enabled.into())].into_iter().collect();
    let request = OverrideQueueProcessor { processor: name.to_owned(), values, reason, expires_in };
    overrides::override_processor(connection, &request).await.map(|_| Enabled { enabled })
}

/// Stops or starts a data flow on the `node` of this name, or on all.
pub async fn set_stopped(
    connection: &mut PgConnection,
    name: &str,
    node: Option<&str>,
    stop: bool,
) -> Result<Stopped> {
    let id = id_of(connection, name).await?;

    let changed: Option<(bool, Vec<String>)> = sqlx::query_as(
        "update backroom.data_flows
         set stopped = case when $2::text is null then $3 else stopped end,
             stopped_on = case when $2 is null then '{}' when $3 then array_remove(stopped_on, $2) || $2
                 else array_remove(stopped_on, $2) end
         where processor_id = $1
             and ($2 is null or $2 = any (stopped_on) or $2 in (select name from backroom.nodes))
         returning stopped, stopped_on",
    )
    .bind(id)
    .bind(node)
    .bind(stop)
    .fetch_optional(&mut *connection)
    .await
    .map_err(explain)?;
    sqlx::query("select backroom.publish_change()").execute(connection).await.map_err(explain)?;
    match changed {
        None => Err(Error::not_found("no live node has that name: `backroom node list` shows them")),
        Some((true, _)) if !stop => Err(Error::new(
            ErrorKind::Conflict,
            format!("\"{name}\" is stopped on all nodes: start it without naming one"),
        )),
        Some((stopped, stopped_on)) => Ok(Stopped { stopped, stopped_on }),
    }
}

pub async fn list_nodes(connection: &mut PgConnection, request: &ListNodes) -> Result<Page<LiveNode>> {
    let query = sqlx::query_scalar(
        "select to_json(node) from (
             select *, (select coalesce(sum(busy_threads), 0) from backroom.leases where node_id = id) as busy_threads
             from backroom.nodes where expires_at > now() and id > $1 order by id limit $2
         ) node",
    );
    let query = query.bind(paging::number(request.cursor.as_deref())?.unwrap_or(0));
    paging::fetch(connection, query, request.limit, |node: &LiveNode| node.id.to_string()).await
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
