//! A flow's state, and its decisions on what to read and what to write. `jobs` decides what runs.
//!
//! Whenever memory might disagree with the database, [`State::reset`] drops all that has not started
//! and reads it again. That is always safe, because a row is deleted only with its outcome.

use std::collections::HashSet;
use std::mem::take;
use std::sync::Arc;

use tokio::sync::Semaphore;

use super::buffer::Buffer;
use super::limits::Limits;
use super::meter::Meter;
use super::ownership::Ownership;
use super::pace::{RELEASE_SHARE, Sharing, Window};
use super::{Batch, Item, Plan, ReadRequest, Release, Slots};

/// Beyond this many, handed-over items are quick ones, and their keys need no room of their own.
const MOST_KEYS_ELSEWHERE: usize = 1000;

pub(crate) struct State {
    pub(super) processor: i32,
    /// `None` while this node does not run the processor.
    pub(super) plan: Option<Arc<Plan>>,
    pub(super) ownership: Ownership,
    pub(super) limits: Limits,
    pub(super) buffer: Buffer,
    pub(super) window: Window,
    /// One for each priority.
    cursors: [Cursor; 3],
    read: Option<ReadInFlight>,
    pub(super) threads: u32,
    pub(super) meter: Meter,
    /// Threads that have been spawned and have not yet taken an item.
    pub(super) starting: u32,
    pub(super) sharing: Sharing,
    pub(super) suspects_turn: Arc<Semaphore>,
    /// The ids of items that were cancelled, or whose shared transaction failed.
    pub(super) run_alone: HashSet<i64>,
    /// Positions whose attempt was written down and is still going.
    pub(super) written_down: HashSet<i64>,
    pub(super) outcomes: Batch,
    pub(super) is_writing: bool,
    pub(super) wants_release: bool,
}

#[derive(Default)]
struct Cursor {
    /// Every ready item up to this number is held, but for late commits, which rewind it.
    number: i64,
    /// The last read found less than it asked for.
    is_dry: bool,
}

#[derive(Default)]
struct ReadInFlight {
    /// There was a reset since it began.
    is_stale: bool,
    /// Its snapshot may still show these, so they stay held until it has returned.
    committed: Vec<Batch>,
}

impl State {
    pub(super) fn new(processor: i32, suspects_turn: Arc<Semaphore>) -> Self {
        Self {
            suspects_turn,
            processor,
            plan: None,
            ownership: Ownership::new(),
            limits: Limits::default(),
            buffer: Buffer::default(),
            window: Window::new(),
            cursors: Default::default(),
            meter: Meter::new(),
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
        if let Some(lowest) = self.buffer.drop_unstarted() {
            self.rewind(lowest - 1);
        }
        self.expect_more();
        if let Some(read) = &mut self.read {
            read.is_stale = true;
        }
    }

    pub fn rewind(&mut self, number: i64) {
        if !self.ownership.skipped.0.is_empty() {
            self.ownership.skipped.1 = self.ownership.skipped.1.min(number);
        }
        self.cursors.iter_mut().for_each(|cursor| cursor.number = cursor.number.min(number));
    }

    /// No ready item of the slots that it reads has a lower number, but for late commits.
    pub(super) fn front(&self) -> i64 {
        self.cursors
            .iter()
            .map(|cursor| cursor.number + 1)
            .chain(self.buffer.lowest_number())
            .min()
            .unwrap_or(0)
    }

    pub(super) fn expect_more(&mut self) {
        self.cursors.iter_mut().for_each(|cursor| cursor.is_dry = false);
    }

    pub(super) fn is_dry(&self) -> bool {
        self.cursors.iter().all(|cursor| cursor.is_dry)
    }

    pub fn is_idle(&self) -> bool {
        self.buffer.len() == 0
    }

    pub fn held_bytes(&self) -> usize {
        self.buffer.bytes()
    }

    pub(super) fn thread_limit(&self) -> u32 {
        self.plan.as_ref().map_or(0, |plan| plan.rule.threads.min(self.limits.threads))
    }

    /// It has a free thread and nothing to give it.
    pub(super) fn is_starving(&self) -> bool {
        self.threads < self.thread_limit() && self.startable() == 0
    }

    pub(super) fn fit_window(&mut self) {
        let share = self.window.share;
        self.window
            .fit(self.thread_limit() as usize + self.buffer.count_elsewhere().min(MOST_KEYS_ELSEWHERE));
        if self.window.share < share {
            self.buffer.trim(self.window.share);
        }
    }

    /// How many items of a priority are worth reading now. Each has a window to itself.
    fn room(&self, priority: usize) -> usize {
        let room = self.window.size.saturating_sub(self.buffer.len_of(priority));
        let worthwhile = room >= self.window.size / 4 || self.is_starving();
        if worthwhile && !self.ownership.slots.is_empty() { room } else { 0 }
    }

    /// Stops reading busy partitions whose items have filled the window and left threads idle.
    pub(super) fn skip_closed_slots(&mut self) {
        let closed = self.closed_slots() & self.ownership.slots_to_read();
        let is_full = (0..3).any(|priority| self.room(priority) == 0);
        if is_full && self.is_starving() && !closed.is_empty() && closed != self.ownership.slots_to_read() {
            self.reset();
            let (slots, from) = self.ownership.skipped;
            self.ownership.skipped =
                (slots | closed, self.cursors.iter().map(|cursor| cursor.number).fold(from, i64::min));
        }
    }

    pub(super) fn read_opened_slots(&mut self) {
        let (slots, from) = self.ownership.skipped;
        if !slots.is_empty() && !slots.without(self.closed_slots()).is_empty() {
            self.ownership.skipped = (Slots::NONE, i64::MAX);
            self.reset();
            self.rewind(from);
        }
    }

    /// There is more to read, and room for it.
    pub fn is_behind(&self) -> bool {
        self.read.is_none()
            && (0..3).any(|priority| !self.cursors[priority].is_dry && self.room(priority) > 0)
    }

    pub fn begin_read(&mut self, last_number: i64) -> Vec<ReadRequest> {
        let mut requests = Vec::new();
        for priority in 0..3 {
            let (room, held, cursor) =
                (self.room(priority), self.buffer.len_of(priority), &mut self.cursors[priority]);
            cursor.is_dry |= cursor.number >= last_number;
            // Asking for little leaves the read's bytes to those that are busy.
            let limit = if cursor.is_dry { room.min(RELEASE_SHARE.max(held)) } else { room };
            if limit > 0 && cursor.number < last_number {
                let (processor, slots) = (self.processor, self.ownership.slots_to_read());
                requests.push(ReadRequest { processor, priority, slots, cursor: cursor.number, limit });
            }
        }
        self.read = (!requests.is_empty()).then(ReadInFlight::default);
        requests
    }

    /// Takes in what a read up to `last_number` returned, which is nothing if it failed.
    pub fn end_read(&mut self, replies: impl Iterator<Item = (ReadRequest, Vec<Item>)>, last_number: i64) {
        let Some(read) = self.read.take() else { return };
        for (request, items) in replies.filter(|_| !read.is_stale) {
            let is_dry = items.len() < request.limit;
            let number = items.last().filter(|_| !is_dry).map_or(last_number, |item| item.ticket.number());
            self.cursors[request.priority] = Cursor { number, is_dry };
            if let Some(usual) =
                items.iter().map(|item| item.size as usize).sum::<usize>().checked_div(items.len())
            {
                self.window.usual_payload = usual;
                self.fit_window();
            }
            for mut item in items {
                item.is_for_a_peer =
                    item.activity.as_deref().is_some_and(|name| self.ownership.peers_for.contains_key(name));
                self.buffer.admit(item, self.window.share);
            }
        }
        read.committed.into_iter().for_each(|batch| self.committed(batch));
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
            slots: self.ownership.slots_to_read(),
            cursors: self.cursors.each_ref().map(|cursor| cursor.number),
            busy_keys: self.buffer.busy_keys(),
        };
        (batch, take(&mut self.wants_release).then(release))
    }

    pub(super) fn committed(&mut self, batch: Batch) {
        if let Some(read) = &mut self.read {
            return read.committed.push(batch);
        }
        self.window.finished += batch.done.len() + batch.failed.len() + batch.parked.len();
        for done in &batch.done {
            self.wants_release |= self.buffer.finish(&done.ticket);
        }
        for failed in &batch.failed {
            self.wants_release |= self.buffer.finish(&failed.ticket) && !failed.may_block();
        }
        for ticket in &batch.parked {
            self.wants_release |= self.buffer.finish_parking(ticket);
        }
    }
}
