//! Turns a SQL activity's `RAISE NOTICE` into log lines. Unlike a row, a notice survives a rollback.
//!
//! sqlx hands notices only to `tracing`, so the statement runs under a subscriber that takes them.

use std::sync::LazyLock;

use tracing::field::{Field, Visit};
use tracing::instrument::WithSubscriber;
use tracing::level_filters::LevelFilter;
use tracing::span::{Attributes, Id, Record};
use tracing::{Dispatch, Event, Metadata, Subscriber};

use super::log::Log;

tokio::task_local! {
    static LOG: Log;
}

pub(super) async fn capture<T>(log: Log, statement: impl Future<Output = T>) -> T {
    // Making a dispatcher visits every call site in the program, so there is only one.
    static DISPATCH: LazyLock<Dispatch> = LazyLock::new(|| Dispatch::new(Notices));
    LOG.scope(log, statement.with_subscriber(DISPATCH.clone())).await
}

struct Notices;

impl Visit for Notices {
    fn record_str(&mut self, _: &Field, message: &str) {
        let _ = LOG.try_with(|log| log.push(message));
    }

    fn record_debug(&mut self, _: &Field, _: &dyn std::fmt::Debug) {}
}

impl Subscriber for Notices {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target() == "sqlx::postgres::notice"
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(LevelFilter::INFO)
    }

    fn event(&self, event: &Event<'_>) {
        event.record(&mut Self);
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn enter(&self, _: &Id) {}

    fn exit(&self, _: &Id) {}
}
