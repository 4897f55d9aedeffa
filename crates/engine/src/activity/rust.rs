//! The Rust activity: an async function with a typed payload.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use serde::de::DeserializeOwned;

use super::{Attempt, Failure, with_causes};

/// What a Rust activity returns. An error is a failed attempt.
pub type ActivityResult = Result<(), Box<dyn std::error::Error + Send + Sync>>;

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

fn failure(error: &(dyn std::error::Error + 'static)) -> Failure {
    let mut chain = std::iter::successors(Some(error), |error| error.source());
    let sqlstate =
        chain.find_map(|error| crate::database::sqlstate(error.downcast_ref()?)).map(str::to_owned);
    Failure { sqlstate, ..Failure::new(with_causes(error)) }
}
