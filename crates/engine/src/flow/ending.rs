//! Turning the end of an attempt into an outcome: committing, rolling back, and judging a failure.

use std::time::Duration;

use backroom_model::{OnFailure, QueueProcessorRule};

use super::item::Failed;
use super::jobs::Outcome;
use super::{Done, Flow, Ticket};
use crate::activity::{Failure, Transaction, Verdict};
use crate::database::sqlstate;
use crate::store::outcomes;

const READ_ONLY: &str = "25006";
const CANCELLED: &str = "57014";

/// Commits the activity's work together with its outcome, or rolls it back.
pub(super) async fn end_transaction(
    flow: &Flow,
    mut transaction: Transaction,
    result: Result<Vec<Done>, Failure>,
    has_role: bool,
) -> sqlx::Result<Result<Outcome, Failure>> {
    let outcome = match result {
        Ok(mut done) => match fence(flow, &mut transaction, &done, has_role).await {
            Ok(true) => {
                return match transaction.commit().await {
                    Ok(()) => Ok(Ok(Outcome::Committed(done))),
                    Err(cause) => blame(cause, &mut done).map(Err),
                };
            }
            Ok(false) => Ok(Outcome::Unknown),
            Err(cause) => Err(blame(cause, &mut done)?),
        },
        Err(failure) if failure.sqlstate.as_deref() == Some(READ_ONLY) => {
            return Err(std::io::Error::other(failure.error).into());
        }
        Err(failure) => Err(failure),
    };
    // This fails only if the connection has gone, and then that is what failed the activity.
    transaction.rollback().await?;
    Ok(outcome)
}

async fn fence(
    flow: &Flow,
    transaction: &mut Transaction,
    done: &[Done],
    has_role: bool,
) -> sqlx::Result<bool> {
    if has_role {
        // Deferred triggers must fire with the activity's rights, and the fence needs Backroom's.
        sqlx::query("select backroom.leave_access_group()").execute(&mut **transaction).await?;
    }
    outcomes::complete(transaction, flow.member.id, flow.processor, done).await
}

/// Tells a transaction that the activity spoiled, as by breaking a deferred constraint, from one
/// that the database lost or could not write.
fn blame(cause: sqlx::Error, done: &mut [Done]) -> sqlx::Result<Failure> {
    match sqlstate(&cause) {
        Some(code)
            if !matches!(&code[..2], "08" | "53" | "57" | "58") && !matches!(code, "40P01" | READ_ONLY) =>
        {
            Ok(Failure { log: std::mem::take(&mut done[0].log), ..cause.into() })
        }
        _ => Err(cause),
    }
}

/// What a failure of attempt number `attempt` means under a rule.
pub(super) fn judge(
    rule: &QueueProcessorRule,
    tickets: &[Ticket],
    attempt: u32,
    failure: Failure,
) -> Outcome {
    let [ticket] = tickets else {
        return Outcome::Unshare { cancelled: failure.sqlstate.as_deref() == Some(CANCELLED) };
    };
    let is_unreachable = failure.verdict == Verdict::Unreachable && rule.pause_on_outage;
    let (delay, uses_attempt) = match failure.verdict {
        // The flow's pause is its wait.
        _ if is_unreachable => (Some(Duration::ZERO), false),
        Verdict::Later => {
            let asked = failure.retry_after.unwrap_or(rule.initial_delay.0);
            (Some(asked.min(rule.max_wait.0).max(Duration::from_millis(100))), false)
        }
        Verdict::ForGood => (None, true),
        Verdict::Failed | Verdict::Unreachable => {
            (rule.retry_delay(attempt, failure.retry_after.unwrap_or_default(), fastrand::f64()), true)
        }
    };
    Outcome::Failed(Failed {
        ticket: ticket.clone(),
        error: failure.error,
        log: failure.log,
        delay: delay.map(|delay| delay.as_secs_f64()),
        max_wait: (!uses_attempt).then_some(rule.max_wait.0.as_secs_f64()),
        rule_blocks: rule.on_failure == OnFailure::Block,
        is_unreachable,
        traced: None,
    })
}
