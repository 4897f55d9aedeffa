//! A processor's figures over time.

use backroom_model::operations::GetChart;
use backroom_model::{Chart, Event, Result, Series};
use chrono::{DateTime, TimeDelta, Utc};
use sqlx::PgConnection;
use sqlx::types::Json;

use super::{paging, processors};
use crate::explain;
use crate::histogram::Histogram;

#[derive(sqlx::FromRow)]
struct Measurement {
    processor_id: i32,
    period: DateTime<Utc>,
    queued: i64,
    processed: i64,
    failed: i64,
    broke: i64,
    backlog: i64,
    oldest: f32,
    waits: Option<Json<Histogram>>,
    runs: Option<Json<Histogram>>,
}

#[derive(Clone, Default)]
struct Point {
    /// Queued, processed, failed and broke.
    counts: [i64; 4],
    was_surveyed: bool,
    backlog: i64,
    oldest: f32,
    waits: Histogram,
    runs: Histogram,
}

pub async fn get(connection: &mut PgConnection, request: &GetChart) -> Result<Chart> {
    let processor = processors::id_of(connection, &request.processor).await?;
    let ((span, step), now) = (request.range.span_and_step(), paging::now(connection).await?);
    let last = DateTime::UNIX_EPOCH + TimeDelta::seconds(now.timestamp() / i64::from(step) * i64::from(step));
    let from = last - TimeDelta::seconds(span.into());
    let stored_step = [3600, 300, 10].into_iter().find(|stored| step as i32 % stored == 0);
    let query = sqlx::query_as(
        "select * from backroom.measurements where processor_id in ($1, -1) and step = $2 and period >= $3",
    );
    let rows: Vec<Measurement> = query
        .bind(processor)
        .bind(stored_step)
        .bind(from)
        .fetch_all(&mut *connection)
        .await
        .map_err(explain)?;

    let mut points = vec![Point::default(); (span / step) as usize + 1];
    for row in rows {
        let Some(point) = points.get_mut((row.period - from).num_seconds() as usize / step as usize) else {
            continue;
        };
        point
            .counts
            .iter_mut()
            .zip([row.queued, row.processed, row.failed, row.broke])
            .for_each(|(sum, more)| *sum += more);
        point.was_surveyed |= row.processor_id < 0;
        (point.backlog, point.oldest) = (point.backlog.max(row.backlog), point.oldest.max(row.oldest));
        row.waits.iter().for_each(|waits| point.waits.add(waits));
        row.runs.iter().for_each(|runs| point.runs.add(runs));
    }
    // The last period is still going, and its first moments say nothing of a rate.
    let seconds =
        |index: usize| if index + 1 < points.len() { step.into() } else { (now - last).as_seconds_f64() };
    let rate = |index: usize, count: usize| {
        (seconds(index) >= 8.0).then(|| points[index].counts[count] as f64 / seconds(index))
    };
    let line = |name: &str, value: &dyn Fn(usize, &Point) -> Option<f64>| Series {
        name: name.to_owned(),
        values: points.iter().enumerate().map(|(index, point)| value(index, point)).collect(),
    };
    let mut series: Vec<Series> = ["queued", "processed", "failed", "broke"]
        .into_iter()
        .enumerate()
        .map(|(count, name)| line(name, &|index, _| rate(index, count)))
        .collect();
    series.push(line("backlog", &|_, point| point.was_surveyed.then_some(point.backlog as f64)));
    series.push(line("oldest", &|_, point| point.was_surveyed.then_some(point.oldest.into())));
    for percent in [50, 95, 99] {
        series.push(line(&format!("wait_p{percent}"), &|_, point| point.waits.percentile(percent)));
        series.push(line(&format!("run_p{percent}"), &|_, point| point.runs.percentile(percent)));
    }

    let query = sqlx::query_scalar(
        "select to_json(event) from backroom.events event
         where kind = 'queue_processor' and name = $1 and at >= $2 and actor is not null order by id desc limit 100",
    );
    let changes: Vec<Json<Event>> =
        query.bind(&request.processor).bind(from).fetch_all(connection).await.map_err(explain)?;
    Ok(Chart { from, step, series, changes: changes.into_iter().rev().map(|event| event.0).collect() })
}
