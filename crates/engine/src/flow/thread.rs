//! A thread: it takes a job, runs it to one outcome, and takes the next.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio_util::task::AbortOnDropHandle;

use super::attempt::attempt;
use super::ending::judge;
use super::jobs::{Job, Outcome};
use super::observe::Observed;
use super::{Flow, Item, Ticket};
use crate::activity::lock::Lock;
use crate::activity::{Failure, Verdict};
use crate::store::{outcomes, reading, rules};
use crate::watch::{Timeline, step};

/// How long a suspect keeps others waiting. One that has lived this long is probably innocent.
const LONGEST_TURN: Duration = Duration::from_secs(60);
/// As in `backroom.is_large`.
const LARGEST_IN_ROW: u32 = 8192;

pub(super) async fn run_items(flow: Arc<Flow>) {
    let mut next = flow.update(|state| state.first_job());
    while let Some(job) = next {
        let tickets: Vec<Ticket> = job.items.iter().map(|item| item.ticket.clone()).collect();
        let observed = Observed::new(&job);
        let mut timeline = observed.is_some().then(Timeline::default);
        let mut outcome = match run(&flow, job, &tickets, &mut timeline).await {
            Ok(outcome) => outcome,
            Err(cause) => Box::pin(cut_off(&flow, cause)).await,
        };
        if let Some((observed, timeline)) = observed.zip(timeline) {
            observed.end(&flow.member.tracer, timeline, &mut outcome);
        }
        if let Outcome::Failed(failed) = &outcome
            && failed.is_unreachable
            && !flow.look(|state| state.limits.in_outage())
        {
            tracing::warn!(processor = flow.name, "an outage may have begun: {}", failed.error);
        }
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
async fn run(
    flow: &Arc<Flow>,
    job: Job,
    tickets: &[Ticket],
    timeline: &mut Option<Timeline>,
) -> sqlx::Result<Outcome> {
    let Job { plan, mut items, write_down, turn, start_at } = job;
    let (id, attempts, unfinished) = (items[0].ticket.id, items[0].attempts, items[0].unfinished);
    let judge = |failure: Failure| judge(&plan.rule, tickets, attempts + 1, failure);
    // A first unfinished attempt may be a neighbour's doing. Later ones are made one at a time on
    // each node, so they are the item's own.
    if unfinished >= plan.rule.max_attempts.saturating_sub(attempts).max(2) {
        let error =
            format!("its node or its database connection died during each of the last {unfinished} attempts");
        return Ok(judge(Failure::new(error).with(Verdict::ForGood)));
    }
    if tickets.len() == 1 && flow.unwanted.borrow().has(&tickets[0]) {
        return Ok(judge(Failure::cancellation()));
    }
    let mut listed = plan.rule.access_groups.iter().chain(&plan.rule.access_group);
    let is_by_rule = items[0].activity.as_deref().is_some_and(|name| name.starts_with(super::BY_RULE));
    if let Some(group) =
        items[0].access_group.as_deref().filter(|group| !is_by_rule && !listed.any(|name| name == group))
    {
        let error = format!("the rule no longer lists its access group \"{group}\"");
        return Ok(judge(Failure::new(error).with(Verdict::ForGood)));
    }
    let Some(activity) = &plan.activity else {
        return Box::pin(lacking(flow, items[0].activity.as_deref().unwrap_or_default())).await.map(judge);
    };
    let _turn = turn.map(|turn| {
        AbortOnDropHandle::new(tokio::spawn(async move {
            tokio::time::sleep(LONGEST_TURN).await;
            drop(turn);
        }))
    });
    let fetch = items[0].payload.is_none() && !(plan.is_sql() && items[0].size > LARGEST_IN_ROW);
    if (write_down || fetch) && !Box::pin(prepare(flow, &mut items[0], fetch, write_down)).await? {
        return Ok(Outcome::Unknown);
    }
    if let Some(time) = start_at {
        step(timeline, || "Wait for the rate limit".to_owned());
        tokio::time::sleep_until(time.into()).await;
    }
    let result = match &plan.lock {
        None => attempt(flow, &plan, activity, items, tickets, timeline).await,
        Some(name) => {
            // The standard processor's threads have other activities to run.
            let may_wait = flow.name != backroom_model::QueueProcessorRule::STANDARD;
            let lock = Lock { resources: &flow.member.resources, name, node: flow.member.id, holder: id };
            Box::pin(lock.around(may_wait, timeline, |timeline| {
                Box::pin(attempt(flow, &plan, activity, items, tickets, timeline))
            }))
            .await
        }
    };
    Ok(result?.unwrap_or_else(judge))
}

/// Fetches a payload that was left out, and writes the attempt down. Returns whether to go on.
async fn prepare(flow: &Flow, item: &mut Item, fetch: bool, write_down: bool) -> sqlx::Result<bool> {
    let (processor, position) = (flow.processor, item.ticket.position);
    let mut transaction = flow.member.resources.begin().await;
    let statements = async {
        if fetch {
            item.payload = reading::payload(&mut transaction, processor, position).await?;
        }
        let is_ready =
            !write_down || outcomes::count_unfinished(&mut transaction, processor, &[position], 1).await?;
        transaction.commit().await.map(|()| is_ready)
    };
    let is_ready = flow.member.resources.in_time(statements).await?;
    // Waiting for the connection may have outlasted the lease.
    Ok(is_ready && (!fetch || item.payload.is_some()) && flow.look(|state| state.ownership.has_lease()))
}

/// Why an item of the standard processor has no activity on this node.
async fn lacking(flow: &Flow, name: &str) -> sqlx::Result<Failure> {
    // Its rule may be newer than what this node has heard of.
    let (is_by_rule, name) = name.strip_prefix(super::BY_RULE).map_or((false, name), |name| (true, name));
    Ok(if rules::may_be_named(&mut *flow.member.resources.begin().await, name, is_by_rule).await? {
        let failure = Failure::new(format!("no live node has the activity \"{name}\"")).with(Verdict::Later);
        Failure { retry_after: Some(Duration::from_secs(2)), ..failure }
    } else {
        let allowed = if is_by_rule { "" } else { " with allow_by_name = true" };
        Failure::new(format!("there is no activity named \"{name}\"{allowed}")).with(Verdict::ForGood)
    })
}
