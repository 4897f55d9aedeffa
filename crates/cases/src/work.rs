//! What people do with a case's open steps.

use backroom_engine::explain;
use backroom_model::operations::{
    AdvanceCase, ApproveCase, NextWork, ReassignCase, RejectCase, TakeNextWork,
};
use backroom_model::{Case, Error, ErrorKind, Holder, Result, StepKind};
use sqlx::{Connection, PgConnection};

use crate::By;
use crate::changes::{change, conflict, end};
use crate::life::{Life, Move, REJECTED};
use crate::store::life::{self, StepRow};
use crate::store::work;

/// The open step that a request means. If it names none, that is the only one that `fits`.
async fn choose(
    case: &mut Life<'_>,
    name: Option<&str>,
    id: Option<i64>,
    fits: fn(&StepRow) -> bool,
) -> Result<StepRow> {
    let open = life::open_steps(case.db, case.number).await?;
    let names =
        open.iter().map(|step| format!("\"{}\" ({})", step.name, step.id)).collect::<Vec<_>>().join(", ");
    let is_named = |step: &StepRow| {
        id.is_none_or(|id| id == step.id) && name.is_none_or(|name| name.eq_ignore_ascii_case(&step.name))
    };
    let mut named: Vec<StepRow> = open.into_iter().filter(is_named).collect();
    if named.iter().any(fits) {
        named.retain(fits);
    }
    match named.pop() {
        Some(step) if named.is_empty() => Ok(step),
        Some(_) => Err(Error::invalid(format!("say which step of {} is meant: {names}", case.id))),
        None => Err(conflict(format!(
            "that step of {} is not open, and may have been done. Its open steps are {names}",
            case.id
        ))),
    }
}

fn check_holder(step: &StepRow, by: By<'_>) -> Result<()> {
    match step
        .holder
        .as_deref()
        .filter(|holder| holder.starts_with("user:") && holder.to_lowercase() != by.name.to_lowercase())
    {
        Some(holder) if !by.acts_for_all => Err(Error::new(
            ErrorKind::Forbidden,
            format!("\"{}\" is with the {}: reassign it first", step.name, holder.replacen(':', " ", 1)),
        )),
        _ => Ok(()),
    }
}

pub async fn advance(connection: &mut PgConnection, request: &AdvanceCase, by: By<'_>) -> Result<Case> {
    change!(connection, request, by, |case| {
        let fits = |step: &StepRow| step.kind == StepKind::Assignment || step.may_cancel;
        let step = choose(&mut case, request.step.as_deref(), request.step_id, fits).await?;
        check_holder(&step, by)?;
        let refuse = |why: &str| Err(conflict(format!("\"{}\" {why}", step.name)));
        let verb = match step.kind {
            StepKind::Assignment => "Completed",
            StepKind::Approval => return refuse("is an approval: approve or reject it"),
            StepKind::Wait if step.may_cancel => "Cancelled",
            StepKind::Wait => return refuse("is a wait whose rule does not have may_cancel = true"),
            StepKind::Broken => return refuse("has not begun: mend the case's data, and it goes on"),
            StepKind::Background if life::has_given_up(case.db, step.id).await? => "Advanced past",
            StepKind::Background => {
                return refuse(
                    "goes on when its item is processed. It can be passed over once that is broken or removed",
                );
            }
        };
        case.change_data(request.data.as_ref(), false).await?;
        let next = case
            .end_step(&step, step.kind == StepKind::Assignment, &format!("{verb} \"{}\".", step.name))
            .await?;
        case.go(next).await?
    })
}

async fn choose_approval(
    case: &mut Life<'_>,
    name: Option<&str>,
    id: Option<i64>,
    by: By<'_>,
) -> Result<StepRow> {
    let step = choose(case, name, id, |step| step.kind == StepKind::Approval).await?;
    if step.kind != StepKind::Approval {
        return Err(conflict(format!("\"{}\" is no approval", step.name)));
    }
    check_holder(&step, by).map(|()| step)
}

pub async fn approve(connection: &mut PgConnection, request: &ApproveCase, by: By<'_>) -> Result<Case> {
    change!(connection, request, by, |case| {
        let step = choose_approval(&mut case, request.step.as_deref(), request.step_id, by).await?;
        case.change_data(request.data.as_ref(), false).await?;
        let next = case.end_step(&step, true, &format!("Approved \"{}\".", step.name)).await?;
        case.go(next).await?
    })
}

pub async fn reject(connection: &mut PgConnection, request: &RejectCase, by: By<'_>) -> Result<Case> {
    change!(connection, request, by, |case| {
        let step = choose_approval(&mut case, request.step.as_deref(), request.step_id, by).await?;
        let rejection = case.step_at(&step).on_reject.unwrap_or_default();
        case.change_data(request.data.as_ref(), false).await?;
        case.end_step(&step, true, &format!("Rejected \"{}\".", step.name)).await?;
        case.end_flow(step.flow).await?;
        let resolution = Move::Resolve(rejection.resolve.or_else(|| Some(REJECTED.to_owned())));
        case.go(rejection
            .go_to
            .and_then(|stage| case.rule.stage_named(&stage))
            .map_or(resolution, Move::Stage))
            .await?
    })
}

pub async fn reassign(connection: &mut PgConnection, request: &ReassignCase, by: By<'_>) -> Result<Case> {
    let holder = Holder { user: request.user.clone(), workbasket: request.workbasket.clone() }.text()?;
    change!(connection, request, by, |case| {
        let step =
            choose(&mut case, request.step.as_deref(), request.step_id, |step| step.holder.is_some()).await?;
        if step.holder.is_none() {
            return Err(conflict(format!("\"{}\" is no assignment or approval", step.name)));
        }
        work::hand_over(case.db, step.id, &holder, by.name).await?
    })
}

pub async fn take_next(
    connection: &mut PgConnection,
    request: &TakeNextWork,
    by: By<'_>,
) -> Result<NextWork> {
    let user = request
        .user
        .as_deref()
        .or_else(|| by.name.strip_prefix("user:"))
        .ok_or_else(|| Error::invalid("say which user is to take it"))?;
    let holder = Holder { user: Some(user.to_owned()), workbasket: None }.text()?;
    let mut transaction = connection.begin().await.map_err(explain)?;
    let step = work::take_next(&mut transaction, &holder, request.workbaskets.as_deref(), by.name).await;
    let step = end(transaction, step).await?;
    Ok(NextWork { id: step.as_ref().map(|step| step.case.clone()), step })
}
