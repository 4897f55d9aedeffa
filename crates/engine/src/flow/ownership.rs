//! A flow's side of the heartbeat: which slots it owns, what it reports and what it gives away.

use std::collections::HashMap;
use std::mem::{replace, take};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::limits::Limits;
use super::{Plan, Slots, State, balance};
use crate::store::leases::{Gift, Lease, Report, Starts};

pub(super) struct Ownership {
    pub slots: Slots,
    /// For each activity that this node lacks and another has, that node.
    pub peers_for: HashMap<String, i64>,

    /// Slots that are left out of reads while their partitions are busy, and the number to go back to.
    pub skipped: (Slots, i64),
    lease_until: Instant,
    /// The database asks for care, because a node has died.
    after_death: bool,
    /// This node takes care, because an item's connection was lost.
    careful_until: Option<Instant>,
    was_crowded: bool,
    gifts: Vec<Gift>,
    hand_overs: usize,
    revision: i64,
}

impl Ownership {
    pub fn new() -> Self {
        Self {
            slots: Slots::NONE,
            peers_for: HashMap::new(),
            skipped: (Slots::NONE, i64::MAX),

            lease_until: Instant::now(),
            after_death: false,
            careful_until: None,
            was_crowded: false,
            gifts: Vec::new(),
            hand_overs: 0,
            revision: 0,
        }
    }

    pub fn slots_to_read(&self) -> Slots {
        self.slots.without(self.skipped.0)
    }

    pub fn has_lease(&self) -> bool {
        Instant::now() < self.lease_until
    }

    /// Whether attempts are written down before they start.
    pub fn is_careful(&self) -> bool {
        self.after_death || self.careful_until.is_some()
    }

    pub fn be_careful_until(&mut self, time: Instant) {
        self.careful_until = Some(time);
    }
}

impl State {
    pub fn set_plan(&mut self, plan: Option<Plan>) {
        self.plan = plan.map(Arc::new);
        if self.plan.is_none() {
            self.limits = Limits::default();
            self.set_slots(Slots::NONE);
        }
        self.fit_window();
    }

    fn set_slots(&mut self, slots: Slots) {
        let before = replace(&mut self.ownership.slots, slots);
        if slots != before {
            self.reset();
        }
        if !slots.without(before).is_empty() {
            self.rewind(0);
        }
    }

    /// `None` when the node has no more use for a lease.
    pub fn report(&mut self) -> Option<Report> {
        if self.plan.is_none() && self.is_idle() {
            return None;
        }
        let rule = self.plan.as_ref().map(|plan| &plan.rule);
        let gap = rule.and_then(|rule| rule.rate_limit).map(|rate| rate.interval().as_secs_f64());
        // A full window stands for a backlog of any length.
        let backlog = if self.is_dry() || self.is_idle() { self.buffer.len() as u32 } else { 1_000_000 };
        let free = self
            .thread_limit()
            .saturating_sub(self.threads)
            .min(self.startable() as u32 + u32::from(self.buffer.has_suspect(Slots::NONE)));
        Some(Report {
            processor: self.processor,
            accepts: rule.is_some(),
            uses_slots: !self.ownership.slots.is_empty(),
            has_room: self.is_starving() && (self.is_dry() || self.ownership.slots.is_empty()),
            busy_threads: self.threads,
            threads: rule.map_or(0, |rule| rule.threads),
            max_concurrency: rule.and_then(|rule| rule.max_concurrency).map(u16::from),
            wanted_starts: gap.map_or(0, |_| self.limits.wanted_starts(free, backlog)),
            gap,
            in_outage: self.limits.in_outage() && !self.is_idle(),
            handed_over: self.buffer.held_outside(self.ownership.slots),
            gifts: take(&mut self.ownership.gifts),
        })
    }

    pub fn add_starts(&mut self, starts: &Starts) {
        if let Some(rate) = self.plan.as_ref().and_then(|plan| plan.rule.rate_limit) {
            self.limits.add_starts(
                Instant::now() + Duration::from_secs_f64(starts.first_in),
                starts.count,
                rate.interval(),
            );
        }
    }

    /// Lets go of what has not started, if an operator has taken items away. Returns whether one has.
    pub fn follow_revision(&mut self, revision: i64) -> bool {
        let has_moved = revision > self.ownership.revision;
        if has_moved {
            self.ownership.revision = revision;
            self.reset();
        }
        has_moved
    }

    /// Takes in a heartbeat's reply.
    pub fn renew(&mut self, lease: &Lease, until: Instant) {
        let tickets = lease.peers.iter().flat_map(|peer| &peer.handed_over);
        let elsewhere = tickets.map(|ticket| (ticket.position, ticket.clone())).collect();
        // It may have ended with no outcome, or with one that blocks its key.
        if let Some(number) = self.buffer.first_ended_elsewhere(&elsewhere) {
            self.reset();
            self.rewind(number - 1);
        }
        self.buffer.set_elsewhere(elsewhere);
        let is_lacking = |name: &&String| {
            self.plan.iter().flat_map(|plan| plan.named.get(*name)).any(|plan| plan.activity.is_none())
        };
        let able = lease.peers.iter().filter(|peer| peer.accepts);
        let peers_for = able
            .flat_map(|peer| {
                peer.activities.iter().filter(is_lacking).map(|name| (name.clone(), peer.node_id))
            })
            .collect();
        if replace(&mut self.ownership.peers_for, peers_for) != self.ownership.peers_for {
            self.reset();
        }
        self.ownership.lease_until = until;
        self.limits.threads = lease.threads;
        self.ownership.after_death = lease.careful;
        self.ownership.careful_until.take_if(|time| *time <= Instant::now());
        self.set_slots(if self.thread_limit() > 0 { lease.slots } else { Slots::NONE });
        // What is left once the flow is idle has gone to other nodes.
        if self.is_idle() && self.is_dry() {
            self.run_alone = lease.cancelled.iter().copied().collect();
        }
        self.wants_release |= lease.keys_due;
        self.fit_window();
        self.read_opened_slots();
        self.skip_closed_slots();
    }

    /// Stops using the slots that others should have. Returns whether there are any, in which case
    /// the next report gives them away.
    pub fn rebalance(&mut self, lease: &Lease) -> bool {
        let Some(partitions) = self.plan.as_ref().map(|plan| plan.rule.partitions) else { return false };
        let waiting: Slots = self.buffer.runnable().slots().without(self.closed_slots());
        let is_paced =
            self.plan.iter().any(|plan| plan.rule.rate_limit.is_some()) && !self.limits.is_short_of_threads;
        let is_crowded = !waiting.is_empty() && self.threads >= self.thread_limit() && !is_paced;
        // A burst that is over by the next heartbeat is not worth a hand-over.
        let stays_crowded = replace(&mut self.ownership.was_crowded, is_crowded) && is_crowded;
        let crowded = if stays_crowded { waiting } else { Slots::NONE };
        let Ownership { slots, peers_for, hand_overs, .. } = &self.ownership;
        let reasons = [
            balance::fragments(*slots, partitions, &lease.peers),
            balance::for_peers(self.buffer.for_peers(), *slots, partitions, peers_for),
            balance::gifts(*slots, crowded, partitions, &lease.peers, *hand_overs),
        ];
        let gifts = reasons.into_iter().find(|gifts| !gifts.is_empty()).unwrap_or_default();
        self.ownership.hand_overs += usize::from(!gifts.is_empty());
        self.set_slots(self.ownership.slots.without(gifts.iter().map(|gift| gift.slots).collect()));
        self.ownership.gifts = gifts;
        !self.ownership.gifts.is_empty()
    }

    /// The written-down attempts that were still going when the node's threads were stopped.
    pub fn take_interrupted(&mut self) -> Vec<i64> {
        self.written_down.drain().collect()
    }
}
