//! A running node.
//!
//! Its loops have an operating-system thread to themselves, so an activity that blocks cannot stop
//! the heartbeat. Activities run on the runtime that started the node.

mod builder;
mod chores;
mod health;
mod heartbeat;
mod host;
mod link;
mod listener;
mod member;
mod open_transactions;
mod plans;
mod promoter;
mod reader;
mod reporter;
mod session;

use std::sync::Arc;
use std::time::Instant;

use tokio::sync::watch;
use tokio_util::sync::DropGuard;

pub use builder::NodeBuilder;
pub use host::Host;
pub use link::Backoff;
pub(crate) use member::Member;

use crate::Database;

/// Runs items until it is shut down or dropped.
#[must_use = "a node stops when it is dropped"]
pub struct Node {
    name: Arc<str>,
    stop: DropGuard,
    /// When its lease ends. The sender is dropped once the node has stopped.
    lease_until: watch::Receiver<Instant>,
}

impl Node {
    pub fn builder(database: &Database) -> NodeBuilder {
        NodeBuilder::new(database)
    }

    /// The name that failed attempts are recorded under.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// A check, for health endpoints, of whether the node holds its lease and so can work.
    pub fn readiness(&self) -> impl Fn() -> bool + Send + Sync + use<> {
        let lease_until = self.lease_until.clone();
        move || Instant::now() < *lease_until.borrow()
    }

    /// Hands its partitions over at once, and lets running items finish. Those that outlast the
    /// grace time are stopped and handed back without using an attempt.
    pub async fn shutdown(mut self) {
        drop(self.stop);
        while self.lease_until.changed().await.is_ok() {}
    }
}
