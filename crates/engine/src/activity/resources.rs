//! What all the activities of a node share.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use sqlx::PgPool;
use sqlx::postgres::PgConnectOptions;

use super::{Secrets, Transaction};
use crate::database::pool_options;

pub(crate) struct Resources {
    /// Apart from the engine's own connections, so that activities cannot starve heartbeats.
    pool: PgPool,
    /// Connections from before this are not used again.
    renewed_at: Arc<Mutex<Instant>>,
    pub installation: String,
    pub secrets: Secrets,
    /// Made on first use, as loading the system's certificates takes time and memory.
    pub http_client: OnceLock<reqwest::Result<reqwest::Client>>,
}

impl Resources {
    pub fn new(options: &PgConnectOptions, connections: u32, installation: &str, secrets: &Secrets) -> Self {
        let renewed_at = Arc::new(Mutex::new(Instant::now()));
        let since = renewed_at.clone();
        let pool = pool_options()
            .max_connections(connections)
            // BEGIN finds a dead connection just as well.
            .test_before_acquire(false)
            .before_acquire(move |_, connection| {
                let is_fresh = connection.age <= since.lock().elapsed();
                Box::pin(async move { Ok(is_fresh) })
            })
            .connect_lazy_with(options.clone());
        let (installation, secrets) = (installation.to_owned(), secrets.clone());
        Self { pool, renewed_at, installation, secrets, http_client: OnceLock::new() }
    }

    /// Gives up the open connections, which may lead to a server that is no longer the primary.
    pub fn reconnect(&self) {
        *self.renewed_at.lock() = Instant::now();
    }
    /// Waits for as long as the pool is busy or the database is away: neither is the item's fault.
    pub async fn begin(&self) -> Transaction {
        let mut reported = false;
        loop {
            match self.pool.begin().await {
                Ok(transaction) => return transaction,
                Err(cause) if !std::mem::replace(&mut reported, true) => {
                    tracing::warn!("an activity is waiting for a database connection: {cause}");
                }
                Err(_) => tokio::time::sleep(Duration::from_millis(200)).await,
            }
        }
    }
}
