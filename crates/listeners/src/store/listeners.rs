//! Listeners, as operators see and steer them.

use backroom_engine::explain;
use backroom_engine::store::apply::apply;
use backroom_engine::store::charts::Periods;
use backroom_engine::store::{paging, rules, single_rules};
use backroom_model::operations::{
    ApplyMode, CreateListener, Done, EditListener, GetListenerChart, ListListeners,
};
use backroom_model::{
    Chart, Error, ErrorKind, Listener, ListenerKind, ListenerRule, Page, Result, RuleKind, Rules,
    ServerAddress,
};
use chrono::{DateTime, Utc};
use serde_json::Value;
use sqlx::PgConnection;
use sqlx::types::Json;

/// Its id, and its rule in force.
pub(crate) async fn find(connection: &mut PgConnection, name: &str) -> Result<(i32, ListenerRule)> {
    let query = sqlx::query_as("select id, rule from backroom.listener_states where name = $1");
    match query.bind(name).fetch_optional(&mut *connection).await.map_err(explain)? {
        Some((id, Json(rule))) => Ok((id, rule)),
        None => Err(rules::unknown(connection, RuleKind::Listener, name).await),
    }
}

pub(crate) fn source_of(rule: &ListenerRule) -> String {
    let server = rule.server.as_deref().and_then(|server| server.parse::<ServerAddress>().ok());
    let host = server.map(|server| format!("{}:{}", server.host, server.port)).unwrap_or_default();
    match (rule.kind, &rule.topic) {
        (ListenerKind::File, _) => {
            rule.directory.clone().unwrap_or_default().join(&rule.pattern).display().to_string()
        }
        (ListenerKind::Email, _) => {
            format!("{} of {} at {host}", rule.folder, rule.user.as_deref().unwrap_or_default())
        }
        (_, Some(topic)) => format!("the topic {topic} at {host}"),
        (_, None) => format!("the queue {} at {host}", rule.queue.as_deref().unwrap_or_default()),
    }
}

async fn page(
    connection: &mut PgConnection,
    name: Option<&str>,
    request: &ListListeners,
) -> Result<Page<Listener>> {
    let query = sqlx::query_scalar(
        r#"select to_jsonb(listener) || '{"source": ""}' from backroom.listener_states listener
         where ($1::text is null or name = $1) and name > coalesce($2, '') and not exists (
             select from unnest($3::text[]) word
             where strpos(lower(concat_ws(' ', name, state, rule ->> 'kind', rule ->> 'description', rule ->> 'group')), word) = 0
         )
         order by name limit $4"#,
    );
    let words: Vec<String> = request
        .search
        .iter()
        .flat_map(|search| search.split_whitespace())
        .take(20)
        .map(str::to_lowercase)
        .collect();
    let query = query.bind(name).bind(&request.cursor).bind(words);
    let page =
        paging::fetch(connection, query, request.limit, |listener: &Listener| listener.name.clone()).await?;
    Ok(page.map(|listener| Listener {
        source: ListenerRule::deserialize(&listener.rule).map(|rule| source_of(&rule)).unwrap_or_default(),
        ..listener
    }))
}

pub async fn list(connection: &mut PgConnection, request: &ListListeners) -> Result<Page<Listener>> {
    page(connection, None, request).await
}

pub async fn get(connection: &mut PgConnection, name: &str) -> Result<Listener> {
    match page(connection, Some(name), &ListListeners::default()).await?.items.pop() {
        Some(listener) => Ok(listener),
        None => Err(rules::unknown(connection, RuleKind::Listener, name).await),
    }
}

pub async fn create(
    connection: &mut PgConnection,
    CreateListener { listener, rule }: &CreateListener,
) -> Result<Listener> {
    single_rules::create(
        connection,
        &Rules { listener: [(listener.clone(), rule.clone())].into(), ..Rules::default() },
    )
    .await?;
    get(connection, listener).await
}

pub async fn edit(
    connection: &mut PgConnection,
    EditListener { listener, values }: &EditListener,
) -> Result<Listener> {
    find(connection, listener).await?;
    let query = sqlx::query_scalar(
        "select jsonb_strip_nulls(declared || $2) from backroom.rules where kind = 'listener' and name = $1",
    );
    let keys: Value =
        query.bind(listener).bind(Json(values)).fetch_one(&mut *connection).await.map_err(explain)?;
    let rule = serde_json::from_value(keys).map_err(|cause| Error::invalid(cause.to_string()))?;
    apply(
        connection,
        &Rules { listener: [(listener.clone(), rule)].into(), ..Rules::default() },
        ApplyMode::Apply,
    )
    .await?;
    get(connection, listener).await
}

#[derive(Clone, Copy, PartialEq)]
pub enum Command {
    Start,
    Stop,
    Restart,
    Test,
}

/// Call it in a transaction, or the nodes hear of the change before it is made.
pub async fn command(connection: &mut PgConnection, name: &str, command: Command) -> Result<Done> {
    // A change to a rule takes these locks in the same order.
    rules::publish(connection).await?;
    let Listener { rule, nodes, .. } = get(connection, name).await?;
    let problem = match command {
        Command::Test if nodes.is_empty() => {
            Some(format!("no {} node is up to test it", rule["node_type"].as_str().unwrap_or_default()))
        }
        Command::Start | Command::Restart if rule["enabled"] == false => {
            Some(format!("\"{name}\" is disabled: enable it"))
        }
        _ => None,
    };
    problem.map_or(Ok(()), |problem| Err(Error::new(ErrorKind::Conflict, problem)))?;
    let query = sqlx::query(
        "update backroom.listeners set stopped = coalesce($2, stopped), restarts = restarts + $3::integer,
             switched_at = case when stopped <> $2 then now() else switched_at end,
             test_asked_at = case when $2 is null then clock_timestamp() else test_asked_at end
         where name = $1",
    );
    let query = query
        .bind(name)
        .bind((command != Command::Test).then_some(command == Command::Stop))
        .bind(command == Command::Restart);
    query.execute(connection).await.map(|_| Done {}).map_err(explain)
}

pub async fn chart(connection: &mut PgConnection, request: &GetListenerChart) -> Result<Chart> {
    let ((listener, _), periods) =
        (find(connection, &request.listener).await?, Periods::new(connection, request.range).await?);
    let query = sqlx::query_as(
        "select period, array[arrivals, items, set_aside] from backroom.listener_measurements where listener_id = $1 and step = $2 and period >= $3",
    );
    let rows: Vec<(DateTime<Utc>, [i64; 3])> = query
        .bind(listener)
        .bind(periods.stored_step)
        .bind(periods.from)
        .fetch_all(&mut *connection)
        .await
        .map_err(explain)?;
    let series = periods.sums(["arrivals", "items", "set_aside"], &rows);
    periods.chart(connection, RuleKind::Listener, &request.listener, series).await
}
