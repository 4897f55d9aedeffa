//! A case's open steps, and the items that they wait for.

use backroom_engine::explain;
use backroom_model::{Background, CaseTypeRule, Result, StepKind};
use chrono::{DateTime, Utc};
use serde::Deserialize;
use serde_json::{Value, json};
use sqlx::PgConnection;
use sqlx::types::Json;

use super::{Level, run};

#[derive(Clone)]
pub(crate) struct NewStep {
    pub case: i64,
    pub flow: usize,
    pub place: usize,
    pub name: String,
    pub kind: StepKind,
    pub holder: Option<String>,
    pub is_ready: bool,
    pub due_at: Option<DateTime<Utc>>,
    pub detail: Option<String>,
    pub may_cancel: bool,
}

impl NewStep {
    pub fn new(case: i64, flow: usize, place: usize, name: String) -> Self {
        Self {
            case,
            flow,
            place,
            name,
            kind: StepKind::Wait,
            holder: None,
            is_ready: true,
            due_at: None,
            detail: None,
            may_cancel: false,
        }
    }
}

pub(crate) async fn open_step(db: &mut PgConnection, step: &NewStep) -> Result<i64> {
    let query = sqlx::query_scalar(
        "insert into backroom.case_steps (case_number, urgency, flow, place, name, kind, holder, is_ready, due_at, detail, may_cancel)
         select number, urgency, $2, $3, $4, $5, $6, $7, $8, $9, $10 from backroom.case_records where number = $1 returning id",
    );
    let query = query
        .bind(step.case)
        .bind(step.flow as i32)
        .bind(step.place as i32)
        .bind(&step.name)
        .bind(step.kind.as_str())
        .bind(&step.holder);
    query
        .bind(step.is_ready)
        .bind(step.due_at)
        .bind(&step.detail)
        .bind(step.may_cancel)
        .fetch_one(db)
        .await
        .map_err(explain)
}

#[derive(Deserialize)]
pub(crate) struct StepRow {
    pub id: i64,
    pub flow: usize,
    pub place: usize,
    pub name: String,
    pub kind: StepKind,
    pub holder: Option<String>,
    pub detail: Option<String>,
    pub may_cancel: bool,
    pub first_child: i64,
    pub item_id: Option<i64>,
}

pub(crate) async fn open_steps(db: &mut PgConnection, number: i64) -> Result<Vec<StepRow>> {
    let query = sqlx::query_scalar("select to_json(step) from backroom.steps_of($1) step");
    Ok(query.bind(number).fetch_all(db).await.map_err(explain)?.into_iter().map(|Json(step)| step).collect())
}

pub(crate) async fn set_item(db: &mut PgConnection, step: i64, processor: &str, item: i64) -> Result<()> {
    let query = sqlx::query(
        "update backroom.case_steps set item_id = $3, processor_id = (select id from backroom.processors where name = $2) where id = $1",
    );
    run(db, query.bind(step).bind(processor).bind(item)).await
}

/// Whether a step's item is broken or removed, or was removed so long ago that it has gone.
pub(crate) async fn has_given_up(db: &mut PgConnection, step: i64) -> Result<bool> {
    let query = sqlx::query_scalar(
        "select coalesce(backroom.state_of_item(processor_id, item_id) in ('broken', 'removed'), true) from backroom.case_steps where id = $1",
    );
    query.bind(step).fetch_one(db).await.map_err(explain)
}

/// Has an earlier try that broke run again, and find nothing to do.
pub(crate) async fn retire_try(db: &mut PgConnection, item: i64) -> Result<()> {
    let query =
        sqlx::query("select backroom.requeue_items(id, array[$2]) from backroom.processors where name = $1");
    run(db, query.bind(CaseTypeRule::PROCESSOR).bind(item)).await
}

pub(crate) async fn forget_step(db: &mut PgConnection, step: i64) -> Result<()> {
    run(db, sqlx::query("delete from backroom.case_steps where id = $1").bind(step)).await
}

pub(crate) async fn end_work(db: &mut PgConnection, number: i64, level: Level, is_done: bool) -> Result<()> {
    let query = sqlx::query("select backroom.end_work($1, $2, $3, $4)").bind(number).bind(level.depth());
    run(db, query.bind(level.flow().map(|flow| flow as i32)).bind(is_done)).await
}

pub(crate) async fn command(
    db: &mut PgConnection,
    id: &str,
    command: Value,
    run_at: Option<DateTime<Utc>>,
) -> Result<i64> {
    sqlx::query_scalar("select backroom.command_case($1, $2, $3)")
        .bind(id)
        .bind(command)
        .bind(run_at)
        .fetch_one(db)
        .await
        .map_err(explain)
}

/// Has a command queued in the transaction that records an item as processed.
pub(crate) async fn follow(db: &mut PgConnection, id: &str, item: i64, mut command: Value) -> Result<()> {
    command["case"] = id.into();
    let query = sqlx::query(
        "insert into backroom.follow_ups values ($1, $2, $3, jsonb_build_object('case', $4::text), 'case:' || $4, $4)",
    );
    run(db, query.bind(item).bind(CaseTypeRule::PROCESSOR).bind(command.to_string()).bind(id)).await
}

pub(crate) async fn queue_work(
    db: &mut PgConnection,
    number: i64,
    processor: &str,
    work: &Background,
    step: &str,
    run_at: DateTime<Utc>,
) -> Result<i64> {
    let query = sqlx::query_scalar(
        "select case when $3::text is null then backroom.queue_own($2, payload, options, 'case:' || id, null, $7)
                     else backroom.enqueue_by_rule($3, payload, 'case:' || id, options, $7) end
         from backroom.case_records own, backroom.case_payload(own, $4) payload,
             jsonb_strip_nulls(jsonb_build_object('case', id, 'holds', case when $5 then id end, 'access_group', $6::text)) options
         where number = $1",
    );
    let query = query.bind(number).bind(processor).bind(&work.activity).bind(json!({ "step": step }));
    query.bind(work.lock).bind(&work.access_group).bind(run_at).fetch_one(db).await.map_err(explain)
}
