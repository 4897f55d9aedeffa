//! Seeing one attempt through: its time-out, its cancelling, and the end of its transaction.

use std::sync::Arc;
use std::time::Duration;

use backroom_model::Span;
use sqlx::PgConnection;
use tokio::sync::Mutex;

use super::attempt::{Begun, Leavings, Transaction};
use super::{Activity, Attempt, Failure, Resources};
use crate::database::sqlstate;
use crate::watch::{Timeline, step};

const READ_ONLY: &str = "25006";

/// Records a success in the activity's own transaction.
pub(crate) trait Fence: Sync {
    /// False if the attempt has had an outcome already, and then its work must not commit.
    fn pass(&self, connection: &mut PgConnection) -> impl Future<Output = sqlx::Result<bool>> + Send;
}

/// An attempt whose activity has returned, or has been stopped.
pub(crate) struct Performed {
    pub result: Result<(), Failure>,
    pub log: Vec<String>,
    begun: Option<Begun>,
    was_stopped: bool,
    has_role: bool,
}

/// What became of an attempt that succeeded.
pub(crate) enum Success {
    /// It had no transaction.
    Unrecorded,
    Committed,
    FencedOff,
}

impl Activity {
    /// Gives a SQL activity its connection. Waiting for that is no part of the attempt's time.
    pub async fn prepare(&self, attempt: &mut Attempt, timeline: &mut Option<Timeline>) {
        attempt.leavings.steps = timeline.as_ref().map(|_| Vec::new());
        if self.is_sql() {
            step(timeline, || "Connection and BEGIN".to_owned());
            Box::pin(attempt.begin(None)).await;
        }
    }

    pub async fn perform(
        &self,
        (attempt, left): (Attempt, Arc<Mutex<Leavings>>),
        payloads: Vec<String>,
        timeout: Option<Duration>,
        cancelled: impl Future<Output = ()>,
        timeline: &mut Option<Timeline>,
    ) -> Performed {
        let has_role = attempt.access_group.is_some() && !self.is_sql();
        let (result, was_stopped) = tokio::select! {
            biased;
            result = self.run(attempt, payloads) => (result, false),
            // These start only if the activity has to wait.
            () = cancelled => (Err(Failure::cancellation()), true),
            () = async { tokio::time::sleep(timeout.unwrap_or_default()).await }, if timeout.is_some() => {
                (Err(Failure::new(format!("it timed out after {}", Span(timeout.unwrap_or_default())))), true)
            }
        };
        let Leavings { begun, log, steps } = std::mem::take(&mut *left.lock().await);
        let lines = log.map(|log| log.take()).unwrap_or_default();
        if let Some(timeline) = timeline {
            timeline.steps.extend(steps.into_iter().flatten());
            timeline.log.clone_from(&lines);
        }
        Performed {
            result,
            log: lines.into_iter().map(|(_, line)| line).collect(),
            begun,
            was_stopped,
            has_role,
        }
    }
}

impl Performed {
    /// Commits the activity's work together with its outcome, or rolls it back. With `must_record`, a
    /// success is recorded even if the activity had no transaction. An error is the loss of the connection.
    pub async fn end(
        self,
        resources: &Resources,
        fence: &impl Fence,
        must_record: bool,
        timeline: &mut Option<Timeline>,
    ) -> sqlx::Result<Result<Success, Failure>> {
        let Self { result, begun, was_stopped, has_role, .. } = self;
        let backend = begun.as_ref().and_then(|begun| begun.backend.as_ref().ok().copied());
        let (transaction, result) = match begun {
            Some(Begun { backend: Ok(backend), transaction }) if was_stopped => {
                // A rollback would wait for the query that it is running.
                Box::pin(resources.terminate(backend)).await?;
                drop(transaction);
                return Ok(result.map(|()| Success::Unrecorded));
            }
            Some(Begun { transaction, backend }) => (transaction, backend.map_err(Failure::from).and(result)),
            None if must_record && result.is_ok() => (Box::pin(resources.begin()).await, result),
            None => return Ok(result.map(|()| Success::Unrecorded)),
        };
        step(timeline, || if result.is_ok() { "Commit" } else { "Rollback" }.to_owned());
        let ended = Box::pin(resources.in_time(end_transaction(transaction, result, fence, has_role))).await;
        if let (Err(sqlx::Error::Io(cause)), Some(backend)) = (&ended, backend)
            && cause.kind() == std::io::ErrorKind::TimedOut
        {
            // If it was the request that was lost, the server still holds what the fence locked.
            Box::pin(resources.terminate(backend)).await?;
        }
        ended
    }
}

async fn end_transaction(
    mut transaction: Transaction,
    result: Result<(), Failure>,
    fence: &impl Fence,
    has_role: bool,
) -> sqlx::Result<Result<Success, Failure>> {
    let pass = async {
        if has_role {
            // Deferred triggers must fire with the activity's rights, and the fence needs Backroom's.
            sqlx::query("select backroom.leave_access_group()").execute(&mut *transaction).await?;
        }
        fence.pass(&mut transaction).await
    };
    let outcome = match result {
        Ok(()) => match pass.await {
            Ok(true) => {
                return transaction
                    .commit()
                    .await
                    .map_or_else(|cause| blame(cause).map(Err), |()| Ok(Ok(Success::Committed)));
            }
            Ok(false) => Ok(Success::FencedOff),
            Err(cause) => Err(blame(cause)?),
        },
        Err(failure) if failure.sqlstate.as_deref() == Some(READ_ONLY) => {
            return Err(std::io::Error::other(failure.error).into());
        }
        Err(failure) => {
            drop(pass);
            Err(failure)
        }
    };
    // This fails only if the connection has gone, and then that is what failed the activity.
    transaction.rollback().await?;
    Ok(outcome)
}

/// Tells a transaction that the activity spoiled, as by breaking a deferred constraint, from one
/// that the database lost or could not write.
fn blame(cause: sqlx::Error) -> sqlx::Result<Failure> {
    match sqlstate(&cause) {
        Some(code)
            if !matches!(&code[..2], "08" | "53" | "57" | "58") && !matches!(code, "40P01" | READ_ONLY) =>
        {
            Ok(cause.into())
        }
        _ => Err(cause),
    }
}
