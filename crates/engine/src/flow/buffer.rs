//! The items that a flow holds in memory, and the order in which those of one key may run.

use std::collections::{HashMap, VecDeque};
use std::mem::take;
use std::sync::Arc;

use super::runnable::Runnable;
use super::{Item, Slots, Ticket};

#[derive(Default)]
pub(super) struct Buffer {
    /// By position: every item from its read until its outcome has committed.
    held: HashMap<i64, Held>,
    bytes: usize,
    held_by_priority: [usize; 3],
    /// Items that only need a thread. A key has at most one here.
    runnable: Runnable,
    /// Runnable items whose activity only another node has.
    for_peers: Vec<Item>,
    lanes: HashMap<Arc<str>, Lane>,
    to_park: Vec<Ticket>,
    /// Runnable items that have an unfinished attempt. They wait for their turn without a thread.
    suspects: VecDeque<Item>,
    /// By position: items that another node is still finishing. They hold up their keys and are not run.
    elsewhere: HashMap<i64, Ticket>,
}

struct Held {
    ticket: Ticket,
    bytes: usize,
}

/// The held items of one key.
#[derive(Default)]
struct Lane {
    /// How many are runnable, running, elsewhere, or waiting for their outcome to commit.
    ahead: usize,
    waiting: VecDeque<Item>,
    parking: usize,
    /// The key has, or is about to have, a row in `blocked_keys`.
    blocked: bool,
    /// One of them has failed, so not even an item with a place may run.
    failed: bool,
}

impl Lane {
    fn park_from(&mut self, first: usize, to_park: &mut Vec<Ticket>) {
        self.blocked = true;
        self.parking += self.waiting.len() - first;
        to_park.extend(self.waiting.drain(first..).map(|item| item.ticket));
    }
}

impl Buffer {
    pub fn len(&self) -> usize {
        self.held.len()
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn len_of(&self, priority: usize) -> usize {
        self.held_by_priority[priority]
    }

    pub fn for_peers(&self) -> &[Item] {
        &self.for_peers
    }

    pub fn runnable(&self) -> &Runnable {
        &self.runnable
    }

    pub fn has_suspect(&self, closed: Slots) -> bool {
        self.suspects.front().is_some_and(|item| !item.ticket.slot.meets(closed))
    }

    pub fn take_suspect(&mut self) -> Option<Item> {
        self.suspects.pop_front()
    }

    fn make_runnable(&mut self, item: Item) {
        match item {
            Item { is_for_a_peer: true, .. } => self.for_peers.push(item),
            Item { unfinished: 1.., .. } => self.suspects.push_back(item),
            _ => self.runnable.push(item),
        }
    }

    /// Takes in an item that was read, unless it is already held. A key may have `share` waiting.
    pub fn admit(&mut self, item: Item, share: usize) {
        let Ticket { position, key, .. } = &item.ticket;
        if self.held.contains_key(position) || self.elsewhere.contains_key(position) {
            return;
        }
        let bytes = item.payload.as_ref().map_or(0, String::len);
        self.held.insert(*position, Held { ticket: item.ticket.clone(), bytes });
        self.held_by_priority[item.ticket.priority()] += 1;
        self.bytes += bytes;
        if let Some(key) = key {
            let lane = self.lanes.entry(key.clone()).or_default();
            lane.blocked |= item.key_is_blocked;
            let crowded = lane.ahead + lane.waiting.len() >= share;
            if lane.failed || !item.has_place && (lane.blocked || crowded) {
                lane.blocked = true;
                lane.parking += 1;
                return self.to_park.push(item.ticket);
            }
            if lane.ahead > 0 {
                return lane.waiting.push_back(item);
            }
            lane.ahead += 1;
        }
        self.make_runnable(item);
    }

    pub fn count_elsewhere(&self) -> usize {
        self.elsewhere.len()
    }

    pub fn slots_elsewhere(&self) -> Slots {
        self.elsewhere.values().map(|ticket| ticket.slot).collect()
    }

    /// The lowest number that was elsewhere and is not among `now`.
    pub fn first_ended_elsewhere(&self, now: &HashMap<i64, Ticket>) -> Option<i64> {
        self.elsewhere.values().filter(|ticket| !now.contains_key(&ticket.position)).map(Ticket::number).min()
    }

    /// Holds these items' keys from now on, so that not even an earlier item of theirs can start.
    pub fn set_elsewhere(&mut self, now: HashMap<i64, Ticket>) {
        for key in now.values().filter_map(|ticket| ticket.key.clone()) {
            self.lanes.entry(key).or_default().ahead += 1;
        }
        for ticket in std::mem::replace(&mut self.elsewhere, now).into_values() {
            self.leave_lane(&ticket, |lane| lane.ahead -= 1);
        }
    }

    /// Parks what each key has beyond its share, after that has shrunk.
    pub fn trim(&mut self, share: usize) {
        for lane in self.lanes.values_mut().filter(|lane| lane.waiting.len() >= share) {
            lane.park_from(share - 1, &mut self.to_park);
        }
    }

    /// The next item, and with it up to `most` in all that `can_share` a transaction, in key order.
    pub fn take(&mut self, most: usize, closed: Slots, can_share: impl Fn(&Item) -> bool) -> Vec<Item> {
        let Some(first) = self.runnable.pop_if(closed, |_| true) else { return Vec::new() };
        let most = if most > 1 && can_share(&first) { most } else { 1 };
        let mut taken = vec![first];
        while taken.len() < most {
            let key = taken.last().and_then(|item| item.ticket.key.as_ref());
            let follower = key.and_then(|key| self.lanes.get_mut(key)).and_then(|lane| {
                lane.waiting.pop_front_if(|item| can_share(item)).inspect(|_| lane.ahead += 1)
            });
            match follower.or_else(|| self.runnable.pop_if(closed, &can_share)) {
                Some(item) => taken.push(item),
                None => break,
            }
        }
        taken
    }

    /// Sends the rest of a failed item's key to be parked.
    pub fn fail(&mut self, ticket: &Ticket) {
        if let Some(lane) = ticket.key.as_ref().and_then(|key| self.lanes.get_mut(key)) {
            lane.failed = true;
            lane.park_from(0, &mut self.to_park);
        }
    }

    pub fn has_items_to_park(&self) -> bool {
        !self.to_park.is_empty()
    }

    pub fn take_items_to_park(&mut self) -> Vec<Ticket> {
        take(&mut self.to_park)
    }

    /// Lets go of an item that was taken, so that the next of its key can run.
    /// Returns whether its key is blocked and now has nothing left to run.
    pub fn finish(&mut self, ticket: &Ticket) -> bool {
        self.let_go(ticket, |lane| lane.ahead -= 1)
    }

    /// As [`Self::finish`], for an item that has been parked.
    pub fn finish_parking(&mut self, ticket: &Ticket) -> bool {
        self.let_go(ticket, |lane| lane.parking -= 1)
    }

    fn let_go(&mut self, ticket: &Ticket, leave: impl FnOnce(&mut Lane)) -> bool {
        self.forget(ticket);
        self.leave_lane(ticket, leave)
    }

    fn forget(&mut self, ticket: &Ticket) {
        if let Some(held) = self.held.remove(&ticket.position) {
            self.bytes -= held.bytes;
            self.held_by_priority[ticket.priority()] -= 1;
        }
    }

    fn leave_lane(&mut self, ticket: &Ticket, leave: impl FnOnce(&mut Lane)) -> bool {
        let Some(key) = &ticket.key else { return false };
        let Some(lane) = self.lanes.get_mut(key) else { return false };
        leave(lane);
        if lane.ahead > 0 {
            return false;
        }
        lane.failed = false;
        if let Some(next) = lane.waiting.pop_front() {
            lane.ahead = 1;
            self.make_runnable(next);
            return false;
        }
        let is_blocked = lane.blocked;
        if lane.parking == 0 {
            self.lanes.remove(key);
        }
        is_blocked
    }

    pub fn lowest_number(&self) -> Option<i64> {
        self.held.values().map(|held| held.ticket.number()).min()
    }

    /// Drops every item that has not started. Returns the lowest number that was held.
    pub fn drop_unstarted(&mut self) -> Option<i64> {
        let lowest = self.lowest_number();
        let waiting: Vec<Item> = self.lanes.values_mut().flat_map(|lane| take(&mut lane.waiting)).collect();
        waiting.iter().for_each(|item| self.forget(&item.ticket));
        for item in self.runnable.take_all().chain(take(&mut self.suspects)).chain(take(&mut self.for_peers))
        {
            self.finish(&item.ticket);
        }
        for ticket in take(&mut self.to_park) {
            self.finish_parking(&ticket);
        }
        lowest
    }

    /// Keys whose parked items must wait for items that are held here or elsewhere.
    pub fn busy_keys(&self) -> Vec<String> {
        let here = self.lanes.iter().filter(|(_, lane)| lane.blocked && lane.ahead > 0).map(|(key, _)| key);
        here.chain(self.elsewhere.values().flat_map(|ticket| &ticket.key))
            .map(|key| key.to_string())
            .collect()
    }

    /// The items held in slots other than these, in order.
    pub fn held_outside(&self, slots: Slots) -> Vec<Ticket> {
        let outside = self.held.values().map(|held| &held.ticket).filter(|ticket| !slots.meets(ticket.slot));
        let mut tickets: Vec<Ticket> = outside.cloned().collect();
        tickets.sort_unstable_by_key(|ticket| ticket.position);
        tickets
    }
}
