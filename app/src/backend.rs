//! How pages call operations, on the server and from the browser alike.

use std::sync::Arc;

use backroom_model::operations::{Answer, Operation};
use backroom_model::{Error, ErrorKind, Result};
use futures::future::BoxFuture;
use leptos::prelude::*;
use leptos::server_fn::codec::Json;

/// Runs an operation for whoever made the current request. The server puts one in the context.
pub trait Backend: Send + Sync {
    fn call(&self, operation: String, request: String) -> BoxFuture<'static, Result<Answer>>;
}

/// Lets the page for an unknown address set the response's status.
#[derive(Clone)]
pub struct NotFoundHook(pub Arc<dyn Fn() + Send + Sync>);

#[server(prefix = "/console", endpoint = "call", input = Json)]
async fn call_operation(operation: String, request: String) -> Result<Result<Answer>, ServerFnError> {
    let backend: Arc<dyn Backend> = use_context().ok_or_else(|| ServerFnError::new("there is no backend"))?;
    Ok(backend.call(operation, request).await)
}

pub(crate) async fn call_named(operation: String, request: String) -> Result<Answer> {
    let unanswered = "the server did not answer, or you are no longer signed in. Reload the page to see where things stand.";
    call_operation(operation, request)
        .await
        .unwrap_or_else(|_| Err(Error::new(ErrorKind::Unavailable, unanswered)))
}

pub(crate) async fn call<O: Operation>(request: O) -> Result<O::Reply> {
    let request = serde_json::to_string(&request).map_err(Error::internal)?;
    let answer = call_named(O::ABOUT.name.to_owned(), request).await?;
    crate::reply::read(answer.reply.as_str())
}
