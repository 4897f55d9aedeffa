//! A flow's decisions on what its threads run, and what follows from each outcome.

use std::sync::Arc;
use std::time::Instant;

use backroom_model::Ordering;
use tokio::sync::OwnedSemaphorePermit;

use super::item::Failed;
use super::{Batch, Done, Item, Plan, Slots, State, Ticket};

/// Work for a thread: one item, or several that share a transaction.
pub(super) struct Job {
    pub plan: Arc<Plan>,
    pub items: Vec<Item>,
    pub write_down: bool,
    /// Held by a suspect, so that a node runs them one at a time.
    pub turn: Option<OwnedSemaphorePermit>,
    /// Under a rate limit, its reserved start.
    pub start_at: Option<Instant>,
}

pub(super) enum Outcome {
    /// It succeeded, and that is yet to be written.
    Done(Vec<Done>),
    /// It succeeded, in a transaction that also recorded that.
    Committed(Vec<Done>),
    Failed(Failed),
    /// A shared transaction failed, which is no item's attempt.
    Unshare {
        cancelled: bool,
    },
    /// The row had gone, or the connection did, so nothing is known.
    Unknown,
}

impl State {
    /// The number of partitions, if each may run only one item at a time.
    fn exclusive_partitions(&self) -> Option<u32> {
        self.plan
            .as_ref()
            .filter(|plan| plan.rule.ordering == Ordering::Partition)
            .map(|plan| plan.rule.partitions)
    }

    /// The slots of partitions that are running an item, here or elsewhere, or are not wholly owned.
    pub(super) fn closed_slots(&self) -> Slots {
        let Some(count) = self.exclusive_partitions() else { return Slots::NONE };
        let taken =
            self.meter.running().map(|ticket| ticket.slot).collect::<Slots>() | self.buffer.slots_elsewhere();
        (taken | Slots::ALL.without(self.ownership.slots)).whole_partitions(count).into_iter().collect()
    }

    /// How many runnable items could start together.
    pub(super) fn startable(&self) -> usize {
        let runnable = self.buffer.runnable();
        let open = |count| runnable.slots().without(self.closed_slots()).partitions(count).len();
        self.exclusive_partitions().map_or(runnable.len(), open)
    }

    /// Whether an attempt that had to wait may still begin.
    pub(super) fn may_start(&self) -> bool {
        self.plan.is_some() && self.ownership.has_lease()
    }

    /// How many jobs may start now, threads apart.
    fn allowance(&mut self) -> u32 {
        let plan = self.plan.as_ref().filter(|_| self.ownership.has_lease());
        plan.map_or(0, |plan| self.limits.allowance(plan.rule.rate_limit.is_some()))
    }

    /// Counts as running, and returns, the number of threads that should now be spawned.
    pub(super) fn claim_threads(&mut self) -> u32 {
        let free = self.thread_limit().saturating_sub(self.threads);
        if free == 0 {
            return 0;
        }
        let suspect =
            self.buffer.has_suspect(self.closed_slots()) && self.suspects_turn.available_permits() > 0;
        let waiting = self.startable() as u32 + u32::from(suspect);
        if waiting <= self.starting {
            return 0;
        }
        let wanted = waiting.min(self.allowance()).saturating_sub(self.starting).min(free);
        self.threads += wanted;
        self.starting += wanted;
        wanted
    }

    pub(super) fn first_job(&mut self) -> Option<Job> {
        self.starting -= 1;
        self.next_job()
    }

    /// `None` ends the thread that asked.
    pub(super) fn next_job(&mut self) -> Option<Job> {
        let job =
            if self.threads <= self.thread_limit() && self.allowance() > 0 { self.take_job() } else { None };
        self.threads -= u32::from(job.is_none());
        job
    }

    fn take_job(&mut self) -> Option<Job> {
        let (plan, careful) = (self.plan.clone()?, self.ownership.is_careful());
        let (closed, is_exclusive) = (self.closed_slots(), self.exclusive_partitions().is_some());
        let shares = plan.is_sql()
            && plan.lock.is_none()
            && plan.rule.rate_limit.is_none()
            && !careful
            && !is_exclusive;
        let turn = self
            .buffer
            .has_suspect(closed)
            .then(|| self.suspects_turn.clone().try_acquire_owned().ok())
            .flatten();
        let items = match turn {
            Some(_) => Vec::from_iter(self.buffer.take_suspect()),
            None => self.buffer.take(if shares { self.sharing.most } else { 1 }, closed, |item| {
                let is_ordinary =
                    item.payload.is_some() && item.access_group.is_none() && item.holds.is_none();
                is_ordinary
                    && item.attempts + item.unfinished == 0
                    && !self.run_alone.contains(&item.ticket.id)
            }),
        };
        let first = items.first()?;

        let plan = first.activity.as_deref().and_then(|name| plan.named.get(name)).cloned().unwrap_or(plan);
        self.run_alone.remove(&first.ticket.id);
        let write_down = careful || first.unfinished > 0;
        if write_down {
            self.written_down.insert(first.ticket.position);
        }
        let start_at = self.limits.start();
        self.meter.start(&items, start_at.unwrap_or_else(Instant::now));
        Some(Job { plan, items, write_down, turn, start_at })
    }

    pub(super) fn record(&mut self, tickets: Vec<Ticket>, outcome: Outcome) {
        self.meter.end(&tickets[0], &outcome);
        self.written_down.remove(&tickets[0].position);
        self.limits.note_attempt(matches!(outcome, Outcome::Failed(Failed { is_unreachable: true, .. })));
        match outcome {
            Outcome::Done(done) => self.outcomes.done.extend(done),
            Outcome::Committed(done) => {
                self.sharing.succeeded(done.len(), done.iter().map(|item| item.took).sum());
                self.committed(Batch { done, ..Batch::default() });
            }
            Outcome::Failed(failed) => {
                if failed.may_block() {
                    self.buffer.fail(&failed.ticket);
                }
                self.outcomes.failed.push(failed);
            }
            Outcome::Unshare { cancelled } => {
                if cancelled {
                    self.sharing.rest()
                } else {
                    self.sharing.shrink()
                }
                self.run_alone.extend(tickets.iter().map(|ticket| ticket.id));
                self.read_again(&tickets);
            }
            Outcome::Unknown => self.read_again(&tickets),
        }
        self.read_opened_slots();
    }

    fn read_again(&mut self, tickets: &[Ticket]) {
        // Resetting first keeps their followers from becoming runnable, and rewinds past them.
        self.reset();
        for ticket in tickets {
            self.buffer.finish(ticket);
        }
    }
}
