//! One loop for each node, which starts and stops its listeners and reports on them.
//!
//! It alone takes and gives up the node's holds on listeners, so those cannot cross on their way.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use backroom_engine::Host;
use serde_json::Value;
use sqlx::PgPool;
use tokio::sync::Notify;
use tokio::time::timeout;

use crate::slot::Slot;
use crate::store::supervising;

const PERIOD: Duration = Duration::from_millis(500);
const TRIM_PERIOD: Duration = Duration::from_secs(30);
const PATIENCE: Duration = Duration::from_secs(30);

/// What all the listeners of a node share.
pub(crate) struct Shared {
    pub host: Host,
    pub pool: PgPool,
    pub allowed: Arc<[PathBuf]>,
    /// There is something to report.
    pub changed: Notify,
}

struct Supervisor {
    shared: Arc<Shared>,
    slots: BTreeMap<i32, Slot>,
    /// What the database has been told.
    reported: Value,
}

pub(crate) async fn run(host: Host, allowed: Arc<[PathBuf]>) {
    let shared = Arc::new(Shared { pool: host.pool(), host, allowed, changed: Notify::new() });
    tokio::join!(supervise(shared.clone()), trim(&shared));
}

async fn supervise(shared: Arc<Shared>) {
    let (mut backoff, mut version) =
        (shared.host.backoff("supervising listeners"), shared.host.rules_version());
    let mut supervisor =
        Supervisor { shared: shared.clone(), slots: BTreeMap::new(), reported: Value::Array(Vec::new()) };
    let mut followed = None;
    loop {
        let current = Some(*version.borrow_and_update());
        if backoff.check(in_time(supervisor.step(followed != current)).await).await.is_none() {
            supervisor.reported = Value::Null;
            continue;
        }
        followed = current;
        tokio::select! {
            _ = version.changed() => {}
            _ = timeout(PERIOD, shared.changed.notified()), if !supervisor.slots.is_empty() => {}
        }
    }
}

impl Supervisor {
    async fn step(&mut self, have_rules_changed: bool) -> sqlx::Result<()> {
        let Shared { host, pool, .. } = &*self.shared;
        if have_rules_changed {
            let orders = supervising::orders(pool, host.id()).await?;
            let mut known = std::mem::take(&mut self.slots);
            for order in orders {
                let slot = known.remove(&order.id).unwrap_or_else(|| Slot::new(self.shared.clone()));
                self.slots.entry(order.id).or_insert(slot).obey(order);
            }
        }
        self.slots.values_mut().for_each(Slot::look);
        let report: Value = self.slots.iter().map(|(id, slot)| slot.report(*id)).collect();
        if report != self.reported || self.slots.values().any(Slot::is_waiting_to_start) {
            let held = supervising::report(pool, host.id(), &report).await?;
            self.slots.iter_mut().for_each(|(id, slot)| slot.reported(held.contains(id)));
            self.reported = report;
        }
        Ok(())
    }
}

async fn trim(shared: &Shared) {
    let mut backoff = shared.host.backoff("forgetting old arrivals");
    loop {
        tokio::time::sleep(TRIM_PERIOD).await;
        let orders = backoff.check(in_time(supervising::orders(&shared.pool, shared.host.id())).await).await;
        for order in orders.into_iter().flatten() {
            let mut next = Some(0);
            while let Some(after) = next {
                next = backoff
                    .check(in_time(supervising::trim(&shared.pool, &order, after)).await)
                    .await
                    .flatten();
            }
        }
    }
}

async fn in_time<T>(statements: impl Future<Output = sqlx::Result<T>>) -> sqlx::Result<T> {
    timeout(PATIENCE, statements).await.map_err(std::io::Error::from)?
}
