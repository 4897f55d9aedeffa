//! What all the activities of a node share.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::Value;
use sqlx::PgPool;
use sqlx::postgres::PgConnectOptions;

use super::{Secrets, Transaction};
use crate::database::{open, pool_options};

pub(crate) struct Resources {
    /// Apart from the engine's own connections, so that activities cannot starve heartbeats.
    pool: PgPool,
    /// Connections from before this are not used again.
    renewed_at: Arc<Mutex<Instant>>,
    patience: Duration,
    pub installation: String,
    pub secrets: Secrets,
    settings: Mutex<HashMap<String, Value>>,
    /// Made on first use, as loading the system's certificates takes time and memory.
    pub http_client: OnceLock<reqwest::Result<reqwest::Client>>,
}

impl Resources {
    pub fn new(
        options: &PgConnectOptions,
        connections: u32,
        installation: &str,
        secrets: &Secrets,
        lease: Duration,
    ) -> Self {
        let renewed_at = Arc::new(Mutex::new(Instant::now()));
        let (since, released_since) = (renewed_at.clone(), renewed_at.clone());
        let pool = pool_options()
            .max_connections(connections)
            // BEGIN finds a dead connection just as well.
            .test_before_acquire(false)
            .before_acquire(move |_, connection| {
                let is_fresh = connection.age <= since.lock().elapsed();
                Box::pin(async move { Ok(is_fresh) })
            })
            // The pool would otherwise wait for ever for a silent connection to answer its ping.
            .after_release(move |connection, about| {
                sqlx::Connection::shrink_buffers(connection);
                let is_fresh = about.age <= released_since.lock().elapsed();
                Box::pin(async move { Ok(is_fresh) })
            })
            .connect_lazy_with(options.clone());
        let (installation, secrets) = (installation.to_owned(), secrets.clone());
        Self {
            pool,
            renewed_at,
            patience: lease.max(Duration::from_secs(1)) * 3,
            installation,
            secrets,
            settings: Mutex::default(),
            http_client: OnceLock::new(),
        }
    }

    pub fn set_settings(&self, settings: HashMap<String, Value>) {
        *self.settings.lock() = settings;
    }

    pub fn setting(&self, name: &str) -> Option<Value> {
        self.settings.lock().get(name).cloned()
    }

    /// Ends one of this node's connections, and with it whatever query it is running.
    pub async fn terminate(&self, backend: i32) -> sqlx::Result<()> {
        // The pool may have no connection to spare.
        let mut connection = open(&self.pool.connect_options()).await?;
        let statement = "select pg_terminate_backend(pid) from pg_stat_activity
                         where pid = $1 and application_name = current_setting('application_name')";
        sqlx::query(statement).bind(backend).execute(&mut connection).await?;
        sqlx::Connection::close(connection).await
    }

    /// Gives up the open connections, which may lead to a server that is no longer the primary.
    pub fn reconnect(&self) {
        *self.renewed_at.lock() = Instant::now();
    }
    /// Waits for as long as the pool is busy or the database is away: neither is the item's fault.
    pub async fn begin(&self) -> Transaction {
        let mut reported = false;
        loop {
            let begun = match self.pool.acquire().await {
                Ok(connection) => self.in_time(Transaction::begin(connection, None)).await,
                Err(cause) => Err(cause),
            };
            match begun {
                Ok(transaction) => return transaction,
                Err(cause) if !std::mem::replace(&mut reported, true) => {
                    tracing::warn!("an activity is waiting for a database connection: {cause}");
                }
                Err(_) => tokio::time::sleep(Duration::from_millis(200)).await,
            }
        }
    }

    /// Gives up on the engine's own statements on one of these connections when it has gone silent.
    /// The node's heartbeats go on meanwhile, so nothing else would ever free the item and its key.
    pub async fn in_time<T>(&self, statements: impl Future<Output = sqlx::Result<T>>) -> sqlx::Result<T> {
        let mut statements = std::pin::pin!(statements);
        let replied = tokio::time::timeout(self.patience, &mut statements).await;
        // This comes before the connection is dropped, so that the pool closes it.
        replied.inspect_err(|_| self.reconnect()).map_err(std::io::Error::from)?
    }
}
