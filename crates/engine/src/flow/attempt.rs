//! One attempt: the activity runs until it ends, times out or is cancelled.

use std::sync::Arc;
use std::time::Instant;

use backroom_model::Span;

use super::ending::end_transaction;
use super::jobs::Outcome;
use super::{Done, Flow, Item, Plan, Ticket};
use crate::activity::{Activity, Attempt, Begun, Failure, Verdict};

pub(super) async fn attempt(
    flow: &Arc<Flow>,
    plan: &Plan,
    activity: &Activity,
    items: Vec<Item>,
    tickets: &[Ticket],
) -> sqlx::Result<Result<Outcome, Failure>> {
    let (leavings, left) = Attempt::new_leavings().await;
    let first = &items[0];
    let is_suspect = first.unfinished > 0;
    let access_group =
        first.access_group.clone().or_else(|| plan.rule.access_group.as_deref().map(Arc::from));
    let has_role = access_group.is_some() && !activity.is_sql();
    let mut attempt = Attempt {
        id: first.ticket.id,
        number: first.attempts + 1,
        revision: first.revision,
        key: first.ticket.key.clone(),
        access_group,
        resources: flow.member.resources.clone(),
        leavings,
    };
    // Waiting for a connection is no part of the attempt's time.
    if activity.is_sql() {
        Box::pin(attempt.begin(None)).await;
    }
    if let Some(rate) = plan.rule.rate_limit {
        tokio::time::sleep_until(flow.update(|state| state.limits.spaced(rate.interval())).into()).await;
    }
    let started = Instant::now();
    let is_cancelled = |ids: &Vec<i64>| ids.contains(&tickets[0].id);
    let payloads = items.into_iter().filter_map(|item| item.payload).collect();
    let (result, was_stopped) = tokio::select! {
        biased;
        result = activity.run(attempt, payloads) => (result, false),
        // These start only if the activity has to wait.
        () = async { drop(flow.cancelled.subscribe().wait_for(is_cancelled).await) } => (Err(cancellation()), true),
        () = async { tokio::time::sleep(plan.timeout).await } => {
            (Err(Failure::new(format!("it timed out after {}", Span(plan.timeout)))), true)
        }
    };
    let left = std::mem::take(&mut *left.lock().await);
    let log = left.log.map(|log| log.take()).unwrap_or_default();
    let result = match result {
        Ok(()) => Ok(done(plan, tickets, started, log)),
        Err(failure) => Err(Failure { log, ..failure }),
    };

    let (resources, backend) =
        (&flow.member.resources, left.begun.as_ref().and_then(|begun| begun.backend.as_ref().ok().copied()));
    let (transaction, result) = match left.begun {
        Some(Begun { backend: Ok(backend), transaction }) if was_stopped => {
            // A rollback would wait for the query that it is running.
            Box::pin(resources.terminate(backend)).await?;
            drop(transaction);
            return Ok(result.map(Outcome::Done));
        }
        Some(Begun { transaction, backend }) => (transaction, backend.map_err(Failure::from).and(result)),
        // A suspect's outcome must be safe before the next one starts.
        None if is_suspect && result.is_ok() => (Box::pin(resources.begin()).await, result),
        None => return Ok(result.map(Outcome::Done)),
    };
    let ended = Box::pin(resources.in_time(end_transaction(flow, transaction, result, has_role))).await;
    if let (Err(sqlx::Error::Io(cause)), Some(backend)) = (&ended, backend)
        && cause.kind() == std::io::ErrorKind::TimedOut
    {
        // If it was the request that was lost, the server still holds the item's row.
        Box::pin(resources.terminate(backend)).await?;
    }
    ended
}

pub(super) fn cancellation() -> Failure {
    Failure::new("an operator cancelled it").with(Verdict::ForGood)
}

fn done(plan: &Plan, tickets: &[Ticket], started: Instant, mut log: Vec<String>) -> Vec<Done> {
    let took = started.elapsed() / tickets.len() as u32;
    let keep_for = (plan.rule.history_items > 0).then_some(plan.rule.history_age.0);
    tickets
        .iter()
        .map(|ticket| Done { ticket: ticket.clone(), took, log: std::mem::take(&mut log), keep_for })
        .collect()
}
