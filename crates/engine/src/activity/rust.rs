//! The Rust activity: an async function with a typed payload.

use std::error::Error;
use std::io;
use std::io::ErrorKind::{ConnectionRefused, HostUnreachable, NetworkUnreachable};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use serde::de::DeserializeOwned;

use super::{Attempt, ComeBackLater, FailedForGood, Failure, Verdict, with_causes};

/// What a Rust activity returns. An error is a failed attempt.
pub type ActivityResult = Result<(), Box<dyn Error + Send + Sync>>;

type Untyped = dyn Fn(&str, Attempt) -> serde_json::Result<BoxFuture<'static, ActivityResult>> + Send + Sync;

#[derive(Clone)]
pub(crate) struct RustActivity(Arc<Untyped>);

impl RustActivity {
    pub fn new<P, F>(function: impl Fn(P, Attempt) -> F + Send + Sync + 'static) -> Self
    where
        P: DeserializeOwned,
        F: Future<Output = ActivityResult> + Send + 'static,
    {
        Self(Arc::new(move |payload, attempt| Ok(function(serde_json::from_str(payload)?, attempt).boxed())))
    }

    pub(super) async fn run(&self, attempt: Attempt, payload: String) -> Result<(), Failure> {
        let running = async move {
            let running = (self.0)(&payload, attempt)
                .map_err(|cause| Failure::new(format!("the payload does not fit the activity: {cause}")))?;
            drop(payload);
            running.await.map_err(|error| failure(&*error))
        };
        AssertUnwindSafe(running).catch_unwind().await.unwrap_or_else(|panic| {
            let message =
                panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref().copied());
            Err(Failure::new(format!("the activity panicked: {}", message.unwrap_or("no message"))))
        })
    }
}

fn failure(error: &(dyn Error + 'static)) -> Failure {
    fn find<'a, E: Error + 'static>(error: &'a (dyn Error + 'static)) -> Option<&'a E> {
        std::iter::successors(Some(error), |&error| error.source()).find_map(|error| error.downcast_ref())
    }
    let later = find::<ComeBackLater>(error);
    let is_locked = find::<crate::Error>(error).is_some_and(|error| error.kind == crate::ErrorKind::Locked);
    let verdict = match find::<io::Error>(error).map(io::Error::kind) {
        _ if later.is_some() || is_locked => Verdict::Later,
        _ if find::<FailedForGood>(error).is_some() => Verdict::ForGood,
        Some(ConnectionRefused | HostUnreachable | NetworkUnreachable) => Verdict::Unreachable,
        _ => Verdict::Failed,
    };
    let sqlstate = find(error).and_then(crate::database::sqlstate).map(str::to_owned);
    Failure {
        verdict,
        sqlstate,
        retry_after: later
            .map(|later| later.after)
            .or(is_locked.then_some(std::time::Duration::from_millis(500))),
        ..Failure::new(with_causes(error))
    }
}
