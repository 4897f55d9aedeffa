//! What a node gives the loops that other crates add to it.

use std::sync::Arc;

use backroom_model::{AttemptOutcome, Error, Result, SecretName};
use futures::future::BoxFuture;
use sqlx::PgPool;
use tokio::sync::watch;

use super::{Backoff, Member};
use crate::database::engine_pool;
use crate::watch::{Ended, Timeline, Watch};

pub(crate) type Service = Box<dyn Fn(Host) -> BoxFuture<'static, ()> + Send + Sync>;

/// A node, for as long as it keeps one row in `backroom.nodes`.
#[derive(Clone)]
pub struct Host(pub(super) Arc<Member>);

impl Host {
    pub fn id(&self) -> i64 {
        self.0.id
    }

    pub fn name(&self) -> &str {
        &self.0.settings.name
    }

    pub fn installation(&self) -> &str {
        &self.0.settings.installation
    }

    /// A new pool. Whoever retires the node ends its connections, and so frees what they have locked.
    pub fn pool(&self) -> PgPool {
        engine_pool(self.0.connection.clone())
    }

    pub fn secret(&self, name: &SecretName) -> Result<String> {
        self.0.settings.secrets.get(name).map_err(|failure| Error::invalid(failure.error))
    }

    /// It changes when a rule does, or what an operator has asked of one.
    pub fn rules_version(&self) -> watch::Receiver<i64> {
        self.0.rules_version.subscribe()
    }

    /// For a loop whose trouble shows in the node's health.
    pub fn backoff(&self, task: &'static str) -> Backoff {
        self.0.backoff(task)
    }

    /// Gives traces and raised log levels one piece of work, whose last step ends now.
    pub fn note(
        &self,
        watch: &Watch,
        timeline: &Timeline,
        (id, key): (i64, &str),
        outcome: AttemptOutcome,
        error: Option<String>,
    ) {
        let ended = Ended {
            item: id,
            key: Some(key.into()),
            attempt: 1,
            waited: 0.0,
            outcome,
            error,
            shared_with: 0,
        };
        if let Some(traced) = self.0.tracer.note(watch, timeline, ended) {
            self.0.tracer.finish(*traced);
        }
    }
}
