//! Creating and dropping one rule, without a file.

use std::collections::BTreeMap;

use backroom_model::operations::{ApplyMode, Done};
use backroom_model::{ActivityRule, Error, ErrorKind, Result, RuleKind, Rules};
use sqlx::PgConnection;

use super::apply::{apply, first_existing, is_standard};
use super::rules;
use crate::explain;

/// The activity that a new rule brings along, if it has `sql` or `http`. It takes the rule's name unless that gives one.
pub(super) fn own_activity(
    rule: &str,
    activity: &mut String,
    sql: Option<String>,
    http: Option<String>,
) -> BTreeMap<String, ActivityRule> {
    if sql.is_none() && http.is_none() {
        return BTreeMap::new();
    }
    if activity.is_empty() {
        rule.clone_into(activity);
    }
    [(activity.clone(), ActivityRule { sql, http, ..Default::default() })].into()
}

/// Drops a rule that is in no set.
pub async fn drop_rule(connection: &mut PgConnection, kind: RuleKind, name: &str) -> Result<Done> {
    rules::lock(connection).await?;
    let query = sqlx::query_scalar("select rule_set from backroom.rules where kind = $1 and name = $2")
        .bind(kind.as_str())
        .bind(name);
    let problem = match query.fetch_optional(&mut *connection).await.map_err(explain)? {
        None => return Err(rules::unknown(connection, kind, name).await),
        Some(_) if is_standard(&(kind, name.to_owned())) => {
            "the standard processor cannot be dropped".to_owned()
        }
        Some(Some::<String>(set)) => {
            format!("\"{name}\" belongs to the rule set \"{set}\": take it out of that set's file")
        }
        Some(None) => {
            let query = sqlx::query("update backroom.rules set dropped = true where kind = $1 and name = $2");
            query.bind(kind.as_str()).bind(name).execute(&mut *connection).await.map_err(explain)?;
            return drop_unused(connection).await;
        }
    };
    Err(Error::new(ErrorKind::Conflict, problem))
}

/// Applies rules that must all be new.
pub async fn create(connection: &mut PgConnection, rules: &Rules) -> Result<()> {
    rules::lock(connection).await?;
    if let Some((kind, name)) = first_existing(connection, rules).await? {
        return Err(Error::new(
            ErrorKind::Conflict,
            format!("{kind} \"{name}\" exists: choose another name"),
        ));
    }
    apply(connection, rules, ApplyMode::Apply).await?;
    let query = sqlx::query(
        "update backroom.rules set is_incidental = true where kind = 'activity' and name = any ($1)",
    );
    query.bind(rules.activity.keys().collect::<Vec<_>>()).execute(connection).await.map(drop).map_err(explain)
}

/// Drops the activities that [`create`] made and that nothing names now, so that their names can be used again.
pub(super) async fn drop_unused(connection: &mut PgConnection) -> Result<Done> {
    let statement = "update backroom.rules activity set dropped = true
        where is_incidental and not dropped and name not in (select activity from backroom.alert_channels)
            and not exists (select from backroom.rules where not dropped and activity.name in (declared ->> 'activity', declared ->> 'before_file', declared ->> 'after_file'))
            and not exists (
                select from backroom.rules where kind in ('case_type', 'sla')
                    and jsonb_path_exists(declared, '$.**.activity ? (@ == $name)', jsonb_build_object('name', activity.name))
            )";
    sqlx::query(statement).execute(connection).await.map(|_| Done {}).map_err(explain)
}
