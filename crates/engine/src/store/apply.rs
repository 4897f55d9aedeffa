//! Applying declared rules: what would change, whether it may, and writing it.

use std::collections::{BTreeMap, BTreeSet};

use backroom_calendar::Timetable;
use backroom_model::operations::ApplyMode;
use backroom_model::{Action, Error, ErrorKind, KeyChange, Result, RuleChange, RuleKind, Rules, check_name};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};
use sqlx::PgConnection;
use sqlx::types::Json;

use super::case_rules::{self, check_calendar, check_case_type, check_sla};
use super::listener_rules::{check_listener, check_mailboxes};
use super::rules::{
    self, check_activity, check_job_scheduler, check_queue_processor, check_setting, suggestion,
};
use crate::explain;

type Keys = Map<String, Value>;
type ByName<T> = BTreeMap<(RuleKind, String), T>;

#[derive(Deserialize)]
struct Stored {
    kind: RuleKind,
    name: String,
    rule_set: Option<String>,
    declared: Keys,
    r#override: Keys,
}

/// The caller's transaction makes it all or nothing.
pub async fn apply(connection: &mut PgConnection, rules: &Rules, mode: ApplyMode) -> Result<Vec<RuleChange>> {
    let (set, given) = (rules.rule_set.as_deref(), checked(rules)?);
    rules::lock(connection).await?;
    let stored = stored(connection).await?;
    if mode != ApplyMode::DryRun && !is_new(connection, rules).await? && mode == ApplyMode::StartUp {
        if changes(set, &given, &stored).map_or(true, |changes| !changes.is_empty()) {
            tracing::warn!(
                "this node's rules have been replaced by newer ones, which stay. `backroom apply` goes back to these"
            );
        }
        return Ok(Vec::new());
    }
    let changes = changes(set, &given, &stored)?;
    check_references(&given, &stored, &changes)?;
    if mode != ApplyMode::DryRun {
        write(connection, set, &given).await.map_err(explain)?;
    }
    Ok(changes)
}

/// One of these rules that is declared already, if any is.
pub(super) async fn first_existing(
    connection: &mut PgConnection,
    rules: &Rules,
) -> Result<Option<(RuleKind, String)>> {
    let stored = stored(connection).await?;
    Ok(checked(rules)?.into_keys().rfind(|id| stored.contains_key(id)))
}

fn checked(rules: &Rules) -> Result<ByName<Keys>> {
    fn add<Rule: Serialize + DeserializeOwned>(
        all: &mut ByName<Keys>,
        kind: RuleKind,
        rules: &BTreeMap<String, Rule>,
        check: fn(&str, &Rule) -> Result<()>,
    ) -> Result<()> {
        for (name, rule) in rules {
            check(name, rule)?;
            let value = serde_json::to_value(rule).map_err(Error::internal)?;
            // A rule that was built in Rust has not yet been through the checks of deserializing.
            Rule::deserialize(&value)
                .map_err(|cause| Error::invalid(format!("{kind} \"{name}\": {cause}")))?;
            all.insert((kind, name.clone()), Keys::deserialize(value).map_err(Error::internal)?);
        }
        Ok(())
    }
    rules.rule_set.as_deref().map_or(Ok(()), check_name)?;
    if rules.rule_set.as_deref() == Some(Rules::OWN_SET) {
        return Err(Error::invalid(format!(
            "the rule set \"{}\" has the built-in rules: choose another name",
            Rules::OWN_SET
        )));
    }
    if let Some(name) = rules.clone().take_commands().keys().next() {
        return Err(Error::invalid(format!(
            "activity \"{name}\" is a command, which only a rules file on a node can define"
        )));
    }
    let mut all = ByName::new();
    add(&mut all, RuleKind::Setting, &rules.setting, check_setting)?;
    add(&mut all, RuleKind::Activity, &rules.activity, check_activity)?;
    add(&mut all, RuleKind::QueueProcessor, &rules.queue_processor, check_queue_processor)?;
    add(&mut all, RuleKind::JobScheduler, &rules.job_scheduler, check_job_scheduler)?;
    add(&mut all, RuleKind::Listener, &rules.listener, check_listener)?;
    add(&mut all, RuleKind::Calendar, &rules.calendar, check_calendar)?;
    add(&mut all, RuleKind::Sla, &rules.sla, check_sla)?;
    add(&mut all, RuleKind::CaseType, &rules.case_type, check_case_type)?;
    for (name, rule) in &rules.case_type {
        all.entry((RuleKind::CaseType, name.clone()))
            .or_default()
            .insert("prefix".to_owned(), case_rules::prefix_of(name, rule).into());
        if let Some(listener) = case_rules::listener_of(name, rule) {
            // An export has both.
            if rules.listener.get(name).is_some_and(|declared| *declared != listener) {
                return Err(Error::invalid(format!(
                    "the mailbox of case type \"{name}\" is the listener of that name, and another is declared"
                )));
            }
            add(&mut all, RuleKind::Listener, &[(name.clone(), listener)].into(), check_listener)?;
        }
    }
    for (name, rule) in &rules.job_scheduler {
        // In one spelling, so that another spelling is no change of schedule.
        let schedule = json!(Timetable::new(&rule.schedule)?.schedule());
        all.entry((RuleKind::JobScheduler, name.clone()))
            .or_default()
            .insert("schedule".to_owned(), schedule);
    }
    Ok(all)
}

async fn stored(connection: &mut PgConnection) -> Result<ByName<Stored>> {
    let query = sqlx::query_scalar("select to_json(rule) from backroom.rules rule where not dropped");
    let rules: Vec<Json<Stored>> = query.fetch_all(connection).await.map_err(explain)?;
    Ok(rules.into_iter().map(|Json(rule)| ((rule.kind, rule.name.clone()), rule)).collect())
}

/// Remembers these rules. Returns whether they have never been applied before.
async fn is_new(connection: &mut PgConnection, rules: &Rules) -> Result<bool> {
    let fingerprint = Sha256::digest(serde_json::to_vec(rules).map_err(Error::internal)?).to_vec();
    let query = sqlx::query("insert into backroom.applied_rules values ($1) on conflict do nothing")
        .bind(fingerprint);
    Ok(query.execute(connection).await.map_err(explain)?.rows_affected() > 0)
}

fn changes(set: Option<&str>, given: &ByName<Keys>, stored: &ByName<Stored>) -> Result<Vec<RuleChange>> {
    let mut changes = Vec::new();
    let mut note = |(kind, name): &(RuleKind, String), action, keys| {
        changes.push(RuleChange { kind: *kind, name: name.clone(), action, keys });
    };
    for (id, declared) in given {
        let Some(old) = stored.get(id) else {
            note(id, Action::Create, Vec::new());
            continue;
        };
        let mut keys = differences(old, declared);
        if let (None, Some(set)) = (&old.rule_set, set) {
            keys.push(KeyChange {
                key: "rule_set".to_owned(),
                from: Value::Null,
                to: set.into(),
                masked_by: None,
            });
        }
        match old.rule_set.as_deref() {
            // Repeating a rule as it stands is harmless, and lets an export of all sets be applied.
            Some(owner) if set != Some(owner) && (set.is_some() || !keys.is_empty()) => {
                let cure = "change it in that set's file, or drop it there first";
                let message = format!("{} \"{}\" belongs to the rule set \"{owner}\": {cure}", id.0, id.1);
                return Err(Error::new(ErrorKind::Conflict, message));
            }
            _ if !keys.is_empty() => note(id, Action::Change, keys),
            _ => {}
        }
    }
    let is_dropped = |(id, old): &(&_, &Stored)| {
        set.is_some() && old.rule_set.as_deref() == set && !given.contains_key(id) && !is_standard(id)
    };
    stored.iter().filter(is_dropped).for_each(|(id, _)| note(id, Action::Drop, Vec::new()));
    Ok(changes)
}

/// It cannot be dropped. A set that leaves it out lets go of it as it stands.
pub(super) fn is_standard((kind, name): &(RuleKind, String)) -> bool {
    *kind == RuleKind::QueueProcessor && name == backroom_model::QueueProcessorRule::STANDARD
}

fn differences(old: &Stored, declared: &Keys) -> Vec<KeyChange> {
    let change = |key: &String| {
        let [from, to] = [&old.declared, declared].map(|keys| keys.get(key).cloned().unwrap_or_default());
        let masked_by = old.r#override.get(key).filter(|value| **value != to).cloned();
        (from != to).then(|| KeyChange { key: key.clone(), from, to, masked_by })
    };
    old.declared
        .keys()
        .chain(declared.keys())
        .collect::<BTreeSet<_>>()
        .into_iter()
        .filter_map(change)
        .collect()
}

/// The other rules that a rule names.
fn references(kind: RuleKind, rule: &Keys) -> Result<Vec<(RuleKind, String)>> {
    let keys = [
        ("activity", RuleKind::Activity),
        ("before_file", RuleKind::Activity),
        ("after_file", RuleKind::Activity),
        ("queue_processor", RuleKind::QueueProcessor),
        ("case_type", RuleKind::CaseType),
    ];
    Ok(match kind {
        RuleKind::CaseType => case_rules::references_of_type(&typed(rule)?),
        RuleKind::Sla => case_rules::references_of_sla(&typed(rule)?),
        _ => keys
            .into_iter()
            .filter_map(|(key, kind)| Some((kind, rule.get(key)?.as_str()?.to_owned())))
            .collect(),
    })
}

fn typed<Rule: DeserializeOwned>(keys: &Keys) -> Result<Rule> {
    Rule::deserialize(keys).map_err(Error::internal)
}

fn all_of<Rule: DeserializeOwned>(
    kind: RuleKind,
    rules: &BTreeMap<&(RuleKind, String), &Keys>,
) -> Result<BTreeMap<String, Rule>> {
    rules.iter().filter(|(id, _)| id.0 == kind).map(|(id, keys)| Ok((id.1.clone(), typed(keys)?))).collect()
}

/// Every rule that is left must name only rules that are left.
fn check_references(given: &ByName<Keys>, stored: &ByName<Stored>, changes: &[RuleChange]) -> Result<()> {
    let mut left: BTreeMap<_, _> =
        stored.iter().map(|(id, rule)| (id, &rule.declared)).chain(given).collect();
    for dropped in changes.iter().filter(|change| change.action == Action::Drop) {
        left.remove(&(dropped.kind, dropped.name.clone()));
    }
    for ((kind, name), rule) in &left {
        if let Some((other, named)) =
            references(*kind, rule)?.into_iter().find(|named| !left.contains_key(named))
        {
            let known = left.keys().filter(|id| id.0 == other).map(|id| &*id.1);
            let cure = suggestion(&named, known, 0.8)
                .unwrap_or_else(|| format!(" Declare it as [{}.\"{named}\"].", other.as_str()));
            let cause = format!("{kind} \"{name}\" names the {other} \"{named}\", which does not exist.");
            return Err(Error::invalid(cause + &cure));
        }
    }
    let (types, slas) = (all_of(RuleKind::CaseType, &left)?, all_of(RuleKind::Sla, &left)?);
    case_rules::check_together(&types, &slas, &all_of(RuleKind::Calendar, &left)?)
        .map_err(|(_, error)| error)?;
    let in_force = |(id, declared): (&&(RuleKind, String), &&Keys)| {
        let overrides = stored.get(id).into_iter().flat_map(|rule| &rule.r#override);
        (
            id.1.clone(),
            declared.iter().chain(overrides).map(|(key, value)| (key.clone(), value.clone())).collect(),
        )
    };
    check_mailboxes(left.iter().filter(|(id, _)| id.0 == RuleKind::Listener).map(in_force))
}

async fn write(connection: &mut PgConnection, set: Option<&str>, given: &ByName<Keys>) -> sqlx::Result<()> {
    let rows = given
        .iter()
        .map(|((kind, name), declared)| json!({ "kind": kind, "name": name, "declared": declared }));
    let statement = "with given as (
             select * from jsonb_to_recordset($2) as given (kind text, name text, declared jsonb)
         ), dropped as (
             update backroom.rules set dropped = (kind, name) <> ('queue_processor', 'standard'), rule_set = null
             where rule_set = $1 and (kind, name) not in (select kind, name from given)
         )
         insert into backroom.rules as rule (kind, name, rule_set, declared) select kind, name, $1, declared from given
         on conflict (kind, name) do update
         set declared = excluded.declared, rule_set = coalesce($1, rule.rule_set), dropped = false,
            is_incidental = false,
             override = case when rule.dropped then '{}' else rule.override end,
             notes = case when rule.dropped then '{}' else rule.notes end
         where rule.declared <> excluded.declared or rule.dropped or rule.rule_set is null and $1 is not null";
    sqlx::query(statement).bind(set).bind(Value::from_iter(rows)).execute(connection).await.map(drop)
}
