//! A thread: it takes a job, runs it to one outcome, and takes the next.

use std::sync::Arc;
use std::time::{Duration, Instant};

use backroom_model::Span;
use tokio_util::task::AbortOnDropHandle;

use super::ending::{end_transaction, judge};
use super::jobs::{Job, Outcome};
use super::{FETCH_BYTES, Flow, Item, Plan, Ticket, lock};
use crate::activity::{Attempt, Begun, Failure, Verdict};
use crate::store::{outcomes, reading};

/// How long a suspect keeps others waiting. One that has lived this long is probably innocent.
const LONGEST_TURN: Duration = Duration::from_secs(60);
/// As in `backroom.is_large`.
const LARGEST_IN_ROW: u32 = 8192;

pub(super) async fn run_items(flow: Arc<Flow>) {
    let mut next = flow.update(|state| state.first_job());
    while let Some(job) = next {
        let tickets: Vec<Ticket> = job.items.iter().map(|item| item.ticket.clone()).collect();
        let outcome = match run(&flow, job, &tickets).await {
            Ok(outcome) => outcome,
            Err(cause) => Box::pin(cut_off(&flow, cause)).await,
        };
        next = flow.update(|state| {
            state.record(tickets, outcome);
            state.next_job()
        });
        tokio::task::coop::consume_budget().await;
    }
}

async fn cut_off(flow: &Arc<Flow>, cause: sqlx::Error) -> Outcome {
    if !flow.look(|state| state.ownership.is_careful()) {
        tracing::warn!(processor = flow.name, "an attempt was cut off, and will be made again: {cause}");
    }
    flow.member.resources.reconnect();
    flow.update(|state| state.ownership.be_careful_until(Instant::now() + flow.member.settings.lease / 2));
    tokio::time::sleep(Duration::from_millis(250)).await;
    Outcome::Unknown
}

/// An error is the loss of a connection, which is not the item's failure.
async fn run(flow: &Flow, job: Job, tickets: &[Ticket]) -> sqlx::Result<Outcome> {
    let Job { plan, mut items, write_down, turn, start_at } = job;
    let (id, attempts, unfinished) = (items[0].id, items[0].attempts, items[0].unfinished);
    let judge = |failure: Failure| judge(&plan.rule, tickets, attempts + 1, failure);
    // A first unfinished attempt may be a neighbour's doing. Later ones are made one at a time on
    // each node, so they are the item's own.
    if unfinished >= plan.rule.max_attempts.saturating_sub(attempts).max(2) {
        let error =
            format!("its node or its database connection died during each of the last {unfinished} attempts");
        return Ok(judge(Failure::new(error).with(Verdict::ForGood)));
    }
    let _turn = turn.map(|turn| {
        AbortOnDropHandle::new(tokio::spawn(async move {
            tokio::time::sleep(LONGEST_TURN).await;
            drop(turn);
        }))
    });
    let fetch = items[0].payload.is_none() && !(plan.activity.is_sql() && items[0].size > LARGEST_IN_ROW);
    if (write_down || fetch) && !Box::pin(prepare(flow, &mut items[0], fetch, write_down)).await? {
        return Ok(Outcome::Unknown);
    }
    if let Some(time) = start_at {
        tokio::time::sleep_until(time.into()).await;
    }
    let result = match &plan.lock {
        None => attempt(flow, &plan, items, tickets).await,
        Some(name) => {
            let locked = async {
                let result = match lock::take(flow, name, id).await {
                    Ok(Ok(())) => attempt(flow, &plan, items, tickets).await,
                    Ok(Err(failure)) => return Ok(Err(failure)),
                    Err(cause) => Err(cause),
                };
                lock::give_back(flow, name, id).await;
                result
            };
            Box::pin(locked).await
        }
    };
    Ok(result?.unwrap_or_else(judge))
}

/// Fetches a payload that was left out, and writes the attempt down. Returns whether to go on.
async fn prepare(flow: &Flow, item: &mut Item, fetch: bool, write_down: bool) -> sqlx::Result<bool> {
    let (processor, position) = (flow.processor, item.ticket.position);
    // A fetch holds several copies of its payload until its connection is back in the pool.
    let _room = flow.member.fetching.acquire_many(if fetch { item.size.min(FETCH_BYTES) } else { 0 }).await;
    let mut transaction = flow.member.resources.begin().await;
    if fetch {
        item.payload = reading::payload(&mut transaction, processor, position).await?;
    }
    let is_ready =
        !write_down || outcomes::count_unfinished(&mut transaction, processor, &[position], 1).await?;
    transaction.commit().await?;
    // Waiting for the connection may have outlasted the lease.
    Ok(is_ready && (!fetch || item.payload.is_some()) && flow.look(|state| state.ownership.has_lease()))
}

/// Runs the activity until it ends, times out or is cancelled, and ends its transaction.
async fn attempt(
    flow: &Flow,
    plan: &Plan,
    items: Vec<Item>,
    tickets: &[Ticket],
) -> sqlx::Result<Result<Outcome, Failure>> {
    let (transaction, slot) = Attempt::transaction_slot().await;
    let (first, started) = (&items[0], Instant::now());
    let is_suspect = first.unfinished > 0;
    let access_group =
        first.access_group.clone().or_else(|| plan.rule.access_group.as_deref().map(Arc::from));
    let has_role = access_group.is_some() && !plan.activity.is_sql();
    let attempt = Attempt {
        id: first.id,
        number: first.attempts + 1,
        revision: first.revision,
        key: first.ticket.key.clone(),
        access_group,
        resources: flow.member.resources.clone(),
        transaction,
    };
    let is_cancelled = |positions: &Vec<i64>| positions.contains(&tickets[0].position);
    let cancellation = || Failure::new("an operator cancelled it").with(Verdict::ForGood);
    if is_cancelled(&flow.cancelled.borrow()) {
        return Ok(Err(cancellation()));
    }
    let ran = tokio::select! {
        biased;
        result = plan.activity.run(attempt, items.into_iter().filter_map(|item| item.payload).collect()) => Ok(result),
        // These start only if the activity has to wait.
        () = async { drop(flow.cancelled.subscribe().wait_for(is_cancelled).await) } => Err(cancellation()),
        () = async { tokio::time::sleep(plan.timeout).await } => Err(Failure::new(format!("it timed out after {}", Span(plan.timeout)))),
    };
    let begun = slot.lock().await.take();
    let (transaction, result) = match (begun, ran) {
        (begun, Err(stopped)) => {
            if let Some(Begun { backend: Ok(backend), .. }) = &begun {
                Box::pin(flow.member.resources.terminate(*backend)).await?;
            }
            return Ok(Err(stopped));
        }
        (Some(Begun { transaction, backend }), Ok(result)) => {
            (transaction, backend.map_err(Failure::from).and(result))
        }
        // A suspect's outcome must be safe before the next one starts.
        (None, Ok(Ok(()))) if is_suspect => (Box::pin(flow.member.resources.begin()).await, Ok(())),
        (None, Ok(result)) => return Ok(result.map(|()| Outcome::Done)),
    };
    Box::pin(end_transaction(flow, transaction, result, tickets, has_role, started)).await
}
