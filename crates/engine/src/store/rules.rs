//! Checking rules, and reading those that are stored.

use std::collections::HashMap;

use backroom_calendar::Timetable;
use backroom_model::operations::{ExportRules, ListActivities, ListRuleNames, ListedActivity};
use backroom_model::{
    ActivityRule, CaseTypeRule, Error, JobSchedulerRule, Page, QueueProcessorRule, Result, RuleKind, Rules,
    SettingRule, check_name,
};
use serde_json::Value;
use sqlx::PgConnection;
use sqlx::types::Json;

use crate::activity::Activity;
use crate::explain;
use crate::watch::Watch;

pub(crate) fn check_setting(name: &str, rule: &SettingRule) -> Result<()> {
    check_name(name)?;
    check_value(&format!("the value of setting \"{name}\""), &rule.value)
}

/// It must be possible to write it in a rules file.
pub(super) fn check_value(what: &str, value: &Value) -> Result<()> {
    let is_fit = toml::Value::try_from(value).is_ok() && !value.to_string().contains("$__toml_private");
    let cure = "must be text, a number, true or false, or lists and tables of those. Put a date in quotes";
    is_fit.then_some(()).ok_or_else(|| Error::invalid(format!("{what} {cure}")))
}

pub(crate) fn check_job_scheduler(name: &str, rule: &JobSchedulerRule) -> Result<()> {
    check_name(name)?;
    check_scheduler_keys(rule).map_err(|error| error.at(format!("job scheduler \"{name}\"")))
}

pub(super) fn check_scheduler_keys(rule: &JobSchedulerRule) -> Result<()> {
    Timetable::checked(&rule.schedule)?;
    check_value("parameters", &Value::Object(rule.parameters.clone()))?;
    let problem = if rule.activity.is_empty() {
        "it needs an activity = \"NAME\""
    } else if rule.timeout.is_some_and(|timeout| timeout.0.is_zero()) {
        "timeout must be more than zero"
    } else if matches!(rule.access_group.as_deref(), Some("" | "none")) {
        "access_group must name a database role"
    } else {
        return check_name(&rule.node_type);
    };
    Err(Error::invalid(problem))
}

pub(crate) fn check_activity(name: &str, rule: &ActivityRule) -> Result<()> {
    check_name(name)?;
    Activity::check(rule).map_err(|error| error.at(format!("activity \"{name}\"")))
}

pub(crate) fn check_queue_processor(name: &str, rule: &QueueProcessorRule) -> Result<()> {
    check_name(name)?;
    if [CaseTypeRule::PROCESSOR, CaseTypeRule::TIMERS].contains(&name) {
        return Err(Error::invalid(format!(
            "\"{name}\" is the name of a built-in processor, which only an override changes"
        )));
    }
    let is_standard = name == QueueProcessorRule::STANDARD;
    if is_standard && !rule.activity.is_empty() {
        return Err(Error::invalid("the standard processor takes no activity: each of its items names one"));
    }
    if !is_standard && rule.activity.is_empty() {
        return Err(Error::invalid(format!("queue processor \"{name}\" needs an activity = \"NAME\"")));
    }
    // To PostgreSQL, the role "none" is Backroom's own.
    if rule.access_groups.iter().chain(&rule.access_group).any(|group| matches!(group.as_str(), "" | "none"))
    {
        return Err(Error::invalid(format!("each access group of \"{name}\" must name a database role")));
    }
    check_name(&rule.node_type)
}

/// ` Did you mean "x"?` for the nearest valid name, if its likeness (0 to 1) is at least `least`.
pub(crate) fn suggestion<'a>(
    wrong: &str,
    valid: impl Iterator<Item = &'a str>,
    least: f64,
) -> Option<String> {
    let wrong = backroom_model::text::cut(wrong, 100).to_lowercase();
    valid
        .map(|name| (strsim::jaro_winkler(&wrong, &name.to_lowercase()), name))
        .filter(|(likeness, _)| *likeness >= least)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, name)| format!(" Did you mean \"{name}\"?"))
}

/// Every change to a rule updates this row, so taking it first rules out deadlocks.
pub(crate) async fn lock(connection: &mut PgConnection) -> Result<()> {
    sqlx::query("select from backroom.installation for update")
        .execute(connection)
        .await
        .map(drop)
        .map_err(explain)
}

/// Has the nodes read the rules again, once this has committed.
pub async fn publish(connection: &mut PgConnection) -> Result<()> {
    sqlx::query("select backroom.publish_change()").execute(connection).await.map(drop).map_err(explain)
}

pub async fn check_exists(connection: &mut PgConnection, kind: RuleKind, name: &str) -> Result<()> {
    let query = sqlx::query("select from backroom.rules where kind = $1 and name = $2 and not dropped");
    match query.bind(kind.as_str()).bind(name).fetch_optional(&mut *connection).await.map_err(explain)? {
        Some(_) => Ok(()),
        None => Err(unknown(connection, kind, name).await),
    }
}

pub async fn list_activities(
    connection: &mut PgConnection,
    request: &ListActivities,
) -> Result<Page<ListedActivity>> {
    let query = sqlx::query_scalar(
        "select json_build_object(
             'name', name, 'description', in_force -> 'description', 'allow_by_name', in_force ? 'allow_by_name',
             'kind', (select kind from unnest('{sql, http, email, command, rust}'::text[]) kind where in_force -> kind <> 'null')
         )
         from backroom.rules rule where rule.kind = 'activity' and not dropped and rule_set is distinct from 'backroom'
             and name > coalesce($1, '') order by name limit $2",
    );
    super::paging::fetch(connection, query.bind(&request.cursor), request.limit, |listed: &ListedActivity| {
        listed.name.clone()
    })
    .await
}

pub async fn list_names(connection: &mut PgConnection, request: &ListRuleNames) -> Result<Page<String>> {
    let query = sqlx::query_scalar(
        "select to_json(kind || '/' || name) from backroom.rules
         where kind = any ($1) and not dropped and ($2::text is null or (array_position($1, kind), name) > (array_position($1, split_part($2, '/', 1)), split_part($2, '/', 2)))
         order by array_position($1, kind), name limit $3",
    );
    super::paging::fetch(
        connection,
        query.bind(RuleKind::WATCHABLE.map(RuleKind::as_str)).bind(&request.cursor),
        request.limit,
        String::clone,
    )
    .await
}

/// The error for a name that no rule of this kind has.
pub async fn unknown(connection: &mut PgConnection, kind: RuleKind, name: &str) -> Error {
    let query = sqlx::query_scalar("select name from backroom.rules where kind = $1 and not dropped")
        .bind(kind.as_str());
    let names: Vec<String> = query.fetch_all(connection).await.unwrap_or_default();
    let cure = suggestion(name, names.iter().map(String::as_str), 0.8)
        .unwrap_or_else(|| " Declare it in a rules file and run `backroom apply FILE`.".to_owned());
    Error::not_found(format!("there is no {kind} named \"{name}\".{cure}"))
}

pub async fn export(connection: &mut PgConnection, request: &ExportRules) -> Result<Rules> {
    let Json(rules): Json<Rules> = sqlx::query_scalar(
        "select coalesce(jsonb_object_agg(kind, rules), '{}') from (
             select kind, jsonb_object_agg(name, declared) as rules from backroom.rules
             where not dropped and rule_set is distinct from 'backroom' and ($1::text is null or rule_set = $1) group by kind
         ) kinds",
    )
    .bind(&request.rule_set)
    .fetch_one(connection)
    .await
    .map_err(explain)?;
    match &request.rule_set {
        Some(set) if rules == Rules::default() => {
            Err(Error::not_found(format!("no rule is in the set \"{set}\"")))
        }
        set => Ok(Rules { rule_set: set.clone(), ..rules }),
    }
}

/// A queue processor's rule as it is in force.
#[derive(sqlx::FromRow)]
pub(crate) struct InForce {
    pub id: i32,
    pub name: String,
    pub rule: Value,
    /// It is dropped or stopped on this node, or the node is drained.
    pub is_halted: bool,
    pub watch: Option<Json<std::sync::Arc<Watch>>>,
}

pub(crate) async fn in_force(connection: &mut PgConnection, node_name: &str) -> sqlx::Result<Vec<InForce>> {
    sqlx::query_as(
        "select processor.id, processor.name, rule.in_force as rule,
             rule.dropped or flow.stopped or $1 = any (flow.stopped_on) or $1 in (table backroom.drained_nodes) as is_halted,
             backroom.watch_of(rule.kind, rule.name) as watch
         from backroom.processors processor
         join backroom.data_flows flow on flow.processor_id = processor.id
         join backroom.rules rule on rule.kind = 'queue_processor' and rule.name = processor.name",
    )
    .bind(node_name)
    .fetch_all(connection)
    .await
}

pub(crate) async fn settings(connection: &mut PgConnection) -> sqlx::Result<HashMap<String, Value>> {
    sqlx::query_as("select name, value from backroom.settings")
        .fetch_all(connection)
        .await
        .map(HashMap::from_iter)
}

pub(crate) async fn activities(connection: &mut PgConnection) -> sqlx::Result<HashMap<String, Value>> {
    let statement = "select name, in_force from backroom.rules where kind = 'activity' and not dropped";
    sqlx::query_as(statement).fetch_all(connection).await.map(HashMap::from_iter)
}

pub(crate) async fn may_be_named(
    connection: &mut PgConnection,
    activity: &str,
    is_by_rule: bool,
) -> sqlx::Result<bool> {
    let statement = "select from backroom.rules where kind = 'activity' and name = $1 and not dropped and ($2 or in_force ? 'allow_by_name')";
    Ok(sqlx::query(statement).bind(activity).bind(is_by_rule).fetch_optional(connection).await?.is_some())
}
