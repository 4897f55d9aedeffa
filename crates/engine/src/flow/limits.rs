//! What holds a flow back: its part of the cluster's limits, and an outage of its activity.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

/// A reserved start that is not used within this time lapses, so that starts cannot pile up into a burst.
const LATEST_START: Duration = Duration::from_millis(20);
/// How many attempts in a row must find nobody there before a flow pauses.
const OUTAGE_RUN: u32 = 3;
const PROBE_PERIOD: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct Limits {
    /// The threads that the last heartbeat allowed.
    pub threads: u32,
    /// Under a rate limit, the times at which this node may start an attempt.
    starts: VecDeque<Instant>,
    /// Since the last report: the starts that were used, and whether any lapsed.
    used: u32,
    has_lapsed: bool,
    /// Under a rate limit, threads that are all taken may only be waiting for their starts.
    pub is_short_of_threads: bool,
    next_spaced: Option<Instant>,
    gap: Duration,
    unreachable: u32,
    next_probe: Option<Instant>,
}

impl Limits {
    pub fn add_starts(&mut self, first: Instant, count: u32, gap: Duration) {
        // A limit that was raised must not wait out the old gap.
        self.next_spaced = self.next_spaced.filter(|_| self.gap == gap);
        self.gap = gap;
        self.starts.extend((0..count).map(|index| first + gap * index));
    }

    fn starts_left(&mut self) -> u32 {
        let now = Instant::now();
        while self.starts.pop_front_if(|start| *start + LATEST_START < now).is_some() {
            self.has_lapsed = true;
        }
        self.starts.len() as u32
    }

    /// How many more starts to ask for, when `free` threads have an item to take. What a node
    /// reserves and cannot use is lost to the others, so this follows what it has used.
    pub fn wanted_starts(&mut self, free: u32, backlog: u32) -> u32 {
        let left = self.starts_left();
        self.is_short_of_threads = std::mem::take(&mut self.has_lapsed);
        let growth = if self.is_short_of_threads { 2 } else { 16 };
        (std::mem::take(&mut self.used).saturating_mul(growth) + free).min(backlog).saturating_sub(left)
    }

    /// Keeps apart attempts that were held up after their start, as by a lock, and now go together.
    pub fn spaced(&mut self, gap: Duration) -> Instant {
        let now = Instant::now();
        let earliest = now.checked_sub(LATEST_START).unwrap_or(now);
        let time = self.next_spaced.map_or(earliest, |next| next.max(earliest));
        self.next_spaced = Some(time + gap);
        time
    }

    /// How many attempts may start now.
    pub fn allowance(&mut self, has_rate_limit: bool) -> u32 {
        let probes = self.next_probe.map_or(u32::MAX, |due| u32::from(due <= Instant::now()));
        if has_rate_limit { probes.min(self.starts_left()) } else { probes }
    }

    /// Uses one of the allowance. Returns the time that the attempt must wait for, if any.
    pub fn start(&mut self) -> Option<Instant> {
        self.next_probe = self.next_probe.map(|_| Instant::now() + PROBE_PERIOD);
        self.starts.pop_front().inspect(|_| self.used += 1)
    }

    pub fn in_outage(&self) -> bool {
        self.next_probe.is_some()
    }

    pub fn note_attempt(&mut self, is_unreachable: bool) {
        self.unreachable = if is_unreachable { self.unreachable.saturating_add(1) } else { 0 };
        self.next_probe = (self.unreachable >= OUTAGE_RUN).then(|| Instant::now() + PROBE_PERIOD);
    }
}
