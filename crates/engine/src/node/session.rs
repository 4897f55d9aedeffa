//! A node's life: join, run the loops, and leave. If it loses its lease or a loop panics, it stops
//! everything and joins again as a new member.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::runtime::Handle;
use tokio::sync::{Notify, watch};
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::builder::Settings;
use super::{Backoff, Host, Member, chores, heartbeat, listener, promoter, reader, reporter};
use crate::flow::{Flow, State};
use crate::store::{leases, outcomes};

const LAST_WRITES: Duration = Duration::from_secs(2);

/// What the loops share. They are all on one thread.
pub(super) struct Session {
    pub member: Arc<Member>,
    pub flows: RefCell<BTreeMap<i32, Arc<Flow>>>,
    pub is_leaving: Cell<bool>,
    /// When the first delayed item falls due, as far as is known.
    pub next_due: Cell<Option<Instant>>,
    pub next_due_changed: Notify,
    pub wake_bulk_actions: Notify,
    pub wake_messenger: Notify,
    pub lease_until: watch::Sender<Instant>,
}

impl Session {
    /// In order of processor.
    pub fn flows(&self) -> Vec<Arc<Flow>> {
        self.flows.borrow().values().cloned().collect()
    }

    async fn until_every_flow(&self, condition: impl Fn(&State) -> bool) {
        while !self.flows().iter().all(|flow| flow.look(&condition)) {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }

    /// Waits for the signal to stop, and then for the running items. The loops go on meanwhile.
    async fn drain(&self, stop: &CancellationToken) {
        stop.cancelled().await;
        self.is_leaving.set(true);
        self.member.runs.leave();
        self.flows().iter().for_each(|flow| flow.update(|state| state.set_plan(None)));
        self.member.wake_heartbeat.notify_one();
        let idle = async {
            self.until_every_flow(State::is_idle).await;
            while !self.member.runs.is_idle() {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        };
        if timeout(self.member.settings.grace, idle).await.is_err() {
            tracing::warn!("the grace time is over, so running items are stopped and handed back");
            self.member.stop_threads().await;
            let _ = timeout(LAST_WRITES, self.until_every_flow(State::has_written_all)).await;
        }
    }

    async fn leave(&self) {
        // Its last figures are worth a moment, and no more.
        let report = async |link: &mut _| {
            reporter::report(self, link).await?;
            reporter::keep_up(self, link, true, Duration::from_secs(3600)).await
        };
        let _ = self.member.link().with_timeout(LAST_WRITES / 4).call(report).await;
        let leave = async |link: &mut _| {
            for flow in self.flows() {
                let interrupted = flow.update(State::take_interrupted);
                if !interrupted.is_empty() {
                    outcomes::count_unfinished(link, flow.processor, &interrupted, -1).await?;
                }
            }
            leases::leave(link, self.member.id).await
        };
        if let Err(cause) = self.member.link().with_timeout(LAST_WRITES).call(leave).await {
            tracing::warn!("the node could not sign off, so its lease must run out: {cause}");
        }
    }
}

pub(super) async fn run(
    settings: Settings,
    runtime: Handle,
    stop: CancellationToken,
    lease: watch::Sender<Instant>,
) {
    let settings = Arc::new(settings);
    let mut backoff = Backoff::new("joining the cluster", &Default::default());
    // Joining again after a lost lease is no start-up.
    let mut is_first = true;
    while let Some(joined) = stop.run_until_cancelled(Member::join(&settings, &runtime, is_first)).await {
        let Some(member) = backoff.check(joined).await else { continue };
        let session = Rc::new(Session {
            member,
            flows: RefCell::default(),
            is_leaving: Cell::new(false),
            next_due: Cell::new(None),
            next_due_changed: Notify::new(),
            wake_bulk_actions: Notify::new(),
            wake_messenger: Notify::new(),
            lease_until: lease.clone(),
        });
        let mut loops = JoinSet::new();
        loops.spawn_local(heartbeat::run(session.clone()));
        loops.spawn_local(reader::run(session.clone()));
        loops.spawn_local(promoter::run(session.clone()));
        loops.spawn_local(reporter::run(session.clone()));
        loops.spawn_local(chores::run_bulk_actions(session.clone()));
        loops.spawn_local(chores::send_alerts(session.clone()));
        loops.spawn_local(crate::scheduler::run(session.member.clone(), std::mem::take(&mut is_first)));
        if settings.listens {
            loops.spawn_local(listener::run(session.clone()));
        }
        for service in &settings.services {
            let running = stop.clone().run_until_cancelled_owned(service(Host(session.member.clone())));
            session.member.spawn_thread(async { running.await.unwrap_or_default() });
        }
        tokio::select! {
            () = session.drain(&stop) => {}
            _ = loops.join_next() => tracing::warn!("the node has lost its lease, and stops its running items"),
            () = session.member.fault.cancelled() => tracing::error!("a thread failed, so the node starts afresh"),
        }
        loops.shutdown().await;
        lease.send_if_modified(|until| {
            *until = Instant::now();
            false
        });
        session.member.stop_threads().await;
        session.leave().await;
        if !stop.is_cancelled() {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }
}
