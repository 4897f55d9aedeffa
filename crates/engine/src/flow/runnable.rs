//! The items that only need a thread, and which of them goes next.

use std::collections::VecDeque;

use super::{Item, Slots};

/// The priority that is tried first at each turn: nine high, three normal and one low, so none starves.
const TURNS: [usize; 13] = [0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1, 2];

#[derive(Default)]
pub(super) struct Runnable {
    by_priority: [VecDeque<Item>; 3],
    turn: usize,
}

impl Runnable {
    pub fn len(&self) -> usize {
        self.by_priority.iter().map(VecDeque::len).sum()
    }

    pub fn slots(&self) -> Slots {
        self.by_priority.iter().flatten().map(|item| item.ticket.slot).collect()
    }

    /// The next item of each priority.
    pub fn firsts(&self) -> impl Iterator<Item = &Item> {
        self.by_priority.iter().filter_map(VecDeque::front)
    }

    pub fn push(&mut self, item: Item) {
        self.by_priority[item.ticket.priority()].push_back(item);
    }

    /// Takes the next item outside the `closed` slots, if it is `wanted`.
    pub fn pop_if(&mut self, closed: Slots, wanted: impl Fn(&Item) -> bool) -> Option<Item> {
        let first_open = |priority: usize| {
            Some((
                priority,
                self.by_priority[priority].iter().position(|item| !item.ticket.slot.meets(closed))?,
            ))
        };
        let (priority, index) = [TURNS[self.turn], 0, 1, 2].into_iter().find_map(first_open)?;
        if !wanted(&self.by_priority[priority][index]) {
            return None;
        }
        self.turn = (self.turn + 1) % TURNS.len();
        self.by_priority[priority].remove(index)
    }

    pub fn take_all(&mut self) -> impl Iterator<Item = Item> + use<> {
        std::mem::take(&mut self.by_priority).into_iter().flatten()
    }
}
