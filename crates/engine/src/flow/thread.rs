//! A thread: it takes a job, runs it to one outcome, and takes the next.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio_util::task::AbortOnDropHandle;

use super::state::{Job, Outcome};
use super::{FETCH_BYTES, Flow, Item, Plan, Ticket};
use crate::activity::{Attempt, Failure, Transaction};
use crate::database::sqlstate;
use crate::store::{outcomes, reading};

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

/// How long a suspect keeps others waiting. One that has lived this long is probably innocent.
const LONGEST_TURN: Duration = Duration::from_secs(60);

/// As in `backroom.is_large`.
const LARGEST_IN_ROW: u32 = 8192;
const READ_ONLY: &str = "25006";
const CANCELLED: &str = "57014";

/// An error is the loss of a connection, which is not the item's failure.
async fn run(flow: &Flow, job: Job, tickets: &[Ticket]) -> sqlx::Result<Outcome> {
    let Job { plan, mut items, write_down, turn } = job;
    let (attempts, unfinished) = (items[0].attempts, items[0].unfinished);
    // A first unfinished attempt may be a neighbour's doing. Later ones are made one at a time on
    // each node, so they are the item's own.
    if unfinished >= plan.rule.max_attempts.saturating_sub(attempts).max(2) {
        let error =
            format!("its node or its database connection died during each of the last {unfinished} attempts");
        return Ok(Outcome::Failed { error, retry_in: None });
    }
    let suspect = turn.map(|turn| {
        AbortOnDropHandle::new(tokio::spawn(async move {
            tokio::time::sleep(LONGEST_TURN).await;
            drop(turn);
        }))
    });
    let fetch = items[0].payload.is_none() && !(plan.activity.is_sql() && items[0].size > LARGEST_IN_ROW);
    if (write_down || fetch) && !Box::pin(prepare(flow, &mut items[0], fetch, write_down)).await? {
        return Ok(Outcome::Unknown);
    }

    let started = Instant::now();
    let (result, mut transaction) = attempt(flow, &plan, items).await;
    if suspect.is_some() && result.is_ok() && transaction.is_none() {
        // Its outcome must be safe before the next suspect starts.
        transaction = Some(Box::pin(flow.member.resources.begin()).await);
    }
    let result = match transaction {
        Some(transaction) => Box::pin(end(flow, transaction, result, tickets, started)).await?,
        None => result.map(|()| Outcome::Done),
    };
    Ok(result.unwrap_or_else(|failure| match tickets {
        [_] => {
            let retry_in = plan.rule.retry_delay(attempts + 1, failure.retry_after);
            Outcome::Failed { error: failure.error, retry_in }
        }
        _ => Outcome::Unshare { cancelled: failure.sqlstate.as_deref() == Some(CANCELLED) },
    }))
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

async fn attempt(flow: &Flow, plan: &Plan, items: Vec<Item>) -> (Result<(), Failure>, Option<Transaction>) {
    let (transaction, slot) = Attempt::transaction_slot().await;
    let first = &items[0];
    let attempt = Attempt {
        id: first.id,
        number: first.attempts + 1,
        revision: first.revision,
        key: first.ticket.key.clone(),
        resources: flow.member.resources.clone(),
        transaction,
    };
    let result =
        plan.activity.run(attempt, items.into_iter().filter_map(|item| item.payload).collect()).await;
    (result, slot.lock().await.take())
}

/// Commits the activity's work together with its outcome, or rolls it back.
async fn end(
    flow: &Flow,
    mut transaction: Transaction,
    result: Result<(), Failure>,
    tickets: &[Ticket],
    started: Instant,
) -> sqlx::Result<Result<Outcome, Failure>> {
    let outcome = match result {
        Ok(()) => match outcomes::complete(&mut transaction, flow.member.id, flow.processor, tickets).await {
            Ok(true) => {
                return match transaction.commit().await {
                    Ok(()) => Ok(Ok(Outcome::Committed(started.elapsed()))),
                    Err(cause) => blame(cause).map(Err),
                };
            }
            Ok(false) => Ok(Outcome::Unknown),
            Err(cause) => Err(blame(cause)?),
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

/// Tells a transaction that the activity spoiled, as by breaking a deferred constraint, from one
/// that the database lost or could not write.
fn blame(cause: sqlx::Error) -> sqlx::Result<Failure> {
    match sqlstate(&cause) {
        Some(code)
            if !matches!(&code[..2], "08" | "53" | "57" | "58") && !matches!(code, "40P01" | READ_ONLY) =>
        {
            Ok(cause.into())
        }
        _ => Err(cause),
    }
}
