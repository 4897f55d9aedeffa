//! Holding an activity's named lock for an attempt.

use std::time::{Duration, Instant};

use super::Flow;
use crate::activity::{Failure, Verdict};
use crate::store::locks;

/// How long an item keeps its thread while it waits. After that it comes back later.
const PATIENCE: Duration = Duration::from_secs(1);

/// The inner error says who holds it.
pub(super) async fn take(flow: &Flow, name: &str, item: i64) -> sqlx::Result<Result<(), Failure>> {
    // The standard processor's threads have other activities to run.
    let (started, may_wait) = (Instant::now(), flow.name != backroom_model::QueueProcessorRule::STANDARD);
    loop {
        let mut transaction = flow.member.resources.begin().await;
        let statements = async {
            let taken = locks::take(&mut transaction, name, flow.member.id, item).await?;
            transaction.commit().await.map(|()| taken)
        };
        match flow.member.resources.in_time(statements).await? {
            Ok(()) => return Ok(Ok(())),
            Err(holder) if started.elapsed() >= PATIENCE || !may_wait => {
                let failure =
                    Failure::new(format!("the lock \"{name}\" is held by {holder}")).with(Verdict::Later);
                return Ok(Err(Failure { retry_after: Some(PATIENCE), ..failure }));
            }
            Err(_) => tokio::time::sleep(Duration::from_millis(fastrand::u64(5..30))).await,
        }
    }
}

/// Tries until it works, as nothing else frees the lock while this node lives.
pub(super) async fn give_back(flow: &Flow, name: &str, item: i64) {
    let once = async || {
        let mut transaction = flow.member.resources.begin().await;
        let statements = async {
            locks::give_back(&mut transaction, name, flow.member.id, item).await?;
            transaction.commit().await
        };
        flow.member.resources.in_time(statements).await
    };
    while once().await.is_err() {
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
}
