//! All that a run sets up, and how it tells that work goes on.
//!
//! Each node, and the producers together, reach the database through a proxy of their own, then
//! through PgBouncer if there is one, then through `primary`, which stands for a fixed address.

mod nodes;
mod pooler;
mod postgres;
mod process;
mod programs;
mod proxy;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use backroom_model::QueueProcessor;
use backroom_model::operations::GetQueueProcessor;
use fastrand::Rng;
use sqlx::ConnectOptions;

pub use self::{pooler::Pooler, process::until, proxy::Mode};
pub use postgres::{READY, ROLE, address};

use self::{nodes::Node, postgres::Postgres, programs::Programs, proxy::Proxy};
use crate::producer::{Ledger, Order};
use crate::work::{CALLS, Item, Processor, SCHEMA};

pub const NODES: usize = 3;

pub struct Rig {
    pub nodes: Vec<Node>,
    pub producers_proxy: Proxy,
    pub pooler: Option<Pooler>,
    pub primary: Proxy,
    pub postgres: Postgres,
    pub programs: Programs,
    pub ledger: Arc<Ledger>,
    pub folder: PathBuf,
    pub lease: Duration,
    pub random: Rng,
}

impl Rig {
    pub async fn start(folder: &Path, lease: Duration, is_pooled: bool, mut random: Rng) -> Result<Self> {
        let programs = Programs::find(folder)?;
        let postgres = Postgres::create(&programs).await?;
        sqlx::raw_sql(SCHEMA).execute(&mut address(postgres.port, ROLE).connect().await?).await?;
        std::fs::write(folder.join(CALLS), "")?;
        let primary = Proxy::start(postgres.port, random.fork()).await?;
        let pooler = if is_pooled { Some(Pooler::start(&programs, primary.port).await?) } else { None };
        let entrance = pooler.as_ref().map_or(primary.port, |pooler| pooler.port);
        let producers_proxy = Proxy::start(entrance, random.fork()).await?;
        let mut nodes = Vec::new();
        for number in 0..NODES {
            nodes.push(Node::start(number, Proxy::start(entrance, random.fork()).await?, lease, folder)?);
        }
        let (ledger, folder) = (Arc::default(), folder.to_owned());
        Ok(Self {
            nodes,
            producers_proxy,
            pooler,
            primary,
            postgres,
            programs,
            ledger,
            folder,
            lease,
            random,
        })
    }

    /// The proxies of the nodes and the producers.
    pub fn proxies(&self) -> impl Iterator<Item = &Proxy> {
        self.nodes.iter().map(|node| &node.proxy).chain([&self.producers_proxy])
    }

    /// Lets a fault last for a random time, which may be shorter or longer than a lease.
    pub async fn linger(&mut self) {
        tokio::time::sleep(self.lease.mul_f64(0.2 + 1.5 * self.random.f64())).await;
    }

    pub async fn figures(&self, processor: Processor) -> Result<QueueProcessor> {
        let request = GetQueueProcessor { processor: processor.name().to_owned() };
        Ok(backroom_engine::store::processors::get(&mut self.postgres.connect().await?, &request).await?)
    }

    /// Waits until every node is in the cluster. It is an error if one has exited.
    pub async fn whole(&mut self) -> Result<()> {
        for node in &mut self.nodes {
            node.joined().await?;
        }
        let all_in = async || Ok(self.figures(Processor::Sql).await?.nodes as usize == NODES);
        until("every node is in the cluster", all_in).await
    }

    /// Commits items past every proxy. Returns the last id.
    pub async fn queue(&self, processor: Processor, items: Vec<Item>) -> Result<i64> {
        let order = Order { producer: 0, processor, items, stays_open: Duration::ZERO, commits: true };
        self.ledger.queue(&mut self.postgres.connect().await?, order).await
    }

    /// The time from `since` until new items on many keys, and all older items, have ended. So
    /// one partition or one key that stands still is not hidden by the others.
    pub async fn resumed(&self, since: Instant) -> Result<Duration> {
        let mut last = 0;
        for processor in Processor::BUSY {
            let item =
                |key| Item { key: Some(format!("{}-probe-{key}", processor.name())), ..Item::default() };
            last = self.queue(processor, (0..64).map(item).collect()).await?;
        }
        let (mut connection, mut left) = (self.postgres.connect().await?, Vec::<String>::new());
        let waited = until("work has resumed", async || {
            let query = "select concat_ws(' ', processor, state, payload) from backroom.items
                         where id <= $1 and state <> 'broken' order by id limit 5";
            left = sqlx::query_scalar(query).bind(last).fetch_all(&mut connection).await?;
            Ok(left.is_empty())
        })
        .await;
        waited.with_context(|| format!("the first items left are:\n{}", left.join("\n")))?;
        Ok(since.elapsed())
    }
}
