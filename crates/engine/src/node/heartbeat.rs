//! The heartbeat: it renews the node's leases, moves partitions, and follows changes to the rules.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::time::{Duration, Instant};

use serde_json::Value;
use tokio::task::JoinSet;

use super::link::Link;
use super::session::Session;
use super::{plans, promoter};
use crate::flow::{Flow, State, write_outcomes};
use crate::store::leases::{self, Lease, Orders};
use crate::store::reading;
use crate::store::rules::{self, InForce};

/// Returns when the node has been taken for dead, or a writer has panicked.
pub(super) async fn run(session: Rc<Session>) {
    let lease = session.member.settings.lease;
    let period = (lease / 8).min(Duration::from_millis(500));
    let mut heart = Heart {
        link: session.member.link().with_timeout((lease / 2).max(Duration::from_secs(2))),
        session,
        beats: 0,
        rules_version: None,
        recalled: HashSet::new(),
        last_beat: Instant::now(),
        may_retire_from: Instant::now(),
        next_rebalance: Instant::now(),
        period,
        writers: JoinSet::new(),
    };
    let mut backoff = heart.session.member.backoff("the heartbeat");
    while heart.writers.try_join_next().is_none() {
        let result = heart.beat().await;
        match backoff.check(result).await {
            Some(Next::Retired) => return,
            Some(Next::Rest) => {
                drop(tokio::time::timeout(period, heart.session.member.wake_heartbeat.notified()).await)
            }
            Some(Next::BeatAgain) | None => {}
        }
    }
}

enum Next {
    Rest,
    /// There is something new to report.
    BeatAgain,
    Retired,
}

struct Heart {
    session: Rc<Session>,
    link: Link,
    period: Duration,
    beats: i64,
    rules_version: Option<i64>,
    /// Processors whose running items are yet to be checked, even if a try at that has failed.
    recalled: HashSet<i32>,
    last_beat: Instant,
    may_retire_from: Instant,
    next_rebalance: Instant,
    writers: JoinSet<()>,
}

impl Heart {
    async fn beat(&mut self) -> sqlx::Result<Next> {
        let (node, lease) = (self.session.member.id, self.session.member.settings.lease);
        let reports: Vec<_> =
            self.session.flows().iter().filter_map(|flow| flow.update(State::report)).collect();
        self.beats += 1;
        let sent = Instant::now();
        // What silenced this node, such as the database being away, may have silenced the others.
        if sent > self.last_beat + lease / 2 {
            self.may_retire_from = sent + lease / 2;
        }
        let (number, may_retire) = (self.beats, sent >= self.may_retire_from);
        let beat =
            async |link: &mut _| leases::heartbeat(link, node, number, lease, may_retire, &reports).await;
        let Some(orders) = self.link.call(beat).await? else { return Ok(Next::Retired) };
        self.last_beat = sent;

        if self.rules_version != Some(orders.rules_version) {
            // Slots that were just given must not be used under a rule that has since been disabled.
            let member = self.session.member.clone();
            member.resources.set_settings(self.link.call(rules::settings).await?);
            let in_force =
                self.link.call(async |link| rules::in_force(link, &member.settings.name).await).await?;
            let activities = self.link.call(rules::activities).await?;
            in_force.into_iter().for_each(|processor| self.follow(processor, &activities));
            self.rules_version = Some(orders.rules_version);
            member.rules_version.send_replace(orders.rules_version);
            return Ok(Next::BeatAgain);
        }
        self.follow_revisions(&orders).await?;
        // The lease is counted from before it was asked for, so it ends here before it does there.
        let has_gifts = self.obey(&orders, sent + lease);
        self.session.member.runs.renew(&orders.runs, sent + lease);
        promoter::expect_due_in(&self.session, orders.next_due_in);
        self.session.lease_until.send_replace(sent + lease);
        Ok(if has_gifts { Next::BeatAgain } else { Next::Rest })
    }

    /// Stops the running items that an operator has removed, cancelled or put off.
    async fn follow_revisions(&mut self, orders: &Orders) -> sqlx::Result<()> {
        for flow in self.session.flows() {
            let revision = orders.processors.get(&flow.processor).map_or(0, |lease| lease.revision);
            if flow.update(|state| state.follow_revision(revision)) {
                self.recalled.insert(flow.processor);
            }
            if self.recalled.contains(&flow.processor) {
                let running = flow.look(State::running_positions);
                if !running.is_empty() {
                    let missing = async |link: &mut _| reading::missing(link, flow.processor, &running).await;
                    flow.withdraw(self.link.call(missing).await?);
                }
                self.recalled.remove(&flow.processor);
            }
        }
        Ok(())
    }

    /// Returns whether some flow now has slots to give away.
    fn obey(&mut self, orders: &Orders, lease_until: Instant) -> bool {
        // Beats that were woken early would take every burst for lasting load.
        let rebalances = Instant::now() >= self.next_rebalance;
        if rebalances {
            self.next_rebalance = Instant::now() + self.period / 2;
        }
        let (none, mut has_gifts) = (Lease::default(), false);
        for flow in self.session.flows() {
            let lease = orders.processors.get(&flow.processor).unwrap_or(&none);
            flow.cancel(&lease.cancelled);
            has_gifts |= flow.update(|state| {
                state.renew(lease, lease_until);
                orders.starts.get(&flow.processor).into_iter().for_each(|starts| state.add_starts(starts));
                rebalances && state.rebalance(lease)
            });
        }
        has_gifts
    }

    fn follow(&mut self, processor: InForce, activities: &HashMap<String, Value>) {
        let member = &self.session.member;
        let plan = plans::plan(&processor, activities, &member.settings).unwrap_or_else(|error| {
            tracing::error!("this node cannot run \"{}\": {error}", processor.name);
            None
        });
        let plan = plan.filter(|_| !self.session.is_leaving.get());
        let mut flows = self.session.flows.borrow_mut();
        if plan.is_some() || flows.contains_key(&processor.id) {
            let flow = flows.entry(processor.id).or_insert_with(|| {
                let flow = Flow::new(processor.id, processor.name, member.clone());
                self.writers.spawn_local(write_outcomes(flow.clone()));
                flow
            });
            flow.update(|state| state.set_plan(plan));
        }
    }
}
