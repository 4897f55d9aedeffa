//! Creating a case's children, and finding those that a wait turns on.

use backroom_engine::explain;
use backroom_model::{Children, PayloadPath, Result, Wait};
use sqlx::PgConnection;
use sqlx::types::Json;

use super::run;

const MOST_CHILDREN: i32 = 100_000;

/// Returns how many it has created, or why it has created none.
pub(crate) async fn create_children(
    db: &mut PgConnection,
    number: i64,
    children: &Children,
    list: Option<&PayloadPath>,
) -> Result<Result<u64, String>> {
    let new_round = sqlx::query(
        "update backroom.case_records set has_gone_back = false,
             first_new_child = (select coalesce(max(number), 0) + 1 from backroom.case_records where parent = $1)
         where number = $1 and has_gone_back",
    );
    run(db, new_round.bind(number)).await?;
    let query = sqlx::query_as(
        "select depth >= 20, size, case when depth < 20 and size <= $5 then (
             select count(backroom.add_child(id, $2, case jsonb_typeof(value) when 'object' then value else jsonb_build_object('value', value) end || $3))
             from jsonb_array_elements(list)
         ) end
         from backroom.case_records, lateral (select case when $4::text[] is null then jsonb_build_array(data) else data #> $4 end) found (list),
             lateral (select case jsonb_typeof(list) when 'array' then jsonb_array_length(list) end) counted (size)
         where number = $1",
    );
    let query = query
        .bind(number)
        .bind(&children.kind)
        .bind(Json(&children.data))
        .bind(list.map(PayloadPath::as_texts))
        .bind(MOST_CHILDREN);
    let path = children.for_each.as_deref().unwrap_or_default();
    Ok(match query.fetch_one(db).await.map_err(explain)? {
        (_, _, Some::<i64>(count)) => Ok(count.unsigned_abs()),
        (true, _, None) => Err("cases may be nested 20 deep".to_owned()),
        (_, None::<i32>, None) => Err(format!("the case's data has no list at {path}")),
        (_, Some(_), None) => Err(format!("{path} has more than 100,000 elements")),
    })
}

/// The first child with a number from `lowest` to `highest` that has got to where the wait wants it, or that has not.
pub(crate) async fn first_child(
    db: &mut PgConnection,
    parent: i64,
    wait: &Wait,
    has_got_there: bool,
    lowest: i64,
    highest: i64,
) -> Result<Option<i64>> {
    let query = sqlx::query_scalar("select backroom.first_child($1, $2, $3, $4, $5, $6)");
    query
        .bind(parent)
        .bind(&wait.kind)
        .bind(&wait.status)
        .bind(has_got_there)
        .bind(lowest)
        .bind(highest)
        .fetch_one(db)
        .await
        .map_err(explain)
}

pub(crate) async fn set_first_child(db: &mut PgConnection, step: i64, child: i64) -> Result<()> {
    run(
        db,
        sqlx::query("update backroom.case_steps set first_child = $2 where id = $1").bind(step).bind(child),
    )
    .await
}
