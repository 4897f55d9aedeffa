//! Operators' changes on top of declared rules, and the settings that exist to be changed.

use backroom_calendar::Timetable;
use backroom_model::operations::{Enabled, ListSettings, Overrides, SetSetting};
use backroom_model::{
    Error, JobSchedulerRule, ListenerRule, Override, Page, QueueProcessorRule, Result, RuleKind, Schedule,
    Setting, SettingRule, Span,
};
use serde_json::{Map, Value, json};
use sqlx::PgConnection;
use sqlx::types::Json;
use std::time::Duration;

use super::{paging, rules};
use crate::explain;
use crate::rules_file::reword;

/// These decide what runs, with whose rights, and where a secret is sent, which is an administrator's to say.
const DECLARED_ONLY: [&str; 11] = [
    "activity",
    "access_group",
    "access_groups",
    "before_file",
    "after_file",
    "kind",
    "server",
    "ca_certificate",
    "user",
    "password",
    "oauth2",
];

/// Why an override is made, and for how long.
pub type Note<'a> = (&'a Option<String>, Option<Span>);

pub async fn override_rule(
    connection: &mut PgConnection,
    kind: RuleKind,
    name: &str,
    values: &Map<String, Value>,
    (reason, expires_in): Note<'_>,
) -> Result<Overrides> {
    if let Some(key) = DECLARED_ONLY.into_iter().find(|key| values.contains_key(*key)) {
        return Err(Error::invalid(format!("{key} cannot be overridden: change it in the rules file")));
    }
    let checked = values
        .iter()
        .map(|(key, value)| Ok((key.clone(), checked(kind, key, value)?)))
        .collect::<Result<_>>()?;
    change(connection, kind, name, Some(&[]), checked, reason.as_deref(), expires_in).await
}

/// A value is read as a file's would be, and stored as a file's is, so that "60s" equals "1m".
fn checked(kind: RuleKind, key: &str, value: &Value) -> Result<Value> {
    let (alone, unfit) = (json!({ key: value }), |cause: serde_json::Error| {
        Error::invalid(reword(&cause.to_string(), Some(key)))
    });
    let mut rule = if kind == RuleKind::Listener {
        serde_json::from_value::<ListenerRule>(alone).map_err(unfit)?.all_keys().into()
    } else if kind == RuleKind::JobScheduler {
        let mut rule =
            JobSchedulerRule { activity: "any".to_owned(), ..serde_json::from_value(alone).map_err(unfit)? };
        rule.schedule = if key == "schedule" {
            Timetable::checked(&rule.schedule)?.schedule().clone()
        } else {
            Schedule::every(Duration::from_secs(1))
        };
        rules::check_scheduler_keys(&rule).map(|()| json!(rule))?
    } else {
        let rule: QueueProcessorRule = serde_json::from_value(alone).map_err(unfit)?;
        backroom_model::check_name(&rule.node_type).map(|()| json!(rule))?
    };
    Ok(rule[key].take())
}

pub async fn set_enabled(
    connection: &mut PgConnection,
    kind: RuleKind,
    name: &str,
    enabled: bool,
    note: Note<'_>,
) -> Result<Enabled> {
    let values = Map::from_iter([("enabled".to_owned(), enabled.into())]);
    override_rule(connection, kind, name, &values, note).await.map(|_| Enabled { enabled })
}

pub async fn set_setting(connection: &mut PgConnection, request: &SetSetting) -> Result<Overrides> {
    let SetSetting { name, value, reason, expires_in } = request;
    rules::check_setting(name, &SettingRule { value: value.clone(), description: None, group: None })?;
    // Activities were written for the declared type.
    let query = sqlx::query_scalar(
        "select jsonb_typeof(declared -> 'value') from backroom.rules
         where kind = 'setting' and name = $1 and not dropped and jsonb_typeof(declared -> 'value') <> jsonb_typeof($2)",
    );
    if let Some::<String>(kind) =
        query.bind(name).bind(value).fetch_optional(&mut *connection).await.map_err(explain)?
    {
        return Err(Error::invalid(format!(
            "setting \"{name}\" is declared as a JSON {kind}, and {value} is not one"
        )));
    }
    let values = Map::from_iter([("value".to_owned(), value.clone())]);
    change(connection, RuleKind::Setting, name, Some(&[]), values, reason.as_deref(), *expires_in).await
}

/// Ends the overrides of these `keys`, or all.
pub async fn reset(
    connection: &mut PgConnection,
    kind: RuleKind,
    name: &str,
    keys: Option<&[String]>,
) -> Result<Overrides> {
    let known = match kind {
        RuleKind::Listener => ListenerRule::default().all_keys().into(),
        RuleKind::JobScheduler => json!(JobSchedulerRule::default()),
        _ => json!(QueueProcessorRule::default()),
    };
    if let Some(key) = keys.into_iter().flatten().find(|key| known.get(key).is_none()) {
        let names = known.as_object().into_iter().flat_map(Map::keys).map(String::as_str);
        return Err(Error::invalid(format!(
            "unknown key \"{key}\".{}",
            rules::suggestion(key, names, 0.0).unwrap_or_default()
        )));
    }
    change(connection, kind, name, keys, Map::new(), None, None).await
}

/// Ends the overrides of `reset`, then sets `values`. One that equals the declared value is not kept.
async fn change(
    connection: &mut PgConnection,
    kind: RuleKind,
    name: &str,
    reset: Option<&[String]>,
    values: Map<String, Value>,
    reason: Option<&str>,
    expires_in: Option<Span>,
) -> Result<Overrides> {
    if reason.is_some_and(|reason| reason.len() > 1000) {
        return Err(Error::invalid("a reason may have at most 1000 bytes"));
    }
    if expires_in.is_some_and(|span| span.0.is_zero()) {
        return Err(Error::invalid("expires_in must be more than zero"));
    }
    rules::lock(connection).await?;
    let overrides: Option<Json<Vec<Override>>> = sqlx::query_scalar(
        "update backroom.rules rule set (override, notes) = (
             select coalesce(jsonb_object_agg(key, value), '{}'), coalesce(jsonb_object_agg(key, note), '{}')
             from (
                 select key, value, rule.notes -> key as note from jsonb_each(rule.override)
                 where key <> all ($3) and not $4 ? key
                 union all
                 select key, value, jsonb_build_object('reason', $5::text, 'expires_at', now() + make_interval(secs => $6))
                 from jsonb_each($4) where value is distinct from rule.declared -> key
             ) kept
         )
         where kind = $1 and name = $2 and not dropped
         returning backroom.overrides_of(rule)",
    )
    .bind(kind.as_str())
    .bind(name)
    .bind(reset)
    .bind(Value::Object(values))
    .bind(reason)
    .bind(expires_in.map(|span| span.0.as_secs_f64()))
    .fetch_optional(&mut *connection)
    .await
    .map_err(explain)?;
    if kind == RuleKind::Listener {
        super::listener_rules::check_in_force(connection, name).await?;
    }
    match overrides {
        Some(Json(overrides)) => Ok(Overrides { overrides }),
        None => Err(rules::unknown(connection, kind, name).await),
    }
}

pub async fn list_settings(connection: &mut PgConnection, request: &ListSettings) -> Result<Page<Setting>> {
    let query = sqlx::query_scalar(
        "select in_force || jsonb_build_object('name', name, 'overrides', backroom.overrides_of(rule))
         from backroom.rules rule where kind = 'setting' and not dropped and name > coalesce($1, '')
         order by name limit $2",
    );
    paging::fetch(connection, query.bind(&request.cursor), request.limit, |setting: &Setting| {
        setting.name.clone()
    })
    .await
}
