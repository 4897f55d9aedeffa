//! A flow's decisions: what to read, what to run and what to write.
//!
//! Whenever memory might disagree with the database, [`State::reset`] drops all that has not started
//! and reads it again. That is always safe, because a row is deleted only with its outcome.

use std::collections::HashSet;
use std::mem::take;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::buffer::Buffer;
use super::item::Failed;
use super::ownership::Ownership;
use super::pace::{RELEASE_SHARE, Sharing, Window};
use super::{Batch, Item, Plan, ReadRequest, Release, Ticket};

/// Beyond this many, handed-over items are quick ones, and their keys need no room of their own.
const MOST_KEYS_ELSEWHERE: usize = 1000;

pub(crate) struct State {
    pub(super) processor: i32,
    /// `None` while this node does not run the processor.
    pub(super) plan: Option<Arc<Plan>>,
    pub(super) ownership: Ownership,
    pub(super) buffer: Buffer,
    pub(super) window: Window,
    /// Every ready item up to this position is held, but for late commits, which rewind it.
    cursor: i64,
    /// The last read found less than it asked for.
    pub(super) is_dry: bool,
    read: Option<ReadInFlight>,
    pub(super) threads: u32,
    /// Threads that have been spawned and have not yet taken an item.
    starting: u32,
    sharing: Sharing,
    suspects_turn: Arc<Semaphore>,
    /// Positions whose shared transaction failed.
    pub(super) run_alone: HashSet<i64>,
    /// Positions whose attempt was written down and is still going.
    pub(super) written_down: HashSet<i64>,
    outcomes: Batch,
    pub(super) is_writing: bool,
    pub(super) wants_release: bool,
}

#[derive(Default)]
struct ReadInFlight {
    /// There was a reset since it began.
    is_stale: bool,
    /// Its snapshot may still show these, so they stay held until it has returned.
    committed: Vec<Batch>,
}

/// Work for a thread: one item, or several that share a transaction.
pub(super) struct Job {
    pub plan: Arc<Plan>,
    pub items: Vec<Item>,
    pub write_down: bool,
    /// Held by a suspect, so that a node runs them one at a time.
    pub turn: Option<OwnedSemaphorePermit>,
}

pub(super) enum Outcome {
    /// It succeeded, and that is yet to be written.
    Done,
    /// It succeeded, in a transaction that took this long and also recorded that.
    Committed(Duration),
    Failed {
        error: String,
        retry_in: Option<Duration>,
    },
    /// A shared transaction failed, which is no item's attempt.
    Unshare {
        cancelled: bool,
    },
    /// The row had gone, or the connection did, so nothing is known.
    Unknown,
}

impl State {
    pub(super) fn new(processor: i32, suspects_turn: Arc<Semaphore>) -> Self {
        Self {
            suspects_turn,
            processor,
            plan: None,
            ownership: Ownership::new(),
            buffer: Buffer::default(),
            window: Window::new(),
            cursor: 0,
            is_dry: false,
            read: None,
            threads: 0,
            starting: 0,
            sharing: Sharing::new(),
            run_alone: HashSet::new(),
            written_down: HashSet::new(),
            outcomes: Batch::default(),
            is_writing: false,
            wants_release: false,
        }
    }

    pub(super) fn reset(&mut self) {
        let lowest = self.buffer.drop_unstarted();
        self.rewind(lowest.map_or(self.cursor, |position| position - 1));
        self.is_dry = false;
        if let Some(read) = &mut self.read {
            read.is_stale = true;
        }
    }

    pub fn rewind(&mut self, position: i64) {
        self.cursor = self.cursor.min(position);
    }

    pub fn is_idle(&self) -> bool {
        self.buffer.len() == 0
    }

    pub fn held_bytes(&self) -> usize {
        self.buffer.bytes()
    }

    pub(super) fn thread_limit(&self) -> u32 {
        self.plan.as_ref().map_or(0, |plan| plan.rule.threads)
    }

    /// It has a free thread and nothing to give it.
    pub(super) fn is_starving(&self) -> bool {
        self.buffer.runnable().is_empty() && self.threads < self.thread_limit()
    }

    pub(super) fn fit_window(&mut self) {
        let share = self.window.share;
        self.window
            .fit(self.thread_limit() as usize + self.buffer.count_elsewhere().min(MOST_KEYS_ELSEWHERE));
        if self.window.share < share {
            self.buffer.trim(self.window.share);
        }
    }

    /// How many items are worth reading now.
    fn room(&self) -> usize {
        let room = self.window.size.saturating_sub(self.buffer.len());
        let worthwhile = room >= self.window.size / 4 || self.is_starving();
        if worthwhile && !self.ownership.slots.is_empty() { room } else { 0 }
    }

    /// There is more to read, and room for it.
    pub fn is_behind(&self) -> bool {
        !self.is_dry && self.read.is_none() && self.room() > 0
    }

    pub fn begin_read(&mut self, last_position: i64) -> Option<ReadRequest> {
        self.is_dry |= self.cursor >= last_position;
        // Asking for little leaves the read's bytes to the flows that are busy.
        let limit =
            if self.is_dry { self.room().min(RELEASE_SHARE.max(self.window.size / 8)) } else { self.room() };
        (limit > 0 && self.cursor < last_position).then(|| {
            self.read = Some(ReadInFlight::default());
            ReadRequest { processor: self.processor, slots: self.ownership.slots, cursor: self.cursor, limit }
        })
    }

    /// Takes in what a read up to `last_position` returned, which is `None` if it failed.
    pub fn end_read(&mut self, request: &ReadRequest, items: Option<Vec<Item>>, last_position: i64) {
        let Some(read) = self.read.take() else { return };
        if let Some(items) = items.filter(|_| !read.is_stale) {
            self.is_dry = items.len() < request.limit;
            self.cursor =
                items.last().filter(|_| !self.is_dry).map_or(last_position, |item| item.ticket.position);
            if let Some(usual) =
                items.iter().map(|item| item.size as usize).sum::<usize>().checked_div(items.len())
            {
                self.window.usual_payload = usual;
            }
            self.fit_window();
            for item in items {
                self.buffer.admit(item, self.window.share);
            }
        }
        read.committed.into_iter().for_each(|batch| self.committed(batch));
    }

    /// Counts as running, and returns, the number of threads that should now be spawned.
    pub(super) fn claim_threads(&mut self) -> u32 {
        let suspect = self.buffer.has_suspects() && self.suspects_turn.available_permits() > 0;
        let unclaimed =
            (self.buffer.runnable().len() as u32 + u32::from(suspect)).saturating_sub(self.starting);
        let wanted = self.thread_limit().saturating_sub(self.threads).min(unclaimed);
        if wanted == 0 || !self.ownership.has_lease() {
            return 0;
        }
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
        let job = self.take_job();
        self.threads -= u32::from(job.is_none());
        job
    }

    fn take_job(&mut self) -> Option<Job> {
        let plan = self
            .plan
            .clone()
            .filter(|plan| self.threads <= plan.rule.threads && self.ownership.has_lease())?;
        let careful = self.ownership.is_careful();
        let most = if plan.activity.is_sql() && !careful { self.sharing.most } else { 1 };
        let turn =
            self.buffer.has_suspects().then(|| self.suspects_turn.clone().try_acquire_owned().ok()).flatten();
        let items = match turn {
            Some(_) => Vec::from_iter(self.buffer.take_suspect()),
            None => self.buffer.take(most, |item| {
                item.payload.is_some()
                    && item.attempts + item.unfinished == 0
                    && !self.run_alone.contains(&item.ticket.position)
            }),
        };
        let first = items.first()?;
        self.run_alone.remove(&first.ticket.position);
        let write_down = careful || first.unfinished > 0;
        if write_down {
            self.written_down.insert(first.ticket.position);
        }
        Some(Job { plan, items, write_down, turn })
    }

    pub(super) fn record(&mut self, mut tickets: Vec<Ticket>, outcome: Outcome) {
        self.written_down.remove(&tickets[0].position);
        match outcome {
            Outcome::Done => self.outcomes.done.append(&mut tickets),
            Outcome::Committed(took) => {
                self.sharing.succeeded(tickets.len(), took);
                self.committed(Batch { done: tickets, ..Batch::default() });
            }
            Outcome::Failed { error, retry_in } => {
                let ticket = tickets.swap_remove(0);
                self.buffer.fail(&ticket);
                self.outcomes.failed.push(Failed { ticket, error, retry_in });
            }
            Outcome::Unshare { cancelled } => {
                if cancelled {
                    self.sharing.rest()
                } else {
                    self.sharing.shrink()
                }
                self.run_alone.extend(tickets.iter().map(|ticket| ticket.position));
                self.read_again(&tickets);
            }
            Outcome::Unknown => self.read_again(&tickets),
        }
    }

    fn read_again(&mut self, tickets: &[Ticket]) {
        // Resetting first keeps their followers from becoming runnable, and rewinds past them.
        self.reset();
        for ticket in tickets {
            self.buffer.finish(ticket);
        }
    }

    pub fn has_outcomes(&self) -> bool {
        !self.outcomes.is_empty() || self.buffer.has_items_to_park() || self.wants_release
    }

    pub fn has_written_all(&self) -> bool {
        self.outcomes.is_empty() && !self.is_writing
    }

    /// The next batch, and a release that is safe once the batch has committed.
    pub(super) fn take_outcomes(&mut self) -> (Batch, Option<Release>) {
        let batch = Batch { parked: self.buffer.take_items_to_park(), ..take(&mut self.outcomes) };
        self.is_writing = !batch.is_empty();
        let release = || Release {
            slots: self.ownership.slots,
            cursor: self.cursor,
            busy_keys: self.buffer.busy_keys(),
        };
        (batch, take(&mut self.wants_release).then(release))
    }

    pub(super) fn committed(&mut self, batch: Batch) {
        if let Some(read) = &mut self.read {
            return read.committed.push(batch);
        }
        self.window.finished += batch.done.len() + batch.failed.len() + batch.parked.len();
        for ticket in &batch.done {
            self.wants_release |= self.buffer.finish(ticket);
        }
        for failed in &batch.failed {
            self.buffer.finish(&failed.ticket);
        }
        for ticket in &batch.parked {
            self.wants_release |= self.buffer.finish_parking(ticket);
        }
    }
}
