//! The activity of the processor `case-steps`, whose items are what happens to a case with nobody there.

use backroom_engine::{ActivityResult, Attempt, FailedForGood};
use backroom_model::operations::{AdvanceCase, ResolveCase, SendCaseBack};
use backroom_model::{Error, ErrorKind, Payload, Result, StepKind};
use serde::Deserialize;
use sqlx::PgConnection;

use crate::life::{Life, Move};
use crate::opening::{self, Opening};
use crate::store::life::{self, Level};
use crate::{changes, work};

/// An item that finds its case held comes back later, and leaves its thread to others.
pub(crate) const PATIENCE: &str = "100ms";

#[derive(Deserialize)]
struct Envelope {
    #[serde(rename = "do")]
    verb: String,
    #[serde(default)]
    case: String,
    by: Option<String>,
}

#[derive(Deserialize)]
#[serde(tag = "do", rename_all = "snake_case")]
enum Command {
    Start,
    /// Its timer has run out, or its background item has been processed.
    EndStep {
        step: i64,
    },
    RetryStep {
        step: i64,
        /// The try that it takes the place of.
        follows: Option<i64>,
    },
    ChildChanged {
        child: i64,
    },
    Milestone,
    /// The last three are asked for from SQL.
    Advance {
        name: Option<String>,
    },
    SendBack {
        stage: String,
    },
    Resolve {
        status: Option<String>,
    },
}

pub(crate) async fn run(payload: Payload, mut attempt: Attempt) -> ActivityResult {
    let item = attempt.id();
    match obey(attempt.transaction().await, item, &payload).await {
        Ok(()) => Ok(()),
        Err(error)
            if matches!(error.kind, ErrorKind::Locked | ErrorKind::Unavailable | ErrorKind::Internal) =>
        {
            Err(error.into())
        }
        Err(error) => Err(FailedForGood(error.message).into()),
    }
}

fn read<'a, T: Deserialize<'a>>(payload: &'a Payload) -> Result<T> {
    serde_json::from_str(payload.as_str())
        .map_err(|cause| Error::invalid(format!("the payload is no command for a case: {cause}")))
}

async fn obey(db: &mut PgConnection, item: i64, payload: &Payload) -> Result<()> {
    let Envelope { verb, case: id, by } = read(payload)?;
    if verb == "open" {
        return opening::open(db, item, read::<Opening>(payload)?).await;
    }
    let by = by.as_deref().unwrap_or("backroom");
    let mut case = Life::lock(db, &id, by, None, PATIENCE).await?;
    if verb != "start" {
        life::take_up_command(case.db, case.number, item).await?;
    }
    let steps = async |case: &mut Life<'_>, id: i64| {
        Ok::<_, Error>(life::open_steps(case.db, case.number).await?.into_iter().find(|step| step.id == id))
    };
    match read(payload)? {
        Command::Start => case.start().await,
        Command::EndStep { step } => {
            let Some(step) = steps(&mut case, step).await? else { return Ok(()) };
            let next = case.end_step(&step, true, &format!("\"{}\" ended.", step.name)).await?;
            case.go(next).await
        }
        Command::RetryStep { step, follows } => {
            if let Some(earlier) = follows {
                life::retire_try(case.db, earlier).await?;
            }
            let Some(step) = steps(&mut case, step).await?.filter(|step| step.item_id == Some(item)) else {
                return Ok(());
            };
            life::forget_step(case.db, step.id).await?;
            let stage = case.stage;
            case.go(Move::Flow(step.flow, step.place)).await?;
            let is_the_same = |open: &life::StepRow| {
                open.kind == StepKind::Broken && (open.flow, open.place) == (step.flow, step.place)
            };
            match life::open_steps(case.db, case.number)
                .await?
                .into_iter()
                .find(is_the_same)
                .filter(|_| case.stage == stage)
            {
                Some(again) => Err(Error::invalid(format!(
                    "\"{}\" of {id} cannot begin: {}",
                    again.name,
                    again.detail.unwrap_or_default()
                ))),
                None => Ok(()),
            }
        }
        Command::ChildChanged { child } => case.hear_of_child(child).await,
        Command::Milestone => fire(case, payload).await,
        Command::Advance { name } => {
            work::advance(db, &AdvanceCase { id, step: name, ..Default::default() }, by.into())
                .await
                .map(drop)
        }
        Command::SendBack { stage } => {
            changes::send_back(db, &SendCaseBack { id, stage, ..Default::default() }, by.into())
                .await
                .map(drop)
        }
        Command::Resolve { status } => {
            changes::resolve(db, &ResolveCase { id, status, ..Default::default() }, by.into()).await.map(drop)
        }
    }
}

/// A milestone that moves its case on.
async fn fire(case: Life<'_>, timer: &Payload) -> Result<()> {
    let Some((sla, depth, flow, resolution)) = life::fire_milestone(case.db, timer).await? else {
        return Ok(());
    };
    let by = format!("sla:{sla}");
    let mut case = case.acting_as(&by);
    match resolution {
        Some(status) => case.go(Move::Resolve(Some(status))).await,
        None => case.advance_past(Level::of(depth, flow)).await,
    }
}
