//! Looking ahead: at one schedule, and at those of all schedulers.

use std::cmp::Reverse;
use std::collections::HashMap;

use backroom_calendar::Timetable;
use backroom_model::operations::{GetScheduleTimeline, PreviewSchedule, TimelineRange};
use backroom_model::{Error, PileUp, Result, Schedule, SchedulePreview, ScheduleTimeline};
use chrono::{DateTime, TimeDelta, Utc};
use serde::Deserialize;
use serde_json::Value;
use sqlx::PgConnection;

use super::{paging, schedulers};
use crate::explain;

const MOST_ROWS: usize = 100;
const MOST_NAMED: usize = 5;

pub async fn preview(connection: &mut PgConnection, request: &PreviewSchedule) -> Result<SchedulePreview> {
    let count = Some(request.count.unwrap_or(6))
        .filter(|count| (1..=1000).contains(count))
        .ok_or_else(|| Error::invalid("count must be from 1 to 1000"))?;
    let timetable = Timetable::checked(&request.schedule)?;
    let runs: Vec<_> = timetable
        .after(request.after.unwrap_or(paging::now(connection).await?))
        .take(count as usize)
        .collect();
    Ok(SchedulePreview {
        runs: runs.iter().map(|due| due.at).collect(),
        local: runs.iter().map(|due| timetable.zone().local(due.at).to_rfc3339()).collect(),
        moved: runs.iter().map(|due| due.is_moved).collect(),
        zone: timetable.zone().name().to_owned(),
        description: timetable.to_string(),
    })
}

pub async fn timeline(
    connection: &mut PgConnection,
    request: &GetScheduleTimeline,
) -> Result<ScheduleTimeline> {
    // Many schedulers share a schedule, which is then worked through once.
    let query = sqlx::query_as(
        "select schedule, count(*), (array_agg(name order by lower(name)))[:100] from backroom.find_schedulers($1, '', null)
         where schedule is not null group by schedule",
    );
    let groups = query
        .bind(schedulers::words(request.search.as_deref()))
        .fetch_all(&mut *connection)
        .await
        .map_err(explain)?;
    let (now, range) = (paging::now(connection).await?, request.range);
    tokio::task::spawn_blocking(move || lay_out(groups, now, range)).await.map_err(Error::internal)
}

fn lay_out(
    groups: Vec<(Value, i64, Vec<String>)>,
    now: DateTime<Utc>,
    range: TimelineRange,
) -> ScheduleTimeline {
    let (step, periods) = if range == TimelineRange::Day { (900, 96) } else { (3600, 168) };
    let from = DateTime::UNIX_EPOCH + TimeDelta::seconds(now.timestamp() / step * step);
    let (mut counts, mut rows, mut moments) =
        (vec![0; periods], Vec::new(), HashMap::<DateTime<Utc>, PileUp>::new());
    for (schedule, count, names) in groups {
        let Some(timetable) =
            Schedule::deserialize(schedule).ok().and_then(|schedule| Timetable::new(&schedule).ok())
        else {
            continue;
        };
        let (mut after, mut own) = (now, Vec::new());
        // Only the first run of each period is looked for, so a frequent schedule costs no more than that.
        while let Some((at, period)) = timetable
            .next(after)
            .map(|due| (due.at, (due.at - from).num_seconds() / step))
            .filter(|(_, period)| *period < periods as i64)
        {
            counts[period as usize] += count.unsigned_abs();
            own.push(period as u32);
            let moment = moments.entry(at).or_insert_with(|| PileUp { at, count: 0, names: Vec::new() });
            moment.count += count.unsigned_abs();
            moment.names.extend(names.iter().take(MOST_NAMED - moment.names.len()).cloned());
            after = from + TimeDelta::seconds((period + 1) * step - 1);
        }
        rows.extend(names.into_iter().filter(|_| !own.is_empty()).map(|name| (name, own.clone())));
    }
    rows.sort_by_cached_key(|(name, _)| name.to_lowercase());
    rows.truncate(MOST_ROWS);
    let mut pile_ups: Vec<PileUp> = moments.into_values().filter(|moment| moment.count > 1).collect();
    pile_ups.sort_by_key(|moment| (Reverse(moment.count), moment.at));
    pile_ups.truncate(MOST_NAMED);
    ScheduleTimeline { from, step: step as u32, counts, rows, pile_ups }
}
