//! Figures over time, and a processor's.

use backroom_model::operations::GetChart;
use backroom_model::{Chart, ChartRange, Event, Result, RuleKind, Series};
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

/// The periods that a chart has, up to the one that is going on.
pub struct Periods {
    pub from: DateTime<Utc>,
    /// The seconds in each of the stored periods that they are made of.
    pub stored_step: i32,
    pub count: usize,
    step: u32,
    now: DateTime<Utc>,
}

impl Periods {
    pub async fn new(connection: &mut PgConnection, range: ChartRange) -> Result<Self> {
        let ((span, step), now) = (range.span_and_step(), paging::now(connection).await?);
        let last = now.timestamp() / i64::from(step) * i64::from(step);
        Ok(Self {
            from: DateTime::UNIX_EPOCH + TimeDelta::seconds(last - i64::from(span)),
            stored_step: [3600, 300].into_iter().find(|stored| step as i32 % stored == 0).unwrap_or(10),
            count: (span / step) as usize + 1,
            step,
            now,
        })
    }

    pub fn index_of(&self, time: DateTime<Utc>) -> usize {
        (time - self.from).num_seconds() as usize / self.step as usize
    }

    /// The last period is still going, and its first moments say nothing of a rate.
    pub fn rate(&self, index: usize, count: i64) -> Option<f64> {
        let step = f64::from(self.step);
        let seconds = step.min((self.now - self.from).as_seconds_f64() - step * index as f64);
        (seconds >= 8.0).then(|| count as f64 / seconds)
    }

    /// A line for each of the `names`, which sums that column of the stored periods.
    pub fn sums<const LINES: usize>(
        &self,
        names: [&str; LINES],
        stored: &[(DateTime<Utc>, [i64; LINES])],
    ) -> Vec<Series> {
        let line = |(column, name): (usize, &str)| {
            let mut values = vec![0.0; self.count];
            for (period, counts) in stored {
                values
                    .get_mut(self.index_of(*period))
                    .into_iter()
                    .for_each(|sum| *sum += counts[column] as f64);
            }
            Series { name: name.to_owned(), values: values.into_iter().map(Some).collect() }
        };
        names.into_iter().enumerate().map(line).collect()
    }

    /// Adds what operators did to the rule in that time.
    pub async fn chart(
        &self,
        connection: &mut PgConnection,
        kind: RuleKind,
        name: &str,
        series: Vec<Series>,
    ) -> Result<Chart> {
        let query = sqlx::query_scalar(
            "select to_json(event) from backroom.events event
             where kind = $1 and name = $2 and at >= $3 and actor is not null order by id desc limit 100",
        );
        let changes: Vec<Json<Event>> = query
            .bind(kind.as_str())
            .bind(name)
            .bind(self.from)
            .fetch_all(connection)
            .await
            .map_err(explain)?;
        let changes = changes.into_iter().rev().map(|event| event.0).collect();
        Ok(Chart { from: self.from, step: self.step, series, changes })
    }
}

pub async fn get(connection: &mut PgConnection, request: &GetChart) -> Result<Chart> {
    let processor = processors::id_of(connection, &request.processor).await?;
    let periods = Periods::new(connection, request.range).await?;
    let query = sqlx::query_as(
        "select * from backroom.measurements where processor_id in ($1, -1) and step = $2 and period >= $3",
    );
    let rows: Vec<Measurement> = query
        .bind(processor)
        .bind(periods.stored_step)
        .bind(periods.from)
        .fetch_all(&mut *connection)
        .await
        .map_err(explain)?;

    let mut points = vec![Point::default(); periods.count];
    for row in rows {
        let Some(point) = points.get_mut(periods.index_of(row.period)) else {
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
    let line = |name: &str, value: &dyn Fn(usize, &Point) -> Option<f64>| Series {
        name: name.to_owned(),
        values: points.iter().enumerate().map(|(index, point)| value(index, point)).collect(),
    };
    let mut series: Vec<Series> = ["queued", "processed", "failed", "broke"]
        .into_iter()
        .enumerate()
        .map(|(count, name)| line(name, &|index, point| periods.rate(index, point.counts[count])))
        .collect();
    series.push(line("backlog", &|_, point| point.was_surveyed.then_some(point.backlog as f64)));
    series.push(line("oldest", &|_, point| point.was_surveyed.then_some(point.oldest.into())));
    for percent in [50, 95, 99] {
        series.push(line(&format!("wait_p{percent}"), &|_, point| point.waits.percentile(percent)));
        series.push(line(&format!("run_p{percent}"), &|_, point| point.runs.percentile(percent)));
    }
    periods.chart(connection, RuleKind::QueueProcessor, &request.processor, series).await
}
