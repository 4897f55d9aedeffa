//! Queue processors with their figures, creating them, and switching them off and on.

use backroom_model::operations::{CreateQueueProcessor, GetQueueProcessor, ListQueueProcessors, Stopped};
use backroom_model::{Error, ErrorKind, Page, QueueProcessor, Result, RuleKind, Rules};
use sqlx::PgConnection;

use super::{nodes, paging, rules, single_rules};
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
    rules::publish(connection).await?;
    match changed {
        None => Err(nodes::unknown()),
        Some((true, _)) if !stop => Err(Error::new(
            ErrorKind::Conflict,
            format!("\"{name}\" is stopped on all nodes: start it without naming one"),
        )),
        Some((stopped, stopped_on)) => Ok(Stopped { stopped, stopped_on }),
    }
}

pub async fn create(connection: &mut PgConnection, request: &CreateQueueProcessor) -> Result<QueueProcessor> {
    let CreateQueueProcessor { name, mut rule, sql, http } = request.clone();
    let activity = single_rules::own_activity(&name, &mut rule.activity, sql, http);
    single_rules::create(
        connection,
        &Rules { activity, queue_processor: [(name.clone(), rule)].into(), ..Rules::default() },
    )
    .await?;
    get(connection, &GetQueueProcessor { processor: name }).await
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
