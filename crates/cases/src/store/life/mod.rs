//! The statements that move a case. The caller holds its lock.

mod children;
mod steps;

use backroom_engine::explain;
use backroom_model::{CaseTypeRule, Payload, PayloadPath, Result};
use chrono::{DateTime, Utc};
use serde::de::DeserializeOwned;
use serde_json::Value;
use sqlx::postgres::PgArguments;
use sqlx::query::Query;
use sqlx::types::Json;
use sqlx::{PgConnection, Postgres};

pub(crate) use children::*;
pub(crate) use steps::*;

async fn run(db: &mut PgConnection, query: Query<'_, Postgres, PgArguments>) -> Result<()> {
    query.execute(db).await.map(drop).map_err(explain)
}

/// What a clock times, and what ends together.
#[derive(Clone, Copy)]
pub(crate) enum Level {
    Case,
    Stage,
    Flow(usize),
    Step(usize),
}

impl Level {
    pub fn of(depth: i32, flow: Option<i32>) -> Self {
        let flow = flow.unwrap_or(0) as usize;
        [Self::Case, Self::Stage, Self::Flow(flow), Self::Step(flow)][depth.clamp(0, 3) as usize]
    }

    pub fn depth(self) -> i32 {
        match self {
            Self::Case => 0,
            Self::Stage => 1,
            Self::Flow(_) => 2,
            Self::Step(_) => 3,
        }
    }

    pub fn flow(self) -> Option<usize> {
        if let Self::Flow(flow) | Self::Step(flow) = self { Some(flow) } else { None }
    }
}

pub(crate) struct Locked {
    pub number: i64,
    pub id: String,
    pub stage: Option<String>,
    pub is_resolved: bool,
    pub definition: CaseTypeRule,
    pub now: DateTime<Utc>,
}

pub(crate) async fn insert(
    db: &mut PgConnection,
    kind: &str,
    data: &str,
    parent: Option<&str>,
    by: &str,
) -> Result<String> {
    let query = sqlx::query_scalar("select backroom.insert_case($1, $2::jsonb, $3, $4, false)");
    query.bind(kind).bind(data).bind(parent).bind(by).fetch_one(db).await.map_err(explain)
}

pub(crate) async fn lock(
    db: &mut PgConnection,
    id: &str,
    version: Option<i64>,
    patience: &str,
) -> Result<Locked> {
    let query = sqlx::query_as(
        "select number, id, stage, resolved_at is not null, (select definition from backroom.case_type_versions where id = type_version), clock_timestamp()
         from backroom.lock_case($1, $2) own, backroom.check_case_version(own, $3)",
    );
    let (number, id, stage, is_resolved, Json(definition), now) =
        query.bind(id).bind(patience).bind(version).fetch_one(db).await.map_err(explain)?;
    Ok(Locked { number, id, stage, is_resolved, definition, now })
}

/// Has a case follow the latest version of its type.
pub(crate) async fn upgrade(db: &mut PgConnection, number: i64) -> Result<CaseTypeRule> {
    let query = sqlx::query_scalar(
        "update backroom.case_records own set type_version = (select max(id) from backroom.case_type_versions where type = own.type)
         where number = $1 returning (select definition from backroom.case_type_versions where id = type_version)",
    );
    query.bind(number).fetch_one(db).await.map(|Json(rule)| rule).map_err(explain)
}

/// Even one that has been dropped, as cases in flight may still name it.
pub(crate) async fn rule<Rule: DeserializeOwned + Send + Unpin + 'static>(
    db: &mut PgConnection,
    kind: &str,
    name: &str,
) -> Result<Rule> {
    let query = sqlx::query_scalar("select in_force from backroom.rules where kind = $1 and name = $2");
    query.bind(kind).bind(name).fetch_one(db).await.map(|Json(rule)| rule).map_err(explain)
}

pub(crate) async fn has_processor(db: &mut PgConnection, name: &str) -> Result<bool> {
    let query =
        sqlx::query_scalar("select exists (select from backroom.processors where name = $1 and not dropped)");
    query.bind(name).fetch_one(db).await.map_err(explain)
}

pub(crate) async fn note(
    db: &mut PgConnection,
    number: i64,
    by: &str,
    text: &str,
    item: Option<(&str, i64)>,
) -> Result<()> {
    let ((processor, item), query) =
        (item.unzip(), sqlx::query("select backroom.note_case($1, $2, $3, $4, $5)"));
    run(db, query.bind(number).bind(by).bind(text).bind(processor).bind(item)).await
}

pub(crate) async fn change_data(
    db: &mut PgConnection,
    number: i64,
    data: &Payload,
    replaces: bool,
    by: &str,
) -> Result<()> {
    let query = sqlx::query(
        "select backroom.change_case_data(own, $2::jsonb, $3, $4) from backroom.case_records own where number = $1",
    );
    run(db, query.bind(number).bind(data.as_str()).bind(replaces).bind(by)).await
}

/// It has then not been to the `later` stages, so nobody can send it "back" to one.
pub(crate) async fn set_stage(
    db: &mut PgConnection,
    number: i64,
    by: &str,
    stage: &str,
    later: Vec<String>,
) -> Result<()> {
    let query = sqlx::query(
        r#"update backroom.case_records set stage = $3, has_gone_back = has_gone_back or lower($3) = any (stages_entered),
               stages_entered = array(select unnest(stages_entered) except select lower(unnest($4::text[] || $3))) || lower($3)
           where number = $1 returning backroom.note_case($1, $2, format('Entered the stage "%s".', $3))"#,
    );
    run(db, query.bind(number).bind(by).bind(stage).bind(later)).await
}

/// Returns how many it has made within a minute.
pub(crate) async fn count_jump(db: &mut PgConnection, number: i64) -> Result<i32> {
    let query = sqlx::query_scalar(
        "update backroom.case_records set (jumps, jumping_since) = (
             select case when is_new then 1 else jumps + 1 end, case when is_new then now() else jumping_since end
             from coalesce(jumping_since < now() - interval '1 minute', true) is_new
         )
         where number = $1 returning jumps",
    );
    query.bind(number).fetch_one(db).await.map_err(explain)
}

pub(crate) async fn take_up_command(db: &mut PgConnection, number: i64, item: i64) -> Result<()> {
    run(db, sqlx::query("select backroom.take_up_command($1, $2)").bind(number).bind(item)).await
}

pub(crate) async fn has_entered_any(db: &mut PgConnection, number: i64, stages: Vec<String>) -> Result<bool> {
    let query = sqlx::query_scalar(
        "select stages_entered && array(select lower(unnest($2::text[]))) from backroom.case_records where number = $1",
    );
    query.bind(number).bind(stages).fetch_one(db).await.map_err(explain)
}

pub(crate) async fn set_status(
    db: &mut PgConnection,
    number: i64,
    status: &str,
    resolves: bool,
) -> Result<()> {
    let query = sqlx::query(
        "update backroom.case_records set status = $2, statuses = array_remove(statuses, lower($2)) || lower($2), resolved_at = case when $3 then now() end
         where number = $1",
    );
    run(db, query.bind(number).bind(status).bind(resolves)).await
}

/// Makes earlier edits stale, and tells the case's parent of a new status.
pub(crate) async fn touch(db: &mut PgConnection, number: i64, has_new_status: bool) -> Result<()> {
    let query = sqlx::query(
        "update backroom.case_records own set version = version + 1, updated_at = now() where number = $1
         returning (
             select backroom.command_case(id, jsonb_build_object('do', 'child_changed', 'child', $1)) from backroom.case_records
             where number = own.parent and $2 and resolved_at is null
         )",
    );
    run(db, query.bind(number).bind(has_new_status)).await
}

pub(crate) async fn matches(db: &mut PgConnection, number: i64, paths: &[String]) -> Result<bool> {
    let query = sqlx::query_scalar(
        "select data @? all ($2::text[]::jsonpath[]) is true from backroom.case_records where number = $1",
    );
    query.bind(number).bind(paths).fetch_one(db).await.map_err(explain)
}

pub(crate) async fn value_at(
    db: &mut PgConnection,
    number: i64,
    path: &PayloadPath,
) -> Result<Option<Value>> {
    // What is nested is only ever quoted in a message, and may be too deep to read here.
    let query = sqlx::query_scalar(
        "select case jsonb_typeof(value) when 'object' then '{}' when 'array' then '[]' when 'number' then to_jsonb(left(value::text, 18)::numeric) else value end
         from (select data #> $2 from backroom.case_records where number = $1) found (value)",
    );
    query.bind(number).bind(path.as_texts()).fetch_one(db).await.map_err(explain)
}

pub(crate) async fn start_clock(db: &mut PgConnection, id: &str, clock: Value) -> Result<()> {
    run(db, sqlx::query("select backroom.start_clock($1, $2)").bind(id).bind(clock)).await
}

/// If it fires: its service level, its clock's level and flow, and the status that it resolves the case with.
pub(crate) async fn fire_milestone(
    db: &mut PgConnection,
    timer: &Payload,
) -> Result<Option<(String, i32, Option<i32>, Option<String>)>> {
    let query = sqlx::query_as(
        "select sla, level, flow, rule -> milestones[fired] ->> 'resolve' from backroom.fire_milestone($1::jsonb) where id is not null",
    );
    query.bind(timer.as_str()).fetch_optional(db).await.map_err(explain)
}
