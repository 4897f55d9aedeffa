//! What a flow measures of itself, and its side of the node's report.

use std::mem::take;
use std::time::Instant;

use super::jobs::Outcome;
use super::{Item, Slots, State, Ticket};
use crate::store::reports::{FlowReport, Running, Timings};

/// Rates follow changes over about this many seconds.
const SMOOTHING: f32 = 4.0;
const MOST_RUNNING_LISTED: usize = 100;

pub(super) struct Meter {
    /// The first item of each job that has no outcome yet, and its start.
    running: Vec<(Ticket, Instant)>,
    timings: Timings,
    /// For each slot: the items processed since `rated_at`, and the rate until then.
    processed: [u32; 64],
    rates: [f32; 64],
    rated_at: Instant,
    last_unreachable: Option<String>,
    /// How long the item that started last had waited.
    last_wait: Option<f32>,
}

impl Meter {
    pub fn new() -> Self {
        Self {
            running: Vec::new(),
            timings: Timings::default(),
            processed: [0; 64],
            rates: [0.0; 64],
            rated_at: Instant::now(),
            last_unreachable: None,
            last_wait: None,
        }
    }

    pub fn running(&self) -> impl Iterator<Item = &Ticket> {
        self.running.iter().map(|(ticket, _)| ticket)
    }

    pub fn start(&mut self, items: &[Item], at: Instant) {
        items.iter().for_each(|item| self.timings.waits.record(item.waited_by(at)));
        self.last_wait = items.first().map(|item| item.waited_by(at));
        self.running.extend(items.first().map(|item| (item.ticket.clone(), at)));
    }

    pub fn end(&mut self, first: &Ticket, outcome: &Outcome) {
        let place = self.running.iter().position(|(ticket, _)| ticket.position == first.position);
        let started = place.map(|place| self.running.swap_remove(place).1);
        match outcome {
            Outcome::Done(done) | Outcome::Committed(done) => {
                for item in done {
                    let seconds = item.took.as_secs_f32();
                    self.timings.runs.record(seconds);
                    self.timings.seconds += f64::from(seconds);
                    self.processed[item.ticket.slot.first()] += 1;
                }
                self.timings.timed += done.len() as u64;
            }
            Outcome::Failed(failed) if failed.is_unreachable => {
                self.last_unreachable = Some(failed.error.clone())
            }
            Outcome::Failed(failed) if failed.max_wait.is_none() => {
                self.timings.failed += 1;
                started.iter().for_each(|started| self.timings.runs.record(started.elapsed().as_secs_f32()));
            }
            _ => {}
        }
    }

    fn update_rates(&mut self) {
        let seconds =
            std::mem::replace(&mut self.rated_at, Instant::now()).elapsed().as_secs_f32().max(0.001);
        let kept = (-seconds / SMOOTHING).exp();
        for (rate, count) in self.rates.iter_mut().zip(&mut self.processed) {
            let smoothed = *rate * kept + take(count) as f32 / seconds * (1.0 - kept);
            *rate = if smoothed < 0.005 { 0.0 } else { smoothed };
        }
    }
}

impl State {
    /// `None` while it has nothing to do and has done nothing of late.
    pub fn describe(&mut self) -> Option<FlowReport> {
        self.meter.update_rates();
        if self.is_idle() && self.meter.rates == [0.0; 64] {
            return None;
        }
        let now = Instant::now();
        let mut running: Vec<Running> = (self.meter.running.iter())
            .map(|(ticket, started)| Running {
                id: ticket.id,
                key: ticket.key.clone(),
                seconds: (now - *started).as_secs_f64(),
            })
            .filter(|item| item.seconds >= 1.0)
            .collect();
        running.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        running.truncate(MOST_RUNNING_LISTED);
        Some(FlowReport {
            processor: self.processor,
            slots: if self.ownership.has_lease() { self.ownership.slots_to_read() } else { Slots::NONE },
            front: self.front(),
            oldest: self
                .buffer
                .runnable()
                .firsts()
                .map(|item| item.waited_by(now))
                .reduce(f32::max)
                .or(self.meter.last_wait),
            rates: self.meter.rates.to_vec(),
            running,
            outage: self.meter.last_unreachable.clone().filter(|_| self.limits.in_outage()),
        })
    }

    pub fn take_timings(&mut self) -> Option<Timings> {
        let has_any = !self.meter.timings.waits.is_empty() || !self.meter.timings.runs.is_empty();
        has_any.then(|| Timings { processor_id: self.processor, ..take(&mut self.meter.timings) })
    }

    pub fn running_positions(&self) -> Vec<i64> {
        self.meter.running().map(|ticket| ticket.position).collect()
    }
}
