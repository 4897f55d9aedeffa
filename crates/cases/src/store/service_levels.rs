//! What is on time, at risk and late, and how service levels have been met.

use backroom_engine::explain;
use backroom_engine::store::charts::Periods;
use backroom_engine::store::paging;
use backroom_model::operations::{GetAttainment, ListClocks, ListServiceLevels};
use backroom_model::{Chart, Clock, Page, Result, RuleKind, Series, ServiceLevel};
use chrono::{DateTime, Utc};
use sqlx::PgConnection;

pub async fn list(connection: &mut PgConnection, request: &ListServiceLevels) -> Result<Page<ServiceLevel>> {
    let query = sqlx::query_scalar(
        r#"select '{"on_time": 0, "at_risk": 0, "late": 0, "met_goal": 0, "met_deadline": 0, "missed": 0}'
             || coalesce(counts, '{}') || jsonb_build_object('name', name)
         from backroom.rules left join (
             select name, jsonb_object_agg(case when part in ('goal', 'deadline') then 'met_' else '' end || part, count) as counts,
                 sum(count) filter (where kind = 'clock') as running
             from backroom.current_tallies where kind in ('clock', 'ended') group by name
         ) counted using (name)
         where kind = 'sla' and (not dropped or running > 0) and name > coalesce($1, '') order by name limit $2"#,
    );
    paging::fetch(connection, query.bind(&request.cursor), request.limit, |level: &ServiceLevel| {
        level.name.clone()
    })
    .await
}

pub async fn clocks(connection: &mut PgConnection, request: &ListClocks) -> Result<Page<Clock>> {
    let (time, id) = request
        .cursor
        .as_deref()
        .map(|cursor| cursor.split_once('.').ok_or_else(paging::malformed))
        .transpose()?
        .unzip();
    let query = sqlx::query_scalar(
        "select backroom.describe_clock(clock) from backroom.clocks_by_time($1, $2, $3, $4, $5) clock",
    );
    let query = query.bind(request.standing.as_str()).bind(&request.sla);
    let query =
        query.bind(paging::number(time)?.and_then(DateTime::from_timestamp_micros)).bind(paging::number(id)?);
    let cursor = |clock: &Clock| {
        format!("{}.{}", clock.deadline_at.or(clock.goal_at).unwrap_or_default().timestamp_micros(), clock.id)
    };
    paging::fetch(connection, query, request.limit, cursor).await
}

pub async fn attainment(connection: &mut PgConnection, request: &GetAttainment) -> Result<Chart> {
    let periods = Periods::new(connection, request.range).await?;
    let query = sqlx::query_as(
        "select period, array[count * (outcome = 'goal')::integer, count * (outcome = 'deadline')::integer, count * (outcome = 'missed')::integer]
         from backroom.attainment where step = $1 and period >= $2 and sla = coalesce($3, sla)",
    );
    let rows: Vec<(DateTime<Utc>, [i64; 3])> = query
        .bind(periods.stored_step)
        .bind(periods.from)
        .bind(&request.sla)
        .fetch_all(&mut *connection)
        .await
        .map_err(explain)?;
    let mut series = periods.sums(["met_goal", "met_deadline", "missed"], &rows);
    let share = |index: usize| {
        let [goal, deadline, missed] = [0, 1, 2].map(|line| series[line].values[index].unwrap_or(0.0));
        Some(goal + deadline + missed).filter(|all| *all > 0.0).map(|all| (goal + deadline) / all * 100.0)
    };
    let values = (0..periods.count).map(share).collect();
    series.push(Series { name: "percent_in_time".to_owned(), values });
    periods.chart(connection, RuleKind::Sla, "", series).await
}
