//! One attempt: the activity runs until it ends, times out or is cancelled.

use std::sync::Arc;
use std::time::Instant;

use backroom_model::Span;

use super::ending::end_transaction;
use super::jobs::Outcome;
use super::{Done, Flow, Item, Plan, State, Ticket, Unwanted};
use crate::activity::{Activity, Attempt, Begun, Failure, Verdict};
use crate::watch::{Timeline, step};

pub(super) async fn attempt(
    flow: &Arc<Flow>,
    plan: &Plan,
    activity: &Activity,
    items: Vec<Item>,
    tickets: &[Ticket],
    timeline: &mut Option<Timeline>,
) -> sqlx::Result<Result<Outcome, Failure>> {
    let first = &items[0];
    let is_suspect = first.unfinished > 0;
    let (mut attempt, left) =
        Attempt::new(first.ticket.id, flow.member.resources.clone(), flow.source.clone()).await;
    (attempt.number, attempt.revision, attempt.key) =
        (first.attempts + 1, first.revision, first.ticket.key.clone());
    attempt.access_group =
        first.access_group.clone().or_else(|| plan.rule.access_group.as_deref().map(Arc::from));
    attempt.leavings.steps = timeline.as_ref().map(|_| Vec::new());
    let has_role = attempt.access_group.is_some() && !activity.is_sql();
    // Waiting for a connection is no part of the attempt's time.
    if activity.is_sql() {
        attempt.sharers = tickets.iter().map(|ticket| ticket.id).collect();
        step(timeline, || "Connection and BEGIN".to_owned());
        Box::pin(attempt.begin(None)).await;
    }
    if let Some(rate) = plan.rule.rate_limit {
        tokio::time::sleep_until(flow.update(|state| state.limits.spaced(rate.interval())).into()).await;
    }
    // The lease may have ended during a wait, or the processor been switched off.
    let has_waited = activity.is_sql() || plan.lock.is_some() || plan.rule.rate_limit.is_some();
    if has_waited && !flow.look(State::may_start) {
        return Ok(Ok(Outcome::Unknown));
    }
    let started = Instant::now();
    let is_cancelled = |unwanted: &Unwanted| unwanted.has(&tickets[0]);
    if has_waited && is_cancelled(&flow.unwanted.borrow()) {
        return Ok(Err(cancellation()));
    }
    let payloads = items.into_iter().filter_map(|item| item.payload).collect();
    let (result, was_stopped) = tokio::select! {
        biased;
        result = activity.run(attempt, payloads) => (result, false),
        // These start only if the activity has to wait.
        () = async { drop(flow.unwanted.subscribe().wait_for(is_cancelled).await) } => (Err(cancellation()), true),
        () = async { tokio::time::sleep(plan.timeout).await } => {
            (Err(Failure::new(format!("it timed out after {}", Span(plan.timeout)))), true)
        }
    };
    let left = std::mem::take(&mut *left.lock().await);
    let lines = left.log.map(|log| log.take()).unwrap_or_default();
    if let Some(timeline) = timeline {
        timeline.steps.extend(left.steps.into_iter().flatten());
        timeline.log.clone_from(&lines);
    }
    let log = lines.into_iter().map(|(_, line)| line).collect();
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
    step(timeline, || if result.is_ok() { "Commit" } else { "Rollback" }.to_owned());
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
        .map(|ticket| Done {
            ticket: ticket.clone(),
            took,
            log: std::mem::take(&mut log),
            keep_for,
            traced: None,
        })
        .collect()
}
