//! Holding an activity's named lock for an attempt.

use std::time::{Duration, Instant};

use futures::future::BoxFuture;

use super::{Failure, Resources, Verdict};
use crate::store::locks;
use crate::watch::{Timeline, step};

/// How long an attempt keeps its thread while it waits. After that it comes back later.
const PATIENCE: Duration = Duration::from_secs(1);

pub(crate) struct Lock<'a> {
    pub resources: &'a Resources,
    pub name: &'a str,
    pub node: i64,
    /// The id of the item or the run.
    pub holder: i64,
}

impl Lock<'_> {
    /// Makes the attempt with the lock, or fails it with the name of whoever has that.
    pub async fn around<'a, T>(
        &self,
        may_wait: bool,
        timeline: &'a mut Option<Timeline>,
        attempt: impl FnOnce(&'a mut Option<Timeline>) -> BoxFuture<'a, sqlx::Result<Result<T, Failure>>>,
    ) -> sqlx::Result<Result<T, Failure>> {
        step(timeline, || format!("Wait for the lock \"{}\"", self.name));
        let result = match self.take(may_wait).await {
            Ok(Ok(())) => attempt(timeline).await,
            Ok(Err(failure)) => return Ok(Err(failure)),
            Err(cause) => Err(cause),
        };
        // Nothing else frees the lock while this node lives.
        while self.give_back().await.is_err() {
            tokio::time::sleep(Duration::from_millis(250)).await;
        }
        result
    }

    async fn take(&self, may_wait: bool) -> sqlx::Result<Result<(), Failure>> {
        let started = Instant::now();
        loop {
            let mut transaction = self.resources.begin().await;
            let statements = async {
                let taken = locks::take(&mut transaction, self.name, self.node, self.holder).await?;
                transaction.commit().await.map(|()| taken)
            };
            match self.resources.in_time(statements).await? {
                Ok(()) => return Ok(Ok(())),
                Err(holder) if started.elapsed() >= PATIENCE || !may_wait => {
                    let failure = Failure::new(format!("the lock \"{}\" is held by {holder}", self.name))
                        .with(Verdict::Later);
                    return Ok(Err(Failure { retry_after: Some(PATIENCE), ..failure }));
                }
                Err(_) => tokio::time::sleep(Duration::from_millis(fastrand::u64(5..30))).await,
            }
        }
    }

    async fn give_back(&self) -> sqlx::Result<()> {
        let mut transaction = self.resources.begin().await;
        let statements = async {
            locks::give_back(&mut transaction, self.name, self.node, self.holder).await?;
            transaction.commit().await
        };
        self.resources.in_time(statements).await
    }
}
