//! A case's way through its stages. It runs under the case's lock, and goes on until every flow waits.

mod clocks;
mod steps;
mod waits;

use std::sync::Arc;

use backroom_model::{CaseTypeRule, Payload, Result, Step};
use chrono::{DateTime, Utc};
use sqlx::PgConnection;

use crate::store::life::{self, Level, Locked, StepRow};

const COMPLETED: &str = "Resolved-Completed";
pub(crate) const REJECTED: &str = "Resolved-Rejected";

/// Where a case goes next.
pub(crate) enum Move {
    /// On with one flow of its stage, from this place.
    Flow(usize, usize),
    /// To the next stage, if no flow of this one is waiting.
    Onward,
    Stage(usize),
    Resolve(Option<String>),
}

pub(crate) struct Life<'a> {
    pub db: &'a mut PgConnection,
    pub by: &'a str,
    pub number: i64,
    pub id: String,
    pub rule: Arc<CaseTypeRule>,
    /// `None` until it has started.
    pub stage: Option<usize>,
    pub is_resolved: bool,
    now: DateTime<Utc>,
    has_new_status: bool,
}

impl<'a> Life<'a> {
    /// It fails as [`backroom_model::ErrorKind::Locked`] if the case is held for longer than `patience`.
    pub async fn lock(
        db: &'a mut PgConnection,
        id: &str,
        by: &'a str,
        version: Option<i64>,
        patience: &str,
    ) -> Result<Self> {
        let Locked { number, id, stage, is_resolved, definition, now } =
            life::lock(db, id, version, patience).await?;
        let stage = stage.and_then(|name| definition.stage_named(&name));
        Ok(Self {
            db,
            by,
            number,
            id,
            rule: Arc::new(definition),
            stage,
            is_resolved,
            now,
            has_new_status: false,
        })
    }

    pub fn acting_as(self, by: &'a str) -> Self {
        Self { by, ..self }
    }

    pub async fn note(&mut self, text: &str) -> Result<()> {
        life::note(self.db, self.number, self.by, text, None).await
    }

    pub async fn change_data(&mut self, data: Option<&Payload>, replaces: bool) -> Result<()> {
        match data {
            Some(data) => life::change_data(self.db, self.number, data, replaces, self.by).await,
            None => Ok(()),
        }
    }

    /// The rule of a step that is open.
    pub fn step_at(&self, row: &StepRow) -> Step {
        let stage = self.stage.map(|stage| &self.rule.stages[stage]);
        stage
            .and_then(|stage| stage.steps_by_flow().get(row.flow)?.get(row.place).cloned())
            .unwrap_or_default()
    }

    /// The names of those that are not alternate.
    pub fn stages_from(&self, first: usize) -> Vec<String> {
        self.rule.stages[first..]
            .iter()
            .filter(|stage| !stage.alternate)
            .map(|stage| stage.name.clone())
            .collect()
    }

    /// Does nothing to a case that has started.
    pub async fn start(&mut self) -> Result<()> {
        if self.stage.is_some() || self.is_resolved {
            return Ok(());
        }
        self.set_status("Open").await?;
        if let Some(sla) = self.rule.sla.clone() {
            self.start_outer_clock(&sla, Level::Case, "The case").await?;
        }
        self.go(self.rule.stage_after(None).map_or(Move::Resolve(None), Move::Stage)).await
    }

    /// Ends a step that is open, and says where its flow goes on.
    pub async fn end_step(&mut self, step: &StepRow, is_done: bool, text: &str) -> Result<Move> {
        life::end_work(self.db, self.number, Level::Step(step.flow), is_done).await?;
        self.note(text).await.map(|()| Move::Flow(step.flow, step.place + 1))
    }

    /// Ends a flow. Returns whether that was the stage's last, which then has ended too.
    pub async fn end_flow(&mut self, flow: usize) -> Result<bool> {
        life::end_work(self.db, self.number, Level::Flow(flow), true).await?;
        self.end_stage_if_idle().await
    }

    async fn end_stage_if_idle(&mut self) -> Result<bool> {
        let is_idle = life::open_steps(self.db, self.number).await?.is_empty();
        if is_idle {
            life::end_work(self.db, self.number, Level::Stage, true).await?;
        }
        Ok(is_idle)
    }

    pub async fn go(&mut self, first: Move) -> Result<()> {
        let mut next = Some(first);
        while let Some(step) = next {
            next = match step {
                Move::Flow(flow, place) => Some(self.run_flow(flow, place).await?.unwrap_or(Move::Onward)),
                Move::Onward => self
                    .end_stage_if_idle()
                    .await?
                    .then(|| self.rule.stage_after(self.stage).map_or(Move::Resolve(None), Move::Stage)),
                Move::Stage(stage) => Some(self.enter(stage).await?),
                Move::Resolve(status) => {
                    self.resolve(status.as_deref().unwrap_or(COMPLETED)).await.map(|()| None)?
                }
            };
        }
        life::touch(self.db, self.number, std::mem::take(&mut self.has_new_status)).await
    }

    async fn enter(&mut self, index: usize) -> Result<Move> {
        let rule = self.rule.clone();
        let stage = &rule.stages[index];
        if self.stage.replace(index).is_some() {
            life::end_work(self.db, self.number, Level::Stage, false).await?;
        }
        let later = if stage.alternate { Vec::new() } else { self.stages_from(index + 1) };
        life::set_stage(self.db, self.number, self.by, &stage.name, later).await?;
        if let Some(status) = &stage.status {
            self.set_status(status).await?;
        }
        if let Some(sla) = &stage.sla {
            self.start_outer_clock(sla, Level::Stage, &format!("The stage \"{}\"", stage.name)).await?;
        }
        for index in 0..stage.flows.len().max(1) {
            if let Some((sla, name)) =
                stage.flows.get(index).and_then(|flow| Some((flow.sla.as_ref()?, &flow.name)))
            {
                let name =
                    name.as_ref().map_or_else(|| (index + 1).to_string(), |name| format!("\"{name}\""));
                self.start_outer_clock(sla, Level::Flow(index), &format!("The flow {name}")).await?;
            }
            if let Some(jump) = self.run_flow(index, 0).await? {
                return Ok(jump);
            }
        }
        Ok(Move::Onward)
    }

    async fn resolve(&mut self, status: &str) -> Result<()> {
        life::end_work(self.db, self.number, Level::Stage, false).await?;
        life::end_work(self.db, self.number, Level::Case, true).await?;
        (self.is_resolved, self.has_new_status) = (true, true);
        life::set_status(self.db, self.number, status, true).await?;
        self.note(&format!("Resolved as {status}.")).await
    }

    async fn set_status(&mut self, status: &str) -> Result<()> {
        self.has_new_status = true;
        life::set_status(self.db, self.number, status, false).await
    }
}
