//! Producers, with slow commits and rollbacks, and the ledger of what each was told.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use anyhow::Result;
use backroom_engine::{NewItem, enqueue_many};
use fastrand::Rng;
use parking_lot::Mutex;
use sqlx::postgres::PgConnectOptions;
use sqlx::{ConnectOptions, Connection, PgConnection};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::history::{Batch, Ending};
use crate::work::{Item, Processor};

#[derive(Default)]
pub struct Ledger {
    last_n: AtomicI64,
    batches: Mutex<Vec<Batch>>,
}

/// A transaction that is yet to be made.
pub struct Order {
    pub producer: i64,
    pub processor: Processor,
    pub items: Vec<Item>,
    pub stays_open: Duration,
    pub commits: bool,
}

impl Ledger {
    pub fn batches(&self) -> Vec<Batch> {
        self.batches.lock().clone()
    }

    /// Numbers the items, queues them and notes how that ended. Returns the last id that they got.
    pub async fn queue(&self, connection: &mut PgConnection, mut order: Order) -> Result<i64> {
        for item in &mut order.items {
            item.n = self.last_n.fetch_add(1, Ordering::Relaxed) + 1;
        }
        let mut ending = Ending::RolledBack;
        let result = transact(connection, &order, &mut ending).await;
        self.batches.lock().push(Batch { processor: order.processor, items: order.items, ending });
        result
    }
}

async fn transact(connection: &mut PgConnection, order: &Order, ending: &mut Ending) -> Result<i64> {
    let mut items = Vec::new();
    for item in &order.items {
        items.push(item.key.iter().fold(NewItem::new(item)?, |new, key| new.key(key)));
    }
    let mut transaction = connection.begin().await?;
    // The lock waits for this producer's last commit, which may be unconfirmed and still under way:
    // order is promised only after a commit. The row shows later whether this one landed.
    let witness = sqlx::query("insert into batches select $1 from pg_advisory_xact_lock($2)");
    witness.bind(order.items[0].n).bind(order.producer).execute(&mut *transaction).await?;
    let ids = enqueue_many(&mut *transaction, order.processor.name(), &items).await?;
    sleep(order.stays_open).await;
    if order.commits {
        *ending = Ending::Unknown;
        transaction.commit().await?;
        *ending = Ending::Committed;
    } else {
        transaction.rollback().await?;
    }
    Ok(ids.into_iter().flatten().max().unwrap_or(0))
}

pub async fn produce(
    producer: i64,
    address: PgConnectOptions,
    ledger: Arc<Ledger>,
    mut random: Rng,
    stop: CancellationToken,
) {
    let mut kept = None;
    while !stop.is_cancelled() {
        sleep(Duration::from_millis(random.u64(20..150))).await;
        let order = invent(producer, &mut random);
        if kept.is_none() {
            kept = address.connect().await.ok();
        }
        if let Some(connection) = &mut kept
            && ledger.queue(connection, order).await.is_err()
        {
            kept = None;
        }
    }
}

fn invent(producer: i64, random: &mut Rng) -> Order {
    let processor = Processor::BUSY[random.usize(..Processor::BUSY.len())];
    // A long line on one key makes the engine park it.
    let is_hot = random.u8(..50) == 0;
    let items = (0..if is_hot { 80 } else { random.usize(1..10) }).map(|_| {
        let key = if is_hot { 1 } else { random.u8(..12) };
        Item {
            key: (key > 0).then(|| format!("{}-{producer}-{key}", processor.name())),
            millis: if random.u8(..100) == 0 { 200 } else { random.u64(..5) },
            fails_once: random.u8(..100) == 0,
            ..Item::default()
        }
    });
    let items = items.collect();
    let stays_open = Duration::from_millis(if random.u8(..6) == 0 { random.u64(50..500) } else { 0 });
    Order { producer, processor, items, stays_open, commits: random.u8(..8) > 0 }
}
