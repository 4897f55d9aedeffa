//! One attempt at an item, or at several that share a transaction.

use std::sync::Arc;
use std::time::Instant;

use sqlx::PgConnection;

use super::jobs::Outcome;
use super::{Done, Flow, Item, Plan, State, Ticket, Unwanted};
use crate::activity::{Activity, Attempt, Failure, Fence, Success};
use crate::database::sqlstate;
use crate::store::outcomes;
use crate::watch::{Timeline, step};

/// Deleting the items' rows is the fence.
struct Deleted<'a>(&'a Flow, &'a [Done]);

impl Fence for Deleted<'_> {
    async fn pass(&self, connection: &mut PgConnection) -> sqlx::Result<bool> {
        outcomes::complete(connection, self.0.member.id, self.0.processor, self.1).await
    }
}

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
    if tickets.len() > 1 {
        attempt.sharers = tickets.iter().map(|ticket| ticket.id).collect();
    }
    activity.prepare(&mut attempt, timeline).await;
    if let Some(rate) = plan.rule.rate_limit {
        tokio::time::sleep_until(flow.update(|state| state.limits.spaced(rate.interval())).into()).await;
    }
    if let Some(subject) = &first.holds {
        step(timeline, || format!("Lock of {subject}"));
        match Box::pin(attempt.hold(subject, !activity.is_sql())).await {
            Err(cause) if sqlstate(&cause).is_some() => return Ok(Err(cause.into())),
            held => held?,
        }
    }
    // The lease may have ended during a wait, or the processor been switched off.
    let has_waited =
        activity.is_sql() || first.holds.is_some() || plan.lock.is_some() || plan.rule.rate_limit.is_some();
    if has_waited && !flow.look(State::may_start) {
        return Ok(Ok(Outcome::Unknown));
    }
    let started = Instant::now();
    let is_cancelled = |unwanted: &Unwanted| unwanted.has(&tickets[0]);
    if has_waited && is_cancelled(&flow.unwanted.borrow()) {
        return Ok(Err(Failure::cancellation()));
    }
    let payloads = items.into_iter().filter_map(|item| item.payload).collect();
    let cancelled = async { drop(flow.unwanted.subscribe().wait_for(is_cancelled).await) };
    let mut performed =
        activity.perform((attempt, left), payloads, Some(plan.timeout), cancelled, timeline).await;
    let mut done = done(plan, tickets, started, std::mem::take(&mut performed.log));
    // A suspect's outcome must be safe before the next one starts.
    Ok(match performed.end(&flow.member.resources, &Deleted(flow, &done), is_suspect, timeline).await? {
        Ok(Success::Unrecorded) => Ok(Outcome::Done(done)),
        Ok(Success::Committed) => Ok(Outcome::Committed(done)),
        Ok(Success::FencedOff) => Ok(Outcome::Unknown),
        Err(failure) => Err(Failure { log: std::mem::take(&mut done[0].log), ..failure }),
    })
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
