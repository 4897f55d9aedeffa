//! Listing and draining nodes, and the overview of the whole cluster.

use backroom_model::operations::{Done, ListNodes, ListQueueProcessors};
use backroom_model::{BulkAction, Error, NodeStatus, Overview, Page, Result};
use sqlx::PgConnection;
use sqlx::types::Json;

use super::{alerts, paging, processors, rules};
use crate::explain;

pub async fn list(connection: &mut PgConnection, request: &ListNodes) -> Result<Page<NodeStatus>> {
    let query = sqlx::query_scalar(
        "select to_json(node) from (
             select name, node_types, version, started_at as since, coalesce(busy_threads, 0) as busy_threads,
                 coalesce(threads, 0) as threads, report.at as reported_at, coalesce(loops, '[]') as loops,
                 case when expires_at < now() then 'lost' when name not in (select name from backroom.drained_nodes) then 'working'
                     when leases > 0 or exists (select from backroom.runs where status = 'running' and node_id = node.id) then 'draining' else 'drained' end as state,
                 array(select to_json(item) from backroom.running_items item where item.node_id = node.id order by started_at limit 20) as running,
                 array(
                     select json_build_object('processor', scheduler.name, 'id', run.id, 'node', run.node, 'started_at', run.started_at)
                     from backroom.runs run join backroom.schedulers scheduler on scheduler.id = scheduler_id
                     where status = 'running' and run.node_id = node.id order by run.started_at limit 20
                 ) as runs
             from backroom.nodes node
             left join backroom.node_reports report on report.node_id = node.id
             left join (
                 select node_id, sum(busy_threads) as busy_threads, sum(threads) as threads, count(*) as leases
                 from backroom.leases group by node_id
             ) held on held.node_id = node.id
             union all
             select name, node_types, '', lost_at, 0, 0, null, '[]', 'lost', '{}', '{}' from backroom.lost_nodes
             where lost_at > now() - interval '1 day' and name not in (select name from backroom.nodes)
         ) node
         where name > coalesce($1, '') order by name, since limit $2",
    );
    paging::fetch(connection, query.bind(&request.cursor), request.limit, |node: &NodeStatus| {
        node.name.clone()
    })
    .await
}

pub async fn set_drained(connection: &mut PgConnection, name: &str, is_drained: bool) -> Result<Done> {
    let query = sqlx::query_scalar(
        "with known as (select name from backroom.nodes where name = $1 union select name from backroom.drained_nodes where name = $1),
             drained as (insert into backroom.drained_nodes select name from known where $2 on conflict do nothing),
             resumed as (delete from backroom.drained_nodes where name = $1 and not $2)
         select exists (table known)",
    );
    if !query.bind(name).bind(is_drained).fetch_one(&mut *connection).await.map_err(explain)? {
        return Err(unknown());
    }
    rules::publish(connection).await.map(|()| Done {})
}

pub(super) fn unknown() -> Error {
    Error::not_found("no live node has that name: `backroom node list` shows them")
}

pub async fn overview(connection: &mut PgConnection) -> Result<Overview> {
    let query = sqlx::query_as(
        "select array[
                 (select count(*) from backroom.nodes where expires_at > now()),
                 (select count(*) from backroom.traces where ended_by is null and ends_at > now()),
                 (select count(*) from backroom.schedulers where not dropped),
                 (select count(*) from backroom.schedulers where failures > 0 and schedule is not null),
                 listeners, troubled, open_cases, late_clocks
             ],
             to_json(array(
                 select shown from backroom.shown_bulk_actions where ended_at is null or ended_at > now() - interval '10 minutes'
                 order by ended_at is not null, id desc limit 20
             ))
         from (
             select count(*), count(*) filter (where state in ('failing', 'no_node') or set_aside > 0) from backroom.listener_states
         ) counted (listeners, troubled), (
             select coalesce(sum(count) filter (where kind = 'case'), 0)::bigint, coalesce(sum(count) filter (where kind = 'clock'), 0)::bigint
             from backroom.current_tallies where kind in ('case', 'clock') and part in ('open', 'late')
         ) tallied (open_cases, late_clocks)",
    );
    let (counts, Json(bulk_actions)): ([i64; 8], Json<Vec<BulkAction>>) =
        query.fetch_one(&mut *connection).await.map_err(explain)?;
    let [
        nodes,
        running_traces,
        job_schedulers,
        failing_schedulers,
        listeners,
        troubled_listeners,
        open_cases,
        late_clocks,
    ] = counts.map(i64::unsigned_abs);
    let (alerts, open_alerts) = alerts::gravest(connection, 100).await.map_err(explain)?;
    let queue_processors =
        processors::list(connection, &ListQueueProcessors { cursor: None, limit: Some(1000) }).await?;
    Ok(Overview {
        queue_processors,
        alerts,
        open_alerts,
        bulk_actions,
        nodes,
        job_schedulers,
        failing_schedulers,
        listeners,
        troubled_listeners,
        open_cases,
        late_clocks,
        running_traces,
    })
}
