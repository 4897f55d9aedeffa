//! Which of a scheduler's due times are run, and which were missed.

use backroom_calendar::Timetable;
use backroom_model::text::thousands;
use backroom_model::{Error, JobSchedulerRule, Missed, Result};
use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::store::runs::Due;

/// A run that can start within this of its time is late, and not missed.
const TOLERANCE: TimeDelta = TimeDelta::minutes(1);
/// This many missed runs get a record each. One more stands for all those before them.
const MOST_RECORDED: usize = 20;
const MOST_COUNTED: usize = 1000;
const REASON: &str = "no node was able to run it at the time";

#[derive(Serialize)]
pub(crate) struct Plan {
    id: i32,
    /// The plan holds only while the scheduler still has these two.
    planned_up_to: DateTime<Utc>,
    schedule: Value,
    up_to: DateTime<Utc>,
    next_due: Option<DateTime<Utc>>,
    runs: Vec<DateTime<Utc>>,
    missed: Vec<(DateTime<Utc>, String)>,
}

pub(super) fn plan(Due { id, name, planned_up_to, rule, now }: Due) -> Plan {
    let schedule = rule["schedule"].clone();
    let mut plan = Plan {
        id,
        planned_up_to,
        schedule,
        up_to: planned_up_to,
        next_due: Some(now + TOLERANCE),
        runs: Vec::new(),
        missed: Vec::new(),
    };
    // A newer node may have written it, and may yet run it.
    if let Err(error) = plan.fill(&rule, now) {
        tracing::error!("this node cannot schedule \"{name}\": {error}");
    }
    plan
}

impl Plan {
    fn fill(&mut self, rule: &Value, now: DateTime<Utc>) -> Result<()> {
        let rule = JobSchedulerRule::deserialize(rule).map_err(Error::internal)?;
        let timetable = Timetable::new(&rule.schedule)?;
        let most = if rule.missed == Missed::Each { rule.max_backlog as usize } else { 1 };
        let mut times = timetable.last(most + MOST_RECORDED, self.planned_up_to, now);
        self.next_due = timetable.next(now.max(self.planned_up_to)).map(|due| due.at);
        let (Some(first), Some(last)) = (times.first().copied(), times.last().copied()) else {
            return Ok(());
        };
        self.up_to = last;

        let most = if rule.missed == Missed::Skip && now - last > TOLERANCE { 0 } else { most };
        self.runs = times.split_off(times.len().saturating_sub(most));
        let earlier: Vec<_> = timetable
            .after(self.planned_up_to)
            .map(|due| due.at)
            .take_while(|at| *at < first)
            .take(MOST_COUNTED)
            .collect();
        if let Some(at) = earlier.first() {
            let count = format!(
                "{}{}",
                if earlier.len() == MOST_COUNTED { "at least " } else { "" },
                thousands(earlier.len() as u64)
            );
            self.missed
                .push((*at, format!("{REASON}. This stands for each run before {first}: {count} in all")));
        }
        self.missed.extend(times.into_iter().map(|at| (at, REASON.to_owned())));
        Ok(())
    }
}
