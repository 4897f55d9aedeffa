//! Checking and storing rules, and reading those in force.

use std::collections::{BTreeMap, BTreeSet};

use backroom_model::{
    ActivityRule, Error, QueueProcessorRule, Result, RuleChange, RuleKind, Rules, check_name,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use sqlx::PgConnection;

use crate::activity::Activity;
use crate::explain;

pub(crate) fn check_activity(name: &str, rule: &ActivityRule) -> Result<()> {
    check_name(name)?;
    Activity::check(rule).map_err(|error| error.at(format!("activity \"{name}\"")))
}

pub(crate) fn check_queue_processor(name: &str, rule: &QueueProcessorRule) -> Result<()> {
    check_name(name)?;
    if rule.activity.is_empty() {
        return Err(Error::invalid(format!("queue processor \"{name}\" needs an activity = \"NAME\"")));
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

/// Creates or replaces rules. The caller's transaction makes it all or nothing.
pub async fn apply(connection: &mut PgConnection, rules: &Rules) -> Result<Vec<RuleChange>> {
    lock(connection).await?;
    let mut changes = save(connection, RuleKind::Activity, &rules.activity, check_activity).await?;
    let activities = names(connection, RuleKind::Activity).await?;
    for (name, QueueProcessorRule { activity, .. }) in &rules.queue_processor {
        if !activity.is_empty() && !activities.contains(activity) {
            let cure = suggestion(activity, activities.iter().map(String::as_str), 0.8)
                .unwrap_or_else(|| format!(" Declare it as [activity.\"{activity}\"]."));
            let cause = format!(
                "queue processor \"{name}\" names the activity \"{activity}\", which does not exist."
            );
            return Err(Error::invalid(cause + &cure));
        }
    }
    changes.extend(
        save(connection, RuleKind::QueueProcessor, &rules.queue_processor, check_queue_processor).await?,
    );
    Ok(changes)
}

/// Every change to a rule updates this row, so taking it first rules out deadlocks.
async fn lock(connection: &mut PgConnection) -> Result<()> {
    sqlx::query("select from backroom.installation for update")
        .execute(connection)
        .await
        .map(drop)
        .map_err(explain)
}

async fn save<Rule: Serialize + DeserializeOwned>(
    connection: &mut PgConnection,
    kind: RuleKind,
    rules: &BTreeMap<String, Rule>,
    check: fn(&str, &Rule) -> Result<()>,
) -> Result<Vec<RuleChange>> {
    let mut declared = serde_json::Map::new();
    for (name, rule) in rules {
        check(name, rule)?;
        let value = serde_json::to_value(rule).map_err(Error::internal)?;
        // A rule that was built in Rust has not yet been through the checks of deserializing.
        Rule::deserialize(&value).map_err(|cause| Error::invalid(format!("{kind} \"{name}\": {cause}")))?;
        declared.insert(name.clone(), value);
    }
    let existing = names(connection, kind).await?;
    let changed: Vec<String> = sqlx::query_scalar(
        "insert into backroom.rules as rule (kind, name, declared) select $1, key, value from jsonb_each($2)
         on conflict (kind, name) do update set declared = excluded.declared
             where rule.declared <> excluded.declared
         returning name",
    )
    .bind(kind.as_str())
    .bind(Value::Object(declared))
    .fetch_all(connection)
    .await
    .map_err(explain)?;
    Ok(changed
        .into_iter()
        .map(|name| RuleChange { kind, created: !existing.contains(&name), name })
        .collect())
}

pub(crate) async fn names(connection: &mut PgConnection, kind: RuleKind) -> Result<BTreeSet<String>> {
    let query = sqlx::query_scalar("select name from backroom.rules where kind = $1").bind(kind.as_str());
    query.fetch_all(connection).await.map(BTreeSet::from_iter).map_err(explain)
}

/// The activities that are already declared as Rust functions.
pub(crate) async fn rust_activities(connection: &mut PgConnection) -> Result<Vec<String>> {
    sqlx::query_scalar(
        "select name from backroom.rules where kind = 'activity' and declared -> 'rust' = 'true'",
    )
    .fetch_all(connection)
    .await
    .map_err(explain)
}

/// Overrides one key of a rule. An override that equals the declared value is dropped.
pub(crate) async fn set_override(
    connection: &mut PgConnection,
    kind: RuleKind,
    name: &str,
    key: &str,
    value: Value,
) -> Result<()> {
    lock(connection).await?;
    let statement = "update backroom.rules
         set override = case when declared -> $3 = $4 then override - $3 else override || jsonb_build_object($3, $4) end
         where kind = $1 and name = $2";
    let query = sqlx::query(statement).bind(kind.as_str()).bind(name).bind(key).bind(value);
    query.execute(connection).await.map(drop).map_err(explain)
}

/// A queue processor's rule and its activity's, as they are in force.
#[derive(sqlx::FromRow)]
pub(crate) struct InForce {
    pub id: i32,
    pub name: String,
    pub rule: Value,
    pub activity: Value,
}

pub(crate) async fn in_force(connection: &mut PgConnection) -> sqlx::Result<Vec<InForce>> {
    sqlx::query_as(
        "select processor.id, processor.name, rule.in_force as rule, activity.in_force as activity
         from backroom.processors processor
         join backroom.rules rule on rule.kind = 'queue_processor' and rule.name = processor.name
         join backroom.rules activity on activity.kind = 'activity' and activity.name = rule.in_force ->> 'activity'",
    )
    .fetch_all(connection)
    .await
}
