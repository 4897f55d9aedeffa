//! Running the steps of one flow.

use backroom_model::text::{counted, cut};
use backroom_model::{
    Background, CaseTypeRule, Children, Holder, PayloadPath, QueueProcessorRule, Result, Search, Step,
    StepAction, StepKind,
};
use serde_json::{Value, json};

use super::{Life, Move};
use crate::store::life::{self, Level, NewStep};

/// In a minute. The rule's check cannot tell that a wait in a loop is always passed over, or ends at once.
const MOST_JUMPS: i32 = 100;

/// Why a step cannot begin. It is found before the step has changed anything.
pub(super) type Problem = String;

pub(super) enum Begun {
    Done,
    Waits,
    Jumps(Move),
    Broken(Problem),
}

/// Gives a value, or has the step break with its problem.
macro_rules! or_break {
    ($result:expr) => {
        match $result {
            Ok(value) => value,
            Err(problem) => return Ok(Begun::Broken(problem)),
        }
    };
}
pub(super) use or_break;

impl Life<'_> {
    /// Runs until the flow waits or ends, or returns the jump that ends the stage.
    pub(super) async fn run_flow(&mut self, flow: usize, from: usize) -> Result<Option<Move>> {
        let rule = self.rule.clone();
        let steps = self
            .stage
            .and_then(|stage| rule.stages[stage].steps_by_flow().get(flow).copied())
            .unwrap_or_default();
        for (place, step) in steps.iter().enumerate().skip(from) {
            if let Some(condition) = &step.when
                && !life::matches(self.db, self.number, &condition.parse::<Search>()?.conditions()?).await?
            {
                if step.approval.is_some() {
                    self.note(&format!("\"{}\" was passed over, as it needs {condition}.", step.title()))
                        .await?;
                }
                continue;
            }
            let new = NewStep::new(self.number, flow, place, step.title());
            match self.begin(step, new.clone()).await? {
                Begun::Done => {}
                Begun::Waits => return Ok(None),
                Begun::Jumps(jump) => return self.end_flow(flow).await.map(|_| Some(jump)),
                Begun::Broken(problem) => return self.break_step(new, problem).await.map(|()| None),
            }
        }
        life::end_work(self.db, self.number, Level::Flow(flow), true).await.map(|()| None)
    }

    async fn begin(&mut self, step: &Step, new: NewStep) -> Result<Begun> {
        let clock = match &step.sla {
            Some(sla) => Some(or_break!(self.plan_clock(sla).await?)),
            None => None,
        };
        let (level, subject) = (Level::Step(new.flow), format!("\"{}\"", new.name));
        let ready_at = clock.as_ref().map(|clock| clock.ready_at).filter(|at| *at > self.now);
        let for_a_person =
            |kind| NewStep { kind, due_at: ready_at, is_ready: ready_at.is_none(), ..new.clone() };
        let begun = match step.action() {
            Some(StepAction::Assignment) => self.assign(step, for_a_person(StepKind::Assignment)).await?,
            Some(StepAction::Approval) => self.assign(step, for_a_person(StepKind::Approval)).await?,
            Some(StepAction::Background(work)) => self.run_in_background(step, &work, new).await?,
            Some(StepAction::Children(children)) => self.create_children(step, children).await?,
            Some(StepAction::Wait(wait)) => self.begin_wait(step, wait, new).await?,
            Some(StepAction::GoTo(name)) => {
                let jumps = life::count_jump(self.db, self.number).await?;
                let stage = self.rule.stage_named(name).filter(|_| jumps <= MOST_JUMPS);
                let stage = or_break!(
                    stage.ok_or_else(|| format!("it has gone round {MOST_JUMPS} times within a minute"))
                );
                self.take_status(step).await.map(|()| Begun::Jumps(Move::Stage(stage)))?
            }
            Some(StepAction::Resolve(status)) => Begun::Jumps(Move::Resolve(Some(status.to_owned()))),
            None => Begun::Broken("this node does not know its kind of step".to_owned()),
        };
        if let (Begun::Waits, Some(clock)) = (&begun, clock) {
            self.start_clock(clock, level, &subject).await?;
        }
        Ok(begun)
    }

    pub(super) async fn take_status(&mut self, step: &Step) -> Result<()> {
        match &step.status {
            Some(status) => self.set_status(status).await,
            None => Ok(()),
        }
    }

    /// Its next try is an item, which breaks while the problem lasts. So it shows wherever broken items do.
    async fn break_step(&mut self, new: NewStep, problem: Problem) -> Result<()> {
        self.note(&format!("\"{}\" cannot begin: {problem}.", new.name)).await?;
        let step =
            life::open_step(self.db, &NewStep { kind: StepKind::Broken, detail: Some(problem), ..new })
                .await?;
        let item =
            life::command(self.db, &self.id, json!({ "do": "retry_step", "step": step }), None).await?;
        life::set_item(self.db, step, CaseTypeRule::PROCESSOR, item).await
    }

    /// The text at a path in the case's data.
    pub(super) async fn text_at(&mut self, path: &str, wanted: &str) -> Result<Result<String, Problem>> {
        Ok(match life::value_at(self.db, self.number, &path.parse::<PayloadPath>()?).await? {
            Some(Value::String(text)) if !text.trim().is_empty() => Ok(text),
            None | Some(Value::Null | Value::String(_)) => {
                Err(format!("the case's data has no {path}, which should be {wanted}"))
            }
            Some(other) => {
                Err(format!("{path} is {}, and should be {wanted}, as text", cut(&other.to_string(), 40)))
            }
        })
    }

    async fn assign(&mut self, step: &Step, new: NewStep) -> Result<Begun> {
        let user = match &step.user_field {
            Some(path) => Some(or_break!(self.text_at(path, "a user's name").await?)),
            None => step.user.clone(),
        };
        let holder = or_break!(
            Holder { user, workbasket: step.workbasket.clone() }
                .text()
                .map_err(|_| "a user's name has at most 200 bytes".to_owned())
        );
        self.take_status(step).await?;
        self.note(&format!("\"{}\" went to the {}.", new.name, holder.replacen(':', " ", 1))).await?;
        life::open_step(self.db, &NewStep { holder: Some(holder), ..new }).await.map(|_| Begun::Waits)
    }

    async fn run_in_background(&mut self, step: &Step, work: &Background, new: NewStep) -> Result<Begun> {
        let run_at = or_break!(self.time_of(&work.time(), &Default::default()).await?);
        let processor = work.queue_processor.as_deref().unwrap_or(QueueProcessorRule::STANDARD);
        if !life::has_processor(self.db, processor).await? {
            return Ok(Begun::Broken(format!("there is no queue processor named \"{processor}\"")));
        }
        self.take_status(step).await?;
        let item = life::queue_work(self.db, self.number, processor, work, &new.name, run_at).await?;
        life::note(
            self.db,
            self.number,
            self.by,
            &format!("Queued \"{}\".", new.name),
            Some((processor, item)),
        )
        .await?;
        if !work.wait {
            return Ok(Begun::Done);
        }
        let due_at = Some(run_at).filter(|at| *at > self.now);
        let step = life::open_step(self.db, &NewStep { kind: StepKind::Background, due_at, ..new }).await?;
        life::set_item(self.db, step, processor, item).await?;
        life::follow(self.db, &self.id, item, json!({ "do": "end_step", "step": step }))
            .await
            .map(|()| Begun::Waits)
    }

    async fn create_children(&mut self, step: &Step, children: &Children) -> Result<Begun> {
        let list = children.for_each.as_deref().map(str::parse::<PayloadPath>).transpose()?;
        let created = life::create_children(self.db, self.number, children, list.as_ref()).await?;
        let count = or_break!(created);
        self.take_status(step).await?;
        self.note(&format!("Created {} of the type \"{}\".", counted(count, "child case"), children.kind))
            .await
            .map(|()| Begun::Done)
    }
}
