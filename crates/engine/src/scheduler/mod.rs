//! Job schedulers on one node: a loop that plans and claims the runs that fall due, and a task for each.
//!
//! No node leads. Any that can run a scheduler works out its due times, and the first to write them wins.

mod plan;
mod run;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use parking_lot::Mutex;
use sqlx::PgConnection;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

pub(crate) use plan::Plan;

use crate::node::Member;
use crate::store::runs::{self, RunOrders};

/// Small enough that nodes share out runs that fall due together, and that the first of them start soon.
const BATCH: i32 = 100;
/// How long the loop waits when what is due is in another node's hands. While that lasts, the wait doubles.
const PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(80);
/// A node with nothing due for this long keeps no connection for the loop.
const IDLE: Duration = Duration::from_secs(2);

/// What the loop shares with the heartbeat and with the runs.
#[derive(Default)]
pub(crate) struct Runs {
    state: Mutex<State>,
    changed: Notify,
}

#[derive(Default)]
struct State {
    /// From its claim until its outcome is recorded, each with the means to cancel it.
    going: HashMap<i64, CancellationToken>,
    wake_at: Option<Instant>,
    lease_until: Option<Instant>,
    start_ups: Vec<DateTime<Utc>>,
    has_new_start_up: bool,
    is_leaving: bool,
    /// A claim may be on its way, whose runs are not yet among those `going`.
    is_stepping: bool,
}

impl Runs {
    /// Takes in a heartbeat's reply.
    pub fn renew(&self, orders: &RunOrders, lease_until: Instant) {
        self.state.lock().lease_until = Some(lease_until);
        self.obey(orders, Duration::ZERO);
    }

    fn obey(&self, orders: &RunOrders, least: Duration) {
        let mut state = self.state.lock();
        orders.cancelled.iter().filter_map(|id| state.going.get(id)).for_each(CancellationToken::cancel);
        state.has_new_start_up |= state.start_ups != orders.start_ups;
        state.start_ups.clone_from(&orders.start_ups);
        let due_in = if state.has_new_start_up { Some(0.0) } else { orders.due_in };
        drop(state);
        if let Some(seconds) = due_in {
            self.wake_in(if seconds > 0.0 { Duration::from_secs_f64(seconds) } else { least });
        }
    }

    fn wake_in(&self, wait: Duration) {
        let (mut state, time) = (self.state.lock(), Instant::now() + wait);
        state.wake_at = Some(state.wake_at.map_or(time, |earlier| earlier.min(time)));
        self.changed.notify_one();
    }

    fn has_lease(&self) -> bool {
        self.state.lock().lease_until.is_some_and(|until| Instant::now() < until)
    }

    /// It takes no more runs from now on.
    pub fn leave(&self) {
        self.state.lock().is_leaving = true;
    }

    pub fn is_idle(&self) -> bool {
        let state = self.state.lock();
        state.going.is_empty() && !state.is_stepping
    }

    /// How long the loop may rest, or `None` until it is woken. With `is_early`, it does not wait for what is coming.
    fn rest(&self, is_early: bool) -> Option<Duration> {
        let mut state = self.state.lock();
        let wake_at = state.wake_at.filter(|_| !state.is_leaving);
        let rest = wake_at.map(|time| {
            if is_early { Duration::ZERO } else { time.saturating_duration_since(Instant::now()) }
        });
        state.is_stepping = rest == Some(Duration::ZERO);
        state.wake_at = wake_at.filter(|_| !state.is_stepping);
        rest
    }
}

/// With `is_first`, the node's process has just started.
pub(crate) async fn run(member: Arc<Member>, mut is_first: bool) {
    let (runs, mut link, mut backoff) = (&member.runs, member.link(), member.backoff("scheduling"));
    let (mut is_closed, mut pause) = (true, PAUSE);
    loop {
        // A new connection takes a step ahead of time, so that no run waits for it and its plans.
        let rest = runs.rest(is_closed);
        if rest != Some(Duration::ZERO) {
            let woken = tokio::time::timeout(rest.unwrap_or(IDLE), runs.changed.notified()).await;
            if woken.is_err() && rest.is_none() {
                link.close();
                is_closed = true;
            }
            continue;
        }
        let stepped = link.call(async |link| step(&member, link, is_first).await).await;
        let Some((has_progressed, orders)) = backoff.check(stepped).await else {
            runs.wake_in(Duration::ZERO);
            continue;
        };
        (is_first, is_closed) = (false, false);
        runs.obey(&orders, if has_progressed { Duration::ZERO } else { pause });
        let is_held_up = !has_progressed && orders.due_in.is_some_and(|seconds| seconds <= 0.0);
        pause = if is_held_up { (pause * 2).min(LONGEST_PAUSE) } else { PAUSE };
    }
}

/// Plans and starts what is due. Also returns whether it did either.
async fn step(
    member: &Arc<Member>,
    link: &mut PgConnection,
    is_first: bool,
) -> sqlx::Result<(bool, RunOrders)> {
    let runs = &member.runs;
    let start_ups =
        Some(runs.state.lock()).filter(|state| state.has_new_start_up).map(|state| state.start_ups.clone());
    if let Some(start_ups) = start_ups {
        runs::start_up(link, member.id, is_first).await?;
        let mut state = runs.state.lock();
        state.has_new_start_up = state.start_ups != start_ups;
    }
    let due = runs::due(link, member.id, BATCH).await?;
    // After a long outage there is much to count, and the heartbeat shares this thread.
    let plans = match due.is_empty() {
        true => Vec::new(),
        false => tokio::task::spawn_blocking(move || due.into_iter().map(plan::plan).collect())
            .await
            .map_err(std::io::Error::other)?,
    };
    let known: Vec<i64> = runs.state.lock().going.keys().copied().collect();
    let (has_planned, claimed, orders) = runs::plan_and_claim(link, member.id, &plans, &known, BATCH).await?;
    let has_progressed = has_planned || !claimed.is_empty();
    for claimed in claimed {
        let cancelled = runs.state.lock().going.entry(claimed.id).or_default().clone();
        member.spawn_thread(run::run(member.clone(), claimed, cancelled));
    }
    Ok((has_progressed, orders))
}
