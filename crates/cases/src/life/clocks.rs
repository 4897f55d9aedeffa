//! Working out when a service level's milestones fall. `backroom.fire_milestone` fires them.

use backroom_calendar::Calendar;
use backroom_model::{Later, Moment, Result, SlaRule};
use chrono::{DateTime, Utc};
use serde_json::json;

use super::steps::Problem;
use super::{Life, Move};
use crate::store::life::{self, Level};

/// A clock that is yet to be started.
pub(super) struct Planned {
    name: String,
    rule: SlaRule,
    pub ready_at: DateTime<Utc>,
    calendar: Calendar,
}

impl Life<'_> {
    /// Service levels and calendars are read as they are now, so a new holiday counts for every new clock.
    pub(super) async fn calendar(&mut self, name: Option<&str>) -> Result<Calendar> {
        match name {
            Some(name) => Calendar::new(&life::rule(self.db, "calendar", name).await?),
            None => Ok(Calendar::default()),
        }
    }

    /// Now, if it gives no time.
    pub(super) async fn time_of(
        &mut self,
        later: &Later,
        calendar: &Calendar,
    ) -> Result<Result<DateTime<Utc>, Problem>> {
        let moment = match &later.at_field {
            Some(path) => self
                .text_at(path, "a date")
                .await?
                .and_then(|text| text.parse::<Moment>().map_err(|cause| format!("in {path}, {cause}")))
                .map(Some),
            None => Ok(later.at),
        };
        Ok(moment.map(|moment| {
            moment.map_or_else(
                || calendar.add(self.now, later.after.unwrap_or_default()),
                |moment| calendar.instant(moment),
            )
        }))
    }

    pub(super) async fn plan_clock(&mut self, name: &str) -> Result<Result<Planned, Problem>> {
        let rule: SlaRule = life::rule(self.db, "sla", name).await?;
        let calendar = self.calendar(rule.calendar.as_deref()).await?;
        let ready_at = self.time_of(&rule.ready.clone().unwrap_or_default(), &calendar).await?;
        Ok(ready_at.map(|ready_at| Planned { name: name.to_owned(), rule, ready_at, calendar }))
    }

    pub(super) async fn start_clock(
        &mut self,
        Planned { name, rule, ready_at, calendar }: Planned,
        level: Level,
        subject: &str,
    ) -> Result<()> {
        let [goal_at, deadline_at] = [&rule.goal, &rule.deadline]
            .map(|milestone| Some(calendar.add(ready_at, milestone.as_ref()?.after?)));
        let first = [
            ("ready", Some(ready_at).filter(|at| *at > self.now)),
            ("goal", goal_at),
            ("deadline", deadline_at),
        ];
        let repeats = rule.passed_deadline.iter().flat_map(|passed| {
            let later = std::iter::successors(deadline_at, |at| Some(calendar.add(*at, passed.every?)));
            later.skip(1).take(passed.times.unwrap_or(0) as usize).map(|at| ("passed_deadline", at))
        });
        let (milestones, times): (Vec<_>, Vec<_>) =
            first.into_iter().filter_map(|(name, at)| Some((name, at?))).chain(repeats).unzip();
        let clock = json!({
            "case_number": self.number, "level": level.depth(), "flow": level.flow(), "sla": name, "subject": subject,
            "ready_at": ready_at, "goal_at": goal_at, "deadline_at": deadline_at, "milestones": milestones, "times": times,
            "rule": { "goal": rule.goal, "deadline": rule.deadline, "passed_deadline": rule.passed_deadline },
        });
        life::start_clock(self.db, &self.id, clock).await
    }

    /// For the case, a stage or a flow.
    pub(super) async fn start_outer_clock(&mut self, sla: &str, level: Level, subject: &str) -> Result<()> {
        match self.plan_clock(sla).await? {
            Ok(clock) => self.start_clock(clock, level, subject).await,
            // The service level has changed since this version of the case's type was checked against it.
            Err(problem) => self.note(&format!("{subject} has no clock: {problem}.")).await,
        }
    }

    /// Carries out a milestone's `advance`: what it times is taken for done.
    pub async fn advance_past(&mut self, level: Level) -> Result<()> {
        let next = match level {
            Level::Step(flow) => {
                match life::open_steps(self.db, self.number).await?.into_iter().find(|step| step.flow == flow)
                {
                    Some(step) => {
                        self.end_step(&step, false, &format!("Advanced past \"{}\".", step.name)).await?
                    }
                    None => return Ok(()),
                }
            }
            Level::Flow(_) | Level::Stage | Level::Case => {
                life::end_work(self.db, self.number, level.flow().map_or(Level::Stage, Level::Flow), false)
                    .await?;
                self.note(if level.flow().is_some() {
                    "Advanced past the flow."
                } else {
                    "Advanced past the stage."
                })
                .await
                .map(|()| Move::Onward)?
            }
        };
        self.go(next).await
    }
}
