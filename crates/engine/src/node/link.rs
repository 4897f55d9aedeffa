//! The connections of the engine's loops, and how a loop waits out trouble.

use std::time::Duration;

use sqlx::postgres::PgConnectOptions;
use sqlx::{Connection, PgConnection};

use super::health::Health;
use crate::database::{describe, open};

/// One connection, opened when it is needed. Every call has a time-out, and an error closes it.
pub(crate) struct Link {
    options: PgConnectOptions,
    timeout: Duration,
    connection: Option<PgConnection>,
}

impl Link {
    pub fn new(options: &PgConnectOptions) -> Self {
        Self { options: options.clone(), timeout: Duration::from_secs(30), connection: None }
    }

    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    pub fn close(&mut self) {
        self.connection = None;
    }

    pub async fn call<T>(
        &mut self,
        work: impl AsyncFnOnce(&mut PgConnection) -> sqlx::Result<T>,
    ) -> sqlx::Result<T> {
        let timeout = self.timeout;
        let call = async {
            // It is put back only after success, so a cancelled call leaves nothing half read.
            let mut connection = match self.connection.take() {
                Some(connection) => connection,
                None => open(&self.options).await?,
            };
            let result = work(&mut connection).await?;
            connection.shrink_buffers();
            self.connection = Some(connection);
            Ok(result)
        };
        tokio::time::timeout(timeout, call).await.map_err(std::io::Error::from)?
    }
}

/// Pauses a loop after each error, and logs only the start and the end of a run of them.
pub struct Backoff {
    task: &'static str,
    health: Health,
    errors: u32,
}

impl Backoff {
    pub(super) fn new(task: &'static str, health: &Health) -> Self {
        health.register(task);
        Self { task, health: health.clone(), errors: 0 }
    }

    pub async fn check<T>(&mut self, result: sqlx::Result<T>) -> Option<T> {
        match result {
            Ok(value) => {
                if std::mem::take(&mut self.errors) > 0 {
                    tracing::info!("{} works again", self.task);
                    self.health.end_gap(self.task);
                }
                Some(value)
            }
            Err(cause) => {
                if self.errors == 0 {
                    tracing::warn!("{} failed, and will be tried again: {}", self.task, describe(&cause));
                    self.health.begin_gap(self.task, describe(&cause));
                }
                self.errors = self.errors.saturating_add(1);
                tokio::time::sleep(Duration::from_millis(16 << self.errors.min(6))).await;
                None
            }
        }
    }
}
